// Separable resampling of float32 images with channels last, and its transpose.
#pragma once

#include "async/thread_pool.h"
#include "base/arena.h"
#include "kernels/dispatch.h"

typedef struct Tap {
  int32_t index;
  float weight;
} Tap;

// Along one axis, each sample is a weighted sum of some source positions, and zero if of none.
typedef struct ResampleAxis {
  size_t source_size;
  size_t size;
  size_t max_taps; // The indices of one sample also lie in a range no longer than this.
  uint32_t *tap_counts;
  Tap *taps; // [size, max_taps]
  // Samples with taps have two, a and b, and are worked out as a + (b - a) * b's weight. That
  // keeps a flat area exactly flat, which matters when the result is cut to integers.
  bool interpolates;
} ResampleAxis;

// Makes an axis whose samples have no taps yet.
Status resample_axis_new(Arena *arena, size_t source_size, size_t size, size_t max_taps,
                         ResampleAxis *axis);

// Adds a tap at a whole `position`, or at the nearest edge if that is outside the source.
void resample_axis_add(ResampleAxis *axis, size_t sample, double position, float weight);

// Adds the two taps on either side of `position`.
void resample_axis_interpolate(ResampleAxis *axis, size_t sample, float position);

static inline Tap *resample_axis_taps(const ResampleAxis *axis, size_t sample) {
  return axis->taps + sample * axis->max_taps;
}

typedef struct Resampling {
  ResampleAxis rows;
  ResampleAxis columns;
  size_t channels;
} Resampling;

// The bytes that one thread needs, a multiple of the memory alignment.
size_t resample_scratch_size(const Resampling *resampling);

// Resamples a batch of images, with scratch memory for each thread.
void resample_images(const Resampling *resampling, size_t count, const float *source, float *target,
                     void *scratch, ThreadPool *threads);

typedef struct ResampleKernels {
  // Makes rows `begin` to `end` - 1 of the results, counted through all images.
  void (*resample)(const Resampling *resampling, size_t begin, size_t end, const float *source,
                   float *target, void *scratch);
  // The transpose, for one image: adds each sample's shares to `sums`, of float32 or float64.
  void (*spread)(const Resampling *resampling, const float *samples, void *sums, bool is_double);
} ResampleKernels;

SIMD_DECLARE(ResampleKernels, resample_kernels);

// The scratch memory holds the source rows that were last resampled along their columns.
typedef struct RowCache {
  size_t row_stride;
  size_t numbers_offset; // In bytes, of the number of the source row in each slot.
} RowCache;

RowCache resample_row_cache(const Resampling *resampling);

// The tables of a resampling, and sharing it out among threads.
#include "kernels/resample.h"

#include <math.h>

#include "base/memory.h"

Status resample_axis_new(Arena *arena, size_t source_size, size_t size, size_t max_taps,
                         ResampleAxis *axis) {
  *axis = (ResampleAxis){
      .source_size = source_size,
      .size = size,
      .max_taps = max_taps,
      .tap_counts = arena_new_array(arena, uint32_t, size),
      .taps = arena_allocate(arena, size, max_taps * sizeof(Tap)),
  };
  return arena_status(arena);
}

void resample_axis_add(ResampleAxis *axis, size_t sample, double position, float weight) {
  double last = (double)(axis->source_size - 1);
  int32_t index = (int32_t)(position > 0 ? MIN(position, last) : 0);
  resample_axis_taps(axis, sample)[axis->tap_counts[sample]++] = (Tap){index, weight};
}

void resample_axis_interpolate(ResampleAxis *axis, size_t sample, float position) {
  float fraction = position - floorf(position);
  axis->interpolates = true;
  resample_axis_add(axis, sample, floorf(position), 1 - fraction);
  resample_axis_add(axis, sample, ceilf(position), fraction);
}

RowCache resample_row_cache(const Resampling *resampling) {
  size_t stride =
      ROUND_UP(resampling->columns.size * resampling->channels, MEMORY_ALIGNMENT / sizeof(float));
  return (RowCache){stride, stride * resampling->rows.max_taps * sizeof(float)};
}

size_t resample_scratch_size(const Resampling *resampling) {
  return resample_row_cache(resampling).numbers_offset +
         ROUND_UP(resampling->rows.max_taps * sizeof(size_t), MEMORY_ALIGNMENT);
}

typedef struct Job {
  const Resampling *resampling;
  const float *source;
  float *target;
  char *scratch;
} Job;

static void resample_range(void *context, size_t begin, size_t end, int worker) {
  const Job *job = context;
  char *scratch = job->scratch + worker * resample_scratch_size(job->resampling);
  const ResampleKernels *kernels = SIMD_SELECT(resample_kernels);
  kernels->resample(job->resampling, begin, end, job->source, job->target, scratch);
}

void resample_images(const Resampling *resampling, size_t count, const float *source, float *target,
                     void *scratch, ThreadPool *threads) {
  Job job = {resampling, source, target, scratch};
  // About a nanosecond for each tap of each vector.
  size_t row_cost = resampling->columns.size * DIVIDE_UP(resampling->channels, 16) *
                    (resampling->columns.max_taps + resampling->rows.max_taps);
  parallel_for_ranges(threads, count * resampling->rows.size, (double)row_cost, resample_range,
                      &job);
}

// Discrete Fourier transforms of any length, in double precision, on several lines at once.
#pragma once

#include "base/arena.h"
#include "kernels/dispatch.h"

enum {
  // One vector of AVX-512, so that even the first stage works on whole vectors.
  FFT_MAX_LINES = 8,
  // The largest prime factor that gets a stage, whose cost grows with its radix.
  FFT_MAX_RADIX = 13
};

// Complex numbers, with their parts apart. Of `lines` lines, element i of line j is at
// i * lines + j.
typedef struct Planes {
  double *real;
  double *imaginary;
} Planes;

// A length with a large prime factor is transformed by a convolution with a chirp (Bluestein's
// method), which is worked out with transforms of a `padded_length` that has none.
typedef struct FftPlan {
  size_t length;
  size_t padded_length;
  Planes roots; // Of unity, as many as `padded_length`.
  Planes chirp;
  Planes chirp_spectrum;
  Planes pair_roots; // Of order 2 * length, in a plan for pairs.
} FftPlan;

// `length` is at least 1.
Status fft_plan(Arena *arena, size_t length, FftPlan *plan);

// A real signal of an even length takes half the work as `pair_count` complex numbers, whose parts
// are two neighbouring samples. Its spectrum has `pair_count` + 1 bins.
Status fft_plan_pairs(Arena *arena, size_t pair_count, FftPlan *plan);

// How many doubles a transform needs to work in.
static inline size_t fft_room(const FftPlan *plan, size_t lines) {
  return 4 * (plan->padded_length + 1) * lines;
}

// Where in `room` the caller puts the lines.
static inline Planes fft_input(const FftPlan *plan, size_t lines, double *room) {
  return (Planes){room, room + fft_room(plan, lines) / 4};
}

// Transforms the lines, and gives where in `room` the results are. The inverse is not scaled: its
// results are too large by the plan's length. With a plan for pairs, it takes pairs to bins or
// back.
Planes fft_run(const FftPlan *plan, bool is_inverse, size_t lines, double *room);

// A guess for `parallel_for_ranges`.
double fft_nanoseconds(const FftPlan *plan, size_t lines);

// One stage of Stockham's algorithm, which splits each transform into `radix` of length `groups`.
typedef struct FftStage {
  size_t radix;
  size_t groups;
  size_t width; // How many transforms there are, side by side.
  Planes roots;
  size_t root_stride; // The distance between the roots of order radix * groups.
} FftStage;

// FFT_MAX_LINES lines of `count` complex64 numbers. The starts and the step count floats.
typedef struct FloatLines {
  float *data;
  const size_t *starts;
  size_t step;
  size_t count;
} FloatLines;

typedef struct FftKernels {
  void (*load_floats)(FloatLines lines, Planes target);
  void (*store_floats)(FloatLines lines, Planes source, double scale);
  void (*stage)(const FftStage *stage, Planes source, Planes target);
  // Turns the transform of pairs into the spectrum of their samples, or back, but for its two ends.
  void (*unmix)(const FftPlan *plan, bool is_inverse, size_t lines, Planes data);
} FftKernels;

SIMD_DECLARE(FftKernels, fft_kernels);

// The tuned float32 pools. Their windows are not dilated.
#pragma once

#include "kernels/dispatch.h"
#include "kernels/window_walk.h"

typedef enum PoolMethod {
  POOL_AVERAGE, // Of the taps that read no padding.
  POOL_MAX,     // Passes over NaN and padding.
  POOL_MAX_OF_ZERO_PADDED,
} PoolMethod;

typedef struct Pool {
  const Window *window;
  PoolMethod method;
  float floor; // A maximum is no lower.
  const float *input;
  float *output;
} Pool;

void pool_run(const Pool *pool, ThreadPool *threads);

// Each output's gradient goes to the first of the largest inputs under its window, which has at
// least one tap inside the image and no depth.
typedef struct MaxPoolGradient {
  const Window *window;
  const float *input;
  const float *output_gradient;
  float *input_gradient;
} MaxPoolGradient;

void max_pool_gradient_run(const MaxPoolGradient *gradient, ThreadPool *threads);

// The rest joins pool.c to pool.simd.c. The tasks take rows of a Pool, and images of a gradient.
typedef struct PoolKernels {
  ParallelRangeTask *pool_rows;
  ParallelRangeTask *route_gradients;
} PoolKernels;

SIMD_DECLARE(PoolKernels, pool_kernels);

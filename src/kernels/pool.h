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
  bool rectifies; // A maximum is that of the inputs' Relu.
} Pool;

void pool_run(const Pool *pool, ThreadPool *threads);

// Every window has at least one tap inside the image.
typedef struct MaxPoolGradient {
  const Window *window;
  const float *input;
  const float *output_gradient;
  float *input_gradient;
  bool rectifies; // The pool did, and the gradient goes back through the Relu too.
} MaxPoolGradient;

// Whether the windows are squares of 2x2 that cover each pixel once. The gradient of the input may
// then take the input's place.
bool pool_quarters_image(const Window *window);

// Each output's gradient goes to the first of the largest inputs under its window, which has no
// depth.
void max_pool_gradient_run(const MaxPoolGradient *gradient, ThreadPool *threads);

// Each output's gradient goes whole to every input that is within 1e-5 of the output, which is how
// TensorFlow treats volumes.
void max_pool_gradient_to_ties(const MaxPoolGradient *gradient, const float *output,
                               ThreadPool *threads);

// The rest joins pool.c to pool.simd.c.

// The commonest window is so small that loops over it would take as long as the work in them.
bool pool_halves_image(const Window *window);

// The tasks take rows of a Pool, and images of a gradient.
typedef struct PoolKernels {
  ParallelRangeTask *pool_rows;
  ParallelRangeTask *route_gradients;
} PoolKernels;

SIMD_DECLARE(PoolKernels, pool_kernels);

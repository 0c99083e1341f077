// Sums under a sliding window and their two transposes, in float32 and float64: the general form of
// depthwise convolutions, average pools and the gradients of both.
#pragma once

#include "kernels/dispatch.h"
#include "kernels/window_walk.h"
#include "tensor/dtype.h"

// Relates output[pixel, c, m], input[pixel under a tap, c] and filter[tap, c, m]. The one that is
// the `target` becomes the sums of the products of the other two.
typedef struct WindowSums {
  const Window *window;
  DType dtype;
  int64_t multiplier; // The size of m.
  WindowTarget target;
  void *output;
  void *input;
  void *filter; // NULL stands for ones.
} WindowSums;

void window_sums_run(const WindowSums *sums, ThreadPool *threads);

// Divides each element of an output image by the number of its taps that read no padding.
// `target` may be `source`.
void window_divide_by_taps(const Window *window, DType dtype, const void *source, void *target);

// The rest joins window_sums.c to window_sums.simd.c.

// Elements in rows, one for each pixel of a run. The strides count elements.
typedef struct SumOperand {
  void *data;
  int64_t pixel_stride;
  int64_t channel_stride;
} SumOperand;

// target += a * b, or target += a if `b` has no data.
typedef void AddProducts(const SumOperand *target, const SumOperand *a, const SumOperand *b,
                         int64_t pixels, int64_t channels);

typedef struct WindowSumKernels {
  AddProducts *add_float32;
  AddProducts *add_float64;
} WindowSumKernels;

SIMD_DECLARE(WindowSumKernels, window_sum_kernels);

// The gradient of a convolution with respect to its filter.
#pragma once

#include "kernels/convolution_source.h"
#include "kernels/winograd_gradient.h"

// A task adds up one block of the filter's rows, in one group, over one part of the pixels.
typedef struct FilterGradientPlan {
  ConvolutionShape shape;
  size_t scratch_size;

  // The rest is private.
  Staging staging;
  bool reads_in_place;
  bool slides;
  Panels panels;
  size_t block_pixels;
  size_t block_rows;
  size_t pixel_parts;
  bool is_parallel;
  size_t share_size; // In bytes, as is the next.
  size_t worker_size;
  bool uses_winograd;
  WinogradGradientPlan winograd;
} FilterGradientPlan;

// The filter must have elements, and the shape must not be transposed.
void filter_gradient_plan(const ConvolutionShape *shape, const ThreadPool *threads,
                          FilterGradientPlan *plan);

// `threads` and `scratch` are as for `gemm_run`.
void filter_gradient_run(const FilterGradientPlan *plan, ThreadPool *threads, const void *input,
                         const void *output_gradient, void *filter_gradient, void *scratch);

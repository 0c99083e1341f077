// Convolutions, forward and transposed, in one to three dimensions.
//
// NaN and infinities spread as in TensorFlow: a forward convolution multiplies its padding by the
// filter like any other zero, and a transposed one multiplies only pixels that exist.
#pragma once

#include "kernels/convolution_filter.h"
#include "kernels/winograd.h"

// Plain data, which any number of callers may run at once.
typedef struct ConvolutionPlan {
  ConvolutionShape shape;
  size_t scratch_size;

  // The rest is private.
  Panels panels;
  GemmBlocking blocking;
  size_t worker_scratch_size;
  bool uses_winograd;
  WinogradPlan winograd;
} ConvolutionPlan;

// The target must have elements.
void convolution_plan(const ConvolutionShape *shape, const ThreadPool *threads,
                      ConvolutionPlan *plan);

// The arguments are as for `gemm_run`.
void convolution_run(const ConvolutionPlan *plan, ThreadPool *threads, const void *source,
                     const void *packed_filter, void *target, const Epilogue *epilogue,
                     void *scratch);

// Convolutions, forward and transposed, in one to three dimensions.
//
// NaN and infinities spread as in TensorFlow: a forward convolution multiplies its padding by the
// filter like any other zero, and a transposed one multiplies only pixels that exist.
#pragma once

#include "kernels/convolution_filter.h"
#include "kernels/convolution_source.h"
#include "kernels/winograd.h"

// Plain data, which any number of callers may run at once.
typedef struct ConvolutionPlan {
  ConvolutionShape shape; // Over the staged source, if there is one.
  size_t scratch_size;

  // The rest is private.
  Staging staging;
  Panels panels;
  GemmBlocking blocking;
  size_t worker_scratch_size;
  bool slides;
  bool is_head;
  bool uses_winograd;
  WinogradPlan winograd;
} ConvolutionPlan;

// The target must have elements.
void convolution_plan(const ConvolutionShape *shape, const ThreadPool *threads,
                      ConvolutionPlan *plan);

// `sources` has one image for each part. The other arguments are as for `gemm_run`.
void convolution_run(const ConvolutionPlan *plan, ThreadPool *threads, const void *const *sources,
                     const void *packed_filter, void *target, const Epilogue *epilogue,
                     void *scratch);

// Some channels of some of the target's pixels, and a place of their own for them.
typedef struct ConvolutionPart {
  Span pixels;
  Span channels; // They start with a whole vector.
  void *target;
  size_t pixel_stride;
} ConvolutionPart;

// For a forward convolution of a whole source, without groups or a residual. Each part is made on
// the caller's thread.
void convolution_plan_parts(const ConvolutionShape *shape, ConvolutionPlan *plan);
void convolution_run_part(const ConvolutionPlan *plan, const ConvolutionPart *part,
                          const void *source, const void *packed_filter, const Epilogue *epilogue,
                          void *scratch);

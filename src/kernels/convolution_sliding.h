// Float32 convolutions of an image with very few channels, as in a network's first layer.
//
// Its patches are too shallow for the tiles of a matrix product, which would spend their time on
// loops and loads. Here a window slides along a line, and each input that is loaded serves all the
// taps that pass over it.
#pragma once

#include "kernels/convolution_filter.h"
#include "kernels/span.h"

enum { SLIDING_MOST_CHANNELS = 4, SLIDING_PIXELS = 8 };

// Once the padding has been staged.
static inline bool sliding_suits(const ConvolutionShape *shape) {
  const WindowAxis *width = &shape->window.width;
  return shape->dtype == DTYPE_FLOAT32 && !shape->is_transposed && shape->groups == 1 &&
         shape->window.channels > 0 && shape->window.channels <= SLIDING_MOST_CHANNELS &&
         (width->size == 3 || width->size == 5) && shape->window.height.size == width->size &&
         width->stride == 1 && width->dilation == 1 && width->output >= SLIDING_PIXELS;
}

// The sums of a larger window would not fit the registers.
static inline bool sliding_suits_gradient(const ConvolutionShape *shape) {
  return sliding_suits(shape) && shape->window.width.size == 3;
}

// Of outputs, in the whole batch.
static inline size_t sliding_line_count(const Window *window) {
  return (size_t)(window->batch * window->depth.output * window->height.output);
}

typedef struct SlidingGradient {
  const ConvolutionShape *shape;
  const float *input;
  const float *output_gradient;
  float *filter_gradient;
} SlidingGradient;

typedef struct SlidingKernels {
  ParallelRangeTask *convolve_lines; // Of a FloatConvolution.
  void (*add_filter_gradient)(const SlidingGradient *gradient, Span lines);
} SlidingKernels;

SIMD_DECLARE(SlidingKernels, sliding_kernels);

// Pointwise float32 convolutions onto very few channels, as in a network's last layer.
//
// The tiles of a matrix product would leave most lanes idle. Here the lanes hold the source's
// channels, and the totals of as many products as there are lanes are found together.
#pragma once

#include "kernels/convolution_filter.h"
#include "kernels/span.h"

enum {
  HEAD_MOST_COLUMNS = 4,
  HEAD_LEAST_DEPTH = 4, // For each column.
  HEAD_MOST_DEPTH = 512,
  HEAD_LEAST_PIXELS = 16,
};

// For the panels of a convolution whose patches are its pixels.
static inline bool head_suits(const Panels *panels, size_t pixels) {
  return panels->tiles->element_size == sizeof(float) && pixels >= HEAD_LEAST_PIXELS &&
         panels->columns <= MIN(HEAD_MOST_COLUMNS, panels->tiles->lanes / 2) &&
         panels->depth >= HEAD_LEAST_DEPTH * panels->columns && panels->depth <= HEAD_MOST_DEPTH;
}

typedef struct HeadKernels {
  // There are at least HEAD_LEAST_PIXELS.
  void (*convolve_pixels)(const FloatConvolution *convolution, Span pixels);
} HeadKernels;

SIMD_DECLARE(HeadKernels, head_kernels);

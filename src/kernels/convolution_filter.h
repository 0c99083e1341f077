// The packed form of a convolution's filter: a header, and then the panels of each group.
//
// It depends on the dtype, the channels and groups, and the sizes, strides and dilations of the
// window; not on the batch, the size of the images or their padding.
#pragma once

#include <stdalign.h>

#include "base/memory.h"
#include "kernels/convolution_shape.h"
#include "kernels/packed_matrices.h"
#include "kernels/panels.h"

typedef struct FilterHeader {
  // The phases of a transposed convolution have padding that TensorFlow would never multiply.
  alignas(MEMORY_ALIGNMENT) bool must_skip_padding;
} FilterHeader;

// Of one group. The rows go tap by tap, and within a tap by the source's channels.
Panels convolution_filter_panels(const ConvolutionShape *shape);

static inline const void *convolution_packed_panels(const void *packed) {
  return (const FilterHeader *)packed + 1;
}

// Where each group's matrix lies in the plain filter of a convolution that is not transposed.
MatrixLayout convolution_filter_layout(const ConvolutionShape *shape);

size_t convolution_packed_size(const ConvolutionShape *shape);

// `packed` is aligned to MEMORY_ALIGNMENT.
void convolution_pack(const ConvolutionShape *shape, const void *filter, ThreadPool *threads,
                      void *packed);

// The operands of a forward float32 convolution without groups, whose filter is these panels.
typedef struct FloatConvolution {
  const Window *window;
  const Panels *panels;
  const float *source;
  const float *filter;
  float *target;
  Epilogue epilogue;
} FloatConvolution;

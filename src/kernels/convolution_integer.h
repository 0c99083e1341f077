// Convolutions of int32, whose sums wrap around. They are too rare for more than plain loops.
#pragma once

#include "kernels/convolution_shape.h"

// The filter is not packed.
void convolution_integer_run(const ConvolutionShape *shape, const uint32_t *source,
                             const uint32_t *filter, uint32_t *target);

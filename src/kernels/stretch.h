// Moving numbers away from a centre, as a change of contrast does.
#pragma once

#include "kernels/dispatch.h"

typedef struct StretchKernels {
  // target[i] = (source[i] - centres[i]) * factor + centres[i], the last two steps rounded as one.
  void (*stretch)(float *target, const float *source, const float *centres, float factor,
                  size_t count);
} StretchKernels;

SIMD_DECLARE(StretchKernels, stretch_kernels);

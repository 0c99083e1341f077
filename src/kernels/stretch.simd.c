// The loop of a change of contrast, which the compiler vectorises.
#include "kernels/stretch.h"

#include <math.h>

#include "kernels/simd.h"

static void stretch(float *target, const float *source, const float *centres, float factor,
                    size_t count) {
  for (size_t i = 0; i < count; i++) {
    target[i] = fmaf(source[i] - centres[i], factor, centres[i]);
  }
}

const StretchKernels SIMD_NAME(stretch_kernels) = {stretch};

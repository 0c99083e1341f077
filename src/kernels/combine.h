// Updating a run of elements in place, which is what scatter and segment ops do at each index.
#pragma once

#include "kernels/dispatch.h"
#include "tensor/dtype.h"

typedef enum Combination {
  COMBINE_ADD,
  COMBINE_SUBTRACT,
  COMBINE_MULTIPLY,
  // Integers round towards zero. Dividing one by zero gives zero, so callers refuse that first.
  COMBINE_DIVIDE,
  // These two give NaN if either side is.
  COMBINE_MIN,
  COMBINE_MAX,
  COMBINATION_COUNT,
} Combination;

// target[i] = target[i] OP source[i] for i below `count`. The runs do not overlap. Integers wrap
// around.
typedef void CombineKernel(void *target, const void *source, size_t count);

// target[places[i]] += source[i * step] for i below `count`, in order, unless the place is
// negative.
typedef void ScatterSum(void *target, const int64_t *places, const void *source, size_t step,
                        size_t count);

typedef struct CombineKernels {
  CombineKernel *kernels[DTYPE_COUNT][COMBINATION_COUNT];
  ScatterSum *scatter_sums[DTYPE_COUNT]; // For integers, float32 and float64.
} CombineKernels;

SIMD_DECLARE(CombineKernels, combine_kernels);

// Takes integers, floats and complex numbers; the last have no minimum or maximum. For booleans,
// adding and the maximum are "or", multiplying and the minimum are "and". Anything else gives
// NULL. Look it up once, outside any loop.
static inline CombineKernel *combine_find(Combination combination, DType dtype) {
  return SIMD_SELECT(combine_kernels)->kernels[dtype][combination];
}

// Turning sums into means.
#pragma once

#include "kernels/dispatch.h"
#include "tensor/dtype.h"

typedef struct DivideKernels {
  void (*divide)(DType dtype, void *elements, size_t count, double divisor);
} DivideKernels;

SIMD_DECLARE(DivideKernels, divide_kernels);

// Divides `count` numbers in place, of any dtype but float16 and bfloat16. Integers round towards
// zero, and need a positive whole `divisor`.
static inline void divide_elements(DType dtype, void *elements, size_t count, double divisor) {
  SIMD_SELECT(divide_kernels)->divide(dtype, elements, count, divisor);
}

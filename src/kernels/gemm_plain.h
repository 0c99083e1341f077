// Batched matrix products of integers and complex numbers, as plain loops.
#pragma once

#include "kernels/dispatch.h"
#include "kernels/gemm.h"

typedef struct PlainGemm {
  // The dtype is int16, int32, int64, complex64 or complex128. B is not packed, and its columns are
  // adjacent. Integers wrap around. `conjugates` says for A and for B whether its elements are
  // conjugated first.
  void (*multiply)(const GemmShape *shape, const bool conjugates[2], ThreadPool *threads,
                   const void *a, const void *b, void *c);
} PlainGemm;

SIMD_DECLARE(PlainGemm, plain_gemm);

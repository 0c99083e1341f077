// Adding the product of a sparse matrix and a dense one to a third.
#pragma once

#include "kernels/dispatch.h"
#include "tensor/dtype.h"

typedef struct SparseProduct {
  const int64_t *indices; // A row and a column for each entry, in range and in any order.
  const void *values;
  size_t count;
  bool is_transposed; // Whether the column comes first.
  const void *dense;
  size_t width; // Of `dense` and of `sums`.
  void *sums;
} SparseProduct;

typedef void SparseProductKernel(const SparseProduct *product);

typedef struct SparseProductKernels {
  SparseProductKernel *kernels[DTYPE_COUNT];
} SparseProductKernels;

SIMD_DECLARE(SparseProductKernels, sparse_product_kernels);

// Takes float32, float64, complex numbers and int32.
static inline SparseProductKernel *sparse_product_find(DType dtype) {
  return SIMD_SELECT(sparse_product_kernels)->kernels[dtype];
}

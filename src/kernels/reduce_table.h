// The table of reduction loops that reduce.simd.c fills for each instruction set.
#pragma once

#include "kernels/dispatch.h"
#include "kernels/reduce.h"

// output[c] reduces input[r * row_stride + c] over r below `rows`, for each c below `columns`.
typedef void ReduceColumns(void *output, const void *input, size_t rows, size_t columns,
                           size_t row_stride);

typedef struct ReduceKernelPair {
  ReduceRows *rows;
  ReduceColumns *columns;
} ReduceKernelPair;

typedef struct ReduceKernels {
  ReduceKernelPair kernels[DTYPE_COUNT][REDUCTION_COUNT];
} ReduceKernels;

SIMD_DECLARE(ReduceKernels, reduce_kernels);

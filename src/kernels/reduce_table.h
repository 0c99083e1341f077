// The table of reduction loops that reduce.simd.c fills for each instruction set.
#pragma once

#include "kernels/dispatch.h"
#include "kernels/reduce.h"

typedef struct ReduceKernelPair {
  ReduceRows *rows;
  ReduceColumns *columns;
} ReduceKernelPair;

typedef struct ReduceKernels {
  ReduceKernelPair kernels[DTYPE_COUNT][REDUCTION_COUNT];
  DotRows *dot_float32;
  DotRows *dot_float64;
} ReduceKernels;

SIMD_DECLARE(ReduceKernels, reduce_kernels);

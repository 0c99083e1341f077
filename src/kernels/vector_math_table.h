// The table of array functions that vector_math.simd.c fills for each instruction set.
#pragma once

#include "kernels/dispatch.h"
#include "kernels/vector_math.h"

typedef struct MathKernelPair {
  MathKernel *float32;
  MathKernel *float64;
} MathKernelPair;

// The functions that work one element at a time are left out.
typedef struct VectorMath {
  MathKernelPair kernels[MATH_FUNCTION_COUNT];
  MathKernelPair forms[MATH_FUNCTION_COUNT][MATH_FORM_COUNT];
} VectorMath;

SIMD_DECLARE(VectorMath, vector_math);

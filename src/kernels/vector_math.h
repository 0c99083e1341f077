// Elementary and special functions, applied to whole arrays.
#pragma once

#include "tensor/dtype.h"

typedef enum MathFunction {
  // Of x, in vectors.
  MATH_EXP,
  MATH_LOG,
  MATH_ERF,
  MATH_ERFC,
  MATH_TANH,
  MATH_SIGMOID,
  MATH_EXPM1,
  MATH_LOG1P,
  MATH_SIN,
  MATH_COS,
  MATH_TAN,
  MATH_ASIN,
  MATH_ACOS,
  MATH_ATAN,
  MATH_SINH,
  MATH_COSH,
  MATH_ASINH,
  MATH_ACOSH,
  MATH_ATANH,
  MATH_LGAMMA,
  // Of x and y, in vectors. The arguments stand in the order of C's functions.
  MATH_POW,
  MATH_ATAN2,
  MATH_FMOD,
  // Of x, one element at a time.
  MATH_DIGAMMA,
  MATH_ERFINV,
  MATH_NDTRI,
  MATH_BESSEL_I0,
  MATH_BESSEL_I0E,
  MATH_BESSEL_I1,
  MATH_BESSEL_I1E,
  MATH_BESSEL_J0,
  MATH_BESSEL_J1,
  MATH_BESSEL_K0,
  MATH_BESSEL_K0E,
  MATH_BESSEL_K1,
  MATH_BESSEL_K1E,
  MATH_BESSEL_Y0,
  MATH_BESSEL_Y1,
  MATH_DAWSON,
  MATH_EXPONENTIAL_INTEGRAL,
  MATH_SPENCE,
  MATH_FRESNEL_COS,
  MATH_FRESNEL_SIN,
  // Of x and y, one element at a time. The arguments stand in the order of TensorFlow's ops.
  MATH_IGAMMA,
  MATH_IGAMMAC,
  MATH_IGAMMA_SLOPE,
  MATH_ZETA,
  MATH_POLYGAMMA,
  // Of x, y and z, likewise.
  MATH_BETAINC,
  MATH_FUNCTION_COUNT,
} MathFunction;

// output[i] = f(x[i], y[i], z[i]) for i below `count`, which may be any number. Arguments that the
// function does not take are ignored. `output` may be the same as an argument, but must not
// overlap one otherwise. A result depends on its arguments alone, not on its place in the array.
// The thread must be flushing denormals to zero (`cpu_enter_kernel_float_mode`).
typedef void MathKernel(void *output, const void *x, const void *y, const void *z, size_t count);

// NULL unless `dtype` is float32 or float64. Look it up once, outside any loop.
MathKernel *vector_math_find(MathFunction function, DType dtype);

// The products that a function's loop can take in, as flags.
typedef enum MathForm {
  MATH_SCALED = 1,      // f(x[i]) * y[i]
  MATH_OF_MULTIPLE = 2, // f(x[i] * z[0])
  MATH_FORM_COUNT = 4,
} MathForm;

// One loop that gives the bits that separate ones would, or NULL if there is no such loop.
MathKernel *vector_math_find_form(MathFunction function, int form, DType dtype);

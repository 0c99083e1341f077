// Finds array functions, and makes those that have no vector form out of scalar ones.
#include "kernels/vector_math.h"

#include <math.h>

#include "kernels/special_functions.h"
#include "kernels/special_integrals.h"
#include "kernels/vector_math_table.h"

// `expression` is in the arrays x, y and z at index i, and is worked out in doubles.
#define DEFINE_LOOP(name, Number, expression)                                                      \
  static void name(void *output, const void *x_array, const void *y_array, const void *z_array,    \
                   size_t count) {                                                                 \
    const Number *x = x_array;                                                                     \
    __attribute__((unused)) const Number *y = y_array;                                             \
    __attribute__((unused)) const Number *z = z_array;                                             \
    for (size_t i = 0; i < count; i++) {                                                           \
      ((Number *)output)[i] = (Number)(expression);                                                \
    }                                                                                              \
  }

// The oscillating Bessel functions tend to zero, but TensorFlow takes the sine of the infinity.
static double or_nan_at_infinity(double x, double result) {
  return isinf(x) ? NAN : result;
}

// TensorFlow's single-precision form multiplies zero by its logarithm.
static double bessel_y1(double x, size_t precision) {
  if (x == 0 && precision == sizeof(float)) {
    return NAN;
  }
  return or_nan_at_infinity(x, x < 0 ? -INFINITY : y1(x));
}

#define SCALAR_FUNCTIONS(X)                                                                        \
  X(MATH_DIGAMMA, special_digamma(x[i]))                                                           \
  X(MATH_ERFINV, special_erfinv(x[i]))                                                             \
  X(MATH_NDTRI, special_ndtri(x[i]))                                                               \
  X(MATH_BESSEL_I0, special_bessel_i(0, x[i]))                                                     \
  X(MATH_BESSEL_I0E, special_bessel_i_scaled(0, x[i]))                                             \
  X(MATH_BESSEL_I1, special_bessel_i(1, x[i]))                                                     \
  X(MATH_BESSEL_I1E, special_bessel_i_scaled(1, x[i]))                                             \
  X(MATH_BESSEL_J0, or_nan_at_infinity(x[i], j0(x[i])))                                            \
  X(MATH_BESSEL_J1, or_nan_at_infinity(x[i], j1(x[i])))                                            \
  X(MATH_BESSEL_K0, special_bessel_k(0, x[i]))                                                     \
  X(MATH_BESSEL_K0E, special_bessel_k_scaled(0, x[i]))                                             \
  X(MATH_BESSEL_K1, special_bessel_k(1, x[i]))                                                     \
  X(MATH_BESSEL_K1E, special_bessel_k_scaled(1, x[i]))                                             \
  X(MATH_BESSEL_Y0, or_nan_at_infinity(x[i], x[i] < 0 ? -INFINITY : y0(x[i])))                     \
  X(MATH_BESSEL_Y1, bessel_y1(x[i], sizeof *x))                                                    \
  X(MATH_DAWSON, special_dawson(x[i]))                                                             \
  X(MATH_EXPONENTIAL_INTEGRAL, special_exponential_integral(x[i]))                                 \
  X(MATH_SPENCE, special_spence(x[i]))                                                             \
  X(MATH_FRESNEL_COS, special_fresnel_cos(x[i]))                                                   \
  X(MATH_FRESNEL_SIN, special_fresnel_sin(x[i]))                                                   \
  X(MATH_IGAMMA, special_igamma(x[i], y[i]))                                                       \
  X(MATH_IGAMMAC, special_igammac(x[i], y[i]))                                                     \
  X(MATH_IGAMMA_SLOPE, special_igamma_slope(x[i], y[i]))                                           \
  X(MATH_ZETA, special_zeta(x[i], y[i]))                                                           \
  X(MATH_POLYGAMMA, special_polygamma(x[i], y[i]))                                                 \
  X(MATH_BETAINC, special_betainc(x[i], y[i], z[i]))

#define DEFINE_LOOPS(function, expression)                                                         \
  DEFINE_LOOP(float32_##function, float, expression)                                               \
  DEFINE_LOOP(float64_##function, double, expression)

SCALAR_FUNCTIONS(DEFINE_LOOPS)

#define TABLE_ENTRY(function, expression) [function] = {float32_##function, float64_##function},

static const VectorMath scalar_math = {.kernels = {SCALAR_FUNCTIONS(TABLE_ENTRY)}};

static MathKernel *kernel_of(const MathKernelPair *pair, DType dtype) {
  if (dtype == DTYPE_FLOAT32) {
    return pair->float32;
  }
  return dtype == DTYPE_FLOAT64 ? pair->float64 : NULL;
}

MathKernel *vector_math_find(MathFunction function, DType dtype) {
  const MathKernelPair *pair = &SIMD_SELECT(vector_math)->kernels[function];
  return kernel_of(pair->float32 ? pair : &scalar_math.kernels[function], dtype);
}

MathKernel *vector_math_find_form(MathFunction function, int form, DType dtype) {
  return kernel_of(&SIMD_SELECT(vector_math)->forms[function][form], dtype);
}

// The loops over complex numbers that are not written as real arithmetic on their parts.
#include "codegen/complex_loops.h"

#include <complex.h>

#define COMPLEX_LOOP(name, expression)                                                             \
  static void name(void *results, const void *first, const void *second, const void *third,        \
                   size_t count) {                                                                 \
    const double complex *x = first;                                                               \
    const double complex *y = second;                                                              \
    (void)y, (void)third;                                                                          \
    for (size_t i = 0; i < count; i++) {                                                           \
      ((double complex *)results)[i] = (expression);                                               \
    }                                                                                              \
  }

COMPLEX_LOOP(divide_loop, x[i] / y[i])
COMPLEX_LOOP(sqrt_loop, csqrt(x[i]))
COMPLEX_LOOP(pow_loop, cpow(x[i], y[i]))
COMPLEX_LOOP(exp_loop, cexp(x[i]))
COMPLEX_LOOP(log_loop, clog(x[i]))
COMPLEX_LOOP(sin_loop, csin(x[i]))
COMPLEX_LOOP(cos_loop, ccos(x[i]))
COMPLEX_LOOP(tan_loop, ctan(x[i]))
COMPLEX_LOOP(asin_loop, casin(x[i]))
COMPLEX_LOOP(acos_loop, cacos(x[i]))
COMPLEX_LOOP(atan_loop, catan(x[i]))
COMPLEX_LOOP(sinh_loop, csinh(x[i]))
COMPLEX_LOOP(cosh_loop, ccosh(x[i]))
COMPLEX_LOOP(tanh_loop, ctanh(x[i]))
COMPLEX_LOOP(asinh_loop, casinh(x[i]))
COMPLEX_LOOP(acosh_loop, cacosh(x[i]))
COMPLEX_LOOP(atanh_loop, catanh(x[i]))

TileLoop *complex_loop_find(const KernelNode *node) {
  static TileLoop *const functions[MATH_FUNCTION_COUNT] = {
      [MATH_POW] = pow_loop,     [MATH_EXP] = exp_loop,     [MATH_LOG] = log_loop,
      [MATH_SIN] = sin_loop,     [MATH_COS] = cos_loop,     [MATH_TAN] = tan_loop,
      [MATH_ASIN] = asin_loop,   [MATH_ACOS] = acos_loop,   [MATH_ATAN] = atan_loop,
      [MATH_SINH] = sinh_loop,   [MATH_COSH] = cosh_loop,   [MATH_TANH] = tanh_loop,
      [MATH_ASINH] = asinh_loop, [MATH_ACOSH] = acosh_loop, [MATH_ATANH] = atanh_loop,
  };
  switch (node->primitive) {
  case PRIMITIVE_DIVIDE:
    return divide_loop;
  case PRIMITIVE_SQRT:
    return sqrt_loop;
  case PRIMITIVE_FUNCTION:
    return functions[node->detail];
  default:
    return NULL;
  }
}

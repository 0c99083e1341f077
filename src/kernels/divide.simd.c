// Divides an array by one number.
#include "kernels/divide.h"

#include "kernels/arithmetic.h"
#include "kernels/simd.h"

#define DIVIDE_CASE(NAME, Number, quotient)                                                        \
  case DTYPE_##NAME:                                                                               \
    for (size_t i = 0; i < count; i++) {                                                           \
      Number x = ((Number *)elements)[i];                                                          \
      ((Number *)elements)[i] = (Number)(quotient);                                                \
    }                                                                                              \
    break;

#define INTEGER_CASE(NAME, Number, ...) DIVIDE_CASE(NAME, Number, x / (int64_t)divisor)

static void divide(DType dtype, void *elements, size_t count, double divisor) {
  switch (dtype) {
    INTEGER_TYPES(INTEGER_CASE)
    DIVIDE_CASE(FLOAT32, float, x / (float)divisor)
    DIVIDE_CASE(FLOAT64, double, x / divisor)
    DIVIDE_CASE(COMPLEX64, float _Complex, x / (float)divisor)
    DIVIDE_CASE(COMPLEX128, double _Complex, x / divisor)
  default:
    break;
  }
}

const DivideKernels SIMD_NAME(divide_kernels) = {divide};

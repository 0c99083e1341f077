// The loops that update a run of elements, which the compiler vectorises.
#include "kernels/combine.h"

#include "kernels/arithmetic.h"
#include "kernels/simd.h"
#include "tensor/half.h"

#define DEFINE_LOOP(name, Number, expression)                                                      \
  static void name(void *restrict target, const void *restrict source, size_t count) {             \
    for (size_t i = 0; i < count; i++) {                                                           \
      Number a = ((Number *)target)[i];                                                            \
      Number b = ((const Number *)source)[i];                                                      \
      ((Number *)target)[i] = expression;                                                          \
    }                                                                                              \
  }

#define DEFINE_KERNEL(operation, NAME, Number)                                                     \
  DEFINE_LOOP(combine_##operation##_##NAME, Number, operation##_##NAME(a, b))

#define DEFINE_HALF_KERNEL(operation, NAME, format)                                                \
  DEFINE_LOOP(                                                                                     \
      combine_##operation##_##NAME, uint16_t,                                                      \
      format##_from_float(operation##_FLOAT32(format##_to_float(a), format##_to_float(b))))

#define FIELD_OPERATIONS(X, NAME, Number)                                                          \
  X(add, NAME, Number) X(subtract, NAME, Number) X(multiply, NAME, Number) X(divide, NAME, Number)
#define ALL_OPERATIONS(X, NAME, Number)                                                            \
  FIELD_OPERATIONS(X, NAME, Number) X(min, NAME, Number) X(max, NAME, Number)

#define DEFINE_REAL_KERNELS(NAME, Number, ...) ALL_OPERATIONS(DEFINE_KERNEL, NAME, Number)
#define DEFINE_COMPLEX_KERNELS(NAME, Number, ...) FIELD_OPERATIONS(DEFINE_KERNEL, NAME, Number)

INTEGER_TYPES(DEFINE_REAL_KERNELS)
FLOAT_TYPES(DEFINE_REAL_KERNELS)
COMPLEX_TYPES(DEFINE_COMPLEX_KERNELS)
ALL_OPERATIONS(DEFINE_HALF_KERNEL, FLOAT16, float16)
ALL_OPERATIONS(DEFINE_HALF_KERNEL, BFLOAT16, bfloat16)

#define DEFINE_SCATTER_SUM(NAME, Number, ...)                                                      \
  static void scatter_sum_##NAME(void *target, const int64_t *places, const void *source,          \
                                 size_t step, size_t count) {                                      \
    _Pragma("GCC unroll 4") for (size_t i = 0; i < count; i++) {                                   \
      int64_t at = places[i];                                                                      \
      if (at >= 0) {                                                                               \
        ((Number *)target)[at] =                                                                   \
            add_##NAME(((Number *)target)[at], ((const Number *)source)[i * step]);                \
      }                                                                                            \
    }                                                                                              \
  }

INTEGER_TYPES(DEFINE_SCATTER_SUM)
FLOAT_TYPES(DEFINE_SCATTER_SUM)

#define SCATTER_SUM_ROW(NAME, ...) [DTYPE_##NAME] = scatter_sum_##NAME,

// The lists of operations are in the order of Combination.
#define KERNEL_NAME(operation, NAME, Number) combine_##operation##_##NAME,
#define REAL_ROW(NAME, ...) [DTYPE_##NAME] = {ALL_OPERATIONS(KERNEL_NAME, NAME, )},
#define COMPLEX_ROW(NAME, ...) [DTYPE_##NAME] = {FIELD_OPERATIONS(KERNEL_NAME, NAME, )},
#define NUMBER_ROWS                                                                                \
  INTEGER_TYPES(REAL_ROW)                                                                          \
  FLOAT_TYPES(REAL_ROW) REAL_ROW(FLOAT16, ) REAL_ROW(BFLOAT16, ) COMPLEX_TYPES(COMPLEX_ROW)

const CombineKernels SIMD_NAME(combine_kernels) = {
    {[DTYPE_BOOL] = {[COMBINE_ADD] = combine_max_UINT8,
                     [COMBINE_MULTIPLY] = combine_min_UINT8,
                     [COMBINE_MIN] = combine_min_UINT8,
                     [COMBINE_MAX] = combine_max_UINT8},
     NUMBER_ROWS},
    {INTEGER_TYPES(SCATTER_SUM_ROW) FLOAT_TYPES(SCATTER_SUM_ROW)}};

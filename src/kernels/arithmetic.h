// The basic operations on single elements, named alike for every dtype (`add_INT8`, `max_FLOAT32`),
// so that a macro can stamp out one loop for all. Integers wrap around, and NaN spreads.
#pragma once

#include <math.h>

#include "base/macros.h"

// Each list calls X(the dtype's name, its C type, its lowest value, its highest value).
#define INTEGER_TYPES(X)                                                                           \
  X(INT8, int8_t, INT8_MIN, INT8_MAX)                                                              \
  X(INT16, int16_t, INT16_MIN, INT16_MAX)                                                          \
  X(INT32, int32_t, INT32_MIN, INT32_MAX)                                                          \
  X(INT64, int64_t, INT64_MIN, INT64_MAX)                                                          \
  X(UINT8, uint8_t, 0, UINT8_MAX)                                                                  \
  X(UINT16, uint16_t, 0, UINT16_MAX)                                                               \
  X(UINT32, uint32_t, 0, UINT32_MAX)                                                               \
  X(UINT64, uint64_t, 0, UINT64_MAX)
#define FLOAT_TYPES(X)                                                                             \
  X(FLOAT32, float, -INFINITY, INFINITY)                                                           \
  X(FLOAT64, double, -INFINITY, INFINITY)
#define COMPLEX_TYPES(X)                                                                           \
  X(COMPLEX64, float _Complex, 0, 0)                                                               \
  X(COMPLEX128, double _Complex, 0, 0)

#define DEFINE_OPERATION(name, Number, expression)                                                 \
  static inline Number name(Number a, Number b) {                                                  \
    return (Number)(expression);                                                                   \
  }

// The lowest value divided by -1 would overflow, so it is negated instead.
#define DEFINE_INTEGER_OPERATIONS(NAME, Number, lowest, highest)                                   \
  DEFINE_OPERATION(add_##NAME, Number, (uint64_t)a + (uint64_t)b)                                  \
  DEFINE_OPERATION(subtract_##NAME, Number, (uint64_t)a - (uint64_t)b)                             \
  DEFINE_OPERATION(multiply_##NAME, Number, ((uint64_t)a) * (uint64_t)b)                           \
  DEFINE_OPERATION(divide_##NAME, Number,                                                          \
                   b == 0                             ? 0                                          \
                   : (lowest) != 0 && b == (Number)-1 ? subtract_##NAME(0, a)                      \
                                                      : a / b)                                     \
  DEFINE_OPERATION(min_##NAME, Number, MIN(a, b))                                                  \
  DEFINE_OPERATION(max_##NAME, Number, MAX(a, b))

#define DEFINE_FIELD_OPERATIONS(NAME, Number, lowest, highest)                                     \
  DEFINE_OPERATION(add_##NAME, Number, a + b)                                                      \
  DEFINE_OPERATION(subtract_##NAME, Number, a - b)                                                 \
  DEFINE_OPERATION(multiply_##NAME, Number, (a) * (b))                                             \
  DEFINE_OPERATION(divide_##NAME, Number, a / b)

#define DEFINE_FLOAT_EXTREMES(NAME, Number, lowest, highest)                                       \
  DEFINE_OPERATION(min_##NAME, Number, b < a || isnan(b) ? b : a)                                  \
  DEFINE_OPERATION(max_##NAME, Number, b > a || isnan(b) ? b : a)

INTEGER_TYPES(DEFINE_INTEGER_OPERATIONS)
FLOAT_TYPES(DEFINE_FIELD_OPERATIONS)
FLOAT_TYPES(DEFINE_FLOAT_EXTREMES)
COMPLEX_TYPES(DEFINE_FIELD_OPERATIONS)

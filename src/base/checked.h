// Arithmetic on sizes that come from outside. Each function gives false on overflow.
#pragma once

#include "base/macros.h"

static inline bool checked_add(int64_t a, int64_t b, int64_t *sum) {
  return !__builtin_add_overflow(a, b, sum);
}

static inline bool checked_multiply(int64_t a, int64_t b, int64_t *product) {
  return !__builtin_mul_overflow(a, b, product);
}

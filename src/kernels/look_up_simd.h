// Tables of two vectors, in which AVX-512 finds an entry for each lane by the low bits of an index.
#pragma once

#include "kernels/simd.h"

static ALWAYS_INLINE Floats floats_look_up(const float *table, __m512i index) {
  return _mm512_permutex2var_ps(floats_load(table), index, floats_load(table + FLOAT_LANES));
}

static ALWAYS_INLINE Doubles doubles_look_up(const double *table, __m512i index) {
  return _mm512_permutex2var_pd(_mm512_loadu_pd(table), index,
                                _mm512_loadu_pd(table + DOUBLE_LANES));
}

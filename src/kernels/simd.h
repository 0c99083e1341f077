// Vectors as wide as the instruction set, for files named *.simd.c.
//
// The build compiles each such file once for every instruction set. The file defines one table of
// functions, `const Table SIMD_NAME(table)`; its header says `SIMD_DECLARE(Table, table)`, and
// callers pick a copy with `SIMD_SELECT(table)` (see dispatch.h). Everything else in it is static.
#pragma once

#include <string.h>

#include "kernels/dispatch.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#if defined(__AVX512F__)
#define SIMD_BYTES 64
#define SIMD_REGISTERS 32
#elif defined(__AVX2__)
#define SIMD_BYTES 32
#define SIMD_REGISTERS 16
#elif defined(__aarch64__)
#define SIMD_BYTES 16
#define SIMD_REGISTERS 32
#else
#define SIMD_BYTES 16
#define SIMD_REGISTERS 16
#endif

#define SIMD_NAME(table) JOIN(table##_, SIMD_TARGET)

// Put before a loop with a constant count, so that arrays of vectors stay in registers. With
// the sanitizer's check on every access they cannot, and would only take ten times as long to
// compile.
#ifdef __SANITIZE_ADDRESS__
#define UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif

enum { FLOAT_LANES = SIMD_BYTES / sizeof(float), DOUBLE_LANES = SIMD_BYTES / sizeof(double) };

typedef float Floats __attribute__((vector_size(SIMD_BYTES)));
typedef double Doubles __attribute__((vector_size(SIMD_BYTES)));
typedef int32_t Int32s __attribute__((vector_size(SIMD_BYTES)));
typedef int64_t Int64s __attribute__((vector_size(SIMD_BYTES)));

// Subtracting zero, unlike adding it, keeps the sign of -0.
static ALWAYS_INLINE Floats floats_splat(float value) {
  return value - (Floats){0};
}

static ALWAYS_INLINE Floats floats_load(const float *source) {
  Floats vector;
  memcpy(&vector, source, sizeof vector);
  return vector;
}

static ALWAYS_INLINE void floats_store(float *target, Floats vector) {
  memcpy(target, &vector, sizeof vector);
}

// Touches only the first `count` lanes, from 0 to FLOAT_LANES. The others load as zero.
static ALWAYS_INLINE Floats floats_load_first(const float *source, size_t count) {
#if defined(__AVX512F__)
  return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), source);
#elif defined(__AVX2__)
  return _mm256_maskload_ps(source, (__m256i)((Int32s){0, 1, 2, 3, 4, 5, 6, 7} < (int)count));
#else
  Floats vector = {0};
  for (size_t lane = 0; lane < count; lane++) {
    vector[lane] = source[lane];
  }
  return vector;
#endif
}

static ALWAYS_INLINE void floats_store_first(float *target, Floats vector, size_t count) {
#if defined(__AVX512F__)
  _mm512_mask_storeu_ps(target, (__mmask16)((1U << count) - 1), vector);
#else
  for (size_t lane = 0; lane < count; lane++) {
    target[lane] = vector[lane];
  }
#endif
}

// For loops that are compiled once for whole vectors and once for the remainder.
static ALWAYS_INLINE Floats floats_load_some(const float *source, size_t count) {
  return count == FLOAT_LANES ? floats_load(source) : floats_load_first(source, count);
}

static ALWAYS_INLINE void floats_store_some(float *target, Floats vector, size_t count) {
  if (count == FLOAT_LANES) {
    floats_store(target, vector);
  } else {
    floats_store_first(target, vector, count);
  }
}

// Stops the compiler from loading a vector again for each instruction that uses it.
static ALWAYS_INLINE Floats floats_in_register(Floats vector) {
#if defined(__x86_64__)
  __asm__("" : "+v"(vector));
#endif
  return vector;
}

// Stops the compiler from keeping every address that follows from this one, for which x86 lacks the
// registers.
static ALWAYS_INLINE const float *pointer_in_register(const float *pointer) {
  __asm__("" : "+r"(pointer));
  return pointer;
}

// `mask` is the result of a comparison.
static ALWAYS_INLINE Floats floats_select(Int32s mask, Floats yes, Floats no) {
  return (Floats)((mask & (Int32s)yes) | (~mask & (Int32s)no));
}

// Bit i is set unless lane i is zero.
static ALWAYS_INLINE uint64_t floats_nonzero_lanes(Floats vector) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(vector, (Floats){0}, _CMP_NEQ_UQ);
#elif defined(__AVX2__)
  return (uint64_t)_mm256_movemask_ps((Floats)(vector != 0));
#else
  Int32s bits = (vector != 0) & (Int32s){1, 2, 4, 8};
  return (uint64_t)(bits[0] | bits[1] | bits[2] | bits[3]);
#endif
}

// `value`, raised to `bound` if it is below. A NaN value stays NaN, and a NaN bound raises nothing.
static ALWAYS_INLINE Floats floats_at_least(Floats value, Floats bound) {
#if defined(__AVX512F__)
  return _mm512_max_ps(bound, value);
#elif defined(__AVX2__)
  return _mm256_max_ps(bound, value);
#elif defined(__x86_64__)
  return _mm_max_ps(bound, value);
#else
  return floats_select(bound > value, bound, value);
#endif
}

// `value`, lowered to `bound` if it is above. A NaN value stays NaN; `bound` is never NaN.
static ALWAYS_INLINE Floats floats_at_most(Floats value, Floats bound) {
#if defined(__AVX512F__)
  return _mm512_min_ps(bound, value);
#elif defined(__AVX2__)
  return _mm256_min_ps(bound, value);
#elif defined(__x86_64__)
  return _mm_min_ps(bound, value);
#else
  return floats_select(bound < value, bound, value);
#endif
}

// The functions that models spend their time in, on one vector, for *.simd.c files.
//
// They expect denormals to be flushed to zero, and give C's results for zeros, infinities and NaN.
// tools/fit_elementary_functions.py derives the coefficients, and tests/unit/test_vector_math.c
// states the error bounds.
#pragma once

#include <math.h>

#include "kernels/simd.h"

#if defined(__AVX512F__)
#include "kernels/erf_pieces_simd.h"
#include "kernels/exp_pieces_simd.h"
#endif

typedef uint32_t FloatBits __attribute__((vector_size(SIMD_BYTES)));
typedef uint64_t DoubleBits __attribute__((vector_size(SIMD_BYTES)));

enum {
  FLOAT_FRACTION_BITS = 23,
  FLOAT_EXPONENT_BIAS = 127,
  DOUBLE_FRACTION_BITS = 52,
  DOUBLE_EXPONENT_BIAS = 1023
};

#define FLOAT_SIGN_BIT 0x80000000U

// The high part has so few bits that its product with any exponent is exact.
#define LN2_HIGH 0x1.62e4p-1F
#define LN2_LOW 0x1.7f7d1cp-20F

// Adding this rounds a small number to an integer, and leaves that integer plus the exponent bias
// in the lowest bits of the sum.
#define EXPONENT_ROUNDER (0x1.8p23F + FLOAT_EXPONENT_BIAS)

// `terms` is an array of coefficients, lowest degree first.
#define POLYNOMIAL(x, terms) floats_polynomial((x), (terms), (int)COUNT_OF(terms) - 1)

static ALWAYS_INLINE Floats floats_polynomial(Floats x, const float *terms, int degree) {
  Floats sum = floats_splat(terms[degree]);
  UNROLLED
  for (int power = degree - 1; power >= 0; power--) {
    sum = sum * x + terms[power];
  }
  return sum;
}

static ALWAYS_INLINE Floats floats_magnitude(Floats x) {
  return (Floats)((FloatBits)x & ~FLOAT_SIGN_BIT);
}

static ALWAYS_INLINE Floats floats_with_sign_of(Floats value, Floats sign) {
  return (Floats)(((FloatBits)value & ~FLOAT_SIGN_BIT) | ((FloatBits)sign & FLOAT_SIGN_BIT));
}

static ALWAYS_INLINE Floats floats_clamp(Floats x, float lower, float upper) {
  return floats_at_most(floats_at_least(x, floats_splat(lower)), floats_splat(upper));
}

// A number written as `exponent` ln 2 + `rest`, where the rest is at most half of ln 2.
typedef struct ExpArgument {
  Floats exponent;
  Floats rest;
  // Two to that exponent, if it is from -126 to 127. It is zero at -127 and infinite at 128.
  Floats power;
} ExpArgument;

// Splits x with the exponent that suits `nearby`.
static ALWAYS_INLINE ExpArgument exp_split_like(Floats x, Floats nearby) {
  Floats rounded = nearby * (float)M_LOG2E + EXPONENT_ROUNDER;
  Floats exponent = rounded - EXPONENT_ROUNDER;
  return (ExpArgument){.exponent = exponent,
                       .rest = (x - exponent * LN2_HIGH) - exponent * LN2_LOW,
                       .power = (Floats)((FloatBits)rounded << FLOAT_FRACTION_BITS)};
}

static ALWAYS_INLINE ExpArgument exp_split(Floats x) {
  return exp_split_like(x, x);
}

static ALWAYS_INLINE Floats exp_of_rest(Floats rest) {
  static const float terms[] = {1.00000000e+00F, 9.99999702e-01F, 4.99991506e-01F,
                                1.66676357e-01F, 4.18979302e-02F, 8.29031505e-03F};
  return POLYNOMIAL(rest, terms);
}

static ALWAYS_INLINE Floats floats_exp(Floats x) {
  x = floats_clamp(x, -89, 89);
#if defined(__AVX512F__)
  return floats_exp_in_pieces(x);
#else
  ExpArgument split = exp_split(x);
  // Each half of the exponent has a power of two that is a normal float.
  FloatBits whole = (FloatBits)(split.exponent + (EXPONENT_ROUNDER + FLOAT_EXPONENT_BIAS));
  FloatBits half = whole >> 1;
  return exp_of_rest(split.rest) * (Floats)(half << FLOAT_FRACTION_BITS) *
         (Floats)((whole - half) << FLOAT_FRACTION_BITS);
#endif
}

// Where the power is cut to zero or infinity, the true result rounds to one or is denormal.
static ALWAYS_INLINE Floats floats_sigmoid(Floats x) {
  x = floats_clamp(x, -89, 88);
#if defined(__AVX512F__)
  return floats_sigmoid_in_pieces(x);
#else
  ExpArgument split = exp_split(-x);
  return 1.0F / (exp_of_rest(split.rest) * split.power + 1.0F);
#endif
}

// With m = expm1(-2 |x|), the magnitude is -m / (m + 2), in which nothing cancels.
static ALWAYS_INLINE Floats floats_tanh(Floats x) {
  static const float terms[] = {4.99999970e-01F, 1.66665435e-01F, 4.16672006e-02F, 8.36651400e-03F,
                                1.38825225e-03F};
  Floats negative = (Floats)((FloatBits)x | FLOAT_SIGN_BIT);
  ExpArgument split = exp_split(floats_at_least(negative + negative, floats_splat(-20)));
  Floats of_rest = split.rest * split.rest * POLYNOMIAL(split.rest, terms) + split.rest;
  Floats m = of_rest * split.power + (split.power - 1.0F);
  return floats_with_sign_of(m / (m + 2.0F), x);
}

// Writes x as the result, from 0.75 to 1.5, times two to the `exponent`. Where the logarithm is not
// finite, the result is NaN or the exponent is that logarithm.
static ALWAYS_INLINE Floats log_split(Floats x, Floats *exponent) {
#if defined(__AVX512F__)
  Floats fraction = _mm512_getmant_ps(x, _MM_MANT_NORM_p75_1p5, _MM_MANT_SIGN_nan);
  *exponent = _mm512_getexp_ps(x) - _mm512_getexp_ps(fraction);
  // A negative zero leaves its sign on the fraction.
  return floats_magnitude(fraction);
#else
  Int32s shift = (Int32s)((FloatBits)x - (FloatBits)floats_splat(0.75F)) >> FLOAT_FRACTION_BITS;
  Floats finite = __builtin_convertvector(shift, Floats);
  // NaN has every exponent bit set, so the mask of a comparison is one.
  Floats special = (Floats)((Int32s)x | (x < 0));
  special = floats_select(x == 0, floats_splat(-INFINITY), special);
  *exponent = floats_select((x > 0) & (x < INFINITY), finite, special);
  return (Floats)((FloatBits)x - ((FloatBits)shift << FLOAT_FRACTION_BITS));
#endif
}

static ALWAYS_INLINE Floats floats_log(Floats x) {
  static const float terms[] = {-5.00000596e-01F, 3.33335489e-01F,  -2.49934420e-01F,
                                1.99770778e-01F,  -1.68228120e-01F, 1.49839163e-01F,
                                -1.20673679e-01F, 5.41324839e-02F};
  Floats exponent;
  Floats offset = log_split(x, &exponent) - 1.0F;
  return exponent * (float)M_LN2 + (offset * offset * POLYNOMIAL(offset, terms) + offset);
}

static ALWAYS_INLINE Floats floats_erf(Floats x) {
#if defined(__AVX512F__)
  FloatBits sign = (FloatBits)x & FLOAT_SIGN_BIT;
  return (Floats)((FloatBits)erf_of_magnitude(floats_magnitude(x)) | sign);
#else
  static const float above[] = {1.12837911e+00F, 1.90406457e-01F, 5.27487174e-02F,
                                3.76561610e-03F, 2.84882670e-04F, 2.05008701e-06F};
  static const float below[] = {1.00000000e+00F, 5.02076089e-01F, 1.14109106e-01F,
                                1.49692139e-02F, 1.16253528e-03F, 3.80917081e-05F};
  x = floats_clamp(x, -5, 5);
  Floats square = x * x;
  // The quotient passes one soon after erf rounds to it, so the clamp makes the limit exact.
  return floats_clamp(x * POLYNOMIAL(square, above) / POLYNOMIAL(square, below), -1, 1);
#endif
}

// exp(-x x) times a quotient of polynomials, which keeps the relative error small in the tail.
static ALWAYS_INLINE Floats floats_erfc(Floats x) {
  static const float above[] = {1.00000000e+00F, 1.22844398e+00F, 7.21109688e-01F, 2.24192083e-01F,
                                3.17302980e-02F};
  static const float below[] = {1.00000000e+00F, 2.35682344e+00F, 2.38049364e+00F,
                                1.30576587e+00F, 3.97401303e-01F, 5.62396236e-02F};
  Floats size = floats_at_most(floats_magnitude(x), floats_splat(9.3F));
  // Rounding the square would cost up to 64 ulp. That of the upper twelve bits is exact.
  Floats upper = (Floats)((FloatBits)size & 0xfffff000U);
  ExpArgument split = exp_split_like(-upper * upper, -size * size);
  Floats gaussian = exp_of_rest(split.rest - (size - upper) * (size + upper)) * split.power;
  Floats tail = gaussian * (POLYNOMIAL(size, above) / POLYNOMIAL(size, below));
  return floats_select(x < 0, 2.0F - tail, tail);
}

// NaN passes through.
static ALWAYS_INLINE Doubles doubles_clamp(Doubles x, double lower, double upper) {
#if defined(__AVX512F__)
  return _mm512_min_pd(_mm512_set1_pd(upper), _mm512_max_pd(_mm512_set1_pd(lower), x));
#elif defined(__AVX2__)
  return _mm256_min_pd(_mm256_set1_pd(upper), _mm256_max_pd(_mm256_set1_pd(lower), x));
#else
  for (size_t lane = 0; lane < DOUBLE_LANES; lane++) {
    x[lane] = MIN(upper, MAX(lower, x[lane]));
  }
  return x;
#endif
}

// What `exp_split` does for floats. The lowest bits of `rounded` are the exponent plus `bias`.
static ALWAYS_INLINE Doubles doubles_exp_rest(Doubles x, double bias, DoubleBits *rounded) {
  const double rounder = 0x1.8p52 + bias;
  Doubles sum = x * M_LOG2E + rounder;
  Doubles exponent = sum - rounder;
  *rounded = (DoubleBits)sum;
  return (x - exponent * 0x1.62e42fefa38p-1) - exponent * 0x1.ef35793c7673p-45;
}

// The terms of Taylor's series for exp from the power `first` to `last`, divided by the former.
static ALWAYS_INLINE Doubles doubles_exp_series(Doubles x, int first, int last) {
  static const double factorials[] = {
      1, 1, 2, 6, 24, 120, 720, 5040, 40320, 362880, 3628800, 39916800, 479001600, 6227020800};
  Doubles sum = (Doubles){0} + 1 / factorials[last];
  UNROLLED
  for (int power = last - 1; power >= first; power--) {
    sum = sum * x + 1 / factorials[power];
  }
  return sum;
}

// The method of `floats_exp`.
static ALWAYS_INLINE Doubles doubles_exp(Doubles x) {
  x = doubles_clamp(x, -710, 710);
#if defined(__AVX512F__)
  return doubles_exp_in_pieces(x);
#else
  DoubleBits whole;
  Doubles rest = doubles_exp_rest(x, 2 * DOUBLE_EXPONENT_BIAS, &whole);
  DoubleBits half = whole >> 1;
  return doubles_exp_series(rest, 0, 12) * (Doubles)(half << DOUBLE_FRACTION_BITS) *
         (Doubles)((whole - half) << DOUBLE_FRACTION_BITS);
#endif
}

// The method of `floats_tanh`.
static ALWAYS_INLINE Doubles doubles_tanh(Doubles x) {
  const uint64_t sign_bit = (uint64_t)1 << 63;
  Doubles negative = (Doubles)((DoubleBits)x | sign_bit);
  DoubleBits exponent;
  Doubles rest =
      doubles_exp_rest(doubles_clamp(negative + negative, -40, 0), DOUBLE_EXPONENT_BIAS, &exponent);
  Doubles power = (Doubles)(exponent << DOUBLE_FRACTION_BITS);
  Doubles m = (rest * rest * doubles_exp_series(rest, 2, 13) + rest) * power + (power - 1.0);
  return (Doubles)(((DoubleBits)(m / (m + 2.0)) & ~sign_bit) | ((DoubleBits)x & sign_bit));
}

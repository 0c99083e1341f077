// The exponential for AVX-512, which can look up a fractional power of two for each lane in
// registers, and so has little left to approximate. tools/fit_elementary_functions.py derives the
// coefficients.
#pragma once

#include <math.h>

#include "kernels/look_up_simd.h"

// A number written as `exponent` ln 2 + `rest`, where the exponent is a multiple of 1/32.
typedef struct ExpPiece {
  Floats exponent;
  Floats rest;
  Floats fraction; // Two to the exponent's fractional part, which scaling ignores.
} ExpPiece;

static ALWAYS_INLINE ExpPiece exp_find_piece(Floats x) {
  static const float powers[2 * FLOAT_LANES] = {
      1.00000000e+00F, 1.02189720e+00F, 1.04427373e+00F, 1.06714046e+00F, 1.09050775e+00F,
      1.11438680e+00F, 1.13878858e+00F, 1.16372490e+00F, 1.18920708e+00F, 1.21524739e+00F,
      1.24185777e+00F, 1.26905096e+00F, 1.29683959e+00F, 1.32523668e+00F, 1.35425556e+00F,
      1.38390994e+00F, 1.41421354e+00F, 1.44518077e+00F, 1.47682619e+00F, 1.50916445e+00F,
      1.54221082e+00F, 1.57598090e+00F, 1.61049032e+00F, 1.64575553e+00F, 1.68179286e+00F,
      1.71861935e+00F, 1.75625217e+00F, 1.79470909e+00F, 1.83400810e+00F, 1.87416768e+00F,
      1.91520655e+00F, 1.95714414e+00F};
  // Floats of this size are 1/32 apart, so the sum has the piece in its lowest bits.
  const float rounder = 0x1.8p18F;
  Floats rounded = x * (float)M_LOG2E + rounder;
  Floats exponent = rounded - rounder;
  // This product must not be rounded, whatever the compiler's options.
  Floats near_rest = _mm512_fnmadd_ps(exponent, floats_splat(0x1.62e43p-1F), x);
  return (ExpPiece){.exponent = exponent,
                    .rest = near_rest + exponent * 0x1.05c61p-29F,
                    .fraction = floats_look_up(powers, (__m512i)rounded)};
}

// These three take arguments that are clamped to about the range of their results.
static ALWAYS_INLINE Floats floats_exp_in_pieces(Floats x) {
  ExpPiece piece = exp_find_piece(x);
  Floats slope = piece.rest * 5.00000060e-01F + 1.00001466e+00F;
  return _mm512_scalef_ps(piece.fraction * piece.rest * slope + piece.fraction, piece.exponent);
}

// The exponential of the rest is a quotient, so one division serves for both. Its two sides stay
// just below two, where they round best.
static ALWAYS_INLINE Floats floats_sigmoid_in_pieces(Floats x) {
  const float middle = 1.96876442e+00F;
  const float slope = 63 / 64.0F;
  ExpPiece piece = exp_find_piece(-x);
  Floats above = piece.rest * slope + middle;
  Floats below = piece.rest * -slope + middle;
  return below / (_mm512_scalef_ps(piece.fraction, piece.exponent) * above + below);
}

// The same method, with sixteen pieces.
static ALWAYS_INLINE Doubles doubles_exp_in_pieces(Doubles x) {
  static const double powers[2 * DOUBLE_LANES] = {
      0x1.0000000000000p+0, 0x1.0b5586cf9890fp+0, 0x1.172b83c7d517bp+0, 0x1.2387a6e756238p+0,
      0x1.306fe0a31b715p+0, 0x1.3dea64c123422p+0, 0x1.4bfdad5362a27p+0, 0x1.5ab07dd485429p+0,
      0x1.6a09e667f3bcdp+0, 0x1.7a11473eb0187p+0, 0x1.8ace5422aa0dbp+0, 0x1.9c49182a3f090p+0,
      0x1.ae89f995ad3adp+0, 0x1.c199bdd85529cp+0, 0x1.d5818dcfba487p+0, 0x1.ea4afa2a490dap+0};
  static const double terms[] = {0x1.000000000000ap+0, 0x1.0000000000004p-1, 0x1.555555540526dp-3,
                                 0x1.555555547d378p-5, 0x1.11126eecc014bp-7, 0x1.6c1842facdf26p-10};
  const double rounder = 0x1.8p48;
  Doubles rounded = x * M_LOG2E + rounder;
  Doubles exponent = rounded - rounder;
  Doubles rest =
      _mm512_fnmadd_pd(exponent, _mm512_set1_pd(M_LN2), x) - exponent * 0x1.abc9e3b39803fp-56;
  Doubles fraction = doubles_look_up(powers, (__m512i)rounded);
  int degree = (int)COUNT_OF(terms) - 1;
  Doubles slope = _mm512_set1_pd(terms[degree]);
  UNROLLED
  for (int power = degree - 1; power >= 0; power--) {
    slope = slope * rest + terms[power];
  }
  return _mm512_scalef_pd(fraction * rest * slope + fraction, exponent);
}

// The two 16-bit float formats, held as their bits. Narrowing rounds to the nearest even.
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

static inline uint32_t float_to_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float float_from_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline float bfloat16_to_float(uint16_t bits) {
  return float_from_bits((uint32_t)bits << 16);
}

static inline uint16_t bfloat16_from_float(float value) {
  uint32_t bits = float_to_bits(value);
  if (isnan(value)) {
    return (uint16_t)((bits >> 16) | 0x40);
  }
  return (uint16_t)((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

static inline float float16_to_float(uint16_t bits) {
  uint32_t sign = (uint32_t)(bits & 0x8000) << 16;
  uint32_t magnitude = bits & 0x7fffU;
  if (magnitude < 0x400) {
    return float_from_bits(sign | float_to_bits((float)magnitude * 0x1p-24F));
  }
  uint32_t added_bias = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
  return float_from_bits(sign | ((magnitude << 13) + (added_bias << 23)));
}

static inline uint16_t float16_from_float(float value) {
  uint32_t sign = (float_to_bits(value) >> 16) & 0x8000;
  float magnitude = fabsf(value);
  if (!(magnitude < 65520.0F)) {
    return (uint16_t)(sign | (isnan(value) ? 0x7e00 : 0x7c00));
  }
  if (magnitude < 0x1p-14F) {
    // The floats next to 0.5 are as far apart as float16's subnormals, so the sum does the
    // rounding.
    return (uint16_t)(sign | (float_to_bits(magnitude + 0.5F) - float_to_bits(0.5F)));
  }
  uint32_t bits = float_to_bits(magnitude) - ((127U - 15U) << 23);
  return (uint16_t)(sign | ((bits + 0xfff + ((bits >> 13) & 1)) >> 13));
}

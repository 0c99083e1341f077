// Arithmetic on checksums, which are remainders of polynomials over two elements.
#include "formats/crc32c.h"

#define POLYNOMIAL_ONE 0x80000000U

uint32_t crc32c_extend(uint32_t crc, const void *bytes, size_t size) {
  return SIMD_SELECT(crc32c_kernels)->extend(crc, bytes, size);
}

static uint32_t multiply(uint32_t a, uint32_t b) {
  uint32_t product = 0;
  for (; a != 0; a <<= 1) {
    product ^= b & -(a >> 31);
    b = crc32c_shift(b);
  }
  return product;
}

// Each byte that follows multiplies a remainder by x^8.
uint32_t crc32c_join(uint32_t first, uint32_t second, uint64_t second_size) {
  for (uint32_t power = POLYNOMIAL_ONE >> 8; second_size > 0 && first != 0; second_size >>= 1) {
    first = second_size & 1 ? multiply(first, power) : first;
    power = multiply(power, power);
  }
  return first ^ second;
}

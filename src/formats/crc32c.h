// CRC-32C, the checksum of checkpoints.
#pragma once

#include "kernels/dispatch.h"

// The checksum of what gave `crc`, followed by these bytes. That of no bytes is zero.
uint32_t crc32c_extend(uint32_t crc, const void *bytes, size_t size);

// Checksums cover the size of a string as four bytes, or as eight if it needs them.
static inline uint32_t crc32c_extend_by_size(uint32_t crc, uint64_t size) {
  return crc32c_extend(crc, &size, size > UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t));
}

// The checksum of two runs of bytes together, from the checksum of each.
uint32_t crc32c_join(uint32_t first, uint32_t second, uint64_t second_size);

// Files hold a checksum scrambled, so that one over data that contains checksums stays sound.
static inline uint32_t crc32c_mask(uint32_t crc) {
  return ((crc >> 15) | (crc << 17)) + 0xa282ead8U;
}

// Multiplies a remainder by x. The polynomial's lowest power is the highest bit.
static inline uint32_t crc32c_shift(uint32_t remainder) {
  return (remainder >> 1) ^ (0x82f63b78U & -(remainder & 1));
}

typedef struct Crc32cKernels {
  uint32_t (*extend)(uint32_t crc, const uint8_t *bytes, size_t size);
} Crc32cKernels;

SIMD_DECLARE(Crc32cKernels, crc32c_kernels);

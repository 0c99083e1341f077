// The inner loop of CRC-32C, with the processor's instruction where it has one.
#include "formats/crc32c.h"

#include <sys/auxv.h>

#include "kernels/simd.h"

// The instruction takes three cycles, and a core can start at least one in each. Joining the
// streams has a fixed cost, which short runs would not repay.
enum { STREAM_COUNT = 4, SMALLEST_SPLIT_SIZE = 32 << 10 };

#if defined(__SSE4_2__)

static bool has_instruction(void) {
  return true;
}

static ALWAYS_INLINE uint32_t apply_instruction(uint32_t remainder, uint64_t word) {
  return (uint32_t)_mm_crc32_u64(remainder, word);
}

#elif defined(__aarch64__)

static bool has_instruction(void) {
  return getauxval(AT_HWCAP) & HWCAP_CRC32;
}

static ALWAYS_INLINE uint32_t apply_instruction(uint32_t remainder, uint64_t word) {
  __asm__(".arch_extension crc\n\tcrc32cx %w0, %w0, %x1" : "+r"(remainder) : "r"(word));
  return remainder;
}

#else

static bool has_instruction(void) {
  return false;
}

static ALWAYS_INLINE uint32_t apply_instruction(uint32_t remainder, uint64_t word) {
  (void)word;
  return remainder;
}

#endif

static uint32_t take_byte(uint32_t remainder, uint8_t byte) {
  remainder ^= byte;
  for (int bit = 0; bit < 8; bit++) {
    remainder = crc32c_shift(remainder);
  }
  return remainder;
}

// `table` holds the remainder of each byte, or is NULL to use the instruction.
static ALWAYS_INLINE uint32_t take_word(const uint32_t *table, uint32_t remainder,
                                        const uint8_t *bytes) {
  uint64_t word;
  memcpy(&word, bytes, sizeof word);
  if (!table) {
    return apply_instruction(remainder, word);
  }
  for (size_t i = 0; i < sizeof word; i++, word >>= 8) {
    remainder = table[(uint8_t)(remainder ^ word)] ^ (remainder >> 8);
  }
  return remainder;
}

static ALWAYS_INLINE uint32_t extend_in_streams(const uint32_t *table, uint32_t crc,
                                                const uint8_t *bytes, size_t stream_size) {
  uint32_t remainders[STREAM_COUNT] = {~crc, ~0U, ~0U, ~0U};
  for (size_t offset = 0; offset < stream_size; offset += sizeof(uint64_t)) {
    UNROLLED
    for (size_t stream = 0; stream < STREAM_COUNT; stream++) {
      remainders[stream] =
          take_word(table, remainders[stream], bytes + stream * stream_size + offset);
    }
  }
  crc = ~remainders[0];
  for (size_t stream = 1; stream < STREAM_COUNT; stream++) {
    crc = crc32c_join(crc, ~remainders[stream], stream_size);
  }
  return crc;
}

static ALWAYS_INLINE uint32_t extend_with(const uint32_t *table, uint32_t crc, const uint8_t *bytes,
                                          size_t size) {
  size_t done = 0;
  if (size >= SMALLEST_SPLIT_SIZE) {
    done = size - size % (STREAM_COUNT * sizeof(uint64_t));
    crc = extend_in_streams(table, crc, bytes, done / STREAM_COUNT);
  }
  uint32_t remainder = ~crc;
  for (; size - done >= sizeof(uint64_t); done += sizeof(uint64_t)) {
    remainder = take_word(table, remainder, bytes + done);
  }
  for (; done < size; done++) {
    remainder = take_byte(remainder, bytes[done]);
  }
  return ~remainder;
}

static uint32_t extend(uint32_t crc, const uint8_t *bytes, size_t size) {
  if (has_instruction() || size < sizeof(uint64_t)) {
    return extend_with(NULL, crc, bytes, size);
  }
  uint32_t table[UINT8_MAX + 1];
  for (size_t byte = 0; byte < COUNT_OF(table); byte++) {
    table[byte] = take_byte(0, (uint8_t)byte);
  }
  return extend_with(table, crc, bytes, size);
}

const Crc32cKernels SIMD_NAME(crc32c_kernels) = {extend};

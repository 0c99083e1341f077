// The loops that write evenly spaced integers, which the compiler vectorises.
#include "kernels/progression.h"

#include "kernels/simd.h"

#define DEFINE_PROGRESSION(name, Word)                                                             \
  static void name(__typeof__(Word) *target, size_t count, Word start, Word delta) {               \
    for (size_t i = 0; i < count; i++, start += delta) {                                           \
      target[i] = start;                                                                           \
    }                                                                                              \
  }

DEFINE_PROGRESSION(write_32_bits, uint32_t)
DEFINE_PROGRESSION(write_64_bits, uint64_t)

const ProgressionKernels SIMD_NAME(progression_kernels) = {write_32_bits, write_64_bits};

// Writing evenly spaced integers.
#pragma once

#include "kernels/dispatch.h"

// target[i] = start + i * delta, for i below `count`. They wrap around.
typedef struct ProgressionKernels {
  void (*of_32_bits)(uint32_t *target, size_t count, uint32_t start, uint32_t delta);
  void (*of_64_bits)(uint64_t *target, size_t count, uint64_t start, uint64_t delta);
} ProgressionKernels;

SIMD_DECLARE(ProgressionKernels, progression_kernels);

// Copying rows of bytes that a list of row numbers picks.
#pragma once

#include "kernels/dispatch.h"

typedef struct GatherKernels {
  // Row i of `target` becomes row `rows[i]` of `source`, or zeros if that number is negative.
  void (*gather)(void *target, const void *source, const int64_t *rows, size_t count,
                 size_t row_size);
} GatherKernels;

SIMD_DECLARE(GatherKernels, gather_kernels);

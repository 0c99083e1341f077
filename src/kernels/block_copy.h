// The two innermost loops of a strided copy.
#pragma once

#include "kernels/dispatch.h"
#include "kernels/strided_copy.h"

typedef struct BlockCopies {
  // The fastest loop for this pattern. It also takes the same strides with any other counts.
  BlockCopy *(*choose)(const CopyAxis *rows, const CopyAxis *columns, size_t run_size);
} BlockCopies;

SIMD_DECLARE(BlockCopies, block_copies);

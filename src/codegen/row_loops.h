// Loops of float arithmetic that read each row of an operand where it lies, so that one which is
// broadcast or sliced need not be written out first.
#pragma once

#include "codegen/tile_loops.h"

typedef struct RowOperand {
  const char *start;
  size_t stride; // The bytes from one row to the next.
} RowOperand;

// Writes `rows` runs of `columns` results, one after the other. It may write over an operand that
// is laid out in the same way.
typedef void RowLoop(void *results, const RowOperand *operands, size_t rows, size_t columns);

typedef struct RowLoops {
  // The loop for a primitive or a pair, or NULL. Bit i of `scalars` says that operand i has one
  // number for each row. Rows must fill a vector.
  RowLoop *(*find)(int operation, DType dtype, int scalars, size_t columns);
} RowLoops;

SIMD_DECLARE(RowLoops, row_loops);

// The row splits of ragged tensors: row r holds items `bounds[r]` to `bounds[r + 1] - 1`.
#pragma once

#include "ir/inference.h"
#include "ir/kernel.h"

// The bounds are not negative, never fall, and stay within the items.
typedef struct RowSplits {
  const int64_t *bounds;
  size_t row_count;
} RowSplits;

static inline int64_t row_splits_length(RowSplits splits, size_t row) {
  return splits.bounds[row + 1] - splits.bounds[row];
}

// Reads an int32 or int64 vector that divides some of `item_count` items.
Status row_splits_read(Arena *arena, const Tensor *tensor, int64_t item_count, RowSplits *splits);

// Refuses splits that leave out items at either end.
Status row_splits_require_all(RowSplits splits, int64_t item_count);

int64_t row_splits_longest(RowSplits splits);

// Makes the `rank - 1` outputs from 0 on the splits that a dense shape would have if ragged.
Status row_splits_output_uniform(KernelCall *call, Arena *arena, const Shape *shape);

// Each level of splits divides the rows of the next, and the last those of the values.
typedef struct RaggedTensor {
  RowSplits *levels;
  int level_count;
  const Tensor *values;
} RaggedTensor;

// Reads the first `level_count` operands as splits, and the next as the values.
Status ragged_input(const KernelCall *call, Arena *arena, int level_count, RaggedTensor *ragged);

// The number of rows at a level, where `level_count` means the values.
int64_t ragged_row_count(const RaggedTensor *ragged, int level);

// Says of all results but the last that they are vectors.
void ragged_infer_splits(Inference *inference);

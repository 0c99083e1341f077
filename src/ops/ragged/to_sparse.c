// RaggedTensorToSparse: giving each element of a ragged tensor its index.
#include <string.h>

#include "ops/ragged/row_splits.h"
#include "ops/sparse/sparse_tensor.h"

static Status infer_to_sparse(Inference *inference) {
  int level_count = inference->input_count - 1;
  TRY(infer_require_rank_at_least(inference, level_count, 1));
  const Shape *values = infer_input(inference, level_count);
  SparseSizes sizes = SPARSE_SIZES_UNKNOWN;
  if (shape_has_rank(values)) {
    sizes = (SparseSizes){shape_element_count(values), level_count + values->rank};
  }
  sparse_infer_output(inference, 0, 1, sizes);
  return OK;
}

// Column `level` + 1 of each value's first index holds the item of that level which it lies in, but
// for the innermost level, whose items are the values.
// This splits the item into a row, in the column before, and a place in that row. Rows are marked
// at their starts and then spread, since a loop for each row would be mispredicted.
static Status split_items(Arena *arena, RowSplits splits, bool is_innermost, int64_t *columns,
                          size_t count, size_t stride) {
  int64_t item_count = splits.bounds[splits.row_count];
  int64_t *rows = arena_new_array(arena, int64_t, item_count + 1);
  TRY(arena_status(arena));
  for (size_t row = 0; row < splits.row_count; row++) {
    rows[splits.bounds[row]] = (int64_t)row;
  }
  for (int64_t item = 0, row = 0; item < item_count; item++) {
    row = MAX(row, rows[item]);
    if (is_innermost) {
      columns[(size_t)item * stride] = row;
      columns[(size_t)item * stride + 1] = item - splits.bounds[row];
    } else {
      rows[item] = row;
    }
  }
  for (size_t i = 0; !is_innermost && i < count; i++, columns += stride) {
    int64_t row = rows[columns[1]];
    columns[0] = row;
    columns[1] -= splits.bounds[row];
  }
  return OK;
}

static Status find_indices(Arena *arena, const RaggedTensor *ragged, Coordinates indices) {
  const Shape *values = &ragged->values->shape;
  size_t count = (size_t)values->dims[0];
  size_t width = indices.count / count;
  size_t stride = width * indices.rank;
  size_t ragged_rank = (size_t)ragged->level_count + 1;
  for (int level = ragged->level_count - 1; level >= 0; level--) {
    TRY(split_items(arena, ragged->levels[level], level + 1 == ragged->level_count,
                    indices.data + level, count, stride));
  }
  for (size_t value = 0; width > 1 && value < count; value++) {
    for (size_t element = 1; element < width; element++) {
      int64_t *position = coordinates_at(indices, value * width + element);
      memcpy(position, position - indices.rank, ragged_rank * sizeof(int64_t));
      coordinates_unflatten((int64_t)element, values->dims + 1, indices.rank - ragged_rank,
                            position + ragged_rank);
    }
  }
  return OK;
}

static Status output_dense_shape(KernelCall *call, const RaggedTensor *ragged) {
  const Shape *values = &ragged->values->shape;
  TRY(kernel_allocate_output(call, 2, &SHAPE(ragged->level_count + values->rank)));
  int64_t *dims = call->outputs[2].data;
  memcpy(dims + ragged->level_count, values->dims, (size_t)values->rank * sizeof(int64_t));
  dims[0] = ragged_row_count(ragged, 0);
  for (int level = 0; level < ragged->level_count; level++) {
    TRY(row_splits_require_all(ragged->levels[level], ragged_row_count(ragged, level + 1)));
    dims[level + 1] = row_splits_longest(ragged->levels[level]);
  }
  return OK;
}

static Status make_sparse(KernelCall *call, Arena *arena) {
  RaggedTensor ragged;
  TRY(ragged_input(call, arena, call->input_count - 1, &ragged));
  TRY(output_dense_shape(call, &ragged));
  size_t count = tensor_element_count(ragged.values);
  Coordinates indices;
  TRY(coordinates_new_output(call, 0, count, tensor_element_count(&call->outputs[2]), &indices));
  if (count > 0) {
    TRY(find_indices(arena, &ragged, indices));
  }
  Tensor flat = *ragged.values;
  flat.shape = SHAPE((int64_t)count);
  return kernel_forward_output(call, 1, &flat);
}

static Status run_to_sparse(KernelCall *call) {
  return kernel_run_with_arena(call, make_sparse);
}

static const OpRecord records[] = {
    {
        .name = "RaggedTensorToSparse",
        .inputs = "rt_nested_splits: RAGGED_RANK * Tsplits; rt_dense_values: T",
        .outputs = "sparse_indices: int64; sparse_values: T; sparse_dense_shape: int64",
        .attributes = "RAGGED_RANK: int >= 1; T: type; Tsplits: {indices} = int64",
        .traits = OP_MAKES_RESULTS,
        .infer = infer_to_sparse,
        .run = run_to_sparse,
        .gradient = "rt_dense_values: like(g_sparse_values, rt_dense_values)",
    },
};

REGISTER_OPS(records);

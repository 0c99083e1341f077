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

// `rows` holds the row at each level of the value before, and moves on to those of this one.
static void locate(const RaggedTensor *ragged, int64_t value, int64_t *rows, int64_t *position) {
  int64_t item = value;
  for (int level = ragged->level_count - 1; level >= 0; level--) {
    const int64_t *bounds = ragged->levels[level].bounds;
    while (bounds[rows[level] + 1] <= item) {
      rows[level]++;
    }
    position[level + 1] = item - bounds[rows[level]];
    item = rows[level];
  }
  position[0] = item;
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
  int64_t *rows = arena_new_array(arena, int64_t, call->input_count);
  TRY(ragged_input(call, arena, call->input_count - 1, &ragged));
  TRY(output_dense_shape(call, &ragged));
  const Shape *values = &ragged.values->shape;
  size_t count = tensor_element_count(ragged.values);
  Coordinates indices;
  TRY(coordinates_new_output(call, 0, count, tensor_element_count(&call->outputs[2]), &indices));
  int64_t width = shape_product(values, 1, values->rank);
  int64_t *position = indices.data;
  for (int64_t value = 0; width > 0 && value < values->dims[0]; value++) {
    for (int64_t element = 0; element < width; element++, position += indices.rank) {
      locate(&ragged, value, rows, position);
      coordinates_unflatten(element, values->dims + 1, (size_t)values->rank - 1,
                            position + ragged.level_count + 1);
    }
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
    },
};

REGISTER_OPS(records);

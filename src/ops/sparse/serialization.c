// Packing tensors and sparse tensors into strings or variants, and unpacking them.
#include <string.h>

#include "ops/containers/optional.h"
#include "ops/sparse/rows.h"
#include "ops/sparse/sparse_tensor.h"
#include "proto/wire.h"
#include "tensor/tensor_proto.h"

// A packed sparse tensor is its indices, its values and its dense shape.
enum { PART_COUNT = 3 };

static Status pack_string(Arena *arena, const Tensor *tensor, bool lists_strings, String *string) {
  if (dtype_in(tensor->dtype, DTYPES_HANDLE)) {
    return status_unimplemented("Tenon cannot serialise a %s tensor", dtype_name(tensor->dtype));
  }
  Text encoded = tensor_proto_encode(arena, tensor, lists_strings);
  TRY(arena_status(arena));
  return string_assign(string, encoded);
}

static Status pack(Arena *arena, const Tensor *tensor, Tensor *packed, size_t index) {
  if (packed->dtype == DTYPE_STRING) {
    return pack_string(arena, tensor, false, (String *)packed->data + index);
  }
  Optional *holder = NULL;
  TRY(optional_new(1, &holder));
  ((Object **)packed->data)[index] = &holder->object;
  return tensor_keep(tensor, &holder->items[0]);
}

static Status require_dtype(const Tensor *tensor, DType dtype) {
  if (tensor->dtype != dtype) {
    return status_invalid("the serialised tensor is %s, not %s", dtype_name(tensor->dtype),
                          dtype_name(dtype));
  }
  return OK;
}

// The result is borrowed, from `packed` or from the arena.
static Status unpack(Arena *arena, const Tensor *packed, size_t index, DType dtype,
                     Tensor *tensor) {
  if (packed->dtype == DTYPE_STRING) {
    Text encoded = tensor_get_text(packed, index);
    TRY(wire_blame_caller(tensor_proto_decode_type(encoded, tensor)));
    TRY(require_dtype(tensor, dtype));
    TRY(wire_blame_caller(tensor_proto_decode(encoded, tensor)));
    return arena_adopt_object(arena, &tensor->buffer->object);
  }
  const Optional *holder = ((Optional **)packed->data)[index];
  if (!holder || holder->object.class != &optional_class.base || holder->count != 1) {
    return status_invalid("variant %zu does not hold a tensor", index);
  }
  *tensor = holder->items[0];
  return require_dtype(tensor, dtype);
}

static Status serialize_tensor(KernelCall *call, Arena *arena) {
  return pack_string(arena, call->inputs[0], true, call->outputs->data);
}

static Status run_serialize_tensor(KernelCall *call) {
  return kernel_run_with_arena(call, serialize_tensor);
}

static Status infer_parse_tensor(Inference *inference) {
  return infer_require_scalar(inference, 0);
}

static Status parse_tensor(KernelCall *call, Arena *arena) {
  Tensor tensor;
  TRY(unpack(arena, call->inputs[0], 0, call->outputs->dtype, &tensor));
  return kernel_forward_output(call, 0, &tensor);
}

static Status run_parse_tensor(KernelCall *call) {
  return kernel_run_with_arena(call, parse_tensor);
}

static Status infer_serialize(Inference *inference) {
  *infer_output(inference, 0) = SHAPE(PART_COUNT);
  return sparse_infer_input(inference, 0, 1, &SPARSE_SIZES_UNKNOWN);
}

static Status serialize(KernelCall *call, Arena *arena) {
  for (size_t part = 0; part < PART_COUNT; part++) {
    TRY(pack(arena, call->inputs[part], call->outputs, part));
  }
  return OK;
}

static Status run_serialize(KernelCall *call) {
  return kernel_run_with_arena(call, serialize);
}

static Status infer_serialize_rows(Inference *inference) {
  SparseSizes sizes = SPARSE_SIZES_UNKNOWN;
  TRY(sparse_infer_input(inference, 0, 1, &sizes));
  *infer_output(inference, 0) = SHAPE(DIM_UNKNOWN, PART_COUNT);
  return sparse_require_rank_at_least(sizes.rank, 2);
}

static Status serialize_rows(KernelCall *call, Arena *arena) {
  SparseTensor sparse = sparse_input(call, 0, 1);
  Coordinates indices = sparse.indices;
  TRY(coordinates_validate(indices, sparse.dims));
  RowGroups groups;
  TRY(rows_group(arena, indices.data, indices.rank, indices.count, sparse.dims[0], &groups));
  Coordinates inner;
  TRY(coordinates_new(arena, indices.count, indices.rank - 1, &inner));
  for (size_t i = 0; i < inner.count; i++) {
    memcpy(coordinates_at(inner, i), coordinates_at(indices, i) + 1, inner.rank * sizeof(int64_t));
  }
  Tensor inner_indices = coordinates_tensor(inner);
  TRY(kernel_allocate_output(call, 0, &SHAPE(sparse.dims[0], PART_COUNT)));
  for (size_t row = 0; row < (size_t)sparse.dims[0]; row++) {
    Tensor parts[PART_COUNT] = {
        rows_slice(&inner_indices, groups.starts[row], groups.starts[row + 1]),
        rows_slice(sparse.values, groups.starts[row], groups.starts[row + 1]),
        rows_slice(call->inputs[2], 1, (int64_t)indices.rank),
    };
    for (size_t part = 0; part < PART_COUNT; part++) {
      TRY(pack(arena, &parts[part], call->outputs, row * PART_COUNT + part));
    }
  }
  return OK;
}

static Status run_serialize_rows(KernelCall *call) {
  return kernel_run_with_arena(call, serialize_rows);
}

static Status infer_deserialize(Inference *inference) {
  const Shape *packed = infer_input(inference, 0);
  TRY(infer_require_rank_at_least(inference, 0, 1));
  if (shape_has_rank(packed) && (dim_conflicts(packed->dims[packed->rank - 1], PART_COUNT) ||
                                 shape_element_count(packed) == 0)) {
    return status_invalid("shape %s is not that of one or more sparse tensors, of 3 parts each",
                          shape_describe(packed).text);
  }
  sparse_infer_output(inference, 0, 1, SPARSE_SIZES_UNKNOWN);
  return OK;
}

static Status infer_deserialize_rows(Inference *inference) {
  TRY(infer_require_shape(inference, 0, &SHAPE(DIM_UNKNOWN, PART_COUNT)));
  return infer_deserialize(inference);
}

static Status unpack_sparse(KernelCall *call, Arena *arena, size_t number, SparseTensor *sparse) {
  Tensor *parts = arena_new_array(arena, Tensor, PART_COUNT);
  TRY(arena_status(arena));
  for (size_t part = 0; part < PART_COUNT; part++) {
    TRY(unpack(arena, call->inputs[0], number * PART_COUNT + part, call->outputs[part].dtype,
               &parts[part]));
  }
  const Shape *indices = &parts[0].shape;
  if (indices->rank != 2 || !shape_same(&parts[1].shape, &SHAPE(indices->dims[0])) ||
      !shape_same(&parts[2].shape, &SHAPE(indices->dims[1]))) {
    return status_invalid("the parts of sparse tensor %zu have shapes %s, %s and %s", number,
                          shape_describe(indices).text, shape_describe(&parts[1].shape).text,
                          shape_describe(&parts[2].shape).text);
  }
  *sparse = (SparseTensor){coordinates_of(&parts[0]), &parts[1], parts[2].data};
  return OK;
}

// The pieces' places among the outer dimensions come before their own indices, and each inner
// dimension is the largest that any piece has.
static Status output_stacked_indices(KernelCall *call, const SparseTensor *pieces, size_t count) {
  const Shape *outer = &call->inputs[0]->shape;
  size_t outer_rank = (size_t)outer->rank - 1;
  size_t inner_rank = pieces[0].indices.rank;
  Coordinates stacked;
  TRY(coordinates_new_output(call, 0, tensor_element_count(&call->outputs[1]),
                             outer_rank + inner_rank, &stacked));
  TRY(kernel_allocate_output(call, 2, &SHAPE((int64_t)stacked.rank)));
  int64_t *dims = call->outputs[2].data;
  memcpy(dims, outer->dims, outer_rank * sizeof(int64_t));
  memcpy(dims + outer_rank, pieces[0].dims, inner_rank * sizeof(int64_t));
  int64_t *position = stacked.data;
  for (size_t number = 0; number < count; number++) {
    const SparseTensor *piece = &pieces[number];
    if (piece->indices.rank != inner_rank) {
      return status_invalid("sparse tensor %zu has rank %zu, and the first has rank %zu", number,
                            piece->indices.rank, inner_rank);
    }
    for (size_t axis = 0; axis < inner_rank; axis++) {
      dims[outer_rank + axis] = MAX(dims[outer_rank + axis], piece->dims[axis]);
    }
    for (size_t i = 0; i < piece->indices.count; i++, position += stacked.rank) {
      coordinates_unflatten((int64_t)number, outer->dims, outer_rank, position);
      memcpy(position + outer_rank, coordinates_at(piece->indices, i),
             inner_rank * sizeof(int64_t));
    }
  }
  return OK;
}

static Status deserialize(KernelCall *call, Arena *arena) {
  size_t count = tensor_element_count(call->inputs[0]) / PART_COUNT;
  SparseTensor *pieces = arena_new_array(arena, SparseTensor, count);
  const Tensor **values = arena_new_array(arena, const Tensor *, count);
  TRY(arena_status(arena));
  for (size_t i = 0; i < count; i++) {
    TRY(unpack_sparse(call, arena, i, &pieces[i]));
    values[i] = pieces[i].values;
  }
  Tensor joined;
  TRY(rows_join(arena, values, count, &joined));
  TRY(kernel_forward_output(call, 1, &joined));
  return output_stacked_indices(call, pieces, count);
}

static Status run_deserialize(KernelCall *call) {
  return kernel_run_with_arena(call, deserialize);
}

#define SERIALIZE                                                                                  \
  .inputs = "sparse_indices: int64; sparse_values: T; sparse_shape: int64",                        \
  .outputs = "serialized_sparse: out_type",                                                        \
  .attributes = "T: type; out_type: {string, variant} = string"
#define DESERIALIZE                                                                                \
  .outputs = "sparse_indices: int64; sparse_values: dtype; sparse_shape: int64",                   \
  .traits = OP_MAKES_RESULTS, .run = run_deserialize

static const OpRecord records[] = {
    {
        .name = "SerializeTensor",
        .inputs = "tensor: T",
        .outputs = "serialized: string",
        .attributes = "T: {numbers, bool, string}",
        .infer = infer_scalars,
        .run = run_serialize_tensor,
    },
    {
        .name = "ParseTensor",
        .inputs = "serialized: string",
        .outputs = "output: out_type",
        .attributes = "out_type: {numbers, quantized, bool, string}",
        .traits = OP_MAKES_RESULTS,
        .infer = infer_parse_tensor,
        .run = run_parse_tensor,
    },
    {.name = "SerializeSparse", SERIALIZE, .infer = infer_serialize, .run = run_serialize},
    {
        .name = "SerializeManySparse",
        SERIALIZE,
        .traits = OP_MAKES_RESULTS,
        .infer = infer_serialize_rows,
        .run = run_serialize_rows,
    },
    {
        .name = "DeserializeSparse",
        .inputs = "serialized_sparse: Tserialized",
        .attributes = "dtype: type; Tserialized: {string, variant} = string",
        DESERIALIZE,
        .infer = infer_deserialize,
    },
    {
        .name = "DeserializeManySparse",
        .inputs = "serialized_sparse: string",
        .attributes = "dtype: type",
        DESERIALIZE,
        .infer = infer_deserialize_rows,
    },
};

REGISTER_OPS(records);

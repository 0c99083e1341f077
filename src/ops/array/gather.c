// Ops that pick parts of a tensor, or of a variable, by index.
#include <inttypes.h>

#include "ir/builder.h"
#include "kernels/gather.h"
#include "ops/axis.h"
#include "ops/device/work.h"
#include "ops/row_numbers.h"

// The source is `batch_count` batches of `table_count` tables, each of `table_rows` rows. All
// tables of a batch give the same `pick_count` rows.
typedef struct Gather {
  size_t batch_count;
  size_t table_count;
  size_t table_rows;
  size_t pick_count;
  size_t row_size;
  int first_axis; // The axes of the source that one group of indices picks along.
  int depth;
  bool ignores_bad;
} Gather;

// Writes rows `begin` to `end` - 1 of the output.
static void gather_range(void *context, size_t begin, size_t end, int worker) {
  (void)worker;
  const KernelCall *call = context;
  const Gather *gather = call->state;
  while (begin < end) {
    size_t table = begin / gather->pick_count;
    size_t pick = begin % gather->pick_count;
    size_t batch = table / gather->table_count;
    size_t whole_tables = pick == 0 ? (end - begin) / gather->pick_count : 0;
    RowPicks picks = {
        .rows = (const int64_t *)call->scratch + batch * gather->pick_count + pick,
        .row_count = MIN(end - begin, gather->pick_count - pick),
        .row_size = gather->row_size,
        .table_count = MIN(MAX(whole_tables, 1), (batch + 1) * gather->table_count - table),
        .table_size = gather->table_rows * gather->row_size,
    };
    char *target = (char *)call->outputs->data + begin * gather->row_size;
    const char *tables = (const char *)call->inputs[0]->data + table * picks.table_size;
    SIMD_SELECT(gather_kernels)->gather(target, tables, &picks);
    begin += picks.row_count * picks.table_count;
  }
}

static Status run_gather(KernelCall *call) {
  const Gather *gather = call->state;
  size_t index_count = gather->batch_count * gather->pick_count;
  TRY(row_numbers_read(call->inputs[1], index_count,
                       call->inputs[0]->shape.dims + gather->first_axis, gather->depth,
                       gather->ignores_bad, call->scratch));
  parallel_for_ranges(call->host->threads, index_count * gather->table_count,
                      gather_nanoseconds(1, gather->row_size), gather_range, call);
  return tensor_adopt_moved_elements(call->outputs);
}

static Status gather_on_device(KernelCall *call, const Gather *gather) {
  GatherSpec spec = {
      .batch_count = (int64_t)gather->batch_count,
      .table_count = (int64_t)gather->table_count,
      .pick_count = (int64_t)gather->pick_count,
      .row_size = gather->row_size,
      .index_dtype = call->inputs[1]->dtype,
      .ignores_bad = gather->ignores_bad,
  };
  TRY(shape_append_range(&spec.picked, &call->inputs[0]->shape, gather->first_axis,
                         gather->first_axis + gather->depth));
  GeneratedKernel kernel;
  TRY(generate_gather(&call->device_work->temporary, &spec, &kernel));
  return device_work_add_kernel(call, &kernel, NULL, NULL);
}

static Status prepare_rows(KernelCall *call, int batch_rank, int axis, int depth,
                           int64_t index_count) {
  Gather *gather = kernel_new_state(call, Gather);
  if (!gather) {
    return status_out_of_memory();
  }
  const Tensor *source = call->inputs[0];
  const Shape *shape = &source->shape;
  gather->batch_count = (size_t)shape_product(shape, 0, batch_rank);
  gather->table_count = (size_t)shape_product(shape, batch_rank, axis);
  gather->table_rows = (size_t)shape_product(shape, axis, axis + depth);
  gather->pick_count = (size_t)index_count / gather->batch_count;
  gather->row_size =
      (size_t)shape_product(shape, axis + depth, shape->rank) * dtype_size(source->dtype);
  gather->first_axis = axis;
  gather->depth = depth;
  call->scratch_size = (size_t)index_count * sizeof(int64_t);
  TRY(row_numbers_read_policy(call->attrs, &gather->ignores_bad));
  return call->device_work ? gather_on_device(call, gather) : OK;
}

static Status read_batch_rank(Attrs attrs, const Shape *indices, int *batch_rank) {
  int64_t given = attrs_get(attrs, "batch_dims")->integer;
  if (given < -indices->rank || given > indices->rank) {
    return status_invalid("batch_dims is %" PRId64 ", but the indices have shape %s", given,
                          shape_describe(indices).text);
  }
  *batch_rank = axis_from_start(given, indices->rank);
  return OK;
}

static Status infer_gather(Inference *inference) {
  const Shape *source = infer_input(inference, 0);
  const Shape *indices = infer_input(inference, 1);
  int axis = 0;
  TRY(infer_require_rank_at_least(inference, 0, 1));
  TRY(infer_require_scalar(inference, 2));
  TRY(axis_infer(inference, 2, source->rank, &axis));
  if (axis == AXIS_UNKNOWN || !shape_has_rank(indices)) {
    return OK;
  }
  int batch_rank = 0;
  TRY(read_batch_rank(inference->attrs, indices, &batch_rank));
  if (axis < batch_rank) {
    return status_invalid("axis %d is one of the %d batch axes", axis, batch_rank);
  }
  Shape *output = infer_output(inference, 0);
  *output = *source;
  output->rank = axis;
  for (int batch = 0; batch < batch_rank; batch++) {
    if (dim_conflicts(source->dims[batch], indices->dims[batch])) {
      return status_invalid("params of shape %s and indices of shape %s differ in batch axis %d",
                            shape_describe(source).text, shape_describe(indices).text, batch);
    }
    output->dims[batch] = dim_merge(source->dims[batch], indices->dims[batch]);
  }
  TRY(shape_append_range(output, indices, batch_rank, indices->rank));
  return shape_append_range(output, source, axis + 1, source->rank);
}

static Status prepare_gather(KernelCall *call) {
  const Shape *indices = &call->inputs[1]->shape;
  int axis = axis_from_start(tensor_get_integer(call->inputs[2], 0), call->inputs[0]->shape.rank);
  int batch_rank = 0;
  TRY(read_batch_rank(call->attrs, indices, &batch_rank));
  return prepare_rows(call, batch_rank, axis, 1, shape_element_count(indices));
}

static Status infer_gather_nd(Inference *inference) {
  const Shape *source = infer_input(inference, 0);
  const Shape *indices = infer_input(inference, 1);
  TRY(infer_require_rank_at_least(inference, 0, 1));
  TRY(infer_require_rank_at_least(inference, 1, 1));
  if (!shape_has_rank(source) || !shape_has_rank(indices) ||
      !dim_is_known(indices->dims[indices->rank - 1])) {
    return OK;
  }
  int64_t depth = indices->dims[indices->rank - 1];
  if (depth > source->rank) {
    return status_invalid("indices of shape %s name more axes than params of shape %s has",
                          shape_describe(indices).text, shape_describe(source).text);
  }
  Shape *output = infer_output(inference, 0);
  *output = *indices;
  output->rank--;
  if (shape_element_count(source) == 0 && shape_element_count(output) > 0) {
    return status_invalid("there is nothing to gather from params of shape %s",
                          shape_describe(source).text);
  }
  return shape_append_range(output, source, (int)depth, source->rank);
}

static Status prepare_gather_nd(KernelCall *call) {
  const Shape *indices = &call->inputs[1]->shape;
  int last = indices->rank - 1;
  return prepare_rows(call, 0, 0, (int)indices->dims[last], shape_product(indices, 0, last));
}

static void replace_by_gather(Builder *builder, Op *op, Value *source, int64_t batch_rank) {
  Value *axis = build_scalar(builder, DTYPE_INT64, (double)batch_rank);
  Value *result = build(builder, "GatherV2", VALUES(source, op_operand(op, 1), axis),
                        ATTRS({"batch_dims", attr_integer(batch_rank)}));
  builder_replace(builder, op, VALUES(result));
}

static void decompose_gather_v1(Builder *builder, Op *op) {
  replace_by_gather(builder, op, op_operand(op, 0), 0);
}

// A read shares the variable's memory, and becomes a constant if the variable never changes.
static Value *build_read(Builder *builder, const Op *op) {
  return build(builder, "ReadVariableOp", VALUES(op_operand(op, 0)),
               ATTRS({"dtype", *attrs_get(op->attrs, "dtype")}));
}

static Status infer_resource_gather(Inference *inference) {
  if (attrs_get(inference->attrs, "batch_dims")->integer < 0) {
    return status_invalid("batch_dims must not be negative");
  }
  return OK;
}

static void decompose_resource_gather(Builder *builder, Op *op) {
  replace_by_gather(builder, op, build_read(builder, op),
                    attrs_get(op->attrs, "batch_dims")->integer);
}

static void decompose_resource_gather_nd(Builder *builder, Op *op) {
  Value *source = build_read(builder, op);
  Value *result = build(builder, "GatherNd", VALUES(source, op_operand(op, 1)), NO_ATTRS);
  builder_replace(builder, op, VALUES(result));
}

static const OpRecord records[] = {
    {
        .name = "GatherV2",
        .inputs = "params: Tparams; indices: Tindices; axis: Taxis",
        .outputs = "output: Tparams",
        .attributes =
            "batch_dims: int = 0; Tparams: type; Tindices: {int16, indices}; Taxis: {indices}",
        .traits = OP_MOVES_DATA,
        .infer = infer_gather,
        .prepare = prepare_gather,
        .run = run_gather,
        .device = DEVICE_FORM(DRAWN_BY_SOURCE, .host_operands = 1 << 2),
        .gradient = "along = FloorMod(int32(axis), rank(params));"
                    "batches = is_negative(batch_dims) ? batch_dims + rank(indices) : batch_dims;"
                    "params: is(axis, 0) ? UnsortedSegmentSum(g, indices, dim(params, 0))"
                    "  : ungathered(g, Shape(params), indices, along, batches)",
    },
    {
        .name = "Gather",
        .inputs = "params: Tparams; indices: Tindices",
        .outputs = "output: Tparams",
        .attributes = "validate_indices: bool = true; Tparams: type; Tindices: {indices}",
        .decompose = decompose_gather_v1,
        .gradient = "params: UnsortedSegmentSum(g, indices, dim(params, 0))",
    },
    {
        .name = "GatherNd",
        .inputs = "params: Tparams; indices: Tindices",
        .outputs = "output: Tparams",
        .attributes = "Tparams: type; Tindices: {int16, indices}; bad_indices_policy: string = ''",
        .infer = infer_gather_nd,
        .prepare = prepare_gather_nd,
        .run = run_gather,
        .device = DEVICE_FORM(DRAWN_BY_SOURCE, .host_operands = 1 << 2),
        .gradient = "params: ScatterNd(int64(indices), g, int64(Shape(params)))",
    },
    {
        .name = "ResourceGather",
        .inputs = "resource: resource; indices: Tindices",
        .outputs = "output: dtype",
        .attributes =
            "batch_dims: int = 0; validate_indices: bool = true; dtype: type; Tindices: {indices}",
        .traits = OP_READS_STATE,
        .infer = infer_resource_gather,
        .decompose = decompose_resource_gather,
        .gradient = "shape = VariableShape(resource);"
                    "resource: batch_dims"
                    "  ? ungathered(g, shape, indices, batch_dims, batch_dims)"
                    "  : UnsortedSegmentSum(g, indices, item(shape, 0))",
    },
    {
        .name = "ResourceGatherNd",
        .inputs = "resource: resource; indices: Tindices",
        .outputs = "output: dtype",
        .attributes = "dtype: type; Tindices: {indices}",
        .traits = OP_READS_STATE,
        .decompose = decompose_resource_gather_nd,
        .gradient = "resource: ScatterNd(indices, g, cast(VariableShape(resource), indices))",
    },
};

REGISTER_OPS(records);

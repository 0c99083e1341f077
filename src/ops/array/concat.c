// Ops that join tensors along an axis.
#include "ir/gradient.h"
#include "ops/array/moves.h"
#include "ops/array/reshape.h"
#include "ops/axis.h"

// The rank of the first `count` operands, which must agree.
static Status find_common_rank(const Inference *inference, int count, int *rank) {
  *rank = RANK_UNKNOWN;
  for (int index = 0; index < count; index++) {
    const Shape *shape = infer_input(inference, index);
    if (dim_conflicts(*rank, shape->rank)) {
      return status_invalid("value %d has shape %s, but earlier ones have rank %d", index,
                            shape_describe(shape).text, *rank);
    }
    *rank = MAX(*rank, shape->rank);
  }
  return OK;
}

static Status infer_concat(Inference *inference) {
  int count = inference->input_count - 1;
  int rank = 0;
  int axis = 0;
  TRY(find_common_rank(inference, count, &rank));
  TRY(infer_require_one_number(inference, count));
  TRY(axis_infer(inference, count, rank, &axis));
  Shape *output = infer_output(inference, 0);
  *output = shape_of_rank(rank);
  if (axis == AXIS_UNKNOWN) {
    return OK;
  }
  int64_t length = 0;
  for (int index = 0; index < count; index++) {
    Shape part;
    TRY(infer_input_of_rank(inference, index, rank, &part));
    length = dim_add(length, part.dims[axis]);
    part.dims[axis] = DIM_UNKNOWN;
    TRY(status_wrap(shape_merge(output, &part, output), "value %d does not fit those before it",
                    index));
  }
  output->dims[axis] = length;
  return OK;
}

static Status prepare_concat(KernelCall *call) {
  int count = call->input_count - 1;
  View output = view_of(&call->outputs->shape);
  int axis = axis_from_start(tensor_get_integer(call->inputs[count], 0), output.rank);
  int64_t begin = 0;
  for (int index = 0; index < count; index++) {
    View source = view_of(&call->inputs[index]->shape);
    View target = view_part(&output, axis, begin, source.dims[axis]);
    TRY(moves_add(call, 0, &target, index, &source));
    begin += source.dims[axis];
  }
  const Tensor *first = call->inputs[0];
  call->extends_input = dtype_is_plain(first->dtype) && tensor_element_count(first) > 0 &&
                        shape_product(&first->shape, 0, axis) == 1;
  return OK;
}

// A concatenation of one value with empty ones that are certain to fit is that value.
static void simplify_concat(Builder *builder, Op *op) {
  int count = op->operand_count - 1;
  const Tensor *axis_value = value_constant(op_operand(op, count));
  Shape empty = op->results->fact.shape;
  if (!axis_value || !shape_has_rank(&empty)) {
    return;
  }
  empty.dims[axis_from_start(tensor_get_integer(axis_value, 0), empty.rank)] = 0;
  Value *kept = NULL;
  for (int index = 0; index < count; index++) {
    if (!shape_same(&op_operand(op, index)->fact.shape, &empty)) {
      if (kept) {
        return;
      }
      kept = op_operand(op, index);
    }
  }
  if (kept && shape_same(&kept->fact.shape, &op->results->fact.shape)) {
    builder_replace(builder, op, VALUES(kept));
  }
}

static void simplify_concat_v1(Builder *builder, Op *op) {
  int count = op->operand_count;
  Value **operands = arena_new_array(builder_arena(builder), Value *, count);
  if (!builder_check(builder, operands ? OK : status_out_of_memory())) {
    return;
  }
  for (int index = 0; index < count; index++) {
    operands[index] = op_operand(op, (index + 1) % count);
  }
  Value *joined = build(builder, "ConcatV2", (Values){operands, count}, NO_ATTRS);
  builder_replace(builder, op, VALUES(joined));
}

static Status infer_pack(Inference *inference) {
  Shape *output = infer_output(inference, 0);
  for (int index = 0; index < inference->input_count; index++) {
    TRY(shape_merge(output, infer_input(inference, index), output));
  }
  if (!shape_has_rank(output)) {
    return OK;
  }
  int axis = 0;
  TRY(axis_normalize(attrs_get(inference->attrs, "axis")->integer, output->rank + 1, &axis));
  return axis_insert(output, axis, inference->input_count);
}

static Status prepare_pack(KernelCall *call) {
  Shape part = call->outputs->shape;
  int axis = axis_from_start(attrs_get(call->attrs, "axis")->integer, part.rank);
  View output = view_of(&part);
  part.dims[axis] = 1;
  View source = view_of(&part);
  for (int index = 0; index < call->input_count; index++) {
    View target = view_part(&output, axis, index, 1);
    TRY(moves_add(call, 0, &target, index, &source));
  }
  return OK;
}

static void simplify_pack(Builder *builder, Op *op) {
  if (op->operand_count == 1) {
    reshape_replace(builder, op, op_operand(op, 0));
  }
}

static void differentiate_concat(Backward *backward) {
  Builder *builder = backward->builder;
  const Op *op = backward->op;
  int count = op->operand_count - 1;
  int first = op_is(op, "Concat");
  Value *axis =
      gradient_evaluate(backward, "int32(v)", "v", VALUES(op_operand(op, first ? 0 : count)));
  Value **sizes = arena_new_array(builder_arena(builder), Value *, count);
  for (int i = 0; sizes && i < count; i++) {
    sizes[i] =
        gradient_evaluate(backward, "dim(v, i)", "v, i", VALUES(op_operand(op, first + i), axis));
  }
  Value *packed = build(builder, "Pack", (Values){sizes, count}, NO_ATTRS);
  Op *parts = build_op(builder, "SplitV", VALUES(backward->result_gradients[0], packed, axis),
                       ATTRS({"num_split", attr_integer(count)}));
  for (int i = 0; parts && i < count; i++) {
    backward->gradients[first + i] = &parts->results[i];
  }
}

static const OpRecord records[] = {
    {
        .name = "ConcatV2",
        .inputs = "values: N * T; axis: Tidx",
        .outputs = "output: T",
        .attributes = "N: int >= 2; T: type; Tidx: {indices} = int32",
        .traits = OP_MOVES_DATA,
        .infer = infer_concat,
        .prepare = prepare_concat,
        .run = moves_run,
        .simplify = simplify_concat,
        .differentiate = differentiate_concat,
    },
    {
        .name = "Concat",
        .inputs = "concat_dim: int32; values: N * T",
        .outputs = "output: T",
        .attributes = "N: int >= 2; T: type",
        .simplify = simplify_concat_v1,
        .differentiate = differentiate_concat,
    },
    {
        .name = "Pack",
        .inputs = "values: N * T",
        .outputs = "output: T",
        .attributes = "N: int >= 1; T: type; axis: int = 0",
        .traits = OP_MOVES_DATA,
        .infer = infer_pack,
        .prepare = prepare_pack,
        .run = moves_run,
        .simplify = simplify_pack,
        .gradient = "parts = Unpack[num=N, axis=axis](g); values: nth(parts, position)",
    },
};

REGISTER_OPS(records);

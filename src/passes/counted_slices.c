// Reading slices and gathers, and the range of their loop.
#include "passes/counted_slices.h"

#include "ir/partial_value.h"
#include "ops/control/control_flow.h"

bool value_is_filled_with(const Value *value, int64_t number) {
  const Tensor *constant = value_constant(value);
  for (size_t i = 0; constant && i < tensor_element_count(constant); i++) {
    if (tensor_get_integer(constant, i) != number) {
      return false;
    }
  }
  return constant != NULL;
}

static bool holds_count(const Value *vector, int index) {
  const Op *op = vector->op;
  if (!op || !op->is_verified) {
    return false;
  }
  if (op_is(op, "Pack")) {
    return index < op->operand_count && value_is_count(op_operand(op, index));
  }
  return (op->record->traits & OP_IS_VIEW) && value_is_count(op_operand(op, 0));
}

static int axis_of_gather(const Op *op) {
  if (!value_is_count(op_operand(op, 1)) || attrs_get(op->attrs, "batch_dims")->integer != 0) {
    return -1;
  }
  return value_is_filled_with(op_operand(op, 2), 0)   ? 0
         : value_is_filled_with(op_operand(op, 2), 1) ? 1
                                                      : -1;
}

static int axis_of_slice(const Op *op) {
  int64_t length = shape_element_count(&op_operand(op, 1)->fact.shape);
  if (length < 1 || length > SHAPE_MAX_RANK || !value_is_filled_with(op_operand(op, 3), 1) ||
      shape_element_count(&op_operand(op, 2)->fact.shape) != length ||
      attrs_get(op->attrs, "ellipsis_mask")->integer != 0 ||
      attrs_get(op->attrs, "new_axis_mask")->integer != 0) {
    return -1;
  }
  int64_t shrunk = attrs_get(op->attrs, "shrink_axis_mask")->integer;
  int64_t begins = attrs_get(op->attrs, "begin_mask")->integer;
  int64_t whole = begins & attrs_get(op->attrs, "end_mask")->integer;
  int axis = shrunk == 1 ? 0 : 1;
  bool takes_one =
      shrunk == 1 << axis && !(begins & shrunk) && (whole | shrunk) == (1 << length) - 1;
  return takes_one && holds_count(op_operand(op, 1), axis) ? axis : -1;
}

// Counting a loop puts its limit under a maximum with the start, and joins its bounds by a minimum.
static bool is_size(const Value *limit, int64_t dim, int depth) {
  const Op *op = depth > 0 ? limit->op : NULL;
  if (op && op_is(op, "Maximum") && value_is_filled_with(op_operand(op, 0), 0)) {
    return is_size(op_operand(op, 1), dim, depth - 1);
  }
  if (op && op_is(op, "Minimum")) {
    return is_size(op_operand(op, 0), dim, depth - 1) && is_size(op_operand(op, 1), dim, depth - 1);
  }
  const Tensor *partial = limit->fact.partial_value;
  int64_t size = DIM_UNKNOWN;
  return dim_is_known(dim) ? value_is_filled_with(limit, dim)
                           : partial && tensor_element_count(partial) == 1 &&
                                 partial_value_decode(tensor_get_integer(partial, 0), &size) &&
                                 dim_same(size, dim);
}

int counted_slice_axis(const Op *loop, const Op *op, const Value *whole) {
  enum { MOST_NESTED_BOUNDS = 3 };
  if (!op || !op->is_verified || op->operand_count == 0 || op_operand(op, 0) != whole) {
    return -1;
  }
  int axis = op_is(op, "GatherV2")       ? axis_of_gather(op)
             : op_is(op, "StridedSlice") ? axis_of_slice(op)
                                         : -1;
  const Shape *shape = &op_operand(loop, RANGE_OPERAND_COUNT + whole->index - 1)->fact.shape;
  bool is_covered = axis >= 0 && axis < shape->rank &&
                    value_is_filled_with(op_operand(loop, RANGE_START), 0) &&
                    is_size(op_operand(loop, RANGE_LIMIT), shape->dims[axis], MOST_NESTED_BOUNDS);
  return is_covered ? axis : -1;
}

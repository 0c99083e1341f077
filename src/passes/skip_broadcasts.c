// Lets elementwise ops read what a BroadcastTo or a Fill repeats, where they would broadcast it
// just as far themselves. The gradient of every sum starts with such an op.
#include "passes/passes.h"

static bool is_sure_to_broadcast_to(const Shape *shape, const Shape *target) {
  if (!shape_has_rank(shape) || shape->rank > target->rank) {
    return false;
  }
  for (int axis = 0; axis < shape->rank; axis++) {
    int64_t dim = shape->dims[axis];
    if (dim != 1 && !dim_same(dim, target->dims[axis + target->rank - shape->rank])) {
      return false;
    }
  }
  return true;
}

// NULL unless the value is certain to be a repetition of another.
static Value *repeated_value(const Value *value) {
  const Op *op = value->op;
  if (op_is(op, "Fill") && op->is_verified && op_operand(op, 1)->fact.shape.rank == 0) {
    return op_operand(op, 1);
  }
  if (op_is(op, "BroadcastTo") && op->is_verified &&
      is_sure_to_broadcast_to(&op_operand(op, 0)->fact.shape, &value->fact.shape)) {
    return op_operand(op, 0);
  }
  return NULL;
}

static bool keeps_shape_with(const Op *op, int index, const Value *replacement) {
  const Shape *result = &op->results[0].fact.shape;
  Shape shape = replacement->fact.shape;
  for (int i = 0; i < op->operand_count; i++) {
    if (i != index &&
        !status_succeeded(shape_broadcast(&shape, &op_operand(op, i)->fact.shape, &shape))) {
      return false;
    }
  }
  return shape_same(&shape, result) &&
         is_sure_to_broadcast_to(&op_operand(op, index)->fact.shape, result);
}

Status pass_skip_broadcasts(Region *region, const PassContext *context) {
  (void)context;
  FOR_EACH_OP (op, region) {
    // An op with a variant has rules of its own for shapes.
    bool broadcasts = op->is_verified && op->record->formula && !op->record->variant;
    for (int i = 0; broadcasts && i < op->operand_count; i++) {
      Value *repeated = repeated_value(op_operand(op, i));
      if (repeated && keeps_shape_with(op, i, repeated)) {
        op_set_operand(op, i, repeated);
      }
    }
  }
  return OK;
}

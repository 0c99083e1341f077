// Gives each elementwise user of a cheap outer broadcast, such as a table of differences, a copy of
// its own. Fused into each, it takes less time to compute again than to store and load.
#include "passes/outer_broadcasts.h"

#include "passes/fusion_ops.h"
#include "passes/passes.h"

bool shape_is_repeated_in(const Shape *shape, const Shape *result) {
  for (int back = 1; back <= result->rank; back++) {
    if (result->dims[result->rank - back] != 1 &&
        (back > shape->rank || shape->dims[shape->rank - back] == 1)) {
      return true;
    }
  }
  return false;
}

bool op_is_outer_broadcast(const Op *op) {
  bool is_outer = fusion_only_broadcasts(op) && shape_has_rank(&op->results->fact.shape);
  for (int i = 0; is_outer && i < op->operand_count; i++) {
    is_outer = shape_is_repeated_in(&op_operand(op, i)->fact.shape, &op->results->fact.shape);
  }
  return is_outer;
}

static bool is_worth_copying(const Op *op) {
  if (!(op_is(op, "Sub") || op_is(op, "AddV2") || op_is(op, "Mul")) || !op_is_outer_broadcast(op)) {
    return false;
  }
  FOR_EACH_USE (use, op->results) {
    if (!use->user->is_verified || !use->user->record->formula) {
      return false;
    }
  }
  return op->results->uses && op->results->uses->next;
}

static Status copy_for_each_user(Op *op, const PassContext *context) {
  while (op->results->uses) {
    Op *user = op->results->uses->user;
    Builder builder = builder_before(user, context->host);
    builder.location = op->location;
    Value *copy = build(&builder, op->name, builder_operands(&builder, op), op->attrs);
    TRY(builder.status);
    copy->fact.shape = op->results->fact.shape;
    for (int i = 0; i < user->operand_count; i++) {
      if (op_operand(user, i) == op->results) {
        op_set_operand(user, i, copy);
      }
    }
  }
  op_erase(op);
  return OK;
}

// Going backwards, the copies are not visited.
Status pass_copy_outer_broadcasts(Region *region, const PassContext *context) {
  FOR_EACH_OP_REVERSED (op, region) {
    if (is_worth_copying(op)) {
      TRY(copy_for_each_user(op, context));
    }
  }
  return OK;
}

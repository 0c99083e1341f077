// Folds constants and applies each op's own rewrites, inferring shapes on the way. What comes out
// is in TensorFlow's ops, and has no more of them than went in, constants aside.
#include "ir/rewrite.h"
#include "passes/passes.h"
#include "passes/simplification.h"

// Fills an empty region with a copy of `op` on copies of its constant operands, and decomposes it.
static Status decompose_copy(Region *scratch, const Op *op, const KernelHost *host) {
  Builder builder = {.region = scratch, .location = op->location, .host = host};
  Value **operands = arena_new_array(builder_arena(&builder), Value *, op->operand_count);
  if (!operands) {
    return status_out_of_memory();
  }
  for (int i = 0; i < op->operand_count; i++) {
    operands[i] = build_constant(&builder, value_constant(op_operand(op, i)));
  }
  Op *copy = build_clone(&builder, op, (Values){operands, op->operand_count});
  build_return(&builder, builder_results(&builder, copy));
  TRY(builder.status);
  return pass_decompose(scratch, &(PassContext){.host = host});
}

static bool returns_only_constants(const Region *region) {
  for (int i = 0; i < region->last->operand_count; i++) {
    if (!op_is(op_operand(region->last, i)->op, "Const")) {
      return false;
    }
  }
  return true;
}

// The pieces are made out of sight, so that none is left behind if one of them does not fold.
static void fold_in_pieces(Builder *builder, Op *op) {
  Region *scratch = region_new(builder->region->module, 0);
  if (!builder_check(builder, OK) || !scratch) {
    return;
  }
  if (builder_check(builder, decompose_copy(scratch, op, builder->host)) &&
      returns_only_constants(scratch)) {
    builder->location = NULL; // The pieces have the op's name already.
    builder_replace(builder, op, build_inline(builder, scratch, NO_VALUES));
  }
  region_clear(scratch);
}

static void canonicalize(Builder *builder, Op *op) {
  if (!simplify_op(builder, op) || !op_is_foldable(op)) {
    return;
  }
  if (op->record->decompose) {
    fold_in_pieces(builder, op);
  } else {
    fold_op(builder, op);
  }
}

Status pass_canonicalize(Region *region, const PassContext *context) {
  return rewrite_region(region, context->host, canonicalize);
}

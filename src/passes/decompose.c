// Spells ops out as those that have kernels, simplifying and folding the pieces in the same sweep.
#include "ir/rewrite.h"
#include "passes/passes.h"
#include "passes/simplification.h"

static void decompose(Builder *builder, Op *op) {
  builder->is_decomposing = true;
  if (!simplify_op(builder, op)) {
    return;
  }
  // A kernel may count on the decomposition for some of its dtypes, so that comes before folding.
  if (op->record->decompose) {
    op->record->decompose(builder, op);
  }
  if (op->parent && op_is_foldable(op)) {
    fold_op(builder, op);
  }
}

Status pass_decompose(Region *region, const PassContext *context) {
  return rewrite_region(region, context->host, decompose);
}

// A formula serves all of its op's dtypes and attributes.
static void decompose_only(Builder *builder, Op *op) {
  builder->is_decomposing = true;
  if (!op->record->formula && apply_own_rewrites(builder, op) && op->record->decompose) {
    op->record->decompose(builder, op);
  }
}

Status pass_decompose_only(Region *region, const PassContext *context) {
  return rewrite_region(region, context->host, decompose_only);
}

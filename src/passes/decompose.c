// Brings each op into a form that has a kernel, for programs that are not optimised.
#include "ir/rewrite.h"
#include "passes/passes.h"

// A formula serves all of its op's dtypes and attributes. Other kernels may count on `simplify`.
static void decompose(Builder *builder, Op *op) {
  if (op->record->simplify && !op->record->formula) {
    op->record->simplify(builder, op);
  }
}

Status pass_decompose(Region *region, const PassContext *context) {
  return rewrite_region(region, context->host, decompose);
}

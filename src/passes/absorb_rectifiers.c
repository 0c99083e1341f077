// Moves a Relu into the max pool after it, and its gradient into that of the pool. Neither then
// takes a pass over the whole image.
#include "passes/passes.h"

static bool is_pool_of(const Op *op, const Value *image) {
  return op && op->is_verified && (op_is(op, "MaxPool") || op_is(op, "MaxPoolGrad")) &&
         op_operand(op, 0) == image &&
         text_is(attrs_get(op->attrs, "data_format")->string, "NHWC") &&
         attrs_get(op->attrs, "ksize")->list.items[3].integer == 1;
}

// Whether `op` is ReluGrad(MaxPoolGrad(image, ...), image), and nothing else sees the inner result.
static bool is_gradient_through(const Op *op, const Value *image) {
  return op && op_is(op, "ReluGrad") && op_operand(op, 1) == image &&
         is_pool_of(op_operand(op, 0)->op, image) && op_is(op_operand(op, 0)->op, "MaxPoolGrad") &&
         value_sole_user(op_operand(op, 0)) == op;
}

static bool is_only_pooled(const Value *image) {
  FOR_EACH_USE (use, image) {
    const Op *user = use->user;
    bool is_first = use == user->operands;
    bool fits = op_is(user, "MaxPool") ? is_pool_of(user, image)
                : op_is(user, "MaxPoolGrad")
                    ? is_first && is_gradient_through(value_sole_user(user->results), image)
                    : is_gradient_through(user, image);
    if (!fits) {
      return false;
    }
  }
  return true;
}

static Attrs window_of(const Op *pool, NamedAttr items[4]) {
  static const char *const names[] = {"ksize", "strides", "padding", "explicit_paddings"};
  for (size_t index = 0; index < COUNT_OF(names); index++) {
    items[index] = (NamedAttr){names[index], *attrs_get(pool->attrs, names[index])};
  }
  return (Attrs){items, COUNT_OF(names)};
}

// Replaces one user of the Relu, or the two that make a gradient.
static Status absorb_into(Op *user, Value *features, const PassContext *context) {
  Op *last = op_is(user, "MaxPoolGrad") ? value_sole_user(user->results) : user;
  Op *pool = op_is(user, "ReluGrad") ? op_operand(user, 0)->op : user;
  Builder builder = builder_before(pool, context->host);
  NamedAttr items[4];
  Value *result = pool == last ? build(&builder, "tenon.rectified_max_pool", VALUES(features),
                                       window_of(pool, items))
                               : build(&builder, "tenon.rectified_max_pool_gradient",
                                       VALUES(features, op_operand(pool, 1), op_operand(pool, 2)),
                                       window_of(pool, items));
  builder_replace(&builder, last, VALUES(result));
  TRY(builder.status);
  if (pool != last) {
    op_erase(pool);
  }
  return OK;
}

// Going backwards, the ops that are replaced have all been passed.
Status pass_absorb_rectifiers(Region *region, const PassContext *context) {
  FOR_EACH_OP_REVERSED (op, region) {
    if (!op_is(op, "Relu") || op->results->fact.dtype != DTYPE_FLOAT32 ||
        !is_only_pooled(op->results)) {
      continue;
    }
    while (op->results->uses) {
      TRY(absorb_into(op->results->uses->user, op_operand(op, 0), context));
    }
  }
  return OK;
}

// Running an op on a wider dtype than it was given, so that its kernel needs fewer loops.
#pragma once

#include "ir/builder.h"

// For `decompose`: rewrites an op on one of the `narrow` dtypes as the same op on `wide`, between
// Casts. The op's dtype is its attribute "T"; operands and results that the signature does not
// declare as T stay as they are. Gives whether it has replaced the op.
bool widen_op(Builder *builder, Op *op, DTypeSet narrow, DType wide);

static inline bool widen_to_float32(Builder *builder, Op *op) {
  return widen_op(builder, op, DTYPE_BIT(FLOAT16) | DTYPE_BIT(BFLOAT16), DTYPE_FLOAT32);
}

// The whole `decompose` of an op whose kernel has no loops for float16 and bfloat16.
void decompose_by_widening(Builder *builder, Op *op);

// For such a kernel, which can still meet those dtypes when it is called without the rewrite.
Status require_widened(DType dtype);

// The same, for a kernel that leaves other dtypes to `widen_op`.
Status require_widened_from(DType dtype, DTypeSet narrow);

// `value` itself if it has the dtype already, and otherwise a Cast.
Value *build_cast(Builder *builder, Value *value, DType dtype);

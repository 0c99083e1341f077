// The steps that canonicalising and decomposing both take on an op.
#pragma once

#include "ir/builder.h"

// Applies the op's patterns and its `simplify`. Gives whether it is still there to be rewritten.
bool apply_own_rewrites(Builder *builder, Op *op);

// The same, unless inference knows the op's results already: then constants replace it.
bool simplify_op(Builder *builder, Op *op);

// Whether the op is pure, on constant operands, and gives results that are worth keeping.
bool op_is_foldable(const Op *op);

// Replaces a foldable op by what its kernel gives. One that has no kernel stays, and so does one
// that refuses its operands, to fail if it is ever run.
void fold_op(Builder *builder, Op *op);

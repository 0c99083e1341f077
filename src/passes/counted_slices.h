// Recognising a loop that walks along an axis of a tensor by slicing it at the count.
#pragma once

#include "ir/ir.h"

// In the body of a For.
static inline bool value_is_count(const Value *value) {
  return !value->op && value->index == 0;
}

// Whether it is a constant all of whose elements are this integer.
bool value_is_filled_with(const Value *value, int64_t number);

// The axis, 0 or 1, along which an op in the body of a For takes each position of `whole` in turn,
// with all of the other axes. -1 if it does anything else.
int counted_slice_axis(const Op *loop, const Op *op, const Value *whole);

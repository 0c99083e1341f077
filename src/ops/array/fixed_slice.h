// A slice whose bounds are constants, kept apart from the op that took it.
#pragma once

#include "ops/array/slice_notation.h"

// In the notation of StridedSlice.
typedef struct FixedSlice {
  int64_t length;
  int64_t begin[SHAPE_MAX_RANK];
  int64_t end[SHAPE_MAX_RANK];
  int64_t strides[SHAPE_MAX_RANK];
  int64_t begin_mask;
  int64_t end_mask;
  int64_t ellipsis_mask;
  int64_t new_axis_mask;
  int64_t shrink_axis_mask;
} FixedSlice;

// If `part` is such a slice of another value, by a StridedSlice, Slice, Split or SplitV, describes
// it and gives that value. Otherwise gives NULL.
Value *fixed_slice_find(const Value *part, FixedSlice *fixed);

// `input` has a rank.
Status fixed_slice_resolve(const FixedSlice *fixed, const Shape *input, Slice *slice);

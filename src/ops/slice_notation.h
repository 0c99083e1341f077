// Python's slice notation, as StridedSlice and its relatives encode it.
#pragma once

#include "ir/inference.h"
#include "kernels/view.h"

// The attributes that all of these ops end with.
#define SLICE_MASKS                                                                                \
  "begin_mask: int = 0; end_mask: int = 0; ellipsis_mask: int = 0; new_axis_mask: int = 0; "       \
  "shrink_axis_mask: int = 0"

typedef struct Slice {
  Shape shape;
  // Whether it is certain to take every element, in order.
  bool is_whole;
  // Of the input, with the axes of `shape`. It has meaning only if everything is known.
  View view;
} Slice;

// Applies three vectors, begin, end and strides, of `length` entries each, to a ranked shape.
// Those that are not known yet are NULL.
Status slice_resolve(const Shape *input, const Tensor *const vectors[3], int64_t length,
                     Attrs attrs, Slice *slice);

// For shape rules and kernels, where operands 1 to 3 are the vectors.
Status slice_infer(Inference *inference, const Shape *input, Shape *shape);
Status slice_from_inputs(const Tensor *const *inputs, const Shape *input, Attrs attrs,
                         Slice *slice);

// Small integer tensors of which only some elements are known.
//
// Models compute shapes with ordinary ops: Shape, StridedSlice, Pack. To see through those, an
// unknown dimension is written as a placeholder, a number near INT32_MIN, and the op's own kernel
// moves it like any other element.
#pragma once

#include "ir/inference.h"

// The element that stands for a dimension, known or not.
int64_t partial_value_encode(int64_t dim);

// Whether an element of a partial value is a placeholder. If so, gives its unknown dimension.
bool partial_value_decode(int64_t element, int64_t *dim);

// After a shape rule: gives partial values to the results of an op that just moves its operands'.
void partial_value_propagate(Inference *inference);

// Replacing ops that leave their input's elements in order.
#pragma once

#include "ir/builder.h"

// For an op with one result that is certain to hold the elements of `source` in their order.
// Replaces it by `source`, or by views of it, if the shapes differ only by axes of size 1.
void reshape_replace(Builder *builder, Op *op, Value *source);

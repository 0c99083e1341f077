// The op "tenon.dense": a float32 product with constant weights, which are packed once.
#pragma once

#include "ir/builder.h"
#include "ops/math/equation.h"

// Replaces a product of two operands, whose equation is bound, if one of them is constant weights:
// the other's trailing axes are summed, and the result has its leading axes and then the columns.
void dense_lower(Builder *builder, Op *op, const Equation *equation);

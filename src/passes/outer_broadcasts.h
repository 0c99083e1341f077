// Recognising elementwise ops that pair each element of one operand with each of another.
#pragma once

#include "ir/ir.h"

// Whether an array is certain to lack an axis along which `result` may extend.
bool shape_is_repeated_in(const Shape *shape, const Shape *result);

// Whether every operand of an elementwise op is repeated along some axis, so that its result is far
// larger than they.
bool op_is_outer_broadcast(const Op *op);

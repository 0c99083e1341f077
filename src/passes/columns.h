// Recognising a value as one column of a matrix.
#pragma once

#include "ir/builder.h"

// Whether the shape has the rows of `rows`, and one element in each.
bool shape_is_column_of(const Shape *shape, const Shape *rows);

// The matrix that the value was sliced, split or unpacked from, or NULL if it is no column of one.
Value *value_find_matrix(Builder *builder, const Value *value, int64_t *column);

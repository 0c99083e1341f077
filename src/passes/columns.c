// Reading a column's number off the op that made it.
#include "passes/columns.h"

#include "ops/array/slice_notation.h"

bool shape_is_column_of(const Shape *shape, const Shape *rows) {
  return shape->rank > 0 && rows->rank > 0 && dim_same(shape->dims[0], rows->dims[0]) &&
         shape_product(shape, 1, shape->rank) == 1;
}

// Any number of rows serves to tell where the slice lies.
static bool slices_column(Builder *builder, const Op *op, Shape matrix, int64_t *column) {
  matrix.dims[0] = dim_is_known(matrix.dims[0]) ? matrix.dims[0] : 2;
  Slice slice;
  if (!slice_resolve_constant(builder, op, &matrix, &slice) ||
      slice.view.strides[0] != matrix.dims[1] || slice.view.offset >= matrix.dims[1]) {
    return false;
  }
  *column = slice.view.offset;
  return true;
}

Value *value_find_matrix(Builder *builder, const Value *value, int64_t *column) {
  const Op *op = value->op;
  bool is_cut = op_is(op, "Split") || op_is(op, "Unpack");
  if (!op || !op->is_verified || !(is_cut || op_is(op, "StridedSlice"))) {
    return NULL;
  }
  Value *matrix = op_operand(op, op_is(op, "Split") ? 1 : 0);
  const Shape *shape = &matrix->fact.shape;
  if (shape->rank != 2 || shape->dims[1] <= 0 || !shape_is_column_of(&value->fact.shape, shape)) {
    return NULL;
  }
  if (!is_cut) {
    return slices_column(builder, op, *shape, column) ? matrix : NULL;
  }
  bool cuts_rows = op_is(op, "Unpack") && attrs_get(op->attrs, "axis")->integer % 2 == 0;
  *column = value->index;
  return !cuts_rows && op->result_count == shape->dims[1] ? matrix : NULL;
}

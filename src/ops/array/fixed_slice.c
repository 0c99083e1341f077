// Reading the ops that take constant parts of a tensor as one kind of slice.
#include "ops/array/fixed_slice.h"

#include "ops/axis.h"

static bool read_strided_slice(const Op *op, FixedSlice *fixed) {
  int64_t *const vectors[] = {fixed->begin, fixed->end, fixed->strides};
  for (int i = 0; i < (int)COUNT_OF(vectors); i++) {
    const Tensor *vector = value_constant(op_operand(op, i + 1));
    if (!vector || tensor_element_count(vector) > SHAPE_MAX_RANK) {
      return false;
    }
    fixed->length = (int64_t)tensor_element_count(vector);
    for (int64_t entry = 0; entry < fixed->length; entry++) {
      vectors[i][entry] = tensor_get_integer(vector, (size_t)entry);
    }
  }
  fixed->begin_mask = attrs_get(op->attrs, "begin_mask")->integer;
  fixed->end_mask = attrs_get(op->attrs, "end_mask")->integer;
  fixed->ellipsis_mask = attrs_get(op->attrs, "ellipsis_mask")->integer;
  fixed->new_axis_mask = attrs_get(op->attrs, "new_axis_mask")->integer;
  fixed->shrink_axis_mask = attrs_get(op->attrs, "shrink_axis_mask")->integer;
  return true;
}

// Completes a slice from its `begin` and its shape. StridedSlice clamps bounds that the other ops
// refuse, so each axis must be whole or have a size that their shape rules have checked.
static bool end_at_shape(const Shape *whole, const Shape *part, FixedSlice *fixed) {
  fixed->length = whole->rank;
  for (int axis = 0; axis < whole->rank; axis++) {
    int64_t dim = whole->dims[axis];
    fixed->strides[axis] = 1;
    if (dim_is_known(dim) && dim_is_known(part->dims[axis])) {
      fixed->end[axis] = fixed->begin[axis] + part->dims[axis];
    } else if (dim != DIM_UNKNOWN && dim == part->dims[axis] && fixed->begin[axis] == 0) {
      fixed->end_mask |= (int64_t)1 << axis;
    } else {
      return false;
    }
  }
  return true;
}

static bool read_slice(const Op *op, FixedSlice *fixed) {
  const Tensor *begin = value_constant(op_operand(op, 1));
  if (!begin || !value_constant(op_operand(op, 2))) {
    return false;
  }
  const Shape *whole = &op_operand(op, 0)->fact.shape;
  for (int axis = 0; axis < whole->rank; axis++) {
    fixed->begin[axis] = tensor_get_integer(begin, (size_t)axis);
  }
  return end_at_shape(whole, &op->results->fact.shape, fixed);
}

static bool read_split(const Value *part, const Shape *whole, const Value *axis_operand,
                       FixedSlice *fixed) {
  const Tensor *constant = value_constant(axis_operand);
  if (!constant) {
    return false;
  }
  int axis = axis_from_start(tensor_get_integer(constant, 0), whole->rank);
  if (!dim_is_known(whole->dims[axis])) {
    return false;
  }
  for (const Value *earlier = part->op->results; earlier < part; earlier++) {
    fixed->begin[axis] += earlier->fact.shape.dims[axis];
  }
  return end_at_shape(whole, &part->fact.shape, fixed);
}

Value *fixed_slice_find(const Value *part, FixedSlice *fixed) {
  const Op *op = part->op;
  if (!op || !op->is_verified || op->operand_count < 2 || !shape_has_rank(&part->fact.shape)) {
    return NULL;
  }
  Value *whole = op_operand(op, op_is(op, "Split") ? 1 : 0);
  const Shape *shape = &whole->fact.shape;
  if (!shape_has_rank(shape)) {
    return NULL;
  }
  *fixed = (FixedSlice){0};
  bool is_fixed = (op_is(op, "StridedSlice") && read_strided_slice(op, fixed)) ||
                  (op_is(op, "Slice") && read_slice(op, fixed)) ||
                  (op_is(op, "Split") && read_split(part, shape, op_operand(op, 0), fixed)) ||
                  (op_is(op, "SplitV") && value_constant(op_operand(op, 1)) &&
                   read_split(part, shape, op_operand(op, 2), fixed));
  return is_fixed ? whole : NULL;
}

Status fixed_slice_resolve(const FixedSlice *fixed, const Shape *input, Slice *slice) {
  Tensor begin = tensor_borrow(DTYPE_INT64, &SHAPE(fixed->length), fixed->begin);
  Tensor end = tensor_borrow(DTYPE_INT64, &SHAPE(fixed->length), fixed->end);
  Tensor strides = tensor_borrow(DTYPE_INT64, &SHAPE(fixed->length), fixed->strides);
  Attrs masks = ATTRS({"begin_mask", attr_integer(fixed->begin_mask)},
                      {"end_mask", attr_integer(fixed->end_mask)},
                      {"ellipsis_mask", attr_integer(fixed->ellipsis_mask)},
                      {"new_axis_mask", attr_integer(fixed->new_axis_mask)},
                      {"shrink_axis_mask", attr_integer(fixed->shrink_axis_mask)});
  return slice_resolve(input, (const Tensor *[]){&begin, &end, &strides}, fixed->length, masks,
                       slice);
}

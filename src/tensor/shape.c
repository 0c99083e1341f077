// Arithmetic on shapes that may be partly unknown.
#include "tensor/shape.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/checked.h"

int64_t dim_add(int64_t a, int64_t b) {
  if (a == 0 || b == 0) {
    return a == 0 ? b : a;
  }
  if (!dim_is_known(a) || !dim_is_known(b)) {
    return DIM_UNKNOWN;
  }
  int64_t sum = 0;
  return checked_add(a, b, &sum) ? sum : INT64_MAX;
}

int64_t dim_multiply(int64_t a, int64_t b) {
  if (a == 0 || b == 0) {
    return 0;
  }
  if (a == 1 || b == 1) {
    return a == 1 ? b : a;
  }
  if (!dim_is_known(a) || !dim_is_known(b)) {
    return DIM_UNKNOWN;
  }
  int64_t product = 0;
  return checked_multiply(a, b, &product) ? product : INT64_MAX;
}

Shape shape_of_rank(int rank) {
  Shape shape = {.rank = rank};
  for (int axis = 0; axis < rank; axis++) {
    shape.dims[axis] = DIM_UNKNOWN;
  }
  return shape;
}

Shape shape_of_row(const Shape *shape) {
  Shape row = {.rank = MAX(shape->rank - 1, RANK_UNKNOWN)};
  for (int axis = 0; axis < row.rank; axis++) {
    row.dims[axis] = shape->dims[axis + 1];
  }
  return row;
}

Status shape_check_rank(int64_t rank) {
  if (rank < 0 || rank > SHAPE_MAX_RANK) {
    return status_invalid("a rank of %" PRId64 " is outside the limit of 0 to %d", rank,
                          SHAPE_MAX_RANK);
  }
  return OK;
}

Status shape_from_dims(const int64_t *dims, int64_t rank, Shape *shape) {
  TRY(shape_check_rank(rank));
  shape->rank = (int)rank;
  for (int axis = 0; axis < rank; axis++) {
    if (dims[axis] < 0) {
      return status_invalid("dimension %d is %" PRId64 ", and must not be negative", axis,
                            dims[axis]);
    }
    shape->dims[axis] = dims[axis];
  }
  return shape_check_size(shape);
}

Status shape_check_size(const Shape *shape) {
  int64_t count = 1;
  for (int axis = 0; axis < shape->rank; axis++) {
    int64_t dim = MAX(shape->dims[axis], 1);
    if (!checked_multiply(count, dim, &count) || count > SHAPE_MAX_ELEMENTS) {
      return status_invalid("shape %s is past the limit of 2^48 elements",
                            shape_describe(shape).text);
    }
  }
  return OK;
}

Status shape_append(Shape *shape, int64_t dim) {
  TRY(shape_check_rank(shape->rank + 1));
  shape->dims[shape->rank++] = dim;
  return OK;
}

Status shape_append_range(Shape *shape, const Shape *source, int begin, int end) {
  for (int axis = begin; axis < end; axis++) {
    TRY(shape_append(shape, source->dims[axis]));
  }
  return OK;
}

bool shape_is_known(const Shape *shape) {
  for (int axis = 0; axis < shape->rank; axis++) {
    if (!dim_is_known(shape->dims[axis])) {
      return false;
    }
  }
  return shape_has_rank(shape);
}

bool shape_same(const Shape *a, const Shape *b) {
  if (a->rank != b->rank) {
    return false;
  }
  for (int axis = 0; axis < a->rank; axis++) {
    if (!dim_same(a->dims[axis], b->dims[axis])) {
      return false;
    }
  }
  return shape_has_rank(a);
}

bool shapes_coincide_but_for(const Shape *a, const Shape *b, int skipped) {
  for (int back = skipped; back < MAX(a->rank, b->rank); back++) {
    if (dim_from_end(a, back) != dim_from_end(b, back)) {
      return false;
    }
  }
  return true;
}

bool shape_compatible(const Shape *a, const Shape *b) {
  if (a->rank != b->rank) {
    return !shape_has_rank(a) || !shape_has_rank(b);
  }
  for (int axis = 0; axis < a->rank; axis++) {
    if (dim_conflicts(a->dims[axis], b->dims[axis])) {
      return false;
    }
  }
  return true;
}

Status shape_merge(const Shape *a, const Shape *b, Shape *merged) {
  if (!shape_compatible(a, b)) {
    return status_invalid("shapes %s and %s must be equal", shape_describe(a).text,
                          shape_describe(b).text);
  }
  Shape result = shape_has_rank(a) ? *a : *b;
  for (int axis = 0; axis < b->rank; axis++) {
    result.dims[axis] = dim_merge(result.dims[axis], b->dims[axis]);
  }
  *merged = result;
  return OK;
}

Shape shape_relax(const Shape *a, const Shape *b) {
  if (a->rank != b->rank) {
    return SHAPE_UNRANKED;
  }
  Shape result = *a;
  for (int axis = 0; axis < a->rank; axis++) {
    if (a->dims[axis] != b->dims[axis]) {
      result.dims[axis] = DIM_UNKNOWN;
    }
  }
  return result;
}

// Two different symbols say nothing of the result, since either may turn out to be 1.
static int64_t dim_broadcast(int64_t a, int64_t b) {
  if (a == b || b == 1) {
    return a;
  }
  if (a == 1 || dim_is_known(b)) {
    return b;
  }
  return dim_is_known(a) ? a : DIM_UNKNOWN;
}

Status shape_broadcast(const Shape *a, const Shape *b, Shape *result) {
  if (!shape_has_rank(a) || !shape_has_rank(b)) {
    *result = SHAPE_UNRANKED;
    return OK;
  }
  const Shape *shorter = a->rank < b->rank ? a : b;
  Shape joined = a->rank < b->rank ? *b : *a;
  int64_t *dims = joined.dims + (joined.rank - shorter->rank);
  for (int axis = 0; axis < shorter->rank; axis++) {
    int64_t other = shorter->dims[axis];
    if (dim_conflicts(dims[axis], other) && dims[axis] != 1 && other != 1) {
      return status_invalid("shapes %s and %s cannot be broadcast together", shape_describe(a).text,
                            shape_describe(b).text);
    }
    dims[axis] = dim_broadcast(dims[axis], other);
  }
  *result = joined;
  return OK;
}

int64_t shape_product(const Shape *shape, int begin, int end) {
  int64_t product = 1;
  for (int axis = begin; axis < end; axis++) {
    product = dim_multiply(product, shape->dims[axis]);
  }
  return product;
}

int64_t shape_element_count(const Shape *shape) {
  return shape_has_rank(shape) ? shape_product(shape, 0, shape->rank) : DIM_UNKNOWN;
}

void shape_strides(const Shape *shape, int64_t strides[SHAPE_MAX_RANK]) {
  int64_t stride = 1;
  for (int axis = shape->rank - 1; axis >= 0; axis--) {
    strides[axis] = stride;
    stride *= shape->dims[axis];
  }
}

Status axis_normalize(int64_t axis, int rank, int *normalized) {
  if (axis < -rank || axis >= rank) {
    return status_invalid("axis %" PRId64 " is out of range for rank %d", axis, rank);
  }
  *normalized = (int)(axis < 0 ? axis + rank : axis);
  return OK;
}

ShapeDescription shape_describe(const Shape *shape) {
  if (!shape_has_rank(shape)) {
    return (ShapeDescription){"[*]"};
  }
  ShapeDescription description = {"["};
  char *next = description.text + 1;
  char *end = description.text + sizeof description.text;
  for (int axis = 0; axis < shape->rank; axis++) {
    const char *comma = axis > 0 ? "," : "";
    int64_t dim = shape->dims[axis];
    next += dim_is_known(dim) ? snprintf(next, (size_t)(end - next), "%s%" PRId64, comma, dim)
                              : snprintf(next, (size_t)(end - next), "%s?", comma);
  }
  *next = ']';
  return description;
}

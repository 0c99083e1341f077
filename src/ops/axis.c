// Reading axis operands, and adding and removing axes.
#include "ops/axis.h"

#include <inttypes.h>
#include <string.h>

Status infer_require_one_number(const Inference *inference, int index) {
  const Shape *shape = infer_input(inference, index);
  if (shape->rank > 1 || dim_conflicts(shape_element_count(shape), 1)) {
    return status_invalid("input '%s' must be one number, but has shape %s",
                          infer_input_name(inference, index), shape_describe(shape).text);
  }
  return OK;
}

Status axis_infer(Inference *inference, int index, int rank, int *axis) {
  *axis = AXIS_UNKNOWN;
  if (dim_conflicts(shape_element_count(infer_input(inference, index)), 1)) {
    return infer_require_one_number(inference, index);
  }
  const Tensor *value = infer_input_value(inference, index);
  if (!value || rank == RANK_UNKNOWN) {
    return OK;
  }
  return axis_normalize(tensor_get_integer(value, 0), rank, axis);
}

Status axis_insert(Shape *shape, int axis, int64_t dim) {
  TRY(shape_check_rank(shape->rank + 1));
  memmove(shape->dims + axis + 1, shape->dims + axis, (size_t)(shape->rank - axis) * sizeof dim);
  shape->dims[axis] = dim;
  shape->rank++;
  return OK;
}

void axis_remove(Shape *shape, int axis) {
  shape->rank--;
  memmove(shape->dims + axis, shape->dims + axis + 1,
          (size_t)(shape->rank - axis) * sizeof *shape->dims);
}

Status axis_divide(int64_t *dim, int64_t block_size) {
  if (dim_is_known(*dim) && *dim % block_size != 0) {
    return status_invalid("a dimension of %" PRId64 " does not divide into blocks of %" PRId64,
                          *dim, block_size);
  }
  *dim = dim_is_known(*dim) || block_size == 1 ? *dim / block_size : DIM_UNKNOWN;
  return OK;
}

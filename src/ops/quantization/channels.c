// Finds and checks the channels of the quantisation ops.
#include "ops/quantization/channels.h"

#include <inttypes.h>

static int64_t channel_axis(Attrs attrs) {
  const Attr *axis = attrs_find(attrs, "axis");
  return axis ? axis->integer : -1;
}

Status channels_infer(const Inference *inference, int input, Shape *range) {
  const Shape *shape = infer_input(inference, input);
  int64_t axis = channel_axis(inference->attrs);
  if (axis < -1 || (shape_has_rank(shape) && axis >= shape->rank)) {
    return status_invalid("axis is %" PRId64 ", and must be -1 or an axis of shape %s", axis,
                          shape_describe(shape).text);
  }
  *range =
      axis == -1 ? SHAPE_SCALAR : SHAPE(shape_has_rank(shape) ? shape->dims[axis] : DIM_UNKNOWN);
  return OK;
}

Status channels_check_range(const Inference *inference, int first, const Shape *range) {
  for (int i = first; i < first + 2; i++) {
    const Shape *end = infer_input(inference, i);
    if (dim_conflicts(shape_element_count(end), shape_element_count(range))) {
      return status_invalid("input '%s' must have shape %s, not %s", infer_input_name(inference, i),
                            shape_describe(range).text, shape_describe(end).text);
    }
  }
  return OK;
}

Channels channels_of(const KernelCall *call, int input) {
  const Shape *shape = &call->inputs[input]->shape;
  int axis = (int)channel_axis(call->attrs);
  size_t run = (size_t)shape_product(shape, axis + 1, shape->rank);
  return (Channels){.count = axis == -1 ? 1 : (size_t)shape->dims[axis],
                    .run = run,
                    .size = run * (size_t)shape_product(shape, 0, MAX(axis, 0))};
}

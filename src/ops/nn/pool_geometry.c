// The geometry of a pool, which its gradients share.
#include "ops/nn/pool_geometry.h"

#include <inttypes.h>
#include <string.h>

#include "ops/widen.h"

enum { IMAGE_RANK = 4 };

// Pools runs of `size` channels, seen as the pixels of a row with one channel.
static Status resolve_over_channels(int64_t size, int64_t stride, const Shape *image,
                                    PoolGeometry *geometry) {
  TRY(window_resolve(&geometry->spec, image, (int64_t[]){1, 1}, &geometry->window));
  Window *window = &geometry->window;
  int64_t channels = window->channels;
  if (size != stride || (dim_is_known(channels) && channels % size != 0)) {
    return status_unimplemented("a window of %" PRId64 " channels must equal its stride and divide "
                                "the number of channels",
                                size);
  }
  int64_t pooled = dim_is_known(channels) ? channels / size : DIM_UNKNOWN;
  geometry->output = window_output_shape(&geometry->spec, window, pooled);
  window->batch = shape_product(&geometry->output, 0, IMAGE_RANK - 1);
  window->channels = 1;
  window->height = WINDOW_UNIT_AXIS;
  window->width = (WindowAxis){channels, pooled, size, size, .dilation = 1};
  return OK;
}

// Whether "ksize" is [1, 1, 1, n] for more than one channel, and "strides" has as many entries.
static bool pools_channels(Attrs attrs) {
  AttrList sizes = attrs_get(attrs, "ksize")->list;
  return text_is(attrs_get(attrs, "data_format")->string, "NHWC") && sizes.count == IMAGE_RANK &&
         attrs_get(attrs, "strides")->list.count == IMAGE_RANK && sizes.items[0].integer == 1 &&
         sizes.items[1].integer == 1 && sizes.items[2].integer == 1 && sizes.items[3].integer > 1;
}

// TensorFlow's pools of images accept a stride along the channels, and ignore it.
static Status read_spec(const PoolKind *kind, Attrs attrs, WindowSpec *spec) {
  Attr strides = *attrs_get(attrs, "strides");
  Attr items[IMAGE_RANK];
  if (strides.list.count == IMAGE_RANK &&
      text_is(attrs_get(attrs, "data_format")->string, "NHWC")) {
    memcpy(items, strides.list.items, sizeof items);
    items[3].integer = MIN(items[3].integer, 1);
    strides.list.items = items;
  }
  return window_spec_read(ATTRS({"strides", strides}, {"padding", *attrs_get(attrs, "padding")},
                                {"explicit_paddings", *attrs_get(attrs, "explicit_paddings")},
                                {"data_format", *attrs_get(attrs, "data_format")}),
                          kind->rank, STATUS_UNIMPLEMENTED, spec);
}

static Status resolve(const PoolKind *kind, Attrs attrs, const Shape *image,
                      PoolGeometry *geometry) {
  WindowSpec *spec = &geometry->spec;
  geometry->pools_channels = kind->can_pool_channels && pools_channels(attrs);
  if (geometry->pools_channels) {
    TRY(window_spec_read(NO_ATTRS, kind->rank, STATUS_UNIMPLEMENTED, spec));
    return resolve_over_channels(attrs_get(attrs, "ksize")->list.items[3].integer,
                                 attrs_get(attrs, "strides")->list.items[3].integer, image,
                                 geometry);
  }
  int64_t sizes[WINDOW_MAX_RANK] = {0};
  TRY(read_spec(kind, attrs, spec));
  TRY(window_read_list(spec, attrs, "ksize", STATUS_UNIMPLEMENTED, sizes));
  TRY(shape_check_size(&SHAPE(sizes[0], sizes[1], sizes[2])));
  for (int index = 0; index < kind->rank; index++) {
    if (MAX(spec->pads[index][0], spec->pads[index][1]) >= sizes[index]) {
      return status_invalid("the padding must be smaller than the window, which is %" PRId64,
                            sizes[index]);
    }
  }
  TRY(window_resolve(spec, image, sizes, &geometry->window));
  geometry->output = window_output_shape(spec, &geometry->window, geometry->window.channels);
  return OK;
}

static Status read_list_operand(const Tensor *tensor, const char *name, Attr *items, Attr *list) {
  if (tensor_element_count(tensor) != IMAGE_RANK) {
    return status_invalid("%s must have %d entries, but its shape is %s", name, IMAGE_RANK,
                          shape_describe(&tensor->shape).text);
  }
  for (size_t index = 0; index < IMAGE_RANK; index++) {
    items[index] = attr_integer(tensor_get_integer(tensor, index));
  }
  *list = attr_list(items, IMAGE_RANK);
  return OK;
}

static Status resolve_with_operands(const PoolKind *kind, Attrs attrs, const Tensor *ksize,
                                    const Tensor *strides, const Shape *image,
                                    PoolGeometry *geometry) {
  Attr items[2][IMAGE_RANK];
  Attr lists[2];
  TRY(read_list_operand(ksize, "ksize", items[0], &lists[0]));
  TRY(read_list_operand(strides, "strides", items[1], &lists[1]));
  return resolve(kind,
                 ATTRS({"ksize", lists[0]}, {"strides", lists[1]},
                       {"padding", *attrs_get(attrs, "padding")},
                       {"data_format", *attrs_get(attrs, "data_format")}),
                 image, geometry);
}

Status pool_geometry_infer(Inference *inference, const Shape *image, PoolGeometry *geometry) {
  const PoolKind *kind = inference->record->variant;
  if (kind->ksize_operand == 0) {
    return resolve(kind, inference->attrs, image, geometry);
  }
  const Tensor *ksize = infer_input_value(inference, kind->ksize_operand);
  const Tensor *strides = infer_input_value(inference, kind->ksize_operand + 1);
  if (!ksize || !strides) {
    *geometry = (PoolGeometry){.output = shape_of_rank(IMAGE_RANK)};
    return OK;
  }
  return resolve_with_operands(kind, inference->attrs, ksize, strides, image, geometry);
}

Status pool_geometry_prepare(KernelCall *call, const Shape *image) {
  TRY(require_widened(call->outputs[0].dtype));
  const PoolKind *kind = call->record->variant;
  PoolGeometry *geometry = kernel_new_state(call, PoolGeometry);
  TRY(arena_status(call->arena));
  int ksize = kind->ksize_operand;
  TRY(ksize == 0 ? resolve(kind, call->attrs, image, geometry)
                 : resolve_with_operands(kind, call->attrs, call->inputs[ksize],
                                         call->inputs[ksize + 1], image, geometry));
  return window_require_channels_last(&geometry->spec);
}

void pool_decompose(Builder *builder, Op *op) {
  const PoolKind *kind = op->record->variant;
  if (!widen_to_float32(builder, op)) {
    window_move_channels_last(builder, op, kind->rank, kind->operand_roles, "i");
  }
}

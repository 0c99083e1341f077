// Bringing convolutions into the forms that their kernels take, and packing their filters.
#include "ops/nn/convolution_rewrites.h"

#include "ir/partial_value.h"
#include "kernels/convolution.h"
#include "ops/axis.h"
#include "ops/device/products.h"
#include "ops/nn/convolution_operands.h"
#include "ops/weight.h"
#include "ops/widen.h"

// Gives false if the groups or the filter's shape are not known yet.
static bool resolve_for_rewrite(Builder *builder, const Op *op, ConvolutionGeometry *geometry) {
  const Shape *source = &op_operand(op, convolution_source_operand(op->record))->fact.shape;
  const Shape *image = convolution_is_transposed(op->record) ? &op->results[0].fact.shape : source;
  const Shape *filter = &op_operand(op, FILTER_OPERAND)->fact.shape;
  return builder_check(builder, convolution_resolve_op(op->record, op->attrs, image, filter, source,
                                                       geometry)) &&
         dim_is_known(geometry->shape.groups) && shape_element_count(filter) > 0 &&
         geometry->shape.window.channels > 0;
}

// The attributes of `op` that describe its window, followed by those given.
#define WINDOW_ATTRS(op, ...)                                                                      \
  ATTRS({"strides", *attrs_get((op)->attrs, "strides")},                                           \
        {"padding", *attrs_get((op)->attrs, "padding")},                                           \
        {"explicit_paddings", list_attr((op), "explicit_paddings")},                               \
        {"dilations", list_attr((op), "dilations")}, __VA_ARGS__)

static Attr list_attr(const Op *op, const char *name) {
  return (Attr){.kind = ATTR_LIST, .list = attrs_get(op->attrs, name)->list};
}

// With one input channel in each group, the tiles would use a single lane.
static void rewrite_as_depthwise(Builder *builder, Op *op) {
  ConvolutionGeometry geometry;
  if (!resolve_for_rewrite(builder, op, &geometry)) {
    return;
  }
  const ConvolutionShape *shape = &geometry.shape;
  const Window *window = &shape->window;
  if (shape->groups == 1 || shape->groups != window->channels || shape->dtype == DTYPE_INT32 ||
      window->height.stride != window->width.stride || window->height.dilation != 1 ||
      window->width.dilation != 1) {
    return;
  }
  int64_t dims[] = {window->height.size, window->width.size, shape->groups,
                    shape->output_channels / shape->groups};
  Value *sizes = build_integers(builder, DTYPE_INT64, dims, COUNT_OF(dims));
  Value *filter =
      build(builder, "Reshape", VALUES(op_operand(op, FILTER_OPERAND), sizes), NO_ATTRS);
  Value *result = build(builder, "DepthwiseConv2dNative", VALUES(op_operand(op, 0), filter),
                        WINDOW_ATTRS(op, {"data_format", attr_string("NHWC")}));
  builder_replace(builder, op, VALUES(result));
}

void convolution_decompose_2d(Builder *builder, Op *op) {
  if (!convolution_normalize(builder, op, "i-", "i") && !window_fold_pad(builder, op, 2)) {
    rewrite_as_depthwise(builder, op);
  }
}

void convolution_decompose_3d(Builder *builder, Op *op) {
  convolution_normalize(builder, op, "i-", "i");
}

void convolution_decompose_general(Builder *builder, Op *op) {
  if (widen_to_float32(builder, op) ||
      !text_is(attrs_get(op->attrs, "data_format")->string, "CHANNELS_FIRST")) {
    return;
  }
  int rank = (int)attrs_get(op->attrs, "strides")->list.count - 2;
  window_move_channels_last(builder, op, rank, "i-", "i");
}

// Whether the windows along an axis lie side by side and cover it.
static bool tiles_axis(const WindowAxis *axis) {
  return axis->size == axis->stride && axis->dilation == 1 && axis->input > 0 && axis->output > 0 &&
         axis->input / axis->size == axis->output && axis->input % axis->size == 0;
}

// The shape rule takes an unknown batch from the source, so `target` alone does not show that the
// two agree.
static bool is_certain_to_ask_for(const Value *sizes, const Shape *target) {
  if (shape_element_count(&sizes->fact.shape) == 2) {
    return true;
  }
  const Tensor *entries = sizes->fact.value ?: sizes->fact.partial_value;
  for (int axis = 0; entries && axis < target->rank; axis++) {
    int64_t dim = tensor_get_integer(entries, (size_t)axis);
    partial_value_decode(dim, &dim);
    if (!dim_same(dim, target->dims[axis])) {
      return false;
    }
  }
  return entries != NULL;
}

// The pixels of a line that one pixel of the source makes are adjacent, so they can count as
// channels. That makes the tiles wider, and they write whole lines.
static void widen_pixels(Builder *builder, Op *op) {
  enum { MOST_CHANNELS = 32 };
  ConvolutionGeometry geometry;
  if (!op_is(op, "Conv2DBackpropInput") || builder->host->device ||
      !resolve_for_rewrite(builder, op, &geometry)) {
    return;
  }
  const Window *window = &geometry.shape.window;
  Value *source = op_operand(op, convolution_source_operand(op->record));
  const Shape *target = &op->results[0].fact.shape;
  if (geometry.spec.padding == PADDING_EXPLICIT || geometry.shape.groups != 1 ||
      window->channels > MOST_CHANNELS || window->width.size == 1 || !tiles_axis(&window->height) ||
      !tiles_axis(&window->width) || source->fact.shape.rank != target->rank ||
      !dim_same(source->fact.shape.dims[0], target->dims[0]) ||
      !is_certain_to_ask_for(op_operand(op, 0), target)) {
    return;
  }
  int64_t sizes[] = {window->height.input, window->width.output};
  int64_t filter_dims[] = {window->height.size, 1, window->width.size * window->channels,
                           geometry.shape.output_channels};
  int64_t target_dims[] = {-1, window->height.input, window->width.input, window->channels};
  Value *filter = build(
      builder, "Reshape",
      VALUES(op_operand(op, FILTER_OPERAND), build_integers(builder, DTYPE_INT64, filter_dims, 4)),
      NO_ATTRS);
  Attr strides =
      attr_integer_list(builder_arena(builder), (int64_t[]){1, window->height.stride, 1, 1}, 4);
  Value *wide = build(builder, op->name,
                      VALUES(build_integers(builder, DTYPE_INT32, sizes, 2), filter, source),
                      ATTRS({"strides", strides}, {"padding", attr_string("VALID")}));
  Value *result =
      build(builder, "Reshape", VALUES(wide, build_integers(builder, DTYPE_INT64, target_dims, 4)),
            NO_ATTRS);
  builder_replace(builder, op, VALUES(result));
}

void convolution_decompose_transposed(Builder *builder, Op *op) {
  const Shape *sizes = &op_operand(op, 0)->fact.shape;
  if (!convolution_normalize(builder, op, shape_element_count(sizes) == 2 ? "--i" : "d-i", "i")) {
    widen_pixels(builder, op);
  }
}

// With one output channel the tiles would use a single lane too. A depthwise convolution uses all,
// and leaves only one sum over the channels.
static bool lower_single_output(Builder *builder, Op *op, const ConvolutionShape *shape) {
  const Window *window = &shape->window;
  if (!op_is(op, "Conv2D") || shape->output_channels != 1 || window->channels < 2 ||
      window_taps(window) < 2 || window->height.stride != window->width.stride) {
    return false;
  }
  Tensor ones = {0};
  if (!builder_check(builder,
                     tensor_allocate(DTYPE_FLOAT32, &SHAPE(1, 1, window->channels, 1), &ones))) {
    return true;
  }
  for (size_t i = 0; i < (size_t)window->channels; i++) {
    tensor_set_real(&ones, i, 1);
  }
  Value *terms = build(builder, "DepthwiseConv2dNative", builder_operands(builder, op),
                       WINDOW_ATTRS(op, {"data_format", attr_string("NHWC")}));
  Attr strides = attr_integer_list(builder_arena(builder), (int64_t[]){1, 1, 1, 1}, 4);
  Value *sums = build(builder, "Conv2D", VALUES(terms, build_constant(builder, &ones)),
                      ATTRS({"strides", strides}, {"padding", attr_string("VALID")}));
  tensor_release(&ones);
  builder_replace(builder, op, VALUES(sums));
  return true;
}

// Winograd's method reads each part where it lies. Other windows would only stage them again.
static Values find_source_parts(Builder *builder, Op *op, const Window *window) {
  Values whole = {builder_operands(builder, op).items, 1};
  Op *concat = op_operand(op, 0)->op;
  bool is_wide = window->width.size > 1 && window->width.stride == 1 && window->width.dilation == 1;
  if (!is_wide || window->height.size != window->width.size || !op_is(concat, "ConcatV2") ||
      !concat->is_verified || !value_sole_user(concat->results) || builder->host->device) {
    return whole;
  }
  Values parts = {builder_operands(builder, concat).items, concat->operand_count - 1};
  const Tensor *axis = value_constant(op_operand(concat, parts.count));
  int rank = concat->results->fact.shape.rank;
  bool fits = axis && rank > 0 && parts.count <= SOURCE_MAX_PARTS &&
              axis_from_start(tensor_get_integer(axis, 0), rank) == rank - 1;
  for (int part = 0; fits && part < parts.count; part++) {
    fits = op_operand(concat, part)->fact.shape.rank == rank;
  }
  return fits ? parts : whole;
}

// Gives a reference.
static Status find_or_pack_filter(Builder *builder, const ConvolutionShape *shape,
                                  const Tensor *filter, PackedMatrices **packed) {
  if (builder->host->device) {
    MatrixLayout as_it_is = {DTYPE_FLOAT32, .depth = 1, .columns = tensor_element_count(filter),
                             .column_stride = 1};
    return device_weights_new(&as_it_is, filter->data, packed);
  }
  TextBuilder form = {.arena = builder_arena(builder)};
  text_append_format(&form, "filter %d", (int)shape->groups);
  const WindowAxis *axes[] = {&shape->window.depth, &shape->window.height, &shape->window.width};
  for (size_t i = 0; shape->is_transposed && i < COUNT_OF(axes); i++) {
    text_append_format(&form, " %d %d", (int)axes[i]->stride, (int)axes[i]->dilation);
  }
  TRY(arena_status(form.arena));
  *packed = weight_find_packing(filter, text_built(&form));
  if (*packed) {
    return OK;
  }
  TRY(packed_matrices_allocate(DTYPE_FLOAT32, convolution_packed_size(shape),
                               builder->host->threads, packed));
  convolution_pack(shape, filter->data, builder->host->threads, (*packed)->data);
  MatrixLayout layout = convolution_filter_layout(shape);
  weight_add_packing(filter, text_built(&form), *packed, shape->is_transposed ? NULL : &layout);
  return OK;
}

void convolution_lower(Builder *builder, Op *op) {
  const Tensor *filter = value_constant(op_operand(op, FILTER_OPERAND));
  ConvolutionGeometry geometry;
  if (!filter || filter->dtype != DTYPE_FLOAT32 || !resolve_for_rewrite(builder, op, &geometry) ||
      geometry.spec.is_channels_first || lower_single_output(builder, op, &geometry.shape)) {
    return;
  }
  PackedMatrices *packed = NULL;
  if (!builder_check(builder, find_or_pack_filter(builder, &geometry.shape, filter, &packed))) {
    return;
  }
  bool is_forward = !convolution_is_transposed(op->record);
  Values operands = is_forward ? find_source_parts(builder, op, &geometry.shape.window)
                               : VALUES(op_operand(op, 0),
                                        op_operand(op, convolution_source_operand(op->record)));
  Attrs attrs = WINDOW_ATTRS(op, {"batch_dims", attr_integer(convolution_batch_rank(op->attrs))},
                             {"filter", attr_object(&packed->object)},
                             {"filter_shape", attr_shape(builder_arena(builder), &filter->shape)},
                             {"residual_count", attr_integer(0)},
                             {"part_count", attr_integer(is_forward ? operands.count : 1)});
  Value *result = build(builder, is_forward ? "tenon.convolution" : "tenon.transposed_convolution",
                        operands, attrs);
  object_release(&packed->object);
  builder_replace(builder, op, VALUES(result));
}

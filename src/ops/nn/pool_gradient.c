// The gradients of pools.
#include <inttypes.h>
#include <string.h>

#include "kernels/pool.h"
#include "kernels/window_search.h"
#include "kernels/window_sums.h"
#include "ops/nn/pool_geometry.h"
#include "ops/widen.h"

// The operands of a max pool's gradients.
enum { ORIGINAL_INPUT, ORIGINAL_OUTPUT, GRADIENT };

static const PoolKind MAX_2D = {.rank = 2, .operand_roles = "iii"};
static const PoolKind MAX_2D_V2 = {.rank = 2, .ksize_operand = 3, .operand_roles = "iiidd"};
static const PoolKind MAX_OF_RECTIFIED = {.rank = 2};
static const PoolKind MAX_3D = {.rank = 3, .operand_roles = "iii"};
static const PoolKind AVERAGE_2D = {.rank = 2, .averages = true, .operand_roles = "di"};
static const PoolKind AVERAGE_3D = {.rank = 3, .averages = true, .operand_roles = "di"};

// Every operand from 1 to `last` has the shape of the pool's output.
static Status infer_like_image(Inference *inference, const Shape *image, int last) {
  PoolGeometry geometry;
  TRY(pool_geometry_infer(inference, image, &geometry));
  for (int index = 1; index <= last; index++) {
    TRY(infer_require_shape(inference, index, &geometry.output));
  }
  *infer_output(inference, 0) =
      shape_has_rank(image) ? *image : shape_of_rank(geometry.output.rank);
  return OK;
}

static Status infer_max_gradient(Inference *inference) {
  return infer_like_image(inference, infer_input(inference, ORIGINAL_INPUT), 2);
}

static Status infer_average_gradient(Inference *inference) {
  Shape image;
  TRY(infer_input_as_shape(inference, 0, 0, &image));
  return infer_like_image(inference, &image, 1);
}

static Status infer_second_gradient(Inference *inference) {
  const Shape *image = infer_input(inference, ORIGINAL_INPUT);
  PoolGeometry geometry;
  TRY(pool_geometry_infer(inference, image, &geometry));
  TRY(infer_require_shape(inference, ORIGINAL_OUTPUT, &geometry.output));
  TRY(infer_require_shape(inference, GRADIENT, image));
  return shape_merge(&geometry.output, infer_input(inference, ORIGINAL_OUTPUT),
                     infer_output(inference, 0));
}

static const Window *window_of(const KernelCall *call) {
  return &((const PoolGeometry *)call->state)->window;
}

static Status prepare_with_geometry(KernelCall *call) {
  return pool_geometry_prepare(call, &call->inputs[ORIGINAL_INPUT]->shape);
}

// A search needs an index for each output, and then room for its value.
static Status prepare_search(KernelCall *call) {
  const Tensor *pooled = call->inputs[ORIGINAL_OUTPUT];
  call->scratch_size = tensor_element_count(pooled) * sizeof(int64_t) + tensor_byte_size(pooled);
  return prepare_with_geometry(call);
}

static Status prepare_max_gradient(KernelCall *call) {
  if (call->outputs[0].dtype != DTYPE_FLOAT32) {
    return prepare_search(call);
  }
  TRY(prepare_with_geometry(call));
  call->overwritable_inputs = pool_quarters_image(window_of(call)) ? 1U << ORIGINAL_INPUT : 0;
  return OK;
}

// As in TensorFlow, the maxima are found again, and the original output is not read.
static Status run_max_gradient(KernelCall *call) {
  const Tensor *result = &call->outputs[0];
  const void *input = call->inputs[ORIGINAL_INPUT]->data;
  const Tensor *gradient = call->inputs[GRADIENT];
  size_t count = tensor_element_count(gradient);
  if (count == 0) {
    memset(result->data, 0, tensor_byte_size(result));
  } else if (result->dtype == DTYPE_FLOAT32) {
    MaxPoolGradient routed = {window_of(call), input, gradient->data, result->data,
                              .rectifies = call->record->variant == &MAX_OF_RECTIFIED};
    max_pool_gradient_run(&routed, call->host->threads);
  } else {
    int64_t *indices = call->scratch;
    WindowSearch search = {window_of(call),           result->dtype,     SEARCH_LARGEST, input,
                           .values = indices + count, .indices = indices};
    window_search_run(&search, call->host->threads);
    window_search_scatter(result->dtype, gradient->data, indices, count, result->data,
                          tensor_element_count(result));
  }
  return OK;
}

static Status run_max_gradient_3d(KernelCall *call) {
  MaxPoolGradient gradient = {window_of(call), call->inputs[ORIGINAL_INPUT]->data,
                              call->inputs[GRADIENT]->data,
                              .input_gradient = call->outputs[0].data};
  max_pool_gradient_to_ties(&gradient, call->inputs[ORIGINAL_OUTPUT]->data, call->host->threads);
  return OK;
}

static Status run_second_gradient(KernelCall *call) {
  const Tensor *result = &call->outputs[0];
  WindowSearch search = {window_of(call),
                         result->dtype,
                         SEARCH_EQUAL,
                         call->inputs[ORIGINAL_INPUT]->data,
                         .values = call->inputs[ORIGINAL_OUTPUT]->data,
                         .indices = call->scratch};
  window_search_run(&search, call->host->threads);
  window_search_gather(result->dtype, call->inputs[GRADIENT]->data, search.indices,
                       tensor_element_count(result), result->data);
  return OK;
}

static Status prepare_gradient_with_argmax(KernelCall *call) {
  call->scratch_size = tensor_byte_size(call->inputs[2]);
  return prepare_with_geometry(call);
}

static Status run_gradient_with_argmax(KernelCall *call) {
  const Tensor *result = &call->outputs[0];
  const int64_t *argmax = call->inputs[2]->data;
  int64_t *indices = call->scratch;
  size_t count = tensor_element_count(call->inputs[2]);
  size_t batch = (size_t)window_of(call)->batch;
  int64_t total = (int64_t)tensor_element_count(result);
  bool includes_batch = attrs_get(call->attrs, "include_batch_in_index")->boolean;
  for (size_t index = 0; index < count; index++) {
    int64_t start =
        includes_batch ? 0 : (int64_t)(index / (count / batch) * ((size_t)total / batch));
    if (argmax[index] < -start || argmax[index] >= total - start) {
      return status_invalid("argmax holds %" PRId64 ", which is outside the input", argmax[index]);
    }
    indices[index] = start + argmax[index];
  }
  window_search_scatter(result->dtype, call->inputs[1]->data, indices, count, result->data,
                        (size_t)total);
  return OK;
}

static Status prepare_average_gradient(KernelCall *call) {
  call->scratch_size = tensor_byte_size(call->inputs[1]);
  return pool_geometry_prepare(call, &call->outputs[0].shape);
}

static Status run_average_gradient(KernelCall *call) {
  const Tensor *result = &call->outputs[0];
  window_divide_by_taps(window_of(call), result->dtype, call->inputs[1]->data, call->scratch);
  WindowSums sums = {window_of(call),         result->dtype,
                     .multiplier = 1,         .target = WINDOW_TARGET_INPUT,
                     .output = call->scratch, .input = result->data};
  window_sums_run(&sums, call->host->threads);
  return OK;
}

// The original tensors have a dtype attribute of their own, which `widen_op` does not follow.
static void decompose_max_gradient_3d(Builder *builder, Op *op) {
  Attrs attrs = op->attrs;
  DType dtype = op->results[0].fact.dtype;
  if (dtype == DTYPE_FLOAT32 && attrs_get(attrs, "TInput")->dtype == DTYPE_FLOAT32) {
    pool_decompose(builder, op);
    return;
  }
  Value *operands[3];
  for (int index = 0; index < 3; index++) {
    operands[index] = build_cast(builder, op_operand(op, index), DTYPE_FLOAT32);
  }
  Value *wide =
      build(builder, op->name, (Values){operands, 3},
            ATTRS({"ksize", *attrs_get(attrs, "ksize")}, {"strides", *attrs_get(attrs, "strides")},
                  {"padding", *attrs_get(attrs, "padding")},
                  {"data_format", *attrs_get(attrs, "data_format")}));
  builder_replace(builder, op, VALUES(build_cast(builder, wide, dtype)));
}

static Status prepare_max_gradient_3d(KernelCall *call) {
  TRY(require_widened(call->inputs[ORIGINAL_INPUT]->dtype));
  return prepare_with_geometry(call);
}

#define ORIGINALS "orig_input: T; orig_output: T; grad: T"

// The maxima stay where they are, so each gradient of a max pool is the transpose of the one
// before.
#define TRANSPOSE_IS(call)                                                                         \
  "orig_input: zeros(orig_input); orig_output: zeros(orig_output); grad: " call

static const OpRecord records[] = {
    {
        .name = "MaxPoolGrad",
        .inputs = ORIGINALS,
        .outputs = "output: T",
        .attributes = POOL_WINDOW POOL_EXPLICIT_PADDING POOL_FORMAT "; T: {reals} = float32",
        .variant = &MAX_2D,
        .infer = infer_max_gradient,
        .prepare = prepare_max_gradient,
        .run = run_max_gradient,
        .decompose = pool_decompose,
        .gradient = TRANSPOSE_IS("MaxPoolGradGrad[...](orig_input, orig_output, g)"),
    },
    {
        .name = "tenon.rectified_max_pool_gradient",
        .inputs = "features: float32; orig_output: float32; grad: float32",
        .outputs = "output: float32",
        .attributes = POOL_WINDOW POOL_EXPLICIT_PADDING POOL_CHANNELS_LAST,
        .variant = &MAX_OF_RECTIFIED,
        .infer = infer_max_gradient,
        .prepare = prepare_max_gradient,
        .run = run_max_gradient,
    },
    {
        .name = "MaxPoolGradV2",
        .inputs = ORIGINALS "; ksize: int32; strides: int32",
        .outputs = "output: T",
        .attributes = POOL_PADDING POOL_FORMAT "; T: {reals} = float32",
        .variant = &MAX_2D_V2,
        .infer = infer_max_gradient,
        .prepare = prepare_max_gradient,
        .run = run_max_gradient,
        .decompose = pool_decompose,
        .gradient =
            TRANSPOSE_IS("MaxPoolGradGradV2[...](orig_input, orig_output, g, ksize, strides)"),
    },
    {
        .name = "MaxPool3DGrad",
        .inputs = "orig_input: TInput; orig_output: TInput; grad: T",
        .outputs = "output: T",
        .attributes = POOL_WINDOW_3D "; T: {float16, bfloat16, float32} = float32; "
                                     "TInput: {float16, bfloat16, float32} = float32",
        .variant = &MAX_3D,
        .infer = infer_max_gradient,
        .prepare = prepare_max_gradient_3d,
        .run = run_max_gradient_3d,
        .decompose = decompose_max_gradient_3d,
        .gradient = TRANSPOSE_IS("MaxPool3DGradGrad[...](orig_input, orig_output, g)"),
    },
    {
        .name = "MaxPoolGradWithArgmax",
        .inputs = "input: T; grad: T; argmax: Targmax",
        .outputs = "output: T",
        .attributes = POOL_WINDOW POOL_PADDING
        "include_batch_in_index: bool = false; Targmax: {int64}; T: {reals}",
        .variant = &MAX_2D,
        .infer = infer_max_gradient,
        .prepare = prepare_gradient_with_argmax,
        .run = run_gradient_with_argmax,
        .decompose = decompose_by_widening,
        .gradient = "input: zeros(input);"
                    "grad: include_batch_in_index ? GatherV2(flat(g), argmax, 0)"
                    "  : GatherV2[batch_dims=1](Reshape(g, [dim(g, 0), -1]), argmax, 1)",
    },
    {
        .name = "MaxPoolGradGrad",
        .inputs = ORIGINALS,
        .outputs = "output: T",
        .attributes = POOL_WINDOW POOL_PADDING POOL_FORMAT "; T: {reals}",
        .variant = &MAX_2D,
        .infer = infer_second_gradient,
        .prepare = prepare_search,
        .run = run_second_gradient,
        .decompose = pool_decompose,
        .gradient = TRANSPOSE_IS("MaxPoolGrad[...](orig_input, orig_output, g)"),
    },
    {
        .name = "MaxPoolGradGradV2",
        .inputs = ORIGINALS "; ksize: int32; strides: int32",
        .outputs = "output: T",
        .attributes = POOL_PADDING POOL_FORMAT "; T: {reals}",
        .variant = &MAX_2D_V2,
        .infer = infer_second_gradient,
        .prepare = prepare_search,
        .run = run_second_gradient,
        .decompose = pool_decompose,
        .gradient = TRANSPOSE_IS("MaxPoolGradV2[...](orig_input, orig_output, g, ksize, strides)"),
    },
    {
        .name = "MaxPool3DGradGrad",
        .inputs = ORIGINALS,
        .outputs = "output: T",
        .attributes = POOL_WINDOW_3D "; T: {reals}",
        .variant = &MAX_3D,
        .infer = infer_second_gradient,
        .prepare = prepare_search,
        .run = run_second_gradient,
        .decompose = pool_decompose,
        .gradient = TRANSPOSE_IS("MaxPool3DGrad[...](orig_input, orig_output, g)"),
    },
    {
        .name = "AvgPoolGrad",
        .inputs = "orig_input_shape: int32; grad: T",
        .outputs = "output: T",
        .attributes = POOL_WINDOW POOL_PADDING POOL_FORMAT "; T: {floats}",
        .variant = &AVERAGE_2D,
        .infer = infer_average_gradient,
        .prepare = prepare_average_gradient,
        .run = run_average_gradient,
        .decompose = pool_decompose,
        .gradient = "grad: AvgPool[...](g)",
    },
    {
        .name = "AvgPool3DGrad",
        .inputs = "orig_input_shape: int32; grad: T",
        .outputs = "output: T",
        .attributes = POOL_WINDOW_3D "; T: {floats}",
        .variant = &AVERAGE_3D,
        .infer = infer_average_gradient,
        .prepare = prepare_average_gradient,
        .run = run_average_gradient,
        .decompose = pool_decompose,
        .gradient = "grad: AvgPool3D[...](g)",
    },
};

REGISTER_OPS(records);

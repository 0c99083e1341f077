// Max pools and average pools.
#include <float.h>
#include <math.h>

#include "kernels/pool.h"
#include "kernels/reduce.h"
#include "kernels/window_search.h"
#include "kernels/window_sums.h"
#include "ops/device/work.h"
#include "ops/nn/pool_geometry.h"

static const PoolKind MAX_2D = {.rank = 2, .can_pool_channels = true, .operand_roles = "i"};
static const PoolKind MAX_2D_V2 = {
    .rank = 2, .ksize_operand = 1, .can_pool_channels = true, .operand_roles = "idd"};
static const PoolKind MAX_OF_ZERO_PADDED = {.rank = 2};
static const PoolKind MAX_OF_RECTIFIED = {.rank = 2};
static const PoolKind MAX_WITH_ARGMAX = {.rank = 2};
static const PoolKind MAX_3D = {.rank = 3, .operand_roles = "i"};
static const PoolKind AVERAGE_2D = {.rank = 2, .averages = true, .operand_roles = "i"};
static const PoolKind AVERAGE_3D = {.rank = 3, .averages = true, .operand_roles = "i"};

static Status infer_pool(Inference *inference) {
  PoolGeometry geometry;
  TRY(pool_geometry_infer(inference, infer_input(inference, 0), &geometry));
  for (int index = 0; index < inference->output_count; index++) {
    *infer_output(inference, index) = geometry.output;
  }
  return OK;
}

static bool is_tuned(const KernelCall *call) {
  return call->outputs[0].dtype == DTYPE_FLOAT32 && call->output_count == 1;
}

static Pool tuned_pool(const KernelCall *call, const Window *window) {
  const PoolKind *kind = call->record->variant;
  return (Pool){
      .window = window,
      .method = kind->averages                ? POOL_AVERAGE
                : kind == &MAX_OF_ZERO_PADDED ? POOL_MAX_OF_ZERO_PADDED
                                              : POOL_MAX,
      // TensorFlow's two kernels start from different values.
      .floor = kind->rank == 3 ? -INFINITY : -FLT_MAX,
      .input = call->inputs[0]->data,
      .output = call->outputs[0].data,
      .rectifies = kind == &MAX_OF_RECTIFIED,
  };
}

static Status prepare_pool(KernelCall *call) {
  const PoolKind *kind = call->record->variant;
  if (!is_tuned(call) && !kind->averages) {
    call->scratch_size = tensor_element_count(&call->outputs[0]) * sizeof(int64_t);
  }
  TRY(pool_geometry_prepare(call, &call->inputs[0]->shape));
  if (!call->device_work) {
    return OK;
  }
  Pool pool = tuned_pool(call, &((const PoolGeometry *)call->state)->window);
  GeneratedKernel kernel;
  TRY(generate_pool(&call->device_work->temporary, &pool, &kernel));
  return device_work_add_kernel(call, &kernel, NULL, NULL);
}

static void run_plain_average(const KernelCall *call, const Window *window) {
  const Tensor *output = &call->outputs[0];
  WindowSums sums = {window,
                     output->dtype,
                     .multiplier = 1,
                     .target = WINDOW_TARGET_OUTPUT,
                     .output = output->data,
                     .input = call->inputs[0]->data};
  window_sums_run(&sums, call->host->threads);
  window_divide_by_taps(window, output->dtype, output->data, output->data);
}

// Leaves the indices of the maxima in the scratch memory.
static void run_search(const KernelCall *call, const Window *window, SearchRule rule) {
  WindowSearch search = {window,
                         call->outputs[0].dtype,
                         rule,
                         call->inputs[0]->data,
                         .values = call->outputs[0].data,
                         .indices = call->scratch};
  window_search_run(&search, call->host->threads);
}

static Status run_pool(KernelCall *call) {
  const PoolKind *kind = call->record->variant;
  const PoolGeometry *geometry = call->state;
  if (geometry->pools_channels) {
    // Unlike a pool of pixels, TensorFlow's keeps negative infinity, and a NaN depending on its
    // place in the window. This keeps every NaN.
    size_t size = (size_t)geometry->window.width.size;
    reduce_rows_find(REDUCE_MAX,
                     call->outputs[0].dtype)(call->outputs[0].data, call->inputs[0]->data,
                                             tensor_element_count(&call->outputs[0]), size, size);
  } else if (is_tuned(call)) {
    Pool pool = tuned_pool(call, &geometry->window);
    pool_run(&pool, call->host->threads);
  } else if (kind->averages) {
    run_plain_average(call, &geometry->window);
  } else {
    run_search(call, &geometry->window, SEARCH_ABOVE_LOWEST);
  }
  return OK;
}

static Status run_pool_with_argmax(KernelCall *call) {
  const Window *window = &((const PoolGeometry *)call->state)->window;
  run_search(call, window, SEARCH_LARGEST);
  const int64_t *indices = call->scratch;
  int64_t image_size = window_input_pixels(window) * window->channels;
  bool includes_batch = attrs_get(call->attrs, "include_batch_in_index")->boolean;
  size_t count = tensor_element_count(&call->outputs[1]);
  for (size_t index = 0; index < count; index++) {
    tensor_set_integer(&call->outputs[1], index,
                       includes_batch ? indices[index] : indices[index] % image_size);
  }
  return OK;
}

// A MaxPool's own padding is passed over, while the zeros of a Pad before it can be the maximum.
static void lower_max_pool(Builder *builder, Op *op) {
  WindowSpec spec;
  if (op->results[0].fact.dtype != DTYPE_FLOAT32 ||
      attrs_get(op->attrs, "ksize")->list.items[3].integer != 1 ||
      !status_succeeded(window_spec_read(op->attrs, 2, STATUS_UNIMPLEMENTED, &spec)) ||
      spec.padding != PADDING_VALID || spec.is_channels_first) {
    return;
  }
  Value *image = window_look_through_pad(op_operand(op, 0), &spec);
  const Attr *ksize = attrs_get(op->attrs, "ksize");
  for (int index = 0; index < 2; index++) {
    if (!image ||
        MAX(spec.pads[index][0], spec.pads[index][1]) >= ksize->list.items[index + 1].integer) {
      return;
    }
  }
  Value *pooled =
      build(builder, "tenon.max_pool_of_zero_padded", VALUES(image),
            ATTRS({"ksize", *ksize}, {"strides", *attrs_get(op->attrs, "strides")},
                  {"explicit_paddings", window_pads_attr(builder_arena(builder), &spec)}));
  builder_replace(builder, op, VALUES(pooled));
}

#define MAX_POOL_FORMAT "data_format: {'NHWC', 'NCHW', 'NCHW_VECT_C'} = 'NHWC'"

static bool pools_pixels(const Op *op, const DeviceProperties *device) {
  (void)device;
  const PoolKind *kind = op->record->variant;
  if (!kind->ksize_operand) {
    return !kind->can_pool_channels || attrs_get(op->attrs, "ksize")->list.items[3].integer == 1;
  }
  const Tensor *sizes = value_constant(op_operand(op, kind->ksize_operand));
  return sizes && tensor_element_count(sizes) == 4 && tensor_get_integer(sizes, 3) == 1;
}

static const DeviceForm pool_form = {DRAWN_BY_WORK, .host_operands = ~1U,
                                     .dtypes = DTYPE_BIT(FLOAT32), .accepts = pools_pixels};

static const OpRecord records[] = {
    {
        .name = "MaxPool",
        .inputs = "input: T",
        .outputs = "output: T",
        .attributes = "T: {reals} = float32; " POOL_WINDOW POOL_EXPLICIT_PADDING MAX_POOL_FORMAT,
        .variant = &MAX_2D,
        .infer = infer_pool,
        .prepare = prepare_pool,
        .run = run_pool,
        .device = &pool_form,
        .decompose = pool_decompose,
        .lower = lower_max_pool,
        .gradient = "input: MaxPoolGrad[...](input, output, g)",
    },
    {
        .name = "tenon.max_pool_of_zero_padded",
        .inputs = "input: float32",
        .outputs = "output: float32",
        .attributes =
            POOL_WINDOW "padding: {'EXPLICIT'} = 'EXPLICIT'; explicit_paddings: list(int)",
        .variant = &MAX_OF_ZERO_PADDED,
        .infer = infer_pool,
        .prepare = prepare_pool,
        .run = run_pool,
        .device = &pool_form,
    },
    {
        .name = "tenon.rectified_max_pool",
        .inputs = "input: float32",
        .outputs = "output: float32",
        .attributes = POOL_WINDOW POOL_EXPLICIT_PADDING POOL_CHANNELS_LAST,
        .variant = &MAX_OF_RECTIFIED,
        .infer = infer_pool,
        .prepare = prepare_pool,
        .run = run_pool,
    },
    {
        .name = "MaxPoolV2",
        .inputs = "input: T; ksize: int32; strides: int32",
        .outputs = "output: T",
        .attributes = "T: {reals} = float32; " POOL_PADDING MAX_POOL_FORMAT,
        .variant = &MAX_2D_V2,
        .infer = infer_pool,
        .prepare = prepare_pool,
        .run = run_pool,
        .device = &pool_form,
        .decompose = pool_decompose,
        .gradient = "input: MaxPoolGradV2[...](input, output, g, ksize, strides)",
    },
    {
        .name = "MaxPoolWithArgmax",
        .inputs = "input: T",
        .outputs = "output: T; argmax: Targmax",
        .attributes = POOL_WINDOW "Targmax: {indices} = int64; " POOL_PADDING
                                  "include_batch_in_index: bool = false; T: {reals}",
        .variant = &MAX_WITH_ARGMAX,
        .infer = infer_pool,
        .prepare = prepare_pool,
        .run = run_pool_with_argmax,
        .decompose = pool_decompose,
        .gradient = "input: MaxPoolGradWithArgmax[...](input, g, argmax)",
    },
    {
        .name = "MaxPool3D",
        .inputs = "input: T",
        .outputs = "output: T",
        .attributes = POOL_WINDOW_3D "; T: {float16, bfloat16, float32}",
        .variant = &MAX_3D,
        .infer = infer_pool,
        .prepare = prepare_pool,
        .run = run_pool,
        .device = &pool_form,
        .decompose = pool_decompose,
        .gradient = "input: MaxPool3DGrad[...](input, output, g)",
    },
    {
        .name = "AvgPool",
        .inputs = "value: T",
        .outputs = "output: T",
        .attributes = POOL_WINDOW POOL_PADDING POOL_FORMAT "; T: {floats}",
        .variant = &AVERAGE_2D,
        .infer = infer_pool,
        .prepare = prepare_pool,
        .run = run_pool,
        .device = &pool_form,
        .decompose = pool_decompose,
        .gradient = "value: AvgPoolGrad[...](Shape(value), g)",
    },
    {
        .name = "AvgPool3D",
        .inputs = "input: T",
        .outputs = "output: T",
        .attributes = POOL_WINDOW_3D "; T: {floats}",
        .variant = &AVERAGE_3D,
        .infer = infer_pool,
        .prepare = prepare_pool,
        .run = run_pool,
        .device = &pool_form,
        .decompose = pool_decompose,
        .gradient = "input: AvgPool3DGrad[...](Shape(input), g)",
    },
};

REGISTER_OPS(records);

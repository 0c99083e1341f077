// The ops that fill a tensor of a given shape with random numbers.
#include <inttypes.h>

#include "ops/random/source.h"

static Status infer_draw(Inference *inference) {
  const RandomOp *op = inference->record->variant;
  TRY(random_source_infer(inference));
  if (op->distribution == DISTRIBUTION_RANGE) {
    TRY(infer_require_scalar(inference, inference->input_count - 2));
    TRY(infer_require_scalar(inference, inference->input_count - 1));
  }
  TRY(infer_require_shape(inference, 0, &SHAPE(DIM_UNKNOWN)));
  return infer_input_as_shape(inference, 0, 0, infer_output(inference, 0));
}

static Status read_range(const KernelCall *call, Draw *draw) {
  int64_t minimum = tensor_get_integer(call->inputs[call->input_count - 2], 0);
  int64_t limit = tensor_get_integer(call->inputs[call->input_count - 1], 0);
  if (minimum >= limit) {
    return status_invalid("minval (%" PRId64 ") must be less than maxval (%" PRId64 ")", minimum,
                          limit);
  }
  draw->minimum = (uint64_t)minimum;
  draw->range = (uint64_t)limit - (uint64_t)minimum;
  return OK;
}

static void draw_task(void *context, size_t begin, size_t end, int worker) {
  (void)worker;
  SIMD_SELECT(philox_kernels)->draw_groups(context, begin, end);
}

static Status run_draw(KernelCall *call) {
  const RandomOp *op = call->record->variant;
  Draw draw = {
      .distribution = op->distribution,
      .dtype = call->outputs[0].dtype,
      .output = call->outputs[0].data,
      .count = tensor_element_count(&call->outputs[0]),
  };
  if (draw.count == 0) {
    return OK;
  }
  if (draw.distribution == DISTRIBUTION_RANGE) {
    TRY(read_range(call, &draw));
  }
  TRY(random_source_take(call, draw.count * PHILOX_BLOCKS_PER_NUMBER, &draw.philox));
  size_t group_size = draw_group_size(&draw);
  const double group_nanoseconds = 2;
  parallel_for_ranges(call->host->threads, DIVIDE_UP(draw.count, group_size), group_nanoseconds,
                      draw_task, &draw);
  return OK;
}

#define DRAW(op_name, source, distribution)                                                        \
  .name = (op_name), .variant = &(const RandomOp){(source), 1, DISTRIBUTION_##distribution},       \
  .infer = infer_draw, .run = run_draw

#define FROM_STREAM(op_name, distribution, bounds, dtype_attribute, dtypes)                        \
  DRAW(op_name, SOURCE_STREAM, distribution),                                                      \
      .inputs = "shape: T" bounds, .outputs = "output: " dtype_attribute,                          \
      .attributes = STREAM_ATTRIBUTES dtype_attribute ": " dtypes "; T: {indices}",                \
      .traits = OP_READS_STATE, .prepare = random_stream_prepare

#define FROM_SEED(op_name, distribution, bounds, attribute_text)                                   \
  DRAW(op_name, SOURCE_SEED, distribution), .inputs = "shape: T; seed: Tseed" bounds,              \
                                            .outputs = "output: dtype",                            \
                                            .attributes = (attribute_text)

#define FROM_KEY(op_name, distribution, bounds, dtypes)                                            \
  DRAW(op_name, SOURCE_KEY, distribution),                                                         \
      .inputs = "shape: Tshape; " KEY_OPERANDS bounds, .outputs = "output: dtype",                 \
      .attributes = "dtype: " dtypes "; Tshape: {indices} = int32"

#define FLOATS "{floats} = float32"
#define WORDS "{indices, uint32, uint64} = uint64"
#define BOUNDS "; minval: dtype; maxval: dtype"
#define SEEDED_FLOATS "dtype: " FLOATS "; T: {indices} = int32; " SEED_ATTRIBUTE

static const OpRecord records[] = {
    {FROM_STREAM("RandomUniform", UNIFORM, "", "dtype", "{floats}")},
    {FROM_STREAM("RandomStandardNormal", NORMAL, "", "dtype", "{floats}")},
    {FROM_STREAM("TruncatedNormal", TRUNCATED_NORMAL, "", "dtype", "{floats}")},
    {FROM_STREAM("RandomUniformInt", RANGE, "; minval: Tout; maxval: Tout", "Tout", "{indices}")},

    {FROM_SEED("StatelessRandomUniform", UNIFORM, "", SEEDED_FLOATS)},
    {FROM_SEED("StatelessRandomNormal", NORMAL, "", SEEDED_FLOATS)},
    {FROM_SEED("StatelessTruncatedNormal", TRUNCATED_NORMAL, "", SEEDED_FLOATS)},
    {FROM_SEED("StatelessRandomUniformInt", RANGE, BOUNDS,
               "dtype: {indices}; T: {indices}; " SEED_ATTRIBUTE)},
    {FROM_SEED("StatelessRandomUniformFullInt", BITS, "",
               "dtype: " WORDS "; T: {indices} = int32; " SEED_ATTRIBUTE)},

    {FROM_KEY("StatelessRandomUniformV2", UNIFORM, "", FLOATS)},
    {FROM_KEY("StatelessRandomNormalV2", NORMAL, "", FLOATS)},
    {FROM_KEY("StatelessTruncatedNormalV2", TRUNCATED_NORMAL, "", FLOATS)},
    {FROM_KEY("StatelessRandomUniformIntV2", RANGE, BOUNDS, "{indices}")},
    {FROM_KEY("StatelessRandomUniformFullIntV2", BITS, "", WORDS)},
};

REGISTER_OPS(records);

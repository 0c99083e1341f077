// TensorFlow's fused LSTM and GRU ops.
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "ir/inference.h"
#include "kernels/gemm.h"
#include "kernels/lstm_cell.h"
#include "ops/widen.h"

// The operands of an LSTM, after the length that a sequence has first.
enum {
  LSTM_X,
  LSTM_CELL,
  LSTM_HIDDEN,
  LSTM_WEIGHTS,
  LSTM_PEEPHOLES,
  LSTM_BIAS = LSTM_PEEPHOLES + 3
};

typedef struct LstmKind {
  bool is_sequence;
  bool has_forget_gate_second;
} LstmKind;

static const LstmKind ONE_STEP = {0};
static const LstmKind SEQUENCE = {.is_sequence = true};
static const LstmKind SEQUENCE_V2 = {.is_sequence = true, .has_forget_gate_second = true};

static Status infer_lstm(Inference *inference) {
  const LstmKind *kind = inference->record->variant;
  int first = kind->is_sequence;
  Shape x;
  Shape state;
  if (kind->is_sequence) {
    TRY(infer_require_scalar(inference, 0));
  }
  TRY(infer_input_of_rank(inference, first + LSTM_X, first + 2, &x));
  TRY(infer_input_of_rank(inference, first + LSTM_CELL, 2, &state));
  int64_t units = state.dims[1];
  int64_t gates = dim_multiply(4, units);
  state.dims[0] = x.dims[first];
  TRY(infer_require_shape(inference, first + LSTM_CELL, &state));
  TRY(infer_require_shape(inference, first + LSTM_HIDDEN, &state));
  TRY(infer_require_shape(inference, first + LSTM_WEIGHTS,
                          &SHAPE(dim_add(x.dims[first + 1], units), gates)));
  for (int index = LSTM_PEEPHOLES; index < LSTM_BIAS; index++) {
    TRY(infer_require_shape(inference, first + index, &SHAPE(units)));
  }
  TRY(infer_require_shape(inference, first + LSTM_BIAS, &SHAPE(gates)));
  x.dims[first + 1] = units;
  for (int index = 0; index < inference->output_count; index++) {
    *infer_output(inference, index) = x;
  }
  return OK;
}

// The scratch memory holds the inputs' share of the gates for all steps, the hidden state's share
// for one step, and then what the products need.
typedef struct Lstm {
  size_t steps;
  size_t batch;
  size_t units;
  GemmPlan from_inputs;
  GemmPlan from_hidden;
  size_t hidden_share_offset;
  size_t gemm_offset;
} Lstm;

// Gives the bytes of the product.
static size_t plan_share(const KernelCall *call, size_t rows, size_t depth, GemmPlan *plan) {
  size_t gates = 4 * ((const Lstm *)call->state)->units;
  GemmShape shape = {
      .dtype = DTYPE_FLOAT32,
      .rows = rows,
      .columns = gates,
      .depth = depth,
      .a_row_stride = depth,
      .a_depth_stride = 1,
      .b_depth_stride = gates,
      .b_column_stride = 1,
      .c_row_stride = gates,
  };
  gemm_plan(&shape, call->host->threads, plan);
  return ROUND_UP(rows * gates * sizeof(float), MEMORY_ALIGNMENT);
}

static Status prepare_lstm(KernelCall *call) {
  TRY(require_widened(call->outputs[0].dtype));
  int first = ((const LstmKind *)call->record->variant)->is_sequence;
  Lstm *lstm = kernel_new_state(call, Lstm);
  TRY(arena_status(call->arena));
  const Shape *x = &call->inputs[first + LSTM_X]->shape;
  lstm->steps = (size_t)shape_product(x, 0, first);
  lstm->batch = (size_t)x->dims[first];
  lstm->units = (size_t)call->outputs[0].shape.dims[first + 1];
  lstm->hidden_share_offset =
      plan_share(call, lstm->steps * lstm->batch, (size_t)x->dims[first + 1], &lstm->from_inputs);
  lstm->gemm_offset =
      lstm->hidden_share_offset + plan_share(call, lstm->batch, lstm->units, &lstm->from_hidden);
  call->scratch_size =
      lstm->gemm_offset + MAX(lstm->from_inputs.scratch_size, lstm->from_hidden.scratch_size);
  return OK;
}

static LstmCell cell_of(const KernelCall *call) {
  const LstmKind *kind = call->record->variant;
  const Tensor *const *inputs = call->inputs + kind->is_sequence;
  LstmCell cell = {
      .units = ((const Lstm *)call->state)->units,
      .has_forget_gate_second = kind->has_forget_gate_second,
      .bias = inputs[LSTM_BIAS]->data,
      .forget_bias = (float)attrs_get(call->attrs, "forget_bias")->real,
      .clip = (float)attrs_get(call->attrs, "cell_clip")->real,
  };
  for (int index = 0; index < 3 && attrs_get(call->attrs, "use_peephole")->boolean; index++) {
    cell.peepholes[index] = inputs[LSTM_PEEPHOLES + index]->data;
  }
  return cell;
}

static void run_step(const KernelCall *call, const LstmCell *cell, size_t step) {
  const Lstm *lstm = call->state;
  const Tensor *const *inputs =
      call->inputs + ((const LstmKind *)call->record->variant)->is_sequence;
  size_t state_size = lstm->batch * lstm->units;
  const float *previous_cell = inputs[LSTM_CELL]->data;
  const float *previous_hidden = inputs[LSTM_HIDDEN]->data;
  if (step > 0) {
    previous_cell = (float *)call->outputs[LSTM_RESULT_CELL].data + (step - 1) * state_size;
    previous_hidden = (float *)call->outputs[LSTM_RESULT_HIDDEN].data + (step - 1) * state_size;
  }
  char *scratch = call->scratch;
  float *hidden_share = (float *)(scratch + lstm->hidden_share_offset);
  const float *weights = inputs[LSTM_WEIGHTS]->data;
  gemm_run(&lstm->from_hidden, call->host->threads, previous_hidden,
           weights + lstm->from_inputs.shape.depth * 4 * lstm->units, hidden_share, NULL,
           scratch + lstm->gemm_offset);
  for (size_t start = 0; start < state_size; start += lstm->units) {
    size_t position = step * state_size + start;
    float *results[LSTM_RESULT_COUNT];
    for (int index = 0; index < LSTM_RESULT_COUNT; index++) {
      results[index] = (float *)call->outputs[index].data + position;
    }
    lstm_cell_run(cell, (const float *)scratch + 4 * position, hidden_share + 4 * start,
                  previous_cell + start, results);
  }
}

static Status run_lstm(KernelCall *call) {
  const Lstm *lstm = call->state;
  int first = ((const LstmKind *)call->record->variant)->is_sequence;
  int64_t length = first ? tensor_get_integer(call->inputs[0], 0) : 1;
  if (length < 0 || (size_t)length > lstm->steps) {
    return status_invalid("seq_len_max must be from 0 to %zu, not %" PRId64, lstm->steps, length);
  }
  gemm_run(&lstm->from_inputs, call->host->threads, call->inputs[first + LSTM_X]->data,
           call->inputs[first + LSTM_WEIGHTS]->data, call->scratch, NULL,
           (char *)call->scratch + lstm->gemm_offset);
  LstmCell cell = cell_of(call);
  for (size_t step = 0; step < (size_t)length; step++) {
    TRY(kernel_check_cancelled(call));
    run_step(call, &cell, step);
  }
  size_t done = (size_t)length * lstm->batch * lstm->units * sizeof(float);
  for (int index = 0; index < LSTM_RESULT_COUNT; index++) {
    const Tensor *output = &call->outputs[index];
    memset((char *)output->data + done, 0, tensor_byte_size(output) - done);
  }
  return OK;
}

enum {
  GRU_X,
  GRU_HIDDEN,
  GRU_GATE_WEIGHTS,
  GRU_CANDIDATE_WEIGHTS,
  GRU_GATE_BIAS,
  GRU_CANDIDATE_BIAS
};

static Status infer_gru(Inference *inference) {
  Shape x;
  Shape state;
  TRY(infer_input_of_rank(inference, GRU_X, 2, &x));
  TRY(infer_input_of_rank(inference, GRU_HIDDEN, 2, &state));
  int64_t units = state.dims[1];
  int64_t depth = dim_add(x.dims[1], units);
  TRY(infer_require_shape(inference, GRU_HIDDEN, &SHAPE(x.dims[0], units)));
  TRY(infer_require_shape(inference, GRU_GATE_WEIGHTS, &SHAPE(depth, dim_multiply(2, units))));
  TRY(infer_require_shape(inference, GRU_CANDIDATE_WEIGHTS, &SHAPE(depth, units)));
  TRY(infer_require_shape(inference, GRU_GATE_BIAS, &SHAPE(dim_multiply(2, units))));
  TRY(infer_require_shape(inference, GRU_CANDIDATE_BIAS, &SHAPE(units)));
  for (int index = 0; index < inference->output_count; index++) {
    *infer_output(inference, index) = state;
  }
  return OK;
}

// activation([x, hidden] · weights + bias)
static Value *build_gru_layer(Builder *builder, const Op *op, Value *hidden, int weights, int bias,
                              const char *activation) {
  Value *axis = build_scalar(builder, DTYPE_INT32, 1);
  Value *both = build(builder, "ConcatV2", VALUES(op_operand(op, GRU_X), hidden, axis), NO_ATTRS);
  Value *sums = build(builder, "MatMul", VALUES(both, op_operand(op, weights)), NO_ATTRS);
  sums = build(builder, "BiasAdd", VALUES(sums, op_operand(op, bias)), NO_ATTRS);
  return build(builder, activation, VALUES(sums), NO_ATTRS);
}

static void decompose_gru(Builder *builder, Op *op) {
  Value *previous = op_operand(op, GRU_HIDDEN);
  Value *gates = build_gru_layer(builder, op, previous, GRU_GATE_WEIGHTS, GRU_GATE_BIAS, "Sigmoid");
  Op *split = build_op(builder, "Split", VALUES(build_scalar(builder, DTYPE_INT32, 1), gates),
                       ATTRS({"num_split", attr_integer(2)}));
  if (!split) {
    return;
  }
  Value *reset = &split->results[0];
  Value *update = &split->results[1];
  Value *kept = build(builder, "Mul", VALUES(previous, reset), NO_ATTRS);
  Value *candidate =
      build_gru_layer(builder, op, kept, GRU_CANDIDATE_WEIGHTS, GRU_CANDIDATE_BIAS, "Tanh");
  Value *difference = build(builder, "Sub", VALUES(previous, candidate), NO_ATTRS);
  Value *retained = build(builder, "Mul", VALUES(update, difference), NO_ATTRS);
  Value *hidden = build(builder, "AddV2", VALUES(retained, candidate), NO_ATTRS);
  builder_replace(builder, op, VALUES(reset, update, candidate, hidden));
}

#define LSTM_INPUTS "x: T; cs_prev: T; h_prev: T; w: T; wci: T; wcf: T; wco: T; b: T"
#define LSTM_OUTPUTS "i: T; cs: T; f: T; o: T; ci: T; co: T; h: T"
#define LSTM_ATTRIBUTES "use_peephole: bool = false; T: {float16, float32}"

static const OpRecord records[] = {
    {
        .name = "LSTMBlockCell",
        .inputs = LSTM_INPUTS,
        .outputs = LSTM_OUTPUTS,
        .attributes = "forget_bias: float = 1.0; cell_clip: float = 3.0; " LSTM_ATTRIBUTES,
        .variant = &ONE_STEP,
        .infer = infer_lstm,
        .prepare = prepare_lstm,
        .run = run_lstm,
        .decompose = decompose_by_widening,
    },
    {
        .name = "BlockLSTM",
        .inputs = "seq_len_max: int64; " LSTM_INPUTS,
        .outputs = LSTM_OUTPUTS,
        .attributes = "forget_bias: float = 1.0; cell_clip: float = 3.0; " LSTM_ATTRIBUTES,
        .variant = &SEQUENCE,
        .infer = infer_lstm,
        .prepare = prepare_lstm,
        .run = run_lstm,
        .decompose = decompose_by_widening,
    },
    {
        .name = "BlockLSTMV2",
        .inputs = "seq_len_max: int64; " LSTM_INPUTS,
        .outputs = LSTM_OUTPUTS,
        .attributes = "cell_clip: float = 0.0; " LSTM_ATTRIBUTES,
        .variant = &SEQUENCE_V2,
        .infer = infer_lstm,
        .prepare = prepare_lstm,
        .run = run_lstm,
        .decompose = decompose_by_widening,
    },
    {
        .name = "GRUBlockCell",
        .inputs = "x: T; h_prev: T; w_ru: T; w_c: T; b_ru: T; b_c: T",
        .outputs = "r: T; u: T; c: T; h: T",
        .attributes = "T: {float32}",
        .infer = infer_gru,
        .decompose = decompose_gru,
    },
};

REGISTER_OPS(records);

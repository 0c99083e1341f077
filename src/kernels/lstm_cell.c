// The gates of an LSTM cell, for one step of one sequence.
#include "kernels/lstm_cell.h"

#include "kernels/vector_math.h"

typedef struct Gate {
  size_t position; // Among the four.
  MathFunction activation;
  float extra_bias;
  const float *peephole; // NULL, or the weights of `state`.
  const float *state;
} Gate;

static void compute_gate(const LstmCell *cell, const float *input_share, const float *hidden_share,
                         Gate gate, float *result) {
  for (size_t unit = 0; unit < cell->units; unit++) {
    size_t column = gate.position * cell->units + unit;
    float sum = input_share[column] + hidden_share[column] + cell->bias[column] + gate.extra_bias;
    result[unit] = gate.peephole ? sum + gate.peephole[unit] * gate.state[unit] : sum;
  }
  vector_math_find(gate.activation, DTYPE_FLOAT32)(result, result, NULL, NULL, cell->units);
}

void lstm_cell_run(const LstmCell *cell, const float *input_share, const float *hidden_share,
                   const float *previous_cell, float *const results[LSTM_RESULT_COUNT]) {
  float *input = results[LSTM_RESULT_INPUT_GATE];
  float *forget = results[LSTM_RESULT_FORGET_GATE];
  float *output = results[LSTM_RESULT_OUTPUT_GATE];
  float *candidate = results[LSTM_RESULT_CANDIDATE];
  float *state = results[LSTM_RESULT_CELL];
  float *squashed = results[LSTM_RESULT_SQUASHED_CELL];
  size_t forget_position = cell->has_forget_gate_second ? 1 : 2;
  compute_gate(cell, input_share, hidden_share,
               (Gate){0, MATH_SIGMOID, 0, cell->peepholes[0], previous_cell}, input);
  compute_gate(
      cell, input_share, hidden_share,
      (Gate){forget_position, MATH_SIGMOID, cell->forget_bias, cell->peepholes[1], previous_cell},
      forget);
  compute_gate(cell, input_share, hidden_share,
               (Gate){.position = 3 - forget_position, .activation = MATH_TANH}, candidate);
  for (size_t unit = 0; unit < cell->units; unit++) {
    float next = candidate[unit] * input[unit] + previous_cell[unit] * forget[unit];
    state[unit] = cell->clip > 0 ? MAX(-cell->clip, MIN(cell->clip, next)) : next;
  }
  compute_gate(cell, input_share, hidden_share,
               (Gate){3, MATH_SIGMOID, 0, cell->peepholes[2], state}, output);
  vector_math_find(MATH_TANH, DTYPE_FLOAT32)(squashed, state, NULL, NULL, cell->units);
  for (size_t unit = 0; unit < cell->units; unit++) {
    results[LSTM_RESULT_HIDDEN][unit] = squashed[unit] * output[unit];
  }
}

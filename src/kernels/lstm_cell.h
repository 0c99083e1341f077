// The gates of an LSTM cell, for one step of one sequence.
#pragma once

#include "base/macros.h"

typedef struct LstmCell {
  size_t units;
  // The gates' columns are input, candidate, forget, output; or with the middle two swapped.
  bool has_forget_gate_second;
  const float *bias;
  const float *peepholes[3]; // Of the input, forget and output gates; or NULL.
  float forget_bias;
  float clip; // Bounds the size of the cell's state, if it is positive.
} LstmCell;

// In the order of TensorFlow's outputs.
typedef enum LstmResult {
  LSTM_RESULT_INPUT_GATE,
  LSTM_RESULT_CELL,
  LSTM_RESULT_FORGET_GATE,
  LSTM_RESULT_OUTPUT_GATE,
  LSTM_RESULT_CANDIDATE,
  LSTM_RESULT_SQUASHED_CELL,
  LSTM_RESULT_HIDDEN,
  LSTM_RESULT_COUNT,
} LstmResult;

// The two shares are the products of the input and of the hidden state with their weights.
void lstm_cell_run(const LstmCell *cell, const float *input_share, const float *hidden_share,
                   const float *previous_cell, float *const results[LSTM_RESULT_COUNT]);

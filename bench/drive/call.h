// One recorded call of a model: its inputs, and the outputs that TensorFlow gave (see cases.py).
#pragma once

#include "library.h"

enum { CALL_MAX_TENSORS = 64 };

typedef struct Side {
  int count;
  TF_Output ports[CALL_MAX_TENSORS];
  TF_Tensor *tensors[CALL_MAX_TENSORS];
} Side;

typedef struct Call {
  Side inputs;
  Side outputs;
  size_t byte_count; // Of all the tensors' files.
} Call;

// Reads the call that tensors.txt in the current folder lists.
void call_read(const Library *tf, TF_Graph *graph, Call *call);

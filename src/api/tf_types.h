// What stands behind the handles of TensorFlow's C API, for the files that implement it.
#pragma once

#include "formats/graph.h"
#include "tensorflow/c/c_api.h"

struct TSL_Status {
  Status status;
};

// Moves `result` into `status`, and gives whether it is a success.
static inline bool tf_status_set(TF_Status *status, Status result) {
  if (failed(status->status)) {
    status_free(status->status);
  }
  status->status = result;
  return !failed(result);
}

struct TF_Tensor {
  Tensor tensor;
  size_t spare_size; // What its maker gave beyond the bytes that the elements need.
  bool is_foreign;   // The memory came through TF_NewTensor.
};

// Takes over the reference of `tensor`, even when it gives NULL because memory ran out.
TF_Tensor *tf_tensor_adopt(Tensor *tensor);

// Puts a copy of `bytes` into an empty buffer.
Status tf_buffer_fill(TF_Buffer *buffer, Text bytes);

// Whether all the strings of a tensor hold their bytes themselves, as the runtime expects.
bool tf_strings_are_owned(const Tensor *tensor);

// A TF_Graph is a Graph, a TF_Operation a GraphNode, and a TF_Output a GraphPort.
static inline Graph *graph_of(TF_Graph *graph) {
  return (Graph *)graph;
}

static inline GraphNode *node_of(TF_Operation *operation) {
  return (GraphNode *)operation;
}

static inline GraphPort port_of(TF_Output output) {
  return (GraphPort){node_of(output.oper), output.index};
}

_Static_assert(sizeof(TF_Output) == sizeof(GraphPort) &&
                   offsetof(TF_Output, index) == offsetof(GraphPort, index),
               "arrays of TF_Output are read as arrays of GraphPort");

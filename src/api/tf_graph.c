// TensorFlow's C API: importing, exporting and searching graphs.
#include "api/tf_types.h"
#include "base/memory.h"

struct TF_ImportGraphDefOptions {
  Arena arena;
  const char *prefix;
};

TF_Graph *TF_NewGraph(void) {
  Graph *graph = NULL;
  status_free(graph_new(&graph));
  return (TF_Graph *)graph;
}

void TF_DeleteGraph(TF_Graph *graph) {
  if (graph) {
    graph_release(graph_of(graph));
  }
}

TF_ImportGraphDefOptions *TF_NewImportGraphDefOptions(void) {
  return memory_new(TF_ImportGraphDefOptions);
}

void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions *options) {
  if (options) {
    arena_free(&options->arena);
    memory_free(options);
  }
}

void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions *options, const char *prefix) {
  options->prefix = text_copy(&options->arena, text_from(prefix));
}

static Status import(Graph *graph, Text graph_def, const TF_ImportGraphDefOptions *options) {
  if (!options) {
    return graph_import(graph, graph_def, NULL);
  }
  TRY(arena_status(&options->arena));
  return graph_import(graph, graph_def, options->prefix);
}

void TF_GraphImportGraphDef(TF_Graph *graph, const TF_Buffer *graph_def,
                            const TF_ImportGraphDefOptions *options, TF_Status *status) {
  Text bytes = {graph_def->data, graph_def->length};
  tf_status_set(status, import(graph_of(graph), bytes, options));
}

void TF_GraphToGraphDef(TF_Graph *graph, TF_Buffer *graph_def, TF_Status *status) {
  Arena arena = {0};
  Text bytes = {0};
  if (tf_status_set(status, graph_export(graph_of(graph), &arena, &bytes))) {
    tf_status_set(status, tf_buffer_fill(graph_def, bytes));
  }
  arena_free(&arena);
}

TF_Operation *TF_GraphOperationByName(TF_Graph *graph, const char *name) {
  return (TF_Operation *)graph_find_node(graph_of(graph), text_from(name));
}

TF_Operation *TF_GraphNextOperation(TF_Graph *graph, size_t *position) {
  if (*position >= graph_node_count(graph_of(graph))) {
    return NULL;
  }
  return (TF_Operation *)graph_node_at(graph_of(graph), (*position)++);
}

static Status output_shape(TF_Graph *graph, TF_Output output, Shape *shape) {
  if (!output.oper || graph_node_graph(node_of(output.oper)) != graph_of(graph)) {
    return status_invalid("the operation is not one of this graph");
  }
  DType dtype = DTYPE_INVALID;
  return graph_port_type(port_of(output), &dtype, shape);
}

int TF_GraphGetTensorNumDims(TF_Graph *graph, TF_Output output, TF_Status *status) {
  Shape shape = SHAPE_UNRANKED;
  return tf_status_set(status, output_shape(graph, output, &shape)) ? shape.rank : RANK_UNKNOWN;
}

void TF_GraphGetTensorShape(TF_Graph *graph, TF_Output output, int64_t *dims, int rank,
                            TF_Status *status) {
  Shape shape = SHAPE_UNRANKED;
  if (!tf_status_set(status, output_shape(graph, output, &shape))) {
    return;
  }
  if (rank != shape.rank) {
    tf_status_set(status,
                  status_invalid("'%s:%d' has rank %d, not %d", TF_OperationName(output.oper),
                                 output.index, shape.rank, rank));
    return;
  }
  for (int axis = 0; axis < rank; axis++) {
    dims[axis] = MAX(shape.dims[axis], DIM_UNKNOWN);
  }
}

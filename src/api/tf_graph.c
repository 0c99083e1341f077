// TensorFlow's C API: importing, exporting and searching graphs.
#include "api/tf_types.h"
#include "base/memory.h"

struct TF_ImportGraphDefOptions {
  Arena arena;
  const char *prefix;
};

TF_Graph *TF_NewGraph(void) {
  TF_Graph *graph = memory_new(TF_Graph);
  if (!graph || !status_succeeded(graph_new(&graph->graph))) {
    memory_free(graph);
    return NULL;
  }
  pthread_mutex_init(&graph->lock, NULL);
  return graph;
}

void TF_DeleteGraph(TF_Graph *graph) {
  if (graph) {
    graph_release(graph->graph);
    pthread_mutex_destroy(&graph->lock);
    arena_free(&graph->shapes.arena);
    memory_free(graph);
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
  tf_status_set(status, import(graph->graph, bytes, options));
}

void TF_GraphToGraphDef(TF_Graph *graph, TF_Buffer *graph_def, TF_Status *status) {
  Arena arena = {0};
  Text bytes = {0};
  if (tf_status_set(status, graph_export(graph->graph, &arena, &bytes))) {
    tf_status_set(status, tf_buffer_fill(graph_def, bytes));
  }
  arena_free(&arena);
}

TF_Operation *TF_GraphOperationByName(TF_Graph *graph, const char *name) {
  return (TF_Operation *)graph_find_node(graph->graph, text_from(name));
}

TF_Operation *TF_GraphNextOperation(TF_Graph *graph, size_t *position) {
  if (*position >= graph_node_count(graph->graph)) {
    return NULL;
  }
  return (TF_Operation *)graph_node_at(graph->graph, (*position)++);
}

// TensorFlow's C API: the shapes of outputs, as the graph declares them or else as inferred.
#include "api/tf_types.h"
#include "base/vector.h"
#include "formats/graph_to_ir.h"

// Has the request feed every placeholder a value of its declared type.
static Status feed_placeholders(Graph *graph, Arena *arena, GraphRequest *request,
                                const Fact **feed_facts) {
  Vector(GraphPort) feeds = {0};
  Vector(Fact) facts = {0};
  for (size_t i = 0; i < graph_node_count(graph); i++) {
    GraphPort port = {graph_node_at(graph, i), 0};
    if (text_starts_with(text_from(graph_node_op_name(port.node)), "Placeholder")) {
      Fact fact = {0};
      TRY(graph_port_type(port, &fact.dtype, &fact.shape));
      vector_push(arena, &feeds, port);
      vector_push(arena, &facts, fact);
    }
  }
  request->feeds = feeds.items;
  request->feed_count = (int)feeds.count;
  *feed_facts = facts.items;
  return arena_status(arena);
}

// Building the IR of some ports applies the shape rules of all that leads up to them.
static Status infer_shapes(Graph *graph, const GraphPort *ports, size_t count, Shape *shapes) {
  Module *module = NULL;
  TRY(module_new(&module));
  GraphRequest request = {.fetches = ports, .fetch_count = (int)count};
  Region *region = NULL;
  const Fact *feed_facts = NULL;
  Status status = feed_placeholders(graph, &module->arena, &request, &feed_facts);
  if (!failed(status)) {
    status = graph_to_ir(graph, &request, feed_facts, module, &region);
  }
  for (size_t i = 0; i < count && !failed(status); i++) {
    shapes[i] = op_operand(region->last, (int)i)->fact.shape;
  }
  module_free(module);
  return status;
}

// Clients ask about one output after another, so all are inferred at once.
static Status fill_table(Graph *graph, ShapeTable *table) {
  arena_free(&table->arena);
  size_t node_count = graph_node_count(graph);
  Vector(GraphPort) ports = {0};
  table->starts = arena_new_array(&table->arena, size_t, node_count + 1);
  TRY(arena_status(&table->arena));
  for (size_t i = 0; i < node_count; i++) {
    GraphNode *node = graph_node_at(graph, i);
    int output_count = graph_node_output_count(node);
    for (int index = 0; index < output_count; index++) {
      vector_push(&table->arena, &ports, (GraphPort){node, index});
    }
    table->starts[i + 1] = ports.count;
  }
  table->shapes = arena_new_array(&table->arena, Shape, ports.count);
  TRY(arena_status(&table->arena));
  return infer_shapes(graph, ports.items, ports.count, table->shapes);
}

// Gives false if something in the graph, such as a TF1 loop, stands in the way of a table.
static bool look_up(Graph *graph, ShapeTable *table, GraphPort port, Shape *shape) {
  if (table->node_count != graph_node_count(graph)) {
    table->node_count = graph_node_count(graph);
    table->is_filled = status_succeeded(fill_table(graph, table));
  }
  if (!table->is_filled) {
    return false;
  }
  const size_t *start = &table->starts[graph_node_position(port.node)];
  if ((size_t)port.index < start[1] - start[0]) {
    *shape = table->shapes[start[0] + (size_t)port.index];
  }
  return true;
}

static Status output_shape(TF_Graph *graph, GraphPort port, Shape *shape) {
  if (!port.node || graph_node_graph(port.node) != graph->graph) {
    return status_invalid("the operation is not one of this graph");
  }
  DType dtype = DTYPE_INVALID;
  TRY(graph_port_type(port, &dtype, shape));
  if (shape_has_rank(shape)) {
    return OK;
  }
  pthread_mutex_lock(&graph->lock);
  bool is_answered = look_up(graph->graph, &graph->shapes, port, shape);
  pthread_mutex_unlock(&graph->lock);
  if (!is_answered) {
    // What cannot be inferred stays unknown.
    status_free(infer_shapes(graph->graph, &port, 1, shape));
  }
  return OK;
}

int TF_GraphGetTensorNumDims(TF_Graph *graph, TF_Output output, TF_Status *status) {
  Shape shape = SHAPE_UNRANKED;
  return tf_status_set(status, output_shape(graph, port_of(output), &shape)) ? shape.rank
                                                                             : RANK_UNKNOWN;
}

void TF_GraphGetTensorShape(TF_Graph *graph, TF_Output output, int64_t *dims, int rank,
                            TF_Status *status) {
  Shape shape = SHAPE_UNRANKED;
  if (!tf_status_set(status, output_shape(graph, port_of(output), &shape))) {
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

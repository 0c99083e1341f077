// Graphs, and the way from one node to another.
#include "formats/graph.h"

#include <limits.h>

#include "base/memory.h"
#include "formats/node.h"

static void graph_destroy(Object *object) {
  Graph *graph = (Graph *)object;
  arena_free(&graph->arena);
  memory_free(graph);
}

Status graph_new(Graph **graph) {
  static const ObjectClass graph_class = {"graph", graph_destroy};
  *graph = object_new(Graph, &graph_class);
  if (!*graph) {
    return status_out_of_memory();
  }
  (*graph)->producer_version = INT_MAX;
  return OK;
}

Graph *graph_retain(Graph *graph) {
  return (Graph *)object_retain((Object *)graph);
}

void graph_release(Graph *graph) {
  object_release((Object *)graph);
}

const Composites *graph_composites(const Graph *graph) {
  return graph->composites;
}

GraphNode *graph_find_node(const Graph *graph, Text name) {
  return map_find(&graph->nodes_by_name, name);
}

Status graph_find_port(const Graph *graph, Text name, GraphPort *port) {
  Text node_name = port_name_split(name, &port->index);
  port->node = graph_find_node(graph, node_name);
  if (!port->node) {
    return status_new(STATUS_NOT_FOUND, "the graph has no node '%.*s'", TEXT_ARGUMENTS(node_name));
  }
  return OK;
}

Text graph_find_function(const Graph *graph, Text name) {
  const Text *function_def = map_find(&graph->functions.by_name, name);
  return function_def ? *function_def : (Text){0};
}

bool graph_lists_op(const Graph *graph, const char *op_name) {
  return map_find(&graph->op_defs.by_name, text_from(op_name)) != NULL;
}

void graph_set_op_def_finder(Graph *graph, OpDefFinder *find) {
  atomic_store(&graph->find_op_def, find);
}

size_t graph_node_count(const Graph *graph) {
  return graph->nodes.count;
}

GraphNode *graph_node_at(const Graph *graph, size_t index) {
  return index < graph->nodes.count ? graph->nodes.items[index] : NULL;
}

const char *graph_node_name(const GraphNode *node) {
  return node->name;
}

const char *graph_node_op_name(const GraphNode *node) {
  return node->op_name;
}

const char *graph_node_device(const GraphNode *node) {
  return node->device;
}

Graph *graph_node_graph(const GraphNode *node) {
  return node->graph;
}

size_t graph_node_position(const GraphNode *node) {
  return node->position;
}

int graph_node_input_count(const GraphNode *node) {
  return node->input_count;
}

GraphPort graph_node_input(const GraphNode *node, int index) {
  return node->edges[index].source;
}

int graph_node_control_input_count(const GraphNode *node) {
  return node->edge_count - node->input_count;
}

GraphNode *graph_node_control_input(const GraphNode *node, int index) {
  return node->edges[node->input_count + index].source.node;
}

int graph_port_consumers(GraphPort port, GraphPort *consumers, int capacity) {
  int count = 0;
  for (const GraphEdge *edge = port.node->first_use; edge; edge = edge->next_from_source) {
    if (edge->source.index == port.index && count++ < capacity) {
      consumers[count - 1] = (GraphPort){edge->user, (int)(edge - edge->user->edges)};
    }
  }
  return count;
}

int graph_node_control_outputs(const GraphNode *node, GraphNode **outputs, int capacity) {
  int count = 0;
  for (const GraphEdge *edge = node->first_use; edge; edge = edge->next_from_source) {
    if (edge->source.index == PORT_CONTROL && count++ < capacity) {
      outputs[count - 1] = edge->user;
    }
  }
  return count;
}

// A TensorFlow graph as the user gave it: named nodes, their edges, and a library of functions.
// Nodes are only ever added, and attributes and functions stay encoded until they are needed.
#pragma once

#include "tensor/attribute.h"

typedef struct Graph Graph;
typedef struct GraphNode GraphNode;

// One output of a node. Laid out as TF_Output.
typedef struct GraphPort {
  GraphNode *node;
  int index;
} GraphPort;

// What a run feeds, what it fetches, and which nodes it runs for their effects.
typedef struct GraphRequest {
  const GraphPort *feeds;
  int feed_count;
  const GraphPort *fetches;
  int fetch_count;
  GraphNode *const *targets;
  int target_count;
} GraphRequest;

Status graph_new(Graph **graph);
Graph *graph_retain(Graph *graph);
void graph_release(Graph *graph);

// Adds the nodes and functions of a serialised GraphDef, all or none. The bytes are copied.
// `prefix` may be NULL. An op that Tenon lacks is not an error here.
Status graph_import(Graph *graph, Text graph_def, const char *prefix);

// NULL if there is none.
GraphNode *graph_find_node(const Graph *graph, Text name);

// Takes "node" or "node:index".
Status graph_find_port(const Graph *graph, Text name, GraphPort *port);

// In the order of adding.
size_t graph_node_count(const Graph *graph);
GraphNode *graph_node_at(const Graph *graph, size_t index);

const char *graph_node_name(const GraphNode *node);
const char *graph_node_op_name(const GraphNode *node);

// A port's dtype, and the shape that the graph declares for it (a placeholder's, say), unranked if
// it declares none. The dtype is DTYPE_INVALID where an op that Tenon lacks decides it.
// OUT_OF_RANGE if the node has no such output.
Status graph_port_type(GraphPort port, DType *dtype, Shape *shape);

// The conversion to IR that graphs and functions share.
#pragma once

#include "formats/node.h"
#include "ir/ir.h"

// Fills `region`, which has an argument for each feed. `nodes` are in order of position, and
// include all that `request` names.
Status nodes_to_ir(GraphNode *const *nodes, size_t node_count, const GraphRequest *request,
                   Region *region);

// A FunctionLoader whose source is a graph.
Status function_to_ir(void *graph, Module *module, const char *name, Region **body);

// Adding a GraphDef to a graph. Everything is checked, and room is made, before anything is added.
#include <string.h>

#include "formats/node.h"
#include "formats/op_def.h"
#include "proto/wire.h"

enum { OP_LIST_OP = 1 };

// One GraphDef on its way in.
typedef struct Import {
  Graph *graph;
  Arena *storage;
  NodeList list;
  Definitions functions;
  Definitions op_defs;
  int producer_version;
} Import;

static Text function_name(Text function_def) {
  return op_def_name(function_def_signature(function_def));
}

// Gathers the definitions that neither the graph nor the import has yet.
static Status gather_functions(Import *import, Text library) {
  Arena *scratch = import->list.scratch;
  Wire wire = wire_open(library);
  for (WireField field; wire_next(&wire, &field);) {
    if (field.number != LIBRARY_FUNCTION) {
      continue;
    }
    Text name = function_name(field.bytes);
    const Text *known = map_find(&import->graph->functions.by_name, name);
    known = known ? known : map_find(&import->functions.by_name, name);
    if (name.size == 0) {
      return status_invalid("a function in the library has no name");
    }
    if (known && !text_equal(*known, field.bytes)) {
      return status_invalid("there are two different functions named '%.*s'", TEXT_ARGUMENTS(name));
    }
    Text *kept = known ? NULL : arena_copy(import->storage, &field.bytes, 1, sizeof(Text));
    if (kept) {
      map_put(scratch, &import->functions.by_name, name, kept);
      vector_push(scratch, &import->functions.in_order, *kept);
    }
  }
  return wire_status(&wire, "function library");
}

static Status gather_op_defs(Import *import, Text op_list) {
  Arena *scratch = import->list.scratch;
  Wire wire = wire_open(op_list);
  for (WireField field; wire_next(&wire, &field);) {
    Text *kept = arena_copy(import->storage, &field.bytes, 1, sizeof(Text));
    if (kept && field.number == OP_LIST_OP) {
      map_put(scratch, &import->op_defs.by_name, op_def_name(*kept), kept);
      vector_push(scratch, &import->op_defs.in_order, *kept);
    }
  }
  return wire_status(&wire, "list of ops");
}

static Status read_surroundings(Import *import, Text graph_def) {
  Wire wire = wire_open(graph_def);
  for (WireField field; wire_next(&wire, &field);) {
    if (field.number == GRAPH_LIBRARY) {
      TRY(gather_functions(import, field.bytes));
    } else if (field.number == GRAPH_VERSIONS) {
      Wire producer = wire_open(wire_find(field.bytes, VERSIONS_PRODUCER));
      import->producer_version = (int)(wire_take_varint(&producer) & INT32_MAX);
    }
  }
  return wire_status(&wire, "GraphDef");
}

static Status find_port(void *list, Text name, GraphPort *port) {
  port->node = map_find(&((NodeList *)list)->by_name, port_name_split(name, &port->index));
  return OK;
}

// The first output is left to the conversion to IR, which decodes the node anyway.
static Status check_used_outputs(const GraphNode *node) {
  if (node->used_output_count > 1 && node->used_output_count > graph_node_output_count(node)) {
    return status_invalid("output %d of node '%s' is used, but it has only %d",
                          node->used_output_count - 1, node->name, graph_node_output_count(node));
  }
  return OK;
}

static Status settle_nodes(Import *import, const char *prefix) {
  Text scope = text_from(prefix ? prefix : "");
  scope.size -= text_ends_with(scope, "/");
  if (scope.size > 0 && graph_find_node(import->graph, scope)) {
    return status_invalid("the prefix '%s' is the name of a node in the graph", prefix);
  }
  for (size_t i = 0; i < import->list.nodes.count; i++) {
    GraphNode *node = import->list.nodes.items[i];
    node->producer_version = import->producer_version;
    TRY(check_used_outputs(node));
    if (scope.size > 0) {
      node->name = arena_format(import->storage, "%.*s/%s", TEXT_ARGUMENTS(scope), node->name);
      TRY(arena_status(import->storage));
    }
    if (graph_find_node(import->graph, text_from(node->name))) {
      return status_invalid("the graph already has a node named '%s'", node->name);
    }
  }
  return OK;
}

static bool reserve_definitions(Arena *arena, Definitions *target, const Definitions *added) {
  return map_reserve(arena, &target->by_name, added->in_order.count) &&
         vector_reserve(arena, &target->in_order, added->in_order.count);
}

static void add_definitions(Arena *arena, Definitions *target, const Definitions *added,
                            Text (*name_of)(Text definition)) {
  for (size_t i = 0; i < added->in_order.count; i++) {
    Text name = name_of(added->in_order.items[i]);
    map_put(arena, &target->by_name, name, map_find(&added->by_name, name));
    vector_push(arena, &target->in_order, added->in_order.items[i]);
  }
}

static void free_storage(void *storage) {
  arena_free(storage);
}

static Status commit(Import *import) {
  Graph *graph = import->graph;
  Arena *arena = &graph->arena;
  size_t node_count = import->list.nodes.count;
  Arena *kept = arena_new(arena, Arena);
  if (!kept || !map_reserve(arena, &graph->nodes_by_name, node_count) ||
      !vector_reserve(arena, &graph->nodes, node_count) ||
      !reserve_definitions(arena, &graph->functions, &import->functions) ||
      !reserve_definitions(arena, &graph->op_defs, &import->op_defs)) {
    return status_out_of_memory();
  }
  TRY(arena_adopt(arena, kept, free_storage));
  *kept = *import->storage;
  *import->storage = (Arena){0};
  for (size_t i = 0; i < node_count; i++) {
    GraphNode *node = import->list.nodes.items[i];
    node->position = graph->nodes.count;
    map_put(arena, &graph->nodes_by_name, text_from(node->name), node);
    vector_push(arena, &graph->nodes, node);
  }
  add_definitions(arena, &graph->functions, &import->functions, function_name);
  add_definitions(arena, &graph->op_defs, &import->op_defs, op_def_name);
  graph->producer_version = MIN(graph->producer_version, import->producer_version);
  return OK;
}

static Status run_import(Import *import, Text graph_def, Text op_list, const char *prefix) {
  TRY(read_surroundings(import, graph_def));
  TRY(gather_op_defs(import, op_list));
  TRY(node_list_parse(&import->list, graph_def, GRAPH_NODE));
  TRY(node_list_connect(&import->list, find_port, &import->list));
  TRY(node_list_sort(&import->list));
  TRY(settle_nodes(import, prefix));
  TRY(arena_status(import->storage));
  return commit(import);
}

Status graph_import_from(Graph *graph, Arena *storage, Text graph_def, Text op_list,
                         const char *prefix) {
  Arena scratch = {0};
  Import import = {.graph = graph,
                   .storage = storage,
                   .list = {.graph = graph, .arena = storage, .scratch = &scratch}};
  Status status = run_import(&import, graph_def, op_list, prefix);
  arena_free(&scratch);
  return status;
}

Status graph_import(Graph *graph, Text graph_def, const char *prefix) {
  Arena storage = {0};
  char *copy = arena_allocate_bulk(&storage, graph_def.size);
  if (copy && graph_def.size > 0) {
    memcpy(copy, graph_def.data, graph_def.size);
  }
  Status status =
      copy ? graph_import_from(graph, &storage, (Text){copy, graph_def.size}, text_from(""), prefix)
           : status_out_of_memory();
  arena_free(&storage);
  return wire_blame_caller(status);
}

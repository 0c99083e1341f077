// Erases the ops of a tf_executor.graph that nothing fetched depends on.
#include "ir/executor_dialect.h"
#include "ir/symbols.h"
#include "passes/module_passes.h"

typedef struct Marker {
  const Region *body;
  Arena arena;
  Vector(Op *) pending;
} Marker;

static void need(Marker *marker, Op *op) {
  if (op && op->parent == marker->body && !op->note.number) {
    op->note.number = 1;
    vector_push(&marker->arena, &marker->pending, op);
  }
}

static void need_inputs(Marker *marker, const Op *op) {
  for (int i = 0; i < op->operand_count; i++) {
    need(marker, op_operand(op, i)->op);
  }
  for (int i = 0; i < op->region_count; i++) {
    FOR_EACH_OP (inner, op->regions[i]) {
      need_inputs(marker, inner);
    }
  }
}

Status graph_mark_needed(Op *graph, bool needs_all) {
  Marker marker = {.body = graph->regions[0]};
  FOR_EACH_OP (op, marker.body) {
    op->note.number = needs_all;
  }
  need(&marker, marker.body->last);
  while (marker.pending.count > 0) {
    const Op *op = marker.pending.items[--marker.pending.count];
    need_inputs(&marker, op);
    need(&marker, op_is_named(op, EXECUTOR_SOURCE) ? executor_sink_of(op) : NULL);
  }
  Status status = arena_status(&marker.arena);
  arena_free(&marker.arena);
  return status;
}

bool function_fetches_all(const Region *body) {
  const Op *main = module_find_symbol(body->module, "main");
  return function_body(main) == body && body->last->operand_count == 0 &&
         !attrs_find(main->attrs, "tf.entry_function");
}

Status pass_prune_graphs(Region *region, const PassContext *context) {
  (void)context;
  FOR_EACH_OP (graph, region) {
    if (!op_is_named(graph, EXECUTOR_GRAPH)) {
      continue;
    }
    TRY(graph_mark_needed(graph, function_fetches_all(region)));
    FOR_EACH_OP_REVERSED (op, graph->regions[0]) {
      if (!op->note.number) {
        op_erase(op);
      }
    }
  }
  return OK;
}

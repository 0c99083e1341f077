// Gives a "main" that names no feeds or fetches those that a frozen graph has: its placeholders,
// and the results that nothing consumes.
#include "ir/saved_model_dialect.h"
#include "passes/module_passes.h"

typedef struct Ports {
  Vector(Value *) values;
  TextBuilder names;
} Ports;

static void add_port(Module *module, Ports *ports, Value *value, const Op *node) {
  text_append_format(&ports->names, "%s%s", ports->values.count > 0 ? "," : "", node->location);
  if (value->index > 0 && node->location[0]) {
    text_append_format(&ports->names, ":%d", value->index);
  }
  vector_push(&module->arena, &ports->values, value);
}

// A saver's last node gives a tensor too, but fetching it would write a checkpoint.
static bool waits_for_a_save(const Op *op) {
  for (int i = op_data_operand_count(op); i < op->operand_count; i++) {
    const Op *island = op_operand(op, i)->op;
    Text name =
        text_from(op_is_named(island, EXECUTOR_ISLAND) ? island->regions[0]->first->name : "");
    if (text_starts_with(name, "Save") || text_is(name, "MergeV2Checkpoints")) {
      return true;
    }
  }
  return false;
}

static void find_ports(const Region *graph_body, Ports *feeds, Ports *fetches) {
  Module *module = graph_body->module;
  FOR_EACH_OP (op, graph_body) {
    const Op *node = op_is_named(op, EXECUTOR_ISLAND) ? op->regions[0]->first : op;
    if (op_is_named(node, "Placeholder") && op->result_count == 2) {
      add_port(module, feeds, op->results, node);
      continue;
    }
    bool is_fetched = !op_has_uses(op) && node->operand_count > 0 && !waits_for_a_save(op);
    for (int i = 0; is_fetched && i < op->result_count - 1; i++) {
      if (op->results[i].fact.dtype != DTYPE_INVALID && !op->results[i].type->is_reference) {
        add_port(module, fetches, &op->results[i], node);
      }
    }
  }
}

// Makes a graph that fetches these values, and gives it the ops of `old`.
static Op *rebuild_graph(Builder *builder, Op *old, Values fetched) {
  DType *no_dtypes = arena_new_array(builder_arena(builder), DType, fetched.count);
  Op *graph =
      build_opaque_op(builder, EXECUTOR_GRAPH, NO_VALUES, NO_ATTRS, no_dtypes, fetched.count);
  if (!build_empty_regions(builder, graph, 1, NO_VALUES)) {
    return NULL;
  }
  graph->is_required = true;
  for (int i = 0; i < fetched.count; i++) {
    value_declare(&graph->results[i], fetched.items[i]->type);
  }
  Builder inner = {.region = graph->regions[0]};
  while (old->regions[0]->first != old->regions[0]->last) {
    region_insert(inner.region, NULL, old->regions[0]->first);
  }
  build_opaque_op(&inner, EXECUTOR_FETCH, fetched, NO_ATTRS, NULL, 0);
  return builder_check(builder, inner.status) ? graph : NULL;
}

Status module_expose_ports(Module *module) {
  Op *main = module_find_symbol(module, "main");
  Region *body = function_body(main);
  if (!body || !body->last || !function_fetches_all(body) || body->argument_count > 0 ||
      !op_is_named(body->first, EXECUTOR_GRAPH) || body->first->next != body->last) {
    return OK;
  }
  Ports feeds = {.names.arena = &module->arena};
  Ports fetches = {.names.arena = &module->arena};
  find_ports(body->first->regions[0], &feeds, &fetches);
  Builder builder = {.region = region_new(module, (int)feeds.values.count)};
  NamedAttr *names = arena_new_array(&module->arena, NamedAttr, 2);
  TRY(arena_status(&module->arena));
  for (size_t i = 0; i < feeds.values.count; i++) {
    Value *argument = &builder.region->arguments[i];
    Op *island = feeds.values.items[i]->op;
    value_declare(argument, feeds.values.items[i]->type);
    value_replace_uses(island->regions[0]->first->results, argument);
    op_erase(island->regions[0]->first);
  }
  Op *graph = rebuild_graph(&builder, body->first,
                            (Values){fetches.values.items, (int)fetches.values.count});
  build_return(&builder, builder_results(&builder, graph));
  TRY(builder.status);
  region_clear(body);
  main->regions[0] = builder.region;
  names[0] = (NamedAttr){"inputs", attr_string(text_built(&feeds.names))};
  names[1] = (NamedAttr){"outputs", attr_string(text_built(&fetches.names))};
  op_set_attr(main, "tf.entry_function", (Attr){.kind = ATTR_DICTIONARY, .dictionary = {names, 2}});
  return module_settle_types(module);
}

// Replaces a tf_executor.graph by its ops: those in its islands, and TF1's dataflow ops.
//
// The note of each op of the graph points to the op that its control now stands for, or is NULL.
// The new ops get their records later, once their references are gone.
#include "ir/executor_dialect.h"
#include "passes/module_passes.h"

typedef struct Flattener {
  Builder builder;
  bool has_dataflow; // Without it, the order of the ops says all that controls do.
} Flattener;

static void await_controls(Flattener *flattener, Op *op, const Op *original) {
  int first = op_data_operand_count(original);
  if (!op || !flattener->has_dataflow || first == original->operand_count) {
    return;
  }
  op->awaited =
      arena_new_array(builder_arena(&flattener->builder), Op *, original->operand_count - first);
  for (int i = first; op->awaited && i < original->operand_count; i++) {
    const Op *producer = op_operand(original, i)->op;
    if (producer && producer->parent == original->parent && producer->note.pointer) {
      op->awaited[op->awaited_count++] = producer->note.pointer;
    }
  }
}

// Builds an op with results of the same types as `like`.
static Op *build_like(Flattener *flattener, const char *name, Values operands, Attrs attrs,
                      const Value *like, int count) {
  static const DType no_dtypes[2];
  Op *op = build_opaque_op(&flattener->builder, name, operands, attrs, no_dtypes, count);
  for (int i = 0; op && i < count; i++) {
    value_declare(&op->results[i], value_type(op->parent->module, &like[i]));
  }
  return op;
}

typedef Vector(Op *) Ops;

static Op *build_awaiting(Builder *builder, Ops awaited) {
  Op *op = build_op(builder, "NoOp", NO_VALUES, NO_ATTRS);
  if (op) {
    op->awaited = awaited.items;
    op->awaited_count = (int)awaited.count;
  }
  return op;
}

// An op that is alive just when all that an island reads and waits for is.
static Op *build_gate(Flattener *flattener, const Op *island) {
  Builder *builder = &flattener->builder;
  Op *controls = build_awaiting(builder, (Ops){0});
  await_controls(flattener, controls, island);
  Ops awaited = {0};
  if (island->operand_count > 0) {
    vector_push(builder_arena(builder), &awaited, controls);
  }
  FOR_EACH_OP (op, island->regions[0]) {
    for (int i = 0; i < op->operand_count; i++) {
      Value *value = op_operand(op, i);
      if (value->op && value->op->parent != op->parent && value->fact.dtype != DTYPE_INVALID) {
        vector_push(builder_arena(builder), &awaited,
                    build_like(flattener, "Identity", VALUES(value), NO_ATTRS, value, 1));
      }
    }
  }
  return build_awaiting(builder, awaited);
}

static bool wraps_one_op(const Region *body) {
  bool wraps = body->first->next == body->last;
  for (int i = 0; wraps && i < body->last->operand_count; i++) {
    wraps = op_operand(body->last, i)->op == body->first;
  }
  return wraps;
}

static void flatten_island(Flattener *flattener, Op *island) {
  Builder *builder = &flattener->builder;
  Region *body = island->regions[0];
  Op **gate = NULL;
  if (flattener->has_dataflow && wraps_one_op(body)) {
    await_controls(flattener, body->first, island);
    island->note.pointer = body->first;
  } else if (flattener->has_dataflow) {
    island->note.pointer = build_gate(flattener, island);
    gate = arena_copy(builder_arena(builder), &island->note.pointer, 1, sizeof(Op *));
  }
  // A value that only passes through is dead whenever the island is.
  for (int i = 0; gate && i < body->last->operand_count; i++) {
    Value *value = op_operand(body->last, i);
    Op *identity = build_like(flattener, "Identity", VALUES(value), NO_ATTRS, value, 1);
    if (identity) {
      region_insert(body, body->last, identity);
      op_set_operand(body->last, i, identity->results);
    }
  }
  Ops gated = {0};
  while (body->first != body->last) {
    if (gate && vector_push(builder_arena(builder), &gated, body->first)) {
      body->first->awaited = gate;
      body->first->awaited_count = 1;
    }
    region_insert(builder->region, builder->before, body->first);
  }
  if (gated.count > 0) {
    island->note.pointer = build_awaiting(builder, gated);
  }
  for (int i = 0; i < body->last->operand_count; i++) {
    value_replace_uses(&island->results[i], op_operand(body->last, i));
  }
}

// Takes the outputs off one by one. The last is for any other index.
static void flatten_switch_n(Flattener *flattener, Op *op) {
  Builder *builder = &flattener->builder;
  Value *index = op_operand(op, 1);
  Op *last = build_like(flattener, "Identity", VALUES(op_operand(op, 0)), NO_ATTRS, op->results, 1);
  await_controls(flattener, last, op);
  op->note.pointer = last;
  Value like[] = {op->results[0], op->results[0]};
  for (int i = 0; last && i < op->result_count - 2; i++) {
    Value *number = build_scalar(builder, DTYPE_INT32, i);
    if (number) {
      // This puts the constant in the frame of the switch.
      number->op->awaited = arena_copy(builder_arena(builder), &last, 1, sizeof(Op *));
      number->op->awaited_count = number->op->awaited != NULL;
    }
    Value *is_chosen = build(builder, "Equal", VALUES(index, number), NO_ATTRS);
    last = build_like(flattener, "Switch", VALUES(last->results, is_chosen), NO_ATTRS, like, 2);
    if (last) {
      value_replace_uses(&op->results[i], &last->results[1]);
    }
  }
  if (last) {
    value_replace_uses(&op->results[op->result_count - 2], last->results);
  }
}

static void flatten_sink(Flattener *flattener, const Op *sink) {
  Value *output = op_operand(sink, 0)->op->results;
  Op *next =
      build_like(flattener, "NextIteration", VALUES(op_operand(sink, 1)), NO_ATTRS, output, 1);
  await_controls(flattener, next, sink);
  if (next) {
    value_replace_uses(output, next->results);
  }
}

// The other ops have the names of TensorFlow's, after the prefix.
static void flatten_dataflow(Flattener *flattener, Op *op) {
  NamedAttr kept[3];
  size_t kept_count = 0;
  static const char *const names[] = {"frame_name", "is_constant", "parallel_iterations"};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    const NamedAttr *attr = attrs_find_named(op->attrs, names[i]);
    if (attr) {
      kept[kept_count++] = *attr;
    }
  }
  Values operands = builder_operands(&flattener->builder, op);
  operands.count = MIN(operands.count, op_data_operand_count(op));
  Op *flat = build_like(flattener, op->name + strlen("tf_executor."), operands,
                        (Attrs){kept, kept_count}, op->results, op->result_count - 1);
  await_controls(flattener, flat, op);
  for (int i = 0; flat && i < flat->result_count; i++) {
    value_replace_uses(&op->results[i], &flat->results[i]);
  }
  op->note.pointer = flat;
}

static Status flatten(Op *graph) {
  Region *body = graph->regions[0];
  Flattener flattener = {.builder = builder_before(graph, NULL)};
  FOR_EACH_OP (op, body) {
    flattener.has_dataflow |= op != body->last && !op_is_named(op, EXECUTOR_ISLAND);
    op->note.pointer = NULL;
  }
  for (Op *op = body->first; op != body->last; op = op->next) {
    flattener.builder.location = op->location;
    if (op_is_named(op, EXECUTOR_ISLAND)) {
      flatten_island(&flattener, op);
    } else if (op_is_named(op, EXECUTOR_SWITCH_N)) {
      flatten_switch_n(&flattener, op);
    } else if (op_is_named(op, EXECUTOR_SINK)) {
      flatten_sink(&flattener, op);
    } else if (!op_is_named(op, EXECUTOR_SOURCE)) {
      flatten_dataflow(&flattener, op);
    }
  }
  Values fetched = builder_operands(&flattener.builder, body->last);
  builder_replace(&flattener.builder, graph, (Values){fetched.items, graph->result_count});
  return flattener.builder.status;
}

// An island may hold a graph of its own, which comes to stand before the one that held it.
Status pass_flatten_graphs(Region *region, const PassContext *context) {
  (void)context;
  for (Op *op = region->last; op;) {
    Op *following = op->next;
    if (op_is_named(op, EXECUTOR_GRAPH)) {
      TRY(flatten(op));
      op = following;
    }
    op = op->previous;
  }
  return OK;
}

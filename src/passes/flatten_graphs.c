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

static void flatten_island(Flattener *flattener, Op *island) {
  Builder *builder = &flattener->builder;
  Region *body = island->regions[0];
  Vector(Op *) moved = {0};
  while (body->first != body->last) {
    await_controls(flattener, body->first, island);
    vector_push(builder_arena(builder), &moved, body->first);
    region_insert(builder->region, builder->before, body->first);
  }
  for (int i = 0; i < body->last->operand_count; i++) {
    Value *value = op_operand(body->last, i);
    // A value that only passes through is dead whenever the island is.
    if (flattener->has_dataflow && (moved.count != 1 || value->op != moved.items[0]) &&
        island->operand_count > 0) {
      Op *identity = build_like(flattener, "Identity", VALUES(value), NO_ATTRS, value, 1);
      await_controls(flattener, identity, island);
      value = identity ? identity->results : value;
    }
    value_replace_uses(&island->results[i], value);
  }
  Op *control = moved.count == 1 ? moved.items[0] : NULL;
  if (!control && flattener->has_dataflow) {
    control = build_op(builder, "NoOp", NO_VALUES, NO_ATTRS);
    await_controls(flattener, control, island);
    if (control && moved.count > 0) {
      control->awaited = moved.items;
      control->awaited_count = (int)moved.count;
    }
  }
  island->note.pointer = control;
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

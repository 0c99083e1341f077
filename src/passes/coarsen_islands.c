// Merges the islands of a tf_executor.graph.
//
// An island that reads nothing but one other is alive just when that one is, and can run at its
// end. One with a control stays apart, as TensorFlow would lose the edge when it splits islands up
// again. Where a graph has only islands, nothing is ever dead, and all that are needed become one.
#include "ir/executor_dialect.h"
#include "passes/module_passes.h"

// The note of an island that is needed points to its group, and any other op's is NULL.
typedef struct Group {
  Vector(Op *) islands;
} Group;

typedef struct Coarsener {
  Builder builder;
  Arena arena;
  Vector(Group *) groups;
} Coarsener;

static Group *group_of(const Region *body, const Value *value) {
  return value->op && value->op->parent == body ? value->op->note.pointer : NULL;
}

// Gives false if the op waits for anything in the graph but the islands of one group.
static bool find_sole_input(const Region *body, const Op *op, Group **group) {
  for (int i = 0; i < op->operand_count; i++) {
    const Value *value = op_operand(op, i);
    if (!value->op || value->op->parent != body) {
      continue;
    }
    if (!group_of(body, value) || (*group && *group != group_of(body, value))) {
      return false;
    }
    *group = group_of(body, value);
  }
  for (int i = 0; i < op->region_count; i++) {
    FOR_EACH_OP (inner, op->regions[i]) {
      if (!find_sole_input(body, inner, group)) {
        return false;
      }
    }
  }
  return true;
}

static Status form_groups(Coarsener *coarsener, const Region *body) {
  bool has_only_islands = true;
  FOR_EACH_OP (op, body) {
    has_only_islands &= op == body->last || op_is_named(op, EXECUTOR_ISLAND);
  }
  FOR_EACH_OP (op, body) {
    bool is_merged = op->note.number && op_is_named(op, EXECUTOR_ISLAND);
    op->note.pointer = NULL;
    if (!is_merged) {
      continue;
    }
    Group *group =
        has_only_islands && coarsener->groups.count > 0 ? *coarsener->groups.items : NULL;
    bool follows =
        has_only_islands || (op->operand_count == 0 && find_sole_input(body, op, &group));
    if (!follows || !group) {
      group = arena_new(&coarsener->arena, Group);
      vector_push(&coarsener->arena, &coarsener->groups, group);
    }
    if (!group || !vector_push(&coarsener->arena, &group->islands, op)) {
      break;
    }
    op->note.pointer = group;
  }
  return arena_status(&coarsener->arena);
}

static Value *yielded(const Value *result) {
  return op_operand(result->op->regions[0]->last, result->index);
}

static void use_inner_values(const Region *body, const Group *group, const Region *region) {
  FOR_EACH_OP (op, region) {
    for (int i = 0; i < op->operand_count; i++) {
      const Value *value = op_operand(op, i);
      if (group_of(body, value) == group && !value_is_control(value)) {
        op_set_operand(op, i, yielded(value));
      }
    }
    for (int i = 0; i < op->region_count; i++) {
      use_inner_values(body, group, op->regions[i]);
    }
  }
}

static Op *build_island(Coarsener *coarsener, Op *first, int result_count) {
  Builder *builder = &coarsener->builder;
  builder->before = first;
  DType *no_dtypes = arena_new_array(&coarsener->arena, DType, result_count + 1);
  if (!builder_check(builder, arena_status(&coarsener->arena))) {
    return NULL;
  }
  Op *island = build_opaque_op(builder, EXECUTOR_ISLAND, builder_operands(builder, first),
                               first->attrs, no_dtypes, result_count + 1);
  if (!build_empty_regions(builder, island, 1, NO_VALUES)) {
    return NULL;
  }
  island->is_required = true;
  value_declare(&island->results[result_count], first->results[first->result_count - 1].type);
  return island;
}

static void merge(Coarsener *coarsener, const Group *group) {
  Vector(Value *) results = {0};
  Op *const *members = group->islands.items;
  for (size_t i = 0; i < group->islands.count; i++) {
    use_inner_values(coarsener->builder.region, group, members[i]->regions[0]);
  }
  for (size_t i = 0; i < group->islands.count; i++) {
    for (int j = 0; j < members[i]->result_count - 1; j++) {
      if (members[i]->results[j].uses) {
        vector_push(&coarsener->arena, &results, &members[i]->results[j]);
      }
    }
  }
  Op *island = build_island(coarsener, members[0], (int)results.count);
  if (!island) {
    return;
  }
  for (size_t i = 0; i < results.count; i++) {
    value_declare(&island->results[i], results.items[i]->type);
    value_replace_uses(results.items[i], &island->results[i]);
    results.items[i] = yielded(results.items[i]);
  }
  for (size_t i = 0; i < group->islands.count; i++) {
    Region *region = members[i]->regions[0];
    while (region->first != region->last) {
      region_insert(island->regions[0], NULL, region->first);
    }
    value_replace_uses(&members[i]->results[members[i]->result_count - 1],
                       &island->results[results.count]);
    op_erase(members[i]);
  }
  Builder inner = {.region = island->regions[0]};
  build_opaque_op(&inner, EXECUTOR_YIELD, (Values){results.items, (int)results.count}, NO_ATTRS,
                  NULL, 0);
  builder_check(&coarsener->builder, inner.status);
}

static Status coarsen(Op *graph) {
  TRY(graph_mark_needed(graph, function_fetches_all(graph->parent)));
  Coarsener coarsener = {.builder = {.region = graph->regions[0]}};
  builder_check(&coarsener.builder, form_groups(&coarsener, graph->regions[0]));
  for (size_t i = 0; i < coarsener.groups.count && !failed(coarsener.builder.status); i++) {
    if (coarsener.groups.items[i]->islands.count > 1) {
      merge(&coarsener, coarsener.groups.items[i]);
    }
  }
  arena_free(&coarsener.arena);
  return coarsener.builder.status;
}

Status pass_coarsen_islands(Region *region, const PassContext *context) {
  (void)context;
  FOR_EACH_OP (op, region) {
    TRY(op_is_named(op, EXECUTOR_GRAPH) ? coarsen(op) : OK);
  }
  return OK;
}

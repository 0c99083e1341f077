// Comparing the types of an op with those of its functions.
#include "ops/control/function_checks.h"

#include "ir/symbols.h"

// Types that must agree with others, place by place.
typedef struct TypeList {
  const char *owner; // The attribute that names their function, or NULL for the op itself.
  const char *role;
  Types types;
} TypeList;

static Status list_values(const Op *op, int first_operand, TypeList *inputs, TypeList *results) {
  Module *module = op->parent->module;
  int input_count = op->operand_count - first_operand;
  int count = input_count + op->result_count;
  const Type **types = arena_new_array(&module->arena, const Type *, count);
  if (!types) {
    return status_out_of_memory();
  }
  for (int i = 0; i < count; i++) {
    types[i] = value_type(module, i < input_count ? op_operand(op, first_operand + i)
                                                  : &op->results[i - input_count]);
  }
  TRY(arena_status(&module->arena));
  *inputs = (TypeList){NULL, "input", {types, input_count}};
  *results = (TypeList){NULL, "result", {types + input_count, op->result_count}};
  return OK;
}

static Status list_function(const Op *op, const char *attribute, const char *name, TypeList *inputs,
                            TypeList *results) {
  const Type *type = function_type(module_find_symbol(op->parent->module, name));
  TRY(arena_status(&op->parent->module->arena));
  if (!type) {
    return status_invalid("%s refers to an undefined function, @%s", attribute, name);
  }
  *inputs = (TypeList){attribute, "input", type->inputs};
  *results = (TypeList){attribute, "result", type->results};
  return OK;
}

// The three arguments of "%s%s%s".
#define LIST_ARGUMENTS(list)                                                                       \
  (list)->owner ? (list)->owner : "", (list)->owner ? " " : "", (list)->role

static Status require_same_count(const TypeList *a, const TypeList *b) {
  if (a->types.count != b->types.count) {
    return status_invalid("has %d %s%s%ss, but %d %s%s%ss", a->types.count, LIST_ARGUMENTS(a),
                          b->types.count, LIST_ARGUMENTS(b));
  }
  return OK;
}

static Status require_compatible(const TypeList *a, const TypeList *b) {
  TRY(require_same_count(a, b));
  for (int i = 0; i < a->types.count; i++) {
    const Type *first = a->types.items[i];
    const Type *second = b->types.items[i];
    if (!facts_compatible(&first->fact, &second->fact)) {
      return status_invalid("%s%s%s type %s is incompatible with %s%s%s type %s at index %d",
                            LIST_ARGUMENTS(a), first->spelling.data, LIST_ARGUMENTS(b),
                            second->spelling.data, i);
    }
  }
  return OK;
}

// The branches are given the same values, so each must also agree with those before it.
static Status verify_branches(const Op *op, const char *const *attributes, AttrList branches) {
  TypeList inputs = {0};
  TypeList results = {0};
  TRY(list_values(op, 1, &inputs, &results));
  TypeList *taken = arena_new_array(&op->parent->module->arena, TypeList, branches.count);
  if (!taken) {
    return status_out_of_memory();
  }
  for (size_t i = 0; i < branches.count; i++) {
    TypeList given = {0};
    TRY(list_function(op, attributes ? attributes[i] : "branch", branches.items[i].function,
                      &taken[i], &given));
    TRY(require_compatible(&taken[i], &inputs));
    TRY(require_compatible(&given, &results));
    for (size_t earlier = 0; earlier < i; earlier++) {
      TRY(require_compatible(&taken[earlier], &taken[i]));
    }
  }
  return OK;
}

// Once an op has regions, its attributes only say where those came from.
Status verify_conditional(const Op *op) {
  if (op->region_count > 0) {
    return OK;
  }
  if (op_is(op, "Case") || op_is(op, "StatelessCase")) {
    return verify_branches(op, NULL, attrs_get(op->attrs, "branches")->list);
  }
  const char *const names[] = {"then_branch", "else_branch"};
  const Attr branches[] = {*attrs_get(op->attrs, names[0]), *attrs_get(op->attrs, names[1])};
  return verify_branches(op, names, (AttrList){branches, COUNT_OF(branches)});
}

enum { LOOP_INPUTS, LOOP_RESULTS, BODY_RESULTS, CONDITION_INPUTS, BODY_INPUTS, LOOP_LIST_COUNT };

// Any two lists can hold the same values, but for what goes into the loop and what comes out of its
// body. With "shape_invariant", the loop's results need not be shaped like its inputs either.
static bool must_agree(const Op *op, int first, int second) {
  if (first == LOOP_INPUTS && second == LOOP_RESULTS) {
    return !attrs_find(op->attrs, "shape_invariant");
  }
  return first != LOOP_INPUTS || second != BODY_RESULTS;
}

Status verify_loop(const Op *op) {
  if (op->region_count > 0) {
    return OK;
  }
  TypeList lists[LOOP_LIST_COUNT] = {0};
  TypeList answers = {0};
  TRY(list_values(op, 0, &lists[LOOP_INPUTS], &lists[LOOP_RESULTS]));
  TRY(list_function(op, "cond", attrs_get(op->attrs, "cond")->function, &lists[CONDITION_INPUTS],
                    &answers));
  TRY(list_function(op, "body", attrs_get(op->attrs, "body")->function, &lists[BODY_INPUTS],
                    &lists[BODY_RESULTS]));
  if (answers.types.count != 1) {
    return status_invalid("requires cond function to have exactly one result");
  }
  for (int first = 0; first < LOOP_LIST_COUNT; first++) {
    for (int second = first + 1; second < LOOP_LIST_COUNT; second++) {
      if (must_agree(op, first, second)) {
        TRY(require_compatible(&lists[first], &lists[second]));
      }
    }
  }
  return OK;
}

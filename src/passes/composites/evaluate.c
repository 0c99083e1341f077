// Running the body of a "tfr.func". Other threads may be running it too, so it is only read.
#include <inttypes.h>
#include <string.h>

#include "ir/tf_dialect.h"
#include "passes/composites/expansion.h"

// Of calls, branches and loops together. Each level takes about a kilobyte of the stack.
enum { DEEPEST_NESTING = 100 };

typedef struct Binding {
  const Value *value;
  Datum datum;
} Binding;

// One run of a function.
typedef struct Frame {
  Expansion *expansion;
  Map bindings; // By the bytes of the values' addresses.
} Frame;

static Binding *find_binding(const Frame *frame, const Value *value) {
  return map_find(&frame->bindings, (Text){(const char *)&value, sizeof(Value *)});
}

static Status bind_values(Frame *frame, const Value *values, const Datum *data, int count) {
  Arena *scratch = &frame->expansion->scratch;
  for (int i = 0; i < count; i++) {
    Binding *binding = find_binding(frame, &values[i]);
    binding = binding ? binding : arena_new(scratch, Binding);
    if (!binding) {
      return status_out_of_memory();
    }
    *binding = (Binding){&values[i], data[i]};
    map_put(scratch, &frame->bindings, (Text){(const char *)&binding->value, sizeof(Value *)},
            binding);
  }
  return arena_status(scratch);
}

static Status run_region(Frame *frame, const Region *region, const Datum *arguments,
                         Datum **results);

// The operands from the step on become the arguments of the body: the counter, then what it
// carries.
static Status run_loop(Frame *frame, const Op *op, Datum *operands, Datum **results) {
  int64_t counter = operands[0].attr.integer;
  int64_t end = operands[1].attr.integer;
  int64_t step = operands[2].attr.integer;
  if (step <= 0) {
    return status_invalid("the step of a loop must be positive, not %" PRId64, step);
  }
  Datum *arguments = &operands[2];
  for (bool has_overflowed = false; !has_overflowed && counter < end;
       has_overflowed = __builtin_add_overflow(counter, step, &counter)) {
    arguments[0].attr.integer = counter;
    TRY(run_region(frame, op->regions[0], arguments, results));
    memcpy(&arguments[1], *results, (size_t)op->result_count * sizeof(Datum));
  }
  *results = &arguments[1];
  return OK;
}

static Status run_branch(Frame *frame, const Op *op, const Datum *operands, Datum **results) {
  int taken = operands[0].attr.boolean ? 0 : 1;
  bool exists = taken < op->region_count && op->regions[taken]->first;
  return exists ? run_region(frame, op->regions[taken], NULL, results) : OK;
}

// An attribute may stand for a tensor, and becomes a literal.
static Status pass_argument(Expansion *expansion, const Value *value, const Datum *given,
                            const CompositePort *port, Datum *argument) {
  TfrSort sort = tfr_sort(value->type);
  if (port->sort == TFR_TENSOR && !tfr_sort_has_tensors(sort)) {
    TRY(operands_new(expansion, 1, &argument->tensors));
    return operand_from_attr(expansion, &given->attr, argument->tensors.items);
  }
  *argument = *given;
  if (sort != port->sort && (tfr_sort_has_tensors(sort) || tfr_sort_has_tensors(port->sort))) {
    const char *tensors = port->sort == TFR_LIST ? "a list of tensors" : "a tensor";
    return status_invalid("expected %s, not '%s'",
                          tfr_sort_has_tensors(port->sort) ? tensors : "an attribute",
                          value->type->spelling.data);
  }
  return OK;
}

static Status check_call(const Op *op, const Composite *callee) {
  bool agrees = op->operand_count <= callee->inputs.count;
  for (int i = op->operand_count; agrees && i < callee->inputs.count; i++) {
    agrees = !tfr_sort_has_tensors(callee->inputs.items[i].sort);
  }
  if (!agrees) {
    return status_invalid("%s takes %d arguments, not %d", callee->op_name, callee->inputs.count,
                          op->operand_count);
  }
  if (op->result_count != callee->results.count) {
    return status_invalid("%s has %d results, not %d", callee->op_name, callee->results.count,
                          op->result_count);
  }
  for (int i = 0; i < op->result_count; i++) {
    TfrSort sort = callee->results.items[i].sort;
    if (sort != tfr_sort(op->results[i].type)) {
      return status_invalid("result %d of %s is a %s", i, callee->op_name,
                            sort == TFR_LIST ? "list of tensors" : "tensor");
    }
  }
  return OK;
}

static Status run_call(Expansion *expansion, const Op *op, const Datum *operands, Datum **results) {
  const NamedAttr *symbol = attrs_find_named(op->attrs, "callee");
  const Composite *callee = NULL;
  TRY(composites_resolve(expansion->composites, symbol->value.function, &expansion->scratch,
                         &callee));
  TRY(check_call(op, callee));
  Datum *arguments = arena_new_array(&expansion->scratch, Datum, callee->inputs.count);
  NamedAttr *attrs =
      arena_copy(&expansion->scratch, op->attrs.items, op->attrs.count, sizeof(NamedAttr));
  if (!arguments || !attrs) {
    return status_out_of_memory();
  }
  attrs[symbol - op->attrs.items].value.kind = ATTR_NONE;
  for (int i = 0; i < op->operand_count; i++) {
    Status status = pass_argument(expansion, op_operand(op, i), &operands[i],
                                  &callee->inputs.items[i], &arguments[i]);
    TRY(status_wrap(status, "argument %d of %s", i, callee->op_name));
  }
  return expansion_call(expansion, callee, arguments, (Attrs){attrs, op->attrs.count}, results);
}

static Status join_tensors(Expansion *expansion, const Op *op, const Datum *operands,
                           Operands *list) {
  TRY(operands_new(expansion, op->operand_count, list));
  for (int i = 0; i < op->operand_count; i++) {
    if (tfr_sort(op_operand(op, i)->type) != TFR_TENSOR) {
      return status_invalid("operand %d of '%s' must be a tensor", i, op->source->name);
    }
    list->items[i] = operands[i].tensors.items[0];
  }
  return OK;
}

// One of TensorFlow's ops in its usual form, such as a constant.
static Status run_tf_op(Expansion *expansion, const Op *op, const Datum *operands, Datum *results) {
  const Composite *callee = NULL;
  Operands inputs = {0};
  Operands outputs = {0};
  TRY(composites_resolve_op(expansion->composites, op->name, &expansion->scratch, &callee));
  TRY(join_tensors(expansion, op, operands, &inputs));
  TRY(expansion_apply(expansion, callee, inputs, op->attrs, &outputs));
  if (outputs.count != op->result_count) {
    return status_invalid("%s has %d results, not %d", op->name, outputs.count, op->result_count);
  }
  for (int i = 0; i < outputs.count; i++) {
    if (tfr_sort(op->results[i].type) != TFR_TENSOR) {
      return status_invalid("result %d of %s is a tensor", i, op->name);
    }
    results[i].tensors = (Operands){&outputs.items[i], 1};
    TRY(operand_fit_type(expansion, &outputs.items[i], op->results[i].type));
  }
  return OK;
}

static Status get_element(Operands list, int64_t index, Operands *element) {
  if (index < 0 || index >= list.count) {
    return status_invalid("a list of %d tensors has no element %" PRId64, list.count, index);
  }
  *element = (Operands){&list.items[index], 1};
  return OK;
}

static Status run_op(Frame *frame, const Op *op, Datum *operands, Datum **results) {
  Expansion *expansion = frame->expansion;
  Text name = text_from(op->name);
  Datum *result = *results;
  if (text_is(name, "scf.for")) {
    return run_loop(frame, op, operands, results);
  }
  if (text_is(name, "scf.if")) {
    return run_branch(frame, op, operands, results);
  }
  if (text_is(name, "tfr.call")) {
    return run_call(expansion, op, operands, results);
  }
  if (text_is(name, "tfr.get_element")) {
    return get_element(operands[0].tensors, operands[1].attr.integer, &result->tensors);
  }
  if (text_is(name, "tfr.build_list") && tfr_sort(op->results->type) == TFR_LIST) {
    return join_tensors(expansion, op, operands, &result->tensors);
  }
  if (text_is(name, "tfr.cast")) {
    TRY(join_tensors(expansion, op, operands, &result->tensors));
    return operand_fit_type(expansion, result->tensors.items, op->results->type);
  }
  if (text_is(name, "tfr.constant_tensor")) {
    TRY(operands_new(expansion, 1, &result->tensors));
    TRY(operand_from_attr(expansion, &operands[0].attr, result->tensors.items));
    return operand_fit_type(expansion, result->tensors.items, op->results->type);
  }
  return op_is_tf(op) ? run_tf_op(expansion, op, operands, result)
                      : expansion_compute(expansion, op, operands, &result->attr);
}

// Gives the operands of the op that ends the region as `results`.
static Status step(Frame *frame, const Op *op, Datum **results) {
  Expansion *expansion = frame->expansion;
  TRY(expansion_spend(expansion, 1 + op->operand_count + op->result_count));
  Datum *operands = arena_new_array(&expansion->scratch, Datum, op->operand_count);
  *results = arena_new_array(&expansion->scratch, Datum, MAX(op->result_count, 1));
  if (!operands || !*results) {
    return status_out_of_memory();
  }
  for (int i = 0; i < op->operand_count; i++) {
    operands[i] = find_binding(frame, op_operand(op, i))->datum;
  }
  if (!op->next) {
    *results = operands;
    return OK;
  }
  TRY(run_op(frame, op, operands, results));
  return bind_values(frame, op->results, *results, op->result_count);
}

static Status run_region(Frame *frame, const Region *region, const Datum *arguments,
                         Datum **results) {
  Expansion *expansion = frame->expansion;
  if (expansion->depth == DEEPEST_NESTING) {
    return status_invalid("calls, branches and loops are nested past the limit of %d",
                          DEEPEST_NESTING);
  }
  TRY(arguments ? bind_values(frame, region->arguments, arguments, region->argument_count) : OK);
  expansion->depth++;
  FOR_EACH_OP (op, region) {
    TRY(expansion_place(expansion, step(frame, op, results), op));
  }
  expansion->depth--;
  return OK;
}

Status expansion_evaluate(Expansion *expansion, const Region *body, const Datum *arguments,
                          Datum **results) {
  return run_region(&(Frame){.expansion = expansion}, body, arguments, results);
}

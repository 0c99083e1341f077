// Replaces each op that a "tfr.func" defines by the ops that the function calls.
#include "ir/diagnostic.h"
#include "passes/composites/expansion.h"
#include "passes/passes.h"

// A graph that does not describe an op shows only the results up to the last that it uses.
static Status replace(Expansion *expansion, Op *op, Operands results) {
  if (results.count < op->result_count || (results.count > op->result_count && op->source)) {
    return status_invalid("the definition has %d results, not %d", results.count, op->result_count);
  }
  Value **values = arena_new_array(&expansion->scratch, Value *, op->result_count);
  if (!values) {
    return status_out_of_memory();
  }
  for (int i = 0; i < op->result_count; i++) {
    const Value *old = &op->results[i];
    Status status = old->type ? operand_fit_type(expansion, &results.items[i], old->type)
                              : operand_fit_dtype(expansion, &results.items[i], old->fact.dtype);
    TRY(status_wrap(status, "result %d", i));
    values[i] = results.items[i].value;
  }
  builder_replace(&expansion->builder, op, (Values){values, op->result_count});
  return expansion_status(expansion);
}

static Status expand_into_place(Expansion *expansion, const Composite *composite, Op *op) {
  Operands operands = {0};
  Operands results = {0};
  TRY(operands_new(expansion, op->operand_count, &operands));
  for (int i = 0; i < op->operand_count; i++) {
    operands.items[i].value = op_operand(op, i);
  }
  TRY(expansion_apply(expansion, composite, operands, op->attrs, &results));
  return replace(expansion, op, results);
}

static Status expand(Op *op, const Composite *composite, const PassContext *context) {
  Expansion expansion = {context->composites, op, .builder = builder_before(op, context->host)};
  Status status = expand_into_place(&expansion, composite, op);
  status = expansion_place(&expansion, status, composite->function);
  arena_free(&expansion.scratch);
  if (failed(status) && op->source) {
    return status_join(status, op_error(op, "cannot be decomposed"));
  }
  return status;
}

Status pass_expand_composites(Region *region, const PassContext *context) {
  if (!context->composites || context->composites->definitions.count == 0) {
    return OK;
  }
  // A node that nothing depends on is never an error, but a module keeps what its text has.
  if (!region->module->top) {
    region_prune(region);
  }
  FOR_EACH_OP (op, region) {
    bool is_plain = op->region_count == 0 && op != region->last;
    const Composite *composite = is_plain ? composites_find(context->composites, op->name) : NULL;
    if (composite) {
      TRY(expand(op, composite, context));
      continue;
    }
    // A definition may ask for shapes, and this brings them into regions too.
    op_infer(op);
    for (int i = 0; i < op->region_count; i++) {
      TRY(pass_expand_composites(op->regions[i], context));
    }
    if (op->region_count > 0) {
      op_infer(op);
    }
  }
  return OK;
}

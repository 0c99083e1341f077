// Takes the global tensors that nothing changes for constants. The note of one that may change
// is 1.
#include "ir/saved_model_dialect.h"
#include "passes/module_passes.h"

typedef Status BoundVisitor(Value *argument, Op *global);

static Status visit_bound_arguments(Module *module, BoundVisitor *visit) {
  FOR_EACH_OP (function, module_body(module)) {
    Region *body = function_body(function);
    for (int i = 0; body && i < body->argument_count; i++) {
      Op *global = function_bound_input(function, i);
      if (op_is_named(global, SAVED_MODEL_GLOBAL)) {
        TRY(visit(&body->arguments[i], global));
      }
    }
  }
  return OK;
}

static Status note_changes(Value *argument, Op *global) {
  FOR_EACH_USE (use, argument) {
    const Op *user = use->user;
    global->note.number |= !op_is(user, "ReadVariableOp") && !op_is(user, "ResourceGather");
  }
  return OK;
}

static Status freeze(Value *argument, Op *global) {
  const Attr *value = attrs_get(global->attrs, "value");
  while (!global->note.number && value->kind == ATTR_TENSOR && argument->uses) {
    Op *user = argument->uses->user;
    Builder builder = builder_before(user, NULL);
    Value *result = build_constant(&builder, value->tensor);
    if (op_is(user, "ResourceGather")) {
      const Attr *batch_dims = attrs_get(user->attrs, "batch_dims");
      Value *axis = build_scalar(&builder, DTYPE_INT32, (double)batch_dims->integer);
      result = build(&builder, "GatherV2", VALUES(result, op_operand(user, 1), axis),
                     ATTRS({"batch_dims", *batch_dims}));
    }
    builder_replace(&builder, user, VALUES(result));
    TRY(builder.status);
  }
  return OK;
}

Status module_freeze_globals(Module *module, const PassContext *context) {
  (void)context;
  FOR_EACH_OP (op, module_body(module)) {
    op->note.number = 0;
  }
  TRY(visit_bound_arguments(module, note_changes));
  return visit_bound_arguments(module, freeze);
}

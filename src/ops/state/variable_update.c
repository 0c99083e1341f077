// An assignment to a variable, and the generated kernel that computes its operand, in one pass.
#include "codegen/tile_evaluator.h"
#include "ir/inference.h"
#include "ops/elementwise/fused.h"
#include "ops/state/variable.h"

// The inputs of the program follow the handle. It gives the variable's new value, and its last
// input is the present one.
enum { FIRST_OPERAND = 1 };

static Status infer_update(Inference *inference) {
  const FusedProgram *fused = fused_program_in(inference->attrs);
  if (!fused || fused->program.input_count != inference->input_count) {
    return status_invalid("the attribute 'program' does not fit the op");
  }
  return OK;
}

typedef struct Update {
  Tensor value; // Without elements.
  void *plan;
} Update;

static KernelCall inner_call(const KernelCall *call, Tensor *value, const Tensor **inputs) {
  for (int i = FIRST_OPERAND; i < call->input_count; i++) {
    inputs[i - FIRST_OPERAND] = call->inputs[i];
  }
  inputs[call->input_count - FIRST_OPERAND] = value;
  KernelCall inner = *call;
  inner.inputs = inputs;
  inner.outputs = value;
  inner.output_count = 1;
  return inner;
}

static Status prepare_update(KernelCall *call) {
  const KernelProgram *program = &fused_program_in(call->attrs)->program;
  Update *update = kernel_new_state(call, Update);
  TRY(arena_status(call->arena));
  update->value = tensor_borrow(program->nodes[program->outputs[0]].dtype,
                                attrs_get(call->attrs, "shape")->shape, NULL);
  const Tensor *inputs[KERNEL_MAX_INPUTS];
  const Shape *shapes[KERNEL_MAX_INPUTS];
  KernelCall inner = inner_call(call, &update->value, inputs);
  for (int i = 0; i < inner.input_count; i++) {
    shapes[i] = &inputs[i]->shape;
  }
  TRY(tile_kernel_prepare(&inner, program, shapes));
  update->plan = inner.state;
  call->scratch_size = inner.scratch_size;
  call->flops = inner.flops;
  return OK;
}

static Status run_update(KernelCall *call) {
  const Update *update = call->state;
  Variable *variable = NULL;
  uint64_t readers = 0;
  TRY(variable_from_handle(call->inputs[0], &variable));
  TRY(variable_require_value(variable, STATUS_NOT_FOUND));
  TRY(variable_begin_update_of_inputs(variable, &update->value, call, &readers));
  Tensor value = tensor_borrow(update->value.dtype, &update->value.shape, variable->value.data);
  const Tensor *inputs[KERNEL_MAX_INPUTS];
  KernelCall inner = inner_call(call, &value, inputs);
  for (int i = FIRST_OPERAND; i < call->input_count; i++) {
    inputs[i - FIRST_OPERAND] = readers >> i & 1 ? &value : call->inputs[i];
  }
  inner.state = update->plan;
  Status status = tile_kernel_run(&inner);
  variable_end_update(variable);
  return status;
}

static const OpRecord records[] = {
    {
        .name = "tenon.update_variable",
        .inputs = "resource: resource; inputs: Tin",
        .attributes = "Tin: list(type) >= 1; shape: shape; program: object",
        .traits = OP_WRITES_STATE,
        .infer = infer_update,
        .prepare = prepare_update,
        .run = run_update,
    },
};

REGISTER_OPS(records);

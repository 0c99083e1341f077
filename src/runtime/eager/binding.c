// Preparing and running one op.
#include "runtime/eager/binding.h"

#include "base/cpu.h"
#include "base/memory.h"
#include "ir/kernel_driver.h"
#include "runtime/fallback/operation.h"
#include "runtime/program.h"

// A program copies a lent input that it would have passed on, which up to this size costs about as
// much as the two atomic operations of sharing it.
enum { LARGEST_LENT_BYTES = 512 };

void eager_binding_free(EagerBinding *binding) {
  if (binding) {
    arena_free(&binding->prepared);
    arena_free(&binding->arena);
    object_release((Object *)binding->program);
    object_release((Object *)binding->form);
    memory_free(binding);
  }
}

static Status bind(EagerBinding *binding, const EagerOp *op, const KernelHost *host) {
  TRY(eager_form_find(op, &binding->form));
  const EagerForm *form = binding->form;
  Arena *arena = &binding->arena;
  const Tensor **inputs = arena_new_array(arena, const Tensor *, form->input_count);
  Tensor *outputs = arena_new_array(arena, Tensor, form->output_count);
  binding->inputs = arena_new_array(arena, Tensor, form->input_count);
  binding->known_outputs = arena_new_array(arena, const Tensor *, form->output_count);
  TRY(arena_status(arena));
  binding->lends_inputs = form->type->is_pure_kernel;
  for (int i = 0; i < form->input_count; i++) {
    binding->inputs[i] = op->inputs.items[i]->tensor;
    inputs[i] = &binding->inputs[i];
    binding->lends_inputs &=
        dtype_is_plain(inputs[i]->dtype) && tensor_byte_size(inputs[i]) <= LARGEST_LENT_BYTES;
  }
  for (int i = 0; i < form->output_count; i++) {
    outputs[i].dtype = form->output_dtypes[i];
  }
  binding->call = (KernelCall){
      .record = form->record,
      .attrs = form->attrs,
      .host = host,
      .node_name = form->node_name,
      .inputs = inputs,
      .input_count = form->input_count,
      .outputs = outputs,
      .output_count = form->output_count,
      .arena = &binding->prepared,
  };
  return OK;
}

Status eager_binding_new(const EagerOp *op, const KernelHost *host, EagerBinding **binding) {
  EagerBinding *made = memory_new(EagerBinding);
  Status status = made ? bind(made, op, host) : status_out_of_memory();
  if (failed(status)) {
    eager_binding_free(made);
    return status;
  }
  *binding = made;
  return OK;
}

bool eager_binding_fits(const EagerBinding *binding, const EagerOp *op) {
  if (!eager_form_fits(binding->form, op)) {
    return false;
  }
  for (size_t i = 0; i < op->inputs.count; i++) {
    if (!shape_same(&binding->inputs[i].shape, &op->inputs.items[i]->tensor.shape)) {
      return false;
    }
  }
  return true;
}

static NEVER_INLINE Status prepare(EagerBinding *binding) {
  arena_free(&binding->prepared);
  TRY(kernel_specialize(&binding->call, binding->known_outputs));
  binding->is_prepared = kernel_remember_values(&binding->call, &binding->asked_values);
  return arena_status(&binding->prepared);
}

static Status run_kernel(EagerBinding *binding) {
  KernelCall *call = &binding->call;
  FloatMode mode = cpu_enter_kernel_float_mode();
  bool is_ready = binding->is_prepared &&
                  (!call->asked_inputs || kernel_has_same_values(call, binding->asked_values));
  Status status = is_ready ? OK : prepare(binding);
  if (!failed(status)) {
    status = kernel_execute(call, binding->known_outputs);
  }
  cpu_restore_float_mode(mode);
  if (failed(status)) {
    tensors_release(call->outputs, (size_t)call->output_count);
    return status_wrap(status, "%s", binding->form->type->name);
  }
  return OK;
}

static bool takes_in_order(const Op *op, const Value *values, int count) {
  for (int i = 0; i < op->operand_count; i++) {
    if (i == count || op_operand(op, i) != &values[i]) {
      return false;
    }
  }
  return op->operand_count == count;
}

// The pieces of an op often fuse into one kernel, which then needs no plan around it.
static void adopt_sole_kernel(EagerBinding *binding) {
  const Region *region = binding->program->region;
  const Op *op = region->first;
  if (op->next == region->last && op_is(op, "tenon.fused") &&
      takes_in_order(op, region->arguments, region->argument_count) &&
      takes_in_order(region->last, op->results, op->result_count)) {
    binding->call.record = op->record;
    binding->call.attrs = op->attrs;
    binding->call.node_name = op->location;
  }
}

static Status run_compiled(EagerBinding *binding) {
  const KernelCall *call = &binding->call;
  RunControl control = {.cancellation = call->host->cancellation,
                        .shares_tensors = !binding->lends_inputs,
                        .kept_program = &binding->program};
  TRY(operation_as_eager_mode_says(
      callable_run(binding->form->callable, call->inputs, call->outputs, &control)));
  if (binding->program && binding->form->type->is_pure_kernel && !binding->form->device) {
    adopt_sole_kernel(binding);
  }
  return OK;
}

Status eager_binding_run(EagerBinding *binding, const EagerOp *op, EagerHandle **outputs) {
  const EagerForm *form = binding->form;
  for (int i = 0; i < form->input_count; i++) {
    binding->inputs[i].data = op->inputs.items[i]->tensor.data;
    binding->inputs[i].buffer = op->inputs.items[i]->tensor.buffer;
  }
  TRY(binding->call.record ? run_kernel(binding) : run_compiled(binding));
  bool has_all = true;
  for (int i = 0; i < form->output_count; i++) {
    outputs[i] = eager_handle_new(op->context, form->device, &binding->call.outputs[i]);
    has_all &= outputs[i] != NULL;
  }
  if (!has_all) {
    eager_handles_release(outputs, (size_t)form->output_count);
    return status_out_of_memory();
  }
  return OK;
}

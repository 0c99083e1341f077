// The helpers that kernels call, and running one op by its name.
#include "ir/kernel.h"

#include "ir/kernel_driver.h"
#include "ir/signature.h"

Status kernel_allocate_output(KernelCall *call, int index, const Shape *shape) {
  Tensor *output = &call->outputs[index];
  tensor_release(output);
  return tensor_allocate_from(call->host->buffers, output->dtype, shape, output);
}

Status kernel_forward_output(KernelCall *call, int index, const Tensor *tensor) {
  Tensor *output = &call->outputs[index];
  if (tensor->dtype != output->dtype) {
    return status_invalid("output %d must be %s, not %s", index, dtype_name(output->dtype),
                          dtype_name(tensor->dtype));
  }
  tensor_release(output);
  return tensor_keep(tensor, output);
}

Tensor kernel_take_input(KernelCall *call, int index) {
  Tensor *input = (Tensor *)call->inputs[index];
  if (index >= 64 || !((call->expiring_inputs >> index) & 1)) {
    return tensor_share(input);
  }
  Tensor taken = *input;
  input->buffer = NULL;
  return taken;
}

Status kernel_run_with_arena(KernelCall *call, Status (*run)(KernelCall *call, Arena *arena)) {
  Arena arena = {0};
  Status status = run(call, &arena);
  arena_free(&arena);
  return status;
}

Status kernel_check_cancelled(const KernelCall *call) {
  return cancellation_check(call->host->cancellation);
}

static Status check_signature(KernelCall *call) {
  const Signature *signature = NULL;
  TRY(record_signature(call->record, &signature));
  DType *dtypes = arena_new_array(call->arena, DType, MAX(call->input_count, call->output_count));
  if (!dtypes) {
    return status_out_of_memory();
  }
  for (int i = 0; i < call->input_count; i++) {
    dtypes[i] = call->inputs[i]->dtype;
  }
  TRY(signature_complete(signature, call->arena, dtypes, call->input_count, call->attrs,
                         &call->attrs));
  DType unsupported = DTYPE_INVALID;
  if (!signature_supports(signature, call->attrs, &unsupported)) {
    return status_unimplemented("Tenon has no kernel for %s(%s)", call->record->name,
                                dtype_name(unsupported));
  }
  int result_count = arguments_width(signature->outputs, call->attrs);
  if (result_count != call->output_count) {
    return status_invalid("%s has %d results, not %d", call->record->name, result_count,
                          call->output_count);
  }
  arguments_dtypes(signature->outputs, call->attrs, dtypes);
  for (int i = 0; i < call->output_count; i++) {
    call->outputs[i].dtype = dtypes[i];
  }
  return OK;
}

static Status evaluate(KernelCall *call) {
  TRY(check_signature(call));
  const Tensor **known = arena_new_array(call->arena, const Tensor *, call->output_count);
  if (!known) {
    return status_out_of_memory();
  }
  TRY(kernel_specialize(call, known));
  return kernel_execute(call, known);
}

Status kernel_evaluate(const KernelHost *host, const char *op_name, const Tensor *const *inputs,
                       int input_count, Attrs attrs, Tensor *results, int result_count) {
  for (int i = 0; i < result_count; i++) {
    results[i] = (Tensor){0};
  }
  Arena arena = {0};
  KernelCall call = {
      .record = record_find(op_name),
      .attrs = attrs,
      .host = host,
      .node_name = op_name,
      .inputs = inputs,
      .input_count = input_count,
      .outputs = results,
      .output_count = result_count,
      .arena = &arena,
  };
  Status status =
      call.record ? evaluate(&call) : status_unimplemented("Tenon has no kernel for %s", op_name);
  arena_free(&arena);
  if (failed(status)) {
    tensors_release(results, (size_t)result_count);
  }
  return status;
}

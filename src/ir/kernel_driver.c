// Specialising, preparing and running a call of a kernel.
#include "ir/kernel_driver.h"

// Axes, shapes and paddings are no larger. For more, preparing again costs less than comparing.
enum { LARGEST_REMEMBERED_BYTES = 512 };

bool kernel_has_work(const KernelCall *call) {
  if (call->record->traits & (OP_READS_STATE | OP_WRITES_STATE | OP_MAKES_RESULTS)) {
    return true;
  }
  for (int i = 0; i < call->output_count; i++) {
    if (tensor_element_count(&call->outputs[i]) > 0) {
      return true;
    }
  }
  return false;
}

Status kernel_prepare(KernelCall *call) {
  call->state = NULL;
  call->scratch_size = 0;
  call->overwritable_inputs = 0;
  call->extends_input = false;
  call->flops = 0;
  call->serial_nanoseconds = 0;
  if (call->record->prepare && kernel_has_work(call)) {
    TRY(call->record->prepare(call));
  }
  return arena_status(call->arena);
}

static Status infer_from_tensors(const KernelCall *call, Inference *inference) {
  Fact *facts = arena_new_array(call->arena, Fact, call->input_count + call->output_count);
  const Fact **inputs = arena_new_array(call->arena, const Fact *, call->input_count);
  if (!facts || !inputs) {
    return status_out_of_memory();
  }
  for (int i = 0; i < call->input_count; i++) {
    facts[i] = fact_of_tensor(call->inputs[i]);
    inputs[i] = &facts[i];
  }
  *inference = (Inference){
      .record = call->record,
      .attrs = call->attrs,
      .inputs = inputs,
      .input_count = call->input_count,
      .outputs = facts + call->input_count,
      .output_count = call->output_count,
      .arena = call->arena,
  };
  for (int i = 0; i < call->output_count; i++) {
    inference->outputs[i].dtype = call->outputs[i].dtype;
  }
  return inference_apply(inference);
}

Status kernel_specialize(KernelCall *call, const Tensor **known) {
  Inference inference = {0};
  TRY(infer_from_tensors(call, &inference));
  call->asked_inputs = inference.asked_inputs;
  for (int i = 0; i < call->output_count; i++) {
    const Fact *fact = &inference.outputs[i];
    known[i] = fact->value;
    if (shape_is_known(&fact->shape)) {
      call->outputs[i].shape = fact->shape;
    } else if (!(call->record->traits & OP_MAKES_RESULTS)) {
      return status_new(STATUS_INTERNAL, "the shape rule left output %d at %s", i,
                        shape_describe(&fact->shape).text);
    }
  }
  return kernel_prepare(call);
}

static bool was_asked_for(const KernelCall *call, int index) {
  return (call->asked_inputs >> MIN(index, 63)) & 1;
}

bool kernel_remember_values(const KernelCall *call, Text **values) {
  if (call->asked_inputs == 0) {
    return true;
  }
  *values = arena_new_array(call->arena, Text, call->input_count);
  for (int i = 0; *values && i < call->input_count; i++) {
    const Tensor *input = call->inputs[i];
    if (!was_asked_for(call, i)) {
      continue;
    }
    size_t size = tensor_byte_size(input);
    if (!dtype_is_plain(input->dtype) || size > LARGEST_REMEMBERED_BYTES) {
      return false;
    }
    (*values)[i] = (Text){arena_copy(call->arena, input->data, size, 1), size};
  }
  return !call->arena->exhausted;
}

bool kernel_has_same_values(const KernelCall *call, const Text *values) {
  for (int i = 0; call->asked_inputs != 0 && i < call->input_count; i++) {
    if (was_asked_for(call, i) &&
        !text_equal(values[i], (Text){call->inputs[i]->data, values[i].size})) {
      return false;
    }
  }
  return true;
}

static bool all_known(const KernelCall *call, const Tensor *const *known) {
  for (int i = 0; known && i < call->output_count; i++) {
    if (!known[i]) {
      return false;
    }
  }
  return known && !(call->record->traits & OP_WRITES_STATE);
}

static Status deliver_known(KernelCall *call, const Tensor *const *known) {
  for (int i = 0; i < call->output_count; i++) {
    Tensor *output = &call->outputs[i];
    TRY(output->data ? elements_copy(output->dtype, output->data, known[i]->data,
                                     tensor_element_count(output))
                     : tensor_keep(known[i], output));
  }
  return OK;
}

// A loop that updates a few rows of a tensor in each step would otherwise copy all of it.
static void reuse_an_expiring_input(KernelCall *call) {
  uint64_t candidates = call->overwritable_inputs & call->expiring_inputs;
  for (Tensor *output = call->outputs; candidates && !output->data; candidates &= candidates - 1) {
    int index = __builtin_ctzll(candidates);
    const Tensor *input = call->inputs[index];
    if (tensor_is_exclusive(input) && input->dtype == output->dtype &&
        dtype_is_plain(input->dtype) && tensor_byte_size(input) == tensor_byte_size(output)) {
      Tensor taken = kernel_take_input(call, index);
      output->data = taken.data;
      output->buffer = taken.buffer;
    }
  }
}

// A loop that appends to a cache would otherwise copy all of it in each step. When the cache has to
// move, it gets room to grow.
static void extend_an_expiring_input(KernelCall *call) {
  const Tensor *input = call->inputs[0];
  Tensor *output = call->outputs;
  if (output->data || !(call->expiring_inputs & 1) || !tensor_is_exclusive(input)) {
    return;
  }
  size_t size = tensor_byte_size(output);
  size_t offset = (size_t)((char *)input->data - (char *)input->buffer->data);
  if (offset + size <= input->buffer->size) {
    output->data = input->data;
    output->buffer = kernel_take_input(call, 0).buffer;
  } else if (call->host->memory_budget == 0) {
    output->buffer = buffer_new(call->host->buffers, output->dtype, size + tensor_byte_size(input));
    output->data = output->buffer ? output->buffer->data : NULL;
  }
}

Status kernel_allocate_outputs(KernelCall *call) {
  reuse_an_expiring_input(call);
  if (call->extends_input) {
    extend_an_expiring_input(call);
  }
  for (int i = 0; i < call->output_count; i++) {
    Tensor *output = &call->outputs[i];
    if (!output->data) {
      TRY(tensor_allocate_from(call->host->buffers, output->dtype, &output->shape, output));
    }
  }
  return OK;
}

// What a kernel made may be borrowed from an input, whose memory is about to be reused.
static Status secure_outputs(KernelCall *call) {
  for (int i = 0; i < call->output_count; i++) {
    Tensor *output = &call->outputs[i];
    if (!output->buffer) {
      TRY(tensor_copy(output, output));
    }
  }
  return OK;
}

static Status run_with_scratch(KernelCall *call) {
  if (!call->record->run) {
    return status_unimplemented("the op has no kernel of its own");
  }
  if (call->scratch || call->scratch_size == 0) {
    return call->record->run(call);
  }
  Buffer *scratch = buffer_new(call->host->buffers, DTYPE_UINT8, call->scratch_size);
  if (!scratch) {
    return status_out_of_memory();
  }
  call->scratch = scratch->data;
  Status status = call->record->run(call);
  call->scratch = NULL;
  object_release(&scratch->object);
  return status;
}

Status kernel_execute(KernelCall *call, const Tensor *const *known) {
  if (call->record->traits & OP_IS_VIEW) {
    Tensor source = kernel_take_input(call, 0);
    call->outputs[0].data = source.data;
    call->outputs[0].buffer = source.buffer;
    return OK;
  }
  if (all_known(call, known)) {
    return deliver_known(call, known);
  }
  if (call->record->traits & OP_MAKES_RESULTS) {
    TRY(run_with_scratch(call));
    return secure_outputs(call);
  }
  TRY(kernel_allocate_outputs(call));
  return kernel_has_work(call) ? run_with_scratch(call) : OK;
}

// Running the steps of a plan.
#include "ir/kernel_driver.h"
#include "runtime/plan.h"

static Status check_promised_shapes(const Step *step) {
  for (int i = 0; i < step->call.output_count; i++) {
    const Shape *actual = &step->call.outputs[i].shape;
    if (!shape_compatible(actual, &step->promised_shapes[i])) {
      return status_invalid("output %d has shape %s, but the graph declares %s", i,
                            shape_describe(actual).text,
                            shape_describe(&step->promised_shapes[i]).text);
    }
  }
  return OK;
}

static void release_ended(const Step *step) {
  for (size_t i = 0; i < step->released.count; i++) {
    tensor_release(step->released.items[i]);
  }
}

static Status execute(Step *step, const Tensor *const *known_outputs) {
  TRY(kernel_execute(&step->call, known_outputs));
  // What a region gives has been inferred, and not just declared.
  if ((step->call.record->traits & OP_MAKES_RESULTS) && step->call.region_count == 0) {
    TRY(check_promised_shapes(step));
  }
  release_ended(step);
  return OK;
}

// For a step that would be bare but for its memory.
static Status run_allocating(KernelCall *call) {
  TRY(kernel_allocate_outputs(call));
  TRY(call->record->run(call));
  release_ended((const Step *)call);
  return OK;
}

static Status run_with_heap(KernelCall *call) {
  return execute((Step *)call, NULL);
}

static bool has_same_input_shapes(const Step *step) {
  for (int i = 0; i < step->call.input_count; i++) {
    if (!shape_same(&step->call.inputs[i]->shape, &step->late->input_shapes[i])) {
      return false;
    }
  }
  return true;
}

static Status specialize_late(Step *step) {
  LateState *late = step->late;
  late->is_reusable = false;
  arena_free(&late->arena);
  TRY(kernel_specialize(&step->call, late->known_outputs));
  if (!(step->call.record->traits & OP_MAKES_RESULTS)) {
    TRY(check_promised_shapes(step));
  }
  for (int i = 0; i < step->call.input_count; i++) {
    late->input_shapes[i] = step->call.inputs[i]->shape;
  }
  late->is_reusable = kernel_remember_values(&step->call, &late->asked_values);
  return arena_status(&late->arena);
}

static Status run_late(KernelCall *call) {
  Step *step = (Step *)call;
  if (!step->late->is_reusable || !has_same_input_shapes(step) ||
      !kernel_has_same_values(call, step->late->asked_values)) {
    TRY(specialize_late(step));
  }
  return execute(step, step->late->known_outputs);
}

void plan_choose_runner(const Plan *plan, Step *step) {
  const KernelCall *call = &step->call;
  if (step->late) {
    step->run = run_late;
    return;
  }
  if (!call->record->run || !kernel_has_work(call) ||
      ((call->record->traits & OP_MAKES_RESULTS) && call->output_count > 0)) {
    step->run = run_with_heap;
    return;
  }
  bool is_bare = step->released.count == 0;
  for (int i = 0; i < call->output_count; i++) {
    is_bare &= plan_slot(plan, &call->outputs[i])->storage == STORAGE_ARENA;
  }
  step->run = is_bare ? call->record->run : run_allocating;
}

static void bind_arena(Plan *plan, char *arena) {
  for (size_t i = 0; i < plan->schedule->value_count; i++) {
    if (plan->slots[i].storage == STORAGE_ARENA) {
      plan->tensors[i].data = arena + plan->slots[i].offset;
    }
  }
  for (Step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
    if (!step->late && step->call.scratch_size > 0) {
      step->call.scratch = arena + step->scratch_offset;
    }
  }
  plan->arena = arena;
}

static NEVER_INLINE void report_failure(Plan *plan, const Step *step, Status status) {
  status = status_at_node(status, step->op->location, step->op->name);
  if (status_succeeded(cancellation_check(plan->host.cancellation))) {
    failures_add(&plan->failures, step->position, status);
  } else {
    failures_stop(&plan->failures, status);
  }
}

// For a profile, and after a failure.
static NEVER_INLINE void run_steps_carefully(Plan *plan, Step *step, const Step *end) {
  for (; step < end; step++) {
    if (plan->failures.has_any && !failures_let_run(&plan->failures, step->position)) {
      continue;
    }
    Status status = cancellation_check(plan->host.cancellation);
    if (!failed(status)) {
      status = plan->host.profile ? plan_run_profiled_step(step, plan->host.profile)
                                  : step->run(&step->call);
    }
    if (failed(status)) {
      report_failure(plan, step, status);
    }
  }
}

// These steps depend on nothing that can fail elsewhere once they have begun.
static ALWAYS_INLINE void run_steps(Plan *plan, Step *step, const Step *end) {
  if (UNLIKELY(plan->host.profile || plan->failures.has_any)) {
    run_steps_carefully(plan, step, end);
    return;
  }
  for (; step < end; step++) {
    Status status = UNLIKELY(step->checks_cancellation) ? kernel_check_cancelled(&step->call) : OK;
    if (!failed(status)) {
      status = step->run(&step->call);
    }
    if (failed(status)) {
      report_failure(plan, step, status);
      run_steps_carefully(plan, step + 1, end);
      return;
    }
  }
}

void plan_run_steps(Plan *plan, size_t begin, size_t end) {
  run_steps(plan, plan->steps + begin, plan->steps + end);
}

// A value that is returned twice is shared the first time.
static Status hand_over(Plan *plan, const Use *use, Tensor *result) {
  Tensor *tensor = &plan->tensors[value_number(use->value)];
  const Slot *slot = plan_slot(plan, tensor);
  if (slot->storage == STORAGE_HEAP && tensor->buffer && slot->last_return == use) {
    *result = *tensor;
    tensor->buffer = NULL;
  } else {
    TRY(tensor_keep(tensor, result));
  }
  if (slot->storage == STORAGE_HEAP && slot->last_return == use) {
    tensor->data = NULL;
  }
  return OK;
}

static Status hand_over_results(Plan *plan, Tensor *results) {
  const Op *end = plan->schedule->region->last;
  bool has_failed = plan->failures.has_any;
  for (int i = 0; i < end->operand_count; i++) {
    if (has_failed && !failures_left_value(&plan->failures, op_operand(end, i))) {
      continue;
    }
    Status status = hand_over(plan, &end->operands[i], &results[i]);
    if (failed(status)) {
      tensors_release(results, (size_t)i);
      return status;
    }
  }
  return OK;
}

static void release_heap_values(Plan *plan) {
  for (size_t i = 0; i < plan->schedule->value_count; i++) {
    if (plan->slots[i].storage == STORAGE_HEAP) {
      tensor_release(&plan->tensors[i]);
    }
  }
}

// A kernel that failed may have left anything in its outputs.
static void recover(Plan *plan) {
  release_heap_values(plan);
  for (Step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
    for (int i = 0; step->promised_shapes && i < step->call.output_count; i++) {
      step->call.outputs[i].dtype = step->op->results[i].fact.dtype;
      step->call.outputs[i].shape = step->promised_shapes[i];
    }
    if (step->late) {
      step->late->is_reusable = false;
    }
  }
}

void plan_bind(Plan *plan, char *arena, const RunControl *control) {
  plan->host.cancellation = control ? control->cancellation : NULL;
  plan->host.profile = control ? control->profile : NULL;
  plan->failures.wants_results = control && control->keeps_finished_results;
  if (plan->arena != arena) {
    bind_arena(plan, arena);
  }
}

void plan_run_on(Plan *plan, Tensor *arguments) {
  for (int i = 0; i < plan->schedule->region->argument_count; i++) {
    plan->tensors[i].data = arguments[i].data;
    plan->tensors[i].buffer = arguments[i].buffer;
    arguments[i].buffer = NULL;
  }
  if (UNLIKELY(plan->tasks) && !profile_is_serial(plan->host.profile)) {
    plan_run_streams(plan);
  } else {
    run_steps(plan, plan->steps, plan->steps + plan->step_count);
  }
}

Status plan_end_run(Plan *plan, Status status) {
  if (UNLIKELY(plan->failures.has_any)) {
    status = status_first(failures_take(&plan->failures), status);
  }
  if (failed(status)) {
    recover(plan);
  } else if (plan->tasks) {
    // Those that several streams read until the end are still here.
    release_heap_values(plan);
  }
  // Those that no step reads are still here.
  for (int i = 0; i < plan->schedule->region->argument_count; i++) {
    tensor_release(&plan->tensors[i]);
  }
  return status;
}

Status plan_run(Plan *plan, char *arena, Tensor *arguments, Tensor *results,
                const RunControl *control) {
  plan_bind(plan, arena, control);
  plan_run_on(plan, arguments);
  return plan_end_run(plan, hand_over_results(plan, results));
}

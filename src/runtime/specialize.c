// Making a plan: applying the shape rules to known shapes, folding the arithmetic on those shapes,
// and preparing the kernels.
#include "base/memory.h"
#include "ir/kernel_driver.h"
#include "ir/op_inference.h"
#include "runtime/plan.h"

// Results up to this size are worked out once for each plan. It covers arithmetic on shapes and
// small masks, and keeps a full cache of plans small.
enum { LARGEST_FOLDED_BYTES = 16 << 10 };

typedef struct Specializer {
  Plan *plan;
  bool is_tolerant;
  Arena temporary;
  Fact *facts; // By value number.
  Map symbols; // From the bytes of a symbol to the dimension that it stands for in this plan.
} Specializer;

static Text symbol_key(const int64_t *symbol) {
  return (Text){(const char *)symbol, sizeof *symbol};
}

// Compiling may have found out more than the shape rule can here, as for the results of a loop.
// So symbols learn their sizes from known shapes, and give them to unknown ones.
static void exchange_with_symbols(Specializer *specializer, const Shape *symbolic, Shape *shape) {
  if (!shape_has_rank(shape) && shape_has_rank(symbolic)) {
    *shape = shape_of_rank(symbolic->rank);
  }
  for (int axis = 0; axis < shape->rank && shape->rank == symbolic->rank; axis++) {
    const int64_t *symbol = &symbolic->dims[axis];
    int64_t *dim = &shape->dims[axis];
    if (*symbol >= DIM_UNKNOWN) {
      *dim = dim_is_known(*dim) ? *dim : *symbol;
      continue;
    }
    const int64_t *size = map_find(&specializer->symbols, symbol_key(symbol));
    if (!dim_is_known(*dim)) {
      *dim = size ? *size : DIM_UNKNOWN;
    } else if (!size) {
      map_put(&specializer->temporary, &specializer->symbols, symbol_key(symbol), dim);
    }
  }
}

static void place_value(Specializer *specializer, const Value *value) {
  size_t number = value_number(value);
  Fact *fact = &specializer->facts[number];
  exchange_with_symbols(specializer, &value->fact.shape, &fact->shape);
  fact->contents = fact->contents ? fact->contents : value->fact.contents;
  fact->partial_value = NULL;
  specializer->plan->tensors[number] = (Tensor){.dtype = fact->dtype, .shape = fact->shape};
  specializer->plan->slots[number] = (Slot){
      .storage = STORAGE_HEAP,
      .has_planned_shape = shape_is_known(&fact->shape),
      .root = number,
  };
}

static void place_constant(Specializer *specializer, size_t number, const Tensor *value) {
  Plan *plan = specializer->plan;
  plan->tensors[number] = *value;
  plan->slots[number].storage = STORAGE_CONSTANT;
  plan->slots[number].has_planned_shape = true;
  specializer->facts[number].shape = value->shape;
  specializer->facts[number].value = &plan->tensors[number];
}

static Status infer(Specializer *specializer, const Op *op, Inference *inference) {
  const Fact **inputs = arena_new_array(&specializer->temporary, const Fact *, op->operand_count);
  if (!inputs) {
    return status_out_of_memory();
  }
  for (int i = 0; i < op->operand_count; i++) {
    inputs[i] = &specializer->facts[value_number(op_operand(op, i))];
  }
  Fact *outputs = specializer->facts + (op->result_count > 0 ? value_number(op->results) : 0);
  *inference = inference_of_op(op, inputs, outputs, &specializer->plan->memory);
  TRY(inference_apply(inference));
  for (int i = 0; i < op->result_count; i++) {
    place_value(specializer, &op->results[i]);
  }
  return OK;
}

static Status describe_call(Plan *plan, const Op *op, KernelCall *call) {
  const Tensor **inputs = arena_new_array(&plan->memory, const Tensor *, op->operand_count);
  if (!inputs) {
    return status_out_of_memory();
  }
  for (int i = 0; i < op->operand_count; i++) {
    inputs[i] = &plan->tensors[value_number(op_operand(op, i))];
  }
  *call = (KernelCall){
      .record = op->record,
      .attrs = op->attrs,
      .host = &plan->host,
      .node_name = op->location,
      .regions = op->region_count > 0 && plan->schedule->regions
                     ? plan->schedule->regions + op->note.number
                     : NULL,
      .region_count = op->region_count,
      .inputs = inputs,
      .input_count = op->operand_count,
      .outputs = plan->tensors + (op->result_count > 0 ? value_number(op->results) : 0),
      .output_count = op->result_count,
      .arena = &plan->memory,
  };
  return OK;
}

static bool rule_gave_all_values(const Op *op, const Inference *inference) {
  for (int i = 0; i < inference->output_count; i++) {
    if (!inference->outputs[i].value) {
      return false;
    }
  }
  return inference->output_count > 0 && !op_has_effects(op);
}

static bool is_foldable(const Inference *inference) {
  if (!record_is_pure(inference->record)) {
    return false;
  }
  for (int i = 0; i < inference->input_count; i++) {
    if (!inference->inputs[i]->value) {
      return false;
    }
  }
  for (int i = 0; i < inference->output_count && !(inference->record->traits & OP_IS_VIEW); i++) {
    const Fact *fact = &inference->outputs[i];
    int64_t count = shape_element_count(&fact->shape);
    if (count < 0 || (size_t)count * dtype_size(fact->dtype) > LARGEST_FOLDED_BYTES) {
      return false;
    }
  }
  return true;
}

static Status fold(Specializer *specializer, const KernelCall *call) {
  Plan *plan = specializer->plan;
  TRY(kernel_evaluate(call->host, call->record->name, call->inputs, call->input_count, call->attrs,
                      call->outputs, call->output_count));
  Status status = OK;
  for (int i = 0; i < call->output_count; i++) {
    Tensor *result = &call->outputs[i];
    status = status_first(status, arena_adopt_object(&plan->memory, (Object *)result->buffer));
    place_constant(specializer, (size_t)(result - plan->tensors), result);
  }
  return status;
}

static bool can_be_prepared(const Plan *plan, const KernelCall *call, const Inference *inference) {
  for (int i = 0; i < call->input_count; i++) {
    if (!plan_slot(plan, call->inputs[i])->has_planned_shape) {
      return false;
    }
  }
  for (int i = 0; i < call->output_count && !(call->record->traits & OP_MAKES_RESULTS); i++) {
    if (!plan_slot(plan, &call->outputs[i])->has_planned_shape) {
      return false;
    }
  }
  return !inference->missed_a_value;
}

static void free_late_state(void *late) {
  arena_free(&((LateState *)late)->arena);
}

static Status make_late(Plan *plan, Step *step) {
  step->late = arena_new(&plan->memory, LateState);
  if (!step->late) {
    return status_out_of_memory();
  }
  step->late->input_shapes = arena_new_array(&plan->memory, Shape, step->call.input_count);
  step->late->known_outputs =
      arena_new_array(&plan->memory, const Tensor *, step->call.output_count);
  step->call.arena = &step->late->arena;
  return arena_adopt(&plan->memory, step->late, free_late_state);
}

// The gradient of a broadcast sums over axes that follow from the shapes, and often over none.
static bool sums_lone_terms(const Op *op, const KernelCall *call) {
  return op_is(op, "Sum") &&
         tensor_element_count(call->inputs[0]) == tensor_element_count(call->outputs);
}

static Status specialize_op(Specializer *specializer, const Op *op, size_t position) {
  Plan *plan = specializer->plan;
  Inference inference = {0};
  TRY(infer(specializer, op, &inference));
  if (rule_gave_all_values(op, &inference)) {
    for (int i = 0; i < op->result_count; i++) {
      place_constant(specializer, value_number(&op->results[i]), inference.outputs[i].value);
    }
    return OK;
  }
  for (int i = 0; i < op->result_count; i++) {
    inference.outputs[i].value = NULL;
  }
  Step step = {.op = op, .position = position};
  TRY(describe_call(plan, op, &step.call));
  if (is_foldable(&inference)) {
    return fold(specializer, &step.call);
  }
  if (!can_be_prepared(plan, &step.call, &inference)) {
    TRY(make_late(plan, &step));
  } else if (sums_lone_terms(op, &step.call)) {
    step.call.record = record_find("Reshape");
  }
  plan->steps[plan->step_count++] = step;
  return OK;
}

// Frees a refusal that can wait until the step is run, and passes on any other failure.
static Status tolerate(const Specializer *specializer, const Op *op, Status refusal) {
  if (!specializer->is_tolerant || status_code(refusal) == STATUS_RESOURCE_EXHAUSTED) {
    return status_at_node(refusal, op->location, op->name);
  }
  status_free(refusal);
  return OK;
}

static Status add_refused_step(Specializer *specializer, const Op *op, size_t position) {
  Plan *plan = specializer->plan;
  for (int i = 0; i < op->result_count; i++) {
    const Value *result = &op->results[i];
    specializer->facts[value_number(result)] = fact_of_type(result->fact.dtype, &SHAPE_UNRANKED);
    place_value(specializer, result);
  }
  Step *step = &plan->steps[plan->step_count++];
  *step = (Step){.op = op, .position = position, .is_refused = true};
  TRY(describe_call(plan, op, &step->call));
  return make_late(plan, step);
}

static Status specialize_ops(Specializer *specializer) {
  const Region *region = specializer->plan->schedule->region;
  size_t position = 0;
  for (const Op *op = region->first; op != region->last; op = op->next, position++) {
    Status status = specialize_op(specializer, op, position);
    if (failed(status)) {
      TRY(tolerate(specializer, op, status));
      TRY(add_refused_step(specializer, op, position));
    }
  }
  return OK;
}

static bool has_same_operands(const Plan *plan, const KernelCall *call, const Plan *other_plan,
                              const KernelCall *other) {
  for (int i = 0; i < call->input_count; i++) {
    bool is_constant = plan_slot(plan, call->inputs[i])->storage == STORAGE_CONSTANT;
    if (is_constant != (plan_slot(other_plan, other->inputs[i])->storage == STORAGE_CONSTANT) ||
        !(is_constant ? tensor_identical(call->inputs[i], other->inputs[i])
                      : shape_same(&call->inputs[i]->shape, &other->inputs[i]->shape))) {
      return false;
    }
  }
  return true;
}

// Where a cache grows in a loop, most steps are the same for every length. Sharing their state
// spares preparing them, and keeps it in the processor's caches.
static bool share_preparation(const Plan *plan, Step *step, const Plan *first,
                              const Step *earlier) {
  KernelCall *call = &step->call;
  if (!first || !earlier || earlier->late || earlier->call.record != call->record ||
      !record_is_pure(call->record) || plan->host.device ||
      !has_same_operands(plan, call, first, &earlier->call)) {
    return false;
  }
  call->state = earlier->call.state;
  call->scratch_size = earlier->call.scratch_size;
  call->overwritable_inputs = earlier->call.overwritable_inputs;
  call->extends_input = earlier->call.extends_input;
  call->flops = earlier->call.flops;
  call->serial_nanoseconds = earlier->call.serial_nanoseconds;
  return true;
}

static Status prepare_steps(Specializer *specializer) {
  Plan *plan = specializer->plan;
  const Plan *first = plan->schedule->first_plan;
  const Step **earlier =
      arena_new_array(&specializer->temporary, const Step *, plan->schedule->op_count);
  TRY(arena_status(&specializer->temporary));
  for (size_t i = 0; first && first->schedule == plan->schedule && i < first->step_count; i++) {
    earlier[first->steps[i].position] = &first->steps[i];
  }
  for (Step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
    bool is_done = step->late || share_preparation(plan, step, first, earlier[step->position]);
    Status status = is_done ? OK : kernel_prepare(&step->call);
    if (failed(status)) {
      TRY(tolerate(specializer, step->op, status));
      TRY(describe_call(plan, step->op, &step->call));
      TRY(make_late(plan, step));
    }
  }
  return OK;
}

// A step may have been needed only for the shape of its result.
static Status drop_unneeded_steps(Specializer *specializer) {
  Plan *plan = specializer->plan;
  bool *is_needed = arena_new_array(&specializer->temporary, bool, plan->schedule->value_count);
  if (!is_needed) {
    return status_out_of_memory();
  }
  const Op *end = plan->schedule->region->last;
  for (int i = 0; i < end->operand_count; i++) {
    is_needed[value_number(op_operand(end, i))] = true;
  }
  Step *kept = plan->steps + plan->step_count;
  for (size_t index = plan->step_count; index > 0; index--) {
    const Op *op = plan->steps[index - 1].op;
    bool is_kept = op_has_effects(op) || plan->steps[index - 1].is_refused;
    for (int i = 0; i < op->result_count; i++) {
      is_kept |= is_needed[value_number(&op->results[i])];
    }
    for (int i = 0; is_kept && i < op->operand_count; i++) {
      is_needed[value_number(op_operand(op, i))] = true;
    }
    if (is_kept) {
      *--kept = plan->steps[index - 1];
    }
  }
  plan->step_count -= (size_t)(kept - plan->steps);
  plan->steps = kept;
  return OK;
}

static Status specialize(Specializer *specializer, const Tensor *arguments) {
  Plan *plan = specializer->plan;
  const Schedule *schedule = plan->schedule;
  plan->tensors = arena_new_array(&plan->memory, Tensor, schedule->value_count);
  plan->slots = arena_new_array(&plan->memory, Slot, schedule->value_count);
  plan->steps = arena_new_array(&plan->memory, Step, schedule->op_count);
  specializer->facts = arena_new_array(&specializer->temporary, Fact, schedule->value_count);
  if (!plan->tensors || !plan->slots || !plan->steps || !specializer->facts) {
    return status_out_of_memory();
  }
  for (int i = 0; i < schedule->region->argument_count; i++) {
    specializer->facts[i] = fact_of_type(arguments[i].dtype, &arguments[i].shape);
    place_value(specializer, &schedule->region->arguments[i]);
    if (schedule->known_arguments && schedule->known_arguments[i]) {
      place_constant(specializer, (size_t)i, &arguments[i]);
    }
  }
  TRY(specialize_ops(specializer));
  TRY(drop_unneeded_steps(specializer));
  TRY(prepare_steps(specializer));
  TRY(arena_status(&specializer->temporary));
  TRY(arena_status(&plan->memory));
  TRY(plan_form_streams(plan, &specializer->temporary));
  TRY(plan_lay_out(plan));
  return plan->streams.count > 0 ? plan_make_tasks(plan) : OK;
}

static Status make_plan(const Schedule *schedule, const Tensor *arguments, bool is_tolerant,
                        Plan **plan) {
  Plan *made = memory_new(Plan);
  if (!made) {
    return status_out_of_memory();
  }
  made->schedule = schedule;
  made->host = *schedule->host;
  made->failures.schedule = schedule;
  pthread_mutex_init(&made->failures.lock, NULL);
  Specializer specializer = {.plan = made, .is_tolerant = is_tolerant};
  Status status = specialize(&specializer, arguments);
  arena_free(&specializer.temporary);
  if (failed(status)) {
    plan_free(made);
    return status;
  }
  *plan = made;
  return OK;
}

Status plan_new(const Schedule *schedule, const Tensor *arguments, Plan **plan) {
  return make_plan(schedule, arguments, false, plan);
}

Status plan_new_tolerant(const Schedule *schedule, const Tensor *arguments, Plan **plan) {
  return make_plan(schedule, arguments, true, plan);
}

void plan_free(Plan *plan) {
  if (plan) {
    pthread_mutex_destroy(&plan->failures.lock);
    arena_free(&plan->stream_memory);
    arena_free(&plan->memory);
    memory_free(plan);
  }
}

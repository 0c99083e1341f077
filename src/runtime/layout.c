// Giving each value of a plan its memory.
//
// Values whose sizes are known share one arena. Each takes the lowest gap that fits when its step
// comes, so that a chain of steps keeps writing to the same few, cached stretches; where a kernel
// allows it, a result takes the very memory of an input that dies with the step. Results that are
// returned, and all that is not plain bytes of a known size, are on the heap.
//
// Streams that may run at the same time must not meet in memory. So what a stream frees goes only
// to itself and to one stream that follows it, until a stream that runs alone frees it for all.
#include "base/memory.h"
#include "ops/custom/custom_op.h"
#include "runtime/gaps.h"
#include "runtime/lanes.h"
#include "runtime/plan.h"

#define NO_STEP SIZE_MAX
#define SEVERAL_STREAMS SIZE_MAX

typedef struct Stretch {
  size_t offset;
  size_t size;
  struct Stretch *next;
} Stretch;

typedef struct Layout {
  Plan *plan;
  Arena temporary;
  bool uses_lanes;
  Lanes lanes;
  Gaps common;
  Gaps *by_stream;
  Gaps *own;        // Where the present stream frees to.
  Stretch **ending; // For each step, the list of stretches that are free after it.
} Layout;

static bool is_view(const Step *step) {
  return step->call.record->traits & OP_IS_VIEW;
}

static Slot *root_of(const Plan *plan, const Tensor *tensor) {
  return &plan->slots[plan_slot(plan, tensor)->root];
}

static void find_roots_and_lifetimes(Plan *plan) {
  for (size_t i = 0; i < (size_t)plan->schedule->region->argument_count; i++) {
    plan->slots[i].last_step = NO_STEP;
  }
  for (size_t index = 0; index < plan->step_count; index++) {
    const KernelCall *call = &plan->steps[index].call;
    for (int i = 0; i < call->input_count; i++) {
      plan_slot(plan, call->inputs[i])->last_step = index;
      root_of(plan, call->inputs[i])->may_escape |= custom_op_of(call->record) != NULL;
    }
    for (int i = 0; i < call->output_count; i++) {
      plan_slot(plan, &call->outputs[i])->last_step = index;
    }
    if (is_view(&plan->steps[index])) {
      plan_slot(plan, call->outputs)->root = plan_slot(plan, call->inputs[0])->root;
    }
  }
  const Op *end = plan->schedule->region->last;
  for (int i = 0; i < end->operand_count; i++) {
    Slot *slot = &plan->slots[value_number(op_operand(end, i))];
    slot->last_step = NO_STEP;
    slot->last_return = &end->operands[i];
    plan->estimate.result_bytes +=
        slot->has_planned_shape ? tensor_byte_size(&plan->tensors[slot - plan->slots]) : 0;
    plan->slots[slot->root].may_escape = true;
  }
}

static bool fits_arena(const Plan *plan, const Step *step, const Slot *slot) {
  if (is_view(step)) {
    return !step->late && plan_slot(plan, step->call.inputs[0])->storage == STORAGE_ARENA;
  }
  return slot->takes_any_memory && !slot->may_escape;
}

static void choose_storage(Plan *plan) {
  for (const Step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
    for (int i = 0; i < step->call.output_count; i++) {
      const Tensor *output = &step->call.outputs[i];
      Slot *slot = plan_slot(plan, output);
      slot->takes_any_memory = slot->has_planned_shape && dtype_is_plain(output->dtype) &&
                               !(step->call.record->traits & (OP_MAKES_RESULTS | OP_IS_VIEW));
      slot->storage = fits_arena(plan, step, slot) ? STORAGE_ARENA : STORAGE_HEAP;
    }
  }
  // A view holds no reference to arena memory, so its root has to last as long as it does.
  for (Slot *slot = plan->slots; slot < plan->slots + plan->schedule->value_count; slot++) {
    Slot *root = &plan->slots[slot->root];
    if (root->storage == STORAGE_ARENA) {
      root->last_step = MAX(root->last_step, slot->last_step);
    }
  }
}

// `readers` holds one more than the number of the stream that reads each value, or zero.
static void note_reader(size_t *readers, size_t number, const Step *step) {
  bool is_first = readers[number] == 0 || readers[number] == step->stream + 1;
  readers[number] = is_first ? step->stream + 1 : SEVERAL_STREAMS;
}

// Nobody can tell which of several streams reads a value last, so it stays until they have all met.
static Status keep_shared_values(Layout *layout) {
  Plan *plan = layout->plan;
  size_t *readers = arena_new_array(&layout->temporary, size_t, plan->schedule->value_count);
  size_t *meetings = arena_new_array(&layout->temporary, size_t, plan->step_count);
  if (!readers || !meetings) {
    return status_out_of_memory();
  }
  for (size_t index = plan->step_count, meeting = NO_STEP; index-- > 0;) {
    const Step *step = &plan->steps[index];
    meeting = plan->streams.items[step->stream].is_alone ? index : meeting;
    meetings[index] = meeting;
    for (int i = 0; i < step->call.input_count; i++) {
      const Tensor *input = step->call.inputs[i];
      bool is_in_arena = root_of(plan, input)->storage == STORAGE_ARENA;
      note_reader(readers, (size_t)(input - plan->tensors), step);
      if (is_in_arena) {
        note_reader(readers, plan_slot(plan, input)->root, step);
      }
    }
  }
  for (size_t number = 0; number < plan->schedule->value_count; number++) {
    Slot *slot = &plan->slots[number];
    if (readers[number] != SEVERAL_STREAMS || slot->last_step == NO_STEP ||
        slot->last_step == meetings[slot->last_step]) {
      continue;
    }
    slot->last_step = meetings[slot->last_step];
    if (slot->storage == STORAGE_HEAP && slot->last_step != NO_STEP) {
      vector_push(&plan->memory, &plan->steps[slot->last_step].released, &plan->tensors[number]);
    }
  }
  return OK;
}

static void enter_stream(Layout *layout, size_t number) {
  const Stream *stream = &layout->plan->streams.items[number];
  layout->own = stream->is_alone ? &layout->common : &layout->by_stream[number];
  for (size_t i = 0; i < stream->predecessors.count; i++) {
    gaps_move(layout->own, &layout->by_stream[stream->predecessors.items[i]]);
  }
}

static size_t stretch_size(size_t size) {
  return ROUND_UP(MAX(size, 1), MEMORY_ALIGNMENT);
}

static Status free_after(Layout *layout, size_t last_step, size_t offset, size_t size) {
  if (last_step == NO_STEP) {
    return OK;
  }
  Stretch *stretch = arena_new(&layout->temporary, Stretch);
  if (!stretch) {
    return status_out_of_memory();
  }
  *stretch = (Stretch){offset, stretch_size(size), layout->ending[last_step]};
  layout->ending[last_step] = stretch;
  return OK;
}

// Undoes that for the stretch at `offset`.
static void keep_after(Layout *layout, size_t step_index, size_t offset) {
  for (Stretch **link = &layout->ending[step_index]; *link; link = &(*link)->next) {
    if ((*link)->offset == offset) {
      *link = (*link)->next;
      return;
    }
  }
}

static Status take_stretch(Layout *layout, size_t size, size_t last_step, size_t *offset) {
  size = stretch_size(size);
  if (layout->uses_lanes && lanes_take(&layout->lanes, &layout->temporary, size, offset)) {
    return free_after(layout, last_step, *offset, size);
  }
  if (!gaps_take(layout->own, size, offset) && !gaps_take(&layout->common, size, offset)) {
    return status_out_of_memory();
  }
  layout->plan->arena_size = MAX(layout->plan->arena_size, *offset + size);
  return free_after(layout, last_step, *offset, size);
}

static bool may_overwrite(const KernelCall *call, int input) {
  return input < 64 && ((call->overwritable_inputs >> input) & 1);
}

// Whether the step's first output can have the memory of this input.
static bool can_reuse(const Plan *plan, size_t step_index, int input) {
  const KernelCall *call = &plan->steps[step_index].call;
  const Slot *root = root_of(plan, call->inputs[input]);
  if (!may_overwrite(call, input) || root->storage != STORAGE_ARENA ||
      root->last_step != step_index ||
      tensor_byte_size(call->inputs[input]) != tensor_byte_size(call->outputs)) {
    return false;
  }
  for (int other = 0; other < call->input_count; other++) {
    if (root_of(plan, call->inputs[other]) == root && !may_overwrite(call, other)) {
      return false;
    }
  }
  return true;
}

static Status place_output(Layout *layout, size_t step_index, int index) {
  Plan *plan = layout->plan;
  const KernelCall *call = &plan->steps[step_index].call;
  Slot *slot = plan_slot(plan, &call->outputs[index]);
  size_t size = tensor_byte_size(&call->outputs[index]);
  for (int input = 0; index == 0 && input < call->input_count; input++) {
    if (can_reuse(plan, step_index, input)) {
      slot->offset = root_of(plan, call->inputs[input])->offset;
      keep_after(layout, step_index, slot->offset);
      return free_after(layout, slot->last_step, slot->offset, size);
    }
  }
  return take_stretch(layout, size, slot->last_step, &slot->offset);
}

static Status place_in_arena(Layout *layout, size_t step_index) {
  Plan *plan = layout->plan;
  Step *step = &plan->steps[step_index];
  for (int i = 0; i < step->call.output_count; i++) {
    Slot *slot = plan_slot(plan, &step->call.outputs[i]);
    if (slot->storage == STORAGE_ARENA && is_view(step)) {
      slot->offset = plan->slots[slot->root].offset;
    } else if (slot->storage == STORAGE_ARENA) {
      TRY(place_output(layout, step_index, i));
    }
  }
  if (step->call.scratch_size > 0) {
    TRY(take_stretch(layout, step->call.scratch_size, step_index, &step->scratch_offset));
  }
  for (const Stretch *ended = layout->ending[step_index]; ended; ended = ended->next) {
    if (!lanes_give_back(&layout->lanes, ended->offset)) {
      gaps_add(layout->own, &layout->temporary, ended->offset, ended->size);
    }
  }
  return OK;
}

static bool is_passed_once(const KernelCall *call, int input) {
  for (int other = 0; other < call->input_count; other++) {
    if (other != input && call->inputs[other] == call->inputs[input]) {
      return false;
    }
  }
  return true;
}

static bool release_after(Plan *plan, size_t step_index, const Tensor *tensor) {
  const Slot *slot = plan_slot(plan, tensor);
  return slot->storage == STORAGE_HEAP && slot->last_step == step_index &&
         vector_push(&plan->memory, &plan->steps[step_index].released, (Tensor *)tensor);
}

static void assign_duties(Plan *plan, size_t step_index) {
  Step *step = &plan->steps[step_index];
  KernelCall *call = &step->call;
  for (int i = 0; i < call->input_count; i++) {
    if (release_after(plan, step_index, call->inputs[i]) && i < 64 && is_passed_once(call, i)) {
      call->expiring_inputs |= (uint64_t)1 << i;
    }
  }
  if (step->late || (call->record->traits & OP_MAKES_RESULTS)) {
    step->promised_shapes = arena_new_array(&plan->memory, Shape, call->output_count);
  }
  for (int i = 0; i < call->output_count; i++) {
    const Tensor *output = &call->outputs[i];
    release_after(plan, step_index, output);
    if (step->promised_shapes) {
      bool is_promised = plan_slot(plan, output)->has_planned_shape;
      step->promised_shapes[i] = is_promised ? output->shape : SHAPE_UNRANKED;
    }
  }
  plan_choose_runner(plan, step);
}

// A view within the arena is all done once it has its offset.
static void drop_settled_views(Plan *plan) {
  size_t kept = 0;
  for (const Step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
    if (!is_view(step) || plan_slot(plan, step->call.outputs)->storage != STORAGE_ARENA ||
        step->released.count > 0) {
      plan->steps[kept++] = *step;
    }
  }
  plan->step_count = kept;
}

static void settle_lanes(Layout *layout) {
  Plan *plan = layout->plan;
  plan->arena_size = lanes_place(&layout->lanes, plan->arena_size);
  for (Slot *slot = plan->slots; slot < plan->slots + plan->schedule->value_count; slot++) {
    slot->offset = lanes_resolve(&layout->lanes, slot->offset);
  }
  for (Step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
    step->scratch_offset = lanes_resolve(&layout->lanes, step->scratch_offset);
  }
}

static Status place_steps(Layout *layout) {
  Plan *plan = layout->plan;
  layout->ending = arena_new_array(&layout->temporary, Stretch *, plan->step_count);
  layout->by_stream = arena_new_array(&layout->temporary, Gaps, plan->streams.count);
  if (!layout->ending || !layout->by_stream) {
    return status_out_of_memory();
  }
  layout->own = &layout->common;
  gaps_add(&layout->common, &layout->temporary, 0, PTRDIFF_MAX);
  TRY(plan->streams.count > 0 ? keep_shared_values(layout) : OK);
  size_t entered_count = 0;
  for (size_t index = 0; index < plan->step_count; index++) {
    while (plan->streams.count > 0 && entered_count <= plan->steps[index].stream) {
      enter_stream(layout, entered_count++);
    }
    TRY(place_in_arena(layout, index));
    assign_duties(plan, index);
  }
  settle_lanes(layout);
  return arena_status(&layout->temporary);
}

Status plan_lay_out(Plan *plan) {
  find_roots_and_lifetimes(plan);
  choose_storage(plan);
  Layout layout = {.plan = plan};
  layout.uses_lanes = thread_pool_size(plan->host.threads) == 2 && plan->streams.count == 0 &&
                      plan->host.memory_budget == 0;
  Status status = place_steps(&layout);
  arena_free(&layout.temporary);
  drop_settled_views(plan);
  return status_first(status, arena_status(&plan->memory));
}

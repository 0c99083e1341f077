// Giving each value of a plan its memory.
//
// Values whose sizes are known share one arena. Each takes the lowest gap that fits when its step
// comes, so that a chain of steps keeps writing to the same few, cached stretches; where a kernel
// allows it, a result takes the very memory of an input that dies with the step. Results that are
// returned, and all that is not plain bytes of a known size, are on the heap.
#include <string.h>

#include "base/memory.h"
#include "runtime/plan.h"

#define NO_STEP SIZE_MAX

typedef struct Stretch {
  size_t offset;
  size_t size;
  size_t last_step;
} Stretch;

typedef struct Layout {
  Plan *plan;
  Arena temporary;
  Vector(Stretch) taken; // In order of offset.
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
    plan->slots[slot->root].is_returned = true;
  }
}

static bool fits_arena(const Plan *plan, const Step *step, const Tensor *output) {
  if (is_view(step)) {
    return !step->late && plan_slot(plan, step->call.inputs[0])->storage == STORAGE_ARENA;
  }
  const Slot *slot = plan_slot(plan, output);
  return slot->has_planned_shape && !slot->is_returned && dtype_is_plain(output->dtype) &&
         !(step->call.record->traits & OP_MAKES_RESULTS);
}

static void choose_storage(Plan *plan) {
  for (const Step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
    for (int i = 0; i < step->call.output_count; i++) {
      const Tensor *output = &step->call.outputs[i];
      plan_slot(plan, output)->storage =
          fits_arena(plan, step, output) ? STORAGE_ARENA : STORAGE_HEAP;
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

static void free_stretches_before(Layout *layout, size_t step_index) {
  size_t kept = 0;
  for (size_t i = 0; i < layout->taken.count; i++) {
    if (layout->taken.items[i].last_step >= step_index) {
      layout->taken.items[kept++] = layout->taken.items[i];
    }
  }
  layout->taken.count = kept;
}

static Status take_stretch(Layout *layout, size_t size, size_t last_step, size_t *offset) {
  size = ROUND_UP(MAX(size, 1), MEMORY_ALIGNMENT);
  size_t position = 0;
  size_t start = 0;
  for (; position < layout->taken.count; position++) {
    const Stretch *next = &layout->taken.items[position];
    if (next->offset - start >= size) {
      break;
    }
    start = next->offset + next->size;
  }
  if (size > PTRDIFF_MAX - start ||
      !vector_push(&layout->temporary, &layout->taken, (Stretch){0})) {
    return status_out_of_memory();
  }
  Stretch *stretch = &layout->taken.items[position];
  memmove(stretch + 1, stretch, (layout->taken.count - 1 - position) * sizeof *stretch);
  *stretch = (Stretch){start, size, last_step};
  layout->plan->arena_size = MAX(layout->plan->arena_size, start + size);
  *offset = start;
  return OK;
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

static bool reuse_an_input(Layout *layout, size_t step_index) {
  const KernelCall *call = &layout->plan->steps[step_index].call;
  for (int input = 0; input < call->input_count; input++) {
    if (!can_reuse(layout->plan, step_index, input)) {
      continue;
    }
    Slot *output = plan_slot(layout->plan, call->outputs);
    output->offset = root_of(layout->plan, call->inputs[input])->offset;
    for (size_t i = 0; i < layout->taken.count; i++) {
      if (layout->taken.items[i].offset == output->offset) {
        layout->taken.items[i].last_step = output->last_step;
      }
    }
    return true;
  }
  return false;
}

static Status place_in_arena(Layout *layout, size_t step_index) {
  Plan *plan = layout->plan;
  Step *step = &plan->steps[step_index];
  free_stretches_before(layout, step_index);
  for (int i = 0; i < step->call.output_count; i++) {
    const Tensor *output = &step->call.outputs[i];
    Slot *slot = plan_slot(plan, output);
    if (slot->storage != STORAGE_ARENA) {
      continue;
    }
    if (is_view(step)) {
      slot->offset = plan->slots[slot->root].offset;
    } else if (i > 0 || !reuse_an_input(layout, step_index)) {
      TRY(take_stretch(layout, tensor_byte_size(output), slot->last_step, &slot->offset));
    }
  }
  if (step->call.scratch_size > 0) {
    TRY(take_stretch(layout, step->call.scratch_size, step_index, &step->scratch_offset));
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

Status plan_lay_out(Plan *plan) {
  find_roots_and_lifetimes(plan);
  choose_storage(plan);
  Layout layout = {.plan = plan};
  Status status = OK;
  for (size_t index = 0; index < plan->step_count && !failed(status); index++) {
    status = place_in_arena(&layout, index);
    assign_duties(plan, index);
  }
  arena_free(&layout.temporary);
  drop_settled_views(plan);
  return status_first(status, arena_status(&plan->memory));
}

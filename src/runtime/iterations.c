// Running the plan of a loop's body again and again.
//
// The plan is looked for only when a carried shape changes. Kernels write small carried values and
// the rows of stacks where the loop wants them, so most iterations allocate nothing.
#include "runtime/iterations.h"

#include "runtime/executable.h"
#include "runtime/workspace.h"

typedef struct Iterations {
  const CountedLoop *loop;
  Workspace *workspace;
  RunControl control;
  Plan *plan;
  bool is_steady; // The plan gives the shapes that it takes.
  int32_t count;
  size_t turn; // Which of its rooms a carried value goes to.
} Iterations;

static Status find_result(Iterations *iterations, int index) {
  const CountedLoop *loop = iterations->loop;
  const Plan *plan = iterations->plan;
  const Use *use = &plan->schedule->region->last->operands[index];
  const Slot *slot = &plan->slots[value_number(use->value)];
  Track *track = &loop->tracks[index];
  track->given = &plan->tensors[value_number(use->value)];
  track->is_moved = slot->storage == STORAGE_HEAP && slot->last_return == use;
  track->is_planned = slot->has_planned_shape;
  bool has_target = track->is_planned;
  if (index < loop->layout->first_stack) {
    has_target = has_target && track->rooms && tensor_byte_size(track->given) <= track->size;
    iterations->is_steady &=
        track->is_planned && shape_same(&track->given->shape, &loop->arguments[1 + index].shape);
  } else if (track->is_planned) {
    TRY(counted_loop_fit_stack(loop, index, &track->given->shape));
  }
  track->maker =
      has_target && plan->slots[slot->root].takes_any_memory ? &plan->tensors[slot->root] : NULL;
  return OK;
}

static Status find_plan(Iterations *iterations) {
  Workspace *workspace = iterations->workspace;
  TRY(workspace_plan(workspace, iterations->loop->arguments, workspace->schedule.has_effects,
                     iterations->control.memory_allowance, &iterations->plan));
  plan_bind(iterations->plan, workspace->arena, &iterations->control);
  iterations->is_steady = true;
  for (int i = 0; i < iterations->loop->layout->first_fixed; i++) {
    TRY(find_result(iterations, i));
  }
  return OK;
}

static Status aim_at_row(const Iterations *iterations, int index) {
  const ScanLayout *layout = iterations->loop->layout;
  Track *track = &iterations->loop->tracks[index];
  bool keeps_last = layout->stackings[index - layout->first_stack].keeps_last;
  return track_find_row(track, keeps_last ? 0 : iterations->count, &track->target);
}

static Status set_arguments_and_targets(Iterations *iterations) {
  const ScanLayout *layout = iterations->loop->layout;
  Track *tracks = iterations->loop->tracks;
  Tensor *arguments = iterations->loop->arguments + 1;
  for (int i = layout->first_scanned; i < layout->count; i++) {
    char *row = NULL;
    TRY(track_find_row(&tracks[i], iterations->count, &row));
    arguments[i].data = row;
  }
  for (int i = layout->first_stack; i < layout->first_fixed; i++) {
    TRY(tracks[i].is_planned ? aim_at_row(iterations, i) : OK);
  }
  for (int i = layout->first_fixed; i < layout->first_scanned; i++) {
    arguments[i].data = tracks[i].whole.data;
    arguments[i].buffer = (Buffer *)object_retain((Object *)tracks[i].whole.buffer);
  }
  for (int i = 0; i < layout->first_fixed; i++) {
    if (tracks[i].rooms) {
      tracks[i].target = tracks[i].rooms + iterations->turn * tracks[i].size;
    }
    if (tracks[i].maker) {
      tracks[i].maker->data = tracks[i].target;
    }
  }
  return OK;
}

// What is borrowed from anywhere but the target may change in the next iteration.
static Status carry(const Iterations *iterations, const Track *track, Tensor *argument) {
  Tensor *given = track->given;
  if (!iterations->is_steady) {
    argument->shape = given->shape;
  }
  argument->data = given->data;
  if (given->buffer) {
    argument->buffer = track->is_moved ? given->buffer : tensor_share(given).buffer;
    given->buffer = track->is_moved ? NULL : given->buffer;
    return OK;
  }
  if (track->rooms && given->data == track->target) {
    return OK;
  }
  if (!track->rooms || tensor_byte_size(given) > track->size) {
    return tensor_copy(given, argument);
  }
  argument->data = track->target;
  return elements_copy(given->dtype, track->target, given->data, tensor_element_count(given));
}

static Status stack(const Iterations *iterations, int index) {
  const Track *track = &iterations->loop->tracks[index];
  if (!track->is_planned) {
    TRY(counted_loop_fit_stack(iterations->loop, index, &track->given->shape));
    TRY(aim_at_row(iterations, index));
  }
  if (track->given->data != track->target && track->size > 0) {
    memcpy(track->target, track->given->data, track->size);
  }
  return OK;
}

static Status take_results(const Iterations *iterations) {
  const CountedLoop *loop = iterations->loop;
  for (int i = 0; i < loop->layout->first_fixed; i++) {
    const Track *track = &loop->tracks[i];
    TRY(i < loop->layout->first_stack ? carry(iterations, track, &loop->arguments[1 + i])
                                      : stack(iterations, i));
    if (track->is_moved) {
      tensor_release(track->given);
    }
  }
  return OK;
}

static Status run_iteration(Iterations *iterations) {
  TRY(cancellation_check(iterations->control.cancellation));
  TRY(iterations->is_steady ? OK : find_plan(iterations));
  TRY(set_arguments_and_targets(iterations));
  Plan *plan = iterations->plan;
  plan_run_on(plan, iterations->loop->arguments);
  return plan_end_run(plan, plan->failures.has_any ? OK : take_results(iterations));
}

Status counted_loop_iterate(const CountedLoop *loop) {
  Executable *body = loop->call->regions[0];
  Iterations iterations = {loop, executable_borrow_workspace(body),
                           .control = run_control_within(loop->call->host)};
  if (!iterations.workspace) {
    return status_out_of_memory();
  }
  loop->arguments->data = &iterations.count;
  Status status = OK;
  for (int64_t next = loop->start;
       !failed(status) && (loop->delta > 0 ? next < loop->limit : next > loop->limit);
       next += loop->delta) {
    iterations.count = (int32_t)next;
    iterations.turn ^= 1;
    status = run_iteration(&iterations);
  }
  loop->arguments->data = NULL;
  executable_return_workspace(body, iterations.workspace);
  return status;
}

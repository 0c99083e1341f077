// The bounded cache of plans, which drops the one that has been idle longest.
#include "runtime/workspace.h"

#include "base/memory.h"
#include "runtime/budget/budget.h"
#include "runtime/missing_ops.h"

// A plan takes up to a kilobyte for each op, so a large program keeps fewer than a small loop body.
enum { CACHED_OPS = 16 << 10, FEWEST_PLANS = 8, MOST_PLANS = 256 };

enum { STALE_SWITCHES = 8 * MOST_PLANS };

Workspace *workspace_new(const Schedule *schedule) {
  size_t capacity = CACHED_OPS / MAX(schedule->op_count, 1);
  capacity = MIN(MAX(capacity, FEWEST_PLANS), MOST_PLANS);
  Workspace *workspace =
      memory_allocate_zeroed(1, sizeof(Workspace) + capacity * sizeof(CachedPlan));
  if (workspace) {
    workspace->schedule = *schedule;
    workspace->plan_capacity = capacity;
  }
  return workspace;
}

void workspace_free(Workspace *workspace) {
  if (!workspace) {
    return;
  }
  for (size_t i = 0; i < workspace->plan_count; i++) {
    plan_free(workspace->plans[i].plan);
  }
  memory_free_bulk(workspace->arena, workspace->arena_size);
  memory_free(workspace);
}

static bool plan_fits(const Plan *plan, const Tensor *arguments) {
  for (int i = 0; i < plan->schedule->region->argument_count; i++) {
    if (!shape_same(&plan->tensors[i].shape, &arguments[i].shape)) {
      return false;
    }
  }
  return true;
}

static uint64_t hash_shapes(const Tensor *arguments, int count) {
  uint64_t hash = 0;
  for (const Tensor *argument = arguments; argument < arguments + count; argument++) {
    for (int axis = 0; axis < argument->shape.rank; axis++) {
      hash = hash_combine(hash, (uint64_t)argument->shape.dims[axis]);
    }
  }
  return hash;
}

// A loop that meets more shapes than there is room for comes back to the oldest first, so it drops
// its latest plan, unless the oldest has gone out of use.
static size_t make_room(Workspace *workspace) {
  if (workspace->plan_count < workspace->plan_capacity) {
    return workspace->plan_count++;
  }
  const CachedPlan *plans = workspace->plans;
  size_t dropped = 1;
  for (size_t i = 2; i < workspace->plan_count; i++) {
    dropped = plans[i].last_used < plans[dropped].last_used ? i : dropped;
  }
  bool is_stale = workspace->switch_count - plans[dropped].last_used > STALE_SWITCHES;
  if (workspace->schedule.is_in_loop && !is_stale && workspace->latest_index > 0) {
    dropped = workspace->latest_index;
  }
  plan_free(plans[dropped].plan);
  return dropped;
}

static Status find_or_make(Workspace *workspace, const Tensor *arguments, bool is_tolerant,
                           Plan **plan) {
  uint64_t hash = hash_combine(hash_shapes(arguments, workspace->schedule.region->argument_count),
                               workspace->allowance);
  workspace->switch_count++;
  // A loop asks for its plans in the order in which it made them.
  for (size_t tried = 0, i = workspace->latest_index; tried < workspace->plan_count; tried++) {
    i = i + 1 < workspace->plan_count ? i + 1 : 0;
    CachedPlan *cached = &workspace->plans[i];
    if (cached->shapes_hash == hash && plan_fits(cached->plan, arguments)) {
      cached->last_used = workspace->switch_count;
      workspace->latest_index = i;
      *plan = cached->plan;
      return OK;
    }
  }
  TRY(missing_ops_admit(workspace->schedule.region));
  TRY(plan_new_within_budget(&workspace->schedule, arguments, is_tolerant, workspace->allowance,
                             plan));
  workspace->latest_index = make_room(workspace);
  workspace->plans[workspace->latest_index] = (CachedPlan){hash, workspace->switch_count, *plan};
  workspace->schedule.first_plan = workspace->plans[0].plan;
  return OK;
}

// Inputs that keep growing should not cost fresh pages on every call, so this leaves some room.
static Status grow_arena(Workspace *workspace, size_t needed) {
  size_t size = MAX(needed, workspace->arena_size + workspace->arena_size / 4);
  memory_free_bulk(workspace->arena, workspace->arena_size);
  workspace->arena = memory_allocate_bulk(size);
  workspace->arena_size = workspace->arena ? size : 0;
  if (!workspace->arena) {
    return status_new(STATUS_RESOURCE_EXHAUSTED,
                      "out of memory for %zu bytes of intermediate results", size);
  }
  return OK;
}

Status workspace_plan(Workspace *workspace, const Tensor *arguments, bool is_tolerant,
                      size_t allowance, Plan **plan) {
  if (workspace->latest && workspace->allowance == allowance &&
      plan_fits(workspace->latest, arguments)) {
    *plan = workspace->latest;
    return OK;
  }
  workspace->latest = NULL;
  workspace->allowance = allowance;
  TRY(find_or_make(workspace, arguments, is_tolerant, plan));
  if ((*plan)->arena_size > workspace->arena_size) {
    TRY(grow_arena(workspace, (*plan)->arena_size));
  }
  workspace->latest = *plan;
  return OK;
}

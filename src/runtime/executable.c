// Scheduling a region, and lending each concurrent caller a workspace.
#include "runtime/executable.h"

#include <pthread.h>

#include "base/lock.h"
#include "base/memory.h"
#include "runtime/budget/budget.h"
#include "runtime/missing_ops.h"
#include "runtime/workspace.h"

struct Executable {
  Arena arena;
  Schedule schedule;
  // The first workspace waits here, so a lone caller needs no lock. The others are `idle`.
  _Atomic(Workspace *) spare;
  pthread_mutex_t lock;
  Workspace *idle;
  bool has_workspaces;
};

static void free_nested(void *executable) {
  executable_free(executable);
}

static Status schedule_regions(Executable *executable, Region *region) {
  Vector(Executable *) nested = {0};
  for (Op *op = region->first; op != region->last; op = op->next) {
    op->note.number = (int64_t)nested.count;
    for (int i = 0; i < op->region_count; i++) {
      Executable *made = NULL;
      TRY(executable_new(op->regions[i], executable->schedule.host, &made));
      made->schedule.is_in_loop = attrs_find(op->attrs, "body") != NULL;
      TRY(arena_adopt(&executable->arena, made, free_nested));
      vector_push(&executable->arena, &nested, made);
    }
  }
  executable->schedule.regions = nested.items;
  return arena_status(&executable->arena);
}

Status executable_new(Region *region, const KernelHost *host, Executable **executable) {
  Executable *made = memory_new(Executable);
  if (!made) {
    return status_out_of_memory();
  }
  pthread_mutex_init(&made->lock, NULL);
  made->schedule = schedule_number_values(region);
  made->schedule.host = host;
  Status status = schedule_regions(made, region);
  if (failed(status)) {
    executable_free(made);
    return status;
  }
  *executable = made;
  return OK;
}

void executable_free(Executable *executable) {
  if (!executable) {
    return;
  }
  workspace_free(atomic_load(&executable->spare));
  while (executable->idle) {
    Workspace *workspace = executable->idle;
    executable->idle = workspace->next_idle;
    workspace_free(workspace);
  }
  pthread_mutex_destroy(&executable->lock);
  arena_free(&executable->arena);
  memory_free(executable);
}

const Schedule *executable_schedule(const Executable *executable) {
  return &executable->schedule;
}

Workspace *executable_borrow_workspace(Executable *executable) {
  Workspace *workspace = atomic_exchange(&executable->spare, NULL);
  if (workspace) {
    return workspace;
  }
  lock_take(&executable->lock);
  workspace = executable->idle ?: workspace_new(&executable->schedule);
  if (workspace) {
    executable->idle = workspace->next_idle;
    workspace->is_first = !executable->has_workspaces;
    executable->has_workspaces = true;
  }
  lock_release(&executable->lock);
  return workspace;
}

void executable_return_workspace(Executable *executable, Workspace *workspace) {
  if (workspace->is_first) {
    atomic_store_explicit(&executable->spare, workspace, memory_order_release);
    return;
  }
  lock_take(&executable->lock);
  workspace->next_idle = executable->idle;
  executable->idle = workspace;
  lock_release(&executable->lock);
}

Status executable_run(Executable *executable, Tensor *arguments, Tensor *results,
                      const RunControl *control) {
  Workspace *workspace = executable_borrow_workspace(executable);
  Plan *plan = NULL;
  bool is_tolerant =
      executable->schedule.has_effects || (control && control->keeps_finished_results);
  size_t allowance = control ? control->memory_allowance : 0;
  Status status = workspace ? workspace_plan(workspace, arguments, is_tolerant, allowance, &plan)
                            : status_out_of_memory();
  if (failed(status)) {
    tensors_release(arguments, (size_t)executable->schedule.region->argument_count);
  } else {
    status = plan_run(plan, workspace->arena, arguments, results, control);
  }
  if (workspace) {
    executable_return_workspace(executable, workspace);
  }
  return status;
}

Status executable_planned_peak(const Executable *executable, const Tensor *arguments,
                               size_t *bytes) {
  TRY(missing_ops_admit(executable->schedule.region));
  return schedule_planned_peak(&executable->schedule, arguments, bytes);
}

Status executable_estimate(Executable *executable, const Tensor *arguments, Estimate *estimate) {
  Workspace *workspace = executable_borrow_workspace(executable);
  if (!workspace) {
    return status_out_of_memory();
  }
  Plan *plan = NULL;
  Status status = workspace_plan(workspace, arguments, false, 0, &plan);
  if (!failed(status)) {
    *estimate = plan->estimate;
  }
  executable_return_workspace(executable, workspace);
  return status;
}

// What one caller needs to run a region: an arena, and plans for the shapes met lately.
#pragma once

#include "runtime/plan.h"

typedef struct CachedPlan {
  uint64_t shapes_hash; // Of the allowance too.
  uint64_t last_used;
  Plan *plan;
} CachedPlan;

typedef struct Workspace {
  struct Workspace *next_idle;
  bool is_first;     // Of its executable.
  Schedule schedule; // With the first plan that was made here, which is never dropped.
  char *arena;       // As large as the largest plan needs.
  size_t arena_size;
  Plan *latest;
  size_t allowance; // That it was made for.
  uint64_t switch_count;
  size_t latest_index;
  size_t plan_count;
  size_t plan_capacity;
  CachedPlan plans[];
} Workspace;

// NULL if memory runs out.
Workspace *workspace_new(const Schedule *schedule);
void workspace_free(Workspace *workspace);

// Finds or makes the plan for these arguments, and makes the arena large enough for it. If an op
// refuses them and `is_tolerant`, the plan is as from `plan_new_tolerant`. `allowance` is as for
// `plan_new_within_budget`.
Status workspace_plan(Workspace *workspace, const Tensor *arguments, bool is_tolerant,
                      size_t allowance, Plan **plan);

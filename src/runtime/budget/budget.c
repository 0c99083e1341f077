// Searching for the plan that fits a budget with the least work.
//
// Only laying a plan out tells what it takes, gaps and all. So this aims lower and lower until one
// fits. The targets do not depend on the budget, so the least peak that a refusal names will fit.
#include "runtime/budget/budget.h"

#include "base/memory.h"
#include "ops/control/counted_loop.h"
#include "runtime/budget/recomputation.h"
#include "runtime/executable.h"
#include "runtime/missing_ops.h"

// Each target is this fraction below the one before. The search ends at one that is missed by more
// than the second fraction.
enum { TARGET_STEP = 24, HOPELESS_MISS = 4 };

typedef struct Search {
  const Schedule *schedule;
  const Tensor *arguments;
  bool is_tolerant;
  size_t allowance;

  Plan *plain;
  size_t plain_peak;  // Like the next, without what its loops and branches take.
  size_t least_peak;  // That of `found`, if there is one.
  size_t region_peak; // The most that any of those takes.
  bool is_hopeless;
  Plan *found;
} Search;

typedef struct OwnSchedule {
  Arena arena;
  Schedule schedule;
} OwnSchedule;

static Status search_for_plan(Search *search);

static void free_own_schedule(void *own) {
  arena_free(&((OwnSchedule *)own)->arena);
  memory_free(own);
}

static Status make_plan(const Search *search, const Schedule *schedule, Plan **plan) {
  return (search->is_tolerant ? plan_new_tolerant : plan_new)(schedule, search->arguments, plan);
}

// The caller frees the plan, even after a failure.
static Status plan_again(const Search *search, const Recomputations *recomputations, Plan **plan) {
  OwnSchedule *own = memory_new(OwnSchedule);
  if (!own) {
    return status_out_of_memory();
  }
  Status status =
      recomputations_schedule(search->plain, recomputations, &own->arena, &own->schedule);
  if (!failed(status)) {
    status = make_plan(search, &own->schedule, plan);
  }
  if (failed(status)) {
    free_own_schedule(own);
    return status;
  }
  return arena_adopt(&(*plan)->memory, own, free_own_schedule);
}

static size_t whole_peak(const Search *search) {
  return search->least_peak + search->region_peak;
}

static Status try_target(Search *search, size_t target, Arena *arena) {
  Recomputations recomputations = {0};
  size_t reached = 0;
  TRY(recomputations_choose(search->plain, target, arena, &recomputations, &reached));
  search->is_hopeless = reached > target + target / HOPELESS_MISS;
  if (recomputations.count == 0 || reached == SIZE_MAX) {
    return OK;
  }
  Plan *plan = NULL;
  size_t peak = SIZE_MAX;
  Status status = plan_again(search, &recomputations, &plan);
  status = failed(status) ? status : plan_peak(plan, &peak);
  search->least_peak = MIN(search->least_peak, peak);
  if (!failed(status) && whole_peak(search) <= search->allowance) {
    search->found = plan;
  } else {
    plan_free(plan);
  }
  return status;
}

// Zero would mean no limit.
static size_t allowance_beside(size_t allowance, size_t taken) {
  return allowance > taken ? allowance - taken : 1;
}

// A region takes the last inputs of its op. It is left out if their shapes depend on data, or if it
// refuses them, which is an error only if it is reached.
static Status add_region_peak(Search *outer, const KernelCall *call, const Schedule *schedule,
                              Arena *arena) {
  int count = schedule->region->argument_count;
  Tensor *arguments = arena_new_array(arena, Tensor, count);
  TRY(arena_status(arena));
  for (int i = 0; i < count; i++) {
    int index = call->input_count - count + i;
    const Tensor *input = call->inputs[index];
    if (!plan_slot(outer->plain, input)->has_planned_shape) {
      return OK;
    }
    arguments[i] = (Tensor){.dtype = input->dtype, .shape = region_argument_shape(call, index)};
  }
  Search search = {schedule, arguments, schedule->has_effects,
                   .allowance = allowance_beside(outer->allowance, outer->plain_peak)};
  if (status_succeeded(missing_ops_admit(schedule->region)) &&
      status_succeeded(search_for_plan(&search))) {
    outer->region_peak = MAX(outer->region_peak, whole_peak(&search));
    plan_free(search.found);
  }
  return OK;
}

static Status find_region_peak(Search *search) {
  const Plan *plain = search->plain;
  Arena arena = {0};
  Status status = OK;
  for (const Step *step = plain->steps; step < plain->steps + plain->step_count; step++) {
    for (int i = 0; i < step->call.region_count && !failed(status); i++) {
      status =
          add_region_peak(search, &step->call, executable_schedule(step->call.regions[i]), &arena);
    }
  }
  arena_free(&arena);
  return status;
}

// Loops and branches give way first. Only if that is not enough does the plan around them.
static Status lower_peak(Search *search) {
  TRY(plan_peak(search->plain, &search->plain_peak));
  search->least_peak = search->plain_peak;
  TRY(find_region_peak(search));
  if (whole_peak(search) <= search->allowance) {
    search->found = search->plain;
  }
  for (size_t target = search->plain_peak; !search->found && !search->is_hopeless && target > 0;) {
    target -= DIVIDE_UP(target, TARGET_STEP);
    Arena arena = {0};
    Status status = try_target(search, target, &arena);
    arena_free(&arena);
    TRY(status);
  }
  return OK;
}

// Finding none is no failure.
static Status search_for_plan(Search *search) {
  TRY(make_plan(search, search->schedule, &search->plain));
  Status status = lower_peak(search);
  if (search->plain != search->found) {
    plan_free(search->plain);
  }
  return status;
}

// A region whose needs the plan around it could not foresee may go past its allowance, by as little
// as it can, but not past the budget.
static Status search_within_budget(Search *search) {
  size_t budget = search->schedule->host->memory_budget;
  TRY(search_for_plan(search));
  if (!search->found && whole_peak(search) <= budget) {
    *search = (Search){search->schedule, search->arguments, search->is_tolerant,
                       .allowance = whole_peak(search)};
    TRY(search_for_plan(search));
  }
  return search->found ? OK
                       : status_new(STATUS_RESOURCE_EXHAUSTED,
                                    "the run does not fit the memory budget of %zu bytes: "
                                    "recomputing brings its values no lower than %zu",
                                    budget, whole_peak(search));
}

Status plan_new_within_budget(const Schedule *schedule, const Tensor *arguments, bool is_tolerant,
                              size_t allowance, Plan **plan) {
  size_t budget = schedule->host->memory_budget;
  Search search = {schedule, arguments, is_tolerant, .allowance = allowance ?: budget};
  if (budget == 0) {
    return make_plan(&search, schedule, plan);
  }
  TRY(search_within_budget(&search));
  *plan = search.found;
  (*plan)->host.memory_budget = allowance_beside(search.allowance, search.least_peak);
  return OK;
}

Status schedule_planned_peak(const Schedule *schedule, const Tensor *arguments, size_t *bytes) {
  Search search = {schedule, arguments, .allowance = schedule->host->memory_budget ?: SIZE_MAX};
  TRY(search_within_budget(&search));
  // What the plan has given up is the regions' to take.
  Status status = OK;
  if (search.least_peak < search.plain_peak) {
    search.plain = search.found;
    search.plain_peak = search.least_peak;
    status = find_region_peak(&search);
  }
  *bytes = whole_peak(&search);
  plan_free(search.found);
  return status;
}

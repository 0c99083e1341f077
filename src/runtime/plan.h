// A region specialised to the shapes of its arguments: a flat array of steps on an array of
// tensors. Where it pays, stretches of that array are streams, which may run at the same time.
//
// A plan belongs to one caller at a time, so its kernels' state and its tensors need no locks.
#pragma once

#include "base/vector.h"
#include "runtime/cost.h"
#include "runtime/failures.h"
#include "runtime/run_control.h"
#include "runtime/streams.h"

typedef enum Storage {
  STORAGE_CONSTANT, // Known when the plan is made.
  STORAGE_ARENA,    // At a fixed offset in the caller's arena.
  STORAGE_HEAP,     // Made by its step, or passed in, and released after its last use.
} Storage;

// Where one value lives.
typedef struct Slot {
  Storage storage;
  bool has_planned_shape; // Otherwise its shape depends on data.
  bool may_escape;        // It, or a view of it, is returned or given to a custom kernel.
  bool takes_any_memory;  // Its kernel writes to what it is given, and its size is planned.
  size_t root;            // The value whose memory this one is a view of; itself if none.
  size_t last_step;       // The last that reads it or, for a root, any view of it.
  size_t offset;          // In the arena.
  const Use *last_return; // The last operand of the region's return that is this value, if any.
} Slot;

// What a step whose shapes or `prepare` depend on data remembers of its latest inputs.
typedef struct LateState {
  Arena arena;
  bool is_reusable;
  Shape *input_shapes;
  Text *asked_values;
  const Tensor **known_outputs;
} LateState;

typedef struct Step {
  KernelCall call; // First, so that `run` can find the step.
  // The kernel itself, if the step is planned, allocates nothing and releases nothing.
  Status (*run)(KernelCall *call);
  bool checks_cancellation; // Before it runs.
  bool is_refused;          // It failed when planned, and is expected to fail when run.
  const Op *op;
  size_t position; // Of the op in its region.
  size_t stream;
  LateState *late; // NULL if the step was prepared with the plan.
  // If the step is late or makes its results: the shapes that later steps count on, or unranked.
  Shape *promised_shapes;
  size_t scratch_offset;
  Vector(Tensor *) released; // After the step.
} Step;

typedef struct StreamTask StreamTask;

typedef struct Plan {
  Arena memory;
  const Schedule *schedule;
  KernelHost host; // The schedule's, with the cancellation and profile of the run under way.
  Tensor *tensors; // By value number, like `slots`.
  Slot *slots;
  Step *steps;
  size_t step_count;
  Estimate estimate;
  size_t arena_size;
  char *arena; // What the tensors point into at present.

  // Most plans have no streams.
  Arena stream_memory;
  Streams streams;
  StreamTask *tasks; // One for each.
  bool was_short;    // The latest run was too short to repay other threads.

  // Of the run under way.
  Failures failures;
  struct AsyncValue *finished;
} Plan;

// Works out all that follows from the arguments' shapes. Fails if an op refuses them.
Status plan_new(const Schedule *schedule, const Tensor *arguments, Plan **plan);
// Leaves an op's refusal to be the failure of its step, so that unrelated work can still be done.
Status plan_new_tolerant(const Schedule *schedule, const Tensor *arguments, Plan **plan);
void plan_free(Plan *plan);

// The last three parts of making a plan. The first may reorder the steps, the second gives each
// value its storage and each step its duties, and the third is only for a plan with streams.
Status plan_form_streams(Plan *plan, Arena *temporary);
Status plan_lay_out(Plan *plan);
Status plan_make_tasks(Plan *plan);

// Chooses how a laid-out step is run.
void plan_choose_runner(const Plan *plan, Step *step);

// As `executable_run`. `arena` has room for `arena_size` bytes.
Status plan_run(Plan *plan, char *arena, Tensor *arguments, Tensor *results,
                const RunControl *control);

// The same in three parts, between the last two of which the caller takes the results. The second
// moves the arguments in, and a loop repeats it and the third.
void plan_bind(Plan *plan, char *arena, const RunControl *control);
void plan_run_on(Plan *plan, Tensor *arguments);
Status plan_end_run(Plan *plan, Status status);

// Parts of a run. What goes wrong is added to the plan's `failures`.
void plan_run_steps(Plan *plan, size_t begin, size_t end);
void plan_run_streams(Plan *plan);

// Runs one step, and adds it to the profile.
Status plan_run_profiled_step(Step *step, Profile *profile);

static inline double plan_cost_threshold(const Plan *plan) {
  return plan->host.cost_threshold > 0 ? (double)plan->host.cost_threshold : DEFAULT_COST_THRESHOLD;
}

static inline Slot *plan_slot(const Plan *plan, const Tensor *tensor) {
  return &plan->slots[tensor - plan->tensors];
}

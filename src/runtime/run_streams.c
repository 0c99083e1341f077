// Running the streams of a plan on several threads.
//
// A thread that ends a stream starts those that were waiting only for it. It keeps the cheap ones
// and one costly one, and queues the rest. The caller waits for a chain that the last one
// completes.
#include "async/async_value.h"
#include "base/clock.h"
#include "runtime/plan.h"

struct StreamTask {
  Work work;
  Plan *plan;
  const Stream *stream;
  size_t first_step;
  size_t end_step;
  atomic_size_t unfinished_predecessors;
  struct StreamTask *next_kept;
};

// The streams that one thread is going to run.
typedef struct Agenda {
  bool takes_costly;
  StreamTask *cheap;
  StreamTask *costly;
} Agenda;

static void start(Agenda *agenda, StreamTask *task) {
  ThreadPool *threads = task->plan->host.threads;
  if (task->stream->blocks) {
    work_queue_add_blocking(threads, &task->work);
  } else if (task->stream->nanoseconds < plan_cost_threshold(task->plan)) {
    task->next_kept = agenda->cheap;
    agenda->cheap = task;
  } else if (agenda->takes_costly && !agenda->costly) {
    agenda->costly = task;
  } else {
    work_queue_add(threads, &task->work);
  }
}

static StreamTask *take_next(Agenda *agenda) {
  StreamTask *task = agenda->cheap ? agenda->cheap : agenda->costly;
  if (agenda->cheap) {
    agenda->cheap = task->next_kept;
  } else {
    agenda->costly = NULL;
  }
  return task;
}

// All streams lead to the last, so the run may be over, and the plan gone, as soon as this thread
// has counted the last of a stream's successors down.
static void run_task(Agenda *agenda, StreamTask *task) {
  Plan *plan = task->plan;
  plan_run_steps(plan, task->first_step, task->end_step);
  Indices successors = task->stream->successors;
  if (successors.count == 0) {
    AsyncValue *finished = plan->finished;
    async_value_set_status(finished, OK);
    object_release(&finished->object);
  }
  for (size_t i = 0; i < successors.count; i++) {
    StreamTask *successor = &plan->tasks[successors.items[i]];
    if (atomic_fetch_sub(&successor->unfinished_predecessors, 1) == 1) {
      start(agenda, successor);
    }
  }
}

static void run_agenda(Agenda *agenda) {
  for (StreamTask *task = take_next(agenda); task; task = take_next(agenda)) {
    run_task(agenda, task);
  }
}

// A thread of the blocking lane leaves computing to the others.
static void run_queued(Work *work) {
  StreamTask *task = (StreamTask *)work;
  Agenda agenda = {.takes_costly = !task->stream->blocks};
  run_task(&agenda, task);
  run_agenda(&agenda);
}

Status plan_make_tasks(Plan *plan) {
  plan->tasks = arena_new_array(&plan->stream_memory, StreamTask, plan->streams.count);
  if (!plan->tasks) {
    return status_out_of_memory();
  }
  size_t end = 0;
  for (size_t number = 0; number < plan->streams.count; number++) {
    StreamTask *task = &plan->tasks[number];
    task->work = (Work){.run = run_queued, .owner = plan};
    task->plan = plan;
    task->stream = &plan->streams.items[number];
    task->first_step = end;
    while (end < plan->step_count && plan->steps[end].stream == number) {
      end++;
    }
    task->end_step = end;
  }
  return OK;
}

static void run_concurrently(Plan *plan, AsyncValue *finished) {
  plan->finished = (AsyncValue *)object_retain(&finished->object);
  plan->failures.stop.parent = plan->host.cancellation;
  plan->host.cancellation = &plan->failures.stop;
  StreamTask *end = plan->tasks + plan->streams.count;
  for (StreamTask *task = plan->tasks; task < end; task++) {
    atomic_store_explicit(&task->unfinished_predecessors, task->stream->predecessors.count,
                          memory_order_relaxed);
  }
  Agenda agenda = {.takes_costly = true};
  for (StreamTask *task = plan->tasks; task < end; task++) {
    if (task->stream->predecessors.count == 0) {
      start(&agenda, task);
    }
  }
  run_agenda(&agenda);
  async_value_await(finished, plan->host.threads, plan);
  plan->host.cancellation = plan->failures.stop.parent;
  object_release(&finished->object);
}

// The time of a loop or a file is a guess, so the latest run decides whether the next is shared.
void plan_run_streams(Plan *plan) {
  int64_t start_time = clock_nanoseconds();
  AsyncValue *finished = plan->was_short ? NULL : async_value_new();
  if (finished) {
    run_concurrently(plan, finished);
  } else {
    plan_run_steps(plan, 0, plan->step_count);
  }
  int64_t limit = plan->was_short ? 2 * DEFAULT_COST_THRESHOLD : DEFAULT_COST_THRESHOLD;
  plan->was_short = plan->host.cost_threshold == 0 && clock_nanoseconds() - start_time < limit;
}

// A request and the programs compiled for it.
#include "runtime/callable.h"

#include <pthread.h>
#include <string.h>

#include "base/cpu.h"
#include "base/lock.h"
#include "base/memory.h"
#include "ops/state/resources.h"
#include "runtime/missing_ops.h"
#include "runtime/program.h"

// One program serves all feeds that fit the declared shapes; others are for feeds of other ranks.
enum { MOST_PROGRAMS = 12, FEEDS_ON_STACK = 16 };

struct Callable {
  Arena arena;
  Graph *graph;
  const KernelHost *host;
  GraphRequest request;
  bool optimizes;
  pthread_mutex_t lock;             // Guards the programs, and is held while one is compiled.
  Program *programs[MOST_PROGRAMS]; // Newest first, and NULL where one was outdated.
  // The first of any concurrent callers keeps its program here, and so needs no lock.
  atomic_bool is_in_use;
  Program *kept;
};

Status callable_new(Graph *graph, const KernelHost *host, const GraphRequest *request,
                    bool optimizes, Callable **callable) {
  Callable *made = memory_new(Callable);
  if (!made) {
    return status_out_of_memory();
  }
  pthread_mutex_init(&made->lock, NULL);
  made->graph = graph;
  made->host = host;
  made->optimizes = optimizes;
  Arena *arena = &made->arena;
  made->request = *request;
  made->request.feeds =
      arena_copy(arena, request->feeds, (size_t)request->feed_count, sizeof(GraphPort));
  made->request.fetches =
      arena_copy(arena, request->fetches, (size_t)request->fetch_count, sizeof(GraphPort));
  made->request.targets =
      arena_copy(arena, request->targets, (size_t)request->target_count, sizeof(GraphNode *));
  if (arena->exhausted) {
    callable_free(made);
    return status_out_of_memory();
  }
  *callable = made;
  return OK;
}

void callable_free(Callable *callable) {
  object_release((Object *)callable->kept);
  for (size_t i = 0; i < MOST_PROGRAMS; i++) {
    object_release((Object *)callable->programs[i]);
  }
  pthread_mutex_destroy(&callable->lock);
  arena_free(&callable->arena);
  memory_free(callable);
}

static bool ports_equal(const GraphPort *a, const GraphPort *b, int count) {
  for (int i = 0; i < count; i++) {
    if (a[i].node != b[i].node || a[i].index != b[i].index) {
      return false;
    }
  }
  return true;
}

bool callable_serves(const Callable *callable, const GraphRequest *request) {
  const GraphRequest *own = &callable->request;
  return own->feed_count == request->feed_count && own->fetch_count == request->fetch_count &&
         own->target_count == request->target_count &&
         ports_equal(own->fetches, request->fetches, own->fetch_count) &&
         ports_equal(own->feeds, request->feeds, own->feed_count) &&
         (own->target_count == 0 || memcmp(own->targets, request->targets,
                                           (size_t)own->target_count * sizeof(GraphNode *)) == 0);
}

static Status check_dtypes(const Callable *callable, const Tensor *const *feeds) {
  for (int i = 0; i < callable->request.feed_count; i++) {
    GraphPort port = callable->request.feeds[i];
    DType expected = DTYPE_INVALID;
    Shape declared;
    TRY(graph_port_type(port, &expected, &declared));
    if (feeds[i]->dtype == DTYPE_INVALID) {
      return status_invalid("the tensor for '%s:%d' has no dtype", graph_node_name(port.node),
                            port.index);
    }
    if (expected != DTYPE_INVALID && feeds[i]->dtype != expected) {
      return status_invalid("'%s:%d' must be fed %s, not %s", graph_node_name(port.node),
                            port.index, dtype_name(expected), dtype_name(feeds[i]->dtype));
    }
  }
  return OK;
}

static Status find_or_compile(Callable *callable, const Tensor *const *feeds, Program **program) {
  Program **programs = callable->programs;
  for (size_t i = 0; i < MOST_PROGRAMS; i++) {
    if (programs[i] && !program_is_current(programs[i], callable->host->resources)) {
      object_release(&programs[i]->object);
      programs[i] = NULL;
    }
    if (programs[i] && program_accepts(programs[i], feeds)) {
      *program = programs[i];
      return OK;
    }
  }
  TRY(check_dtypes(callable, feeds));
  TRY(program_compile(callable->graph, &callable->request, feeds, callable->host,
                      callable->optimizes, program));
  object_release((Object *)programs[MOST_PROGRAMS - 1]);
  memmove(programs + 1, programs, (MOST_PROGRAMS - 1) * sizeof(Program *));
  programs[0] = *program;
  return OK;
}

// Gives the caller a reference, since another thread may find the program outdated while it runs.
static Status take_program(Callable *callable, const Tensor *const *feeds, Program **program) {
  lock_take(&callable->lock);
  Status status = find_or_compile(callable, feeds, program);
  if (!failed(status)) {
    program_count_run(*program);
    object_retain(&(*program)->object);
  }
  lock_release(&callable->lock);
  return status;
}

// The reference stays in `kept`. An outdated program goes before the next is compiled.
static Status keep_program(Callable *callable, const Tensor *const *feeds, Program **kept) {
  if (*kept && program_accepts(*kept, feeds) &&
      program_count_unreviewed_run(*kept, callable->host->resources)) {
    return OK;
  }
  object_release((Object *)*kept);
  *kept = NULL;
  Program *program = NULL;
  TRY(take_program(callable, feeds, &program));
  *kept = program;
  return OK;
}

// A fetch may be a constant's or a variable's own buffer, which the caller must not be able to
// change.
static Status make_exclusive(Tensor *fetches, size_t count) {
  for (size_t i = 0; i < count; i++) {
    Status status = fetches[i].buffer ? tensor_make_exclusive(&fetches[i]) : OK;
    if (failed(status)) {
      tensors_release(fetches, count);
      return status;
    }
  }
  return OK;
}

static Status run(Callable *callable, const Tensor *const *feeds, Tensor *arguments,
                  Tensor *fetches, const RunControl *control, Program **kept) {
  TRY(control ? cancellation_check(control->cancellation) : OK);
  TRY(keep_program(callable, feeds, kept));
  const Program *program = *kept;
  bool shares = control && control->shares_tensors;
  for (int i = 0; i < callable->request.feed_count; i++) {
    arguments[i] = *feeds[i];
    arguments[i].buffer = shares ? tensor_share(feeds[i]).buffer : NULL;
  }
  Resources *resources = callable->host->resources;
  FileGrant grant = {.feeds = feeds};
  grant.feed_count = control && control->has_own_feeds ? 0 : callable->request.feed_count;
  fallback_begin_run(&program->fallback, resources);
  file_access_grant(&resources->files, &grant);
  bool has_run =
      program->row_split && row_split_run(program->row_split, arguments, fetches, control);
  Status status = has_run ? OK : executable_run(program->executable, arguments, fetches, control);
  file_access_revoke(&resources->files, &grant);
  bool has_fetches = !failed(status);
  status = fallback_end_run(&program->fallback, resources, status);
  size_t fetch_count = (size_t)callable->request.fetch_count;
  if (!failed(status) || (control && control->keeps_finished_results)) {
    return shares ? status : status_first(status, make_exclusive(fetches, fetch_count));
  }
  tensors_release(fetches, has_fetches ? fetch_count : 0);
  return status;
}

Status callable_run(Callable *callable, const Tensor *const *feeds, Tensor *fetches,
                    const RunControl *control) {
  Tensor few_arguments[FEEDS_ON_STACK];
  size_t count = (size_t)callable->request.feed_count;
  Tensor *arguments = count <= FEEDS_ON_STACK ? few_arguments : memory_new_array(Tensor, count);
  if (!arguments) {
    return status_out_of_memory();
  }
  FloatMode mode = cpu_enter_kernel_float_mode();
  Program *own = NULL;
  Program **kept = control ? control->kept_program : NULL;
  bool is_first = !kept && !atomic_exchange(&callable->is_in_use, true);
  if (!kept) {
    kept = is_first ? &callable->kept : &own;
  }
  Status status = run(callable, feeds, arguments, fetches, control, kept);
  if (is_first) {
    atomic_store_explicit(&callable->is_in_use, false, memory_order_release);
  }
  object_release((Object *)own);
  cpu_restore_float_mode(mode);
  if (arguments != few_arguments) {
    memory_free(arguments);
  }
  return status;
}

static Status find_peak(Callable *callable, const Tensor *const *feeds, Tensor *arguments,
                        size_t *bytes) {
  for (int i = 0; i < callable->request.feed_count; i++) {
    arguments[i] = tensor_borrow(feeds[i]->dtype, &feeds[i]->shape, NULL);
  }
  Program *program = NULL;
  TRY(take_program(callable, feeds, &program));
  Status status = executable_planned_peak(program->executable, arguments, bytes);
  object_release(&program->object);
  return status;
}

Status callable_planned_peak(Callable *callable, const Tensor *const *feeds, size_t *bytes) {
  Tensor *arguments = memory_new_array(Tensor, (size_t)callable->request.feed_count);
  FloatMode mode = cpu_enter_kernel_float_mode();
  Status status = arguments ? find_peak(callable, feeds, arguments, bytes) : status_out_of_memory();
  cpu_restore_float_mode(mode);
  memory_free(arguments);
  return status;
}

Status callable_treats_rows_apart(Callable *callable, const Tensor *const *feeds, bool *holds) {
  Program *program = NULL;
  FloatMode mode = cpu_enter_kernel_float_mode();
  Status status = take_program(callable, feeds, &program);
  cpu_restore_float_mode(mode);
  TRY(status);
  *holds = program->treats_rows_apart;
  object_release(&program->object);
  return OK;
}

Status callable_missing_ops(Callable *callable, Arena *arena, const char *const **names,
                            size_t *count) {
  Program *program = NULL;
  FloatMode mode = cpu_enter_kernel_float_mode();
  Status status = program_compile(callable->graph, &callable->request, NULL, callable->host,
                                  callable->optimizes, &program);
  cpu_restore_float_mode(mode);
  TRY(status);
  OpNames missing = {0};
  status = missing_ops_list(program->region, arena, &missing);
  object_release(&program->object);
  *names = missing.items;
  *count = missing.count;
  return status;
}

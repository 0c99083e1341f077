// Sessions: what their kernels share, and their callables.
#include "runtime/session.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/lock.h"
#include "base/memory.h"
#include "formats/checkpoint.h"
#include "ops/state/resources.h"
#include "runtime/callable.h"
#include "runtime/device_choice.h"
#include "runtime/executable.h"
#include "runtime/iterations.h"

typedef struct CallableEntry {
  Callable *callable;
  struct CallableEntry *older;
} CallableEntry;

struct Session {
  Graph *graph;
  KernelHost host;
  bool optimizes;
  pthread_mutex_t lock; // Guards the arena and adding to the list, which is read without it.
  Arena arena;
  _Atomic(CallableEntry *) newest;
};

static Status run_region(const KernelHost *host, Executable *region, Tensor *arguments,
                         Tensor *results) {
  RunControl control = run_control_within(host);
  return executable_run(region, arguments, results, &control);
}

static Status read_threshold_setting(int64_t *threshold) {
  const char *variable = getenv("TENON_COST_THRESHOLD");
  if (variable && *variable && !text_to_integer(text_from(variable), threshold)) {
    return status_invalid("TENON_COST_THRESHOLD is '%s', not a number of nanoseconds", variable);
  }
  return OK;
}

static Status set_up_host(KernelHost *host, const SessionOptions *options) {
  static const KernelServices services = {run_region, counted_loop_iterate, checkpoint_read,
                                          checkpoint_write, checkpoint_merge};
  host->services = &services;
  host->places_softly = options->places_softly;
  host->memory_budget = options->memory_budget;
  host->cost_threshold = options->cost_threshold ?: options->wishes.cost_threshold;
  TRY(host->cost_threshold == 0 ? read_threshold_setting(&host->cost_threshold) : OK);
  TRY(device_choose(options->device, options->wishes.device, options->allows_tf32, host));
  TRY(thread_pool_new(options->thread_count, &host->threads));
  TRY(resources_new(&host->resources));
  host->buffers = buffer_pool_new();
  return host->buffers ? OK : status_out_of_memory();
}

static Status read_optimize_setting(bool *optimizes) {
  const char *variable = getenv("TENON_OPTIMIZE");
  Text setting = text_from(variable && *variable ? variable : "on");
  *optimizes = text_is(setting, "on");
  if (!*optimizes && !text_is(setting, "off")) {
    return status_invalid("TENON_OPTIMIZE is '%s', not 'on' or 'off'", variable);
  }
  return OK;
}

Status session_new(Graph *graph, const SessionOptions *options, Session **session) {
  bool optimizes = true;
  TRY(read_optimize_setting(&optimizes));
  Session *made = memory_new(Session);
  if (!made) {
    return status_out_of_memory();
  }
  made->optimizes = optimizes;
  made->graph = graph_retain(graph);
  pthread_mutex_init(&made->lock, NULL);
  Status status = set_up_host(&made->host, options);
  if (failed(status)) {
    session_free(made);
    return status;
  }
  *session = made;
  return OK;
}

void session_free(Session *session) {
  if (!session) {
    return;
  }
  // This waits for asynchronous runs, which use all the rest.
  thread_pool_free(session->host.threads);
  for (CallableEntry *entry = atomic_load(&session->newest); entry; entry = entry->older) {
    callable_free(entry->callable);
  }
  arena_free(&session->arena);
  resources_free(session->host.resources);
  device_release(session->host.device);
  buffer_pool_free(session->host.buffers);
  graph_release(session->graph);
  pthread_mutex_destroy(&session->lock);
  memory_free(session);
}

const KernelHost *session_host(const Session *session) {
  return &session->host;
}

bool session_optimizes(const Session *session) {
  return session->optimizes;
}

Resources *session_resources(const Session *session) {
  return session->host.resources;
}

void session_offer_budget(Session *session, size_t memory_budget) {
  session->host.memory_budget = session->host.memory_budget ?: memory_budget;
}

int session_thread_count(const Session *session) {
  return thread_pool_size(session->host.threads);
}

Callable *session_find_callable(Session *session, const GraphRequest *request) {
  for (CallableEntry *entry = atomic_load(&session->newest); entry; entry = entry->older) {
    if (callable_serves(entry->callable, request)) {
      return entry->callable;
    }
  }
  return NULL;
}

static Status add_callable(Session *session, const GraphRequest *request, Callable **callable) {
  *callable = session_find_callable(session, request);
  if (*callable) {
    return OK;
  }
  CallableEntry *entry = arena_new(&session->arena, CallableEntry);
  if (!entry) {
    return status_out_of_memory();
  }
  TRY(callable_new(session->graph, &session->host, request, session->optimizes, callable));
  *entry = (CallableEntry){*callable, atomic_load(&session->newest)};
  atomic_store(&session->newest, entry);
  return OK;
}

Status session_callable(Session *session, const GraphRequest *request, Callable **callable) {
  *callable = session_find_callable(session, request);
  if (*callable) {
    return OK;
  }
  lock_take(&session->lock);
  Status status = add_callable(session, request, callable);
  lock_release(&session->lock);
  return status;
}

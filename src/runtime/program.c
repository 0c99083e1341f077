// Compiling a request.
#include "runtime/program.h"

#include "base/memory.h"
#include "formats/graph_to_ir.h"
#include "ops/state/resources.h"
#include "passes/passes.h"
#include "runtime/device_choice.h"

// Compiling takes as long as a few runs of a large model, or some hundreds of a small one. If a
// change outdates a program sooner than this, the variable is not compiled in again until it has
// settled. That wait has to repay two compilations, since the next change may come at once.
enum {
  RUNS_THAT_REPAY_COMPILING = 100,
  RUNS_TO_SETTLE = 2 * RUNS_THAT_REPAY_COMPILING,
};

static void program_destroy(Object *object) {
  Program *program = (Program *)object;
  row_split_free(program->row_split);
  executable_free(program->executable);
  module_free(program->module);
  device_release(program->device_host.device);
  memory_free(program);
}

// TensorFlow does not hold a feed to its declared shape. Where that is missing or wrong, the
// program is compiled for the feed's rank.
static Status describe_feed(Module *module, GraphPort port, const Tensor *feed, Fact *fact) {
  TRY(graph_port_type(port, &fact->dtype, &fact->shape));
  if (feed && (!shape_has_rank(&fact->shape) || !shape_compatible(&fact->shape, &feed->shape))) {
    fact->shape = shape_of_rank(feed->shape.rank);
  }
  if (feed && fact->dtype == DTYPE_INVALID) {
    fact->dtype = feed->dtype;
  }
  module_name_unknown_dims(module, &fact->shape);
  return OK;
}

// One stream serves a device, and replaying its work needs that to come in the same order each
// time. So neither independent steps nor the parts of a batch go to other threads.
static Status choose_host(Program *program, const Graph *graph, const GraphRequest *request,
                          const KernelHost **host) {
  Device *device = NULL;
  TRY(device_choose_for_request(graph, request, *host, &device));
  if (device) {
    program->device_host = **host;
    program->device_host.device = device;
    program->device_host.cost_threshold = -1;
    *host = &program->device_host;
  }
  return OK;
}

static Status compile(Program *program, Graph *graph, const GraphRequest *request,
                      const Tensor *const *feeds, const KernelHost *host, bool optimizes) {
  TRY(choose_host(program, graph, request, &host));
  TRY(fallback_begin(&program->fallback, graph, host));
  TRY(module_new(&program->module));
  Module *module = program->module;
  Fact *feed_facts = arena_new_array(&module->arena, Fact, request->feed_count);
  if (!feed_facts) {
    return status_out_of_memory();
  }
  for (int i = 0; i < request->feed_count; i++) {
    TRY(describe_feed(module, request->feeds[i], feeds ? feeds[i] : NULL, &feed_facts[i]));
  }
  TRY(graph_to_ir(graph, request, feed_facts, module, &program->region));
  TRY(fallback_place(&program->fallback, request, program->region, host));
  if (program->fallback.must_recompile) {
    return OK;
  }
  program->changes_seen = atomic_load(&host->resources->outdating_changes);
  program->snapshots.arena = &module->arena;
  RowIndependence rows = {0};
  PassContext context = {host, &program->snapshots, graph_composites(graph), .rows = &rows};
  TRY(optimizes ? passes_optimize(program->region, &context)
                : passes_make_runnable(program->region, &context));
  TRY(pass_place(program->region, &context));
  TRY(fallback_finish(&program->fallback, program->region, graph, host));
  program->treats_rows_apart = rows.holds;
  TRY(row_split_new(program->region, host, &rows, &program->row_split));
  return executable_new(program->region, host, &program->executable);
}

Status program_compile(Graph *graph, const GraphRequest *request, const Tensor *const *feeds,
                       const KernelHost *host, bool optimizes, Program **program) {
  static const ObjectClass program_class = {"program", program_destroy};
  for (;;) {
    Program *made = object_new(Program, &program_class);
    if (!made) {
      return status_out_of_memory();
    }
    Status status = compile(made, graph, request, feeds, host, optimizes);
    status = fallback_review(&made->fallback, graph, host, status);
    if (!failed(status) && !made->fallback.must_recompile) {
      *program = made;
      return OK;
    }
    object_release(&made->object);
    TRY(status);
  }
}

bool program_accepts(const Program *program, const Tensor *const *feeds) {
  for (int i = 0; i < program->region->argument_count; i++) {
    const Fact *expected = &program->region->arguments[i].fact;
    if (expected->dtype != feeds[i]->dtype ||
        !shape_compatible(&expected->shape, &feeds[i]->shape)) {
      return false;
    }
  }
  return true;
}

bool program_is_current(Program *program, const Resources *resources) {
  if (!fallback_is_current(&program->fallback, resources)) {
    return false;
  }
  unsigned long changes = atomic_load(&resources->outdating_changes);
  if (changes != program->changes_seen &&
      !variable_snapshots_are_current(&program->snapshots,
                                      program->run_count < RUNS_THAT_REPAY_COMPILING)) {
    return false;
  }
  atomic_store_explicit(&program->changes_seen, changes, memory_order_release);
  if (program->run_count - program->reviewed_at < RUNS_TO_SETTLE) {
    return true;
  }
  program->reviewed_at = program->run_count;
  return !variable_snapshots_have_settled(&program->snapshots);
}

bool program_count_unreviewed_run(Program *program, const Resources *resources) {
  if (!fallback_is_current(&program->fallback, resources)) {
    return false;
  }
  if (program->snapshots.taken.count + program->snapshots.postponed.count == 0) {
    return true;
  }
  if (program->changes_seen != resources->outdating_changes ||
      program->run_count - program->reviewed_at >= RUNS_TO_SETTLE) {
    return false;
  }
  program_count_run(program);
  return true;
}

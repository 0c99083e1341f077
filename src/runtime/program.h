// The part of a graph that one request needs, compiled for feeds of certain ranks.
#pragma once

#include "formats/graph.h"
#include "ops/state/variable.h"
#include "runtime/executable.h"
#include "runtime/fallback/fallback.h"
#include "runtime/row_split.h"

typedef struct Program {
  Object object;
  KernelHost device_host; // The session's with the device for this request, if it has one.
  Module *module;
  Region *region;
  Executable *executable;
  bool treats_rows_apart;
  RowSplit *row_split; // May be NULL.
  VariableSnapshots snapshots;
  atomic_ulong changes_seen; // The session's count of them when the snapshots were last current.
  FallbackUse fallback;
  atomic_ulong run_count;
  atomic_ulong reviewed_at; // The run count at the last look at the variables that were left out.
} Program;

// `feeds` gives the shapes to expect, where they differ from those that the graph declares, or is
// NULL. The graph and the host must outlive the program.
Status program_compile(Graph *graph, const GraphRequest *request, const Tensor *const *feeds,
                       const KernelHost *host, bool optimizes, Program **program);

// Whether the program was compiled for feeds like these.
bool program_accepts(const Program *program, const Tensor *const *feeds);

// Concurrent callers may lose a count, which only moves a review of the variables.
static inline void program_count_run(Program *program) {
  atomic_store_explicit(&program->run_count, program->run_count + 1, memory_order_relaxed);
}

// Whether the variables that were compiled in still have those values, no other has become worth
// compiling in, and the resources are still on the same side of the fallback. One caller at a time.
bool program_is_current(Program *program, const Resources *resources);

// Counts a run, or gives false if that question has to be asked first. Any number of callers may do
// this at once.
bool program_count_unreviewed_run(Program *program, const Resources *resources);

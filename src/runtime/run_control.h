// What a caller may give one run, beside its inputs.
#pragma once

#include "ir/kernel.h"
#include "runtime/profile.h"

// A zeroed one asks for nothing, and so does a NULL pointer to one.
typedef struct RunControl {
  const Cancellation *cancellation;
  Profile *profile;
  size_t memory_allowance; // For a loop's body or a branch: its part of the memory budget.
  // For eager ops: the feeds have buffers, which the run may keep, and fetches need not be
  // exclusive.
  bool shares_tensors;
  // The feeds are paths that the model named and not the caller, so they give it no rights.
  bool has_own_feeds;
  // For a caller who runs one at a time: where it keeps a reference to the program, NULL at first.
  // That spares later runs all atomic operations on the callable.
  struct Program **kept_program;
  // A failed run still gives the results that did not depend on the failure. The caller zeroes all
  // results beforehand and releases them afterwards; the lost ones stay zeroed.
  bool keeps_finished_results;
} RunControl;

// For the regions of a kernel that has this host.
static inline RunControl run_control_within(const KernelHost *host) {
  return (RunControl){host->cancellation, host->profile, .memory_allowance = host->memory_budget};
}

// An optimised region, ready to run on arguments of any shapes.
#pragma once

#include "ir/ir.h"
#include "ir/kernel.h"
#include "runtime/cost.h"
#include "runtime/run_control.h"
#include "runtime/schedule.h"

// The region and the host must outlive the executable, and the region must not change any more.
Status executable_new(Region *region, const KernelHost *host, Executable **executable);
void executable_free(Executable *executable);

const Schedule *executable_schedule(const Executable *executable);

// For a caller who runs the region many times over. Gives NULL if memory runs out.
struct Workspace *executable_borrow_workspace(Executable *executable);
void executable_return_workspace(Executable *executable, struct Workspace *workspace);

// Any number of threads may do this at once. It consumes `arguments`, even if it fails, and gives
// `results` that hold their own buffers.
Status executable_run(Executable *executable, Tensor *arguments, Tensor *results,
                      const RunControl *control);

// What `schedule_planned_peak` gives for arguments of these shapes, whose elements are not read.
Status executable_planned_peak(const Executable *executable, const Tensor *arguments,
                               size_t *bytes);

// What a run on arguments of these shapes would take.
Status executable_estimate(Executable *executable, const Tensor *arguments, Estimate *estimate);

// The stages of calling a kernel, for `kernel_evaluate` and for plans.
#pragma once

#include "ir/inference.h"
#include "ir/kernel.h"

// Whether there is anything to run, given the outputs' shapes.
bool kernel_has_work(const KernelCall *call);

// Calls `prepare`, if there is one and the kernel has work.
Status kernel_prepare(KernelCall *call);

// Applies the shape rule to the actual inputs, sets the outputs' shapes and prepares. The result
// serves later inputs of the same shapes, and with the same values where the rule asked for those.
// `known` gets each output's value where the rule alone gives it, and otherwise NULL.
Status kernel_specialize(KernelCall *call, const Tensor **known);

// Copies the values that were asked for to the call's arena, or gives false if one is not worth
// keeping. The second tells whether inputs of the same shapes have those values.
bool kernel_remember_values(const KernelCall *call, Text **values);
bool kernel_has_same_values(const KernelCall *call, const Text *values);

// Gives memory to those outputs that have none, if it can that of an expiring input.
Status kernel_allocate_outputs(KernelCall *call);

// Allocates those outputs that have no memory, and scratch if there is none, and runs the kernel.
// `known` may be NULL. After a failure the caller still releases the outputs.
Status kernel_execute(KernelCall *call, const Tensor *const *known);

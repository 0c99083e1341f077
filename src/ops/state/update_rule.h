// The kernel of the optimiser ops, each of which is a few formulas that change variables in place.
//
// Such an op takes its variables first. Its other inputs are scalars, apart from the gradient and,
// in the sparse forms, the "indices" of the rows that the gradient is for.
#pragma once

#include "ir/inference.h"
#include "ir/kernel.h"

enum { UPDATE_MAX_VARIABLES = 4, UPDATE_MAX_STEPS = 4 };

// The `variant` of the op.
typedef struct UpdateRule {
  // Each reads "VARIABLE = FORMULA", over the names of the inputs, and sees what the earlier ones
  // did. The gradient is always "grad".
  const char *steps[UPDATE_MAX_STEPS];
  // Refuses scalars that are out of range. May be NULL.
  Status (*check)(const KernelCall *call);
} UpdateRule;

// For `check`: the value of a real scalar input, or zero if the op has none of this name.
double update_scalar(const KernelCall *call, const char *name);

Status update_infer(Inference *inference);
Status update_prepare(KernelCall *call);
Status update_run(KernelCall *call);

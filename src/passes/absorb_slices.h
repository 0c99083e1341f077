// What fusion needs to know of the pass that lets generated kernels read slices in place.
#pragma once

#include "ir/ir.h"

// Whether an operand is a slice that a generated kernel would read where it lies.
bool op_reads_absorbable_slice(const Op *op);

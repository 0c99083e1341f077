// The attribute "program" of a "tenon.fused" op.
#pragma once

#include "base/object.h"
#include "codegen/kernel_ir.h"
#include "ops/array/fixed_slice.h"

typedef struct FusedProgram {
  Object object;
  Arena arena; // For what is derived from the program and must last as long.
  KernelProgram program;
  // Where one is not NULL, the program's input is that slice of the op's. Only the CPU has these.
  const FixedSlice *slices[KERNEL_MAX_INPUTS];
} FusedProgram;

// An empty program, or NULL if memory runs out.
FusedProgram *fused_program_new(void);

// NULL if the attribute holds something else.
FusedProgram *fused_program_in(Attrs attrs);

bool fused_program_has_slices(const FusedProgram *fused);

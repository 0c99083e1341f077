// The attribute "program" of a "tenon.fused" op.
#pragma once

#include "base/object.h"
#include "codegen/kernel_ir.h"

typedef struct FusedProgram {
  Object object;
  Arena arena; // For what is derived from the program and must last as long.
  KernelProgram program;
} FusedProgram;

// An empty program, or NULL if memory runs out.
FusedProgram *fused_program_new(void);

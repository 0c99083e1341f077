// Formulas: the scalar expressions that define elementwise ops. docs/kernel-ir.md has the syntax.
#pragma once

#include "codegen/kernel_ir.h"
#include "tensor/attribute.h"

enum { FORMULA_MAX_OPERANDS = 12 };

typedef struct Formula {
  const char *text;
  int operand_count;
  const char *operand_names[FORMULA_MAX_OPERANDS];
  NodeId operands[FORMULA_MAX_OPERANDS];
  Attrs attrs;
  DType result_dtype;
} Formula;

// Adds the nodes that widen the operands to their compute dtypes, work out the formula and cast
// its value to the result's dtype.
Status formula_build(KernelProgram *program, const Formula *formula, NodeId *result);

// The functions that formulas can call, and that their operators stand for.
#pragma once

#include "codegen/kernel_ir.h"

// Either a primitive, or a formula over the arguments x, y and z.
typedef struct FormulaFunction {
  const char *name;
  int arity;
  DTypeSet dtypes;
  const char *definition;
  Primitive primitive;
  uint64_t detail;
} FormulaFunction;

// The function of this name for numbers of this dtype, or NULL.
const FormulaFunction *formula_function_find(Text name, DType dtype);

// The name that formulas call a node's primitive by, or NULL if they have none for it.
const char *formula_function_name(const KernelNode *node);

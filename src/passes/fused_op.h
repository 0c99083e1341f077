// Building a "tenon.fused" op in place of other ops.
#pragma once

#include "ops/elementwise/fused.h"
#include "passes/passes.h"

// A program, and the values that its inputs and outputs stand for.
typedef struct FusedOp {
  FusedProgram *fused;
  Value *inputs[KERNEL_MAX_INPUTS];
  NodeId input_nodes[KERNEL_MAX_INPUTS];
  Value *outputs[KERNEL_MAX_OUTPUTS];
} FusedOp;

// With these two, outgrowing a limit shows in the program. An input is added only once.
NodeId fused_op_add_input(FusedOp *op, Value *value, bool is_per_row);
void fused_op_add_output(FusedOp *op, Value *value, NodeId node, bool is_per_row);

// Builds the op of a finished program before `position`, and hands it the uses of the outputs.
Status fused_op_build(FusedOp *op, Op *position, const PassContext *context);

// The operands and results of a generated kernel's op.
#include "passes/fused_op.h"

NodeId fused_op_add_input(FusedOp *op, Value *value, bool is_per_row) {
  KernelProgram *program = &op->fused->program;
  int count = program->input_count;
  for (int i = 0; i < count; i++) {
    if (op->inputs[i] == value && (program->per_row_inputs >> i & 1) == is_per_row) {
      return op->input_nodes[i];
    }
  }
  NodeId node = kernel_add_input(program, value->fact.dtype, is_per_row);
  if (count < KERNEL_MAX_INPUTS) {
    op->inputs[count] = value;
    op->input_nodes[count] = node;
  }
  return node;
}

void fused_op_add_output(FusedOp *op, Value *value, NodeId node, bool is_per_row) {
  KernelProgram *program = &op->fused->program;
  if (program->output_count < KERNEL_MAX_OUTPUTS) {
    op->outputs[program->output_count] = value;
  }
  kernel_add_output(program, node, is_per_row);
}

Status fused_op_build(FusedOp *op, Op *position, const PassContext *context) {
  const KernelProgram *program = &op->fused->program;
  Builder builder = builder_before(position, context->host);
  Attr *dtypes = arena_new_array(builder_arena(&builder), Attr, program->output_count);
  TRY(arena_status(builder_arena(&builder)));
  for (int i = 0; i < program->output_count; i++) {
    dtypes[i] = attr_dtype(op->outputs[i]->fact.dtype);
  }
  Attr dtype_list = attr_list(dtypes, (size_t)program->output_count);
  Op *built = build_op(&builder, "tenon.fused", (Values){op->inputs, program->input_count},
                       ATTRS({"Tout", dtype_list}, {"program", attr_object(&op->fused->object)}));
  TRY(builder.status);
  built->note.pointer = NULL;
  for (int i = 0; i < program->output_count; i++) {
    // Later ops know the old results' symbols.
    if (built->is_verified) {
      built->results[i].fact.shape = op->outputs[i]->fact.shape;
    }
    value_replace_uses(op->outputs[i], &built->results[i]);
  }
  return OK;
}

// Makes one op of an assignment to a variable and the elementwise work before it, as in the step of
// an optimiser. What is assigned, added or subtracted is then never stored.
#include "passes/fused_op.h"
#include "passes/fusion_ops.h"

// Smaller values stay in the first cache.
enum { LEAST_ELEMENTS = 1024 };

static bool is_plain_program(const FusedProgram *fused) {
  const KernelProgram *program = &fused->program;
  for (NodeId id = 0; id < program->node_count; id++) {
    Primitive primitive = program->nodes[id].primitive;
    if (primitive == PRIMITIVE_REDUCE || primitive == PRIMITIVE_REQUIRE) {
      return false;
    }
  }
  return program->output_count == 1 && program->input_count < KERNEL_MAX_INPUTS &&
         program->node_count + 2 <= KERNEL_MAX_NODES && !program->per_row_inputs &&
         !program->per_row_outputs && !fused_program_has_slices(fused);
}

// Whether the op is elementwise and cannot fail, so that it leaves no variable half changed.
static bool can_join(const Op *op) {
  if (!op || !op->is_verified || op->operand_count == 0) {
    return false;
  }
  for (int i = 0; i < op->operand_count; i++) {
    if (!shape_is_known(&op_operand(op, i)->fact.shape)) {
      return false;
    }
  }
  return op_is(op, "tenon.fused") ? is_plain_program(fused_program_in(op->attrs))
                                  : fusion_role(op) == ROLE_ELEMENTWISE;
}

// A plain assignment may give a variable its first value or another shape, but not just after this.
static bool follows_a_read(const Op *assignment) {
  for (const Op *op = assignment->previous; op && !op_has_effects(op); op = op->previous) {
    if (op_is(op, "ReadVariableOp") && op_operand(op, 0) == op_operand(assignment, 0)) {
      return true;
    }
  }
  return false;
}

static bool suits(const Op *op) {
  bool accumulates = op_is(op, "AssignAddVariableOp") || op_is(op, "AssignSubVariableOp");
  if (!op->is_verified || (!accumulates && !op_is(op, "AssignVariableOp"))) {
    return false;
  }
  const Fact *contents = op_operand(op, 0)->fact.contents;
  const Value *value = op_operand(op, 1);
  return contents && contents->dtype == value->fact.dtype &&
         dtype_in(contents->dtype, DTYPE_BIT(FLOAT32) | DTYPE_BIT(FLOAT64)) &&
         shape_element_count(&contents->shape) >= LEAST_ELEMENTS &&
         shape_same(&contents->shape, &value->fact.shape) && value_sole_user(value) == op &&
         can_join(value->op) && (accumulates || follows_a_read(op));
}

// Its inputs are the op's operands.
static Status write_program(const Op *op, KernelProgram *program) {
  if (op_is(op, "tenon.fused")) {
    *program = fused_program_in(op->attrs)->program;
    return OK;
  }
  NodeId operands[KERNEL_MAX_OPERANDS] = {0};
  for (int i = 0; i < op->operand_count; i++) {
    operands[i] = kernel_add_input(program, op_operand(op, i)->fact.dtype, false);
  }
  NodeId result = 0;
  TRY(fusion_build_op(program, op, ROLE_ELEMENTWISE, operands, &result));
  kernel_add_output(program, result, false);
  return OK;
}

static Status join(Op *assignment, FusedProgram *fused, const PassContext *context) {
  Value *value = op_operand(assignment, 1);
  Op *producer = value->op;
  KernelProgram *program = &fused->program;
  TRY(write_program(producer, program));
  NodeId present = kernel_add_input(program, value->fact.dtype, false);
  if (!op_is(assignment, "AssignVariableOp")) {
    Primitive primitive =
        op_is(assignment, "AssignAddVariableOp") ? PRIMITIVE_ADD : PRIMITIVE_SUBTRACT;
    program->outputs[0] = kernel_add_node(
        program, (KernelNode){primitive, value->fact.dtype, 2, {present, program->outputs[0]}, 0});
  }
  TRY(kernel_program_finish(program));
  Value *operands[KERNEL_MAX_INPUTS] = {op_operand(assignment, 0)};
  for (int i = 0; i < producer->operand_count; i++) {
    operands[i + 1] = op_operand(producer, i);
  }
  Builder builder = builder_before(assignment, context->host);
  build_op(&builder, "tenon.update_variable", (Values){operands, producer->operand_count + 1},
           ATTRS({"shape", attr_shape(builder_arena(&builder), &value->fact.shape)},
                 {"program", attr_object(&fused->object)}));
  TRY(builder.status);
  op_erase(assignment);
  op_erase(producer);
  return OK;
}

Status pass_join_updates(Region *region, const PassContext *context) {
  FOR_EACH_OP (op, region) {
    if (!suits(op)) {
      continue;
    }
    FusedProgram *fused = fused_program_new();
    if (!fused) {
      return status_out_of_memory();
    }
    Status status = join(op, fused, context);
    object_release(&fused->object);
    TRY(status);
  }
  return OK;
}

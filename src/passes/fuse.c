// Replaces each group of elementwise ops and row reductions by one generated kernel, or by the
// finish of the product that feeds it.
#include "passes/passes.h"

#include "codegen/tile_evaluator.h"
#include "ops/device/work.h"
#include "ops/elementwise/fused.h"
#include "ops/epilogue.h"
#include "passes/absorb_slices.h"
#include "passes/fused_op.h"
#include "passes/fusion_groups.h"

typedef struct Fusion {
  const FusionGroup *group;
  FusedOp op;
  bool has_reduction;
} Fusion;

static bool is_inside(const Fusion *fusion, const Op *op) {
  const FusionMember *member = op ? op->note.pointer : NULL;
  return member && member->group == fusion->group;
}

static NodeId operand_node(Fusion *fusion, const FusionMember *member, int index) {
  Value *value = op_operand(member->op, index);
  if (is_inside(fusion, value->op)) {
    return fusion_member_of(value)->node;
  }
  if (fusion_embeds_operand(member->op, member->role, index)) {
    return kernel_add_constant(&fusion->op.fused->program, value->fact.dtype,
                               value_constant(value)->data);
  }
  return fused_op_add_input(&fusion->op, value,
                            member->is_per_row && member->role == ROLE_ELEMENTWISE);
}

static Status build_program(Fusion *fusion) {
  KernelProgram *program = &fusion->op.fused->program;
  for (FusionMember *member = fusion->group->first; member; member = member->next) {
    NodeId operands[KERNEL_MAX_OPERANDS] = {0};
    for (int i = 0; i < fusion_operand_count(member->op, member->role); i++) {
      operands[i] = operand_node(fusion, member, i);
    }
    TRY(fusion_build_op(program, member->op, member->role, operands, &member->node));
    fusion->has_reduction |= member->role == ROLE_ROW_REDUCTION;
    if (member->outside_use_count > 0) {
      fused_op_add_output(&fusion->op, member->op->results, member->node, member->is_per_row);
    }
  }
  return kernel_program_finish(program);
}

// The op whose result the group only maps to other numbers, if that op can do so itself.
static Op *product_to_finish(const Fusion *fusion) {
  const KernelProgram *program = &fusion->op.fused->program;
  const Value *input = program->input_count == 1 ? fusion->op.inputs[0] : NULL;
  if (!input || program->output_count != 1 || fusion->has_reduction ||
      program->nodes[program->outputs[0]].dtype != DTYPE_FLOAT32) {
    return NULL;
  }
  Op *product = input->op;
  while (op_is(product, "Reshape") && value_sole_user(op_operand(product, 0))) {
    product = op_operand(product, 0)->op;
  }
  if (!product || !product->is_verified || !(product->record->traits & OP_HAS_EPILOGUE)) {
    return NULL;
  }
  FOR_EACH_USE (use, input) {
    if (!is_inside(fusion, use->user)) {
      return NULL;
    }
  }
  const EpilogueSpec *spec = epilogue_spec_find(product->attrs);
  return !spec || (!spec->epilogue.finish && object_is_unique(&spec->object)) ? product : NULL;
}

static Status attach_finish(Op *product, FusedProgram *fused, const Epilogue *finishing) {
  EpilogueSpec *spec = epilogue_spec_find(product->attrs);
  if (!spec) {
    spec = epilogue_spec_new();
    if (!spec) {
      return status_out_of_memory();
    }
    op_set_attr(product, "epilogue", attr_object(&spec->object));
    object_release(&spec->object);
    TRY(arena_status(&product->parent->module->arena));
    spec = epilogue_spec_find(product->attrs);
  }
  spec->epilogue.finish = finishing->finish;
  spec->epilogue.finish_context = finishing->finish_context;
  spec->finish_program = object_retain(&fused->object);
  return OK;
}

// One op is left as it is, unless it could read a slice in place.
static bool repays_a_kernel(const FusionGroup *group, const PassContext *context) {
  return group->first != group->last ||
         (!context->host->device && group->first->role == ROLE_ELEMENTWISE &&
          op_reads_absorbable_slice(group->first->op));
}

static Status replace_group(Fusion *fusion, const PassContext *context) {
  TRY(build_program(fusion));
  FusedProgram *fused = fusion->op.fused;
  Op *product = product_to_finish(fusion);
  Epilogue finishing = EPILOGUE_NONE;
  const Device *device = context->host->device;
  if (product && (!device || device_runs_program(device_properties(device), &fused->program))) {
    TRY(tile_finish_prepare(&fused->arena, &fused->program, &finishing));
  }
  if (product && finishing.finish) {
    TRY(attach_finish(product, fused, &finishing));
    value_replace_uses(fusion->op.outputs[0], fusion->op.inputs[0]);
  } else if (fused->program.output_count > 0 && repays_a_kernel(fusion->group, context)) {
    TRY(fused_op_build(&fusion->op, fusion->group->last->op, context));
  } else {
    return OK;
  }
  // Members use each other's results, and only an op without uses can be erased.
  for (FusionMember *member = fusion->group->first; member; member = member->next) {
    for (int i = 0; i < member->op->operand_count; i++) {
      op_set_operand(member->op, i, NULL);
    }
  }
  for (FusionMember *member = fusion->group->first; member; member = member->next) {
    op_erase(member->op);
  }
  return OK;
}

static Status fuse_groups(Region *region, const PassContext *context, Arena *arena) {
  TRY(fusion_groups_find(region, arena));
  FOR_EACH_OP (op, region) {
    const FusionMember *member = op->note.pointer;
    if (!member || member != member->group->last) {
      continue;
    }
    Fusion fusion = {.group = member->group, .op.fused = fused_program_new()};
    if (!fusion.op.fused) {
      return status_out_of_memory();
    }
    Status status = replace_group(&fusion, context);
    object_release(&fusion.op.fused->object);
    TRY(status);
  }
  return OK;
}

Status pass_fuse(Region *region, const PassContext *context) {
  Arena arena = {0};
  Status status = fuse_groups(region, context, &arena);
  arena_free(&arena);
  return status;
}

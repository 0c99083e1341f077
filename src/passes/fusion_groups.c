// Grouping in one forward sweep. An op joins the open groups of its operands, and a group closes
// when an op outside it uses one of its results. So no path leaves a group and comes back, and the
// whole group can run where its last member stands.
#include "passes/fusion_groups.h"

static FusionGroup *group_of(FusionMember *member) {
  FusionGroup *group = member->group;
  for (; group->merged_into; group = group->merged_into) {
    if (group->merged_into->merged_into) {
      group->merged_into = group->merged_into->merged_into;
    }
  }
  return member->group = group;
}

// The member that makes an operand, if its group can still grow.
static FusionMember *open_source(const Op *op, int index) {
  FusionMember *source = fusion_member_of(op_operand(op, index));
  return source && !group_of(source)->is_closed ? source : NULL;
}

static void close_source(const Op *op, int index) {
  FusionMember *source = open_source(op, index);
  if (source) {
    source->group->is_closed = true;
  }
}

static bool reads_open_per_row_value(const Op *op, int operand_count) {
  for (int i = 0; i < operand_count; i++) {
    const FusionMember *source = open_source(op, i);
    if (source && source->is_per_row) {
      return true;
    }
  }
  return false;
}

static bool operands_have_room_for_an_axis(const Op *op) {
  for (int i = 0; i < op->operand_count; i++) {
    const Shape *shape = &op_operand(op, i)->fact.shape;
    if (!shape_has_rank(shape) || shape->rank == SHAPE_MAX_RANK) {
      return false;
    }
  }
  return true;
}

// Values with and without the last axis broadcast differently, so an op cannot join both kinds.
static void close_unlike_sources(const Op *op, FusionRole role) {
  int count = fusion_operand_count(op, role);
  bool takes_per_row = role == ROLE_AXIS_RESTORER ||
                       (role == ROLE_ELEMENTWISE && reads_open_per_row_value(op, count) &&
                        operands_have_room_for_an_axis(op));
  for (int i = 0; i < op->operand_count; i++) {
    const FusionMember *source = open_source(op, i);
    if (source && (role == ROLE_NONE || i >= count || source->is_per_row != takes_per_row)) {
      close_source(op, i);
    }
  }
}

static Status count_nodes(const Op *op, FusionRole role, int *node_count) {
  KernelProgram trial;
  kernel_program_start(&trial);
  NodeId operands[KERNEL_MAX_OPERANDS];
  int count = fusion_operand_count(op, role);
  for (int i = 0; i < count; i++) {
    operands[i] = kernel_add_input(&trial, op_operand(op, i)->fact.dtype, false);
  }
  NodeId result = 0;
  TRY(fusion_build_op(&trial, op, role, operands, &result));
  // A complex constant takes two more nodes than an input.
  bool is_complex = dtype_in(op_operand(op, count - 1)->fact.dtype, DTYPES_COMPLEX);
  *node_count = trial.node_count + (is_complex ? 2 * count : 0);
  return OK;
}

static bool is_first_from_its_group(const Op *op, int index) {
  for (int i = 0; i < index; i++) {
    const FusionMember *earlier = open_source(op, i);
    if (earlier && earlier->group == open_source(op, index)->group) {
      return false;
    }
  }
  return true;
}

// Adds the sizes of the groups that the member would join to its own, if they fit in one program.
static bool absorb_sizes(const FusionMember *member) {
  FusionGroup sum = *member->group;
  for (int i = 0; i < fusion_operand_count(member->op, member->role); i++) {
    const FusionMember *source = open_source(member->op, i);
    if (source && is_first_from_its_group(member->op, i)) {
      sum.node_count += source->group->node_count;
      sum.input_count += source->group->input_count;
      sum.output_count += source->group->output_count;
    }
    sum.input_count -= source != NULL;
  }
  bool fits = sum.node_count <= KERNEL_MAX_NODES && sum.input_count <= KERNEL_MAX_INPUTS &&
              sum.output_count <= KERNEL_MAX_OUTPUTS;
  if (fits) {
    *member->group = sum;
  }
  return fits;
}

static void join_sources(FusionMember *member) {
  for (int i = 0; i < fusion_operand_count(member->op, member->role); i++) {
    FusionMember *source = open_source(member->op, i);
    if (!source) {
      continue;
    }
    member->is_per_row |= source->is_per_row && member->role == ROLE_ELEMENTWISE;
    member->group->output_count -= --source->outside_use_count == 0;
    if (source->group != member->group) {
      source->group->merged_into = member->group;
    }
  }
}

static Status add_member(Op *op, FusionRole role, Arena *arena) {
  FusionMember *member = arena_new(arena, FusionMember);
  FusionGroup *group = arena_new(arena, FusionGroup);
  TRY(arena_status(arena));
  *member = (FusionMember){.op = op, .role = role, .group = group};
  member->is_per_row = role == ROLE_ROW_REDUCTION && !attrs_get(op->attrs, "keep_dims")->boolean;
  FOR_EACH_USE (use, &op->results[0]) {
    member->outside_use_count++;
  }
  group->output_count = 1;
  for (int i = 0; i < fusion_operand_count(op, role); i++) {
    group->input_count += !fusion_embeds_operand(op, role, i);
  }
  TRY(count_nodes(op, role, &group->node_count));
  if (!absorb_sizes(member)) {
    close_unlike_sources(op, ROLE_NONE);
  }
  // With nothing to join, a view is better left as one.
  if (role != ROLE_AXIS_RESTORER || open_source(op, 0)) {
    join_sources(member);
    op->note.pointer = member;
  }
  return OK;
}

Status fusion_groups_find(Region *region, Arena *arena) {
  FOR_EACH_OP (op, region) {
    op->note.pointer = NULL;
    FusionRole role = fusion_role(op);
    close_unlike_sources(op, role);
    if (role != ROLE_NONE) {
      TRY(add_member(op, role, arena));
    }
  }
  FOR_EACH_OP (op, region) {
    FusionMember *member = op->note.pointer;
    if (member) {
      FusionGroup *group = group_of(member);
      *(group->last ? &group->last->next : &group->first) = member;
      group->last = member;
    }
  }
  return OK;
}

// Sorting the nodes of a program into stages by their shapes.
#include "codegen/tile_schedule.h"

#include "base/memory.h"
#include "codegen/tile_evaluator.h"

enum { ROWS_THAT_KEEP_THREADS_BUSY = 8 };

static void keep_between_stages(Schedule *schedule, NodeId id, TilePlan *plan) {
  ScheduledNode *node = &schedule->nodes[id];
  size_t count = (size_t)shape_element_count(&schedule->shapes[id]);
  node->base = BASE_BETWEEN_STAGES;
  node->offset = plan->between_stages_bytes;
  plan->between_stages_bytes += ROUND_UP(count * dtype_size(node->node.dtype), MEMORY_ALIGNMENT);
}

static bool is_dense(const View *view) {
  int64_t stride = 1;
  for (int axis = view->rank - 1; axis >= 0; stride *= view->dims[axis--]) {
    if (view->dims[axis] != 1 && view->strides[axis] != stride) {
      return false;
    }
  }
  return true;
}

// Rows must be contiguous, and lie forwards within the reach of a place's `row_offsets`.
static bool has_readable_rows(const View *view, size_t element_size) {
  int last = view->rank - 1;
  int64_t span = 0;
  for (int axis = 0; axis < last; axis++) {
    if (view->strides[axis] < 0) {
      return false;
    }
    span += (view->dims[axis] - 1) * view->strides[axis];
  }
  return view->strides[last] == 1 && view->dims[last] >= TILE_SHORTEST_VIEWED_ROW &&
         (size_t)span <= UINT32_MAX / element_size;
}

static Status take_view(Arena *arena, const View *view, Schedule *schedule, NodeId id,
                        TilePlan *plan) {
  ScheduledNode *input = &schedule->nodes[id];
  const Shape *shape = &schedule->shapes[id];
  size_t element_size = dtype_size(input->node.dtype);
  if (shape_element_count(shape) == 0) {
    return OK;
  }
  if (is_dense(view) || (shape->rank == view->rank && has_readable_rows(view, element_size))) {
    input->offset = (size_t)view->offset * element_size;
    input->view = is_dense(view) ? NULL : view;
    return OK;
  }
  TileGather *gather = arena_new(arena, TileGather);
  TRY(arena_status(arena));
  gather->base = input->base;
  keep_between_stages(schedule, id, plan);
  gather->offset = input->offset;
  View target = view_dense(view->dims, view->rank);
  view_plan_copy(element_size, &target, view, &gather->copy);
  gather->next = plan->gathers;
  plan->gathers = gather;
  return OK;
}

static Status take_nodes(Arena *arena, const KernelProgram *program, const View *const *views,
                         Schedule *schedule, TilePlan *plan) {
  uint64_t *constants = arena_new_array(arena, uint64_t, program->node_count);
  TRY(arena_status(arena));
  for (NodeId id = 0; id < program->node_count; id++) {
    ScheduledNode *scheduled = &schedule->nodes[id];
    *scheduled = (ScheduledNode){.node = program->nodes[id], .stage = NO_STAGE, .base = BASE_SLOTS};
    KernelNode *node = &scheduled->node;
    if (node->primitive == PRIMITIVE_ROW_LENGTH) {
      double length = (double)dim_from_end(&schedule->shapes[node->operands[0]], 0);
      *node = (KernelNode){.primitive = PRIMITIVE_CONSTANT,
                           .dtype = node->dtype,
                           .detail = kernel_number_bits(node->dtype, length)};
    }
    if (node->primitive == PRIMITIVE_INPUT) {
      scheduled->base = BASE_FIRST_INPUT + (int)node->detail;
      TRY(views && views[node->detail] ? take_view(arena, views[node->detail], schedule, id, plan)
                                       : OK);
    } else if (node->primitive == PRIMITIVE_CONSTANT) {
      constants[id] = node->detail;
      scheduled->base = BASE_CONSTANTS;
      scheduled->offset = (size_t)id * sizeof *constants;
    }
  }
  schedule->node_count = program->node_count;
  plan->constants = constants;
  return OK;
}

// A node is computed straight into its output, unless it lives elsewhere or is smaller.
static void place_outputs(const KernelProgram *program, const Shape *const *output_shapes,
                          Schedule *schedule) {
  for (int i = 0; i < program->output_count; i++) {
    NodeId id = program->outputs[i];
    bool fits = shape_element_count(&schedule->shapes[id]) == shape_element_count(output_shapes[i]);
    if (!fits || schedule->nodes[id].base != BASE_SLOTS) {
      NodeId copy = schedule->node_count++;
      schedule->nodes[copy] = (ScheduledNode){
          .node = {PRIMITIVE_CAST, schedule->nodes[id].node.dtype, 1, {id}, 0}, .stage = NO_STAGE};
      schedule->shapes[copy] = fits ? schedule->shapes[id] : *output_shapes[i];
      id = copy;
    }
    schedule->nodes[id].base = BASE_FIRST_INPUT + program->input_count + i;
    schedule->nodes[id].use_count++;
    if (i == 0) {
      schedule->first_output = id;
    }
  }
}

static void count_uses(Schedule *schedule) {
  for (NodeId id = schedule->node_count - 1; id >= 0; id--) {
    const ScheduledNode *user = &schedule->nodes[id];
    for (int i = 0; user->use_count > 0 && i < user->node.operand_count; i++) {
      schedule->nodes[user->node.operands[i]].use_count++;
    }
  }
}

static bool stage_precedes(const ScheduledStage *a, const ScheduledStage *b) {
  return a->depth != b->depth ? a->depth < b->depth : a->element_count < b->element_count;
}

// Whether a node can be worked out once for each row in `stage`, beside the reductions there.
static bool fits_rows_of(const Schedule *schedule, NodeId id, int stage) {
  const KernelNode *node = &schedule->nodes[id].node;
  const Shape *shape = &schedule->shapes[id];
  if (schedule->stages[stage].stands_alone || dim_from_end(shape, 0) != 1 ||
      !shapes_coincide_but_for(shape, schedule->stages[stage].shape, 1)) {
    return false;
  }
  for (int i = 0; i < node->operand_count; i++) {
    const ScheduledNode *operand = &schedule->nodes[node->operands[i]];
    const Shape *operand_shape = &schedule->shapes[node->operands[i]];
    bool is_ready = operand->stage == NO_STAGE || operand->stage == stage ||
                    stage_precedes(&schedule->stages[operand->stage], &schedule->stages[stage]);
    if (!is_ready ||
        !(shapes_coincide(operand_shape, shape) || shape_element_count(operand_shape) == 1)) {
      return false;
    }
  }
  return true;
}

static int find_row_stage(const Schedule *schedule, NodeId id) {
  const KernelNode *node = &schedule->nodes[id].node;
  for (int i = 0; node->primitive != PRIMITIVE_REDUCE && i < node->operand_count; i++) {
    const ScheduledNode *operand = &schedule->nodes[node->operands[i]];
    if (operand->is_per_row && fits_rows_of(schedule, id, operand->stage)) {
      return operand->stage;
    }
  }
  return NO_STAGE;
}

static int find_or_add_stage(Schedule *schedule, const KernelNode *node, const Shape *shape) {
  ScheduledStage wanted = {.shape = shape, .element_count = shape_element_count(shape)};
  int64_t row_length = dim_from_end(shape, 0);
  wanted.stands_alone = node->primitive == PRIMITIVE_REDUCE && row_length > TILE_LONG_ROW &&
                        wanted.element_count / row_length < ROWS_THAT_KEEP_THREADS_BUSY;
  for (int i = 0; i < node->operand_count; i++) {
    int index = schedule->nodes[node->operands[i]].stage;
    if (index != NO_STAGE) {
      const ScheduledStage *source = &schedule->stages[index];
      bool must_wait =
          source->element_count >= wanted.element_count && !shapes_coincide(source->shape, shape);
      wanted.depth = MAX(
          wanted.depth, source->depth + (must_wait || source->stands_alone || wanted.stands_alone));
    }
  }
  for (int index = 0; index < schedule->stage_count; index++) {
    const ScheduledStage *stage = &schedule->stages[index];
    if (stage->depth == wanted.depth && stage->stands_alone == wanted.stands_alone &&
        shapes_coincide(stage->shape, shape)) {
      return index;
    }
  }
  int position = schedule->stage_count;
  for (; position > 0 &&
         stage_precedes(&wanted, &schedule->stages[schedule->stage_order[position - 1]]);
       position--) {
    schedule->stage_order[position] = schedule->stage_order[position - 1];
  }
  schedule->stage_order[position] = schedule->stage_count;
  schedule->stages[schedule->stage_count] = wanted;
  return schedule->stage_count++;
}

static void assign_stage(Schedule *schedule, NodeId id) {
  ScheduledNode *scheduled = &schedule->nodes[id];
  const KernelNode *node = &scheduled->node;
  bool reduces = node->primitive == PRIMITIVE_REDUCE;
  scheduled->stage = find_row_stage(schedule, id);
  scheduled->is_per_row = reduces || scheduled->stage != NO_STAGE;
  if (scheduled->stage == NO_STAGE) {
    scheduled->stage =
        find_or_add_stage(schedule, node, &schedule->shapes[reduces ? node->operands[0] : id]);
    schedule->stages[scheduled->stage].has_reduction |= reduces;
  }
}

static void keep_operands_from_other_stages(Schedule *schedule, NodeId id, TilePlan *plan) {
  const ScheduledNode *user = &schedule->nodes[id];
  for (int i = 0; i < user->node.operand_count; i++) {
    const ScheduledNode *operand = &schedule->nodes[user->node.operands[i]];
    if (operand->base == BASE_SLOTS && operand->stage != user->stage) {
      keep_between_stages(schedule, user->node.operands[i], plan);
    }
  }
}

Status schedule_make(Arena *arena, const KernelProgram *program, const TileOperands *operands,
                     Schedule *schedule, TilePlan *plan) {
  schedule->stage_count = 0;
  TRY(kernel_program_shapes(program, operands->input_shapes, schedule->shapes));
  TRY(take_nodes(arena, program, operands->input_views, schedule, plan));
  place_outputs(program, operands->output_shapes, schedule);
  count_uses(schedule);
  for (NodeId id = 0; id < schedule->node_count; id++) {
    if (schedule->nodes[id].use_count > 0 && schedule->nodes[id].node.operand_count > 0) {
      assign_stage(schedule, id);
      keep_operands_from_other_stages(schedule, id, plan);
    }
  }
  return OK;
}

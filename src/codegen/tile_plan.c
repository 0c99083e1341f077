// The second half of planning: turning each stage's instructions into steps on places.
#include "codegen/tile_plan.h"

#include <string.h>

#include "base/memory.h"
#include "codegen/tile_cost.h"
#include "codegen/tile_layout.h"
#include "codegen/tile_slots.h"

enum {
  NO_PLACE = -1,
  MAX_STEPS = TILE_MAX_PLACES,
  // Below this many columns, writing a broadcast operand out beats a call for each row: by 40% at
  // 32 columns and 5% at 100, where at 128 it loses by 6%.
  SHORTEST_ROW_WORTH_A_CALL = 128,
  // An expansion that all tiles share costs little beside this many of them.
  TILES_THAT_REPAY_SETUP = 4
};

// Where a stage finds a node.
typedef struct Location {
  int place;
  Access access;
  int expansion; // The place that holds it written out in full, if any does yet.
} Location;

typedef struct StagePlanner {
  Arena *arena;
  const Schedule *schedule;
  TilePlan *plan;
  bool has_written_first_output;
  TileStage *stage;
  TileLayout layout;
  int setup_count;
  int step_count;
  Location locations[TILE_MAX_NODES];
  TilePlace places[TILE_MAX_PLACES];
  TileStep setup[TILE_MAX_NODES];
  TileStep steps[MAX_STEPS];
} StagePlanner;

static int add_slot(StagePlanner *planner, size_t element_size) {
  planner->places[planner->stage->place_count] =
      (TilePlace){.base = BASE_SLOTS,
                  .element_size = element_size,
                  .row_stride = planner->stage->tiling.columns * element_size};
  return planner->stage->place_count++;
}

static Location *locate(StagePlanner *planner, NodeId id) {
  Location *location = &planner->locations[id];
  if (location->place != NO_PLACE) {
    return location;
  }
  const ScheduledNode *node = &planner->schedule->nodes[id];
  location->place = add_slot(planner, dtype_size(node->node.dtype));
  location->access = ACCESS_CONTIGUOUS;
  if (node->base != BASE_SLOTS || node->is_per_row) {
    TilePlace *place = &planner->places[location->place];
    *place = (TilePlace){
        .base = node->base, .offset = node->offset, .element_size = place->element_size};
    location->access = tile_layout_locate(planner->arena, &planner->layout, &planner->stage->tiling,
                                          &planner->schedule->shapes[id], node->view, place);
    if (node->base == BASE_SLOTS) {
      place->grid_strides = NULL;
    }
  }
  return location;
}

static bool is_same_in_all_tiles(const StagePlanner *planner, NodeId id) {
  const ScheduledNode *node = &planner->schedule->nodes[id];
  bool is_made_here =
      node->stage != NO_STAGE &&
      node->stage == planner->schedule->stage_order[planner->stage - planner->plan->stages];
  return !is_made_here && !planner->places[planner->locations[id].place].grid_strides;
}

static int expand(StagePlanner *planner, NodeId id) {
  Location *location = &planner->locations[id];
  if (location->expansion != NO_PLACE) {
    return location->expansion;
  }
  const TileLoops *loops = SIMD_SELECT(tile_loops);
  location->expansion = add_slot(planner, planner->places[location->place].element_size);
  uint16_t source = (uint16_t)location->place;
  TileStep step = {
      .kind = location->access == ACCESS_SCALAR ? STEP_FILL : STEP_EXPAND,
      .result = (uint16_t)location->expansion,
      .operands = {source, source, source},
      .expansion =
          location->access == ACCESS_ROW_VECTOR ? loops->copy_rows : loops->repeat_elements,
  };
  if (is_same_in_all_tiles(planner, id)) {
    planner->setup[planner->setup_count++] = step;
  } else {
    planner->steps[planner->step_count++] = step;
  }
  return location->expansion;
}

static bool is_cheap_to_expand(const StagePlanner *planner, NodeId id) {
  return planner->locations[id].expansion != NO_PLACE ||
         (is_same_in_all_tiles(planner, id) &&
          planner->stage->tiling.tile_count >= TILES_THAT_REPAY_SETUP);
}

// How an instruction can best read an operand. ACCESS_CONTIGUOUS may call for an expansion.
static Access preferred_access(StagePlanner *planner, const TileStep *step, NodeId id) {
  Access access = locate(planner, id)->access;
  if (access == ACCESS_CONTIGUOUS || access == ACCESS_SCALAR) {
    return access;
  }
  bool goes_by_rows = step->kind == STEP_LOOP && !step->is_per_row &&
                      !is_cheap_to_expand(planner, id) &&
                      planner->stage->tiling.columns >= SHORTEST_ROW_WORTH_A_CALL;
  return goes_by_rows ? access : ACCESS_CONTIGUOUS;
}

static bool is_scalar_access(Access access) {
  return access == ACCESS_SCALAR || access == ACCESS_ROW_SCALAR;
}

// Picks the variant of the loop, and asks for scalars to be expanded if none takes them.
static void choose_loop(const StagePlanner *planner, const Instruction *instruction,
                        Access *accesses, TileStep *step) {
  int last = instruction->operand_count - 1;
  int scalars = 0;
  if (step->kind == STEP_LOOP) {
    scalars = (is_scalar_access(accesses[last]) ? SCALAR_LAST : 0) |
              (last > 0 && is_scalar_access(accesses[last - 1]) ? SCALAR_BEFORE_LAST : 0);
    step->loop = instruction_find_loop(planner->schedule, instruction, scalars);
    if (!step->loop) {
      scalars = 0;
      step->loop = instruction_find_loop(planner->schedule, instruction, scalars);
    }
  }
  for (int i = 0; i <= last; i++) {
    int flag = i == last ? SCALAR_LAST : i == last - 1 ? SCALAR_BEFORE_LAST : 0;
    if (is_scalar_access(accesses[i]) && !(scalars & flag)) {
      accesses[i] = ACCESS_CONTIGUOUS;
    }
  }
}

static TileStep start_step(const StagePlanner *planner, const Instruction *instruction) {
  const ScheduledNode *result = &planner->schedule->nodes[instruction->result];
  const KernelNode *node = &result->node;
  TileStep step = {.kind = STEP_LOOP, .is_per_row = result->is_per_row};
  if (instruction->operation == PAIR_DOT) {
    step.kind = STEP_DOT;
    step.dot = dot_rows_find(node->dtype);
  } else if (node->primitive == PRIMITIVE_REDUCE) {
    step.kind = STEP_REDUCE;
    step.reduce = reduce_rows_find((Reduction)node->detail, node->dtype);
  } else if (node->primitive == PRIMITIVE_REQUIRE ||
             (node->primitive == PRIMITIVE_CAST &&
              node->dtype == planner->schedule->nodes[node->operands[0]].node.dtype)) {
    step.kind = STEP_COPY;
    step.fault = (uint8_t)node->detail;
  }
  return step;
}

// The operands of a step that works per row are scalars or have one element for each row.
static bool needs_expansion(const StagePlanner *planner, const TileStep *step, NodeId id) {
  const Location *location = &planner->locations[id];
  if (step->kind == STEP_REDUCE || step->kind == STEP_DOT) {
    return is_scalar_access(location->access) || planner->places[location->place].has_uneven_rows;
  }
  if (step->is_per_row) {
    return location->access == ACCESS_SCALAR && planner->stage->tiling.rows > 1;
  }
  return location->access != ACCESS_CONTIGUOUS;
}

// Makes the step a row loop, if there is one and it spares an expansion in each tile.
static bool choose_row_loop(StagePlanner *planner, const Instruction *instruction, TileStep *step) {
  bool is_wanted = false;
  bool is_possible = step->kind == STEP_LOOP && !step->is_per_row;
  int scalars = 0;
  for (int i = 0; i < instruction->operand_count; i++) {
    NodeId id = instruction->operands[i];
    const Location *location = locate(planner, id);
    const TilePlace *place = &planner->places[location->place];
    is_wanted |= place->row_offsets && !is_cheap_to_expand(planner, id);
    is_possible &= !place->has_uneven_rows;
    scalars |= is_scalar_access(location->access) << i;
  }
  DType dtype = planner->schedule->nodes[instruction->result].node.dtype;
  RowLoop *loop = is_wanted && is_possible
                      ? SIMD_SELECT(row_loops)->find(instruction->operation, dtype, scalars,
                                                     planner->stage->tiling.columns)
                      : NULL;
  if (!loop) {
    return false;
  }
  step->kind = STEP_ROW_LOOP;
  step->row_loop = loop;
  for (int i = 0; i < KERNEL_MAX_OPERANDS; i++) {
    NodeId id = instruction->operands[i < instruction->operand_count ? i : 0];
    step->operands[i] = (uint16_t)planner->locations[id].place;
  }
  return true;
}

// Completes any other step, after those that write its operands out.
static Status choose_operands(StagePlanner *planner, const Instruction *instruction,
                              TileStep *step) {
  Access accesses[KERNEL_MAX_OPERANDS] = {ACCESS_CONTIGUOUS};
  for (int i = 0; i < instruction->operand_count; i++) {
    accesses[i] = preferred_access(planner, step, instruction->operands[i]);
  }
  choose_loop(planner, instruction, accesses, step);
  if (step->kind != STEP_COPY && !step->loop) {
    return status_new(STATUS_INTERNAL, "a generated kernel needs a loop that %s lacks",
                      dtype_name(planner->schedule->nodes[instruction->result].node.dtype));
  }
  for (int i = 0; i < KERNEL_MAX_OPERANDS; i++) {
    int operand = i < instruction->operand_count ? i : 0;
    NodeId id = instruction->operands[operand];
    bool expands = accesses[operand] == ACCESS_CONTIGUOUS && needs_expansion(planner, step, id);
    step->operands[i] = (uint16_t)(expands ? expand(planner, id) : planner->locations[id].place);
    if (accesses[operand] == ACCESS_ROW_SCALAR || accesses[operand] == ACCESS_ROW_VECTOR) {
      step->kind = STEP_LOOP_BY_ROWS;
    }
  }
  return OK;
}

static Status add_step(StagePlanner *planner, const Instruction *instruction) {
  const Schedule *schedule = planner->schedule;
  TileStep step = start_step(planner, instruction);
  if (!choose_row_loop(planner, instruction, &step)) {
    TRY(choose_operands(planner, instruction, &step));
  }
  for (int i = 0; planner->has_written_first_output && i < instruction->operand_count; i++) {
    const KernelNode *operand = &schedule->nodes[instruction->operands[i]].node;
    if (operand->primitive == PRIMITIVE_INPUT) {
      planner->plan->overwritable_inputs &= ~((uint64_t)1 << operand->detail);
    }
  }
  step.result = (uint16_t)locate(planner, instruction->result)->place;
  planner->steps[planner->step_count++] = step;
  planner->has_written_first_output |= instruction->result == schedule->first_output;
  planner->plan->can_fail |= step.fault != FAULT_NONE;
  return OK;
}

static Status store_stage(StagePlanner *planner, size_t largest_element) {
  TileStage *stage = planner->stage;
  stage->setup_count = planner->setup_count;
  stage->step_count = planner->setup_count + planner->step_count;
  TilePlace *places =
      arena_copy(planner->arena, planner->places, (size_t)stage->place_count, sizeof(TilePlace));
  TileStep *steps = arena_new_array(planner->arena, TileStep, stage->step_count);
  TRY(arena_status(planner->arena));
  memcpy(steps, planner->setup, (size_t)planner->setup_count * sizeof *steps);
  memcpy(steps + planner->setup_count, planner->steps, (size_t)planner->step_count * sizeof *steps);
  stage->steps = steps;
  stage->places = places;
  size_t slot_bytes = tile_slots_allocate(stage, places, largest_element);
  planner->plan->slot_bytes = MAX(planner->plan->slot_bytes, slot_bytes);
  return OK;
}

// Only a few of a long list of steps touch memory, and the processor would fetch during those
// alone.
static Status list_streams(StagePlanner *planner) {
  TileStage *stage = planner->stage;
  TileStream *streams = arena_new_array(planner->arena, TileStream, stage->place_count);
  TRY(arena_status(planner->arena));
  for (int i = 0; i < stage->place_count; i++) {
    const TilePlace *place = &stage->places[i];
    size_t tile_bytes = stage->tiling.rows * place->row_stride;
    if (place->grid_strides && !place->row_offsets && tile_bytes > 0 &&
        tile_bytes <= TILE_MOST_BYTES) {
      size_t share = DIVIDE_UP(tile_bytes, (size_t)MAX(planner->step_count, 1));
      stage->streamed_bytes_per_step = MAX(stage->streamed_bytes_per_step, share);
      streams[stage->stream_count++] = (TileStream){i, tile_bytes};
    }
  }
  stage->streams = streams;
  return OK;
}

static Status plan_stage(StagePlanner *planner, int index) {
  const Schedule *schedule = planner->schedule;
  Tiling *tiling = &planner->stage->tiling;
  Instruction instructions[TILE_MAX_NODES];
  int count = instructions_select(schedule, index, instructions);
  StageCost cost = stage_cost_estimate(schedule, instructions, count);
  tile_layout_make(schedule, index, cost.capacity, &planner->layout, tiling);
  if (tiling->tile_count == 0) {
    return OK;
  }
  planner->stage->tile_nanoseconds = cost.nanoseconds * (double)(tiling->rows * tiling->columns);
  planner->plan->flops += (double)count * (double)schedule->stages[index].element_count;
  planner->setup_count = 0;
  planner->step_count = 0;
  for (NodeId id = 0; id < schedule->node_count; id++) {
    planner->locations[id] = (Location){.place = NO_PLACE, .expansion = NO_PLACE};
  }
  for (int i = 0; i < count; i++) {
    TRY(add_step(planner, &instructions[i]));
  }
  TRY(store_stage(planner, cost.largest_element));
  return cost.fetches_ahead && tiling->tile_count > 1 ? list_streams(planner) : OK;
}

// The inputs laid out like the first output. Those that are read after it is written drop out
// later.
static uint64_t inputs_like_first_output(const Schedule *schedule, const View *const *views) {
  const KernelNode *output = &schedule->nodes[schedule->first_output].node;
  uint64_t inputs = 0;
  for (NodeId id = 0; output->primitive != PRIMITIVE_REDUCE && id < schedule->node_count; id++) {
    const KernelNode *node = &schedule->nodes[id].node;
    if (node->primitive == PRIMITIVE_INPUT && !(views && views[node->detail]) &&
        dtype_size(node->dtype) == dtype_size(output->dtype) &&
        shapes_coincide(&schedule->shapes[id], &schedule->shapes[schedule->first_output])) {
      inputs |= (uint64_t)1 << node->detail;
    }
  }
  return inputs;
}

typedef struct Workspace {
  Schedule schedule;
  StagePlanner planner;
} Workspace;

static Status plan_stages(Arena *arena, Workspace *workspace, TilePlan *plan) {
  const Schedule *schedule = &workspace->schedule;
  TileStage *stages = arena_new_array(arena, TileStage, schedule->stage_count);
  TRY(arena_status(arena));
  plan->stages = stages;
  plan->stage_count = schedule->stage_count;
  StagePlanner *planner = &workspace->planner;
  planner->arena = arena;
  planner->schedule = schedule;
  planner->plan = plan;
  planner->has_written_first_output = false;
  for (int i = 0; i < schedule->stage_count; i++) {
    planner->stage = &stages[i];
    TRY(plan_stage(planner, schedule->stage_order[i]));
  }
  return OK;
}

Status tile_plan_make(Arena *arena, const KernelProgram *program, const TileOperands *operands,
                      TilePlan *plan) {
  // It is too large for a small thread's stack. Only the part that the program needs is touched.
  Workspace *workspace = memory_allocate(sizeof *workspace);
  if (!workspace) {
    return status_out_of_memory();
  }
  *plan = (TilePlan){0};
  Status status = schedule_make(arena, program, operands, &workspace->schedule, plan);
  if (!failed(status)) {
    plan->overwritable_inputs =
        inputs_like_first_output(&workspace->schedule, operands->input_views);
    status = plan_stages(arena, workspace, plan);
  }
  memory_free(workspace);
  return status;
}

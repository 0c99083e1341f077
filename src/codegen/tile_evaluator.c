// Running tile plans.
#include "codegen/tile_evaluator.h"

#include <stdalign.h>
#include <string.h>

#include "base/memory.h"
#include "codegen/tile_plan.h"

static const char *row_start(const TilePlace *places, char *const *pointers, int place,
                             size_t row) {
  const uint32_t *offsets = places[place].row_offsets;
  return pointers[place] + (offsets ? offsets[row] : row * places[place].row_stride);
}

static void loop_by_rows(const TilePlace *places, const TileStep *step, char *const *pointers,
                         size_t rows, size_t columns) {
  for (size_t row = 0; row < rows; row++) {
    step->loop(pointers[step->result] + row * places[step->result].row_stride,
               row_start(places, pointers, step->operands[0], row),
               row_start(places, pointers, step->operands[1], row),
               row_start(places, pointers, step->operands[2], row), columns);
  }
}

static size_t row_distance(const TilePlace *place) {
  return place->row_stride / place->element_size;
}

static KernelFault run_rare_step(const TilePlace *places, const TileStep *step,
                                 char *const *pointers, size_t rows, size_t columns) {
  static const uint32_t no_offset = 0;
  char *result = pointers[step->result];
  const char *operand = pointers[step->operands[0]];
  const TilePlace *source = &places[step->operands[0]];
  size_t count = step->is_per_row ? rows : rows * columns;
  switch (step->kind) {
  case STEP_ROW_LOOP: {
    RowOperand operands[KERNEL_MAX_OPERANDS];
    for (int i = 0; i < KERNEL_MAX_OPERANDS; i++) {
      operands[i] = (RowOperand){pointers[step->operands[i]], places[step->operands[i]].row_stride};
    }
    step->row_loop(result, operands, rows, columns);
    break;
  }
  case STEP_LOOP_BY_ROWS:
    loop_by_rows(places, step, pointers, rows, columns);
    break;
  case STEP_EXPAND:
    step->expansion(result, operand, source->row_offsets, rows, columns, source->element_size);
    break;
  case STEP_FILL:
    step->expansion(result, operand, &no_offset, 1, MAX(count, rows), source->element_size);
    break;
  case STEP_REDUCE:
    step->reduce(result, operand, rows, columns, row_distance(source));
    break;
  case STEP_DOT:
    step->dot(result, operand, pointers[step->operands[1]], rows, columns, row_distance(source),
              row_distance(&places[step->operands[1]]));
    break;
  default:
    if (count > 0 && step->fault && memchr(pointers[step->operands[1]], 0, count)) {
      return (KernelFault)step->fault;
    }
    if (count > 0) {
      memmove(result, operand, count * source->element_size);
    }
  }
  return FAULT_NONE;
}

static ALWAYS_INLINE KernelFault run_steps(const TileStage *stage, int begin, int end,
                                           char *const *pointers, size_t rows, size_t columns) {
  for (const TileStep *step = stage->steps + begin; step < stage->steps + end; step++) {
    if (step->kind == STEP_LOOP) {
      step->loop(pointers[step->result], pointers[step->operands[0]], pointers[step->operands[1]],
                 pointers[step->operands[2]], step->is_per_row ? rows : rows * columns);
      continue;
    }
    KernelFault fault = run_rare_step(stage->places, step, pointers, rows, columns);
    if (UNLIKELY(fault)) {
      return fault;
    }
  }
  return FAULT_NONE;
}

// One turn of a loop for each line would cost a tenth of a long chain's time.
enum {
  LINES_FETCHED_AT_ONCE = 4,
  BYTES_FETCHED_AT_ONCE = LINES_FETCHED_AT_ONCE * MEMORY_ALIGNMENT
};

static ALWAYS_INLINE void fetch_from_next_tile(const TileStage *stage, char *const *pointers,
                                               size_t offset) {
  for (int i = 0; i < stage->stream_count; i++) {
    const TileStream *stream = &stage->streams[i];
    const char *start = pointers[stream->place] + stream->tile_bytes + offset;
    if (offset < stream->tile_bytes) {
#pragma GCC unroll LINES_FETCHED_AT_ONCE
      for (size_t line = 0; line < LINES_FETCHED_AT_ONCE; line++) {
        __builtin_prefetch(start + line * MEMORY_ALIGNMENT);
      }
    }
  }
}

// Before each step, asks for that step's share of the next tile. Larger shares for slow steps only
// overfill the processor's queues.
static KernelFault run_steps_fetching(const TileStage *stage, char *const *pointers, size_t rows,
                                      size_t columns) {
  KernelFault fault = FAULT_NONE;
  size_t due = 0;
  size_t fetched = 0;
  for (int step = stage->setup_count; step < stage->step_count && !fault; step++) {
    for (due += stage->streamed_bytes_per_step; fetched < due; fetched += BYTES_FETCHED_AT_ONCE) {
      fetch_from_next_tile(stage, pointers, fetched);
    }
    fault = run_steps(stage, step, step + 1, pointers, rows, columns);
  }
  return fault;
}

typedef struct Run {
  const TilePlan *plan;
  const TileStage *stage;
  char *bases[BASE_MAX_COUNT];
  _Atomic KernelFault fault;
} Run;

static ALWAYS_INLINE void point_at_first_tile(const Run *run, int worker, char **pointers) {
  size_t worker_offset = (size_t)worker * run->plan->slot_bytes;
  for (int i = 0; i < run->stage->place_count; i++) {
    const TilePlace *place = &run->stage->places[i];
    pointers[i] =
        run->bases[place->base] + place->offset + (place->base == BASE_SLOTS ? worker_offset : 0);
  }
}

static void point_at_tile(const Run *run, const size_t *position, char **pointers) {
  const TileStage *stage = run->stage;
  for (int i = 0; i < stage->place_count; i++) {
    const TilePlace *place = &stage->places[i];
    if (place->grid_strides) {
      size_t offset = place->offset;
      for (int axis = 0; axis < stage->tiling.grid_rank; axis++) {
        offset += position[axis] * place->grid_strides[axis];
      }
      pointers[i] = run->bases[place->base] + offset;
    }
  }
}

static void run_tiles(void *context, size_t begin, size_t end, int worker) {
  Run *run = context;
  const TileStage *stage = run->stage;
  const Tiling *tiling = &stage->tiling;
  int last = tiling->grid_rank - 1;
  size_t position[TILE_MAX_AXES] = {0};
  for (size_t axis = (size_t)last, left = begin; left > 0; left /= tiling->grid[axis--]) {
    position[axis] = left % tiling->grid[axis];
  }
  char *pointers[TILE_MAX_PLACES];
  point_at_first_tile(run, worker, pointers);
  KernelFault fault =
      run_steps(stage, 0, stage->setup_count, pointers, tiling->rows, tiling->columns);
  for (size_t tile = begin; tile < end && !fault; tile++) {
    point_at_tile(run, position, pointers);
    bool is_last = position[last] + 1 == tiling->grid[last];
    size_t rows = is_last ? tiling->last_rows : tiling->rows;
    size_t columns = is_last ? tiling->last_columns : tiling->columns;
    fault = stage->stream_count > 0 && !is_last
                ? run_steps_fetching(stage, pointers, rows, columns)
                : run_steps(stage, stage->setup_count, stage->step_count, pointers, rows, columns);
    for (int axis = last; axis >= 0 && ++position[axis] == tiling->grid[axis]; axis--) {
      position[axis] = 0;
    }
  }
  if (fault) {
    atomic_store(&run->fault, fault);
  }
}

static KernelFault run_stage(Run *run, ThreadPool *threads) {
  const TileStage *stage = run->stage;
  const Tiling *tiling = &stage->tiling;
  if (tiling->tile_count == 1) {
    char *pointers[TILE_MAX_PLACES];
    point_at_first_tile(run, 0, pointers);
    return run_steps(stage, 0, stage->step_count, pointers, tiling->last_rows,
                     tiling->last_columns);
  }
  atomic_init(&run->fault, FAULT_NONE);
  parallel_for_ranges(threads, tiling->tile_count, stage->tile_nanoseconds, run_tiles, run);
  return atomic_load(&run->fault);
}

static NEVER_INLINE Status run_stages(KernelCall *call) {
  const TilePlan *plan = call->state;
  Run run;
  run.plan = plan;
  run.bases[BASE_CONSTANTS] = (char *)plan->constants;
  run.bases[BASE_BETWEEN_STAGES] = call->scratch;
  run.bases[BASE_SLOTS] = call->scratch ? (char *)call->scratch + plan->between_stages_bytes : NULL;
  for (int i = 0; i < call->input_count; i++) {
    run.bases[BASE_FIRST_INPUT + i] = call->inputs[i]->data;
  }
  for (int i = 0; i < call->output_count; i++) {
    run.bases[BASE_FIRST_INPUT + call->input_count + i] = call->outputs[i].data;
  }
  for (const TileGather *gather = plan->gathers; gather; gather = gather->next) {
    strided_copy_run(&gather->copy, call->host->threads,
                     run.bases[BASE_BETWEEN_STAGES] + gather->offset, run.bases[gather->base]);
  }
  for (run.stage = plan->stages; run.stage < plan->stages + plan->stage_count; run.stage++) {
    KernelFault fault = run_stage(&run, call->host->threads);
    if (UNLIKELY(fault)) {
      return status_invalid("%s", kernel_fault_message(fault));
    }
  }
  return OK;
}

static ALWAYS_INLINE const void *shortcut_operand(const TileShortcut *shortcut,
                                                  const KernelCall *call, int operand) {
  int8_t input = shortcut->inputs[operand];
  return input < 0 ? shortcut->constants[operand] : call->inputs[input]->data;
}

Status tile_kernel_run(KernelCall *call) {
  const TileShortcut *shortcut = &((const TilePlan *)call->state)->shortcut;
  if (!shortcut->loop) {
    return run_stages(call);
  }
  shortcut->loop(call->outputs->data, shortcut_operand(shortcut, call, 0),
                 shortcut_operand(shortcut, call, 1), shortcut_operand(shortcut, call, 2),
                 shortcut->count);
  return OK;
}

static TileShortcut find_shortcut(const TilePlan *plan, int input_count) {
  const TileStage *stage = plan->stages;
  if (plan->stage_count != 1 || stage->tiling.tile_count != 1 || stage->step_count != 1 ||
      stage->steps->kind != STEP_LOOP) {
    return (TileShortcut){0};
  }
  const TileStep *step = stage->steps;
  const TilePlace *result = &stage->places[step->result];
  size_t count = stage->tiling.last_rows * (step->is_per_row ? 1 : stage->tiling.last_columns);
  TileShortcut shortcut = {.loop = step->loop, .count = (uint32_t)count};
  bool is_direct =
      result->base == BASE_FIRST_INPUT + input_count && result->offset == 0 && count <= UINT32_MAX;
  for (int i = 0; i < KERNEL_MAX_OPERANDS; i++) {
    const TilePlace *place = &stage->places[step->operands[i]];
    int input = place->base - BASE_FIRST_INPUT;
    shortcut.inputs[i] = (int8_t)input;
    if (place->base == BASE_CONSTANTS) {
      shortcut.constants[i] = (const char *)plan->constants + place->offset;
    } else {
      is_direct &= input >= 0 && input < input_count && place->offset == 0;
    }
  }
  return is_direct ? shortcut : (TileShortcut){0};
}

Status tile_kernel_prepare(KernelCall *call, const KernelProgram *program,
                           const Shape *const *input_shapes) {
  return tile_kernel_prepare_views(call, program, input_shapes, NULL);
}

Status tile_kernel_prepare_views(KernelCall *call, const KernelProgram *program,
                                 const Shape *const *input_shapes, const View *const *input_views) {
  const Shape *output_shapes[KERNEL_MAX_OUTPUTS];
  for (int i = 0; i < call->output_count; i++) {
    output_shapes[i] = &call->outputs[i].shape;
  }
  TilePlan *plan = kernel_new_state(call, TilePlan);
  TRY(arena_status(call->arena));
  TRY(tile_plan_make(call->arena, program,
                     &(TileOperands){input_shapes, input_views, output_shapes}, plan));
  plan->shortcut = find_shortcut(plan, call->input_count);
  size_t workers = 1;
  for (int i = 0; i < plan->stage_count; i++) {
    if (plan->stages[i].tiling.tile_count > 1) {
      workers = (size_t)thread_pool_size(call->host->threads);
    }
  }
  size_t all_slot_bytes = 0;
  if (__builtin_mul_overflow(workers, plan->slot_bytes, &all_slot_bytes) ||
      __builtin_add_overflow(all_slot_bytes, plan->between_stages_bytes, &call->scratch_size)) {
    return status_out_of_memory();
  }
  call->overwritable_inputs = plan->overwritable_inputs;
  call->flops = plan->flops;
  return OK;
}

// The one stage of a finish, with its pointers set.
typedef struct Finisher {
  const TileStage *stage;
  char *pointers[TILE_MAX_PLACES];
} Finisher;

static void finish_run(Finisher *finisher, float *numbers, size_t count) {
  const TileStage *stage = finisher->stage;
  for (size_t done = 0; done < count; done += stage->tiling.columns) {
    for (int i = 0; i < stage->place_count; i++) {
      if (stage->places[i].base >= BASE_FIRST_INPUT) {
        finisher->pointers[i] = (char *)(numbers + done);
      }
    }
    run_steps(stage, stage->setup_count, stage->step_count, finisher->pointers, 1,
              MIN(stage->tiling.columns, count - done));
  }
}

// Short rows are gathered into one run, so that each loop is called once for many of them.
static void finish_short_rows(Finisher *finisher, float *block, size_t rows, size_t columns,
                              size_t row_stride) {
  alignas(MEMORY_ALIGNMENT) float gathered[TILE_FINISH_ELEMENTS];
  size_t group = TILE_FINISH_ELEMENTS / columns;
  for (size_t first = 0; first < rows; first += group) {
    size_t count = MIN(group, rows - first);
    float *start = block + first * row_stride;
    for (size_t row = 0; row < count; row++) {
      memcpy(gathered + row * columns, start + row * row_stride, columns * sizeof(float));
    }
    finish_run(finisher, gathered, count * columns);
    for (size_t row = 0; row < count; row++) {
      memcpy(start + row * row_stride, gathered + row * columns, columns * sizeof(float));
    }
  }
}

// As for broadcast operands in tile_plan.c; whole models timed alike from 16 to 512.
enum { SHORTEST_ROW_FINISHED_IN_PLACE = 128 };

static void finish_block(const void *context, float *block, size_t rows, size_t columns,
                         size_t row_stride) {
  const TilePlan *plan = context;
  alignas(MEMORY_ALIGNMENT) char slots[TILE_FINISH_SLOT_BYTES];
  Finisher finisher;
  const TileStage *stage = finisher.stage = plan->stages;
  for (int i = 0; i < stage->place_count; i++) {
    const TilePlace *place = &stage->places[i];
    finisher.pointers[i] =
        (place->base == BASE_CONSTANTS ? (char *)plan->constants : slots) + place->offset;
  }
  run_steps(stage, 0, stage->setup_count, finisher.pointers, 1,
            MIN(stage->tiling.columns, rows * columns));
  if (row_stride == columns || rows == 1 || columns == 0) {
    finish_run(&finisher, block, rows * columns);
  } else if (columns < SHORTEST_ROW_FINISHED_IN_PLACE) {
    finish_short_rows(&finisher, block, rows, columns, row_stride);
  } else {
    for (size_t row = 0; row < rows; row++) {
      finish_run(&finisher, block + row * row_stride, columns);
    }
  }
}

Status tile_finish_prepare(Arena *arena, const KernelProgram *program, Epilogue *epilogue) {
  const Shape *shape = &SHAPE(TILE_FINISH_ELEMENTS);
  TilePlan *plan = arena_new(arena, TilePlan);
  TRY(arena_status(arena));
  TRY(tile_plan_make(arena, program, &(TileOperands){&shape, NULL, &shape}, plan));
  if (plan->stage_count == 1 && plan->slot_bytes <= TILE_FINISH_SLOT_BYTES && !plan->can_fail &&
      plan->overwritable_inputs) {
    epilogue->finish = finish_block;
    epilogue->finish_context = plan;
  }
  return OK;
}

// Slots are handed out like registers. The one freed last is the likeliest to be in the cache.
#include "codegen/tile_slots.h"

#include "base/memory.h"

typedef struct SlotPool {
  size_t slot_size;
  size_t used_bytes;
  int free_count;
  size_t free_offsets[TILE_MAX_PLACES];
  // For each place; NULL once it is free, or if it lasts from tile to tile.
  const TileStep *last_reader[TILE_MAX_PLACES];
} SlotPool;

static size_t take_slot(SlotPool *pool) {
  if (pool->free_count > 0) {
    return pool->free_offsets[--pool->free_count];
  }
  pool->used_bytes += pool->slot_size;
  return pool->used_bytes - pool->slot_size;
}

static void free_operands(SlotPool *pool, const TilePlace *places, const TileStep *step,
                          bool only_overwritable) {
  const TilePlace *result = &places[step->result];
  for (int i = 0; i < KERNEL_MAX_OPERANDS; i++) {
    const TilePlace *operand = &places[step->operands[i]];
    bool is_overwritable = (step->kind == STEP_LOOP || step->kind == STEP_ROW_LOOP ||
                            step->kind == STEP_LOOP_BY_ROWS) &&
                           operand->element_size == result->element_size &&
                           operand->row_stride == result->row_stride;
    if (operand->base == BASE_SLOTS && pool->last_reader[step->operands[i]] == step &&
        (is_overwritable || !only_overwritable)) {
      pool->free_offsets[pool->free_count++] = operand->offset;
      pool->last_reader[step->operands[i]] = NULL;
    }
  }
}

size_t tile_slots_allocate(const TileStage *stage, TilePlace *places, size_t largest_element) {
  size_t elements = stage->tiling.rows * MAX(stage->tiling.columns, 1);
  const TileStep *end = stage->steps + stage->step_count;
  SlotPool pool;
  // The extra line takes an expansion's overrun, and keeps slots out of each other's cache sets.
  pool.slot_size = ROUND_UP(elements * largest_element, MEMORY_ALIGNMENT) + MEMORY_ALIGNMENT;
  pool.used_bytes = 0;
  pool.free_count = 0;
  for (const TileStep *step = stage->steps; step < end; step++) {
    for (int i = 0; i < KERNEL_MAX_OPERANDS; i++) {
      pool.last_reader[step->operands[i]] = step;
    }
  }
  for (const TileStep *step = stage->steps; step < end; step++) {
    free_operands(&pool, places, step, true);
    if (places[step->result].base == BASE_SLOTS) {
      places[step->result].offset = take_slot(&pool);
    }
    free_operands(&pool, places, step, false);
    if (step < stage->steps + stage->setup_count) {
      pool.last_reader[step->result] = NULL;
    }
  }
  return pool.used_bytes;
}

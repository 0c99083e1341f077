// The time and the memory that a stage takes.
#include "codegen/tile_cost.h"

enum {
  // The bytes of one array's part of a tile. A chain of 17 loops over a million floats, fetching
  // ahead, was 10% slower with half or twice as many.
  TILE_BYTES = 4096,
  // Without fetching, this share of the first cache saves 5%. It is taken only for arrays beside
  // which the larger slots are little memory.
  TILES_IN_FIRST_CACHE = 6,
  BYTES_THAT_REPAY_LARGE_TILES = 512 << 10,
  // Fetching ahead took a third off a chain of 17 loops over a million floats, but cost 10% on a
  // softmax whose arrays were only half as large again as the second cache.
  FEWEST_STEPS_THAT_HIDE_FETCHES = 3,
  CACHE_SIZES_THAT_REPAY_FETCHING = 4
};

// Tiles of slow functions are kept short enough for threads to share a small tensor.
static const double LONGEST_TILE_NANOSECONDS = 4000;

// Moving a byte to or from an array that is not in the first cache.
static const double MEMORY_NANOSECONDS_PER_BYTE = 0.01;

// A lone loop has no slots to keep in the cache.
static size_t choose_capacity(const StageCost *cost, int instruction_count, double memory_bytes) {
  size_t bytes = instruction_count == 1 ? TILE_MOST_BYTES : TILE_BYTES;
  if (!cost->fetches_ahead && memory_bytes >= BYTES_THAT_REPAY_LARGE_TILES) {
    bytes = MIN(MAX(bytes, cpu_cache_size(1) / TILES_IN_FIRST_CACHE), TILE_MOST_BYTES);
  }
  return MIN(bytes / cost->largest_element,
             (size_t)MAX(LONGEST_TILE_NANOSECONDS / cost->nanoseconds, 128));
}

StageCost stage_cost_estimate(const Schedule *schedule, const Instruction *instructions,
                              int count) {
  StageCost cost = {.largest_element = sizeof(float)};
  double memory_bytes = 0;
  bool is_counted[TILE_MAX_NODES] = {0};
  for (const Instruction *instruction = instructions; instruction < instructions + count;
       instruction++) {
    const ScheduledNode *result = &schedule->nodes[instruction->result];
    bool is_per_row = result->is_per_row && result->node.primitive != PRIMITIVE_REDUCE;
    cost.nanoseconds += is_per_row ? 0 : instruction_nanoseconds(schedule, instruction);
    for (int i = -1; i < instruction->operand_count; i++) {
      NodeId id = i < 0 ? instruction->result : instruction->operands[i];
      const ScheduledNode *node = &schedule->nodes[id];
      size_t size = dtype_size(node->node.dtype);
      cost.largest_element = MAX(cost.largest_element, size);
      if (node->base >= BASE_FIRST_INPUT && !is_per_row) {
        cost.nanoseconds += MEMORY_NANOSECONDS_PER_BYTE * (double)size;
      }
      if (node->base != BASE_SLOTS && !node->view && !is_counted[id]) {
        memory_bytes += (double)size * (double)shape_element_count(&schedule->shapes[id]);
        is_counted[id] = true;
      }
    }
  }
  cost.fetches_ahead = count >= FEWEST_STEPS_THAT_HIDE_FETCHES &&
                       memory_bytes > (double)(CACHE_SIZES_THAT_REPAY_FETCHING * cpu_cache_size(2));
  cost.capacity = choose_capacity(&cost, count, memory_bytes);
  return cost;
}

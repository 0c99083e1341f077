// Estimating what a stage costs, and so how large its tiles should be.
#pragma once

#include "codegen/tile_instructions.h"

// The most that one array's part of a tile takes, unless a reduction needs a longer row whole.
enum { TILE_MOST_BYTES = 16384 };

typedef struct StageCost {
  double nanoseconds; // For one element.
  size_t largest_element;
  size_t capacity; // The elements that a tile should have.
  // Whether its arrays are so large that each tile is best fetched during the one before.
  bool fetches_ahead;
} StageCost;

StageCost stage_cost_estimate(const Schedule *schedule, const Instruction *instructions, int count);

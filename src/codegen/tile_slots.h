// Giving the values that exist one tile at a time their memory.
#pragma once

#include "codegen/tile_plan.h"

// Sets the offset of each of a stage's places in BASE_SLOTS, and gives the bytes that they take.
size_t tile_slots_allocate(const TileStage *stage, TilePlace *places, size_t largest_element);

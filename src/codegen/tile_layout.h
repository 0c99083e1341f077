// Cutting a stage into tiles, and finding a tile's part of each array that the stage touches.
#pragma once

#include "codegen/tile_schedule.h"

// The stage's shape with as few axes as its arrays allow, but at least two. A tile takes `chunk`
// indices along axis `split` and all of the later axes; the very last axis holds its columns.
typedef struct TileLayout {
  int rank;
  size_t dims[TILE_MAX_AXES];
  int backs[TILE_MAX_AXES]; // For each axis, one of those that it joins, counted from the end.
  int split;
  size_t chunk;
} TileLayout;

// How the elements of an array meet those of a tile.
typedef enum Access {
  ACCESS_CONTIGUOUS,
  ACCESS_SCALAR,     // One element for the whole tile.
  ACCESS_ROW_SCALAR, // One element for each row.
  ACCESS_ROW_VECTOR, // Contiguous within each row.
} Access;

// Makes tiles of about `capacity` elements, or of one row if the stage reduces longer ones.
void tile_layout_make(const Schedule *schedule, int stage, size_t capacity, TileLayout *layout,
                      Tiling *tiling);

// Completes the place of a whole array of this shape, given its base, offset and element size.
// `view` is NULL if the array is dense.
// Running out of memory shows in the arena.
Access tile_layout_locate(Arena *arena, const TileLayout *layout, const Tiling *tiling,
                          const Shape *shape, const View *view, TilePlace *place);

// The geometry of a stage: collapsed axes, tiles, and the strides of broadcast arrays.
#include "codegen/tile_layout.h"

#include "base/memory.h"

// Bit `back` is set if the array is not broadcast along the axis that far from the end.
static uint32_t present_axes(const Shape *shape) {
  uint32_t axes = 0;
  for (int back = 0; back < shape->rank; back++) {
    axes |= (uint32_t)(dim_from_end(shape, back) != 1) << back;
  }
  return axes;
}

// The axes of the stage at which an array starts or stops being broadcast, going outwards.
static uint32_t changing_axes(uint32_t stage_axes, const Shape *shape) {
  uint32_t axes = present_axes(shape);
  uint32_t changes = 0;
  bool was_present = false;
  for (uint32_t left = stage_axes; left; left &= left - 1) {
    uint32_t axis = left & -left;
    changes |= was_present != ((axes & axis) != 0) ? axis : 0;
    was_present = axes & axis;
  }
  return changes;
}

// The axes of a view that do not go on where the later ones end.
static uint32_t skipping_axes(const View *view) {
  uint32_t axes = 0;
  int64_t covered = 1;
  for (int back = 0; view && back < view->rank; back++) {
    int axis = view->rank - 1 - back;
    if (view->dims[axis] != 1) {
      axes |= (uint32_t)(view->strides[axis] != covered) << back;
      covered = view->strides[axis] * view->dims[axis];
    }
  }
  return axes;
}

static void collapse_axes(const Schedule *schedule, int stage, TileLayout *layout) {
  const Shape *shape = schedule->stages[stage].shape;
  bool has_reduction = schedule->stages[stage].has_reduction;
  uint32_t axes = present_axes(shape) | has_reduction;
  uint32_t outer_axes = axes & (axes - 1);
  uint32_t starts = (axes & -axes) | (has_reduction ? outer_axes & -outer_axes : 0);
  for (NodeId id = 0; id < schedule->node_count; id++) {
    const KernelNode *node = &schedule->nodes[id].node;
    for (int i = 0; schedule->nodes[id].stage == stage && i < node->operand_count; i++) {
      starts |= changing_axes(axes, &schedule->shapes[node->operands[i]]) |
                skipping_axes(schedule->nodes[node->operands[i]].view);
    }
  }
  layout->rank = MAX(__builtin_popcount(starts), 2);
  for (int axis = 0; axis < layout->rank; axis++) {
    layout->dims[axis] = 1;
    layout->backs[axis] = SHAPE_MAX_RANK;
  }
  for (int back = 0, axis = layout->rank; back < shape->rank; back++) {
    if (starts >> back & 1) {
      layout->backs[--axis] = back;
    }
    if (axes >> back & 1) {
      layout->dims[axis] *= (size_t)dim_from_end(shape, back);
    }
  }
}

static void choose_split(TileLayout *layout, bool keeps_rows_whole, size_t capacity) {
  int last = layout->rank - 1;
  if (layout->dims[last] > capacity && !keeps_rows_whole) {
    // Pieces of even size leave no sliver, and whole cache lines keep them aligned.
    size_t pieces = (layout->dims[last] - 1) / capacity + 1;
    layout->split = last;
    layout->chunk = ROUND_UP(DIVIDE_UP(layout->dims[last], pieces), MEMORY_ALIGNMENT);
    return;
  }
  size_t inner = MAX(layout->dims[last], 1);
  int split = last - 1;
  for (; split > 0 && inner * layout->dims[split] <= capacity; split--) {
    inner *= MAX(layout->dims[split], 1);
  }
  size_t chunk = MAX(capacity / inner, 1);
  // Sixteen rows fill whole vectors, whatever their length.
  chunk = chunk > 16 && chunk < layout->dims[split] ? chunk - chunk % 16 : chunk;
  layout->split = split;
  layout->chunk = MIN(chunk, MAX(layout->dims[split], 1));
}

void tile_layout_make(const Schedule *schedule, int stage, size_t capacity, TileLayout *layout,
                      Tiling *tiling) {
  collapse_axes(schedule, stage, layout);
  bool has_reduction = schedule->stages[stage].has_reduction;
  choose_split(layout, has_reduction, MAX(capacity, 1));
  int split = layout->split;
  int last = layout->rank - 1;
  tiling->grid_rank = split + 1;
  tiling->tile_count = 1;
  for (int axis = 0; axis <= split; axis++) {
    tiling->grid[axis] =
        axis == split ? DIVIDE_UP(layout->dims[axis], layout->chunk) : layout->dims[axis];
    tiling->tile_count *= tiling->grid[axis];
  }
  size_t inner_rows = 1;
  for (int axis = split + 1; axis < last; axis++) {
    inner_rows *= layout->dims[axis];
  }
  size_t last_chunk = layout->dims[split] - (MAX(tiling->grid[split], 1) - 1) * layout->chunk;
  tiling->rows = split == last ? 1 : layout->chunk * inner_rows;
  tiling->last_rows = split == last ? 1 : last_chunk * inner_rows;
  tiling->columns = split == last ? layout->chunk : layout->dims[last];
  tiling->last_columns = split == last ? last_chunk : layout->dims[last];
  // Rows without columns still have sums.
  if (tiling->rows == 0 || (tiling->columns == 0 && !has_reduction)) {
    tiling->tile_count = 0;
  }
}

static size_t tile_extent(const TileLayout *layout, int axis) {
  return axis == layout->split ? layout->chunk : layout->dims[axis];
}

static const uint32_t *list_row_offsets(Arena *arena, const TileLayout *layout, size_t rows,
                                        const size_t *strides) {
  uint32_t *offsets = arena_new_array(arena, uint32_t, rows);
  size_t listed = 1;
  for (int axis = layout->rank - 2; offsets && axis >= layout->split; axis--) {
    size_t extent = tile_extent(layout, axis);
    for (size_t row = listed; row < listed * extent; row++) {
      offsets[row] = offsets[row - listed] + (uint32_t)strides[axis];
    }
    listed *= extent;
  }
  return offsets;
}

static void place_rows(Arena *arena, const TileLayout *layout, size_t rows, const size_t *strides,
                       TilePlace *place) {
  const uint32_t *offsets = place->row_offsets = list_row_offsets(arena, layout, rows, strides);
  place->row_stride = offsets && rows > 1 ? offsets[1] : 0;
  for (size_t row = 2; offsets && row < rows; row++) {
    place->has_uneven_rows |= offsets[row] != row * place->row_stride;
  }
}

Access tile_layout_locate(Arena *arena, const TileLayout *layout, const Tiling *tiling,
                          const Shape *shape, const View *view, TilePlace *place) {
  size_t strides[TILE_MAX_AXES] = {0};
  size_t stride = place->element_size;
  bool moves = false;
  bool varies_in_tile = false;
  bool is_contiguous = true;
  for (int axis = layout->rank - 1; axis >= 0; axis--) {
    bool is_present = dim_from_end(shape, layout->backs[axis]) != 1;
    if (is_present) {
      strides[axis] =
          view ? (size_t)view->strides[view->rank - 1 - layout->backs[axis]] * place->element_size
               : stride;
    }
    moves |= is_present && axis <= layout->split && tiling->grid[axis] > 1;
    if (axis >= layout->split && tile_extent(layout, axis) != 1) {
      varies_in_tile |= is_present;
      is_contiguous &= is_present && strides[axis] == stride;
    }
    stride *= is_present ? layout->dims[axis] : 1;
  }
  Access access = ACCESS_CONTIGUOUS;
  if (is_contiguous) {
    place->row_stride = tiling->columns * place->element_size;
  } else if (!varies_in_tile) {
    access = ACCESS_SCALAR;
  } else {
    access = strides[layout->rank - 1] ? ACCESS_ROW_VECTOR : ACCESS_ROW_SCALAR;
    place_rows(arena, layout, tiling->rows, strides, place);
  }
  if (moves) {
    strides[layout->split] *= layout->chunk;
    place->grid_strides = arena_copy(arena, strides, (size_t)tiling->grid_rank, sizeof *strides);
  }
  return access;
}

// The packed form of a matrix B. Its columns are cut into panels as wide as a register tile, and
// each panel is stored row after row, padded with zeros to whole vectors.
#pragma once

#include "async/thread_pool.h"
#include "kernels/gemm_tiles.h"

typedef struct Panels {
  const GemmTiles *tiles;
  size_t depth;
  size_t columns;
  size_t count;
  size_t width; // Of all panels but the last, in columns.
} Panels;

// A matrix in memory. Strides count elements.
typedef struct MatrixView {
  const void *data;
  size_t row_stride;
  size_t column_stride;
} MatrixView;

// Panels of nearly equal width: nine vectors become three of three, not two of four and a one.
Panels panels_for(DType dtype, size_t depth, size_t columns);

static inline size_t panels_columns(const Panels *panels, size_t panel) {
  return MIN(panels->width, panels->columns - panel * panels->width);
}

// The elements in one row of a panel, padding included.
static inline size_t panels_stride(const Panels *panels, size_t panel) {
  size_t lanes = panels->tiles->lanes;
  return (panels_columns(panels, panel) + lanes - 1) & ~(lanes - 1);
}

static inline size_t panels_byte_offset(const Panels *panels, size_t panel, size_t row) {
  size_t offset = panel * panels->width * panels->depth + row * panels_stride(panels, panel);
  return offset * panels->tiles->element_size;
}

static inline size_t panels_byte_size(const Panels *panels) {
  size_t padded_columns = ROUND_UP(panels->columns, panels->tiles->lanes);
  return panels->depth * padded_columns * panels->tiles->element_size;
}

// The part of a matrix from this row and column on.
static inline MatrixView matrix_view_from(MatrixView view, size_t row, size_t column,
                                          size_t element_size) {
  size_t offset = row * view.row_stride + column * view.column_stride;
  view.data = (const char *)view.data + offset * element_size;
  return view;
}

// Copies a block to rows of `target_stride` adjacent elements.
void matrix_view_copy(MatrixView source, size_t rows, size_t columns, size_t element_size,
                      void *target, size_t target_stride);

// Packs `rows` rows of one panel. `source` starts at the first of those rows, in column 0.
void panels_pack_block(const Panels *panels, size_t panel, MatrixView source, size_t rows,
                       void *target);

// Packs the first `rows` rows of `source` as those from `first_row` on, in every panel.
void panels_pack(const Panels *panels, MatrixView source, size_t first_row, size_t rows,
                 ThreadPool *threads, void *packed);

// Undoes that for all rows. One of the target's strides is 1.
void panels_unpack(const Panels *panels, const void *packed, MatrixView target);

// If so, all numbers are finite. Those whose squares overflow look as if they were not.
bool panels_look_finite(const Panels *panels, const void *packed);

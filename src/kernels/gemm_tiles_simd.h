// The register tiles of gemm_tiles.h, for a *.simd.c file that has defined the type `Real`.
#pragma once

#include "base/memory.h"
#include "kernels/register_tile_simd.h"

enum {
  // The sums take three quarters of the registers; the rest hold a row of B and an element of A.
  TILE_SUMS = SIMD_REGISTERS * 3 / 4,
  // Eight sums keep two multiply-add units busy.
  TILE_ROWS = 8,
  HALF_ROWS = TILE_ROWS / 2,
  DOT_ROWS = 4,
};

// Consecutive tiles of one strip.
typedef struct Cursor {
  const PanelProduct *product;
  const Strip *strip;
  size_t row;
  const size_t *run_offsets;
  size_t run_count;
  size_t run_length;
  uintptr_t ahead;
  size_t ahead_step;
} Cursor;

// Adds the products of one column of A with one row of B. `a` and `lower_a` point into the first
// row of the tile's upper and lower half.
static ALWAYS_INLINE void tile_add_step(Tile tile, const Real *a, const Real *lower_a,
                                        size_t row_stride, const Real *b) {
  Reals weights[TILE_VECTORS];
  UNROLLED for (size_t v = 0; v < tile.vectors; v++) {
    weights[v] = reals_load(b + v * LANES, LANES);
  }
  UNROLLED for (size_t row = 0; row < tile.rows; row++) {
    Real factor = (row < HALF_ROWS ? a : lower_a)[row % HALF_ROWS * row_stride];
    UNROLLED for (size_t v = 0; v < tile.vectors; v++) {
      tile.sums[row][v] += factor * weights[v];
    }
  }
}

// A few rows have too few sums to hide the latency of a multiply-add, so they keep several sets of
// them, in the tile's unused rows, and take that many steps at a time. The number does not depend
// on the tile's width, so that a sum's bits do not depend on how the columns are shared out.
static ALWAYS_INLINE size_t tile_sets(Tile tile) {
  return tile.rows == 1 ? 4 : tile.rows < HALF_ROWS ? 2 : 1;
}

// Gives the steps taken.
static ALWAYS_INLINE size_t tile_add_sets(Tile tile, const Real *a, const Strip *strip,
                                          const Real *b, size_t b_stride, size_t depth) {
  size_t sets = tile_sets(tile);
  size_t step = 0;
  for (; step + sets <= depth; step += sets) {
    UNROLLED for (size_t set = 0; set < sets; set++) {
      Tile part = {tile.rows, tile.vectors, LANES, tile.sums + set * tile.rows};
      tile_add_step(part, a + (step + set) * strip->depth_stride, NULL, strip->row_stride,
                    b + (step + set) * b_stride);
    }
  }
  return step;
}

static ALWAYS_INLINE void tile_merge_sets(Tile tile) {
  UNROLLED for (size_t row = tile.rows; row < tile_sets(tile) * tile.rows; row++) {
    UNROLLED for (size_t v = 0; v < tile.vectors; v++) {
      tile.sums[row % tile.rows][v] += tile.sums[row][v];
    }
  }
}

static ALWAYS_INLINE void tile_add_products(Tile tile, Cursor *cursor) {
  const Strip *strip = cursor->strip;
  const Real *b = cursor->product->b;
  size_t b_stride = cursor->product->b_stride;
  size_t a_stride = strip->depth_stride;
  size_t row_stride = strip->row_stride;
  uintptr_t ahead = cursor->ahead;
  size_t ahead_step = cursor->ahead_step;
  bool uses_sets = tile.rows == 1 || (tile_sets(tile) > 1 && strip->may_round_rows_apart);
  for (size_t run = 0; run < cursor->run_count; run++) {
    const Real *a = (const Real *)strip->a + cursor->row * row_stride + cursor->run_offsets[run];
    size_t left = cursor->run_length;
    if (uses_sets && left > 0) {
      size_t steps = tile_add_sets(tile, a, strip, b, b_stride, left);
      a += steps * a_stride;
      b += steps * b_stride;
      left -= steps;
    }
    const Real *lower_a = tile.rows > HALF_ROWS ? a + HALF_ROWS * row_stride : a;
    for (; left > 0; left--, a += a_stride, lower_a += a_stride, b += b_stride) {
      // Stops the compiler from keeping a pointer for each row, for which x86 lacks the registers.
      __asm__("" : "+r"(a), "+r"(lower_a));
      tile_add_step(tile, a, lower_a, row_stride, b);
      // A tile one vector wide already loads as much as the processor can.
      if (tile.vectors > 1) {
        __builtin_prefetch((const void *)ahead, 0, 2); // NOLINT(performance-no-int-to-ptr)
        ahead += ahead_step;
      }
    }
  }
  if (uses_sets) {
    tile_merge_sets(tile);
  }
  cursor->ahead = ahead;
}

static ALWAYS_INLINE void multiply_tiles(Cursor *cursor, size_t count, size_t rows,
                                         size_t vectors) {
  if (rows * vectors > TILE_SUMS || vectors > TILE_VECTORS) {
    return;
  }
  const PanelProduct *product = cursor->product;
  for (; count > 0; count--, cursor->row += rows) {
    Reals sums[TILE_ROWS][TILE_VECTORS] = {0};
    Tile tile = {rows, vectors, product->columns - (vectors - 1) * LANES, sums};
    tile_add_products(tile, cursor);
    size_t offset = cursor->strip->c_offset + cursor->row * product->c_row_stride + product->column;
    tile_finish(tile, product, product->column, offset);
  }
}

#define DEFINE_TILES(rows, vectors)                                                                \
  static void multiply_##rows##_by_##vectors(Cursor *cursor, size_t count) {                       \
    multiply_tiles(cursor, count, rows, vectors);                                                  \
  }
#define NAME_TILES(rows, vectors) multiply_##rows##_by_##vectors,
#define EACH_HEIGHT(DO, vectors)                                                                   \
  DO(1, vectors)                                                                                   \
  DO(2, vectors)                                                                                   \
  DO(3, vectors) DO(4, vectors) DO(5, vectors) DO(6, vectors) DO(7, vectors) DO(8, vectors)

EACH_HEIGHT(DEFINE_TILES, 1)
EACH_HEIGHT(DEFINE_TILES, 2)
EACH_HEIGHT(DEFINE_TILES, 3)
EACH_HEIGHT(DEFINE_TILES, 4)

static void (*const multiply_by_shape[][TILE_ROWS])(Cursor *cursor, size_t count) = {
    {EACH_HEIGHT(NAME_TILES, 1)},
    {EACH_HEIGHT(NAME_TILES, 2)},
    {EACH_HEIGHT(NAME_TILES, 3)},
    {EACH_HEIGHT(NAME_TILES, 4)},
};

static size_t tile_count(size_t rows, size_t vectors) {
  // Two divisions by constants are quicker than one by a variable.
  return vectors * TILE_ROWS <= TILE_SUMS ? DIVIDE_UP(rows, TILE_ROWS)
                                          : DIVIDE_UP(rows, TILE_SUMS / TILE_VECTORS);
}

// Tiles of nearly equal height, so that none is left with too few sums to run at full speed.
static void multiply_strip(Cursor *cursor, size_t vectors) {
  const Strip *strip = cursor->strip;
  size_t depth = cursor->product->depth;
  static const size_t whole_row[] = {0};
  cursor->row = 0;
  cursor->run_offsets = strip->run_offsets ? strip->run_offsets : whole_row;
  cursor->run_count = strip->run_offsets ? strip->run_count : 1;
  cursor->run_length = strip->run_offsets ? depth / strip->run_count : depth;
  size_t count = tile_count(strip->rows, vectors);
  size_t height = count > 1 ? strip->rows / count : strip->rows;
  size_t taller = strip->rows - height * count;
  if (taller > 0) {
    multiply_by_shape[vectors - 1][height](cursor, taller);
  }
  multiply_by_shape[vectors - 1][height - 1](cursor, count - taller);
}

static void multiply(const PanelProduct *product, const Strip *strips, size_t strip_count) {
  size_t vectors = DIVIDE_UP(product->columns, LANES);
  Cursor cursor = {.product = product, .ahead = (uintptr_t)product->b};
  if (product->ahead_size > 0) {
    size_t steps = 0;
    for (size_t index = 0; index < strip_count; index++) {
      steps += tile_count(strips[index].rows, vectors) * product->depth;
    }
    cursor.ahead = (uintptr_t)product->ahead;
    cursor.ahead_step = MIN(product->ahead_size / MAX(steps, 1) + 1, MEMORY_ALIGNMENT);
  }
  for (size_t index = 0; index < strip_count; index++) {
    cursor.strip = &strips[index];
    multiply_strip(&cursor, vectors);
  }
}

static ALWAYS_INLINE Real reals_total(Reals vector) {
  typedef Real Part __attribute__((vector_size(16)));
  Part parts[SIMD_BYTES / sizeof(Part)];
  memcpy(parts, &vector, sizeof parts);
  UNROLLED for (size_t index = 1; index < COUNT_OF(parts); index++) {
    parts[0] += parts[index];
  }
  Real total = parts[0][0];
  UNROLLED for (size_t lane = 1; lane < sizeof(Part) / sizeof(Real); lane++) {
    total += parts[0][lane];
  }
  return total;
}

static ALWAYS_INLINE void dot_step(Reals *sums, const Real *vector, const Real *const *rows,
                                   size_t step, size_t lanes) {
  Reals factors = reals_load(vector + step, lanes);
  UNROLLED for (size_t row = 0; row < DOT_ROWS; row++) {
    sums[row] += factors * reals_load(rows[row] + step, lanes);
  }
}

static void dot(const void *vector, const void *matrix, size_t row_stride, size_t count,
                size_t depth, void *products, size_t product_stride) {
  for (size_t first = 0; first < count; first += DOT_ROWS) {
    // Past the end, the last row is done again.
    const Real *rows[DOT_ROWS];
    UNROLLED for (size_t row = 0; row < DOT_ROWS; row++) {
      rows[row] = (const Real *)matrix + MIN(first + row, count - 1) * row_stride;
    }
    Reals sums[DOT_ROWS] = {0};
    size_t step = 0;
    for (; step + LANES <= depth; step += LANES) {
      dot_step(sums, vector, rows, step, LANES);
    }
    if (step < depth) {
      dot_step(sums, vector, rows, step, depth - step);
    }
    UNROLLED for (size_t row = 0; row < DOT_ROWS; row++) {
      ((Real *)products)[MIN(first + row, count - 1) * product_stride] = reals_total(sums[row]);
    }
  }
}

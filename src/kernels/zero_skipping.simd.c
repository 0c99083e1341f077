// Products that go through the bits of a mask of each row's nonzero numbers.
#include "kernels/zero_skipping.h"

#include "base/memory.h"
#include "kernels/span.h"

typedef float Real;
#include "kernels/register_tile_simd.h"

enum {
  LINE_FLOATS = MEMORY_ALIGNMENT / sizeof(float),
  // Eight sums keep two multiply-add units busy.
  PANEL_COUNT = 8 / TILE_VECTORS,
  // A matrix of several panels has none narrower, but for its last.
  LEAST_PANEL_VECTORS = TILE_VECTORS > 2 ? TILE_VECTORS - 1 : TILE_VECTORS,
  // The depth that one mask covers. The weights under it stay in the first cache for all rows.
  MASK_DEPTH = 64,
  // The rows whose unfinished sums wait on the stack. Twice as many were 3% faster.
  MOST_ROWS = 80,
  // Fewer rows do not repay the one that checks the weights, nor less depth the masks.
  LEAST_ROWS = 12,
  LEAST_DEPTH = 32,
  SAMPLED_ROWS = 4,
  // Of 100 numbers, how many may be nonzero. Register tiles catch up at about 78 on Zen 5. The
  // 16-byte vectors of other processors have not been timed, and make slower masks.
  MOST_DENSITY = SIMD_BYTES > 16 ? 75 : 40,
  MOST_ROW_DENSITY = SIMD_BYTES > 16 ? 80 : 40,
};

typedef Floats RowSums[PANEL_COUNT][TILE_VECTORS];

// `count` is from 1 to MASK_DEPTH.
static ALWAYS_INLINE uint64_t nonzero_mask(const float *numbers, size_t count) {
  uint64_t mask = 0;
  if (count == MASK_DEPTH) {
    UNROLLED for (size_t done = 0; done < MASK_DEPTH; done += LANES) {
      mask |= floats_nonzero_lanes(floats_load(numbers + done)) << done;
    }
    return mask;
  }
  for (size_t done = 0; done < count; done += LANES) {
    Floats vector = floats_load_first(numbers + done, MIN(count - done, LANES));
    mask |= floats_nonzero_lanes(vector) << done;
  }
  return mask;
}

static size_t count_nonzeros(const float *row, size_t depth) {
  size_t count = 0;
  for (size_t step = 0; step < depth; step += MASK_DEPTH) {
    count += (size_t)__builtin_popcountll(nonzero_mask(row + step, MIN(depth - step, MASK_DEPTH)));
  }
  return count;
}

// The tile's rows are the sums of one row of A with as many panels.
static ALWAYS_INLINE void add_masked_products(Tile tile, uint64_t mask, const float *a,
                                              const float *b, size_t b_stride, size_t panel_step) {
  __asm__("" : "+r"(a));
  for (; mask != 0; mask &= mask - 1) {
    size_t step = (size_t)__builtin_ctzll(mask);
    float factor = a[step];
    const float *weights = b + step * b_stride;
    UNROLLED for (size_t panel = 0; panel < tile.rows; panel++) {
      // Intel's processors split a multiply-add whose address has an index.
      __asm__("" : "+r"(weights));
      UNROLLED for (size_t v = 0; v < tile.vectors; v++) {
        tile.sums[panel][v] += factor * floats_load(weights + v * LANES);
      }
      weights += panel_step;
    }
  }
}

static ALWAYS_INLINE void finish_row(Tile tile, const PanelProduct *product, size_t c_offset) {
  UNROLLED for (size_t panel = 0; panel < tile.rows; panel++) {
    size_t column = product->column + panel * tile.vectors * LANES;
    tile_finish((Tile){1, tile.vectors, tile.last_lanes, tile.sums + panel}, product, column,
                c_offset + column);
  }
}

static bool suits_row(const float *row, size_t depth) {
  return depth >= LEAST_DEPTH && 100 * count_nonzeros(row, depth) <= MOST_ROW_DENSITY * depth;
}

static ALWAYS_INLINE void multiply_row_by(const PanelProduct *product, const float *row,
                                          size_t panel_step, size_t panels, size_t vectors) {
  RowSums sums = {0};
  size_t last_lanes = panels > 1 ? LANES : product->columns - (vectors - 1) * LANES;
  Tile tile = {panels, MIN(vectors, TILE_VECTORS), last_lanes, sums};
  size_t b_stride = panels > 1 ? vectors * LANES : product->b_stride;
  for (size_t step = 0; step < product->depth; step += MASK_DEPTH) {
    uint64_t mask = nonzero_mask(row + step, MIN(product->depth - step, MASK_DEPTH));
    add_masked_products(tile, mask, row + step, (const float *)product->b + step * b_stride,
                        b_stride, panel_step);
  }
  finish_row(tile, product, 0);
}

static void multiply_row(const PanelProduct *product, size_t panel_step, const float *row) {
  if (product->columns == (size_t)TILE_VECTORS * LANES) {
    multiply_row_by(product, row, panel_step, PANEL_COUNT, TILE_VECTORS);
  } else {
    multiply_row_by(product, row, panel_step, PANEL_COUNT, LEAST_PANEL_VECTORS);
  }
}

static void multiply_row_by_panel(const PanelProduct *product, const float *row) {
  switch (DIVIDE_UP(product->columns, LANES)) {
  case 1:
    multiply_row_by(product, row, 0, 1, 1);
    break;
  case 2:
    multiply_row_by(product, row, 0, 1, 2);
    break;
  case 3:
    multiply_row_by(product, row, 0, 1, 3);
    break;
  default:
    multiply_row_by(product, row, 0, 1, 4);
  }
}

static const float *strip_row(const Strip *strip, size_t row) {
  return (const float *)strip->a + row * strip->row_stride +
         (strip->run_offsets ? strip->run_offsets[0] : 0);
}

static size_t count_rows(const Strip *strips, size_t strip_count) {
  size_t rows = 0;
  for (size_t index = 0; index < strip_count; index++) {
    rows += strips[index].rows;
  }
  return rows;
}

// A register tile of one row has an order of sums of its own.
static bool can_read(const Strip *strip) {
  return strip->depth_stride == 1 && (!strip->run_offsets || strip->run_count == 1) &&
         strip->rows > 1 && !strip->may_round_rows_apart;
}

static bool suits_strips(const Strip *strips, size_t strip_count, size_t depth,
                         size_t panel_vectors) {
  if (depth < LEAST_DEPTH || count_rows(strips, strip_count) < LEAST_ROWS) {
    return false;
  }
  for (size_t index = 0; index < strip_count; index++) {
    if (!can_read(&strips[index])) {
      return false;
    }
  }
  size_t nonzeros = 0;
  for (size_t sample = 0; sample < SAMPLED_ROWS; sample++) {
    const Strip *strip = &strips[sample * strip_count / SAMPLED_ROWS];
    size_t row = (2 * sample + 1) * strip->rows / SAMPLED_ROWS / 2;
    nonzeros += count_nonzeros(strip_row(strip, row), depth);
  }
  // Narrower panels take as long.
  return 100 * nonzeros * TILE_VECTORS <= MOST_DENSITY * panel_vectors * depth * SAMPLED_ROWS;
}

// Some rows of the strips, on their way through the depth.
typedef struct Rows {
  size_t count;
  bool is_first;
  const float *a[MOST_ROWS + 1]; // The last one twice.
  size_t c_offsets[MOST_ROWS];
  RowSums sums[MOST_ROWS];
} Rows;

static ALWAYS_INLINE void copy_sums(Tile tile, RowSums target, RowSums source) {
  UNROLLED for (size_t panel = 0; panel < tile.rows; panel++) {
    UNROLLED for (size_t v = 0; v < tile.vectors; v++) {
      target[panel][v] = source[panel][v];
    }
  }
}

static ALWAYS_INLINE bool sums_are_finite(Tile tile) {
  Floats zeros = {0};
  UNROLLED for (size_t panel = 0; panel < tile.rows; panel++) {
    UNROLLED for (size_t v = 0; v < tile.vectors; v++) {
      zeros += tile.sums[panel][v] * 0;
    }
  }
  return floats_nonzero_lanes(zeros) == 0;
}

// Both are needed only at the end of a row, by which time they have arrived.
static ALWAYS_INLINE void fetch_row_ends(Tile tile, const PanelProduct *product, size_t c_offset) {
  const float *residual = product->epilogue ? product->epilogue->residual : NULL;
  size_t first = c_offset + product->column;
  for (size_t done = 0; done < tile.rows * tile.vectors * LANES; done += LINE_FLOATS) {
    __builtin_prefetch((const float *)product->c + first + done);
    __builtin_prefetch((residual ? residual : (const float *)product->c) + first + done);
  }
}

// Takes all rows through the depth of one mask. The very first row skips nothing, so that its sums
// are finite only if all weights are.
static ALWAYS_INLINE bool multiply_under_mask(const PanelProduct *product, size_t panel_step,
                                              Rows *rows, Span depth, size_t vectors) {
  size_t b_stride = vectors * LANES;
  size_t count = span_size(depth);
  const float *b = (const float *)product->b + depth.begin * b_stride;
  bool is_last = depth.end == product->depth;
  const float *ahead = is_last ? product->ahead : b + count * b_stride;
  size_t lines_per_row = DIVIDE_UP(MASK_DEPTH * b_stride / LINE_FLOATS, MAX(rows->count, 1));
  uint64_t next_mask = rows->is_first ? UINT64_MAX >> (MASK_DEPTH - count)
                                      : nonzero_mask(rows->a[0] + depth.begin, count);
  for (size_t row = 0; row < rows->count; row++) {
    uint64_t mask = next_mask;
    next_mask = nonzero_mask(rows->a[row + 1] + depth.begin, count);
    UNROLLED for (size_t done = 0; done < MASK_DEPTH; done += LINE_FLOATS) {
      __builtin_prefetch(rows->a[MIN(row + 3, rows->count)] + depth.begin + done);
    }
    for (size_t line = 0; rows->is_first && line < lines_per_row; line++, ahead += LINE_FLOATS) {
      UNROLLED for (size_t panel = 0; panel < PANEL_COUNT; panel++) {
        __builtin_prefetch(ahead + panel * panel_step, 0, 2);
      }
    }
    RowSums sums = {0};
    Tile tile = {PANEL_COUNT, vectors, LANES, sums};
    if (depth.begin > 0) {
      copy_sums(tile, sums, rows->sums[row]);
    }
    if (is_last) {
      fetch_row_ends(tile, product, rows->c_offsets[row]);
    }
    add_masked_products(tile, mask, rows->a[row] + depth.begin, b, b_stride, panel_step);
    if (!is_last) {
      copy_sums(tile, rows->sums[row], sums);
    } else if (row == 0 && rows->is_first && !sums_are_finite(tile)) {
      return false;
    } else {
      finish_row(tile, product, rows->c_offsets[row]);
    }
  }
  return true;
}

static bool multiply_rows(const PanelProduct *product, size_t panel_step, Rows *rows) {
  bool is_finite = true;
  for (size_t block = 0; block * MASK_DEPTH < product->depth; block++) {
    Span depth = span_block(product->depth, block, MASK_DEPTH);
    is_finite = product->columns == (size_t)TILE_VECTORS * LANES
                    ? multiply_under_mask(product, panel_step, rows, depth, TILE_VECTORS)
                    : multiply_under_mask(product, panel_step, rows, depth, LEAST_PANEL_VECTORS);
  }
  return is_finite;
}

static bool multiply(const PanelProduct *product, size_t panel_step, const Strip *strips,
                     size_t strip_count) {
  size_t left = count_rows(strips, strip_count);
  size_t most = even_block_size(left, MOST_ROWS);
  size_t row = 0;
  Rows rows;
  for (rows.is_first = true; left > 0; rows.is_first = false, left -= rows.count) {
    rows.count = MIN(left, most);
    for (size_t index = 0; index < rows.count; index++, row++) {
      if (row == strips->rows) {
        strips++;
        row = 0;
      }
      rows.a[index] = rows.a[index + 1] = strip_row(strips, row);
      rows.c_offsets[index] = strips->c_offset + row * product->c_row_stride;
    }
    if (!multiply_rows(product, panel_step, &rows)) {
      return false;
    }
  }
  return true;
}

const ZeroSkipping SIMD_NAME(zero_skipping) = {PANEL_COUNT, suits_strips, multiply,
                                               suits_row,   multiply_row, multiply_row_by_panel};

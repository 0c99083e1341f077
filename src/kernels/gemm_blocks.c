// Cutting products into tasks and blocks, and multiplying one block.
#include "kernels/gemm_blocks.h"

#include "kernels/zero_skipping.h"

enum {
  // A few rows use each weight so briefly that loading it takes as long as this many multiply it.
  LEAST_COSTED_ROWS = 4,
  // Smaller tasks fetch the same operands more often: with 4, EfficientNet-B0 took 4% longer.
  MOST_TASKS_PER_THREAD = 2,
  // What fetching a row of A or a column of B costs a task, in columns or rows of arithmetic. A is
  // dearer because the previous step has usually left it, split by rows, in the cores' own caches.
  ROW_FETCH_COST = 12,
  COLUMN_FETCH_COST = 6,
  // Whole tiles of either height.
  BLOCK_ROW_STEP = 24,
  // Whole models run alike with 48 and 96.
  SHORT_BLOCK_ROWS = 48,
  // Beyond these, a block saves nothing more and only takes more scratch memory.
  MOST_BLOCK_ROWS = 384,
  MOST_BLOCK_DEPTH = 1024,
  // Finishing and storing a tile takes about as long as this many steps of depth.
  STORE_COST = 4,
  // About 2 µs, beside which setting up a block is cheap.
  LEAST_BLOCK_PRODUCTS = 1 << 18,
};

// Picks the grid of at most `wanted` parts for each matrix on which the busiest thread does least.
static void choose_grid(const Panels *panels, size_t wanted, size_t thread_count,
                        GemmBlocking *blocking) {
  size_t rows = blocking->work.rows;
  double least = INFINITY;
  for (size_t row_parts = MIN(wanted, rows); row_parts > 0; row_parts--) {
    size_t column_parts = MIN(wanted / row_parts, panels->count);
    size_t parts = blocking->work.matrix_count * row_parts * column_parts;
    size_t turns = DIVIDE_UP(parts, thread_count);
    size_t part_rows = DIVIDE_UP(rows, row_parts);
    // Uneven parts partly cancel out on a thread that takes several.
    size_t vectors_in_all = DIVIDE_UP(panels->columns, blocking->lanes) * turns;
    size_t columns = DIVIDE_UP(vectors_in_all, column_parts) * blocking->lanes;
    double cost = (double)(part_rows + COLUMN_FETCH_COST) * (double)columns +
                  (double)(part_rows * turns) * ROW_FETCH_COST;
    if (cost < least) {
      least = cost;
      blocking->row_parts = row_parts;
      blocking->column_parts = column_parts;
    }
  }
}

static void choose_tasks(const Panels *panels, const ThreadPool *threads, GemmBlocking *blocking) {
  size_t matrix_count = blocking->work.matrix_count;
  double products = (double)(matrix_count * blocking->work.repeats) *
                    (double)MAX(blocking->work.rows, LEAST_COSTED_ROWS) *
                    (double)(panels->count * panels->width) * (double)(panels->depth + STORE_COST);
  size_t tasks = parallel_task_count(threads, gemm_tiles_nanoseconds(panels->tiles, products));
  if (tasks == 1) {
    return;
  }
  size_t thread_count = MIN((size_t)thread_pool_size(threads), tasks);
  tasks = MIN(tasks, thread_count * MOST_TASKS_PER_THREAD);
  size_t step = gemm_balancing_parts(matrix_count, thread_count);
  size_t wanted = ROUND_UP(DIVIDE_UP(tasks, matrix_count), step);
  choose_grid(panels, wanted, thread_count, blocking);
  size_t parts = matrix_count * blocking->row_parts * blocking->column_parts;
  blocking->task_count = matrix_count == 1 ? parts : MIN(parts, tasks);
}

GemmBlocking gemm_blocking_choose(const Panels *panels, GemmWork work, const ThreadPool *threads) {
  GemmBlocking blocking = {work,           panels->columns,   panels->tiles->lanes,
                           .row_parts = 1, .column_parts = 1, .task_count = 1};
  choose_tasks(panels, threads, &blocking);

  // The cache holds a block of A, a block of a panel, the next one, and what passes through of C.
  // With these shares, large products run at 97% of the peak on Zen 5.
  size_t cache_elements = cpu_cache_size(2) / panels->tiles->element_size;
  size_t most_depth = MIN(cache_elements / 8 / panels->width, MOST_BLOCK_DEPTH);
  blocking.block_depth = even_block_size(panels->depth, most_depth);
  size_t most_rows = cache_elements / 3 / blocking.block_depth;
  // Weights that stay in the cache need no long block to repay fetching them, and short blocks
  // move through A and C in order.
  size_t weights = panels->depth * panels->columns / blocking.column_parts;
  size_t short_rows = MAX(LEAST_BLOCK_PRODUCTS / MAX(weights, 1), SHORT_BLOCK_ROWS);
  most_rows = MIN(most_rows, weights <= cache_elements / 4 ? short_rows : MOST_BLOCK_ROWS);
  most_rows = MIN(MAX(most_rows, BLOCK_ROW_STEP), MOST_BLOCK_ROWS);
  size_t part_rows = DIVIDE_UP(work.rows, blocking.row_parts);
  // A last block of a few rows would not fill a tile.
  size_t block_count = MAX((part_rows + most_rows / 2) / most_rows, 1);
  blocking.block_rows = MIN(ROUND_UP(DIVIDE_UP(part_rows, block_count), BLOCK_ROW_STEP), part_rows);
  return blocking;
}

bool gemm_blocking_next_part(const GemmBlocking *blocking, size_t task, GemmPart *part) {
  size_t per_matrix = blocking->row_parts * blocking->column_parts;
  Span parts = span_part(blocking->work.matrix_count * per_matrix, task, blocking->task_count);
  size_t index = parts.begin + part->parts_taken++;
  if (index == parts.end) {
    return false;
  }
  part->matrix = index / per_matrix;
  index %= per_matrix;
  part->rows = span_part(blocking->work.rows, index / blocking->column_parts, blocking->row_parts);
  part->columns = span_part_in_units(blocking->columns, blocking->lanes,
                                     index % blocking->column_parts, blocking->column_parts);
  return true;
}

// `count` panels are taken at once.
static void locate_packed_panels(const GemmBlock *block, size_t panel, size_t count,
                                 PanelProduct *product) {
  const Panels *panels = block->panels;
  const char *packed = block->packed_b;
  product->b = packed + panels_byte_offset(panels, panel, block->depth.begin);
  product->b_stride = panels_stride(panels, panel);

  // After the last panel comes the next block of depth, and after that most likely the next task.
  size_t next = panel + count;
  size_t next_row = block->depth.begin;
  if (next * panels->width >= block->columns.end) {
    next = block->is_last ? next % panels->count : block->columns.begin / panels->width;
    next_row = block->is_last ? 0 : block->depth.end;
  }
  size_t next_rows = MIN(product->depth, panels->depth - next_row);
  product->ahead = packed + panels_byte_offset(panels, next, next_row);
  product->ahead_size = next_rows * panels_stride(panels, next) * panels->tiles->element_size;
}

static void locate_unpacked_panel(const GemmBlock *block, size_t panel, PanelProduct *product) {
  const Panels *panels = block->panels;
  size_t size = panels->tiles->element_size;
  MatrixView b = matrix_view_from(block->b, block->depth.begin, 0, size);
  size_t stride = panels_stride(panels, panel);
  if (block->reads_b_in_place && stride == panels_columns(panels, panel)) {
    product->b = matrix_view_from(b, 0, panel * panels->width, size).data;
    product->b_stride = b.row_stride;
  } else {
    panels_pack_block(panels, panel, b, product->depth, block->panel_scratch);
    product->b = block->panel_scratch;
    product->b_stride = stride;
  }
}

// All columns at once, since whole rows make one run: for a swish on 96 columns, that took a third
// of the time of finishing each panel while it was still in the L1 cache.
static void finish_block(const GemmBlock *block) {
  size_t column = block->first_column + block->columns.begin;
  for (size_t index = 0; index < block->strip_count; index++) {
    const Strip *strip = &block->strips[index];
    block->epilogue->finish(block->epilogue->finish_context,
                            (float *)block->c + (strip->c_offset + column), strip->rows,
                            span_size(block->columns), block->c_row_stride);
  }
}

static bool is_worth_skipping_zeros(const GemmBlock *block) {
  const ZeroSkipping *skipping = SIMD_SELECT(zero_skipping);
  const Panels *panels = block->panels;
  if (!block->packed_b || panels->tiles->element_size != sizeof(float) ||
      span_size(block->columns) < skipping->panel_count * panels->width) {
    return false;
  }
  size_t vectors = panels->width / panels->tiles->lanes;
  return skipping->suits_strips(block->strips, block->strip_count, span_size(block->depth),
                                vectors);
}

// Gives the number of panels done, from the one that starts at `column`: zero or several.
static size_t multiply_skipping_zeros(const GemmBlock *block, size_t panel, size_t column,
                                      PanelProduct *product) {
  const ZeroSkipping *skipping = SIMD_SELECT(zero_skipping);
  const Panels *panels = block->panels;
  size_t count = skipping->panel_count;
  if (column != panel * panels->width || column + count * panels->width > block->columns.end) {
    return 0;
  }
  locate_packed_panels(block, panel, count, product);
  size_t panel_step = panels->width * panels->depth;
  return skipping->multiply(product, panel_step, block->strips, block->strip_count) ? count : 0;
}

static void multiply_panel(const GemmBlock *block, size_t panel, size_t column,
                           PanelProduct *product) {
  const Panels *panels = block->panels;
  if (product->depth > 0) {
    if (block->packed_b) {
      locate_packed_panels(block, panel, 1, product);
    } else {
      locate_unpacked_panel(block, panel, product);
    }
    size_t skipped = column - panel * panels->width;
    product->b = (const char *)product->b + skipped * panels->tiles->element_size;
  }
  panels->tiles->multiply(product, block->strips, block->strip_count);
}

void gemm_block_multiply(const GemmBlock *block) {
  size_t width = block->panels->width;
  PanelProduct product = {
      .depth = span_size(block->depth),
      .c = block->c,
      .c_row_stride = block->c_row_stride,
      .adds_to_c = !block->is_first,
      .epilogue = block->is_last ? block->epilogue : NULL,
  };
  bool skips_zeros = is_worth_skipping_zeros(block);
  size_t panel = block->columns.begin > 0 ? block->columns.begin / width : 0;
  for (size_t column = block->columns.begin; column < block->columns.end; column = panel * width) {
    product.column = block->first_column + column;
    product.columns = MIN((panel + 1) * width, block->columns.end) - column;
    size_t done = skips_zeros ? multiply_skipping_zeros(block, panel, column, &product) : 0;
    if (done == 0) {
      multiply_panel(block, panel, column, &product);
    }
    panel += MAX(done, 1);
  }
  if (product.epilogue && product.epilogue->finish) {
    finish_block(block);
  }
}

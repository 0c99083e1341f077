// Whether and how to run a convolution or its filter's gradient by Winograd's method: the blocking
// and the cost model.
#include "base/memory.h"
#include "kernels/winograd.h"
#include "kernels/winograd_gradient.h"
#include "kernels/winograd_products.h"

enum {
  LINE_FLOATS = MEMORY_ALIGNMENT / sizeof(float),

  // Costs as measured on Zen 5, in multiply-adds of one vector.
  INPUT_COST = 260,  // Of a tile, for a vector of channels.
  OUTPUT_COST = 220, // Likewise.
  FILTER_COST = 200, // Of an input channel of a 3x3 filter, for a vector of output channels.
  FUSED_COST = 230,  // Likewise, with the products of a group of tiles.
  CALL_COST = 40,    // Of one product at one position.
  LEAST_SUMS = 8,    // A register tile with fewer takes as long.

  // Halving or doubling these was no faster on layers of 16 to 512 channels.
  MOST_BLOCK_DEPTH = 128,
  MOST_PIECE_DEPTH = 64,
  LEAST_BLOCK_TILES = 12,
  MOST_BLOCK_TILES = 32,
  MOST_PIECE_TILES = 64, // More, because each block of tiles transforms the pieces again.

  // With the widest panel, a task's inputs, gradients and sums then take about 750 KB, which fits
  // Zen 5's L2 cache. No other sizes have been timed.
  GRADIENT_BLOCK_CHANNELS = 32,
  GRADIENT_BLOCK_TILES = 32,
};

static bool suits_axis(const WindowAxis *axis) {
  // The bound keeps the offsets of tiles that lie in the padding from overflowing.
  return (axis->size == 3 || axis->size == 5) && axis->stride == 1 && axis->dilation == 1 &&
         axis->output <= axis->input + 2 * (int64_t)WINOGRAD_SIDE;
}

static bool suits_window(const Window *window) {
  return suits_axis(&window->height) && suits_axis(&window->width) &&
         window->height.size == window->width.size && window->depth.size > 0 &&
         window->channels > 0;
}

static size_t count_tiles(const Window *window) {
  return (size_t)(window->batch * window->depth.output) * winograd_tiles_along(&window->height) *
         winograd_tiles_along(&window->width);
}

// An odd number of cache lines, so that the positions do not crowd into a few cache sets.
static size_t position_stride(size_t count) {
  return (DIVIDE_UP(count, LINE_FLOATS) | 1) * LINE_FLOATS;
}

// A plane or a part whose channels start within a vector can write a vector past the end of a
// block.
static bool is_ragged(const WinogradPlan *plan) {
  size_t followed = plan->parts.count - (plan->window.depth.size == 1);
  for (size_t part = 0; part < followed; part++) {
    if (plan->parts.channels[part] % plan->panels.tiles->lanes != 0) {
      return true;
    }
  }
  return false;
}

static void choose_depth(WinogradPlan *plan) {
  size_t lanes = plan->panels.tiles->lanes;
  size_t most = plan->schedule == WINOGRAD_WHOLE_FILTER ? MOST_BLOCK_DEPTH
                : plan->schedule == WINOGRAD_PIECES     ? MOST_PIECE_DEPTH
                                                        : WINOGRAD_FUSED_CHANNELS;
  size_t padded = ROUND_UP(even_block_size(plan->depth, most), lanes);
  plan->block_depth = MIN(padded, plan->depth);
  plan->tile_stride =
      plan->schedule == WINOGRAD_FUSED ? most : padded + (is_ragged(plan) ? lanes : 0);
  // The sums of all of a task's panels must wait for the last block.
  plan->live_panels = padded >= plan->depth ? 1 : DIVIDE_UP(plan->panels.count, plan->panel_parts);
}

// The transformed inputs and the sums share the L2 cache with the filter.
static void choose_tiles(WinogradPlan *plan) {
  size_t tile_size =
      WINOGRAD_POSITIONS * (plan->tile_stride + plan->live_panels * plan->panels.width);
  size_t room =
      cpu_cache_size(2) / sizeof(float) * (plan->schedule == WINOGRAD_WHOLE_FILTER ? 4 : 7) / 8;
  size_t most_tiles =
      MIN(MAX(room / tile_size, LEAST_BLOCK_TILES),
          plan->schedule == WINOGRAD_WHOLE_FILTER ? MOST_BLOCK_TILES : MOST_PIECE_TILES);
  size_t step = plan->thread_count / greatest_common_divisor(plan->thread_count, plan->panel_parts);
  plan->tile_parts = MIN(ROUND_UP(DIVIDE_UP(plan->tile_count, most_tiles), step), plan->tile_count);
}

static size_t block_tiles(const WinogradPlan *plan) {
  size_t tiles = DIVIDE_UP(plan->tile_count, plan->tile_parts);
  return plan->schedule == WINOGRAD_FUSED ? ROUND_UP(tiles, WINOGRAD_FUSED_TILES) : tiles;
}

static void lay_out_scratch(WinogradPlan *plan) {
  const Panels *panels = &plan->panels;
  size_t rows = ROUND_UP(block_tiles(plan), WINOGRAD_LEAST_ROWS);
  plan->input_stride = position_stride(rows * plan->tile_stride);
  plan->sum_stride = position_stride(rows * panels->width);
  if (plan->schedule == WINOGRAD_WHOLE_FILTER) {
    plan->piece_stride = position_stride(plan->depth * panels->width);
    plan->filter_size = panels->count * WINOGRAD_POSITIONS * plan->piece_stride;
  } else if (plan->schedule == WINOGRAD_PIECES) {
    plan->piece_stride = position_stride(plan->block_depth * panels->width);
    plan->filter_size = WINOGRAD_SIDE * plan->piece_stride;
  }
  plan->worker_size =
      WINOGRAD_POSITIONS * (plan->input_stride + plan->live_panels * plan->sum_stride) +
      plan->filter_size;
}

static double vectors_in(const Panels *panels, size_t count) {
  size_t vectors = DIVIDE_UP(count, panels->tiles->lanes);
  return (double)vectors;
}

// What the busiest thread does.
static double estimate_cost(const WinogradPlan *plan) {
  const Panels *panels = &plan->panels;
  size_t panel_count = DIVIDE_UP(panels->count, plan->panel_parts);
  size_t calls = panel_count * DIVIDE_UP(plan->depth, plan->block_depth);
  size_t turns = DIVIDE_UP(plan->tile_parts * plan->panel_parts, plan->thread_count);
  double tiles = (double)block_tiles(plan);
  double vectors = vectors_in(panels, MIN(panel_count * panels->width, panels->columns));
  double inputs =
      (double)plan->window.depth.size * vectors_in(panels, (size_t)plan->window.channels);
  double task = tiles * (inputs * INPUT_COST + vectors * OUTPUT_COST);
  if (plan->schedule == WINOGRAD_FUSED) {
    task +=
        tiles / WINOGRAD_FUSED_TILES * vectors * (double)(plan->depth + LEAST_SUMS) * FUSED_COST;
    return (double)turns * task;
  }
  double sums = MAX(tiles * vectors, (double)panel_count * LEAST_SUMS);
  task += WINOGRAD_POSITIONS * (sums * (double)plan->depth + (double)calls * CALL_COST);
  double filter = (double)plan->depth * FILTER_COST * (double)plan->window.width.size / 3;
  if (plan->schedule == WINOGRAD_PIECES) {
    return (double)turns * (task + filter * vectors);
  }
  return (double)turns * task + filter * vectors_in(panels, panels->columns);
}

static bool is_feasible(const WinogradPlan *plan) {
  if (plan->schedule == WINOGRAD_FUSED) {
    return SIMD_SELECT(winograd_transforms)->multiply_fused && plan->window.width.size == 3 &&
           plan->window.depth.size == 1 && !is_ragged(plan);
  }
  // A whole filter that leaves the L2 cache streams back no faster than pieces can be transformed.
  return plan->schedule == WINOGRAD_PIECES ||
         plan->filter_size * sizeof(float) <= cpu_cache_size(2) * 5 / 8;
}

// The threads that the work repays, and what the busiest of them must stay below.
typedef struct Bar {
  size_t thread_count;
  double cost;
} Bar;

static Bar bar_for(const Window *window, const Panels *filter, const ThreadPool *threads) {
  double direct = (double)(window->batch * window_output_pixels(window)) * (double)filter->depth *
                  vectors_in(filter, filter->columns);
  double nanoseconds = gemm_tiles_nanoseconds(filter->tiles, direct * (double)filter->tiles->lanes);
  size_t thread_count = parallel_task_count(threads, nanoseconds / 2);
  thread_count = MIN(thread_count, (size_t)thread_pool_size(threads));
  // The method rounds worse, so it has to be clearly faster.
  return (Bar){thread_count, 0.85 * direct / (double)thread_count};
}

bool winograd_plan(const Window *window, const SourceParts *parts, const Panels *filter,
                   const ThreadPool *threads, WinogradPlan *plan) {
  if (!suits_window(window)) {
    return false;
  }
  Bar bar = bar_for(window, filter, threads);
  double least = bar.cost;
  double source_size =
      (double)(window->batch * window_input_pixels(window) * window->channels) * sizeof(float);
  for (size_t choice = 0; choice < WINOGRAD_SCHEDULE_COUNT * filter->count; choice++) {
    WinogradPlan candidate = {
        .window = *window,
        .parts = parts->count > 1 ? *parts : (SourceParts){1, {(size_t)window->channels}},
        .panels = *filter,
        .tile_count = count_tiles(window),
        .depth = (size_t)(window->depth.size * window->channels),
        .panel_parts = choice / WINOGRAD_SCHEDULE_COUNT + 1,
        .schedule = (WinogradSchedule)(choice % WINOGRAD_SCHEDULE_COUNT),
        .fetches_source = source_size > (double)(bar.thread_count * cpu_cache_size(2)),
        .thread_count = bar.thread_count,
    };
    choose_depth(&candidate);
    choose_tiles(&candidate);
    lay_out_scratch(&candidate);
    double cost = estimate_cost(&candidate);
    if (cost < least && is_feasible(&candidate)) {
      least = cost;
      *plan = candidate;
      plan->scratch_size = (size_t)thread_pool_size(threads) * plan->worker_size * sizeof(float);
    }
  }
  return least < bar.cost;
}

static double estimate_gradient_task(const WinogradGradientPlan *plan) {
  const Panels *panels = &plan->panels;
  size_t channels = MIN(plan->block_channels, (size_t)plan->window.channels);
  size_t tiles = DIVIDE_UP(plan->tile_count, plan->tile_parts);
  size_t calls = DIVIDE_UP(tiles, plan->block_tiles) * WINOGRAD_POSITIONS;
  double vectors = vectors_in(panels, panels->width);
  double sums = (double)channels * vectors;
  double tile = vectors_in(panels, channels) * INPUT_COST + vectors * OUTPUT_COST +
                WINOGRAD_POSITIONS * MAX(sums, LEAST_SUMS);
  return (double)tiles * tile + (double)calls * CALL_COST + sums * FILTER_COST;
}

bool winograd_gradient_plan(const Window *window, size_t output_channels, const ThreadPool *threads,
                            WinogradGradientPlan *plan) {
  if (!suits_window(window) || window->depth.size > 1) {
    return false;
  }
  size_t channels = (size_t)window->channels;
  Panels panels =
      panels_for(DTYPE_FLOAT32, (size_t)window_taps(window) * channels, output_channels);
  Bar bar = bar_for(window, &panels, threads);
  *plan = (WinogradGradientPlan){
      .window = *window,
      .panels = panels,
      .tile_count = count_tiles(window),
      .block_channels =
          ROUND_UP(even_block_size(channels, GRADIENT_BLOCK_CHANNELS), panels.tiles->lanes),
      .thread_count = bar.thread_count,
  };
  size_t blocks = panels.count * DIVIDE_UP(channels, plan->block_channels);
  plan->tile_parts = MIN(gemm_balancing_parts(blocks, bar.thread_count), plan->tile_count);
  plan->block_tiles =
      even_block_size(DIVIDE_UP(plan->tile_count, plan->tile_parts), GRADIENT_BLOCK_TILES);
  plan->input_stride = position_stride(plan->block_tiles * plan->block_channels);
  plan->gradient_stride = position_stride(plan->block_tiles * panels.width);
  plan->sum_stride = position_stride(plan->block_channels * panels.width);
  plan->worker_size =
      WINOGRAD_POSITIONS * (plan->input_stride + plan->gradient_stride + plan->sum_stride);
  plan->scratch_size = (size_t)thread_pool_size(threads) * plan->worker_size * sizeof(float);
  size_t turns = DIVIDE_UP(blocks * plan->tile_parts, bar.thread_count);
  return (double)turns * estimate_gradient_task(plan) < bar.cost;
}

// Winograd convolutions: the cost model, the blocking, and the products between the transforms.
#include "kernels/winograd.h"

#include <stdatomic.h>

#include "base/memory.h"
#include "kernels/winograd_transforms.h"

enum {
  LINE_FLOATS = MEMORY_ALIGNMENT / sizeof(float),

  // Costs, in multiply-adds of one vector.
  INPUT_COST = 240,  // Of a tile, for a vector of channels.
  OUTPUT_COST = 240, // Likewise.
  FILTER_COST = 150, // Of an input channel, for a vector of output channels.
  CALL_COST = 100,   // Of one product at one position.
  LEAST_SUMS = 8,    // A register tile with fewer takes as long.

  // A larger filter would no longer be found in the L3 cache once transformed.
  MOST_SHARED_BYTES = 4 << 20,
  MOST_BLOCK_CHANNELS = 128,
  MOST_PIECE_CHANNELS = 64,
  MOST_BLOCK_TILES = 48,
};

static size_t tiles_along(const WindowAxis *axis) {
  return DIVIDE_UP((size_t)axis->output, WINOGRAD_OUTPUTS);
}

static bool suits_axis(const WindowAxis *axis) {
  // The bound keeps the offsets of tiles that lie in the padding from overflowing.
  return axis->size == WINOGRAD_TAPS && axis->stride == 1 && axis->dilation == 1 &&
         axis->output <= axis->input + 2 * (int64_t)WINOGRAD_SIDE;
}

static bool suits_window(const Window *window) {
  const WindowAxis *depth = &window->depth;
  return suits_axis(&window->height) && suits_axis(&window->width) && window->channels > 0 &&
         depth->size == 1 && depth->input == 1 && depth->output == 1 && depth->pad_before == 0;
}

// An odd number of cache lines, so that the positions do not crowd into a few cache sets.
static size_t position_stride(size_t count) {
  return (DIVIDE_UP(count, LINE_FLOATS) | 1) * LINE_FLOATS;
}

static size_t channel_stride(const WinogradPlan *plan) {
  return ROUND_UP(plan->block_channels, plan->panels.tiles->lanes);
}

// The sums of all of a task's panels must wait for the last block of channels.
static size_t live_panels(const WinogradPlan *plan) {
  bool is_one_block = plan->block_channels == (size_t)plan->window.channels;
  return is_one_block ? 1 : DIVIDE_UP(plan->panels.count, plan->panel_parts);
}

// Completes a plan whose `panel_parts` and `shares_filter` are set.
static void choose_blocks(WinogradPlan *plan, size_t thread_count) {
  const Panels *panels = &plan->panels;
  size_t channels = (size_t)plan->window.channels;
  size_t most_channels = plan->shares_filter ? MOST_BLOCK_CHANNELS : MOST_PIECE_CHANNELS;
  plan->block_channels =
      MIN(ROUND_UP(even_block_size(channels, most_channels), LINE_FLOATS), channels);

  size_t tile_size =
      WINOGRAD_POSITIONS * (channel_stride(plan) + live_panels(plan) * panels->width);
  size_t room = cpu_cache_size(2) / sizeof(float) * (plan->shares_filter ? 3 : 5) / 8;
  size_t most_tiles = MIN(MAX(room / tile_size, 12), MOST_BLOCK_TILES);
  size_t step = thread_count / greatest_common_divisor(thread_count, plan->panel_parts);
  plan->tile_parts = MIN(ROUND_UP(DIVIDE_UP(plan->tile_count, most_tiles), step), plan->tile_count);

  size_t tiles = DIVIDE_UP(plan->tile_count, plan->tile_parts);
  plan->input_stride = position_stride(tiles * channel_stride(plan));
  plan->sum_stride = position_stride(tiles * panels->width);
  plan->piece_stride =
      position_stride((plan->shares_filter ? channels : plan->block_channels) * panels->width);
  plan->shared_size =
      plan->shares_filter ? panels->count * WINOGRAD_POSITIONS * plan->piece_stride : 0;
  plan->worker_size =
      WINOGRAD_POSITIONS * (plan->input_stride + live_panels(plan) * plan->sum_stride) +
      (plan->shares_filter ? 0 : WINOGRAD_SIDE * plan->piece_stride);
}

static double vectors_in(const Panels *panels, size_t count) {
  size_t vectors = DIVIDE_UP(count, panels->tiles->lanes);
  return (double)vectors;
}

// What the busiest thread does.
static double estimate_cost(const WinogradPlan *plan, size_t thread_count) {
  const Panels *panels = &plan->panels;
  size_t channels = (size_t)plan->window.channels;
  size_t tiles = DIVIDE_UP(plan->tile_count, plan->tile_parts);
  size_t panel_count = DIVIDE_UP(panels->count, plan->panel_parts);
  size_t calls = panel_count * DIVIDE_UP(channels, plan->block_channels);
  size_t turns = DIVIDE_UP(plan->tile_parts * plan->panel_parts, thread_count);
  double vectors = vectors_in(panels, MIN(panel_count * panels->width, panels->columns));
  double sums = MAX((double)tiles * vectors, (double)panel_count * LEAST_SUMS);
  double task = WINOGRAD_POSITIONS * (sums * (double)channels + (double)calls * CALL_COST) +
                (double)tiles * (vectors_in(panels, channels) * INPUT_COST + vectors * OUTPUT_COST);
  double filter = (double)channels * FILTER_COST;
  if (plan->shares_filter) {
    return (double)turns * task + filter * vectors_in(panels, panels->columns);
  }
  return (double)turns * (task + filter * vectors);
}

bool winograd_plan(const Window *window, const Panels *filter, const ThreadPool *threads,
                   WinogradPlan *plan) {
  if (!suits_window(window)) {
    return false;
  }
  double direct = (double)(window->batch * window_output_pixels(window)) * (double)filter->depth *
                  vectors_in(filter, filter->columns);
  double nanoseconds = gemm_tiles_nanoseconds(filter->tiles, direct * (double)filter->tiles->lanes);
  size_t thread_count = parallel_task_count(threads, nanoseconds / 2);
  thread_count = MIN(thread_count, (size_t)thread_pool_size(threads));

  // It rounds worse, so it has to be clearly faster.
  double bar = 0.85 * direct / (double)thread_count;
  double least = bar;
  WinogradPlan candidate = {
      .window = *window,
      .panels = *filter,
      .tile_count =
          (size_t)window->batch * tiles_along(&window->height) * tiles_along(&window->width),
  };
  for (size_t choice = 0; choice < 2 * filter->count; choice++) {
    candidate.shares_filter = choice % 2;
    candidate.panel_parts = choice / 2 + 1;
    choose_blocks(&candidate, thread_count);
    double cost = estimate_cost(&candidate, thread_count);
    if (cost < least && candidate.shared_size * sizeof(float) <= MOST_SHARED_BYTES) {
      least = cost;
      *plan = candidate;
    }
  }
  plan->scratch_size =
      (plan->shared_size + (size_t)thread_pool_size(threads) * plan->worker_size) * sizeof(float);
  return least < bar;
}

typedef struct Winograd {
  const WinogradPlan *plan;
  const WinogradTransforms *transforms;
  const float *source;
  const float *filter;
  float *target;
  Epilogue epilogue;
  float *scratch;
  atomic_bool is_poisoned;
} Winograd;

// Where some input channels of a panel start in the packed filter's first tap.
static const float *filter_taps(const Winograd *winograd, size_t panel, size_t channel) {
  return winograd->filter +
         panels_byte_offset(&winograd->plan->panels, panel, channel) / sizeof(float);
}

static void transform_filter(const Winograd *winograd, size_t panel, Span channels, size_t row,
                             float *target) {
  const WinogradPlan *plan = winograd->plan;
  size_t stride = panels_stride(&plan->panels, panel);
  winograd->transforms->filter(filter_taps(winograd, panel, channels.begin),
                               (size_t)plan->window.channels * stride, span_size(channels) * stride,
                               row, target, plan->piece_stride);
}

static void transform_shared_rows(void *context, size_t begin, size_t end, int worker) {
  (void)worker;
  const Winograd *winograd = context;
  const WinogradPlan *plan = winograd->plan;
  for (size_t index = begin; index < end; index++) {
    transform_filter(winograd, index / WINOGRAD_SIDE, (Span){0, (size_t)plan->window.channels},
                     index % WINOGRAD_SIDE,
                     winograd->scratch + index * WINOGRAD_SIDE * plan->piece_stride);
  }
}

// The tiles from `first` up to `end` or the edge of the image.
static TileRow tile_row(const Window *window, size_t first, size_t end, Span channels) {
  size_t across = tiles_along(&window->width);
  size_t down = tiles_along(&window->height);
  return (TileRow){
      .image = (int64_t)(first / across / down),
      .y = (int64_t)(first / across % down) * WINOGRAD_OUTPUTS,
      .x = (int64_t)(first % across) * WINOGRAD_OUTPUTS,
      .count = MIN(across - first % across, end - first),
      .first_channel = channels.begin,
      .channels = span_size(channels),
  };
}

typedef struct Task {
  Winograd *winograd;
  Span tiles;
  Span panel_range;
  float *inputs;
  float *sums;
  float *piece;
} Task;

static void transform_inputs(const Task *task, Span channels) {
  const WinogradPlan *plan = task->winograd->plan;
  Transformed inputs = {task->inputs, plan->input_stride, channel_stride(plan)};
  for (size_t tile = task->tiles.begin; tile < task->tiles.end;) {
    TileRow row = tile_row(&plan->window, tile, task->tiles.end, channels);
    task->winograd->transforms->input(&plan->window, task->winograd->source, &row, inputs);
    inputs.data += row.count * inputs.tile_stride;
    tile += row.count;
  }
}

// The products with one piece of the filter fetch the next, a quarter of a tap each.
static void look_ahead(const Task *task, size_t panel, Span channels, size_t position,
                       PanelProduct *product) {
  const WinogradPlan *plan = task->winograd->plan;
  size_t all_channels = (size_t)plan->window.channels;
  size_t channel = channels.begin;
  if (++panel == task->panel_range.end) {
    panel = task->panel_range.begin;
    channel = channels.end % all_channels;
  }
  size_t stride = panels_stride(&plan->panels, panel);
  size_t quarter = MIN(plan->block_channels, all_channels - channel) * stride / 4;
  product->ahead = filter_taps(task->winograd, panel, position / 4 * all_channels + channel) +
                   position % 4 * quarter;
  product->ahead_size = quarter * sizeof(float);
}

static void multiply_positions(const Task *task, size_t panel, Span channels, float *sums) {
  const WinogradPlan *plan = task->winograd->plan;
  size_t stride = panels_stride(&plan->panels, panel);
  Strip strip = {
      .rows = span_size(task->tiles), .row_stride = channel_stride(plan), .depth_stride = 1};
  PanelProduct product = {
      .b_stride = stride,
      .depth = span_size(channels),
      .columns = stride,
      .c = sums,
      .c_row_stride = stride,
      .adds_to_c = channels.begin > 0,
  };
  for (size_t position = 0; position < WINOGRAD_POSITIONS; position++) {
    if (plan->shares_filter) {
      const float *b = task->winograd->scratch + channels.begin * stride +
                       (panel * WINOGRAD_POSITIONS + position) * plan->piece_stride;
      product.b = b;
      product.ahead = b + plan->piece_stride;
      product.ahead_size = plan->shared_size > 65536 ? product.depth * stride * sizeof(float) : 0;
    } else {
      if (position % WINOGRAD_SIDE == 0) {
        transform_filter(task->winograd, panel, channels, position / WINOGRAD_SIDE, task->piece);
      }
      product.b = task->piece + position % WINOGRAD_SIDE * plan->piece_stride;
      look_ahead(task, panel, channels, position, &product);
    }
    strip.a = task->inputs + position * plan->input_stride;
    strip.c_offset = position * plan->sum_stride;
    plan->panels.tiles->multiply(&product, &strip, 1);
  }
}

static void finish_tiles(const Winograd *winograd, const TileRow *row) {
  const Window *window = &winograd->plan->window;
  size_t stride = winograd->plan->panels.columns;
  size_t pixels = MIN(row->count * WINOGRAD_OUTPUTS, (size_t)(window->width.output - row->x));
  for (int64_t y = row->y; y < MIN(row->y + WINOGRAD_OUTPUTS, window->height.output); y++) {
    int64_t pixel = (row->image * window->height.output + y) * window->width.output + row->x;
    winograd->epilogue.finish(winograd->epilogue.finish_context,
                              winograd->target + (size_t)pixel * stride + row->first_channel,
                              pixels, row->channels, stride);
  }
}

static void transform_outputs(const Task *task, size_t panel, float *panel_sums) {
  Winograd *winograd = task->winograd;
  const WinogradPlan *plan = winograd->plan;
  Span columns = span_block(plan->panels.columns, panel, plan->panels.width);
  Transformed sums = {panel_sums, plan->sum_stride, panels_stride(&plan->panels, panel)};
  for (size_t tile = task->tiles.begin; tile < task->tiles.end;) {
    TileRow row = tile_row(&plan->window, tile, task->tiles.end, columns);
    if (!winograd->transforms->output(&plan->window, sums, &row, &winograd->epilogue,
                                      winograd->target, plan->panels.columns)) {
      atomic_store_explicit(&winograd->is_poisoned, true, memory_order_relaxed);
    }
    if (winograd->epilogue.finish) {
      finish_tiles(winograd, &row);
    }
    sums.data += row.count * sums.tile_stride;
    tile += row.count;
  }
}

static void run_task(void *context, size_t index, int worker) {
  Winograd *winograd = context;
  const WinogradPlan *plan = winograd->plan;
  if (atomic_load_explicit(&winograd->is_poisoned, memory_order_relaxed)) {
    return;
  }
  Task task = {
      .winograd = winograd,
      .tiles = span_part(plan->tile_count, index / plan->panel_parts, plan->tile_parts),
      .panel_range = span_part(plan->panels.count, index % plan->panel_parts, plan->panel_parts),
      .inputs = winograd->scratch + plan->shared_size + (size_t)worker * plan->worker_size,
  };
  size_t panel_size = WINOGRAD_POSITIONS * plan->sum_stride;
  task.sums = task.inputs + WINOGRAD_POSITIONS * plan->input_stride;
  task.piece = task.sums + live_panels(plan) * panel_size;
  size_t all_channels = (size_t)plan->window.channels;
  for (size_t block = 0; block * plan->block_channels < all_channels; block++) {
    Span channels = span_block(all_channels, block, plan->block_channels);
    transform_inputs(&task, channels);
    for (size_t panel = task.panel_range.begin; panel < task.panel_range.end; panel++) {
      float *sums = task.sums + panel % live_panels(plan) * panel_size;
      multiply_positions(&task, panel, channels, sums);
      if (channels.end == all_channels) {
        transform_outputs(&task, panel, sums);
      }
    }
  }
}

bool winograd_run(const WinogradPlan *plan, ThreadPool *threads, const float *source,
                  const float *packed_filter, float *target, const Epilogue *epilogue,
                  void *scratch) {
  Winograd winograd = {
      .plan = plan,
      .transforms = SIMD_SELECT(winograd_transforms),
      .source = source,
      .filter = packed_filter,
      .epilogue = epilogue ? *epilogue : EPILOGUE_NONE,
      .scratch = scratch,
  };
  winograd.target = target;
  if (plan->shares_filter) {
    double cost = (double)plan->piece_stride * FILTER_COST / WINOGRAD_SIDE;
    parallel_for_ranges(threads, plan->panels.count * WINOGRAD_SIDE,
                        gemm_tiles_nanoseconds(plan->panels.tiles, cost), transform_shared_rows,
                        &winograd);
  }
  parallel_for(threads, plan->tile_parts * plan->panel_parts, run_task, &winograd);
  return !atomic_load_explicit(&winograd.is_poisoned, memory_order_relaxed);
}

// Running a Winograd convolution: the order of the transforms, and the products between them.
#include "kernels/winograd.h"

#include <stdatomic.h>

typedef struct Winograd {
  const WinogradPlan *plan;
  const WinogradTransforms *transforms;
  const float *source;
  const float *filter;
  float *target;
  Epilogue epilogue;
  float *scratch;
  atomic_bool is_poisoned;
  bool has_filter[THREAD_POOL_MAX_THREADS];
} Winograd;

static FilterPiece filter_piece(const Winograd *winograd, size_t panel, size_t channel) {
  const Panels *panels = &winograd->plan->panels;
  return (FilterPiece){
      winograd->filter + panels_byte_offset(panels, panel, channel) / sizeof(float),
      (size_t)winograd->plan->window.channels * panels_stride(panels, panel),
  };
}

static void transform_filter(const Winograd *winograd, size_t panel, Span channels, size_t row,
                             float *target) {
  const WinogradPlan *plan = winograd->plan;
  size_t count = span_size(channels) * panels_stride(&plan->panels, panel);
  winograd->transforms->filter(filter_piece(winograd, panel, channels.begin), count, row, target,
                               plan->piece_stride);
}

static void transform_whole_filter(const Winograd *winograd, float *target) {
  const WinogradPlan *plan = winograd->plan;
  for (size_t index = 0; index < plan->panels.count * WINOGRAD_SIDE; index++) {
    transform_filter(winograd, index / WINOGRAD_SIDE, (Span){0, (size_t)plan->window.channels},
                     index % WINOGRAD_SIDE, target + index * WINOGRAD_SIDE * plan->piece_stride);
  }
}

// The tiles from `first` up to `end` or the edge of the image.
static TileRow tile_row(const Window *window, size_t first, size_t end, Span channels) {
  size_t across = winograd_tiles_along(&window->width);
  size_t down = winograd_tiles_along(&window->height);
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
  Transformed inputs = {task->inputs, plan->input_stride, plan->channel_stride};
  for (size_t tile = task->tiles.begin; tile < task->tiles.end;) {
    TileRow row = tile_row(&plan->window, tile, task->tiles.end, channels);
    task->winograd->transforms->input(&plan->window, task->winograd->source, &row, inputs);
    inputs.data += row.count * inputs.tile_stride;
    tile += row.count;
  }
}

static FilterPiece next_piece(const Task *task, size_t panel, Span channels) {
  if (panel + 1 < task->panel_range.end) {
    return filter_piece(task->winograd, panel + 1, channels.begin);
  }
  if (channels.end < (size_t)task->winograd->plan->window.channels) {
    return filter_piece(task->winograd, task->panel_range.begin, channels.end);
  }
  return filter_piece(task->winograd, (panel + 1) % task->winograd->plan->panels.count, 0);
}

static void multiply_fused(const Task *task, size_t panel, Span channels, float *sums) {
  const WinogradPlan *plan = task->winograd->plan;
  FusedProduct product = {
      .inputs = {task->inputs, plan->input_stride, plan->channel_stride},
      .taps = filter_piece(task->winograd, panel, channels.begin),
      .ahead = next_piece(task, panel, channels),
      .sums = {sums, plan->sum_stride, panels_stride(&plan->panels, panel)},
      .tile_count = span_size(task->tiles),
      .channels = span_size(channels),
      .adds_to_sums = channels.begin > 0,
  };
  task->winograd->transforms->multiply_fused(&product);
}

static void multiply_positions(const Task *task, size_t panel, Span channels, float *sums) {
  const WinogradPlan *plan = task->winograd->plan;
  size_t stride = panels_stride(&plan->panels, panel);
  Strip strip = {
      .rows = span_size(task->tiles), .row_stride = plan->channel_stride, .depth_stride = 1};
  PanelProduct product = {
      .b_stride = stride,
      .depth = span_size(channels),
      .columns = stride,
      .c = sums,
      .c_row_stride = stride,
      .adds_to_c = channels.begin > 0,
  };
  size_t count = product.depth * stride;
  FilterPiece next = next_piece(task, panel, channels);
  for (size_t position = 0; position < WINOGRAD_POSITIONS; position++) {
    if (plan->schedule == WINOGRAD_WHOLE_FILTER) {
      product.b = task->piece + (panel * WINOGRAD_POSITIONS + position) * plan->piece_stride +
                  channels.begin * stride;
    } else {
      if (position % WINOGRAD_SIDE == 0) {
        transform_filter(task->winograd, panel, channels, position / WINOGRAD_SIDE, task->piece);
      }
      product.b = task->piece + position % WINOGRAD_SIDE * plan->piece_stride;
      // Each product fetches a quarter of a tap of the next piece.
      product.ahead = next.data + position / 4 * next.tap_stride + position % 4 * count / 4;
      product.ahead_size = count / 4 * sizeof(float);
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
      .inputs = winograd->scratch + (size_t)worker * plan->worker_size,
  };
  size_t panel_size = WINOGRAD_POSITIONS * plan->sum_stride;
  task.sums = task.inputs + WINOGRAD_POSITIONS * plan->input_stride;
  task.piece = task.sums + plan->live_panels * panel_size;
  if (plan->schedule == WINOGRAD_WHOLE_FILTER && !winograd->has_filter[worker]) {
    transform_whole_filter(winograd, task.piece);
    winograd->has_filter[worker] = true;
  }
  size_t all_channels = (size_t)plan->window.channels;
  for (size_t block = 0; block * plan->block_channels < all_channels; block++) {
    Span channels = span_block(all_channels, block, plan->block_channels);
    transform_inputs(&task, channels);
    for (size_t panel = task.panel_range.begin; panel < task.panel_range.end; panel++) {
      float *sums = task.sums + panel % plan->live_panels * panel_size;
      (plan->schedule == WINOGRAD_FUSED ? multiply_fused : multiply_positions)(&task, panel,
                                                                               channels, sums);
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
  parallel_for(plan->thread_count > 1 ? threads : NULL, plan->tile_parts * plan->panel_parts,
               run_task, &winograd);
  return !atomic_load_explicit(&winograd.is_poisoned, memory_order_relaxed);
}

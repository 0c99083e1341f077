// Running a Winograd convolution: the order of the transforms, and the products between them.
#include "kernels/winograd.h"

#include <stdatomic.h>

#include "kernels/winograd_products.h"

typedef struct Winograd {
  const WinogradPlan *plan;
  const WinogradTransforms *transforms;
  const WinogradProducts *products;
  const void *const *sources;
  const float *filter;
  float *target;
  Epilogue epilogue;
  float *scratch;
  atomic_bool is_poisoned;
  bool has_filter[THREAD_POOL_MAX_THREADS];
} Winograd;

// Some steps of the products' depth that lie in one plane of the window.
typedef struct Segment {
  size_t plane;
  Span channels;
} Segment;

// The longest segment that starts at `step` and stops by `end`.
static Segment segment_at(const WinogradPlan *plan, size_t step, size_t end) {
  size_t channels = (size_t)plan->window.channels;
  size_t channel = step % channels;
  return (Segment){step / channels, {channel, MIN(channels, channel + end - step)}};
}

static FilterPiece filter_piece(const Winograd *winograd, size_t panel, size_t step) {
  const WinogradPlan *plan = winograd->plan;
  Segment segment = segment_at(plan, step, step);
  size_t channels = (size_t)plan->window.channels;
  size_t side = (size_t)plan->window.width.size;
  size_t row = segment.plane * side * side * channels + segment.channels.begin;
  return (FilterPiece){
      .data = winograd->filter + panels_byte_offset(&plan->panels, panel, row) / sizeof(float),
      .tap_stride = channels * panels_stride(&plan->panels, panel),
      .side = side,
  };
}

static void transform_filter(const Winograd *winograd, size_t panel, Span depth, size_t row,
                             float *target) {
  const WinogradPlan *plan = winograd->plan;
  size_t stride = panels_stride(&plan->panels, panel);
  for (size_t step = depth.begin; step < depth.end;) {
    size_t count = span_size(segment_at(plan, step, depth.end).channels);
    winograd->transforms->filter(filter_piece(winograd, panel, step), count * stride, row,
                                 target + (step - depth.begin) * stride, plan->piece_stride);
    step += count;
  }
  for (size_t column = 0; winograd->products->arrange_weights && column < WINOGRAD_SIDE; column++) {
    winograd->products->arrange_weights(target + column * plan->piece_stride, span_size(depth),
                                        panels_columns(&plan->panels, panel));
  }
}

static void transform_whole_filter(const Winograd *winograd, float *target) {
  const WinogradPlan *plan = winograd->plan;
  for (size_t index = 0; index < plan->panels.count * WINOGRAD_SIDE; index++) {
    transform_filter(winograd, index / WINOGRAD_SIDE, (Span){0, plan->depth}, index % WINOGRAD_SIDE,
                     target + index * WINOGRAD_SIDE * plan->piece_stride);
  }
}

typedef struct Task {
  Winograd *winograd;
  Span tiles;
  Span panel_range;
  float *inputs;
  float *sums;
  float *piece;
} Task;

// Takes a segment's channels as far as they lie in one part of the source, and gives how many.
static size_t transform_segment(const Task *task, Segment segment, float *target) {
  const WinogradPlan *plan = task->winograd->plan;
  size_t part = 0;
  Span channels = segment.channels;
  for (; channels.begin >= plan->parts.channels[part]; part++) {
    channels.begin -= plan->parts.channels[part];
    channels.end -= plan->parts.channels[part];
  }
  channels.end = MIN(channels.end, plan->parts.channels[part]);
  Window window = plan->window;
  window.channels = (int64_t)plan->parts.channels[part];
  Transformed inputs = {target, plan->input_stride, plan->tile_stride};
  for (size_t tile = task->tiles.begin; tile < task->tiles.end;) {
    TileRow row = winograd_tile_row(&window, tile, task->tiles.end, channels);
    row.z = window_position(&window.depth, row.z, (int64_t)segment.plane);
    task->winograd->transforms->input(&window, task->winograd->sources[part], &row, inputs);
    inputs.data += row.count * inputs.tile_stride;
    tile += row.count;
  }
  return span_size(channels);
}

// Each segment overwrites the unused lanes of the one before.
static void transform_inputs(const Task *task, Span depth) {
  for (size_t step = depth.begin; step < depth.end;) {
    Segment segment = segment_at(task->winograd->plan, step, depth.end);
    step += transform_segment(task, segment, task->inputs + (step - depth.begin));
  }
}

static FilterPiece next_piece(const Task *task, size_t panel, Span depth) {
  if (panel + 1 < task->panel_range.end) {
    return filter_piece(task->winograd, panel + 1, depth.begin);
  }
  if (depth.end < task->winograd->plan->depth) {
    return filter_piece(task->winograd, task->panel_range.begin, depth.end);
  }
  return filter_piece(task->winograd, (panel + 1) % task->winograd->plan->panels.count, 0);
}

static void multiply_fused(const Task *task, size_t panel, Span depth, float *sums) {
  const WinogradPlan *plan = task->winograd->plan;
  FusedProduct product = {
      .inputs = {task->inputs, plan->input_stride, plan->tile_stride},
      .taps = filter_piece(task->winograd, panel, depth.begin),
      .ahead = next_piece(task, panel, depth),
      .sums = {sums, plan->sum_stride, panels_stride(&plan->panels, panel)},
      .tile_count = span_size(task->tiles),
      .channels = span_size(depth),
      .adds_to_sums = depth.begin > 0,
  };
  task->winograd->transforms->multiply_fused(&product);
}

static void look_at_filter(const Task *task, size_t panel, Span depth, Lookahead *ahead) {
  FilterPiece next = next_piece(task, panel, depth);
  size_t count = span_size(depth) * panels_stride(&task->winograd->plan->panels, panel);
  for (size_t tap = 0; tap < next.side * next.side; tap++) {
    lookahead_add(ahead, next.data + tap * next.tap_stride, count);
  }
}

// The lines of a part of the source that the next task reads. It has most of the first ones, and
// all planes but the last, in common with earlier tasks.
static void look_at_source(const Task *task, size_t part, Lookahead *ahead) {
  const WinogradPlan *plan = task->winograd->plan;
  const Window *window = &plan->window;
  int64_t channels = (int64_t)plan->parts.channels[part];
  int64_t outputs = winograd_outputs(window->width.size);
  size_t end = MIN(task->tiles.end + span_size(task->tiles), plan->tile_count);
  for (size_t tile = task->tiles.end; tile < end;) {
    TileRow row = winograd_tile_row(window, tile, end, (Span){0});
    int64_t z = window_position(&window->depth, row.z, window->depth.size - 1);
    int64_t y = window_position(&window->height, row.y, 0);
    WindowRange lines = window_range_within(y, 1, WINOGRAD_SIDE, window->height.input);
    int64_t x = window_position(&window->width, row.x, 0);
    WindowRange pixels = window_range_within(
        x, 1, (int64_t)row.count * outputs + window->width.size - 1, window->width.input);
    lines.begin = row.y > 0 ? MAX(lines.begin, WINOGRAD_SIDE - outputs) : lines.begin;
    bool exists = window_is_inside(&window->depth, z) && pixels.begin < pixels.end;
    int64_t first_line = (row.image * window->depth.input + z) * window->height.input + y;
    for (int64_t line = lines.begin; exists && line < lines.end; line++) {
      int64_t pixel = (first_line + line) * window->width.input + x + pixels.begin;
      lookahead_add(ahead, (const float *)task->winograd->sources[part] + pixel * channels,
                    (size_t)(window_range_size(pixels) * channels));
    }
    tile += row.count;
  }
}

// Gives the lines to fetch at each position.
static size_t look_ahead(const Task *task, size_t panel, Span depth, Lookahead *ahead) {
  const WinogradPlan *plan = task->winograd->plan;
  lookahead_clear(ahead);
  if (plan->schedule == WINOGRAD_PIECES) {
    look_at_filter(task, panel, depth, ahead);
  } else if (plan->fetches_source && depth.end == plan->depth &&
             panel + 1 == task->panel_range.end) {
    for (size_t part = 0; part < plan->parts.count; part++) {
      look_at_source(task, part, ahead);
    }
  }
  return DIVIDE_UP(ahead->size / MEMORY_ALIGNMENT + ahead->run_count, WINOGRAD_POSITIONS);
}

static void multiply_positions(const Task *task, size_t panel, Span depth, float *sums) {
  const WinogradPlan *plan = task->winograd->plan;
  size_t stride = panels_stride(&plan->panels, panel);
  bool has_filter = plan->schedule == WINOGRAD_WHOLE_FILTER;
  Lookahead ahead;
  PositionProducts products = {
      .inputs = {task->inputs, plan->input_stride, plan->tile_stride},
      .weights = {task->piece, plan->piece_stride, stride},
      .sums = {sums, plan->sum_stride, stride},
      .position_count = has_filter ? WINOGRAD_POSITIONS : WINOGRAD_SIDE,
      .rows = span_size(task->tiles),
      .columns = panels_columns(&plan->panels, panel),
      .depth = span_size(depth),
      .adds_to_sums = depth.begin > 0,
      .ahead = &ahead,
      .lines_ahead = look_ahead(task, panel, depth, &ahead),
  };
  if (has_filter) {
    products.weights.data += panel * WINOGRAD_POSITIONS * plan->piece_stride + depth.begin * stride;
    task->winograd->products->multiply(&products);
    return;
  }
  for (size_t row = 0; row < WINOGRAD_SIDE; row++) {
    transform_filter(task->winograd, panel, depth, row, task->piece);
    task->winograd->products->multiply(&products);
    products.inputs.data += WINOGRAD_SIDE * plan->input_stride;
    products.sums.data += WINOGRAD_SIDE * plan->sum_stride;
  }
}

static void finish_tiles(const Winograd *winograd, const TileRow *row) {
  const Window *window = &winograd->plan->window;
  size_t stride = winograd->plan->panels.columns;
  int64_t outputs = winograd_outputs(window->width.size);
  int64_t plane = row->image * window->depth.output + row->z;
  size_t pixels = MIN(row->count * (size_t)outputs, (size_t)(window->width.output - row->x));
  for (int64_t y = row->y; y < MIN(row->y + outputs, window->height.output); y++) {
    int64_t pixel = (plane * window->height.output + y) * window->width.output + row->x;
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
    TileRow row = winograd_tile_row(&plan->window, tile, task->tiles.end, columns);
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
  for (size_t block = 0; block * plan->block_depth < plan->depth; block++) {
    Span depth = span_block(plan->depth, block, plan->block_depth);
    transform_inputs(&task, depth);
    for (size_t panel = task.panel_range.begin; panel < task.panel_range.end; panel++) {
      float *sums = task.sums + panel % plan->live_panels * panel_size;
      (plan->schedule == WINOGRAD_FUSED ? multiply_fused : multiply_positions)(&task, panel, depth,
                                                                               sums);
      if (depth.end == plan->depth) {
        transform_outputs(&task, panel, sums);
      }
    }
  }
}

bool winograd_run(const WinogradPlan *plan, ThreadPool *threads, const void *const *sources,
                  const float *packed_filter, float *target, const Epilogue *epilogue,
                  void *scratch) {
  Winograd winograd = {
      .plan = plan,
      .transforms = SIMD_SELECT(winograd_transforms),
      .products = SIMD_SELECT(winograd_products),
      .sources = sources,
      .filter = packed_filter,
      .epilogue = epilogue ? *epilogue : EPILOGUE_NONE,
      .scratch = scratch,
  };
  winograd.target = target;
  parallel_for(plan->thread_count > 1 ? threads : NULL, plan->tile_parts * plan->panel_parts,
               run_task, &winograd);
  return !atomic_load_explicit(&winograd.is_poisoned, memory_order_relaxed);
}

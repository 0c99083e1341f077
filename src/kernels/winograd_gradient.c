// Running a filter's gradient by Winograd's method.
#include "kernels/winograd_gradient.h"

#include <stdatomic.h>

#include "kernels/winograd_products.h"

typedef struct Gradient {
  const WinogradGradientPlan *plan;
  const WinogradTransforms *transforms;
  const float *input;
  Window output_window;
  const float *output_gradient;
  FilterShares shares;
  float *scratch;
  atomic_bool is_poisoned;
} Gradient;

typedef struct Task {
  const Gradient *gradient;
  Span channels;
  Span columns;
  Transformed inputs;
  Transformed outputs;
  Transformed sums;
} Task;

// One whose input is the image of the outputs.
static Window window_over_outputs(const WinogradGradientPlan *plan) {
  Window window = plan->window;
  window.channels = (int64_t)plan->panels.columns;
  for (int index = 0; index < WINDOW_MAX_RANK; index++) {
    window.axes[index].input = window.axes[index].output;
    window.axes[index].pad_before = 0;
  }
  return window;
}

static void transform_tiles(const Task *task, Span tiles) {
  const Gradient *gradient = task->gradient;
  const Window *window = &gradient->plan->window;
  Transformed inputs = task->inputs;
  Transformed outputs = task->outputs;
  for (size_t tile = tiles.begin; tile < tiles.end;) {
    TileRow row = winograd_tile_row(window, tile, tiles.end, task->columns);
    gradient->transforms->output_gradient(&gradient->output_window, gradient->output_gradient, &row,
                                          outputs);
    row.z = window_position(&window->depth, row.z, 0);
    row.first_channel = task->channels.begin;
    row.channels = span_size(task->channels);
    gradient->transforms->input(window, gradient->input, &row, inputs);
    inputs.data += row.count * inputs.tile_stride;
    outputs.data += row.count * outputs.tile_stride;
    tile += row.count;
  }
}

static void multiply_positions(const Task *task, size_t tile_count, bool is_first) {
  Lookahead ahead;
  lookahead_clear(&ahead);
  PositionProducts products = {
      .inputs = task->inputs,
      .weights = task->outputs,
      .sums = task->sums,
      .position_count = WINOGRAD_POSITIONS,
      .rows = span_size(task->channels),
      .columns = span_size(task->columns),
      .depth = tile_count,
      .is_transposed = true,
      .adds_to_sums = !is_first,
      .ahead = &ahead,
  };
  SIMD_SELECT(winograd_products)->multiply(&products);
}

static bool transform_sums(const Task *task, float *filter) {
  const WinogradGradientPlan *plan = task->gradient->plan;
  size_t columns = plan->panels.columns;
  FilterBlock block = {
      .side = (size_t)plan->window.width.size,
      .tap_stride = (size_t)plan->window.channels * columns,
      .row_stride = columns,
      .rows = span_size(task->channels),
      .columns = span_size(task->columns),
  };
  block.data = filter + task->channels.begin * columns + task->columns.begin;
  return task->gradient->transforms->filter_gradient(task->sums, &block);
}

static size_t count_channel_blocks(const WinogradGradientPlan *plan) {
  return DIVIDE_UP((size_t)plan->window.channels, plan->block_channels);
}

static void run_task(void *context, size_t index, int worker) {
  Gradient *gradient = context;
  const WinogradGradientPlan *plan = gradient->plan;
  size_t panel = index % plan->panels.count;
  size_t channel_block = index / plan->panels.count % count_channel_blocks(plan);
  size_t part = index / plan->panels.count / count_channel_blocks(plan);
  size_t stride = panels_stride(&plan->panels, panel);
  float *inputs = gradient->scratch + (size_t)worker * plan->worker_size;
  float *outputs = inputs + WINOGRAD_POSITIONS * plan->input_stride;
  Task task = {
      .gradient = gradient,
      .channels = span_block((size_t)plan->window.channels, channel_block, plan->block_channels),
      .columns = span_block(plan->panels.columns, panel, plan->panels.width),
      .inputs = {inputs, plan->input_stride, plan->block_channels},
      .outputs = {outputs, plan->gradient_stride, stride},
      .sums = {outputs + WINOGRAD_POSITIONS * plan->gradient_stride, plan->sum_stride, stride},
  };
  Span tiles = span_part(plan->tile_count, part, plan->tile_parts);
  for (size_t tile = tiles.begin; tile < tiles.end; tile += plan->block_tiles) {
    Span block = {tile, MIN(tile + plan->block_tiles, tiles.end)};
    transform_tiles(&task, block);
    multiply_positions(&task, span_size(block), tile == tiles.begin);
  }
  if (!transform_sums(&task, filter_share(gradient->shares, part))) {
    atomic_store_explicit(&gradient->is_poisoned, true, memory_order_relaxed);
  }
}

bool winograd_gradient_run(const WinogradGradientPlan *plan, ThreadPool *threads,
                           const float *input, const float *output_gradient, FilterShares shares,
                           void *scratch) {
  Gradient gradient = {
      .plan = plan,
      .transforms = SIMD_SELECT(winograd_transforms),
      .input = input,
      .output_window = window_over_outputs(plan),
      .output_gradient = output_gradient,
      .shares = shares,
      .scratch = scratch,
  };
  size_t task_count = plan->panels.count * count_channel_blocks(plan) * plan->tile_parts;
  parallel_for(plan->thread_count > 1 ? threads : NULL, task_count, run_task, &gradient);
  return !atomic_load_explicit(&gradient.is_poisoned, memory_order_relaxed);
}

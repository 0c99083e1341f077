// The filter's gradient, as the product of the transposed patches with the outputs' gradient.
#include "kernels/convolution_gradient.h"

#include <string.h>

#include "base/memory.h"
#include "kernels/combine.h"
#include "kernels/convolution_sliding.h"
#include "kernels/patches.h"

enum {
  // The tiles walk down the columns of the gathered patches, so those should fit the L1 cache.
  BLOCK_ELEMENTS = 8192,
  MOST_BLOCK_ROWS = 288,
  // Fewer pixels would not repay loading and storing the sums, and more repay nothing further.
  LEAST_BLOCK_PIXELS = 64,
  MOST_BLOCK_PIXELS = 256,
  // A shorter run would not fill a tile, so its neighbours are gathered beside it.
  LEAST_RUN_IN_PLACE = 3,
};

static size_t pixel_count(const ConvolutionShape *shape) {
  return (size_t)(shape->window.batch * window_output_pixels(&shape->window));
}

static Patches patches_of(const ConvolutionShape *shape) {
  size_t channels = (size_t)(shape->window.channels / shape->groups);
  return patches_for(&shape->window, dtype_size(shape->dtype), channels, MOST_BLOCK_ROWS);
}

// Never a multiple of two cache lines, which would crowd a column into few cache sets.
static size_t gathered_stride(const FilterGradientPlan *plan) {
  size_t line = MEMORY_ALIGNMENT / dtype_size(plan->shape.dtype);
  return plan->block_rows % (2 * line) == 0 ? plan->block_rows + line : plan->block_rows;
}

static size_t gathered_size(const FilterGradientPlan *plan) {
  size_t count = plan->block_pixels * gathered_stride(plan);
  return ROUND_UP(count * dtype_size(plan->shape.dtype), MEMORY_ALIGNMENT);
}

static size_t filter_count(const ConvolutionShape *shape) {
  int64_t rows = window_taps(&shape->window) * (shape->window.channels / shape->groups);
  return (size_t)(rows * shape->output_channels);
}

// The tiles can walk through the pixels of a padded image where they lie, if those are close.
static void choose_reading(const Patches *patches, FilterGradientPlan *plan) {
  const Window *window = &plan->shape.window;
  size_t step = (size_t)window->width.stride * (size_t)window->channels * patches->element_size;
  bool suits = patches->block_length >= LEAST_RUN_IN_PLACE && step <= GEMM_NEAR_STRIDE &&
               window->width.output >= LEAST_RUN_IN_PLACE &&
               window->width.output <= MOST_BLOCK_PIXELS;
  bool may_slide = sliding_suits_gradient(&plan->shape);
  staging_plan(&plan->shape, suits || may_slide || patches->block_length < LEAST_RUN_IN_PLACE,
               &plan->staging);
  plan->slides = may_slide && window_has_no_padding(window);
  plan->reads_in_place = suits && window_has_no_padding(window);
  if (plan->reads_in_place) {
    size_t width = (size_t)window->width.output;
    plan->block_pixels = MOST_BLOCK_PIXELS / width * width;
  }
}

void filter_gradient_plan(const ConvolutionShape *shape, const ThreadPool *threads,
                          FilterGradientPlan *plan) {
  size_t size = dtype_size(shape->dtype);
  size_t pixels = pixel_count(shape);
  Patches patches = patches_of(shape);
  *plan = (FilterGradientPlan){
      .shape = *shape,
      .panels = panels_for(shape->dtype, pixels, (size_t)(shape->output_channels / shape->groups)),
      .block_rows = patches.block_runs * patches.block_length,
      .share_size = ROUND_UP(filter_count(shape) * size, MEMORY_ALIGNMENT),
  };
  plan->block_pixels =
      MIN(MAX(BLOCK_ELEMENTS / plan->block_rows, LEAST_BLOCK_PIXELS), MOST_BLOCK_PIXELS);
  if (pixels > 0) {
    choose_reading(&patches, plan);
  }

  double products = (double)pixels * (double)filter_count(shape);
  size_t tasks = parallel_task_count(threads, gemm_tiles_nanoseconds(plan->panels.tiles, products));
  size_t thread_count = MIN(tasks, (size_t)thread_pool_size(threads));
  size_t blocks = plan->slides ? 1 : patches.block_count * (size_t)shape->groups;
  plan->is_parallel = tasks > 1;
  plan->pixel_parts = gemm_balancing_parts(blocks, thread_count);

  plan->worker_size = gathered_size(plan) +
                      ROUND_UP(plan->block_pixels * plan->panels.width * size, MEMORY_ALIGNMENT);
  plan->scratch_size = plan->staging.size + (plan->pixel_parts - 1) * plan->share_size +
                       (size_t)thread_pool_size(threads) * plan->worker_size;

  plan->uses_winograd = !plan->slides && shape->dtype == DTYPE_FLOAT32 && shape->groups == 1 &&
                        pixels > 0 &&
                        winograd_gradient_plan(&shape->window, (size_t)shape->output_channels,
                                               threads, &plan->winograd);
  if (plan->uses_winograd) {
    size_t shares_size = (plan->winograd.tile_parts - 1) * plan->share_size;
    plan->scratch_size = MAX(plan->scratch_size, plan->winograd.scratch_size + shares_size);
  }
}

typedef struct Gradient {
  const FilterGradientPlan *plan;
  Patches patches;
  const char *input;
  const char *output_gradient;
  FilterShares shares;
  char *scratch;
} Gradient;

static void gather_pixels(const Gradient *gradient, const PatchBlock *block, size_t group,
                          Span pixels, char *target) {
  const Patches *patches = &gradient->patches;
  const char *source = gradient->input + group * patches->channels * patches->element_size;
  size_t stride = gathered_stride(gradient->plan);
  PatchLine line = patches_before_rows(patches->window, pixels);
  while (patches_next_line(patches->window, &line)) {
    SIMD_SELECT(patch_gathering)->gather(patches, block, &line, source, target, stride);
    target += (size_t)(line.x.end - line.x.begin) * stride * patches->element_size;
  }
}

// Each run of the patches is a strip of rows, and each line of pixels a run of its depth.
typedef struct StripsInPlace {
  Strip strips[MOST_BLOCK_ROWS / LEAST_RUN_IN_PLACE];
  size_t line_offsets[MOST_BLOCK_PIXELS / LEAST_RUN_IN_PLACE];
} StripsInPlace;

static size_t list_strips(const Gradient *gradient, const PatchBlock *block, size_t group,
                          Span pixels, StripsInPlace *list) {
  const Patches *patches = &gradient->patches;
  const Window *window = patches->window;
  size_t line_count = 0;
  for (PatchLine line = patches_before_rows(window, pixels); patches_next_line(window, &line);) {
    list->line_offsets[line_count++] = patches_pixel_offset(
        window, line.image, line.z * window->depth.stride, line.y * window->height.stride, 0);
  }
  size_t run_offsets[COUNT_OF(list->strips)];
  patches_run_offsets(patches, block, run_offsets);
  for (size_t run = 0; run < span_size(block->runs); run++) {
    size_t row = block->depth.begin + run * patches->run_length;
    list->strips[run] = (Strip){
        .a = gradient->input +
             (group * patches->channels + run_offsets[run]) * patches->element_size,
        .rows = span_size(block->within),
        .row_stride = 1,
        .depth_stride = (size_t)window->width.stride * (size_t)window->channels,
        .run_offsets = list->line_offsets,
        .run_count = line_count,
        .c_offset = row * (size_t)gradient->plan->shape.output_channels,
        .may_round_rows_apart = true,
    };
  }
  return span_size(block->runs);
}

static void run_task(void *context, size_t task, int worker) {
  const Gradient *gradient = context;
  const FilterGradientPlan *plan = gradient->plan;
  size_t size = gradient->patches.element_size;
  size_t channels = (size_t)plan->shape.output_channels;
  size_t block_count = gradient->patches.block_count;
  PatchBlock block = patches_block(&gradient->patches, task % block_count);
  size_t group = task / block_count % (size_t)plan->shape.groups;
  size_t part = task / block_count / (size_t)plan->shape.groups;
  char *gathered = gradient->scratch + (size_t)worker * plan->worker_size;
  Strip strip = {
      .a = gathered,
      .rows = span_size(block.depth),
      .row_stride = 1,
      .depth_stride = gathered_stride(plan),
      .c_offset = block.depth.begin * channels,
  };
  GemmBlock product = {
      .panels = &plan->panels,
      .strips = &strip,
      .strip_count = 1,
      .columns = {0, plan->panels.columns},
      .is_first = true,
      .b = {gradient->output_gradient + group * plan->panels.columns * size, channels, 1},
      .reads_b_in_place = channels * size <= GEMM_NEAR_STRIDE,
      .panel_scratch = gathered + gathered_size(plan),
      .c = filter_share(gradient->shares, part),
      .c_row_stride = channels,
      .first_column = group * plan->panels.columns,
  };
  size_t width = (size_t)plan->shape.window.width.output;
  Span pixels = span_part_in_units(plan->panels.depth, plan->reads_in_place ? width : 1, part,
                                   plan->pixel_parts);
  StripsInPlace list;
  for (size_t pixel = pixels.begin; product.is_first || pixel < pixels.end;
       pixel += plan->block_pixels) {
    product.depth = (Span){pixel, MIN(pixel + plan->block_pixels, pixels.end)};
    if (plan->reads_in_place && pixel < pixels.end) {
      product.strips = list.strips;
      product.strip_count = list_strips(gradient, &block, group, product.depth, &list);
    } else {
      gather_pixels(gradient, &block, group, product.depth, gathered);
    }
    gemm_block_multiply(&product);
    product.is_first = false;
  }
}

static void slide_part(void *context, size_t part, int worker) {
  (void)worker;
  const Gradient *gradient = context;
  const ConvolutionShape *shape = &gradient->plan->shape;
  SlidingGradient sliding = {shape, (const float *)gradient->input,
                             (const float *)gradient->output_gradient,
                             filter_share(gradient->shares, part)};
  memset(sliding.filter_gradient, 0, filter_count(shape) * sizeof(float));
  Span lines = span_part(sliding_line_count(&shape->window), part, gradient->plan->pixel_parts);
  SIMD_SELECT(sliding_kernels)->add_filter_gradient(&sliding, lines);
}

static void add_shares(const ConvolutionShape *shape, FilterShares shares, size_t count) {
  for (size_t part = 1; part < count; part++) {
    combine_find(COMBINE_ADD, shape->dtype)(shares.first, filter_share(shares, part),
                                            filter_count(shape));
  }
}

void filter_gradient_run(const FilterGradientPlan *plan, ThreadPool *threads, const void *input,
                         const void *output_gradient, void *filter_gradient, void *scratch) {
  const ConvolutionShape *shape = &plan->shape;
  if (pixel_count(shape) == 0) {
    memset(filter_gradient, 0, filter_count(shape) * dtype_size(shape->dtype));
    return;
  }
  if (plan->uses_winograd) {
    FilterShares shares = {filter_gradient, (char *)scratch + plan->winograd.scratch_size,
                           plan->share_size};
    if (winograd_gradient_run(&plan->winograd, threads, input, output_gradient, shares, scratch)) {
      add_shares(shape, shares, plan->winograd.tile_parts);
      return;
    }
  }
  if (plan->staging.size > 0) {
    staging_run(&plan->staging, threads, &input, scratch);
    input = scratch;
    scratch = (char *)scratch + plan->staging.size;
  }
  Gradient gradient = {
      .plan = plan,
      .patches = patches_of(shape),
      .input = input,
      .output_gradient = output_gradient,
      .shares = {filter_gradient, scratch, plan->share_size},
      .scratch = (char *)scratch + (plan->pixel_parts - 1) * plan->share_size,
  };
  size_t task_count = gradient.patches.block_count * (size_t)shape->groups * plan->pixel_parts;
  parallel_for(plan->is_parallel ? threads : NULL, plan->slides ? plan->pixel_parts : task_count,
               plan->slides ? slide_part : run_task, &gradient);
  add_shares(shape, gradient.shares, plan->pixel_parts);
}

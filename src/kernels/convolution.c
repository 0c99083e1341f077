// Convolutions as products of patches with a packed filter.
#include "kernels/convolution.h"

#include "base/memory.h"
#include "kernels/convolution_head.h"
#include "kernels/convolution_sliding.h"
#include "kernels/patches.h"

enum {
  // Patches that touch padding are gathered along with their neighbours, to fill a tile.
  LEAST_GATHERED_ROWS = 8,
  // A shorter strip wastes more in short tiles than gathering it would cost.
  LEAST_ROWS_IN_PLACE = 16,
  // The runs of so few channels are too short to gather quickly at each border. With one channel,
  // padding first made a 3x3x3 window twice as fast.
  MOST_PADDED_CHANNELS = 2,
};

// Strips run along the width, so that should not be an axis of one pixel.
static void move_unit_axes_first(Window *window) {
  int next = WINDOW_MAX_RANK - 1;
  for (int index = next; index >= 0; index--) {
    WindowAxis axis = window->axes[index];
    window->axes[index] = WINDOW_UNIT_AXIS;
    if (!window_axis_is_unit(&axis)) {
      window->axes[next--] = axis;
    }
  }
}

static size_t phase_rows(const Phase *phase) {
  return (size_t)(phase->window.batch * window_output_pixels(&phase->window));
}

// Whether the patches are simply the source's pixels, and their products adjacent.
static bool is_pointwise(const Phase *phase) {
  bool is_plain = true;
  size_t stride = phase->target_strides[WINDOW_MAX_RANK - 1];
  for (int index = WINDOW_MAX_RANK - 1; index >= 0; index--) {
    const WindowAxis *axis = &phase->window.axes[index];
    is_plain = is_plain && axis->size == 1 && axis->stride == 1 && axis->pad_before == 0 &&
               axis->input == axis->output && phase->target_strides[index] == stride;
    stride *= (size_t)axis->output;
  }
  return is_plain && phase->target_image_stride == stride;
}

// A thread's scratch memory holds gathered patches, strips and run offsets, in that order.
static size_t gathered_size(const ConvolutionPlan *plan) {
  size_t count = plan->blocking.block_rows * plan->blocking.block_depth;
  return ROUND_UP(count * plan->panels.tiles->element_size, MEMORY_ALIGNMENT);
}

static void plan_products(const ThreadPool *threads, ConvolutionPlan *plan) {
  Phase phase = convolution_phase(&plan->shape, 0);
  GemmWork work = {
      .rows = phase_rows(&phase), .matrix_count = 1, .repeats = (size_t)plan->shape.groups};
  plan->blocking = gemm_blocking_choose(&plan->panels, work, threads);
  plan->worker_scratch_size =
      ROUND_UP(gathered_size(plan) + plan->blocking.block_rows * sizeof(Strip) +
                   plan->blocking.block_depth * sizeof(size_t),
               MEMORY_ALIGNMENT);
  size_t workers = plan->blocking.task_count > 1 ? (size_t)thread_pool_size(threads) : 1;
  plan->scratch_size = plan->staging.size + workers * plan->worker_scratch_size;
}

static void start_plan(const ConvolutionShape *shape, ConvolutionPlan *plan) {
  *plan = (ConvolutionPlan){.shape = *shape, .panels = convolution_filter_panels(shape)};
  move_unit_axes_first(&plan->shape.window);
}

void convolution_plan(const ConvolutionShape *shape, const ThreadPool *threads,
                      ConvolutionPlan *plan) {
  start_plan(shape, plan);
  Phase phase = convolution_phase(&plan->shape, 0);
  bool is_plain = shape->groups == 1 && convolution_phase_count(&plan->shape) == 1 &&
                  window_taps(&phase.window) == window_taps(&shape->window);
  bool may_slide = sliding_suits(&plan->shape);
  plan->uses_winograd =
      shape->dtype == DTYPE_FLOAT32 && is_plain && !may_slide &&
      winograd_plan(&phase.window, &shape->parts, &plan->panels, threads, &plan->winograd);
  bool may_pad = !shape->is_transposed && shape->window.channels <= MOST_PADDED_CHANNELS;
  staging_plan(&plan->shape, may_pad || may_slide, &plan->staging);
  plan->slides = may_slide && window_has_no_padding(&plan->shape.window);
  plan_products(threads, plan);
  plan->is_head = is_plain && !shape->is_transposed && is_pointwise(&phase) &&
                  head_suits(&plan->panels, phase_rows(&phase) / plan->blocking.task_count);
  if (plan->uses_winograd) {
    plan->scratch_size = MAX(plan->scratch_size, plan->winograd.scratch_size);
  }
}

void convolution_plan_parts(const ConvolutionShape *shape, ConvolutionPlan *plan) {
  start_plan(shape, plan);
  plan_products(NULL, plan);
}

typedef struct Convolution {
  const ConvolutionPlan *plan;
  const char *source;
  const FilterHeader *filter;
  void *target;
  const Epilogue *epilogue;
  char *scratch;
} Convolution;

// One group of one phase, and the strips that are being listed for a block of it.
typedef struct Pass {
  const Phase *phase;
  Patches patches;
  const char *source; // At the group's first channel.
  GemmBlock product;

  PatchBlock block;
  Strip *strips;
  size_t *run_offsets;
  char *gathered; // Where the next patch goes.
  bool follows_gathered;
} Pass;

static size_t target_offset(const Phase *phase, const PatchLine *line, int64_t x) {
  return phase->target_offset + (size_t)line->image * phase->target_image_stride +
         (size_t)line->z * phase->target_strides[0] + (size_t)line->y * phase->target_strides[1] +
         (size_t)x * phase->target_strides[2];
}

static void add_gathered(Pass *pass, PatchLine line, WindowRange x) {
  if (x.begin == x.end) {
    return;
  }
  line.x = x;
  size_t rows = (size_t)(x.end - x.begin);
  size_t depth = span_size(pass->block.depth);
  size_t offset = target_offset(pass->phase, &line, x.begin);
  SIMD_SELECT(patch_gathering)
      ->gather(&pass->patches, &pass->block, &line, pass->source, pass->gathered, depth);
  Strip *next = pass->strips + pass->product.strip_count;
  if (pass->follows_gathered &&
      next[-1].c_offset + next[-1].rows * pass->product.c_row_stride == offset) {
    next[-1].rows += rows;
  } else {
    pass->product.strip_count++;
    *next = (Strip){.a = pass->gathered,
                    .rows = rows,
                    .row_stride = depth,
                    .depth_stride = 1,
                    .c_offset = offset};
  }
  pass->gathered += rows * depth * pass->patches.element_size;
  pass->follows_gathered = true;
}

static void add_in_place(Pass *pass, const PatchLine *line, int64_t x, size_t rows) {
  const Window *window = &pass->phase->window;
  size_t offset = patches_pixel_offset(
      window, line->image, window_position(&window->depth, line->z, 0),
      window_position(&window->height, line->y, 0), window_position(&window->width, x, 0));
  if (pass->product.strip_count == 0 || pass->follows_gathered) {
    patches_run_offsets(&pass->patches, &pass->block, pass->run_offsets);
  }
  pass->strips[pass->product.strip_count++] = (Strip){
      .a = pass->source + offset * pass->patches.element_size,
      .rows = rows,
      .row_stride = (size_t)window->width.stride * (size_t)window->channels,
      .depth_stride = 1,
      .run_offsets = pass->run_offsets,
      .run_count = span_size(pass->block.runs),
      .c_offset = target_offset(pass->phase, line, x),
  };
  pass->follows_gathered = false;
}

// The outputs of a line whose patches are best read in place. The range may be inverted.
static WindowRange inner_outputs(const WindowAxis *axis) {
  int64_t begin = window_inside_outputs(axis, 0).begin;
  int64_t end = window_inside_outputs(axis, axis->size - 1).end;
  return (WindowRange){
      begin > 0 ? MAX(begin, LEAST_GATHERED_ROWS) : 0,
      end < axis->output ? MIN(end, axis->output - LEAST_GATHERED_ROWS) : end,
  };
}

static void list_strips(Pass *pass, Span rows) {
  const Window *window = &pass->phase->window;
  pass->product.strip_count = 0;
  pass->follows_gathered = false;
  bool has_depth = span_size(pass->block.depth) > 0;
  PatchLine line = patches_before_rows(window, rows);
  if (has_depth && is_pointwise(pass->phase)) {
    add_in_place(pass, &line, line.x.end, span_size(rows));
    return;
  }
  WindowRange inner = inner_outputs(&window->width);
  while (patches_next_line(window, &line)) {
    int64_t begin = MAX(inner.begin, line.x.begin);
    int64_t end = MIN(inner.end, line.x.end);
    if (has_depth && end - begin >= LEAST_ROWS_IN_PLACE &&
        window_reads_no_padding(&window->depth, line.z, 1) &&
        window_reads_no_padding(&window->height, line.y, 1)) {
      add_gathered(pass, line, (WindowRange){line.x.begin, begin});
      add_in_place(pass, &line, begin, (size_t)(end - begin));
      add_gathered(pass, line, (WindowRange){end, line.x.end});
    } else {
      add_gathered(pass, line, line.x);
    }
  }
}

static void multiply_patches(Pass *pass, Span rows) {
  char *gathered = pass->gathered;
  size_t first_step = pass->phase->first_tap * pass->patches.channels;
  for (size_t index = 0; index < pass->patches.block_count; index++) {
    pass->block = patches_block(&pass->patches, index);
    pass->gathered = gathered;
    list_strips(pass, rows);
    Span depth = pass->block.depth;
    pass->product.depth = (Span){first_step + depth.begin, first_step + depth.end};
    pass->product.is_first = index == 0;
    pass->product.is_last = index + 1 == pass->patches.block_count;
    gemm_block_multiply(&pass->product);
  }
}

// The slow way, a pixel and a tap at a time, which never multiplies padding.
static void multiply_inside_taps(Pass *pass, size_t row) {
  const Window *window = &pass->phase->window;
  PatchLine line = patches_before_rows(window, (Span){row, row + 1});
  GemmBlock *product = &pass->product;
  pass->strips[0] = (Strip){.a = pass->gathered,
                            .rows = 1,
                            .depth_stride = 1,
                            .c_offset = target_offset(pass->phase, &line, line.x.end)};
  product->strip_count = 1;
  product->is_first = true;
  for (int64_t tap = 0; tap < window_taps(window); tap++) {
    size_t offset = 0;
    if (patches_locate_tap(window, row, tap, &offset)) {
      size_t step = (pass->phase->first_tap + (size_t)tap) * pass->patches.channels;
      pass->strips[0].a = pass->source + offset * pass->patches.element_size;
      product->depth = (Span){step, step + pass->patches.channels};
      gemm_block_multiply(product);
      product->is_first = false;
    }
  }
  product->depth = (Span){0, 0};
  product->is_last = true;
  gemm_block_multiply(product);
  product->is_last = false;
}

static void convolve_rows(const Convolution *convolution, const Phase *phase, Span rows,
                          Span columns, char *scratch) {
  const ConvolutionPlan *plan = convolution->plan;
  size_t size = plan->panels.tiles->element_size;
  size_t channels = convolution_group_channels(&plan->shape);
  Patches patches = patches_for(&phase->window, size, channels, plan->blocking.block_depth);
  Strip *strips = (Strip *)(scratch + gathered_size(plan));
  for (size_t group = 0; group < (size_t)plan->shape.groups; group++) {
    Pass pass = {
        .phase = phase,
        .patches = patches,
        .source = convolution->source + group * channels * size,
        .strips = strips,
        .run_offsets = (size_t *)(strips + plan->blocking.block_rows),
        .gathered = scratch,
    };
    pass.product = (GemmBlock){
        .panels = &plan->panels,
        .strips = strips,
        .columns = columns,
        .packed_b = (const char *)convolution_packed_panels(convolution->filter) +
                    group * panels_byte_size(&plan->panels),
        .c = convolution->target,
        .c_row_stride = phase->target_strides[WINDOW_MAX_RANK - 1],
        .first_column = group * plan->panels.columns,
        .epilogue = convolution->epilogue,
    };
    if (!convolution->filter->must_skip_padding) {
      multiply_patches(&pass, rows);
      continue;
    }
    for (size_t row = rows.begin; row < rows.end; row++) {
      multiply_inside_taps(&pass, row);
    }
  }
}

// The phases take turns within each block of rows, since they read and write the same places.
static void run_task(void *context, size_t task, int worker) {
  const Convolution *convolution = context;
  const ConvolutionPlan *plan = convolution->plan;
  char *scratch = convolution->scratch + (size_t)worker * plan->worker_scratch_size;
  size_t block_rows = plan->blocking.block_rows;
  size_t phase_count = convolution_phase_count(&plan->shape);
  for (GemmPart part = {0}; gemm_blocking_next_part(&plan->blocking, task, &part);) {
    for (size_t row = part.rows.begin; row < part.rows.end; row += block_rows) {
      for (size_t index = 0; index < phase_count; index++) {
        Phase phase = convolution_phase(&plan->shape, index);
        Span rows = {row, MIN(MIN(row + block_rows, part.rows.end), phase_rows(&phase))};
        if (rows.begin < rows.end) {
          convolve_rows(convolution, &phase, rows, part.columns, scratch);
        }
      }
    }
  }
}

static FloatConvolution as_floats(const Convolution *convolution) {
  return (FloatConvolution){
      .window = &convolution->plan->shape.window,
      .panels = &convolution->plan->panels,
      .source = (const float *)convolution->source,
      .filter = convolution_packed_panels(convolution->filter),
      .target = convolution->target,
      .epilogue = convolution->epilogue ? *convolution->epilogue : EPILOGUE_NONE,
  };
}

static void slide_lines(const Convolution *convolution, ThreadPool *threads) {
  FloatConvolution floats = as_floats(convolution);
  size_t weights = panels_byte_size(floats.panels) / sizeof(float);
  double products = (double)floats.window->width.output * (double)weights;
  parallel_for_ranges(threads, sliding_line_count(floats.window),
                      gemm_tiles_nanoseconds(floats.panels->tiles, products),
                      SIMD_SELECT(sliding_kernels)->convolve_lines, &floats);
}

static void run_head_task(void *context, size_t task, int worker) {
  (void)worker;
  FloatConvolution floats = as_floats(context);
  const GemmBlocking *blocking = &((const Convolution *)context)->plan->blocking;
  SIMD_SELECT(head_kernels)
      ->convolve_pixels(&floats, span_part(blocking->work.rows, task, blocking->task_count));
}

void convolution_run(const ConvolutionPlan *plan, ThreadPool *threads, const void *const *sources,
                     const void *packed_filter, void *target, const Epilogue *epilogue,
                     void *scratch) {
  const FilterHeader *filter = packed_filter;
  if (plan->uses_winograd &&
      winograd_run(&plan->winograd, threads, sources, convolution_packed_panels(filter), target,
                   epilogue, scratch)) {
    return;
  }
  Convolution convolution = {plan, sources[0], filter, target, epilogue, scratch};
  if (plan->staging.size > 0) {
    staging_run(&plan->staging, threads, sources, scratch);
    convolution.source = scratch;
    convolution.scratch += plan->staging.size;
  }
  if (plan->slides) {
    slide_lines(&convolution, threads);
  } else {
    parallel_for(threads, plan->blocking.task_count, plan->is_head ? run_head_task : run_task,
                 &convolution);
  }
}

void convolution_run_part(const ConvolutionPlan *plan, const ConvolutionPart *part,
                          const void *source, const void *packed_filter, const Epilogue *epilogue,
                          void *scratch) {
  Phase phase = convolution_phase(&plan->shape, 0);
  size_t channels = plan->panels.columns;
  phase.target_offset = 0 - part->pixels.begin * part->pixel_stride - part->channels.begin;
  phase.target_image_stride = phase.target_image_stride / channels * part->pixel_stride;
  for (int index = 0; index < WINDOW_MAX_RANK; index++) {
    phase.target_strides[index] = phase.target_strides[index] / channels * part->pixel_stride;
  }
  Convolution convolution = {plan, source, packed_filter, part->target, epilogue, scratch};
  size_t step = even_block_size(span_size(part->pixels), plan->blocking.block_rows);
  for (size_t pixel = part->pixels.begin; pixel < part->pixels.end; pixel += step) {
    Span pixels = {pixel, MIN(pixel + step, part->pixels.end)};
    convolve_rows(&convolution, &phase, pixels, part->channels, scratch);
  }
}

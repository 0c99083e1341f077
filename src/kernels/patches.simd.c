// Gathering patches.
#include "kernels/patches.h"

#include "kernels/copy_bytes_simd.h"

// One run of each patch of a line. Sizes count bytes.
typedef struct RunCopy {
  const char *source; // The line of the input, or NULL if it is padding.
  int64_t tap;
  char *target;
  size_t target_stride;
  Span within;
} RunCopy;

// For a run that may lie partly or wholly in the padding.
static void gather_edge(const Patches *patches, const RunCopy *copy, int64_t output, char *target) {
  const Window *window = patches->window;
  memset(target, 0, span_size(copy->within));
  int64_t first = window_position(&window->width, output, copy->tap);
  int64_t first_inside = MAX(-first, 0);
  int64_t end_inside = MIN(window->width.input - first, (int64_t)patches->run_taps);
  if (!copy->source || first_inside >= end_inside) {
    return;
  }
  size_t tap_size = patches->channels * patches->element_size;
  size_t begin = MAX((size_t)first_inside * tap_size, copy->within.begin);
  size_t end = MIN((size_t)end_inside * tap_size, copy->within.end);
  if (begin < end) {
    int64_t start = first * window->channels * (int64_t)patches->element_size + (int64_t)begin;
    copy_bytes(target + (begin - copy->within.begin), copy->source + start, end - begin);
  }
}

static void gather_run(const Patches *patches, const RunCopy *copy, WindowRange outputs) {
  const WindowAxis *axis = &patches->window->width;
  size_t pixel_size = (size_t)patches->window->channels * patches->element_size;
  size_t size = span_size(copy->within);
  size_t target_stride = copy->target_stride;
  const char *source = copy->source;
  int64_t stride = axis->stride;
  int64_t last_start = source ? axis->input - (int64_t)patches->run_taps : -1;
  int64_t first = window_position(axis, outputs.begin, copy->tap);
  size_t skipped = copy->within.begin;
  char *target = copy->target;
  for (int64_t x = outputs.begin; x < outputs.end; x++, first += stride, target += target_stride) {
    if (first >= 0 && first <= last_start) {
      copy_bytes(target, source + (size_t)first * pixel_size + skipped, size);
    } else {
      gather_edge(patches, copy, x, target);
    }
  }
}

static void gather(const Patches *patches, const PatchBlock *block, const PatchLine *line,
                   const void *source, void *target, size_t target_stride) {
  const Window *window = patches->window;
  size_t size = patches->element_size;
  RunCopy copy = {
      .target = target,
      .target_stride = target_stride * size,
      .within = {block->within.begin * size, block->within.end * size},
  };
  PatchTap tap = patches_first_tap(patches, block);
  for (size_t run = 0; run < span_size(block->runs); run++, patches_next_tap(patches, &tap)) {
    int64_t z = window_position(&window->depth, line->z, tap.z);
    int64_t y = window_position(&window->height, line->y, tap.y);
    copy.source = NULL;
    if (window_is_inside(&window->depth, z) && window_is_inside(&window->height, y)) {
      copy.source =
          (const char *)source + patches_pixel_offset(window, line->image, z, y, 0) * size;
    }
    copy.tap = tap.x;
    gather_run(patches, &copy, line->x);
    copy.target += span_size(copy.within);
  }
}

const PatchGathering SIMD_NAME(patch_gathering) = {gather};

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

// Few channels make runs so short that choosing how to copy each would take longer than the copy.
static void copy_runs(char *target, size_t target_stride, const char *source, size_t source_stride,
                      size_t count, size_t size) {
  if (SIMD_BYTES == 64 && size < SIMD_BYTES) {
    size_t lanes = size / sizeof(float);
    for (size_t index = 0; index < count; index++) {
      Floats run = floats_load_first((const float *)(source + index * source_stride), lanes);
      floats_store_first((float *)(target + index * target_stride), run, lanes);
    }
    return;
  }
  for (size_t index = 0; index < count; index++) {
    copy_bytes(target + index * target_stride, source + index * source_stride, size);
  }
}

static void gather_run(const Patches *patches, const RunCopy *copy, WindowRange outputs) {
  const WindowAxis *axis = &patches->window->width;
  int64_t last_start = copy->source ? axis->input - (int64_t)patches->run_taps : INT64_MIN;
  WindowRange inside = outputs;
  while (inside.end > inside.begin &&
         window_position(axis, inside.end - 1, copy->tap) > last_start) {
    inside.end--;
    gather_edge(patches, copy, inside.end,
                copy->target + (size_t)(inside.end - outputs.begin) * copy->target_stride);
  }
  char *target = copy->target;
  for (; inside.begin < inside.end && window_position(axis, inside.begin, copy->tap) < 0;
       inside.begin++) {
    gather_edge(patches, copy, inside.begin, target);
    target += copy->target_stride;
  }
  if (copy->source && inside.begin < inside.end) {
    size_t pixel_size = (size_t)patches->window->channels * patches->element_size;
    size_t first = (size_t)window_position(axis, inside.begin, copy->tap);
    copy_runs(target, copy->target_stride, copy->source + first * pixel_size + copy->within.begin,
              (size_t)axis->stride * pixel_size, (size_t)(inside.end - inside.begin),
              span_size(copy->within));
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

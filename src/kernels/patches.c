// The geometry of patches.
#include "kernels/patches.h"

Patches patches_for(const Window *window, size_t element_size, size_t channels,
                    size_t most_block_depth) {
  Patches patches = {window, element_size, channels, .run_taps = 1, .block_count = 1};
  size_t taps = (size_t)window_taps(window);
  if (taps == 0 || channels == 0) {
    return patches;
  }
  if (window->width.dilation == 1 && channels == (size_t)window->channels) {
    patches.run_taps = (size_t)window->width.size;
  }
  patches.run_length = patches.run_taps * channels;
  patches.run_count = taps / patches.run_taps;
  patches.block_length = even_block_size(patches.run_length, most_block_depth);
  patches.block_runs =
      even_block_size(patches.run_count, MAX(most_block_depth / patches.run_length, 1));
  patches.block_count = DIVIDE_UP(patches.run_count, patches.block_runs) *
                        DIVIDE_UP(patches.run_length, patches.block_length);
  return patches;
}

PatchBlock patches_block(const Patches *patches, size_t index) {
  size_t length = patches->run_length;
  PatchBlock block = {{0, patches->run_count}, {0, length}, {0, patches->run_count * length}};
  if (patches->block_count > 1) {
    size_t pieces = DIVIDE_UP(length, patches->block_length);
    block.runs = span_block(patches->run_count, index / pieces, patches->block_runs);
    block.within = span_block(length, index % pieces, patches->block_length);
    block.depth.begin = block.runs.begin * length + block.within.begin;
    block.depth.end = (block.runs.end - 1) * length + block.within.end;
  }
  return block;
}

PatchLine patches_before_rows(const Window *window, Span rows) {
  PatchLine line = {.rows_left = span_size(rows)};
  int64_t rest = (int64_t)rows.begin;
  line.x.end = rest % window->width.output;
  rest /= window->width.output;
  line.y = rest % window->height.output;
  rest /= window->height.output;
  line.z = rest % window->depth.output;
  line.image = rest / window->depth.output;
  return line;
}

bool patches_next_line(const Window *window, PatchLine *line) {
  if (line->rows_left == 0) {
    return false;
  }
  if (line->x.end == window->width.output) {
    line->x.end = 0;
    if (++line->y == window->height.output) {
      line->y = 0;
      if (++line->z == window->depth.output) {
        line->z = 0;
        line->image++;
      }
    }
  }
  int64_t count = MIN(window->width.output - line->x.end, (int64_t)line->rows_left);
  line->x = (WindowRange){line->x.end, line->x.end + count};
  line->rows_left -= (size_t)count;
  return true;
}

void patches_run_offsets(const Patches *patches, const PatchBlock *block, size_t *offsets) {
  const Window *window = patches->window;
  PatchTap tap = patches_first_tap(patches, block);
  for (size_t run = 0; run < span_size(block->runs); run++, patches_next_tap(patches, &tap)) {
    offsets[run] =
        block->within.begin + patches_pixel_offset(window, 0, tap.z * window->depth.dilation,
                                                   tap.y * window->height.dilation,
                                                   tap.x * window->width.dilation);
  }
}

bool patches_locate_tap(const Window *window, size_t row, int64_t tap, size_t *offset) {
  PatchLine line = patches_before_rows(window, (Span){row, row + 1});
  int64_t tap_line = tap / window->width.size;
  int64_t z = window_position(&window->depth, line.z, tap_line / window->height.size);
  int64_t y = window_position(&window->height, line.y, tap_line % window->height.size);
  int64_t x = window_position(&window->width, line.x.end, tap % window->width.size);
  if (!window_is_inside(&window->depth, z) || !window_is_inside(&window->height, y) ||
      !window_is_inside(&window->width, x)) {
    return false;
  }
  *offset = patches_pixel_offset(window, line.image, z, y, x);
  return true;
}

// A convolution's source as the matrix A of a product. Each row is the patch of input under one
// output, tap by tap and channel by channel, with zeros for padding. The matrix is never made
// whole: patches are read where they lie, or gathered a few at a time.
#pragma once

#include "kernels/gemm_blocks.h"
#include "kernels/window.h"

// A patch consists of runs that are contiguous in the image: whole rows of the window if they can
// be, and otherwise single taps. A block of depth is either some whole runs or a piece of one.
typedef struct Patches {
  const Window *window;
  size_t element_size;
  size_t channels; // Those of one group.
  size_t run_taps;
  size_t run_length;
  size_t run_count;
  size_t block_runs;
  size_t block_length; // Of each run in a block.
  size_t block_count;  // At least 1, even with no depth.
} Patches;

Patches patches_for(const Window *window, size_t element_size, size_t channels,
                    size_t most_block_depth);

typedef struct PatchBlock {
  Span runs;
  Span within; // Each run.
  Span depth;
} PatchBlock;

PatchBlock patches_block(const Patches *patches, size_t index);

// Outputs that differ only in their position along the width.
typedef struct PatchLine {
  int64_t image;
  int64_t z;
  int64_t y;
  WindowRange x;
  size_t rows_left; // After this line.
} PatchLine;

// for (PatchLine line = patches_before_rows(window, rows); patches_next_line(window, &line);)
PatchLine patches_before_rows(const Window *window, Span rows);
bool patches_next_line(const Window *window, PatchLine *line);

// The tap with which a run starts.
typedef struct PatchTap {
  int64_t z;
  int64_t y;
  int64_t x;
} PatchTap;

static inline PatchTap patches_first_tap(const Patches *patches, const PatchBlock *block) {
  int64_t tap = (int64_t)(block->runs.begin * patches->run_taps);
  if (tap == 0) {
    return (PatchTap){0};
  }
  int64_t width = patches->window->width.size;
  int64_t height = patches->window->height.size;
  return (PatchTap){tap / width / height, tap / width % height, tap % width};
}

static inline void patches_next_tap(const Patches *patches, PatchTap *tap) {
  tap->x += (int64_t)patches->run_taps;
  if (tap->x == patches->window->width.size) {
    tap->x = 0;
    if (++tap->y == patches->window->height.size) {
      tap->y = 0;
      tap->z++;
    }
  }
}

// Writes where each run of a block starts, counted from the patch's first element.
void patches_run_offsets(const Patches *patches, const PatchBlock *block, size_t *offsets);

// Where a pixel of the input starts, in elements.
static inline size_t patches_pixel_offset(const Window *window, int64_t image, int64_t z, int64_t y,
                                          int64_t x) {
  int64_t line = (image * window->depth.input + z) * window->height.input + y;
  return (size_t)((line * window->width.input + x) * window->channels);
}

// Gives the offset of the pixel that one tap of one patch reads, or false if that is padding.
bool patches_locate_tap(const Window *window, size_t row, int64_t tap, size_t *offset);

typedef struct PatchGathering {
  // Copies a block of a line's patches to rows of `target_stride` elements. `source` points at the
  // group's first channel.
  void (*gather)(const Patches *patches, const PatchBlock *block, const PatchLine *line,
                 const void *source, void *target, size_t target_stride);
} PatchGathering;

SIMD_DECLARE(PatchGathering, patch_gathering);

// Float32 convolutions with a 3x3 or 5x5 window, by Winograd's method, which needs about a quarter
// or a third of the multiplications. The planes of a three-dimensional window count as channels.
//
// The filter is the ordinary packed one, and is transformed anew in every run. Stored transformed,
// it would take up to four times the memory, and deep layers would wait longer for it to arrive
// than it takes to make in the cache. This way the choice of method can also wait for the image's
// size.
#pragma once

#include "kernels/convolution_shape.h"
#include "kernels/gemm_blocks.h"
#include "kernels/winograd_transforms.h"

// When the filter is transformed. The fewer tiles share it, the closer to its use that has to be.
typedef enum WinogradSchedule {
  WINOGRAD_WHOLE_FILTER, // Once for each thread.
  WINOGRAD_PIECES,       // In each task, a piece at a time.
  WINOGRAD_FUSED,        // In registers, for every few tiles.
  WINOGRAD_SCHEDULE_COUNT,
} WinogradSchedule;

// A task is a block of tiles and a range of panels. Sizes count elements.
typedef struct WinogradPlan {
  size_t scratch_size; // In bytes.
  Window window;
  SourceParts parts; // At least one.
  Panels panels;
  size_t tile_count;
  size_t tile_parts;
  size_t panel_parts;
  size_t depth; // Of the products: the channels in all planes of the window.
  size_t block_depth;
  size_t tile_stride; // Between the tiles of the transformed inputs.
  size_t live_panels; // Whose sums are kept at once.
  WinogradSchedule schedule;
  bool fetches_source; // Ahead of its use, because it is too large to be in the L2 cache.
  size_t thread_count;
  // In a thread's scratch memory: one position of the inputs, of a panel's sums and of the filter.
  size_t input_stride;
  size_t sum_stride;
  size_t piece_stride;
  size_t filter_size;
  size_t worker_size;
} WinogradPlan;

// Gives whether the method suits the window and is expected to be the faster one.
bool winograd_plan(const Window *window, const SourceParts *parts, const Panels *filter,
                   const ThreadPool *threads, WinogradPlan *plan);

// Gives false if it met an infinity or NaN. A tile spreads those to outputs that never read them,
// so the caller must then compute the target directly.
bool winograd_run(const WinogradPlan *plan, ThreadPool *threads, const void *const *sources,
                  const float *packed_filter, float *target, const Epilogue *epilogue,
                  void *scratch);

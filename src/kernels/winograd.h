// Float32 3x3 convolutions with a quarter of the multiplications, by Winograd's F(4x4, 3x3).
//
// The filter is the ordinary packed one, and is transformed anew in every run. Stored transformed,
// it would take four times the memory, and deep layers would wait longer for it to arrive than it
// takes to make in the cache. This way the choice of method can also wait for the image's size.
#pragma once

#include "kernels/gemm_blocks.h"
#include "kernels/window.h"

// A task is a block of tiles and a range of panels. Sizes count elements.
typedef struct WinogradPlan {
  size_t scratch_size; // In bytes.
  Window window;
  Panels panels;
  size_t tile_count;
  size_t tile_parts;
  size_t panel_parts;
  size_t block_channels;
  // Either the whole filter is transformed first, or each task transforms pieces as it needs them.
  bool shares_filter;
  size_t shared_size;
  // For each thread: one position of the transformed inputs, sums of a panel, and filter piece.
  size_t input_stride;
  size_t sum_stride;
  size_t piece_stride;
  size_t worker_size;
} WinogradPlan;

// Gives whether the method suits the window and is expected to be the faster one.
bool winograd_plan(const Window *window, const Panels *filter, const ThreadPool *threads,
                   WinogradPlan *plan);

// Gives false if it met an infinity or NaN. A tile spreads those to outputs that never read them,
// so the caller must then compute the target directly.
bool winograd_run(const WinogradPlan *plan, ThreadPool *threads, const float *source,
                  const float *packed_filter, float *target, const Epilogue *epilogue,
                  void *scratch);

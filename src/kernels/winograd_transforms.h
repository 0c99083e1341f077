// The three transforms of Winograd's F(4x4, 3x3), on float32 vectors of channels.
//
// A tile of 4x4 outputs reads 6x6 inputs. Transformed, the inputs and the filter each have 6x6
// positions, and the convolution is a matrix product at each position. Strides count elements.
#pragma once

#include "kernels/dispatch.h"
#include "kernels/epilogue.h"
#include "kernels/window.h"

enum {
  WINOGRAD_TAPS = 3,
  WINOGRAD_OUTPUTS = 4,
  WINOGRAD_SIDE = WINOGRAD_OUTPUTS + WINOGRAD_TAPS - 1,
  WINOGRAD_POSITIONS = WINOGRAD_SIDE * WINOGRAD_SIDE,
};

// Tiles that stand side by side in one image, and some of their channels.
typedef struct TileRow {
  int64_t image;
  int64_t y; // Of the first output.
  int64_t x;
  size_t count;
  size_t first_channel;
  size_t channels;
} TileRow;

// [position][tile][channel], with room for whole vectors of channels.
typedef struct Transformed {
  float *data;
  size_t position_stride;
  size_t tile_stride;
} Transformed;

typedef struct WinogradTransforms {
  void (*input)(const Window *window, const float *source, const TileRow *tiles,
                Transformed target);

  // Makes one row of positions from `count` weights of each tap, a whole number of vectors.
  void (*filter)(const float *taps, size_t tap_stride, size_t count, size_t row, float *target,
                 size_t position_stride);

  // Applies the epilogue but for its `finish`. Gives whether all sums were finite.
  bool (*output)(const Window *window, Transformed source, const TileRow *tiles,
                 const Epilogue *epilogue, float *target, size_t target_channels);
} WinogradTransforms;

SIMD_DECLARE(WinogradTransforms, winograd_transforms);

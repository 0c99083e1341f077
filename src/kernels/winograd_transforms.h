// The three transforms of Winograd's F(4x4, 3x3) and F(2x2, 5x5), on float32 vectors of channels.
//
// In both, a tile of outputs reads 6x6 inputs. Transformed, the inputs and the filter each have 6x6
// positions, and the convolution is a matrix product at each position. Strides count elements.
#pragma once

#include "kernels/dispatch.h"
#include "kernels/epilogue.h"
#include "kernels/window.h"

enum {
  WINOGRAD_SIDE = 6,
  WINOGRAD_POSITIONS = WINOGRAD_SIDE * WINOGRAD_SIDE,
  WINOGRAD_FUSED_TILES = 4,
  WINOGRAD_FUSED_CHANNELS = 64,
};

// The side of a tile of outputs.
static inline int64_t winograd_outputs(int64_t taps) {
  return WINOGRAD_SIDE + 1 - taps;
}

static inline size_t winograd_tiles_along(const WindowAxis *axis) {
  return (size_t)DIVIDE_UP(axis->output, winograd_outputs(axis->size));
}

// Tiles that stand side by side in one plane of an image, and some of their channels.
typedef struct TileRow {
  int64_t image;
  int64_t z; // In the input or the output, whichever is transformed. It may lie in the padding.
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

// Some input channels of one panel of the packed filter, in each tap of one plane.
typedef struct FilterPiece {
  const float *data;
  size_t tap_stride;
  size_t side;
} FilterPiece;

// The products at all positions, for a 3x3 filter. Both the inputs and the sums have room for whole
// groups of WINOGRAD_FUSED_TILES. The inputs' tile stride is WINOGRAD_FUSED_CHANNELS, and the sums'
// is that of the panel's rows.
typedef struct FusedProduct {
  Transformed inputs;
  FilterPiece taps;
  FilterPiece ahead; // To be prefetched.
  Transformed sums;
  size_t tile_count;
  size_t channels;
  bool adds_to_sums;
} FusedProduct;

typedef struct WinogradTransforms {
  void (*input)(const Window *window, const float *source, const TileRow *tiles,
                Transformed target);

  // Makes one row of positions from `count` weights of each tap, a whole number of vectors.
  void (*filter)(FilterPiece taps, size_t count, size_t row, float *target, size_t position_stride);

  // Applies the epilogue but for its `finish`. Gives whether all sums were finite.
  bool (*output)(const Window *window, Transformed source, const TileRow *tiles,
                 const Epilogue *epilogue, float *target, size_t target_channels);

  // Transforms the filter in registers as it multiplies. NULL if there are too few registers.
  void (*multiply_fused)(const FusedProduct *product);
} WinogradTransforms;

SIMD_DECLARE(WinogradTransforms, winograd_transforms);

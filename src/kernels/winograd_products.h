// The matrix products between Winograd's transforms.
//
// They are many, shallow and laid out for the purpose, so they have tiles of their own, with no
// edges and no epilogue. Strides count elements.
#pragma once

#include "kernels/lookahead.h"
#include "kernels/winograd_transforms.h"

// The inputs and the sums have room for a multiple of this many rows.
enum { WINOGRAD_LEAST_ROWS = 4 };

// At each position, sums = inputs · weights. A row of the sums is as long as one of the weights:
// whole vectors, and no more than a panel has.
typedef struct PositionProducts {
  Transformed inputs;
  Transformed weights;
  Transformed sums;
  size_t position_count;
  size_t rows;
  size_t columns; // Those that matter.
  size_t depth;
  bool is_transposed; // The rows are then the inputs' channels, and the depth is their tiles.
  bool adds_to_sums;
  Lookahead *ahead;
  size_t lines_ahead; // To be fetched at each position.
} PositionProducts;

typedef struct WinogradProducts {
  void (*multiply)(const PositionProducts *products);

  // If not NULL, each position's weights must pass through this, unless the inputs are transposed.
  // A product may then start at any multiple of a vector's lanes within that depth.
  void (*arrange_weights)(float *weights, size_t depth, size_t columns);
} WinogradProducts;

SIMD_DECLARE(WinogradProducts, winograd_products);

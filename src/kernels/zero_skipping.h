// Float32 products that skip the zeros of A, of which a ReLU leaves about half.
//
// Each number of A that is left loads its own row of B, where a register tile shares that row among
// six, so this pays only below some density. B must be packed. Zero times an infinite weight is
// NaN, so it must also be finite.
#pragma once

#include "kernels/gemm_tiles.h"

typedef struct ZeroSkipping {
  // How many panels `multiply` takes at once.
  size_t panel_count;

  // Whether the zeros in a sample of the rows repay `multiply`, if it can read these strips at all.
  bool (*suits_strips)(const Strip *strips, size_t strip_count, size_t depth, size_t panel_vectors);

  // Multiplies by the product's panel and the next ones, which are as wide and lie `panel_step`
  // floats apart, as do the places to fetch ahead. The sums have the bits that register tiles give,
  // so the choice between them never shows. Gives false, with C untouched, unless B is finite.
  bool (*multiply)(const PanelProduct *product, size_t panel_step, const Strip *strips,
                   size_t strip_count);

  // The same for one row, whose time is that of loading the weights. The caller knows that B is
  // finite. The sums round otherwise than those of a register tile.
  bool (*suits_row)(const float *row, size_t depth);
  void (*multiply_row)(const PanelProduct *product, size_t panel_step, const float *row);
  // For the columns that are left over, with the same bits.
  void (*multiply_row_by_panel)(const PanelProduct *product, const float *row);
} ZeroSkipping;

SIMD_DECLARE(ZeroSkipping, zero_skipping);

// Sums in registers and their way into C, for a *.simd.c file that has defined the type `Real`.
#pragma once

#include "kernels/gemm_tiles.h"
#include "kernels/simd.h"

typedef Real Reals __attribute__((vector_size(SIMD_BYTES)));

enum { LANES = SIMD_BYTES / sizeof(Real), TILE_VECTORS = SIMD_REGISTERS / 8 };

// Loads `count` lanes, from 1 to LANES.
static ALWAYS_INLINE Reals reals_load(const Real *source, size_t count) {
  Reals vector = {0};
  if (count == LANES) {
    memcpy(&vector, source, sizeof vector);
  } else if (SIMD_BYTES > 16) {
    vector = (Reals)floats_load_first((const float *)source, count * (FLOAT_LANES / LANES));
  } else {
    memcpy(&vector, source, count * sizeof(Real));
  }
  return vector;
}

static ALWAYS_INLINE void reals_store(Real *target, Reals vector, size_t count) {
  if (count == LANES) {
    memcpy(target, &vector, sizeof vector);
  } else if (SIMD_BYTES == 64) {
    floats_store_first((float *)target, (Floats)vector, count * (FLOAT_LANES / LANES));
  } else {
    memcpy(target, &vector, count * sizeof(Real));
  }
}

// `rows` and `vectors` are constants wherever the functions below are inlined, so that the sums
// live in registers.
typedef struct Tile {
  size_t rows;
  size_t vectors;
  size_t last_lanes;
  Reals (*sums)[TILE_VECTORS];
} Tile;

static ALWAYS_INLINE size_t tile_lanes(Tile tile, size_t vector) {
  return vector + 1 < tile.vectors ? LANES : tile.last_lanes;
}

static ALWAYS_INLINE void tile_add_memory(Tile tile, const Real *source, size_t row_stride) {
  UNROLLED for (size_t row = 0; row < tile.rows; row++) {
    UNROLLED for (size_t v = 0; v < tile.vectors; v++) {
      tile.sums[row][v] += reals_load(source + row * row_stride + v * LANES, tile_lanes(tile, v));
    }
  }
}

static ALWAYS_INLINE void tile_store(Tile tile, Real *target, size_t row_stride) {
  UNROLLED for (size_t row = 0; row < tile.rows; row++) {
    UNROLLED for (size_t v = 0; v < tile.vectors; v++) {
      reals_store(target + row * row_stride + v * LANES, tile.sums[row][v], tile_lanes(tile, v));
    }
  }
}

static ALWAYS_INLINE void tile_scale_and_shift(Tile tile, const Epilogue *epilogue, size_t column) {
  if (epilogue->scale) {
    UNROLLED for (size_t v = 0; v < tile.vectors; v++) {
      Reals scale = (Reals)floats_load(epilogue->scale + column + v * LANES);
      UNROLLED for (size_t row = 0; row < tile.rows; row++) {
        tile.sums[row][v] *= scale;
      }
    }
  }
  if (epilogue->shift) {
    UNROLLED for (size_t v = 0; v < tile.vectors; v++) {
      Reals shift = (Reals)floats_load(epilogue->shift + column + v * LANES);
      UNROLLED for (size_t row = 0; row < tile.rows; row++) {
        tile.sums[row][v] += shift;
      }
    }
  }
}

static ALWAYS_INLINE void tile_clamp(Tile tile, float bound, bool is_lower) {
  Floats bounds = floats_splat(bound);
  UNROLLED for (size_t row = 0; row < tile.rows; row++) {
    UNROLLED for (size_t v = 0; v < tile.vectors; v++) {
      Floats sums = (Floats)tile.sums[row][v];
      sums = is_lower ? floats_at_least(sums, bounds) : floats_at_most(sums, bounds);
      tile.sums[row][v] = (Reals)sums;
    }
  }
}

// Each step of the epilogue is decided once for the whole tile, rather than for each vector as in
// `epilogue_apply`, because a shallow product has only a few multiply-adds to a vector.
static ALWAYS_INLINE void tile_finish(Tile tile, const PanelProduct *product, size_t column,
                                      size_t offset) {
  Real *c = (Real *)product->c + offset;
  size_t stride = product->c_row_stride;
  if (product->adds_to_c) {
    tile_add_memory(tile, c, stride);
  }
  const Epilogue *epilogue = product->epilogue;
  if (epilogue && sizeof(Real) == sizeof(float)) {
    tile_scale_and_shift(tile, epilogue, column);
    if (epilogue->residual) {
      tile_add_memory(tile, (const Real *)epilogue->residual + offset, stride);
    }
    if (epilogue->lower > -INFINITY) {
      tile_clamp(tile, epilogue->lower, true);
    }
    if (epilogue->upper < INFINITY) {
      tile_clamp(tile, epilogue->upper, false);
    }
  }
  tile_store(tile, c, stride);
}

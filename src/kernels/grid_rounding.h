// Rounding floats to the nearest of evenly spaced values.
#pragma once

#include "kernels/dispatch.h"

// A value becomes round(clamp(value, min, max) * scale) * step, in the precision of its dtype.
typedef struct Grid {
  double min;
  double max;
  double scale;
  double step;
  bool rounds_half_up; // Rather than to even.
} Grid;

typedef void GridRounding(const Grid *grid, void *output, const void *input, size_t count);

typedef struct GridRoundings {
  GridRounding *float32;
  GridRounding *float64;
} GridRoundings;

SIMD_DECLARE(GridRoundings, grid_roundings);

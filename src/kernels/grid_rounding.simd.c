// The loops that round to a grid, which the compiler vectorises.
#include "kernels/grid_rounding.h"

#include <math.h>

#include "kernels/simd.h"

#define DEFINE_ROUNDING(name, Number, round_to_even)                                               \
  static void name(const Grid *grid, void *output, const void *input, size_t count) {              \
    const Grid copy = *grid;                                                                       \
    const Number tie_bonus = copy.rounds_half_up;                                                  \
    for (size_t i = 0; i < count; i++) {                                                           \
      Number x = ((const Number *)input)[i];                                                       \
      x = MIN((Number)copy.max, x);                                                                \
      x = MAX((Number)copy.min, x) * (Number)copy.scale;                                           \
      Number level = round_to_even(x);                                                             \
      bool went_down_from_tie = (x == level + (Number)0.5) & (x != level);                         \
      level = went_down_from_tie ? level + tie_bonus : level;                                      \
      ((Number *)output)[i] = level * (Number)copy.step;                                           \
    }                                                                                              \
  }

DEFINE_ROUNDING(round_floats, float, rintf)
DEFINE_ROUNDING(round_doubles, double, rint)

const GridRoundings SIMD_NAME(grid_roundings) = {round_floats, round_doubles};

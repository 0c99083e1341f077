// Moving the lanes of vectors by constant distances, for *.simd.c files.
#pragma once

#include "kernels/simd.h"

// The list of `f(lane, distance)` for all lanes.
#define FOUR_LANES(f, first, d)                                                                    \
  f((first), d), f((first) + 1, d), f((first) + 2, d), f((first) + 3, d)
#if SIMD_BYTES == 64
#define LANES(f, d)                                                                                \
  FOUR_LANES(f, 0, d), FOUR_LANES(f, 4, d), FOUR_LANES(f, 8, d), FOUR_LANES(f, 12, d)
#elif SIMD_BYTES == 32
#define LANES(f, d) FOUR_LANES(f, 0, d), FOUR_LANES(f, 4, d)
#else
#define LANES(f, d) FOUR_LANES(f, 0, d)
#endif
#define PARTNER(lane, distance) ((lane) ^ (distance))
#define SWAP_LANES(vector, distance)                                                               \
  __builtin_shufflevector(vector, vector, LANES(PARTNER, (distance) % FLOAT_LANES))

// Of each two neighbouring runs of `distance` lanes, the first or the second, from `a` and `b` in
// turn.
#define LOWER(lane, distance) ((lane) & (distance) ? FLOAT_LANES + (lane) - (distance) : (lane))
#define UPPER(lane, distance) (LOWER(lane, distance) + (distance))
#define LOWER_RUNS(a, b, distance)                                                                 \
  __builtin_shufflevector(a, b, LANES(LOWER, (distance) % FLOAT_LANES))
#define UPPER_RUNS(a, b, distance)                                                                 \
  __builtin_shufflevector(a, b, LANES(UPPER, (distance) % FLOAT_LANES))

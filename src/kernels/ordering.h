// Ordering real numbers of any dtype, through unsigned keys that compare as they do.
#pragma once

#include "tensor/dtype.h"

// No float has either of these keys.
#define KEY_LOWEST ((uint64_t)0)
#define KEY_HIGHEST UINT64_MAX

// Gives keys to `count` booleans, integers or floats that lie `stride` elements apart. The two
// zeros get the same key, and every NaN gets `nan_key`.
void ordering_keys(DType dtype, const void *values, size_t count, size_t stride, uint64_t nan_key,
                   uint64_t *keys);

// A search for the best elements along a line. Of equal ones, the earlier is the better.
typedef struct Ranking {
  DType dtype;
  size_t length;
  size_t stride;
  bool prefers_small;
  uint64_t nan_key; // KEY_HIGHEST if NaN is better than any number, KEY_LOWEST if it is worse.
} Ranking;

typedef struct Ranked {
  uint64_t key;
  size_t index;
} Ranked;

// The index of the best element of a line that is not empty.
size_t ranking_best(const Ranking *ranking, const void *line);

// How many items the two functions below need to work in.
size_t ranking_room(const Ranking *ranking, size_t count);

// The best `count` elements, from 1 to the line's length, in order. They lie in `room`.
const Ranked *ranking_top(const Ranking *ranking, const void *line, size_t count, Ranked *room);

// The last of what `ranking_top` would give, or an equal element, without ordering the others.
const Ranked *ranking_last_of_top(const Ranking *ranking, const void *line, size_t count,
                                  Ranked *room);

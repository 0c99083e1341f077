// Ordering real numbers of any dtype, through unsigned keys that compare as they do.
#pragma once

#include "kernels/dispatch.h"
#include "tensor/dtype.h"

// No float has either of these keys.
#define KEY_LOWEST ((uint64_t)0)
#define KEY_HIGHEST UINT64_MAX

typedef struct SortedLine {
  DType dtype;
  const void *elements;
  size_t length;
  bool counts_equal;
} SortedLine;

// Enough searches to hide the wait for memory, and few enough for the stack.
enum { SEARCH_MAX_VALUES = 64 };

typedef struct Ranked {
  uint64_t key;
  size_t index;
} Ranked;

// Two vectors of AVX-512. The work of sorting such a run grows with the square of its length.
enum { SHORT_RUN = 16 };

typedef struct OrderingKernels {
  // A stable sort of up to SHORT_RUN items, the highest key first.
  void (*sort_short_run)(Ranked *target, const Ranked *source, size_t count);
  void (*make_keys)(DType dtype, const void *values, size_t count, size_t stride, uint64_t nan_key,
                    uint64_t *keys);
  // The first of one or more keys that is the highest once the bits in `flip` are flipped.
  size_t (*find_highest)(const uint64_t *keys, size_t count, uint64_t flip);
  // Finds by bisection how many elements are below each of `count` values, or with `counts_equal`
  // not above it. A comparison with NaN is false.
  void (*search)(const SortedLine *line, const void *values, size_t count, size_t *positions);
} OrderingKernels;

SIMD_DECLARE(OrderingKernels, ordering_kernels);

// Gives keys to `count` booleans, integers or floats that lie `stride` elements apart. The two
// zeros get the same key, and every NaN gets `nan_key`.
static inline void ordering_keys(DType dtype, const void *values, size_t count, size_t stride,
                                 uint64_t nan_key, uint64_t *keys) {
  SIMD_SELECT(ordering_kernels)->make_keys(dtype, values, count, stride, nan_key, keys);
}

// A search for the best elements along a line. Of equal ones, the earlier is the better.
typedef struct Ranking {
  DType dtype;
  size_t length;
  size_t stride;
  bool prefers_small;
  uint64_t nan_key; // KEY_HIGHEST if NaN is better than any number, KEY_LOWEST if it is worse.
} Ranking;

// The index of the best element of a line that is not empty.
size_t ranking_best(const Ranking *ranking, const void *line);

// How many items the functions below need to work in.
size_t ranking_room(const Ranking *ranking, size_t count);

// The best `count` elements, from 1 to the line's length, in order. They lie in `room`.
const Ranked *ranking_top(const Ranking *ranking, const void *line, size_t count, Ranked *room);

// The same elements in the order of TensorFlow's unsorted TopK: that of a heap with the worst
// first.
const Ranked *ranking_top_as_heap(const Ranking *ranking, const void *line, size_t count,
                                  Ranked *room);

// The last of what `ranking_top` would give, or an equal element, without ordering the others.
const Ranked *ranking_last_of_top(const Ranking *ranking, const void *line, size_t count,
                                  Ranked *room);

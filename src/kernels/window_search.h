// Picks one input under each output's window, for float32, float64 and every integer dtype: the
// general form of max pools, morphological dilation and the gradients of both.
#pragma once

#include "kernels/window_walk.h"
#include "tensor/dtype.h"

typedef enum SearchRule {
  // The first of the largest, beginning with the first tap, even if that is NaN.
  SEARCH_LARGEST,
  // The first of the largest that exceed the dtype's lowest finite value, which is otherwise kept.
  SEARCH_ABOVE_LOWEST,
  // The first that equals what is in `values` already.
  SEARCH_EQUAL,
} SearchRule;

enum { SEARCH_FOUND_NOTHING = -1 };

typedef struct WindowSearch {
  const Window *window;
  DType dtype;
  SearchRule rule;
  const void *input;
  const void *filter; // NULL, or [taps, channels] to add to the inputs first.
  // For each output, the value that was picked and the index of its element in the input, or in the
  // filter if `points_into_filter`.
  void *values;
  int64_t *indices;
  bool points_into_filter;
} WindowSearch;

void window_search_run(const WindowSearch *search, ThreadPool *threads);

// Clears `target`, and adds source[i] to target[indices[i]] wherever something was found.
void window_search_scatter(DType dtype, const void *source, const int64_t *indices, size_t count,
                           void *target, size_t target_count);

// Sets target[i] to source[indices[i]], or to zero where nothing was found.
void window_search_gather(DType dtype, const void *source, const int64_t *indices, size_t count,
                          void *target);

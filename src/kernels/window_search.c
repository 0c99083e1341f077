// Picks one input under each output's window.
#include "kernels/window_search.h"

#include <float.h>
#include <string.h>

// The dtype, its C type, the type in which its sums wrap around, and its lowest finite value.
#define FOR_EACH_SEARCHED_DTYPE(DO)                                                                \
  DO(FLOAT32, float, float, -FLT_MAX)                                                              \
  DO(FLOAT64, double, double, -DBL_MAX)                                                            \
  DO(INT8, int8_t, uint8_t, INT8_MIN)                                                              \
  DO(INT16, int16_t, uint16_t, INT16_MIN)                                                          \
  DO(INT32, int32_t, uint32_t, INT32_MIN)                                                          \
  DO(INT64, int64_t, uint64_t, INT64_MIN)                                                          \
  DO(UINT8, uint8_t, uint8_t, 0)                                                                   \
  DO(UINT16, uint16_t, uint16_t, 0)                                                                \
  DO(UINT32, uint32_t, uint32_t, 0)                                                                \
  DO(UINT64, uint64_t, uint64_t, 0)

// The indices of channel 0 of one tap of one output.
typedef struct Candidate {
  int64_t output;
  int64_t input;
  int64_t weight;
} Candidate;

typedef struct SearchLoops {
  void (*fill_with_lowest)(void *values, size_t count);
  void (*consider)(const WindowSearch *search, Candidate candidate);
  void (*scatter)(const void *source, const int64_t *indices, size_t count, void *target);
} SearchLoops;

#define DEFINE_LOOPS(NAME, Type, Sum, lowest)                                                      \
  static void fill_with_lowest_##NAME(void *values, size_t count) {                                \
    for (size_t index = 0; index < count; index++) {                                               \
      ((Type *)values)[index] = (lowest);                                                          \
    }                                                                                              \
  }                                                                                                \
                                                                                                   \
  static void consider_##NAME(const WindowSearch *search, Candidate candidate) {                   \
    const Type *input = (const Type *)search->input + candidate.input;                             \
    const Type *filter = search->filter;                                                           \
    __typeof__(Type) *values = (Type *)search->values + candidate.output;                          \
    int64_t *indices = search->indices + candidate.output;                                         \
    int64_t first_index = search->points_into_filter ? candidate.weight : candidate.input;         \
    int64_t channels = search->window->channels;                                                   \
    SearchRule rule = search->rule;                                                                \
    for (int64_t c = 0; c < channels; c++) {                                                       \
      Type value = filter ? (Type)((Sum)input[c] + (Sum)filter[candidate.weight + c]) : input[c];  \
      bool is_first = indices[c] == SEARCH_FOUND_NOTHING;                                          \
      if (rule == SEARCH_EQUAL) {                                                                  \
        indices[c] = is_first && value == values[c] ? first_index + c : indices[c];                \
      } else if (value > values[c] || (is_first && rule == SEARCH_LARGEST)) {                      \
        values[c] = value;                                                                         \
        indices[c] = first_index + c;                                                              \
      } else if (is_first) {                                                                       \
        indices[c] = first_index + c;                                                              \
      }                                                                                            \
    }                                                                                              \
  }                                                                                                \
                                                                                                   \
  static void scatter_##NAME(const void *source, const int64_t *indices, size_t count,             \
                             void *target) {                                                       \
    for (size_t index = 0; index < count; index++) {                                               \
      if (indices[index] != SEARCH_FOUND_NOTHING) {                                                \
        ((Sum *)target)[indices[index]] += ((const Sum *)source)[index];                           \
      }                                                                                            \
    }                                                                                              \
  }

FOR_EACH_SEARCHED_DTYPE(DEFINE_LOOPS)

#define LIST_LOOPS(NAME, Type, Sum, lowest)                                                        \
  [DTYPE_##NAME] = {fill_with_lowest_##NAME, consider_##NAME, scatter_##NAME},

static const SearchLoops LOOPS[DTYPE_COUNT] = {FOR_EACH_SEARCHED_DTYPE(LIST_LOOPS)};

static void search_run(const void *context, const WindowRun *run) {
  const WindowSearch *search = context;
  int64_t channels = search->window->channels;
  for (int64_t pixel = 0; pixel < run->count; pixel++) {
    Candidate candidate = {
        .output = (run->output_pixel + pixel) * channels,
        .input = (run->input_pixel + pixel * search->window->width.stride) * channels,
        .weight = run->tap * channels,
    };
    LOOPS[search->dtype].consider(search, candidate);
  }
}

void window_search_run(const WindowSearch *search, ThreadPool *threads) {
  const Window *window = search->window;
  size_t count = (size_t)(window->batch * window_output_pixels(window) * window->channels);
  for (size_t index = 0; index < count; index++) {
    search->indices[index] = SEARCH_FOUND_NOTHING;
  }
  if (search->rule != SEARCH_EQUAL) {
    LOOPS[search->dtype].fill_with_lowest(search->values, count);
  }
  window_walk(window, WINDOW_TARGET_OUTPUT, threads, search_run, search);
}

void window_search_scatter(DType dtype, const void *source, const int64_t *indices, size_t count,
                           void *target, size_t target_count) {
  memset(target, 0, target_count * dtype_size(dtype));
  LOOPS[dtype].scatter(source, indices, count, target);
}

void window_search_gather(DType dtype, const void *source, const int64_t *indices, size_t count,
                          void *target) {
  size_t size = dtype_size(dtype);
  for (size_t index = 0; index < count; index++) {
    char *element = (char *)target + index * size;
    if (indices[index] == SEARCH_FOUND_NOTHING) {
      memset(element, 0, size);
    } else {
      memcpy(element, (const char *)source + (size_t)indices[index] * size, size);
    }
  }
}

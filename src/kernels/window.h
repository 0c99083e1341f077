// The geometry of a window that slides over images whose channels come last.
#pragma once

#include "base/macros.h"

enum { WINDOW_MAX_RANK = 3 };

// Tap `t` of output `o` reads input `o * stride + t * dilation - pad_before`. Positions outside
// the input are padding.
typedef struct WindowAxis {
  int64_t input;
  int64_t output;
  int64_t size; // In taps.
  int64_t stride;
  int64_t dilation;
  int64_t pad_before;
} WindowAxis;

// A window of lower rank has unit axes in front, so every kernel can loop over all three.
typedef struct Window {
  int64_t batch;
  int64_t channels; // Of the input.
  union {
    WindowAxis axes[WINDOW_MAX_RANK];
    struct {
      WindowAxis depth;
      WindowAxis height;
      WindowAxis width;
    };
  };
} Window;

#define WINDOW_UNIT_AXIS                                                                           \
  ((WindowAxis){.input = 1, .output = 1, .size = 1, .stride = 1, .dilation = 1})

// Positions `begin` to `end` - 1, where `begin` <= `end`.
typedef struct WindowRange {
  int64_t begin;
  int64_t end;
} WindowRange;

static inline int64_t window_range_size(WindowRange range) {
  return range.end - range.begin;
}

static inline bool window_axis_is_unit(const WindowAxis *axis) {
  return axis->input == 1 && axis->output == 1 && axis->size == 1 && axis->pad_before == 0;
}

static inline int64_t window_position(const WindowAxis *axis, int64_t output, int64_t tap) {
  return output * axis->stride + tap * axis->dilation - axis->pad_before;
}

static inline bool window_is_inside(const WindowAxis *axis, int64_t position) {
  return position >= 0 && position < axis->input;
}

// Whether `count` outputs from `first` on read only the input.
static inline bool window_reads_no_padding(const WindowAxis *axis, int64_t first, int64_t count) {
  return window_position(axis, first, 0) >= 0 &&
         window_position(axis, first + count - 1, axis->size - 1) < axis->input;
}

static inline bool window_has_no_padding(const Window *window) {
  bool has_none = true;
  for (int index = 0; index < WINDOW_MAX_RANK; index++) {
    const WindowAxis *axis = &window->axes[index];
    has_none = has_none && axis->pad_before == 0 && window_reads_no_padding(axis, 0, axis->output);
  }
  return has_none;
}

// The i below `count` for which `first + i * step` lies from 0 to `limit` - 1.
static inline WindowRange window_range_within(int64_t first, int64_t step, int64_t count,
                                              int64_t limit) {
  int64_t end = count;
  if (first + (count - 1) * step >= limit) {
    end = first < limit ? DIVIDE_UP(limit - first, step) : 0;
  }
  int64_t begin = first < 0 ? DIVIDE_UP(-first, step) : 0;
  return (WindowRange){MIN(begin, end), end};
}

// The taps of one output that read no padding.
static inline WindowRange window_inside_taps(const WindowAxis *axis, int64_t output) {
  return window_range_within(window_position(axis, output, 0), axis->dilation, axis->size,
                             axis->input);
}

// The outputs for which one tap reads no padding.
static inline WindowRange window_inside_outputs(const WindowAxis *axis, int64_t tap) {
  return window_range_within(window_position(axis, 0, tap), axis->stride, axis->output,
                             axis->input);
}

static inline int64_t window_taps(const Window *window) {
  return window->depth.size * window->height.size * window->width.size;
}

// The pixels of one image.
static inline int64_t window_input_pixels(const Window *window) {
  return window->depth.input * window->height.input * window->width.input;
}

static inline int64_t window_output_pixels(const Window *window) {
  return window->depth.output * window->height.output * window->width.output;
}

// How many pairs of an output element and a tap there are, for estimates of time.
static inline double window_work(const Window *window) {
  double work = (double)window->batch * (double)window->channels;
  for (int index = 0; index < WINDOW_MAX_RANK; index++) {
    work *= (double)window->axes[index].output * (double)window->axes[index].size;
  }
  return work;
}

// The inner loops of the pools, which take a pixel's channels some vectors at a time.
#include "kernels/pool.h"

#include <math.h>

#include "kernels/simd.h"

// Enough vectors to hide the time that an addition takes.
enum { WIDE_BLOCK = 4 };

// The box of inputs under one output's window, without the padding. Strides count elements.
typedef struct Box {
  int64_t first;
  int64_t planes;
  int64_t rows;
  int64_t columns;
  int64_t plane_stride;
  int64_t row_stride;
  int64_t column_stride;
} Box;

static ALWAYS_INLINE Box box_at(bool halves, const Window *window, const WindowRow *row,
                                int64_t x) {
  const WindowAxis *width = &window->width;
  int64_t start = window_position(width, x, 0);
  int64_t left = halves ? 2 * x : MAX(start, 0);
  int64_t right = MIN(start + width->size, width->input);
  int64_t corner = window_row_input(window, row, row->depth_taps.begin, row->height_taps.begin);
  return (Box){
      .first = (corner + left) * window->channels,
      .planes = halves ? 1 : window_range_size(row->depth_taps),
      .rows = halves ? 2 : window_range_size(row->height_taps),
      .columns = halves ? 2 : MAX(right - left, 0),
      .plane_stride = window->height.input * width->input * window->channels,
      .row_stride = width->input * window->channels,
      .column_stride = window->channels,
  };
}

// `constant` is the floor of a maximum, or the divisor of an average. The inputs of a maximum are
// raised to `least`, but for NaN.
static ALWAYS_INLINE void pool_block(bool averages, int vectors, size_t lanes, const Box *box,
                                     Floats constant, Floats least, const float *input,
                                     float *output) {
  Floats results[WIDE_BLOCK];
  UNROLLED for (int vector = 0; vector < vectors; vector++) {
    results[vector] = averages ? (Floats){0} : constant;
  }
  for (int64_t z = 0; z < box->planes; z++) {
    for (int64_t y = 0; y < box->rows; y++) {
      int64_t offset = box->first + z * box->plane_stride + y * box->row_stride;
      for (int64_t x = 0; x < box->columns; x++, offset += box->column_stride) {
        UNROLLED for (int vector = 0; vector < vectors; vector++) {
          Floats next = floats_load_some(input + offset + (size_t)vector * FLOAT_LANES, lanes);
          Floats result = results[vector];
          results[vector] =
              averages ? result + next : floats_at_least(result, floats_at_least(next, least));
        }
      }
    }
  }
  UNROLLED for (int vector = 0; vector < vectors; vector++) {
    Floats result = averages ? results[vector] / constant : results[vector];
    floats_store_some(output + (size_t)vector * FLOAT_LANES, result, lanes);
  }
}

static ALWAYS_INLINE void pool_row(bool averages, bool halves, const Pool *pool, int64_t number) {
  const Window window = *pool->window;
  size_t channels = (size_t)window.channels;
  WindowRow row = window_row(&window, number);
  const float *input = pool->input;
  Floats least = floats_splat(pool->rectifies ? 0 : -INFINITY);
  float *output = pool->output + number * window.width.output * window.channels;
  for (int64_t x = 0; x < window.width.output; x++, output += channels) {
    Box box = box_at(halves, &window, &row, x);
    int64_t taps = box.planes * box.rows * box.columns;
    bool meets_zeros = pool->method == POOL_MAX_OF_ZERO_PADDED && taps < window_taps(&window);
    Floats constant = floats_splat(averages ? (float)taps : meets_zeros ? 0 : pool->floor);
    size_t wide = (size_t)WIDE_BLOCK * FLOAT_LANES;
    size_t c = 0;
    for (; c + wide <= channels; c += wide) {
      pool_block(averages, WIDE_BLOCK, FLOAT_LANES, &box, constant, least, input + c, output + c);
    }
    for (; c + FLOAT_LANES <= channels; c += FLOAT_LANES) {
      pool_block(averages, 1, FLOAT_LANES, &box, constant, least, input + c, output + c);
    }
    if (c < channels) {
      pool_block(averages, 1, channels - c, &box, constant, least, input + c, output + c);
    }
  }
}

static void pool_rows(void *context, size_t begin, size_t end, int worker) {
  (void)worker;
  const Pool *pool = context;
  bool halves = pool_halves_image(pool->window);
  for (size_t number = begin; number < end; number++) {
    if (pool->method == POOL_AVERAGE) {
      pool_row(true, false, pool, (int64_t)number);
    } else if (halves) {
      pool_row(false, true, pool, (int64_t)number);
    } else {
      pool_row(false, false, pool, (int64_t)number);
    }
  }
}

static ALWAYS_INLINE void route_vector(bool halves, bool rectifies, size_t lanes, const Box *box,
                                       const float *input, Floats gradient, float *input_gradient) {
  Floats least = floats_splat(rectifies ? 0 : -INFINITY);
  Floats largest = floats_at_least(floats_load_some(input + box->first, lanes), least);
  Int32s winner = {0};
  Int32s tap = {0};
  for (int64_t y = 0; y < box->rows; y++) {
    for (int64_t x = 0; x < box->columns; x++, tap += 1) {
      Floats next = floats_load_some(
          input + box->first + y * box->row_stride + x * box->column_stride, lanes);
      Int32s wins = next > largest;
      largest = floats_select(wins, next, largest);
      winner = (wins & tap) | (~wins & winner);
    }
  }
  if (rectifies) {
    // As in ReluGrad, it is a product, so that a gradient that is not finite becomes NaN.
    gradient *= floats_select(largest > 0, floats_splat(1), (Floats){0});
  }
  for (int64_t y = 0; y < box->rows; y++) {
    for (int64_t x = 0; x < box->columns; x++, winner -= 1) {
      int64_t offset = box->first + y * box->row_stride + x * box->column_stride;
      Floats share = floats_select(winner == 0, gradient, (Floats){0});
      Floats sum =
          share + (halves ? (Floats){0} : floats_load_some(input_gradient + offset, lanes));
      floats_store_some(input_gradient + offset, sum, lanes);
    }
  }
}

static ALWAYS_INLINE void route_row(bool halves, const MaxPoolGradient *gradient, int64_t number) {
  const Window window = *gradient->window;
  size_t channels = (size_t)window.channels;
  WindowRow row = window_row(&window, number);
  bool rectifies = gradient->rectifies;
  const float *input = gradient->input;
  float *target = gradient->input_gradient;
  const float *source = gradient->output_gradient + number * window.width.output * window.channels;
  for (int64_t x = 0; x < window.width.output; x++, source += channels) {
    Box box = box_at(halves, &window, &row, x);
    size_t c = 0;
    for (; c + FLOAT_LANES <= channels; c += FLOAT_LANES) {
      route_vector(halves, rectifies, FLOAT_LANES, &box, input + c, floats_load(source + c),
                   target + c);
    }
    if (c < channels) {
      route_vector(halves, rectifies, channels - c, &box, input + c,
                   floats_load_first(source + c, channels - c), target + c);
    }
  }
}

static void route_gradients(void *context, size_t begin, size_t end, int worker) {
  (void)worker;
  const MaxPoolGradient *gradient = context;
  const Window *window = gradient->window;
  size_t image_size = (size_t)(window_input_pixels(window) * window->channels);
  bool halves = pool_halves_image(window);
  bool writes_all = pool_quarters_image(window);
  for (size_t image = begin; image < end; image++) {
    if (!writes_all) {
      memset(gradient->input_gradient + image * image_size, 0, image_size * sizeof(float));
    }
    for (int64_t y = 0; y < window->height.output; y++) {
      int64_t number = (int64_t)image * window->height.output + y;
      if (halves) {
        route_row(true, gradient, number);
      } else {
        route_row(false, gradient, number);
      }
    }
  }
}

const PoolKernels SIMD_NAME(pool_kernels) = {pool_rows, route_gradients};

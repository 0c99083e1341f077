// Runs pools and their gradients on threads.
#include "kernels/pool.h"

#include <math.h>
#include <string.h>

// For one tap of one element that is in the cache.
static const double TAP_NANOSECONDS = 0.04;

static bool axis_is_halved(const WindowAxis *axis) {
  return axis->size == 2 && axis->stride == 2 && axis->pad_before == 0 &&
         2 * axis->output <= axis->input;
}

bool pool_halves_image(const Window *window) {
  return window_axis_is_unit(&window->depth) && axis_is_halved(&window->height) &&
         axis_is_halved(&window->width);
}

bool pool_quarters_image(const Window *window) {
  return pool_halves_image(window) &&
         window_input_pixels(window) == 4 * window_output_pixels(window);
}

void pool_run(const Pool *pool, ThreadPool *threads) {
  int64_t rows = pool->window->batch * window_rows_per_image(pool->window);
  double nanoseconds = TAP_NANOSECONDS * window_work(pool->window);
  parallel_for_ranges(threads, (size_t)rows, nanoseconds / (double)rows,
                      SIMD_SELECT(pool_kernels)->pool_rows, (void *)pool);
}

void max_pool_gradient_run(const MaxPoolGradient *gradient, ThreadPool *threads) {
  int64_t images = gradient->window->batch;
  double nanoseconds = 3 * TAP_NANOSECONDS * window_work(gradient->window);
  parallel_for_ranges(threads, (size_t)images, nanoseconds / (double)images,
                      SIMD_SELECT(pool_kernels)->route_gradients, (void *)gradient);
}

typedef struct Ties {
  const MaxPoolGradient *gradient;
  const float *output;
} Ties;

static void route_to_ties(const void *context, const WindowRun *run) {
  const Ties *ties = context;
  const MaxPoolGradient *gradient = ties->gradient;
  int64_t channels = gradient->window->channels;
  for (int64_t pixel = 0; pixel < run->count; pixel++) {
    int64_t source = (run->output_pixel + pixel) * channels;
    int64_t target = (run->input_pixel + pixel * gradient->window->width.stride) * channels;
    for (int64_t c = 0; c < channels; c++) {
      if (fabsf(gradient->input[target + c] - ties->output[source + c]) < 1e-5F) {
        gradient->input_gradient[target + c] += gradient->output_gradient[source + c];
      }
    }
  }
}

void max_pool_gradient_to_ties(const MaxPoolGradient *gradient, const float *output,
                               ThreadPool *threads) {
  const Window *window = gradient->window;
  int64_t count = window->batch * window_input_pixels(window) * window->channels;
  memset(gradient->input_gradient, 0, (size_t)count * sizeof(float));
  window_walk(window, WINDOW_TARGET_INPUT, threads, route_to_ties, &(Ties){gradient, output});
}

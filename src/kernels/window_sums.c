// Sums under a sliding window and their two transposes.
#include "kernels/window_sums.h"

#include <string.h>

typedef struct Job {
  const WindowSums *sums;
  AddProducts *add_products;
  int64_t element_size;
} Job;

static void *element_at(const Job *job, void *data, int64_t index) {
  return data ? (char *)data + index * job->element_size : NULL;
}

static void add_run(const void *context, const WindowRun *run) {
  const Job *job = context;
  const WindowSums *sums = job->sums;
  int64_t channels = sums->window->channels;
  int64_t multiplier = sums->multiplier;
  int64_t first_input = run->input_pixel * channels + run->channels.begin;
  int64_t first_output = (run->output_pixel * channels + run->channels.begin) * multiplier;
  int64_t first_weight = (run->tap * channels + run->channels.begin) * multiplier;
  int64_t pixels = run->count;
  int64_t count = window_range_size(run->channels);
  // With no filter, pixels that are adjacent on both sides are one long row.
  if (!sums->filter && multiplier == 1 && sums->window->width.stride == 1) {
    count *= pixels;
    pixels = 1;
  }
  for (int64_t copy = 0; copy < multiplier; copy++) {
    SumOperand input = {element_at(job, sums->input, first_input),
                        sums->window->width.stride * channels, 1};
    SumOperand output = {element_at(job, sums->output, first_output + copy), channels * multiplier,
                         multiplier};
    SumOperand filter = {element_at(job, sums->filter, first_weight + copy), 0, multiplier};
    if (sums->target == WINDOW_TARGET_OUTPUT) {
      job->add_products(&output, &input, &filter, pixels, count);
    } else if (sums->target == WINDOW_TARGET_INPUT) {
      job->add_products(&input, &output, &filter, pixels, count);
    } else {
      job->add_products(&filter, &input, &output, pixels, count);
    }
  }
}

static void clear_target(const WindowSums *sums) {
  const Window *window = sums->window;
  size_t pixel_size = (size_t)window->channels * dtype_size(sums->dtype);
  if (sums->target == WINDOW_TARGET_OUTPUT) {
    int64_t pixels = window->batch * window_output_pixels(window);
    memset(sums->output, 0, (size_t)(pixels * sums->multiplier) * pixel_size);
  } else if (sums->target == WINDOW_TARGET_INPUT) {
    memset(sums->input, 0, (size_t)(window->batch * window_input_pixels(window)) * pixel_size);
  } else {
    memset(sums->filter, 0, (size_t)(window_taps(window) * sums->multiplier) * pixel_size);
  }
}

void window_sums_run(const WindowSums *sums, ThreadPool *threads) {
  const WindowSumKernels *kernels = SIMD_SELECT(window_sum_kernels);
  Job job = {sums, sums->dtype == DTYPE_FLOAT32 ? kernels->add_float32 : kernels->add_float64,
             (int64_t)dtype_size(sums->dtype)};
  clear_target(sums);
  window_walk(sums->window, sums->target, threads, add_run, &job);
}

void window_divide_by_taps(const Window *window, DType dtype, const void *source, void *target) {
  int64_t index = 0;
  for (int64_t number = 0; number < window->batch * window_rows_per_image(window); number++) {
    WindowRow row = window_row(window, number);
    int64_t row_taps = window_range_size(row.depth_taps) * window_range_size(row.height_taps);
    for (int64_t x = 0; x < window->width.output; x++) {
      double taps = (double)(row_taps * window_range_size(window_inside_taps(&window->width, x)));
      double share = 1 / taps;
      for (int64_t end = index + window->channels; index < end; index++) {
        if (dtype == DTYPE_FLOAT32) {
          ((float *)target)[index] = ((const float *)source)[index] * (float)share;
        } else {
          ((double *)target)[index] = ((const double *)source)[index] / taps;
        }
      }
    }
  }
}

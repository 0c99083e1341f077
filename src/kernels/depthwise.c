// Shares a depthwise convolution out among threads.
#include "kernels/depthwise.h"

#include <string.h>

#include "base/memory.h"

enum {
  // On two Zen 5 cores, the layers of MobileNetV2 took 280 µs in single rows, and 250, 235 and
  // 240 µs in bands of 2, 4 and 14. Prefetching did not help.
  BAND_ROWS = 4,
  // Pixels that lie a multiple of this many channels apart crowd into a few cache sets. There,
  // bands of 2 rows were up to 1.25 times as fast as bands of 4.
  CROWDING_CHANNELS = 256,
  CROWDED_BAND_ROWS = 2,
};

// Rows gain from being made together only if they read the same inputs.
static int64_t band_rows(const Window *window) {
  const WindowAxis *height = &window->height;
  if (height->dilation > 1 || height->stride > height->size) {
    return 1;
  }
  return window->channels % CROWDING_CHANNELS == 0 ? CROWDED_BAND_ROWS : BAND_ROWS;
}

static size_t zeros_size(const Window *window) {
  return ROUND_UP((size_t)window->channels * sizeof(float), MEMORY_ALIGNMENT);
}

static size_t worker_scratch_size(const Window *window) {
  int64_t taps = depthwise_listed_rows(window, band_rows(window)) * window->width.size;
  size_t pixels_size = (size_t)taps * DEPTHWISE_WIDEST_TILE * sizeof(float *);
  return zeros_size(window) + ROUND_UP(pixels_size, MEMORY_ALIGNMENT);
}

size_t depthwise_scratch_size(const Window *window, const ThreadPool *threads) {
  return worker_scratch_size(window) * (size_t)thread_pool_size(threads);
}

typedef struct Job {
  const Depthwise *depthwise;
  const DepthwiseKernels *kernels;
  char *scratch;
} Job;

static void convolve_rows(void *context, size_t begin, size_t end, int worker) {
  const Job *job = context;
  const Depthwise *depthwise = job->depthwise;
  const Window *window = depthwise->window;
  const Epilogue *epilogue = &depthwise->epilogue;
  char *memory = job->scratch + (size_t)worker * worker_scratch_size(window);
  memset(memory, 0, zeros_size(window));
  DepthwiseScratch scratch = {(const float *)memory, (const float **)(memory + zeros_size(window))};
  size_t channels = (size_t)window->channels;
  for (int64_t row = (int64_t)begin; row < (int64_t)end;) {
    int64_t y = row % window->height.output;
    int64_t left = MIN((int64_t)end - row, window->height.output - y);
    int64_t count = DIVIDE_UP(left, DIVIDE_UP(left, band_rows(window)));
    job->kernels->convolve(depthwise, row / window->height.output, (WindowRange){y, y + count},
                           &scratch);
    if (epilogue->finish) {
      float *band = depthwise->output + row * window->width.output * window->channels;
      epilogue->finish(epilogue->finish_context, band, (size_t)(count * window->width.output),
                       channels, channels);
    }
    row += count;
  }
}

// Rows go to threads in the same order as in the products before and after, so that most pixels
// stay with the core that made them.
void depthwise_run(const Depthwise *depthwise, ThreadPool *threads, void *scratch) {
  const Window *window = depthwise->window;
  Job job = {depthwise, SIMD_SELECT(depthwise_kernels), scratch};
  double output_nanoseconds = 0.015 * (double)window_taps(window); // At 130 GFLOP/s.
  double row_nanoseconds = output_nanoseconds * (double)(window->width.output * window->channels);
  parallel_for_ranges(threads, (size_t)(window->batch * window->height.output), row_nanoseconds,
                      convolve_rows, &job);
}

// Shares a depthwise convolution out among threads.
#include "kernels/depthwise.h"

#include <string.h>

#include "base/memory.h"

// The epilogue's `finish` wants a few thousand elements at a time, and they should be in the cache.
static const int64_t FINISHED_AT_ONCE = 2048;

static size_t zeros_size(const Window *window) {
  return ROUND_UP((size_t)window->channels * sizeof(float), MEMORY_ALIGNMENT);
}

static size_t worker_scratch_size(const Window *window) {
  size_t pixels_size = (size_t)window_taps(window) * DEPTHWISE_TILE * sizeof(float *);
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
  int64_t row_size = window->width.output * window->channels;
  int64_t step = epilogue->finish ? DIVIDE_UP(FINISHED_AT_ONCE, row_size) : (int64_t)(end - begin);
  for (int64_t row = (int64_t)begin; row < (int64_t)end; row += step) {
    WindowRange rows = {row, MIN(row + step, (int64_t)end)};
    job->kernels->convolve(depthwise, rows, &scratch);
    if (epilogue->finish) {
      epilogue->finish(epilogue->finish_context, depthwise->output + row * row_size,
                       (size_t)((rows.end - row) * window->width.output), (size_t)window->channels,
                       (size_t)window->channels);
    }
  }
}

// Rows go to threads in the same order as in the products before and after, so that most pixels
// stay with the core that made them.
void depthwise_run(const Depthwise *depthwise, ThreadPool *threads, void *scratch) {
  const Window *window = depthwise->window;
  Job job = {depthwise, SIMD_SELECT(depthwise_kernels), scratch};
  double output_nanoseconds = 0.02 * (double)window_taps(window);
  double row_nanoseconds = output_nanoseconds * (double)(window->width.output * window->channels);
  parallel_for_ranges(threads, (size_t)(window->batch * window->height.output), row_nanoseconds,
                      convolve_rows, &job);
}

// Shares pools out among threads.
#include "kernels/pool.h"

// For one tap of one element that is in the cache.
static const double TAP_NANOSECONDS = 0.04;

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

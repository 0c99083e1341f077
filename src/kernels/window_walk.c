// Visits every pair of an output pixel and an input pixel under its window, a run at a time.
#include "kernels/window_walk.h"

// Threads that share out channels take at least this many, so as not to write to one cache line.
static const int64_t CHANNEL_BLOCK = 32;

typedef struct Walk {
  const Window *window;
  WindowTarget target;
  WindowVisitor *visit;
  const void *context;
} Walk;

static void walk_row(const Walk *walk, int64_t number, WindowRange channels) {
  const Window *window = walk->window;
  const WindowAxis *width = &window->width;
  WindowRow row = window_row(window, number);
  // The last output has the earliest tap that is inside, and the first output the latest.
  WindowRange taps = {window_inside_taps(width, width->output - 1).begin,
                      window_inside_taps(width, 0).end};
  for (int64_t z = row.depth_taps.begin; z < row.depth_taps.end; z++) {
    for (int64_t y = row.height_taps.begin; y < row.height_taps.end; y++) {
      for (int64_t x = taps.begin; x < taps.end; x++) {
        WindowRange outputs = window_inside_outputs(width, x);
        WindowRun run = {
            .output_pixel = number * width->output + outputs.begin,
            .input_pixel =
                window_row_input(window, &row, z, y) + window_position(width, outputs.begin, x),
            .tap = (z * window->height.size + y) * width->size + x,
            .count = window_range_size(outputs),
            .channels = channels,
        };
        if (run.count > 0) {
          walk->visit(walk->context, &run);
        }
      }
    }
  }
}

static void walk_share(void *context, size_t begin, size_t end, int worker) {
  (void)worker;
  const Walk *walk = context;
  const Window *window = walk->window;
  int64_t rows_per_image = window_rows_per_image(window);
  WindowRange rows = {(int64_t)begin, (int64_t)end};
  WindowRange channels = {0, window->channels};
  if (walk->target == WINDOW_TARGET_INPUT) {
    rows = (WindowRange){rows.begin * rows_per_image, rows.end * rows_per_image};
  } else if (walk->target == WINDOW_TARGET_FILTER) {
    channels =
        (WindowRange){rows.begin * CHANNEL_BLOCK, MIN(rows.end * CHANNEL_BLOCK, channels.end)};
    rows = (WindowRange){0, window->batch * rows_per_image};
  }
  for (int64_t number = rows.begin; number < rows.end; number++) {
    walk_row(walk, number, channels);
  }
}

void window_walk(const Window *window, WindowTarget target, ThreadPool *threads,
                 WindowVisitor *visit, const void *context) {
  int64_t rows = window->batch * window_rows_per_image(window);
  if (rows == 0 || window->width.output == 0 || window->channels == 0) {
    return;
  }
  int64_t shares = target == WINDOW_TARGET_OUTPUT  ? rows
                   : target == WINDOW_TARGET_INPUT ? window->batch
                                                   : DIVIDE_UP(window->channels, CHANNEL_BLOCK);
  double nanoseconds = 0.2 * window_work(window);
  Walk walk = {window, target, visit, context};
  parallel_for_ranges(threads, (size_t)shares, nanoseconds / (double)shares, walk_share, &walk);
}

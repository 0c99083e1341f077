// Depthwise convolutions and pools against plain loops, on seeded random problems.
#include "kernels/depthwise.h"
#include "kernels/pool.h"
#include "kernels/window_search.h"
#include "kernels/window_sums.h"

#include "product_problems.h"

static WindowAxis random_axis(Dice *dice, size_t longest, bool is_pool) {
  WindowAxis axis = {
      .input = (int64_t)roll(dice, 1, longest),
      .size = (int64_t)(one_in(dice, 3) ? roll(dice, 1, 8) : 1 + 2 * roll(dice, 1, 3)),
      .stride = (int64_t)roll(dice, 1, one_in(dice, 4) ? 4 : 2),
      .dilation = !is_pool && one_in(dice, 5) ? (int64_t)roll(dice, 2, 3) : 1,
  };
  int64_t span = (axis.size - 1) * axis.dilation + 1;
  size_t most_padding = (size_t)(is_pool ? span - 1 : span + 1);
  axis.pad_before = (int64_t)roll(dice, 0, most_padding);
  int64_t padded = axis.pad_before + axis.input + (int64_t)roll(dice, 0, most_padding);
  axis.output = MAX(padded - span, 0) / axis.stride + 1;
  return axis;
}

typedef struct Problem {
  Window window;
  size_t output_count;
  Tensor input;
  Tensor filter;
  Tensor output;
  Tensor expected;
} Problem;

static Problem random_problem(Dice *dice, bool is_pool) {
  Problem problem = {.window = {.depth = WINDOW_UNIT_AXIS}};
  Window *window = &problem.window;
  window->batch = (int64_t)roll(dice, 1, 2);
  window->channels = (int64_t)roll(dice, 1, one_in(dice, 4) ? 90 : 20);
  window->height = random_axis(dice, 7, is_pool);
  window->width = random_axis(dice, 24, is_pool);
  size_t planes = (size_t)(window->batch * window->channels);
  problem.output_count = planes * (size_t)window_output_pixels(window);
  problem.input = random_numbers(dice, DTYPE_FLOAT32, planes * (size_t)window_input_pixels(window));
  problem.filter =
      random_numbers(dice, DTYPE_FLOAT32, (size_t)(window_taps(window) * window->channels));
  problem.output = random_numbers(dice, DTYPE_FLOAT32, problem.output_count);
  problem.expected = random_numbers(dice, DTYPE_FLOAT32, problem.output_count);
  return problem;
}

static void release_problem(Problem *problem) {
  release_tensors(
      (Tensor *[]){&problem->input, &problem->filter, &problem->output, &problem->expected, NULL});
}

// All that lies under the window of one output element.
typedef struct Summary {
  double weighted_sum;
  double sum;
  double largest;
  int64_t count;
} Summary;

static Summary summarize(const Problem *problem, int64_t index) {
  const Window *window = &problem->window;
  int64_t channel = index % window->channels;
  int64_t pixel = index / window->channels;
  int64_t row = pixel / window->width.output;
  Summary summary = {.largest = -INFINITY};
  for (int64_t tap = 0; tap < window_taps(window); tap++) {
    int64_t y =
        window_position(&window->height, row % window->height.output, tap / window->width.size);
    int64_t x =
        window_position(&window->width, pixel % window->width.output, tap % window->width.size);
    if (window_is_inside(&window->height, y) && window_is_inside(&window->width, x)) {
      int64_t source =
          (row / window->height.output * window->height.input + y) * window->width.input + x;
      double value = number_at(&problem->input, (size_t)(source * window->channels + channel));
      summary.weighted_sum +=
          value * number_at(&problem->filter, (size_t)(tap * window->channels + channel));
      summary.sum += value;
      summary.largest = fmax(summary.largest, value);
      summary.count++;
    }
  }
  return summary;
}

static void depthwise_matches_plain_loops(void **state) {
  Dice dice = {{1}};
  for (int number = 0; number < 150; number++) {
    Problem problem = random_problem(&dice, false);
    const Window *window = &problem.window;
    size_t channels = (size_t)window->channels;
    RandomEpilogue random = random_epilogue(&dice, DTYPE_FLOAT32, channels, problem.output_count);
    for (size_t index = 0; index < problem.output_count; index++) {
      double sum = summarize(&problem, (int64_t)index).weighted_sum;
      tensor_set_real(&problem.expected, index,
                      reference_epilogue(&random.epilogue, sum, index % channels, index));
    }
    size_t scratch_size = depthwise_scratch_size(window, *state);
    void *scratch = memory_allocate_bulk(scratch_size);
    Depthwise depthwise = depthwise_for_images(window, problem.input.data, problem.filter.data,
                                               problem.output.data, &random.epilogue);
    depthwise_run(&depthwise, *state, scratch);
    assert_sums_agree(&problem.output, &problem.expected, (size_t)window_taps(window), number);
    memory_free_bulk(scratch, scratch_size);
    tensor_release(&random.numbers);
    release_problem(&problem);
  }
}

static void window_sums_match_plain_loops(void **state) {
  Dice dice = {{2}};
  for (int number = 0; number < 30; number++) {
    Problem problem = random_problem(&dice, false);
    for (size_t index = 0; index < problem.output_count; index++) {
      tensor_set_real(&problem.expected, index, summarize(&problem, (int64_t)index).weighted_sum);
    }
    WindowSums sums = {&problem.window,      DTYPE_FLOAT32,       1,
                       WINDOW_TARGET_OUTPUT, problem.output.data, problem.input.data,
                       problem.filter.data};
    window_sums_run(&sums, *state);
    assert_sums_agree(&problem.output, &problem.expected, (size_t)window_taps(&problem.window),
                      number);
    release_problem(&problem);
  }
}

static double reference_pool(const Problem *problem, PoolMethod method, size_t index) {
  Summary summary = summarize(problem, (int64_t)index);
  if (method == POOL_AVERAGE) {
    return summary.sum / (double)summary.count;
  }
  bool meets_zeros =
      method == POOL_MAX_OF_ZERO_PADDED && summary.count < window_taps(&problem->window);
  return meets_zeros ? fmax(summary.largest, 0) : summary.largest;
}

static void pools_match_plain_loops(void **state) {
  Dice dice = {{3}};
  for (int number = 0; number < 60; number++) {
    Problem problem = random_problem(&dice, true);
    Pool pool = {&problem.window, (PoolMethod)(number % 3), -INFINITY, problem.input.data,
                 .output = problem.output.data};
    for (size_t index = 0; index < problem.output_count; index++) {
      tensor_set_real(&problem.expected, index, reference_pool(&problem, pool.method, index));
    }
    pool_run(&pool, *state);
    assert_sums_agree(&problem.output, &problem.expected, 1, number);
    release_problem(&problem);
  }
}

static void tuned_max_pool_gradient_matches_the_search(void **state) {
  Dice dice = {{4}};
  for (int number = 0; number < 30; number++) {
    Problem problem = random_problem(&dice, true);
    size_t input_count = tensor_element_count(&problem.input);
    Tensor got = random_numbers(&dice, DTYPE_FLOAT32, input_count);
    Tensor expected = random_numbers(&dice, DTYPE_FLOAT32, input_count);
    int64_t *indices = memory_new_array(int64_t, problem.output_count);
    WindowSearch search = {&problem.window,
                           DTYPE_FLOAT32,
                           SEARCH_LARGEST,
                           problem.input.data,
                           .values = problem.expected.data,
                           .indices = indices};
    window_search_run(&search, *state);
    window_search_scatter(DTYPE_FLOAT32, problem.output.data, indices, problem.output_count,
                          expected.data, input_count);
    MaxPoolGradient gradient = {&problem.window, problem.input.data, problem.output.data,
                                .input_gradient = got.data};
    max_pool_gradient_run(&gradient, *state);
    assert_sums_agree(&got, &expected, 1, number);
    memory_free(indices);
    release_tensors((Tensor *[]){&got, &expected, NULL});
    release_problem(&problem);
  }
}

static int start_threads(void **state) {
  return failed(thread_pool_new(3, (ThreadPool **)state));
}

static int stop_threads(void **state) {
  thread_pool_free(*state);
  return 0;
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(depthwise_matches_plain_loops),
      cmocka_unit_test(window_sums_match_plain_loops),
      cmocka_unit_test(pools_match_plain_loops),
      cmocka_unit_test(tuned_max_pool_gradient_matches_the_search),
  };
  return cmocka_run_group_tests(tests, start_threads, stop_threads);
}

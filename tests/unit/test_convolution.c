// Convolutions and their gradients against plain loops, on seeded random problems.
#include "kernels/convolution.h"

#include "kernels/convolution_gradient.h"
#include "product_problems.h"

// Each of the three tensors of a convolution can be made from the other two.
typedef enum Role {
  INPUT,
  FILTER,
  OUTPUT,
} Role;

typedef struct Problem {
  ConvolutionShape shape;
  Role wanted;
  bool has_infinities;
} Problem;

static WindowAxis random_axis(Dice *dice, size_t most_input, size_t most_size, size_t most_step) {
  WindowAxis axis = {
      .input = (int64_t)roll(dice, 1, most_input),
      .size = (int64_t)roll(dice, 1, most_size),
      .stride = one_in(dice, 2) ? 1 : (int64_t)roll(dice, 1, most_step),
      .dilation = one_in(dice, 2) ? 1 : (int64_t)roll(dice, 1, most_step),
  };
  int64_t reach = (axis.size - 1) * axis.dilation;
  int64_t padding = one_in(dice, 2) ? 0 : (int64_t)roll(dice, 0, (size_t)reach + 3);
  padding = MAX(padding, reach + 1 - axis.input);
  axis.pad_before = (int64_t)roll(dice, 0, (size_t)padding);
  axis.output = (axis.input + padding - reach - 1) / axis.stride + 1;
  return axis;
}

static Problem random_problem(Dice *dice, size_t most_channels, size_t most_groups) {
  int64_t groups = one_in(dice, 2) ? 1 : (int64_t)roll(dice, 1, most_groups);
  Role wanted = (Role)roll(dice, INPUT, OUTPUT);
  ConvolutionShape shape = {
      .dtype = one_in(dice, 4) ? DTYPE_FLOAT64 : DTYPE_FLOAT32,
      .window = {.batch = (int64_t)roll(dice, 1, 2),
                 .channels = groups * (int64_t)roll(dice, 1, most_channels),
                 .axes = {WINDOW_UNIT_AXIS, WINDOW_UNIT_AXIS, WINDOW_UNIT_AXIS}},
      .output_channels = groups * (int64_t)roll(dice, 1, most_channels),
      .groups = groups,
      .is_transposed = wanted == INPUT,
  };
  return (Problem){shape, wanted, one_in(dice, 5)};
}

// The input pixel that a tap of an output pixel reads, or -1 for padding.
static int64_t input_pixel(const Window *window, int64_t output, int64_t tap) {
  int64_t pixel = 0;
  int64_t stride = 1;
  for (int index = WINDOW_MAX_RANK - 1; index >= 0; index--) {
    const WindowAxis *axis = &window->axes[index];
    int64_t position = window_position(axis, output % axis->output, tap % axis->size);
    if (!window_is_inside(axis, position)) {
      return -1;
    }
    pixel += position * stride;
    stride *= axis->input;
    output /= axis->output;
    tap /= axis->size;
  }
  return pixel + output * stride;
}

static void add_tap(const Problem *problem, const Tensor tensors[3], int64_t output, int64_t tap,
                    double *sums) {
  const ConvolutionShape *shape = &problem->shape;
  int64_t pixel = input_pixel(&shape->window, output, tap);
  int64_t channels = shape->window.channels / shape->groups;
  for (int64_t column = 0; column < shape->output_channels; column++) {
    int64_t group = column / (shape->output_channels / shape->groups);
    for (int64_t channel = 0; channel < channels; channel++) {
      size_t in_input = (size_t)(pixel * shape->window.channels + group * channels + channel);
      size_t in_filter = (size_t)((tap * channels + channel) * shape->output_channels + column);
      size_t in_output = (size_t)(output * shape->output_channels + column);
      double input = pixel < 0 ? 0 : number_at(&tensors[INPUT], in_input);
      if (problem->wanted == OUTPUT) {
        sums[in_output] += input * number_at(&tensors[FILTER], in_filter);
      } else if (problem->wanted == FILTER) {
        sums[in_filter] += input * number_at(&tensors[OUTPUT], in_output);
      } else if (pixel >= 0) {
        sums[in_input] +=
            number_at(&tensors[FILTER], in_filter) * number_at(&tensors[OUTPUT], in_output);
      }
    }
  }
}

static Tensor convolve_plainly(const Problem *problem, const Tensor tensors[3],
                               const Epilogue *epilogue) {
  const Window *window = &problem->shape.window;
  Tensor result;
  assert_false(failed(tensor_copy(&tensors[problem->wanted], &result)));
  double *sums = memory_new_array(double, tensor_element_count(&result));
  for (int64_t output = 0; output < window->batch * window_output_pixels(window); output++) {
    for (int64_t tap = 0; tap < window_taps(window); tap++) {
      add_tap(problem, tensors, output, tap, sums);
    }
  }
  size_t columns = convolution_target_channels(&problem->shape);
  for (size_t index = 0, column = 0; index < tensor_element_count(&result); index++) {
    tensor_set_real(&result, index, reference_epilogue(epilogue, sums[index], column, index));
    column = column + 1 < columns ? column + 1 : 0;
  }
  memory_free(sums);
  return result;
}

static FilterGradientPlan find_filter_gradient(const ConvolutionShape *shape, ThreadPool *threads,
                                               const Tensor tensors[3]) {
  FilterGradientPlan plan;
  filter_gradient_plan(shape, threads, &plan);
  void *scratch = memory_allocate_bulk(plan.scratch_size);
  filter_gradient_run(&plan, threads, tensors[INPUT].data, tensors[OUTPUT].data,
                      tensors[FILTER].data, scratch);
  memory_free_bulk(scratch, plan.scratch_size);
  return plan;
}

static ConvolutionPlan convolve(const ConvolutionShape *shape, ThreadPool *threads,
                                const Tensor tensors[3], const Epilogue *epilogue) {
  ConvolutionPlan plan;
  convolution_plan(shape, threads, &plan);
  void *scratch = memory_allocate_bulk(plan.scratch_size);
  void *packed = memory_allocate_bulk(convolution_packed_size(shape));
  convolution_pack(shape, tensors[FILTER].data, threads, packed);
  const void *source = tensors[shape->is_transposed ? OUTPUT : INPUT].data;
  convolution_run(&plan, threads, &source, packed,
                  tensors[shape->is_transposed ? INPUT : OUTPUT].data, epilogue, scratch);
  memory_free_bulk(packed, convolution_packed_size(shape));
  memory_free_bulk(scratch, plan.scratch_size);
  return plan;
}

// Gives the plan, which for a filter's gradient only says which method it uses.
static ConvolutionPlan check(Dice *dice, const Problem *problem, int number) {
  const ConvolutionShape *shape = &problem->shape;
  const Window *window = &shape->window;
  int64_t counts[] = {
      [INPUT] = window->batch * window_input_pixels(window) * window->channels,
      [FILTER] = window_taps(window) * window->channels / shape->groups * shape->output_channels,
      [OUTPUT] = window->batch * window_output_pixels(window) * shape->output_channels,
  };
  Tensor tensors[3];
  for (Role role = INPUT; role <= OUTPUT; role++) {
    tensors[role] = random_numbers(dice, shape->dtype, (size_t)counts[role]);
    if (problem->has_infinities && one_in(dice, 2)) {
      tensor_set_real(&tensors[role], roll(dice, 0, (size_t)counts[role] - 1), INFINITY);
    }
  }
  RandomEpilogue random = {EPILOGUE_NONE, {0}};
  if (problem->wanted != FILTER) {
    random = random_epilogue(dice, shape->dtype, convolution_target_channels(shape),
                             (size_t)counts[problem->wanted]);
  }
  Tensor expected = convolve_plainly(problem, tensors, &random.epilogue);

  ThreadPool *threads = NULL;
  assert_false(failed(thread_pool_new((int)roll(dice, 1, 3), &threads)));
  ConvolutionPlan plan = {0};
  if (problem->wanted == FILTER) {
    FilterGradientPlan gradient = find_filter_gradient(shape, threads, tensors);
    plan.uses_winograd = gradient.uses_winograd;
    plan.slides = gradient.slides;
  } else {
    plan =
        convolve(shape, threads, tensors, shape->dtype == DTYPE_FLOAT32 ? &random.epilogue : NULL);
  }
  int64_t products = window->batch * window_output_pixels(window) * counts[FILTER];
  size_t depth = (size_t)(products / counts[problem->wanted]);
  assert_sums_agree(&tensors[problem->wanted], &expected, depth, number);

  release_tensors(
      (Tensor *[]){tensors, tensors + 1, tensors + 2, &expected, &random.numbers, NULL});
  thread_pool_free(threads);
  return plan;
}

static void test_every_geometry(void **state) {
  (void)state;
  Dice dice = {{1}};
  for (int number = 0; number < 400; number++) {
    Problem problem = random_problem(&dice, 4, 3);
    for (int index = 0; index < WINDOW_MAX_RANK; index++) {
      if (!one_in(&dice, 3)) {
        problem.shape.window.axes[index] = random_axis(&dice, 6, 3, 4);
      }
    }
    check(&dice, &problem, number);
  }
}

static void test_wide_images_read_in_place(void **state) {
  (void)state;
  Dice dice = {{2}};
  for (int number = 0; number < 60; number++) {
    Problem problem = random_problem(&dice, number % 4 == 0 ? 24 : 4, 2);
    problem.shape.window.height = random_axis(&dice, 6, 3, 2);
    problem.shape.window.width = random_axis(&dice, 90, 4, 2);
    check(&dice, &problem, number);
  }
}

static void test_several_blocks_of_depth(void **state) {
  (void)state;
  Dice dice = {{3}};
  for (int number = 0; number < 24; number++) {
    Problem problem = random_problem(&dice, 3, 2);
    ConvolutionShape *shape = &problem.shape;
    *(shape->is_transposed ? &shape->output_channels : &shape->window.channels) *= 401;
    shape->window.height = random_axis(&dice, 3, 2, 2);
    shape->window.width = random_axis(&dice, 36, 3, 2);
    check(&dice, &problem, number);
  }
}

static void test_sliding_over_few_channels(void **state) {
  (void)state;
  Dice dice = {{8}};
  int runs = 0;
  for (int number = 0; number < 48; number++) {
    Problem problem = random_problem(&dice, 4, 1);
    ConvolutionShape *shape = &problem.shape;
    Window *window = &shape->window;
    shape->dtype = DTYPE_FLOAT32;
    shape->is_transposed = false;
    shape->output_channels = (int64_t)roll(&dice, 1, number % 8 < 2 ? 80 : 20);
    problem.wanted = number % 2 == 0 ? OUTPUT : FILTER;
    int64_t size = number % 6 == 0 ? 5 : 3;
    window->width =
        (WindowAxis){(int64_t)roll(&dice, 12, number % 7 == 0 ? 300 : 30), .size = size,
                     .stride = 1, .dilation = 1, .pad_before = (int64_t)roll(&dice, 0, 2)};
    window->width.output = window->width.input - (int64_t)roll(&dice, 0, 2);
    do {
      window->height = random_axis(&dice, 20, 5, 2);
    } while (window->height.size != size);
    if (number % 5 == 0) {
      window->depth = random_axis(&dice, 5, 3, 2);
    }
    runs += check(&dice, &problem, number).slides;
  }
  assert_true(runs >= 24);
}

static void test_pointwise_onto_few_channels(void **state) {
  (void)state;
  Dice dice = {{10}};
  int runs = 0;
  for (int number = 0; number < 32; number++) {
    Problem problem = random_problem(&dice, 1, 1);
    ConvolutionShape *shape = &problem.shape;
    shape->dtype = DTYPE_FLOAT32;
    shape->is_transposed = false;
    problem.wanted = OUTPUT;
    shape->window.channels = number == 0 ? 512 : (int64_t)roll(&dice, 12, 70);
    shape->output_channels = number % 4 + 1;
    shape->window.width.input = (int64_t)roll(&dice, 16, number % 5 == 0 ? 9000 : 50);
    shape->window.width.output = shape->window.width.input;
    runs += check(&dice, &problem, number).is_head;
  }
  assert_true(runs >= 12);
}

static WindowAxis winograd_axis(Dice *dice, size_t most_input, int64_t size) {
  WindowAxis axis = {.input = (int64_t)roll(dice, most_input * 3 / 4, most_input),
                     .size = size,
                     .stride = 1,
                     .dilation = 1};
  axis.pad_before = (int64_t)roll(dice, 0, 2);
  axis.output = axis.input + axis.pad_before - (int64_t)roll(dice, 0, (size_t)size - 1);
  return axis;
}

static void test_winograd(void **state) {
  (void)state;
  // Sizes that suit each schedule.
  const size_t sides[] = {64, 20, 8};
  const size_t channels[] = {12, 70, 130};
  int runs[WINOGRAD_SCHEDULE_COUNT] = {0};
  Dice dice = {{4}};
  for (int number = 0; number < 24; number++) {
    int kind = number % WINOGRAD_SCHEDULE_COUNT;
    Problem problem = random_problem(&dice, 1, 1);
    ConvolutionShape *shape = &problem.shape;
    shape->dtype = DTYPE_FLOAT32;
    shape->is_transposed = one_in(&dice, 3);
    problem.wanted = shape->is_transposed ? INPUT : OUTPUT;
    problem.has_infinities = number % 4 == 0;
    shape->window.channels = (int64_t)roll(&dice, channels[kind], channels[kind] + 16);
    shape->output_channels = (int64_t)roll(&dice, channels[kind], channels[kind] + 16);
    shape->window.height = winograd_axis(&dice, sides[kind], 3);
    shape->window.width = winograd_axis(&dice, sides[kind], 3);
    ConvolutionPlan plan = check(&dice, &problem, number);
    runs[plan.winograd.schedule] += plan.uses_winograd;
  }
  assert_true(runs[WINOGRAD_WHOLE_FILTER] >= 3 && runs[WINOGRAD_PIECES] >= 3);
  assert_true(runs[WINOGRAD_FUSED] >= 3 || !SIMD_SELECT(winograd_transforms)->multiply_fused);
}

// Up to 24 columns take two steps of depth at a time, and a large source is fetched ahead.
static void test_winograd_onto_few_channels(void **state) {
  (void)state;
  Dice dice = {{9}};
  int runs = 0;
  for (int number = 0; number < 13; number++) {
    Problem problem = random_problem(&dice, 1, 1);
    ConvolutionShape *shape = &problem.shape;
    bool is_large = number == 12;
    shape->dtype = DTYPE_FLOAT32;
    shape->is_transposed = false;
    problem.wanted = OUTPUT;
    shape->window.channels = is_large ? 140 : (int64_t)roll(&dice, 13, number % 4 == 0 ? 140 : 32);
    shape->output_channels = is_large ? 2 : 2 * number + (int64_t)roll(&dice, 1, 2);
    shape->window.height = winograd_axis(&dice, is_large ? 100 : 24, 3);
    shape->window.width = winograd_axis(&dice, is_large ? 100 : 24, 3);
    runs += check(&dice, &problem, number).uses_winograd;
  }
  assert_true(runs >= 9);
}

// Only one plane of the window reaches the target, so the filter does not start with it.
static void test_transposed_into_one_plane(void **state) {
  (void)state;
  Dice dice = {{6}};
  WindowAxis depth = {
      .input = 1, .output = 1, .size = 3, .stride = 2, .dilation = 1, .pad_before = 1};
  WindowAxis side = {
      .input = 12, .output = 12, .size = 3, .stride = 1, .dilation = 1, .pad_before = 1};
  Window window = {.batch = 1, .channels = 32, .axes = {depth, side, side}};
  check(&dice, &(Problem){{DTYPE_FLOAT32, window, 32, 1, .is_transposed = true}, INPUT, false}, 0);
}

static void test_winograd_with_five_taps_and_in_three_dimensions(void **state) {
  (void)state;
  Dice dice = {{5}};
  int runs = 0;
  for (int number = 0; number < 16; number++) {
    Problem problem = random_problem(&dice, 1, 1);
    ConvolutionShape *shape = &problem.shape;
    shape->dtype = DTYPE_FLOAT32;
    shape->is_transposed = one_in(&dice, 4);
    problem.wanted = shape->is_transposed ? INPUT : OUTPUT;
    shape->window.channels = (int64_t)roll(&dice, 10, 50);
    shape->output_channels = (int64_t)roll(&dice, 17, 24);
    int64_t size = number % 2 == 0 ? 3 : 5;
    if (number % 4 != 1) {
      shape->window.depth = random_axis(&dice, 4, 3, 2);
    }
    shape->window.height = winograd_axis(&dice, 12, size);
    shape->window.width = winograd_axis(&dice, 12, size);
    runs += check(&dice, &problem, number).uses_winograd;
  }
  assert_true(runs >= 12);
}

static void test_filter_gradients_by_winograd(void **state) {
  (void)state;
  Dice dice = {{7}};
  int runs = 0;
  for (int number = 0; number < 24; number++) {
    Problem problem = random_problem(&dice, 1, 1);
    ConvolutionShape *shape = &problem.shape;
    shape->dtype = DTYPE_FLOAT32;
    shape->is_transposed = false;
    problem.wanted = FILTER;
    problem.has_infinities = number % 4 == 0;
    shape->window.channels = (int64_t)roll(&dice, 12, 44);
    shape->output_channels = (int64_t)roll(&dice, 17, number % 5 == 0 ? 80 : 36);
    if (number % 6 == 1) {
      shape->window.depth = random_axis(&dice, 3, 1, 2);
    }
    int64_t size = number % 3 == 2 ? 5 : 3;
    shape->window.height = winograd_axis(&dice, size == 3 ? 24 : 12, size);
    shape->window.width = winograd_axis(&dice, size == 3 ? 24 : 12, size);
    runs += check(&dice, &problem, number).uses_winograd;
  }
  assert_true(runs >= 12);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_every_geometry),
      cmocka_unit_test(test_wide_images_read_in_place),
      cmocka_unit_test(test_several_blocks_of_depth),
      cmocka_unit_test(test_sliding_over_few_channels),
      cmocka_unit_test(test_pointwise_onto_few_channels),
      cmocka_unit_test(test_winograd),
      cmocka_unit_test(test_winograd_onto_few_channels),
      cmocka_unit_test(test_transposed_into_one_plane),
      cmocka_unit_test(test_winograd_with_five_taps_and_in_three_dimensions),
      cmocka_unit_test(test_filter_gradients_by_winograd),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

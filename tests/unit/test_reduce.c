// Checks reductions and in-place combinations against plain loops.
#include <math.h>
#include <stdlib.h>

#include "kernels/combine.h"
#include "kernels/reduce.h"
#include "tensor/tensor.h"
#include "testing.h"

static const DType dtypes[] = {DTYPE_FLOAT32, DTYPE_FLOAT64, DTYPE_INT8, DTYPE_INT32, DTYPE_INT64};

static size_t random_below(size_t bound) {
  return (size_t)lrand48() % bound;
}

static Tensor new_vector(DType dtype, size_t count) {
  Tensor tensor;
  assert_ok(tensor_allocate(dtype, &SHAPE((int64_t)count), &tensor));
  return tensor;
}

// Small integers, whose sums and products are exact in any order, and now and then a NaN.
static Tensor random_vector(DType dtype, size_t count, Reduction reduction) {
  Tensor tensor = new_vector(dtype, count);
  for (size_t i = 0; i < count; i++) {
    int64_t sign = random_below(2) ? 1 : -1;
    int64_t magnitude = reduction == REDUCE_PRODUCT ? 1 : (int64_t)random_below(100);
    tensor_set_integer(&tensor, i, sign * magnitude);
  }
  if (count && dtype_in(dtype, DTYPES_FLOAT) && random_below(2)) {
    tensor_set_real(&tensor, random_below(count), NAN);
  }
  return tensor;
}

static double reduce_pair(Reduction reduction, double a, double b) {
  double results[] = {a + b, a * b, fmin(a, b), fmax(a, b)};
  return isnan(a + b) ? NAN : results[reduction];
}

static void assert_element(const Tensor *tensor, size_t index, double expected) {
  if (tensor->dtype == DTYPE_INT8) {
    expected = (int8_t)(int64_t)expected;
  }
  double actual = tensor_get_real(tensor, index);
  assert_true(actual == expected || (isnan(actual) && isnan(expected)));
}

static Tensor run(const ReduceProblem *problem, ThreadPool *threads, const Tensor *input) {
  Tensor output = new_vector(problem->dtype, problem->outer * problem->inner);
  Tensor scratch = new_vector(DTYPE_UINT8, reduce_scratch_size(problem));
  reduce_run(problem, threads, output.data, input->data, scratch.data);
  tensor_release(&scratch);
  return output;
}

static void check_problem(const ReduceProblem *problem, ThreadPool *threads) {
  size_t inner = problem->inner;
  Tensor input =
      random_vector(problem->dtype, problem->outer * problem->length * inner, problem->reduction);
  Tensor output = run(problem, threads, &input);
  for (size_t i = 0; i < problem->outer * inner; i++) {
    size_t first = i / inner * problem->length * inner + i % inner;
    double expected = tensor_get_real(&input, first);
    for (size_t k = 1; k < problem->length; k++) {
      expected =
          reduce_pair(problem->reduction, expected, tensor_get_real(&input, first + k * inner));
    }
    assert_element(&output, i, expected);
  }
  tensor_release(&input);
  tensor_release(&output);
}

static void test_random_problems(void **state) {
  static const size_t limits[][3] = {{9, 20, 1},  {40, 140, 1}, {4, 300, 1},  {2, 30000, 1},
                                     {3, 40, 40}, {2, 600, 70}, {1, 20, 2500}};
  srand48(1);
  for (size_t round = 0; round < 900; round++) {
    const size_t *limit = limits[round % COUNT_OF(limits)];
    ReduceProblem problem = {.reduction = (Reduction)random_below(REDUCTION_COUNT),
                             .dtype = dtypes[random_below(COUNT_OF(dtypes))],
                             .outer = 1 + random_below(limit[0]),
                             .length = 1 + random_below(limit[1]),
                             .inner = 1 + random_below(limit[2])};
    check_problem(&problem, *state);
  }
}

static void test_long_sums_are_accurate_on_any_threads(void **state) {
  const size_t count = 3 << 20;
  Tensor input = new_vector(DTYPE_FLOAT32, count);
  for (size_t i = 0; i < count; i++) {
    ((float *)input.data)[i] = 0.1F;
  }
  for (size_t inner = 1; inner <= 3; inner += 2) {
    ReduceProblem problem = {REDUCE_SUM, DTYPE_FLOAT32, 1, count / inner, inner};
    Tensor shared = run(&problem, *state, &input);
    Tensor alone = run(&problem, NULL, &input);
    assert_true(tensor_identical(&shared, &alone));
    assert_true(fabs(tensor_get_real(&alone, 0) / (0.1 * (double)problem.length) - 1) < 5e-6);
    tensor_release(&shared);
    tensor_release(&alone);
  }
  tensor_release(&input);
}

static void test_combinations(void **state) {
  (void)state;
  static const Combination combinations[] = {COMBINE_ADD, COMBINE_MULTIPLY, COMBINE_MIN,
                                             COMBINE_MAX};
  for (size_t count = 0; count < 200; count++) {
    Reduction reduction = (Reduction)random_below(REDUCTION_COUNT);
    DType dtype = dtypes[count % COUNT_OF(dtypes)];
    Tensor before = random_vector(dtype, count, REDUCE_SUM);
    Tensor source = random_vector(dtype, count, REDUCE_SUM);
    Tensor target;
    assert_ok(tensor_copy(&before, &target));
    combine_find(combinations[reduction], dtype)(target.data, source.data, count);
    for (size_t i = 0; i < count; i++) {
      double a = tensor_get_real(&before, i);
      assert_element(&target, i, reduce_pair(reduction, a, tensor_get_real(&source, i)));
    }
    tensor_release(&before);
    tensor_release(&source);
    tensor_release(&target);
  }
}

static void test_integer_division_never_traps(void **state) {
  (void)state;
  int32_t target[] = {INT32_MIN, 5, -7};
  combine_find(COMBINE_DIVIDE, DTYPE_INT32)(target, (int32_t[]){-1, 0, 2}, COUNT_OF(target));
  assert_memory_equal(target, ((int32_t[]){INT32_MIN, 0, -3}), sizeof target);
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
      cmocka_unit_test(test_random_problems),
      cmocka_unit_test(test_long_sums_are_accurate_on_any_threads),
      cmocka_unit_test(test_combinations),
      cmocka_unit_test(test_integer_division_never_traps),
  };
  return cmocka_run_group_tests(tests, start_threads, stop_threads);
}

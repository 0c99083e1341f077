// Matrix products against plain loops, on seeded random problems.
#include "kernels/gemm.h"

#include "product_problems.h"

typedef struct Problem {
  GemmShape shape;
  size_t a_count;
  size_t b_count;
  size_t c_count;
  MatrixLayout b_layout;
} Problem;

// Row-major, column-major or neither, often with gaps. Gives the elements spanned.
static size_t random_strides(Dice *dice, size_t rows, size_t columns, size_t *row_stride,
                             size_t *column_stride) {
  size_t step = one_in(dice, 8) ? 2 : 1;
  size_t gap = one_in(dice, 2) ? 0 : roll(dice, 1, 150);
  bool is_transposed = one_in(dice, 3);
  *row_stride = is_transposed ? step : columns * step + gap;
  *column_stride = is_transposed ? rows * step + gap : step;
  return rows * columns == 0 ? 0 : (rows - 1) * *row_stride + (columns - 1) * *column_stride + 1;
}

// Two batch axes, of which B has at most the inner one.
static Problem random_problem(Dice *dice, size_t rows, size_t columns, size_t depth, size_t batch) {
  Problem problem = {.shape = {
                         .dtype = one_in(dice, 3) ? DTYPE_FLOAT64 : DTYPE_FLOAT32,
                         .rows = rows,
                         .columns = columns,
                         .depth = depth,
                         .c_row_stride = columns + roll(dice, 0, 1),
                         .batch_rank = 2,
                     }};
  GemmShape *shape = &problem.shape;
  size_t a_size = random_strides(dice, rows, depth, &shape->a_row_stride, &shape->a_depth_stride);
  size_t b_size =
      random_strides(dice, depth, columns, &shape->b_depth_stride, &shape->b_column_stride);
  size_t c_size = rows * shape->c_row_stride;
  size_t outer = roll(dice, 1, batch);
  size_t inner = roll(dice, 1, batch);
  size_t a_matrices = one_in(dice, 4) ? 1 : inner;
  size_t b_matrices = one_in(dice, 2) ? 1 : inner;
  shape->batch[0] = (GemmBatchAxis){outer, a_matrices * a_size, 0, inner * c_size};
  shape->batch[1] =
      (GemmBatchAxis){inner, a_matrices > 1 ? a_size : 0, b_matrices > 1 ? b_size : 0, c_size};
  problem.a_count = outer * a_matrices * a_size;
  problem.b_count = b_matrices * b_size;
  problem.c_count = outer * inner * c_size;
  problem.b_layout = (MatrixLayout){
      shape->dtype,          b_matrices, depth, columns, b_size, shape->b_depth_stride,
      shape->b_column_stride};
  return problem;
}

static void multiply_plainly(const GemmShape *shape, const Tensor *a, const Tensor *b,
                             const Epilogue *epilogue, Tensor *c) {
  const GemmBatchAxis *axes = shape->batch;
  for (size_t matrix = 0; matrix < axes[0].count * axes[1].count; matrix++) {
    size_t outer = matrix / axes[1].count;
    size_t inner = matrix % axes[1].count;
    for (size_t index = 0; index < shape->rows * shape->columns; index++) {
      size_t row = index / shape->columns;
      size_t column = index % shape->columns;
      size_t in_a = outer * axes[0].a_stride + inner * axes[1].a_stride + row * shape->a_row_stride;
      size_t in_b = inner * axes[1].b_stride + column * shape->b_column_stride;
      double sum = 0;
      for (size_t step = 0; step < shape->depth; step++) {
        sum += number_at(a, in_a + step * shape->a_depth_stride) *
               number_at(b, in_b + step * shape->b_depth_stride);
      }
      size_t in_c = matrix * axes[1].c_stride + row * shape->c_row_stride + column;
      tensor_set_real(c, in_c, reference_epilogue(epilogue, sum, column, in_c));
    }
  }
}

static void multiply(const Problem *problem, bool packs, ThreadPool *threads, const Tensor *a,
                     const Tensor *b, const Epilogue *epilogue, Tensor *c) {
  GemmShape shape = problem->shape;
  PackedMatrices *packed = NULL;
  if (packs) {
    assert_false(failed(packed_matrices_new(&problem->b_layout, b->data, threads, &packed)));
    shape.b_is_packed = true;
    shape.batch[1].b_stride = packed->count > 1;
  }
  GemmPlan plan;
  gemm_plan(&shape, threads, &plan);
  void *scratch = memory_allocate_bulk(plan.scratch_size);
  gemm_run(&plan, threads, a->data, packed ? packed->data : b->data, c->data,
           shape.dtype == DTYPE_FLOAT32 ? epilogue : NULL, scratch);
  memory_free_bulk(scratch, plan.scratch_size);
  object_release((Object *)packed);
}

static void check(Dice *dice, const Problem *problem, int number) {
  const GemmShape *shape = &problem->shape;
  ThreadPool *threads = NULL;
  assert_false(failed(thread_pool_new((int)roll(dice, 1, 3), &threads)));
  Tensor a = random_numbers(dice, shape->dtype, problem->a_count);
  Tensor b = random_numbers(dice, shape->dtype, problem->b_count);
  Tensor c = random_numbers(dice, shape->dtype, problem->c_count);
  RandomEpilogue random = random_epilogue(dice, shape->dtype, shape->columns, problem->c_count);
  Tensor expected;
  Tensor again;
  assert_false(failed(tensor_copy(&c, &expected)));
  assert_false(failed(tensor_copy(&c, &again)));

  multiply_plainly(shape, &a, &b, &random.epilogue, &expected);
  bool packs = one_in(dice, 2);
  multiply(problem, packs, threads, &a, &b, &random.epilogue, &c);
  assert_sums_agree(&c, &expected, shape->depth, number);
  multiply(problem, packs, threads, &a, &b, &random.epilogue, &again);
  assert_true(tensor_identical(&c, &again));

  release_tensors((Tensor *[]){&a, &b, &c, &expected, &again, &random.numbers, NULL});
  thread_pool_free(threads);
}

static void check_sizes(int count, size_t rows, size_t columns, size_t depth, size_t batch) {
  Dice dice = {{(unsigned short)rows, (unsigned short)columns, (unsigned short)depth}};
  for (int number = 0; number < count; number++) {
    size_t sizes[] = {roll(&dice, 0, rows), roll(&dice, 0, columns), roll(&dice, 0, depth)};
    Problem problem = random_problem(&dice, sizes[0], sizes[1], sizes[2], batch);
    check(&dice, &problem, number);
  }
}

static void test_every_tile_shape_and_batches(void **state) {
  (void)state;
  check_sizes(400, 14, 70, 10, 3);
}

static void test_few_rows(void **state) {
  (void)state;
  check_sizes(60, 5, 200, 150, 2);
}

static void test_few_columns(void **state) {
  (void)state;
  check_sizes(60, 100, 5, 200, 2);
}

static void test_several_blocks_of_depth(void **state) {
  (void)state;
  check_sizes(12, 16, 70, 2500, 1);
}

static void test_several_blocks_of_rows_and_tasks(void **state) {
  (void)state;
  check_sizes(12, 500, 200, 30, 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_every_tile_shape_and_batches),
      cmocka_unit_test(test_few_rows),
      cmocka_unit_test(test_few_columns),
      cmocka_unit_test(test_several_blocks_of_depth),
      cmocka_unit_test(test_several_blocks_of_rows_and_tasks),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

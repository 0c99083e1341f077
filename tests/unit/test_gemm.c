// Matrix products against plain loops, on seeded random problems.
#include "kernels/gemm.h"

#include <string.h>

#include "kernels/thin_product.h"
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

// Plain float32 matrices, and numbers for them. Most of those in A are zeros.
typedef struct SparseProblem {
  Problem problem;
  Tensor a;
  Tensor b;
  Tensor c;
  Tensor expected;
  RandomEpilogue random;
} SparseProblem;

static SparseProblem sparse_problem(Dice *dice, size_t rows, size_t columns, size_t depth) {
  SparseProblem made = {
      .problem.shape = {.dtype = DTYPE_FLOAT32,
                        .rows = rows,
                        .columns = columns,
                        .depth = depth,
                        .a_row_stride = depth,
                        .a_depth_stride = 1,
                        .b_depth_stride = columns,
                        .b_column_stride = 1,
                        .c_row_stride = columns,
                        .batch = {{.count = 1}, {.count = 1}}},
      .problem.b_layout = {DTYPE_FLOAT32, 1, depth, columns, 0, columns, 1},
  };
  made.a = random_numbers(dice, DTYPE_FLOAT32, rows * depth);
  made.b = random_numbers(dice, DTYPE_FLOAT32, depth * columns);
  made.c = random_numbers(dice, DTYPE_FLOAT32, rows * columns);
  made.expected = random_numbers(dice, DTYPE_FLOAT32, rows * columns);
  made.random = random_epilogue(dice, DTYPE_FLOAT32, columns, rows * columns);
  size_t rarity = roll(dice, 2, 20);
  for (size_t index = 0; index < rows * depth; index++) {
    ((float *)made.a.data)[index] *= (float)one_in(dice, rarity);
  }
  // Zero times an infinite weight is NaN, and NaN in A is no zero.
  if (one_in(dice, 4)) {
    ((float *)made.b.data)[depth * columns * roll(dice, 0, 999) / 1000] = INFINITY;
  }
  if (one_in(dice, 8)) {
    ((float *)made.a.data)[rows * depth / 2] = NAN;
  }
  return made;
}

static void release_sparse_problem(SparseProblem *made) {
  release_tensors(
      (Tensor *[]){&made->a, &made->b, &made->c, &made->expected, &made->random.numbers, NULL});
}

// Zeros are skipped only under packed weights.
static void test_skipping_zeros_changes_no_bit(void **state) {
  (void)state;
  Dice dice = {{1, 2, 3}};
  for (int number = 0; number < 40; number++) {
    bool is_deep = number % 8 == 0;
    size_t rows = roll(&dice, 40, is_deep ? 50 : 200);
    size_t columns = roll(&dice, 90, 300);
    SparseProblem made =
        sparse_problem(&dice, rows, columns, roll(&dice, 30, 200) + (is_deep ? 1000 : 0));
    ThreadPool *threads = NULL;
    assert_false(failed(thread_pool_new(1 + number % 3, &threads)));
    multiply(&made.problem, false, NULL, &made.a, &made.b, &made.random.epilogue, &made.expected);
    multiply(&made.problem, true, threads, &made.a, &made.b, &made.random.epilogue, &made.c);
    for (size_t index = 0; index < rows * columns; index++) {
      double expected = number_at(&made.expected, index);
      assert_true(isnan(expected) ? isnan(number_at(&made.c, index))
                                  : number_at(&made.c, index) == expected);
    }
    thread_pool_free(threads);
    release_sparse_problem(&made);
  }
}

static void test_one_row_with_zeros(void **state) {
  (void)state;
  Dice dice = {{4, 5, 6}};
  for (int number = 0; number < 100; number++) {
    size_t columns = roll(&dice, 5, 300);
    SparseProblem made = sparse_problem(&dice, 1, columns, roll(&dice, 20, 200));
    PackedMatrices *packed = NULL;
    assert_false(failed(packed_matrices_new(&made.problem.b_layout, made.b.data, NULL, &packed)));
    ThinProduct product;
    assert_true(thin_product_plan(packed, 1, &product));
    multiply_plainly(&made.problem.shape, &made.a, &made.b, &made.random.epilogue, &made.expected);
    // Runs take the panels forwards and backwards in turn.
    for (int run = 0; run < 2; run++) {
      memset(made.c.data, 0, columns * sizeof(float));
      thin_product_run(&product, NULL, made.a.data, made.c.data, &made.random.epilogue);
      assert_sums_agree(&made.c, &made.expected, made.problem.shape.depth, number);
    }
    object_release(&packed->object);
    release_sparse_problem(&made);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_every_tile_shape_and_batches),
      cmocka_unit_test(test_few_rows),
      cmocka_unit_test(test_few_columns),
      cmocka_unit_test(test_several_blocks_of_depth),
      cmocka_unit_test(test_several_blocks_of_rows_and_tasks),
      cmocka_unit_test(test_skipping_zeros_changes_no_bit),
      cmocka_unit_test(test_one_row_with_zeros),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

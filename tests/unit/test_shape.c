// Tests of shapes, known in full and in part.
#include "testing.h"

enum { BATCH = -2, LENGTH = -3 };

static void sizes_from_outside_are_checked(void **state) {
  (void)state;
  Shape shape;
  const int64_t zeros[SHAPE_MAX_RANK + 1] = {0};
  assert_ok(shape_from_dims(zeros, SHAPE_MAX_RANK, &shape));
  assert_refused(shape_append(&shape, 1));
  assert_refused(shape_from_dims(zeros, SHAPE_MAX_RANK + 1, &shape));
  assert_refused(shape_from_dims((int64_t[]){2, -1}, 2, &shape));
  assert_refused(shape_from_dims((int64_t[]){INT64_MAX, INT64_MAX}, 2, &shape));
  assert_refused(shape_check_size(&SHAPE(0, SHAPE_MAX_ELEMENTS, 2)));
  assert_ok(shape_check_size(&SHAPE(BATCH, SHAPE_MAX_ELEMENTS)));
}

static void arithmetic_keeps_what_is_known(void **state) {
  (void)state;
  assert_true(dim_multiply(BATCH, 0) == 0);
  assert_true(dim_multiply(1, BATCH) == BATCH);
  assert_true(dim_multiply(2, BATCH) == DIM_UNKNOWN);
  assert_true(dim_add(BATCH, 0) == BATCH);
  assert_true(dim_add(BATCH, 5) == DIM_UNKNOWN);
  assert_true(dim_add(INT64_MAX, 1) == INT64_MAX);
  assert_true(dim_multiply(INT64_MAX / 2, 3) == INT64_MAX);
  assert_int_equal(shape_product(&SHAPE(BATCH, 3, 4), 1, 3), 12);
  assert_true(shape_element_count(&SHAPE(BATCH, LENGTH)) < 0);
  assert_int_equal(shape_element_count(&SHAPE_SCALAR), 1);
}

static void only_equal_symbols_are_certain_to_be_equal(void **state) {
  (void)state;
  assert_true(shape_same(&SHAPE(BATCH, 3), &SHAPE(BATCH, 3)));
  assert_false(shape_same(&SHAPE(BATCH), &SHAPE(LENGTH)));
  assert_false(shape_same(&SHAPE(DIM_UNKNOWN), &SHAPE(DIM_UNKNOWN)));
  assert_false(shape_same(&SHAPE_UNRANKED, &SHAPE_UNRANKED));
  assert_true(shape_compatible(&SHAPE(BATCH, 3), &SHAPE(2, LENGTH)));
  assert_true(shape_compatible(&SHAPE_UNRANKED, &SHAPE(2)));
  assert_false(shape_compatible(&SHAPE(BATCH), &SHAPE(BATCH, 1)));
}

static void merging_gains_knowledge_and_relaxing_loses_it(void **state) {
  (void)state;
  Shape shape;
  assert_ok(shape_merge(&SHAPE(BATCH, 3, DIM_UNKNOWN), &SHAPE(2, DIM_UNKNOWN, LENGTH), &shape));
  assert_true(shape_same(&shape, &SHAPE(2, 3, LENGTH)));
  assert_invalid(shape_merge(&SHAPE(2), &SHAPE(3), &shape), "[2]");
  shape = shape_relax(&SHAPE(2, 3), &SHAPE(2, 4));
  assert_shape(&shape, "[2,?]");
  shape = shape_relax(&SHAPE(2, 3), &SHAPE(2));
  assert_false(shape_has_rank(&shape));
}

static void broadcasting_follows_numpy(void **state) {
  (void)state;
  Shape shape = SHAPE(3, 1);
  assert_ok(shape_broadcast(&shape, &SHAPE(2, 1, 0), &shape));
  assert_shape(&shape, "[2,3,0]");
  assert_ok(shape_broadcast(&SHAPE(BATCH, LENGTH, BATCH), &SHAPE(1, 4, BATCH), &shape));
  assert_true(shape_same(&shape, &SHAPE(BATCH, 4, BATCH)));
  // Either symbol may turn out to be 1.
  assert_ok(shape_broadcast(&SHAPE(BATCH), &SHAPE(LENGTH), &shape));
  assert_true(shape.dims[0] == DIM_UNKNOWN);
  assert_ok(shape_broadcast(&SHAPE_UNRANKED, &SHAPE(2), &shape));
  assert_false(shape_has_rank(&shape));
  assert_invalid(shape_broadcast(&SHAPE(2, 3), &SHAPE(2), &shape), "[2,3]");
}

static void axes_count_from_either_end(void **state) {
  (void)state;
  int axis = 0;
  assert_ok(axis_normalize(-1, 3, &axis));
  assert_int_equal(axis, 2);
  assert_invalid(axis_normalize(3, 3, &axis), "3");
  assert_invalid(axis_normalize(-4, 3, &axis), "-4");
  assert_invalid(axis_normalize(INT64_MIN, 3, &axis), "");
  int64_t strides[SHAPE_MAX_RANK];
  shape_strides(&SHAPE(2, 3, 4), strides);
  assert_memory_equal(strides, ((int64_t[]){12, 4, 1}), 3 * sizeof *strides);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(sizes_from_outside_are_checked),
      cmocka_unit_test(arithmetic_keeps_what_is_known),
      cmocka_unit_test(only_equal_symbols_are_certain_to_be_equal),
      cmocka_unit_test(merging_gains_knowledge_and_relaxing_loses_it),
      cmocka_unit_test(broadcasting_follows_numpy),
      cmocka_unit_test(axes_count_from_either_end),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

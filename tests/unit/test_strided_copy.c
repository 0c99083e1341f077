// Tests of strided copies against a plain loop, on random layouts.
#include "kernels/strided_copy.h"
#include "product_problems.h"
#include "testing.h"

enum { MOST_AXES = 5 };

// Lays the axes out in a random order, some with gaps, reversed or, for a source, repeated.
// Gives the number of elements that they span.
static int64_t choose_strides(Dice *dice, const int64_t *counts, int rank, bool is_source,
                              int64_t *strides, int64_t *offset) {
  int order[MOST_AXES] = {0, 1, 2, 3, 4};
  for (int i = 1; i < rank && one_in(dice, 2); i++) {
    size_t other = roll(dice, 0, (size_t)rank - 1);
    int axis = order[i];
    order[i] = order[other];
    order[other] = axis;
  }
  int64_t span = 1;
  *offset = 0;
  for (int i = rank - 1; i >= 0; i--) {
    int axis = order[i];
    strides[axis] = one_in(dice, 8) ? 2 * span : span;
    if (is_source && one_in(dice, 8)) {
      strides[axis] = 0;
      continue;
    }
    span = strides[axis] * MAX(counts[axis], 1);
    if (one_in(dice, 6)) {
      *offset += strides[axis] * MAX(counts[axis] - 1, 0);
      strides[axis] = -strides[axis];
    }
  }
  return span;
}

static void copy_plainly(const CopyLayout *layout, int64_t count, char *target,
                         const char *source) {
  int64_t size = (int64_t)layout->element_size;
  for (int64_t element = 0; element < count; element++) {
    int64_t to = layout->target_offset;
    int64_t from = layout->source_offset;
    int64_t rest = element;
    for (const CopyAxis *axis = layout->axes; axis < layout->axes + layout->rank; axis++) {
      to += rest % axis->count * axis->target_stride;
      from += rest % axis->count * axis->source_stride;
      rest /= axis->count;
    }
    memcpy(target + to * size, source + from * size, layout->element_size);
  }
}

static void check_random_copy(Dice *dice, ThreadPool *threads, size_t longest) {
  static const size_t sizes[] = {1, 2, 4, 4, 4, 8, 16, 24};
  CopyLayout layout = {.element_size = sizes[roll(dice, 0, COUNT_OF(sizes) - 1)]};
  int rank = (int)roll(dice, 0, MOST_AXES);
  int64_t counts[MOST_AXES] = {0};
  int64_t count = 1;
  for (int axis = 0; axis < rank; axis++) {
    bool is_long = count <= (int64_t)longest && !one_in(dice, 3);
    counts[axis] = one_in(dice, 50) ? 0 : (int64_t)roll(dice, 1, is_long ? longest : 3);
    count *= counts[axis];
  }
  int64_t to[MOST_AXES];
  int64_t from[MOST_AXES];
  size_t target_size = layout.element_size *
                       (size_t)choose_strides(dice, counts, rank, false, to, &layout.target_offset);
  size_t source_size = layout.element_size * (size_t)choose_strides(dice, counts, rank, true, from,
                                                                    &layout.source_offset);
  for (int axis = 0; axis < rank; axis++) {
    copy_layout_add_axis(&layout, counts[axis], to[axis], from[axis]);
  }
  char *source = required(memory_allocate(source_size));
  for (size_t i = 0; i < source_size; i++) {
    source[i] = (char)((i * 0x9e3779b1U) >> 20);
  }
  char *expected = required(memory_allocate_zeroed(target_size, 1));
  char *got = required(memory_allocate_zeroed(target_size, 1));
  copy_plainly(&layout, count, expected, source);
  StridedCopy copy;
  strided_copy_plan(&layout, &copy);
  strided_copy_run(&copy, threads, got, source);
  assert_true(memcmp(got, expected, target_size) == 0);
  memset(got, 0, target_size);
  size_t part_count = roll(dice, 2, 7);
  for (size_t part = 0; part < part_count; part++) {
    strided_copy_run_part(&copy, part, part_count, got, source);
  }
  assert_true(memcmp(got, expected, target_size) == 0);
  memory_free(source);
  memory_free(expected);
  memory_free(got);
}

static void small_copies_match_a_plain_loop(void **state) {
  (void)state;
  Dice dice = {{1, 2, 3}};
  for (int problem = 0; problem < 3000; problem++) {
    check_random_copy(&dice, NULL, 24);
  }
}

static void large_copies_on_threads_match_a_plain_loop(void **state) {
  (void)state;
  Dice dice = {{4, 5, 6}};
  ThreadPool *threads = NULL;
  assert_ok(thread_pool_new(3, &threads));
  for (int problem = 0; problem < 120; problem++) {
    check_random_copy(&dice, threads, 200);
  }
  thread_pool_free(threads);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(small_copies_match_a_plain_loop),
      cmocka_unit_test(large_copies_on_threads_match_a_plain_loop),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// Tests of arenas, and of the vectors and maps that live in them.
#include "base/map.h"
#include "base/vector.h"
#include "testing.h"

static void pieces_are_zeroed_aligned_and_apart(void **state) {
  (void)state;
  Arena arena = {0};
  unsigned char *pieces[200];
  for (size_t i = 0; i < COUNT_OF(pieces); i++) {
    size_t size = i * i * 3;
    pieces[i] = required(arena_allocate(&arena, size, 1));
    assert_int_equal((uintptr_t)pieces[i] % _Alignof(max_align_t), 0);
    assert_true(size == 0 || (pieces[i][0] == 0 && pieces[i][size - 1] == 0));
    memset(pieces[i], (int)i, size);
  }
  for (size_t i = 1; i < COUNT_OF(pieces); i++) {
    assert_int_equal(pieces[i][0], i);
    assert_int_equal(pieces[i][i * i * 3 - 1], i);
  }
  arena_free(&arena);
}

static void running_out_is_sticky_until_the_arena_is_freed(void **state) {
  (void)state;
  Arena arena = {0};
  assert_null(arena_allocate(&arena, SIZE_MAX / 2 + 2, 2));
  assert_null(arena_allocate(&arena, SIZE_MAX - 3, 1));
  arena_format(&arena, "%d", 1);
  assert_status(arena_status(&arena), STATUS_RESOURCE_EXHAUSTED, "");
  arena_free(&arena);
  assert_string_equal(arena_format(&arena, "%s%d", "x", 1), "x1");
  assert_ok(arena_status(&arena));
  arena_free(&arena);
}

static void increment(void *count) {
  ++*(int *)count;
}

static void adopted_objects_are_released_once(void **state) {
  (void)state;
  Arena arena = {0};
  int count = 0;
  assert_ok(arena_adopt(&arena, &count, increment));
  assert_ok(arena_adopt(&arena, &count, increment));
  assert_int_equal(count, 0);
  arena_free(&arena);
  arena_free(&arena);
  assert_int_equal(count, 2);
}

static void a_vector_keeps_its_items_as_it_grows(void **state) {
  (void)state;
  Arena arena = {0};
  Vector(size_t) squares = {0};
  for (size_t i = 0; i < 10000; i++) {
    assert_true(vector_push(&arena, &squares, i * i));
  }
  assert_int_equal(squares.count, 10000);
  for (size_t i = 0; i < squares.count; i++) {
    assert_int_equal(squares.items[i], i * i);
  }
  arena_free(&arena);
}

static void a_map_finds_what_was_put_last(void **state) {
  (void)state;
  Arena arena = {0};
  Map map = {0};
  int values[3000];
  assert_null(map_find(&map, text_from("node_0")));
  for (size_t i = 0; i < COUNT_OF(values); i++) {
    Text key = text_from(arena_format(&arena, "node_%zu", i % 2000));
    assert_true(map_put(&arena, &map, key, &values[i]));
  }
  assert_int_equal(map.count, 2000);
  for (size_t i = 1000; i < COUNT_OF(values); i++) {
    Text key = text_from(arena_format(&arena, "node_%zu", i % 2000));
    assert_ptr_equal(map_find(&map, key), &values[i]);
  }
  assert_null(map_find(&map, text_from("node_2000")));
  arena_free(&arena);
}

static void keys_may_be_empty_or_hold_zero_bytes(void **state) {
  (void)state;
  Arena arena = {0};
  Map map = {0};
  const Text keys[] = {{NULL, 0}, {"\0", 1}, {"\0\0", 2}};
  int values[COUNT_OF(keys)];
  for (size_t i = 0; i < COUNT_OF(keys); i++) {
    assert_true(map_put(&arena, &map, keys[i], &values[i]));
  }
  for (size_t i = 0; i < COUNT_OF(keys); i++) {
    assert_ptr_equal(map_find(&map, keys[i]), &values[i]);
  }
  arena_free(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(pieces_are_zeroed_aligned_and_apart),
      cmocka_unit_test(running_out_is_sticky_until_the_arena_is_freed),
      cmocka_unit_test(adopted_objects_are_released_once),
      cmocka_unit_test(a_vector_keeps_its_items_as_it_grows),
      cmocka_unit_test(a_map_finds_what_was_put_last),
      cmocka_unit_test(keys_may_be_empty_or_hold_zero_bytes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// Tests of reading and replacing files, in the current folder.
#include <glob.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/file.h"
#include "testing.h"

static void assert_contents(const char *path, const char *expected) {
  Arena arena = {0};
  Text contents = {0};
  assert_ok(file_read(&arena, path, &contents));
  assert_true(text_is(contents, expected));
  arena_free(&arena);
}

static void a_file_is_read_whole_or_in_part(void **state) {
  (void)state;
  Text pieces[] = {text_from("one "), text_from(""), text_from("two")};
  assert_ok(file_write("words", pieces, COUNT_OF(pieces)));
  assert_contents("words", "one two");
  Arena arena = {0};
  const File *file = NULL;
  char word[4] = {0};
  assert_ok(file_open(&arena, "words", &file));
  assert_ok(file_read_at(file, 4, 3, word));
  assert_string_equal(word, "two");
  assert_status(file_read_at(file, 5, 3, word), STATUS_DATA_LOSS, "words is truncated");
  assert_status(file_read_at(file, UINT64_MAX, 2, word), STATUS_DATA_LOSS, "words is truncated");
  assert_status(file_open(&arena, "absent", &file), STATUS_NOT_FOUND, "absent");
  assert_status(file_open(&arena, ".", &file), STATUS_FAILED_PRECONDITION, "not a regular file");
  arena_free(&arena);
}

static void a_failed_write_leaves_the_old_file_and_no_draft(void **state) {
  (void)state;
  Text old = text_from("old");
  Text longer = text_from("more than is allowed");
  assert_ok(file_write("kept", &old, 1));
  struct rlimit limit;
  getrlimit(RLIMIT_FSIZE, &limit);
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){8, limit.rlim_max});
  Status status = file_write("kept", &longer, 1);
  setrlimit(RLIMIT_FSIZE, &limit);
  assert_status(status, STATUS_RESOURCE_EXHAUSTED, "cannot write kept");
  assert_contents("kept", "old");
  glob_t drafts;
  assert_int_equal(glob("kept.*", 0, NULL, &drafts), GLOB_NOMATCH);
}

static void names_that_climb_are_told_apart(void **state) {
  (void)state;
  assert_true(path_stays_inside(text_from("a/..b/c..")));
  assert_false(path_stays_inside(text_from("a/../..")));
  assert_false(path_stays_inside(text_from("/a")));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_file_is_read_whole_or_in_part),
      cmocka_unit_test(a_failed_write_leaves_the_old_file_and_no_draft),
      cmocka_unit_test(names_that_climb_are_told_apart),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

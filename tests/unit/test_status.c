// Tests of statuses.
#include <errno.h>

#include "testing.h"

static Status count_successes(Status first, Status second, int *count) {
  TRY(first);
  ++*count;
  TRY(second);
  ++*count;
  return OK;
}

static void try_returns_at_the_first_failure(void **state) {
  (void)state;
  int count = 0;
  assert_invalid(count_successes(OK, status_invalid("axis %d", 3), &count), "axis 3");
  assert_int_equal(count, 1);
}

static void context_goes_before_the_message_and_keeps_the_code(void **state) {
  (void)state;
  Status status = status_new(STATUS_DATA_LOSS, "100%% damaged");
  status = status_wrap(status_wrap(status, "file '%s'", "a"), "loading");
  assert_string_equal(status_message(status), "loading: file 'a': 100% damaged");
  assert_status(status, STATUS_DATA_LOSS, "");
  assert_ok(status_wrap(OK, "loading"));
  assert_status(status_wrap(status_out_of_memory(), "packing"), STATUS_RESOURCE_EXHAUSTED,
                "packing: out of memory");
}

static void a_long_message_is_kept_whole(void **state) {
  (void)state;
  Status status = status_invalid("%10000d", 1);
  assert_int_equal(strlen(status_message(status)), 10000);
  status_free(status);
}

static void the_first_of_two_failures_wins(void **state) {
  (void)state;
  assert_invalid(status_first(status_invalid("one"), status_unimplemented("two")), "one");
  assert_invalid(status_first(OK, status_invalid("two")), "two");
  assert_ok(status_first(OK, OK));
}

static void system_errors_get_the_nearest_code(void **state) {
  (void)state;
  assert_status(status_from_errno(ENOENT, "x"), STATUS_NOT_FOUND, "x: No such file");
  assert_status(status_from_errno(EACCES, "x"), STATUS_PERMISSION_DENIED, "x: ");
  assert_status(status_from_errno(ENOSPC, "x"), STATUS_RESOURCE_EXHAUSTED, "x: ");
  assert_string_equal(status_code_name((StatusCode)99), "UNKNOWN");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(try_returns_at_the_first_failure),
      cmocka_unit_test(context_goes_before_the_message_and_keeps_the_code),
      cmocka_unit_test(a_long_message_is_kept_whole),
      cmocka_unit_test(the_first_of_two_failures_wins),
      cmocka_unit_test(system_errors_get_the_nearest_code),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

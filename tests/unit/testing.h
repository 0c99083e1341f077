// cmocka, and assertions about statuses and shapes. The assertions free the status.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "tensor/shape.h"

// A failed assertion jumps away, which the static analyser has to be told.
static inline _Noreturn void fail_test(const char *file, int line) {
  _fail(file, line);
  __builtin_unreachable();
}

static inline void assert_status_at(Status status, StatusCode code, const char *words,
                                    const char *file, int line) {
  bool is_expected = status_code(status) == code && strstr(status_message(status), words);
  if (!is_expected) {
    print_error("expected %s \"%s\", got %s \"%s\"\n", status_code_name(code), words,
                status_code_name(status_code(status)), status_message(status));
  }
  status_free(status);
  if (!is_expected) {
    fail_test(file, line);
  }
}

static inline void *required_at(const void *pointer, const char *file, int line) {
  if (!pointer) {
    print_error("the pointer is NULL\n");
    fail_test(file, line);
  }
  return (void *)pointer;
}

// Gives the pointer, which must not be NULL.
#define required(pointer) ((__typeof__(pointer))required_at((pointer), __FILE__, __LINE__))

// The message must contain `words`.
#define assert_status(status, code, words)                                                         \
  assert_status_at((status), (code), (words), __FILE__, __LINE__)
#define assert_ok(status) assert_status((status), STATUS_OK, "")
#define assert_invalid(status, words) assert_status((status), STATUS_INVALID_ARGUMENT, (words))

#define assert_shape(shape, description)                                                           \
  assert_string_equal(shape_describe(shape).text, (description))

// For refusals whose code is not part of the contract.
static inline bool consume_failure(Status status) {
  bool is_failure = failed(status);
  status_free(status);
  return is_failure;
}

#define assert_refused(status) assert_true(consume_failure(status))

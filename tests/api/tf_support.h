// What the tests of TensorFlow's C API share. They run in the folder of the sample models.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <tensorflow/c/c_api.h>

#define assert_code(status, code)                                                                  \
  do {                                                                                             \
    if (TF_GetCode(status) != (code)) {                                                            \
      fail_msg("status %d, not " #code ": %s", TF_GetCode(status), TF_Message(status));            \
    }                                                                                              \
  } while (0)

// Each test gets a status as its state.
static inline int make_status(void **state) {
  *state = TF_NewStatus();
  return 0;
}

static inline int delete_status(void **state) {
  TF_DeleteStatus(*state);
  return 0;
}

#define STATUS_TEST(test) cmocka_unit_test_setup_teardown(test, make_status, delete_status)

static inline TF_Output output_named(TF_Graph *graph, const char *name) {
  TF_Operation *operation = TF_GraphOperationByName(graph, name);
  assert_non_null(operation);
  return (TF_Output){operation, 0};
}

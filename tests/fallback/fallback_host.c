// A program that is linked against Tenon under TensorFlow's name, and needs the real one too. It
// runs in the folder that test_fallback_loading.py makes. The tests build on each other, in order.
#include <pthread.h>
#include <setjmp.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "tenon.h"
#include "tensorflow/c/c_api.h"

// More keys than a thread has room for without allocating.
enum { KEY_COUNT = 40, THREAD_COUNT = 4 };

typedef struct Host {
  pthread_key_t keys[2 * KEY_COUNT];
  int key_count;
  TenonModel *model; // It sums a vector with a dataset.
} Host;

static void assert_ok(TenonStatus *status) {
  assert_string_equal(tenon_status_message(status), "");
}

static TenonModel *load(const char *path) {
  TenonModel *model = NULL;
  assert_ok(tenon_model_load(path, NULL, &model));
  return model;
}

static TenonCode run(TenonModel *model, const float *x, int64_t count, TenonOutputs **outputs) {
  TenonTensor input = {NULL, TENON_FLOAT32, 1, &count, x};
  TenonStatus *status = tenon_model_run(model, NULL, &input, 1, outputs);
  TenonCode code = tenon_status_code(status);
  tenon_status_free(status);
  return code;
}

static int sums_right(TenonModel *model, float x) {
  TenonOutputs *outputs = NULL;
  int is_right = run(model, (float[]){x, 1, 2}, 3, &outputs) == TENON_OK &&
                 *(const float *)outputs->tensors[0].data == x + 3;
  tenon_outputs_free(outputs);
  return is_right;
}

static void add_keys(Host *host) {
  for (int i = 0; i < KEY_COUNT; i++) {
    assert_int_equal(pthread_key_create(&host->keys[host->key_count++], NULL), 0);
  }
}

// Gives the host if all is well, and otherwise NULL.
static void *run_between_keys(void *argument) {
  Host *host = argument;
  int is_right = sums_right(host->model, 1);
  for (int i = 0; i < host->key_count; i++) {
    is_right &= pthread_getspecific(host->keys[i]) == NULL;
    pthread_setspecific(host->keys[i], &host->keys[i]);
  }
  for (int i = 0; i < 20; i++) {
    is_right &= sums_right(host->model, (float)i);
  }
  for (int i = 0; i < host->key_count; i++) {
    is_right &= pthread_getspecific(host->keys[i]) == &host->keys[i];
  }
  return is_right ? host : NULL;
}

static void loading_leaves_thread_specific_data_and_the_environment_alone(void **state) {
  Host *host = *state;
  add_keys(host);
  for (int i = 0; i < host->key_count; i++) {
    pthread_setspecific(host->keys[i], &host->keys[i]);
  }
  unsetenv("TF_CPP_MIN_LOG_LEVEL");
  setenv("BEFORE_LOADING", "1", 1);
  host->model = load("sum");
  assert_true(sums_right(host->model, 4));
  for (int i = 0; i < host->key_count; i++) {
    assert_ptr_equal(pthread_getspecific(host->keys[i]), &host->keys[i]);
  }
  assert_null(getenv("TF_CPP_MIN_LOG_LEVEL"));
  // This frees the array of variables that there was while TensorFlow loaded.
  setenv("AFTER_LOADING", "1", 1);
}

static void threads_of_the_host_come_and_go(void **state) {
  Host *host = *state;
  add_keys(host);
  pthread_t threads[THREAD_COUNT];
  for (int i = 0; i < THREAD_COUNT; i++) {
    assert_int_equal(pthread_create(&threads[i], NULL, run_between_keys, host), 0);
  }
  for (int i = 0; i < THREAD_COUNT; i++) {
    void *result = NULL;
    pthread_join(threads[i], &result);
    assert_ptr_equal(result, host);
  }
}

static void load_custom_op(void) {
  TF_Status *status = TF_NewStatus();
  assert_null(TF_LoadLibrary("./absent.so", status));
  assert_int_equal(TF_GetCode(status), TF_NOT_FOUND);
  TF_Library *library = TF_LoadLibrary("./triple.so", status);
  assert_string_equal(TF_Message(status), "");
  TF_Buffer op_list = TF_GetOpList(library);
  assert_non_null(memmem(op_list.data, op_list.length, "Triple", strlen("Triple")));
  TF_DeleteLibraryHandle(library);
  TF_DeleteStatus(status);
}

static int64_t address_in(const TenonOutputs *outputs, const char *name) {
  return *(const int64_t *)tenon_outputs_find(outputs, name)->data;
}

static void a_custom_op_runs_once_it_is_loaded_and_nothing_is_copied(void **state) {
  (void)state;
  alignas(64) float x[] = {1, 2, 3};
  TenonModel *model = load("triple.pb");
  TenonOutputs *outputs = NULL;
  assert_int_equal(run(model, x, 3, &outputs), TENON_UNIMPLEMENTED);
  load_custom_op();
  assert_int_equal(run(model, x + 1, 2, &outputs), TENON_OK);
  assert_memory_equal(tenon_outputs_find(outputs, "y")->data, ((float[]){6, 9}), 2 * sizeof *x);
  tenon_outputs_free(outputs);
  assert_int_equal(run(model, x, 3, &outputs), TENON_OK);
  tenon_model_free(model);
  const void *y = tenon_outputs_find(outputs, "y")->data;
  assert_memory_equal(y, ((float[]){3, 6, 9}), sizeof x);
  assert_int_equal(address_in(outputs, "x_address"), (intptr_t)x);
  assert_int_equal(address_in(outputs, "y_address"), (intptr_t)y);
  tenon_outputs_free(outputs);
}

static void a_forked_child_is_refused_and_does_not_hang(void **state) {
  Host *host = *state;
  assert_true(sums_right(host->model, 4));
  pid_t child = fork();
  if (child == 0) {
    TenonOutputs *outputs = NULL;
    TenonCode code = run(host->model, (float[]){1, 2, 3}, 3, &outputs);
    tenon_model_free(host->model);
    _exit(code);
  }
  int status = 0;
  waitpid(child, &status, 0);
  assert_true(WIFEXITED(status));
  assert_int_equal(WEXITSTATUS(status), TENON_FAILED_PRECONDITION);
  assert_true(sums_right(host->model, 5));
}

int main(void) {
  Host host = {0};
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_prestate(loading_leaves_thread_specific_data_and_the_environment_alone,
                                &host),
      cmocka_unit_test_prestate(threads_of_the_host_come_and_go, &host),
      cmocka_unit_test(a_custom_op_runs_once_it_is_loaded_and_nothing_is_copied),
      cmocka_unit_test_prestate(a_forked_child_is_refused_and_does_not_hang, &host),
  };
  int failure_count = cmocka_run_group_tests(tests, NULL, NULL);
  tenon_model_free(host.model);
  return failure_count;
}

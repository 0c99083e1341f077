// Tests of one mutable table in several threads. They only count, as cmocka's assertions must stay
// on the main thread.
#include <pthread.h>

#include "ir/kernel.h"
#include "testing.h"

enum { THREAD_COUNT = 4, KEYS_PER_THREAD = 500 };

typedef struct Worker {
  const Tensor *table;
  int64_t first_key;
  int mistakes;
} Worker;

static const KernelHost host = {0};

// Gives -1 for an absent key, and -2 for a failure.
static int64_t find(const Tensor *table, const Tensor *key) {
  Tensor absent = tensor_borrow(DTYPE_INT64, &SHAPE_SCALAR, &(int64_t){-1});
  Tensor found = {0};
  Status status = kernel_evaluate(&host, "LookupTableFindV2", TENSORS(table, key, &absent),
                                  NO_ATTRS, &found, 1);
  int64_t value = status_succeeded(status) ? tensor_get_integer(&found, 0) : -2;
  tensor_release(&found);
  return value;
}

// Maps its keys to themselves and removes the odd ones, while the others make the table grow.
static void *work(void *context) {
  Worker *worker = context;
  const Tensor *table = worker->table;
  for (int64_t number = worker->first_key; number < worker->first_key + KEYS_PER_THREAD; number++) {
    Tensor key = tensor_borrow(DTYPE_INT64, &SHAPE_SCALAR, &number);
    worker->mistakes += !status_succeeded(kernel_evaluate(
        &host, "LookupTableInsertV2", TENSORS(table, &key, &key), NO_ATTRS, NULL, 0));
    worker->mistakes += find(table, &key) != number;
    if (number % 2 == 1) {
      worker->mistakes += !status_succeeded(
          kernel_evaluate(&host, "LookupTableRemoveV2", TENSORS(table, &key), NO_ATTRS, NULL, 0));
    }
  }
  return NULL;
}

static void threads_see_their_own_changes_and_lose_none(void **state) {
  (void)state;
  Tensor table = {0};
  Attrs dtypes =
      ATTRS({"key_dtype", attr_dtype(DTYPE_INT64)}, {"value_dtype", attr_dtype(DTYPE_INT64)});
  assert_ok(kernel_evaluate(&host, "AnonymousMutableHashTable", NULL, 0, dtypes, &table, 1));
  pthread_t threads[THREAD_COUNT];
  Worker workers[THREAD_COUNT];
  for (int64_t i = 0; i < THREAD_COUNT; i++) {
    workers[i] = (Worker){.table = &table, .first_key = i * KEYS_PER_THREAD};
    assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
  }
  for (int i = 0; i < THREAD_COUNT; i++) {
    pthread_join(threads[i], NULL);
    assert_int_equal(workers[i].mistakes, 0);
  }
  for (int64_t number = 0; number < (int64_t)THREAD_COUNT * KEYS_PER_THREAD; number++) {
    Tensor key = tensor_borrow(DTYPE_INT64, &SHAPE_SCALAR, &number);
    assert_int_equal(find(&table, &key), number % 2 == 0 ? number : -1);
  }
  tensor_release(&table);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(threads_see_their_own_changes_and_lose_none),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// Statuses, buffers, tensors and strings of TensorFlow's C API.
#include <errno.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "tf_support.h"

static void a_status_copies_its_message(void **state) {
  TF_Status *status = *state;
  assert_code(status, TF_OK);
  char message[] = "100% wrong";
  TF_SetStatus(status, TF_DATA_LOSS, message);
  message[0] = 'x';
  assert_code(status, TF_DATA_LOSS);
  assert_string_equal(TF_Message(status), "100% wrong");
  TF_SetStatus(status, TF_ABORTED, TF_Message(status));
  assert_string_equal(TF_Message(status), "100% wrong");
  TF_SetStatusFromIOError(status, ENOENT, "file");
  assert_code(status, TF_NOT_FOUND);
  TF_SetStatus(status, TF_OK, "ignored");
  assert_string_equal(TF_Message(status), "");
}

static void deleting_null_does_nothing(void **state) {
  TF_DeleteStatus(NULL);
  TF_DeleteBuffer(NULL);
  TF_DeleteTensor(NULL);
  TF_DeleteGraph(NULL);
  TF_DeleteImportGraphDefOptions(NULL);
  TF_DeleteSessionOptions(NULL);
  TF_DeleteDeviceList(NULL);
  TF_SetStatus(*state, TF_UNKNOWN, "stale");
  TF_DeleteSession(NULL, *state);
  assert_code(*state, TF_OK);
}

static void count_in_data(void *data, size_t length) {
  *(size_t *)data += length;
}

static void a_buffer_calls_its_deallocator(void **state) {
  (void)state;
  size_t freed = 0;
  TF_Buffer *buffer = TF_NewBuffer();
  assert_null(buffer->data);
  *buffer = (TF_Buffer){&freed, 5, count_in_data};
  TF_DeleteBuffer(buffer);
  assert_int_equal(freed, 5);

  buffer = TF_NewBufferFromString("a\0b", 3);
  assert_int_equal(TF_GetBuffer(buffer).length, 3);
  assert_memory_equal(buffer->data, "a\0b", 3);
  TF_DeleteBuffer(buffer);
}

static void dtypes_have_sizes(void **state) {
  (void)state;
  const size_t sizes[] = {0, 4, 8, 4, 1, 2,  1, 0, 8, 8, 1, 1, 1,
                          4, 2, 2, 2, 2, 16, 2, 0, 0, 4, 8, 1};
  for (size_t dtype = TF_FLOAT; dtype <= TF_FLOAT8_E5M2; dtype++) {
    assert_int_equal(TF_DataTypeSize((TF_DataType)dtype), sizes[dtype]);
  }
}

static void count_call(void *data, size_t length, void *count) {
  (void)data;
  (void)length;
  ++*(int *)count;
}

static void aligned_data_is_used_in_place(void **state) {
  (void)state;
  alignas(64) float data[8] = {0};
  int calls = 0;
  TF_Tensor *tensor =
      TF_NewTensor(TF_FLOAT, (int64_t[]){2, 3}, 2, data, sizeof data, count_call, &calls);
  assert_ptr_equal(TF_TensorData(tensor), data);
  assert_int_equal(TF_TensorType(tensor), TF_FLOAT);
  assert_int_equal(TF_NumDims(tensor), 2);
  assert_int_equal(TF_Dim(tensor, 1), 3);
  assert_int_equal(TF_TensorElementCount(tensor), 6);
  assert_int_equal(TF_TensorByteSize(tensor), sizeof data);
  assert_null(TF_TensorMaybeMove(tensor));
  assert_int_equal(calls, 0);
  TF_DeleteTensor(tensor);
  assert_int_equal(calls, 1);
}

static void misaligned_data_is_copied_at_once(void **state) {
  (void)state;
  alignas(64) float data[] = {1, 2, 3};
  int calls = 0;
  TF_Tensor *tensor = TF_NewTensor(TF_FLOAT, (int64_t[]){2}, 1, data + 1, 8, count_call, &calls);
  assert_int_equal(calls, 1);
  assert_true(TF_TensorIsAligned(tensor));
  assert_memory_equal(TF_TensorData(tensor), data + 1, 8);
  TF_DeleteTensor(tensor);
  assert_int_equal(calls, 1);
}

static void too_little_data_is_refused_and_freed(void **state) {
  (void)state;
  alignas(64) float data[3] = {0};
  int calls = 0;
  assert_null(TF_NewTensor(TF_FLOAT, (int64_t[]){3}, 1, data, 8, count_call, &calls));
  assert_null(TF_NewTensor(TF_FLOAT, (int64_t[]){3}, 1, data + 1, 8, count_call, &calls));
  assert_int_equal(calls, 2);
  assert_null(TF_AllocateTensor(TF_FLOAT, (int64_t[]){3}, 1, 8));
}

static void impossible_shapes_are_refused(void **state) {
  (void)state;
  assert_null(TF_AllocateTensor(TF_FLOAT, (int64_t[]){-1}, 1, 4));
  assert_null(TF_AllocateTensor(TF_FLOAT, (int64_t[]){INT64_MAX, INT64_MAX}, 2, 4));
  assert_null(TF_AllocateTensor(TF_FLOAT, NULL, -1, 4));
  assert_null(TF_AllocateTensor(TF_FLOAT, NULL, 0, SIZE_MAX));
  assert_null(TF_AllocateTensor(TF_STRING, (int64_t[]){2}, 1, sizeof(TF_TString)));
}

static void a_bitcast_shares_the_bytes(void **state) {
  TF_Tensor *from = TF_AllocateTensor(TF_INT64, (int64_t[]){2}, 1, 16);
  TF_Tensor *to = TF_AllocateTensor(TF_FLOAT, (int64_t[]){0}, 1, 0);
  assert_ptr_equal(TF_TensorMaybeMove(from), from);
  TF_TensorBitcastFrom(from, TF_INT32, to, (int64_t[]){3}, 1, *state);
  assert_code(*state, TF_INVALID_ARGUMENT);
  TF_TensorBitcastFrom(from, TF_INT32, to, (int64_t[]){2, 2}, 2, *state);
  assert_code(*state, TF_OK);
  assert_ptr_equal(TF_TensorData(to), TF_TensorData(from));
  assert_null(TF_TensorMaybeMove(from));
  TF_DeleteTensor(from);
  memset(TF_TensorData(to), 0, TF_TensorByteSize(to));
  assert_int_equal(TF_TensorElementCount(to), 4);
  TF_DeleteTensor(to);
}

static void strings_change_layout_with_their_size(void **state) {
  (void)state;
  const char text[] = "twenty-two characters.+";
  TF_TString string;
  TF_StringInit(&string);
  assert_int_equal(TF_StringGetSize(&string), 0);
  for (size_t size = 22; size <= 23; size++) {
    TF_StringCopy(&string, text, size);
    assert_int_equal(TF_StringGetType(&string), size == 22 ? TF_TSTR_SMALL : TF_TSTR_LARGE);
    assert_int_equal(TF_StringGetSize(&string), size);
    assert_true(TF_StringGetCapacity(&string) >= size);
    assert_memory_equal(TF_StringGetDataPointer(&string), text, size);
  }
  TF_StringAssignView(&string, text, 6);
  assert_int_equal(TF_StringGetType(&string), TF_TSTR_VIEW);
  assert_ptr_equal(TF_StringGetDataPointer(&string), text);
  TF_StringDealloc(&string);
}

static void only_an_allocated_tensor_frees_its_strings(void **state) {
  (void)state;
  const char text[] = "long enough to be kept on the heap";
  TF_TString string;
  TF_StringInit(&string);
  TF_StringCopy(&string, text, sizeof text);
  int calls = 0;
  TF_DeleteTensor(TF_NewTensor(TF_STRING, NULL, 0, &string, sizeof string, count_call, &calls));
  assert_string_equal(TF_StringGetDataPointer(&string), text);
  // The sanitizer judges this half. The spare bytes look like large strings, but are none.
  TF_Tensor *tensor = TF_AllocateTensor(TF_STRING, NULL, 0, 3 * sizeof string);
  memset(TF_TensorData(tensor), TF_TSTR_LARGE, 3 * sizeof string);
  memcpy(TF_TensorData(tensor), &string, sizeof string);
  TF_DeleteTensor(tensor);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      STATUS_TEST(a_status_copies_its_message),
      STATUS_TEST(deleting_null_does_nothing),
      STATUS_TEST(a_buffer_calls_its_deallocator),
      STATUS_TEST(dtypes_have_sizes),
      STATUS_TEST(aligned_data_is_used_in_place),
      STATUS_TEST(misaligned_data_is_copied_at_once),
      STATUS_TEST(too_little_data_is_refused_and_freed),
      STATUS_TEST(a_bitcast_shares_the_bytes),
      STATUS_TEST(strings_change_layout_with_their_size),
      STATUS_TEST(only_an_allocated_tensor_frees_its_strings),
      STATUS_TEST(impossible_shapes_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// A run of bytes, usually a serialised protocol buffer.
#pragma once

#include <stddef.h>

#include "tensorflow/c/c_api_macros.h"

#ifdef __cplusplus
extern "C" {
#endif

// Callers may fill in the fields themselves.
typedef struct TF_Buffer {
  const void *data;
  size_t length;
  void (*data_deallocator)(void *data, size_t length); // May be NULL.
} TF_Buffer;

// An empty buffer, as the functions that fill one expect it.
TF_CAPI_EXPORT TF_Buffer *TF_NewBuffer(void);

// The bytes are copied.
TF_CAPI_EXPORT TF_Buffer *TF_NewBufferFromString(const void *data, size_t length);

// Calls the deallocator too.
TF_CAPI_EXPORT void TF_DeleteBuffer(TF_Buffer *buffer);

TF_CAPI_EXPORT TF_Buffer TF_GetBuffer(TF_Buffer *buffer);

#ifdef __cplusplus
}
#endif

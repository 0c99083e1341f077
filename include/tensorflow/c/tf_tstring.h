// The element of a string tensor: any bytes, with their size.
#pragma once

#include "tensorflow/c/tf_tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum TF_TString_Type {
  TF_TSTR_SMALL = 0,  // The bytes stand in the structure.
  TF_TSTR_LARGE = 1,  // It owns a block from malloc.
  TF_TSTR_OFFSET = 2, // The bytes stand at a distance from the structure.
  TF_TSTR_VIEW = 3,   // It borrows them.
  TF_TSTR_TYPE_MASK = 3,
} TF_TString_Type;

// Each `size` holds the type in its lowest two bits, and the number of bytes above them.
typedef struct TF_TString {
  union {
    struct {
      uint8_t size;
      char str[23];
    } smll;
    struct {
      size_t size;
      size_t cap;
      char *ptr;
    } large;
    struct {
      uint32_t size;
      uint32_t offset;
      uint32_t count;
    } offset;
    struct {
      size_t size;
      const char *ptr;
    } view;
  } u;
} TF_TString;

// Makes raw memory the empty string. The other functions need a string that has been through this.
TF_CAPI_EXPORT void TF_StringInit(TF_TString *string);

// Leaves the string empty if memory runs out.
TF_CAPI_EXPORT void TF_StringCopy(TF_TString *string, const char *data, size_t size);

// Borrows `data`, which must outlive the string.
TF_CAPI_EXPORT void TF_StringAssignView(TF_TString *string, const char *data, size_t size);

TF_CAPI_EXPORT const char *TF_StringGetDataPointer(const TF_TString *string);
TF_CAPI_EXPORT size_t TF_StringGetSize(const TF_TString *string);
TF_CAPI_EXPORT size_t TF_StringGetCapacity(const TF_TString *string);
TF_CAPI_EXPORT TF_TString_Type TF_StringGetType(const TF_TString *string);

// Frees what the string owns.
TF_CAPI_EXPORT void TF_StringDealloc(TF_TString *string);

// The names under which TensorFlow's headers offer the same functions inline.
#define TF_TString_Init TF_StringInit
#define TF_TString_Copy TF_StringCopy
#define TF_TString_AssignView TF_StringAssignView
#define TF_TString_GetDataPointer TF_StringGetDataPointer
#define TF_TString_GetSize TF_StringGetSize
#define TF_TString_GetCapacity TF_StringGetCapacity
#define TF_TString_GetType TF_StringGetType
#define TF_TString_Dealloc TF_StringDealloc

#ifdef __cplusplus
}
#endif

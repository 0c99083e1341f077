// The names and sizes of element types.
#include "tensor/dtype.h"

#include "tensor/string.h"

static const struct {
  const char *name;
  size_t size;
  const char *other_name;
} dtypes[DTYPE_COUNT] = {
    [DTYPE_INVALID] = {"invalid", 0, NULL},
    [DTYPE_FLOAT32] = {"float32", 4, "float"},
    [DTYPE_FLOAT64] = {"float64", 8, "double"},
    [DTYPE_INT32] = {"int32", 4, NULL},
    [DTYPE_UINT8] = {"uint8", 1, NULL},
    [DTYPE_INT16] = {"int16", 2, NULL},
    [DTYPE_INT8] = {"int8", 1, NULL},
    [DTYPE_STRING] = {"string", sizeof(String), NULL},
    [DTYPE_COMPLEX64] = {"complex64", 8, NULL},
    [DTYPE_INT64] = {"int64", 8, NULL},
    [DTYPE_BOOL] = {"bool", 1, NULL},
    [DTYPE_QINT8] = {"qint8", 1, NULL},
    [DTYPE_QUINT8] = {"quint8", 1, NULL},
    [DTYPE_QINT32] = {"qint32", 4, NULL},
    [DTYPE_BFLOAT16] = {"bfloat16", 2, NULL},
    [DTYPE_QINT16] = {"qint16", 2, NULL},
    [DTYPE_QUINT16] = {"quint16", 2, NULL},
    [DTYPE_UINT16] = {"uint16", 2, NULL},
    [DTYPE_COMPLEX128] = {"complex128", 16, NULL},
    [DTYPE_FLOAT16] = {"float16", 2, "half"},
    [DTYPE_RESOURCE] = {"resource", sizeof(void *), NULL},
    [DTYPE_VARIANT] = {"variant", sizeof(void *), NULL},
    [DTYPE_UINT32] = {"uint32", 4, NULL},
    [DTYPE_UINT64] = {"uint64", 8, NULL},
};

size_t dtype_size(DType dtype) {
  return dtype_in(dtype, DTYPES_ALL) ? dtypes[dtype].size : 0;
}

const char *dtype_name(DType dtype) {
  return dtypes[dtype_in(dtype, DTYPES_ALL) ? dtype : DTYPE_INVALID].name;
}

DType dtype_from_name(Text name) {
  for (DType dtype = DTYPE_INVALID + 1; dtype < DTYPE_COUNT; dtype++) {
    const char *other_name = dtypes[dtype].other_name;
    if (text_is(name, dtypes[dtype].name) || (other_name && text_is(name, other_name))) {
      return dtype;
    }
  }
  return DTYPE_INVALID;
}

// Compares two tensors.
#include "distance.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

static bool same_type(const Library *tf, const TF_Tensor *a, const TF_Tensor *b) {
  if (tf->TensorType(a) != tf->TensorType(b) || tf->NumDims(a) != tf->NumDims(b)) {
    return false;
  }
  for (int axis = 0; axis < tf->NumDims(a); axis++) {
    if (tf->Dim(a, axis) != tf->Dim(b, axis)) {
      return false;
    }
  }
  return true;
}

static bool same_strings(const Library *tf, const TF_TString *a, const TF_TString *b,
                         int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    size_t size = tf->StringGetSize(&a[i]);
    if (size != tf->StringGetSize(&b[i]) ||
        memcmp(tf->StringGetDataPointer(&a[i]), tf->StringGetDataPointer(&b[i]), size) != 0) {
      return false;
    }
  }
  return true;
}

static double element(TF_DataType dtype, const void *data, int64_t index) {
  return dtype == TF_FLOAT ? ((const float *)data)[index] : ((const double *)data)[index];
}

static double real_distance(TF_DataType dtype, const void *got, const void *want, int64_t count) {
  double worst = 0;
  double scale = 1e-30;
  for (int64_t i = 0; i < count; i++) {
    double a = element(dtype, got, i);
    double b = element(dtype, want, i);
    if (isfinite(a) && isfinite(b)) {
      worst = fmax(worst, fabs(a - b));
      scale = fmax(scale, fabs(b));
    } else if (a != b && !(isnan(a) && isnan(b))) {
      return 1;
    }
  }
  return worst / scale * (dtype == TF_DOUBLE ? 1e6 : 1);
}

double tensor_distance(const Library *tf, const TF_Tensor *got, const TF_Tensor *want) {
  if (!same_type(tf, got, want)) {
    return 1;
  }
  TF_DataType dtype = tf->TensorType(want);
  int64_t count = tf->TensorElementCount(want);
  const void *got_data = tf->TensorData(got);
  const void *want_data = tf->TensorData(want);
  if (dtype == TF_FLOAT || dtype == TF_DOUBLE) {
    return real_distance(dtype, got_data, want_data, count);
  }
  if (dtype == TF_COMPLEX64) {
    return real_distance(TF_FLOAT, got_data, want_data, 2 * count);
  }
  if (dtype == TF_STRING) {
    return same_strings(tf, got_data, want_data, count) ? 0 : 1;
  }
  return count == 0 || memcmp(got_data, want_data, tf->TensorByteSize(want)) == 0 ? 0 : 1;
}

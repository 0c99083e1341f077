// Checking indices.
#include "ops/row_numbers.h"

#include <inttypes.h>

static ALWAYS_INLINE int64_t read_index(const void *indices, DType dtype, size_t position) {
  if (dtype == DTYPE_INT32) {
    return ((const int32_t *)indices)[position];
  }
  return dtype == DTYPE_INT64 ? ((const int64_t *)indices)[position]
                              : ((const int16_t *)indices)[position];
}

static Status refuse_index(size_t position, int64_t index, int64_t dim) {
  return status_invalid("element %zu of the indices is %" PRId64 ", which is not in [0, %" PRId64
                        ")",
                        position, index, dim);
}

static ALWAYS_INLINE Status read_groups(const void *indices, DType dtype, size_t count,
                                        const int64_t *dims, int depth, bool ignores_bad,
                                        int64_t *restrict rows) {
  for (size_t group = 0; group < count; group++) {
    int64_t row = 0;
#pragma GCC unroll 2
    for (int axis = 0; axis < depth; axis++) {
      size_t position = group * (size_t)depth + (size_t)axis;
      int64_t index = read_index(indices, dtype, position);
      if (UNLIKELY((uint64_t)index >= (uint64_t)dims[axis])) {
        if (!ignores_bad) {
          return refuse_index(position, index, dims[axis]);
        }
        row = -1;
        break;
      }
      row = row * dims[axis] + index;
    }
    rows[group] = row;
  }
  return OK;
}

Status row_numbers_read(const Tensor *indices, size_t count, const int64_t *dims, int depth,
                        bool ignores_bad, int64_t *rows) {
  // The commonest cases get loops of their own.
  if (depth == 1 && indices->dtype == DTYPE_INT32) {
    return read_groups(indices->data, DTYPE_INT32, count, dims, 1, ignores_bad, rows);
  }
  if (depth == 1 && indices->dtype == DTYPE_INT64) {
    return read_groups(indices->data, DTYPE_INT64, count, dims, 1, ignores_bad, rows);
  }
  if (depth == 2 && indices->dtype == DTYPE_INT32) {
    return read_groups(indices->data, DTYPE_INT32, count, dims, 2, ignores_bad, rows);
  }
  if (depth == 2 && indices->dtype == DTYPE_INT64) {
    return read_groups(indices->data, DTYPE_INT64, count, dims, 2, ignores_bad, rows);
  }
  return read_groups(indices->data, indices->dtype, count, dims, depth, ignores_bad, rows);
}

Status row_numbers_read_column(const Tensor *indices, size_t column, int64_t dim,
                               int64_t *restrict rows) {
  size_t count = (size_t)indices->shape.dims[0];
  size_t width = (size_t)shape_product(&indices->shape, 1, indices->shape.rank);
  for (size_t i = 0; i < count; i++) {
    rows[i] = read_index(indices->data, indices->dtype, i * width + column);
    if (UNLIKELY((uint64_t)rows[i] >= (uint64_t)dim)) {
      return refuse_index(i, rows[i], dim);
    }
  }
  return OK;
}

Status row_numbers_read_policy(Attrs attrs, bool *ignores_bad) {
  Text policy = attrs_get(attrs, "bad_indices_policy")->string;
  *ignores_bad = policy.size > 0 && text_is(policy, "IGNORE");
  if (policy.size > 0 && !*ignores_bad && !text_is(policy, "DEFAULT") &&
      !text_is(policy, "ERROR")) {
    return status_invalid("bad_indices_policy is '%.*s', not 'DEFAULT', 'ERROR' or 'IGNORE'",
                          TEXT_ARGUMENTS(policy));
  }
  return OK;
}

// The element-by-element work around LAPACK's routines, written once for all four dtypes.
#include "ops/linalg/matrix.h"

#include <inttypes.h>
#include <math.h>

// The largest workspace is about five times its matrix, and its size must fit an int.
enum { MATRIX_MAX_ELEMENTS = 1 << 28 };

Status matrix_new(Arena *arena, DType dtype, int64_t rows, int64_t columns, Matrix *matrix) {
  if (dim_multiply(MAX(rows, 1), MAX(columns, 1)) > MATRIX_MAX_ELEMENTS) {
    return status_unimplemented("a matrix of %" PRId64 " by %" PRId64 " has over %d elements", rows,
                                columns, MATRIX_MAX_ELEMENTS);
  }
  void *data = arena_allocate(arena, (size_t)MAX(rows * columns, 1), dtype_size(dtype));
  *matrix = (Matrix){dtype, (int)rows, (int)columns, (int)MAX(rows, 1), data};
  return arena_status(arena);
}

double complex matrix_get(const Matrix *matrix, int row, int column) {
  size_t index = (size_t)column * (size_t)matrix->stride + (size_t)row;
  switch (matrix->dtype) {
  case DTYPE_FLOAT32:
    return ((const float *)matrix->data)[index];
  case DTYPE_FLOAT64:
    return ((const double *)matrix->data)[index];
  case DTYPE_COMPLEX64:
    return ((const float complex *)matrix->data)[index];
  default:
    return ((const double complex *)matrix->data)[index];
  }
}

void matrix_set(const Matrix *matrix, int row, int column, double complex value) {
  size_t index = (size_t)column * (size_t)matrix->stride + (size_t)row;
  switch (matrix->dtype) {
  case DTYPE_FLOAT32:
    ((float *)matrix->data)[index] = (float)creal(value);
    break;
  case DTYPE_FLOAT64:
    ((double *)matrix->data)[index] = creal(value);
    break;
  case DTYPE_COMPLEX64:
    ((float complex *)matrix->data)[index] = (float complex)value;
    break;
  default:
    ((double complex *)matrix->data)[index] = value;
  }
}

void matrix_copy(const Matrix *target, const Matrix *source) {
  for (int j = 0; j < MIN(target->columns, source->columns); j++) {
    for (int i = 0; i < MIN(target->rows, source->rows); i++) {
      matrix_set(target, i, j, matrix_get(source, i, j));
    }
  }
}

void matrix_copy_transposed(const Matrix *target, const Matrix *source, bool conjugates) {
  for (int j = 0; j < MIN(target->columns, source->rows); j++) {
    for (int i = 0; i < MIN(target->rows, source->columns); i++) {
      double complex value = matrix_get(source, j, i);
      matrix_set(target, i, j, conjugates ? conj(value) : value);
    }
  }
}

void matrix_fill_with_nan(const Matrix *matrix) {
  for (int j = 0; j < matrix->columns; j++) {
    for (int i = 0; i < matrix->rows; i++) {
      matrix_set(matrix, i, j, NAN);
    }
  }
}

void matrix_add_to_diagonal(const Matrix *matrix, double value) {
  for (int i = 0; i < MIN(matrix->rows, matrix->columns); i++) {
    matrix_set(matrix, i, i, matrix_get(matrix, i, i) + value);
  }
}

void matrix_keep_triangle(const Matrix *matrix, bool lower) {
  for (int j = 0; j < matrix->columns; j++) {
    int end = lower ? MIN(j, matrix->rows) : matrix->rows;
    for (int i = lower ? 0 : j + 1; i < end; i++) {
      matrix_set(matrix, i, j, 0);
    }
  }
}

bool matrix_is_finite(const Matrix *matrix) {
  for (int j = 0; j < matrix->columns; j++) {
    for (int i = 0; i < matrix->rows; i++) {
      double complex value = matrix_get(matrix, i, j);
      if (!isfinite(creal(value)) || !isfinite(cimag(value))) {
        return false;
      }
    }
  }
  return true;
}

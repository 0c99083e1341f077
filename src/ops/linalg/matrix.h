// One matrix of floats or complex numbers, stored by columns as LAPACK takes it.
#pragma once

#include <complex.h>

#include "tensor/tensor.h"

// LAPACK takes the addresses of the sizes, so they are ints.
typedef struct Matrix {
  DType dtype;
  int rows;
  int columns;
  int stride; // Between columns; at least 1.
  void *data;
} Matrix;

// Zeroed. Refuses a size that would overflow LAPACK's workspace sizes.
Status matrix_new(Arena *arena, DType dtype, int64_t rows, int64_t columns, Matrix *matrix);

static inline void *matrix_at(const Matrix *matrix, int row, int column) {
  size_t index = (size_t)column * (size_t)matrix->stride + (size_t)row;
  return (char *)matrix->data + index * dtype_size(matrix->dtype);
}

static inline bool matrix_is_complex(const Matrix *matrix) {
  return dtype_in(matrix->dtype, DTYPES_COMPLEX);
}

// A real matrix drops the imaginary part.
double complex matrix_get(const Matrix *matrix, int row, int column);
void matrix_set(const Matrix *matrix, int row, int column, double complex value);

// These overwrite the part of `target` that `source` covers, and convert the dtype.
void matrix_copy(const Matrix *target, const Matrix *source);
void matrix_copy_transposed(const Matrix *target, const Matrix *source, bool conjugates);

void matrix_fill_with_nan(const Matrix *matrix);
void matrix_add_to_diagonal(const Matrix *matrix, double value);

// Zeroes the elements above the diagonal, or those below it.
void matrix_keep_triangle(const Matrix *matrix, bool lower);

bool matrix_is_finite(const Matrix *matrix);

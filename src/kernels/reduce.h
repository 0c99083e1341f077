// Reductions along one axis of an array.
//
// Integers wrap around. A minimum or maximum is NaN if any element is. Floating-point sums are
// taken in blocks, so that their error grows slowly with the length. Reducing no elements gives 0,
// 1, the highest value (infinity) or the lowest. For booleans, "all" is the minimum and "any" is
// the maximum.
#pragma once

#include "async/thread_pool.h"
#include "tensor/dtype.h"

typedef enum Reduction {
  REDUCE_SUM,
  REDUCE_PRODUCT,
  REDUCE_MIN,
  REDUCE_MAX,
  REDUCTION_COUNT,
} Reduction;

// output[r] reduces the `length` elements from input[r * row_stride] on, for each r below `rows`.
// A row's result depends on its elements alone. `output` does not overlap `input`.
typedef void ReduceRows(void *output, const void *input, size_t rows, size_t length,
                        size_t row_stride);

// NULL for float16 and bfloat16, which callers widen first, and wherever the reduction has no
// meaning. Look it up once, outside any loop.
ReduceRows *reduce_rows_find(Reduction reduction, DType dtype);

// Like the sum of rows, for the products of the elements of `x` and `y`.
typedef void DotRows(void *output, const void *x, const void *y, size_t rows, size_t length,
                     size_t x_stride, size_t y_stride);

// For float32 or float64.
DotRows *dot_rows_find(DType dtype);

// output[c] reduces input[r * row_stride + c] over r below `rows`, for each c below `columns`.
typedef void ReduceColumns(void *output, const void *input, size_t rows, size_t columns,
                           size_t row_stride);

ReduceColumns *reduce_columns_find(Reduction reduction, DType dtype);

// The result for one row of float32 or float64.
double reduce_floats(Reduction reduction, DType dtype, const void *input, size_t length);

// Reduces the middle axis of an array of shape [outer, length, inner].
typedef struct ReduceProblem {
  Reduction reduction;
  DType dtype; // One that `reduce_rows_find` has.
  size_t outer;
  size_t length;
  size_t inner;
} ReduceProblem;

size_t reduce_scratch_size(const ReduceProblem *problem);

// The bits of the result do not depend on the number of threads.
void reduce_run(const ReduceProblem *problem, ThreadPool *threads, void *output, const void *input,
                void *scratch);

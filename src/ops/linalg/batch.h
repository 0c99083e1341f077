// The driver of the linear algebra ops. It does batches, layout and dtypes, so that an op states
// only its shapes and how to solve one problem.
#pragma once

#include "ir/inference.h"
#include "ir/kernel.h"
#include "ops/linalg/lapack.h"

enum { PROBLEM_MAX_MATRICES = 4 };

// One item of a batch. A vector is a matrix of one column, and a scalar has one row too.
typedef struct Problem {
  const KernelCall *call;
  const Lapack *lapack;
  Arena *arena;                         // Freed after the item. The driver checks its status.
  Matrix inputs[PROBLEM_MAX_MATRICES];  // Copies, which may be overwritten.
  Matrix outputs[PROBLEM_MAX_MATRICES]; // Zeroed, and not all empty. They may be replaced.
} Problem;

// The `variant` of the op's record.
typedef struct MatrixOp {
  Status (*solve)(Problem *problem);
  int matrix_count; // The leading operands that are batches of matrices.
  DType dtype;      // To work in, if not that of the operands.
} MatrixOp;

Status batch_prepare(KernelCall *call);
Status batch_run(KernelCall *call);

#define MATRIX_OP(op_name, rule, ...)                                                              \
  .name = (op_name), .infer = (rule), .variant = &(const MatrixOp){.solve = __VA_ARGS__},          \
  .prepare = batch_prepare, .run = batch_run

#define MATRIX_DTYPES "T: {float32, float64, complexes}"

#define CALL(problem, routine, ...)                                                                \
  lapack_call((problem)->lapack, (problem)->arena, (routine), (const void *[]){__VA_ARGS__},       \
              COUNT_OF(((const void *[]){__VA_ARGS__})))

static inline bool problem_flag(const Problem *problem, const char *name) {
  return attrs_get(problem->call->attrs, name)->boolean;
}

// The address of a number in the problem's dtype.
void *problem_scalar(const Problem *problem, double value);

// Room for `count` real numbers that only a complex routine takes; NULL for a real problem.
void *problem_complex_workspace(const Problem *problem, size_t count);

// A vector of real numbers as precise as the problem's.
Status problem_real_vector(const Problem *problem, int size, Matrix *vector);

// Each form is "N", or "C" for the conjugate transpose.
void problem_multiply(const Problem *problem, const char *a_form, const Matrix *a,
                      const char *b_form, const Matrix *b, const Matrix *product);

// For shape rules: a shape taken apart.
typedef struct BatchShape {
  Shape batch;
  int64_t rows;
  int64_t columns;
} BatchShape;

Status infer_matrices(const Inference *inference, int index, BatchShape *shape);
Status infer_square_matrices(const Inference *inference, int index, BatchShape *shape);

// Gives a result the shape `batch` followed by `item`.
Status infer_batch_of(Inference *inference, int index, const Shape *batch, const Shape *item);

// The whole rule of an op from square matrices to others like them.
Status infer_square_to_square(Inference *inference);

// LAPACK and BLAS, loaded when an op first needs them.
//
// Given a bad size, or in some routines a number that is not finite, LAPACK prints and stops the
// process. Callers must rule those out.
#pragma once

#include "ops/linalg/matrix.h"

typedef enum Routine {
  BLAS_GEMM,
  BLAS_GER,
  BLAS_SWAP,
  BLAS_TBSV,
  BLAS_TRSM,
  LAPACK_LAGTM,
  // These end with an argument INFO, which `lapack_call` adds.
  LAPACK_GEEV,
  LAPACK_GELSY,
  LAPACK_GEQRF,
  LAPACK_GESDD,
  LAPACK_GETRF,
  LAPACK_GETRS,
  LAPACK_GTSV,
  LAPACK_ORGQR,
  LAPACK_POSV,
  LAPACK_POTRF,
  LAPACK_SYEVD,
  LAPACK_GEES,
  ROUTINE_COUNT,
} Routine;

// The routines for one dtype.
typedef struct Lapack {
  DType dtype;
  void *routines[ROUTINE_COUNT];
} Lapack;

// Gives UNIMPLEMENTED if LAPACK is not installed. Once loaded, the library stays.
Status lapack_load(DType dtype, Lapack *lapack);

// Stands for the two arguments WORK and LWORK, and has the routine asked for their size first.
extern const char lapack_workspace[];

// Calls a routine and gives its INFO. NULL arguments are left out, which suits those that only the
// complex routines take. If the arena is exhausted, this calls nothing and gives -1.
int lapack_call(const Lapack *lapack, Arena *arena, Routine routine, const void *const *arguments,
                size_t count);

// A matrix and its leading dimension, as two arguments.
#define MATRIX(matrix) (matrix)->data, &(matrix)->stride

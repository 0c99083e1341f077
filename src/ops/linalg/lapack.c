// Finding LAPACK's routines, and calling them by Fortran's conventions.
#include "ops/linalg/lapack.h"

#include <dlfcn.h>
#include <float.h>
#include <limits.h>
#include <stdio.h>

// Without the letter of the dtype. A second name is that of the complex routine.
static const char *const names[ROUTINE_COUNT][2] = {
    [BLAS_GEMM] = {"gemm"},     [BLAS_GER] = {"ger", "geru"},
    [BLAS_SWAP] = {"swap"},     [BLAS_TBSV] = {"tbsv"},
    [BLAS_TRSM] = {"trsm"},     [LAPACK_LAGTM] = {"lagtm"},
    [LAPACK_GEEV] = {"geev"},   [LAPACK_GELSY] = {"gelsy"},
    [LAPACK_GEQRF] = {"geqrf"}, [LAPACK_GESDD] = {"gesdd"},
    [LAPACK_GETRF] = {"getrf"}, [LAPACK_GETRS] = {"getrs"},
    [LAPACK_GTSV] = {"gtsv"},   [LAPACK_ORGQR] = {"orgqr", "ungqr"},
    [LAPACK_POSV] = {"posv"},   [LAPACK_POTRF] = {"potrf"},
    [LAPACK_GEES] = {"gees"},   [LAPACK_SYEVD] = {"syevd", "heevd"},
};

static const char letters[DTYPE_COUNT] = {[DTYPE_FLOAT32] = 's',
                                          [DTYPE_FLOAT64] = 'd',
                                          [DTYPE_COMPLEX64] = 'c',
                                          [DTYPE_COMPLEX128] = 'z'};

const char lapack_workspace[] = "workspace";

static Status find_routines(void *library, Lapack *lapack) {
  for (int routine = 0; routine < ROUTINE_COUNT; routine++) {
    bool is_renamed = dtype_in(lapack->dtype, DTYPES_COMPLEX) && names[routine][1];
    char symbol[16];
    (void)snprintf(symbol, sizeof symbol, "%c%s_", letters[lapack->dtype],
                   names[routine][is_renamed]);
    lapack->routines[routine] = dlsym(library, symbol);
    if (!lapack->routines[routine]) {
      return status_unimplemented("the installed LAPACK lacks %s", symbol);
    }
  }
  return OK;
}

Status lapack_load(DType dtype, Lapack *lapack) {
  void *library = dlopen("liblapack.so.3", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  if (!library) {
    return status_unimplemented("this op needs LAPACK: install the package liblapack3, or the "
                                "faster libopenblas0 (%s)",
                                dlerror());
  }
  lapack->dtype = dtype;
  Status status = find_routines(library, lapack);
  dlclose(library);
  return status;
}

// Fortran takes every argument by address, and after them the length of each string, here always
// 1. A routine ignores any further ones, so one type of function serves for all.
enum { SLOT_COUNT = 20 };

typedef uintptr_t Slot;
typedef void FortranRoutine(Slot, Slot, Slot, Slot, Slot, Slot, Slot, Slot, Slot, Slot, Slot, Slot,
                            Slot, Slot, Slot, Slot, Slot, Slot, Slot, Slot);

static int invoke(const Lapack *lapack, Routine routine, const void *const *arguments, size_t count,
                  void *work, int work_size) {
  Slot s[SLOT_COUNT];
  size_t used = 0;
  for (size_t i = 0; i < count; i++) {
    if (arguments[i] == lapack_workspace) {
      s[used++] = (Slot)work;
      s[used++] = (Slot)&work_size;
    } else if (arguments[i]) {
      s[used++] = (Slot)arguments[i];
    }
  }
  int info = 0;
  if (routine >= LAPACK_GEEV) {
    s[used++] = (Slot)&info;
  }
  while (used < SLOT_COUNT) {
    s[used++] = 1;
  }
  FortranRoutine *function = (FortranRoutine *)lapack->routines[routine];
  function(s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7], s[8], s[9], s[10], s[11], s[12], s[13],
           s[14], s[15], s[16], s[17], s[18], s[19]);
  return info;
}

int lapack_call(const Lapack *lapack, Arena *arena, Routine routine, const void *const *arguments,
                size_t count) {
  void *work = NULL;
  int work_size = 0;
  for (size_t i = 0; i < count && !arena->exhausted; i++) {
    if (arguments[i] == lapack_workspace) {
      double complex room = 0;
      invoke(lapack, routine, arguments, count, &room, -1);
      // The answer comes as a float, which may have been rounded down.
      double wanted = creal(matrix_get(&(Matrix){.dtype = lapack->dtype, .data = &room}, 0, 0));
      work_size = (int)MIN(wanted * (1.0 + FLT_EPSILON) + 1, INT_MAX);
      work = arena_allocate(arena, (size_t)work_size, dtype_size(lapack->dtype));
    }
  }
  return arena->exhausted ? -1 : invoke(lapack, routine, arguments, count, work, work_size);
}

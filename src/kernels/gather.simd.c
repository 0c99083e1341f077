// Gathering rows of any size.
#include "kernels/gather.h"

#include "kernels/copy_bytes_simd.h"

static ALWAYS_INLINE void gather_rows(char *target, const char *source, const int64_t *rows,
                                      size_t count, size_t row_size, bool is_constant) {
  for (size_t i = 0; i < count; i++) {
    char *row = target + i * row_size;
    if (UNLIKELY(rows[i] < 0)) {
      memset(row, 0, row_size);
    } else if (is_constant) {
      memcpy(row, source + (size_t)rows[i] * row_size, row_size);
    } else {
      copy_bytes(row, source + (size_t)rows[i] * row_size, row_size);
    }
  }
}

static void gather(void *target, const void *source, const int64_t *rows, size_t count,
                   size_t row_size) {
  if (row_size == 4) {
    gather_rows(target, source, rows, count, 4, true);
  } else if (row_size == 8) {
    gather_rows(target, source, rows, count, 8, true);
  } else {
    gather_rows(target, source, rows, count, row_size, false);
  }
}

const GatherKernels SIMD_NAME(gather_kernels) = {gather};

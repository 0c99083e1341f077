// Copying rows of bytes that a list of row numbers picks.
#pragma once

#include "kernels/dispatch.h"

// The same rows of several tables that follow each other. Sizes count bytes.
typedef struct RowPicks {
  const int64_t *rows; // A negative number picks a row of zeros.
  size_t row_count;
  size_t row_size;
  size_t table_count;
  size_t table_size;
} RowPicks;

typedef struct GatherKernels {
  // Writes the rows one after the other.
  void (*gather)(void *target, const void *tables, const RowPicks *picks);
  // Writes them `stride` bytes apart.
  void (*gather_apart)(void *target, size_t stride, const void *tables, const RowPicks *picks);
} GatherKernels;

SIMD_DECLARE(GatherKernels, gather_kernels);

// Measured from the L2 cache: 0.3 ns for a row of one number, and 60 bytes a nanosecond.
static inline double gather_nanoseconds(size_t row_count, size_t byte_count) {
  return 0.3 * (double)row_count + (double)byte_count / 60;
}

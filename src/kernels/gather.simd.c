// Gathering rows of any size.
#include "kernels/gather.h"

#include "kernels/copy_bytes_simd.h"

static ALWAYS_INLINE void gather_rows(char *target, const char *tables, RowPicks picks,
                                      size_t row_size, size_t stride) {
  for (size_t table = 0; table < picks.table_count; table++) {
    const char *source = tables + table * picks.table_size;
    for (size_t i = 0; i < picks.row_count; i++, target += stride) {
      if (UNLIKELY(picks.rows[i] < 0)) {
        memset(target, 0, row_size);
      } else {
        copy_bytes(target, source + (size_t)picks.rows[i] * row_size, row_size);
      }
    }
  }
}

// Single numbers get loops of their own.
static void gather(void *target, const void *tables, const RowPicks *picks) {
  if (picks->row_size == 4) {
    gather_rows(target, tables, *picks, 4, 4);
  } else if (picks->row_size == 8) {
    gather_rows(target, tables, *picks, 8, 8);
  } else {
    gather_rows(target, tables, *picks, picks->row_size, picks->row_size);
  }
}

// So do rows of one cache line, which is a usual size for an embedding.
static void gather_apart(void *target, size_t stride, const void *tables, const RowPicks *picks) {
  if (picks->row_size == 64) {
    gather_rows(target, tables, *picks, 64, stride);
  } else {
    gather_rows(target, tables, *picks, picks->row_size, stride);
  }
}

const GatherKernels SIMD_NAME(gather_kernels) = {gather, gather_apart};

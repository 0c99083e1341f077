// The part of an epilogue that works in registers, for *.simd.c files.
#pragma once

#include "kernels/epilogue.h"
#include "kernels/simd.h"

// Takes the sums for `count` columns from `column` on, in a constant number of rows of which the
// first belongs `offset` elements into the output, up to the point where `finish` takes over.
static ALWAYS_INLINE void epilogue_apply_to_rows(const Epilogue *epilogue, Floats *sums,
                                                 size_t rows, size_t column, size_t offset,
                                                 size_t row_stride, size_t count) {
  if (epilogue->scale) {
    UNROLLED for (size_t row = 0; row < rows; row++) {
      sums[row] *= floats_load(epilogue->scale + column);
    }
  }
  if (epilogue->shift) {
    UNROLLED for (size_t row = 0; row < rows; row++) {
      sums[row] += floats_load(epilogue->shift + column);
    }
  }
  if (epilogue->residual) {
    UNROLLED for (size_t row = 0; row < rows; row++) {
      sums[row] += floats_load_some(epilogue->residual + offset + row * row_stride, count);
    }
  }
  // For a single vector, a clamp is cheaper than asking whether it is needed.
  if (rows == 1 || epilogue->lower > -INFINITY) {
    UNROLLED for (size_t row = 0; row < rows; row++) {
      sums[row] = floats_at_least(sums[row], floats_splat(epilogue->lower));
    }
  }
  if (rows == 1 || epilogue->upper < INFINITY) {
    UNROLLED for (size_t row = 0; row < rows; row++) {
      sums[row] = floats_at_most(sums[row], floats_splat(epilogue->upper));
    }
  }
}

static ALWAYS_INLINE Floats epilogue_apply(const Epilogue *epilogue, Floats sums, size_t column,
                                           size_t offset, size_t count) {
  epilogue_apply_to_rows(epilogue, &sums, 1, column, offset, 0, count);
  return sums;
}

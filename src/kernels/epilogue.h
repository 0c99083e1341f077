// What a float32 matrix product or convolution does to each sum while it is still in a register
// or in cache. The output is seen as rows (pixels) of columns (channels), and becomes
//
//   finish(clamp(sum * scale[column] + shift[column] + residual[row, column], lower, upper))
#pragma once

#include <math.h>

#include "base/macros.h"

// Changes `rows` runs of `columns` finished outputs in place. It treats all elements alike, may
// run on several threads at once, and repays being given a few thousand elements at a time.
typedef void EpilogueFinish(const void *context, float *block, size_t rows, size_t columns,
                            size_t row_stride);

typedef struct Epilogue {
  // Either may be NULL. Both can be read for a whole vector past the last column.
  const float *scale;
  const float *shift;
  // NULL, or laid out like the output, which it never overlaps.
  const float *residual;
  // Infinite where there is no bound. NaN passes through.
  float lower;
  float upper;
  // NULL, or called once on every output.
  EpilogueFinish *finish;
  const void *finish_context;
} Epilogue;

#define EPILOGUE_NONE ((Epilogue){.lower = -INFINITY, .upper = INFINITY})

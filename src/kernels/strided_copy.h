// Copying between two strided views of memory: the one loop behind transposes, slices, pads,
// tiles, reverses and concatenation.
//
//   CopyLayout layout = {.element_size = sizeof(float)};
//   copy_layout_add_axis(&layout, columns, rows, 1);
//   copy_layout_add_axis(&layout, rows, 1, columns);
//   StridedCopy transpose;
//   strided_copy_plan(&layout, &transpose);
//   strided_copy_run(&transpose, threads, target, source);
#pragma once

#include "async/thread_pool.h"
#include "tensor/shape.h"

// Room to cut every axis of a tensor in two.
enum { COPY_MAX_RANK = 2 * SHAPE_MAX_RANK };

typedef struct CopyAxis {
  int64_t count;
  int64_t target_stride;
  int64_t source_stride;
} CopyAxis;

// What to copy. Offsets and strides count elements. Strides may be negative, and the source's may
// be zero. No element of the target is written twice, and none is part of the source.
typedef struct CopyLayout {
  size_t element_size;
  int64_t target_offset;
  int64_t source_offset;
  int rank;
  CopyAxis axes[COPY_MAX_RANK]; // In any order.
} CopyLayout;

static inline void copy_layout_add_axis(CopyLayout *layout, int64_t count, int64_t target_stride,
                                        int64_t source_stride) {
  layout->axes[layout->rank++] = (CopyAxis){count, target_stride, source_stride};
}

// Copies `rows` by `columns` runs of `run_size` bytes. These strides count bytes.
typedef void BlockCopy(char *target, const char *source, const CopyAxis *rows,
                       const CopyAxis *columns, size_t run_size);

// A planned copy. It holds no memory and may be run by many threads at once. Here offsets and
// strides count bytes, and the last two axes are those of `copy_block`.
typedef struct StridedCopy {
  BlockCopy *copy_block;
  size_t run_size;
  size_t byte_count; // In all.
  int64_t target_offset;
  int64_t source_offset;
  int rank;
  CopyAxis axes[COPY_MAX_RANK];
} StridedCopy;

void strided_copy_plan(const CopyLayout *layout, StridedCopy *copy);

// Uses `threads`, which may be NULL, if the copy is large enough to repay them.
void strided_copy_run(const StridedCopy *copy, ThreadPool *threads, void *target,
                      const void *source);

// For callers that run several copies on one tensor: how many parts to cut this many bytes into,
// and one such part of a copy. Parts with the same number tend to be neighbours in memory.
size_t strided_copy_part_count(const ThreadPool *threads, size_t byte_count);
void strided_copy_run_part(const StridedCopy *copy, size_t part, size_t part_count, void *target,
                           const void *source);

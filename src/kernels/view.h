// Strided views of a tensor's elements, and copies between two of them.
#pragma once

#include "kernels/strided_copy.h"

// The offset and the strides count elements.
typedef struct View {
  int64_t offset;
  int rank;
  int64_t dims[COPY_MAX_RANK];
  int64_t strides[COPY_MAX_RANK];
} View;

// All of a row-major tensor.
View view_dense(const int64_t *dims, int rank);

static inline View view_of(const Shape *shape) {
  return view_dense(shape->dims, shape->rank);
}

// A tensor repeated to fill `target`, with their last axes lined up as in NumPy.
View view_broadcast(const Shape *shape, const Shape *target);

static inline void view_add_axis(View *view, int64_t count, int64_t stride) {
  view->dims[view->rank] = count;
  view->strides[view->rank++] = stride;
}

// Keeps `count` positions along an axis: `begin`, `begin` + `step` and so on.
void view_select(View *view, int axis, int64_t begin, int64_t count, int64_t step);

// The part of a view that covers `count` positions from `begin` along an axis.
View view_part(const View *view, int axis, int64_t begin, int64_t count);

// The copy has the target's dimensions. The source has the same rank, or is a scalar to repeat.
void view_plan_copy(size_t element_size, const View *target, const View *source, StridedCopy *copy);

// Plans and runs at once.
void view_copy(ThreadPool *threads, size_t element_size, void *target_data, const View *target,
               const void *source_data, const View *source);

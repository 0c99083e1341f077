// Making views, and turning pairs of them into strided copies.
#include "kernels/view.h"

View view_dense(const int64_t *dims, int rank) {
  View view;
  view.offset = 0;
  view.rank = rank;
  int64_t stride = 1;
  for (int axis = rank - 1; axis >= 0; axis--) {
    view.dims[axis] = dims[axis];
    view.strides[axis] = stride;
    stride *= dims[axis];
  }
  return view;
}

View view_broadcast(const Shape *shape, const Shape *target) {
  View dense = view_of(shape);
  View view = {0};
  for (int axis = 0; axis < target->rank; axis++) {
    int own = axis + shape->rank - target->rank;
    bool repeats = own < 0 || shape->dims[own] == 1;
    view_add_axis(&view, target->dims[axis], repeats ? 0 : dense.strides[own]);
  }
  return view;
}

void view_select(View *view, int axis, int64_t begin, int64_t count, int64_t step) {
  view->offset += begin * view->strides[axis];
  view->dims[axis] = count;
  view->strides[axis] *= step;
}

View view_part(const View *view, int axis, int64_t begin, int64_t count) {
  View part = *view;
  view_select(&part, axis, begin, count, 1);
  return part;
}

void view_plan_copy(size_t element_size, const View *target, const View *source,
                    StridedCopy *copy) {
  // Slices inside loops are planned at every step, so the unused axes are not cleared.
  CopyLayout layout;
  layout.element_size = element_size;
  layout.target_offset = target->offset;
  layout.source_offset = source->offset;
  layout.rank = 0;
  for (int axis = 0; axis < target->rank; axis++) {
    copy_layout_add_axis(&layout, target->dims[axis], target->strides[axis],
                         source->rank > 0 ? source->strides[axis] : 0);
  }
  strided_copy_plan(&layout, copy);
}

void view_copy(ThreadPool *threads, size_t element_size, void *target_data, const View *target,
               const void *source_data, const View *source) {
  StridedCopy copy;
  view_plan_copy(element_size, target, source, &copy);
  strided_copy_run(&copy, threads, target_data, source_data);
}

// From the slices that are asked for to those that are stored, and back.
#include "formats/checkpoint.h"

#include <string.h>

#include "base/vector.h"
#include "formats/bundle.h"
#include "kernels/strided_copy.h"

// Elements `starts` to `starts + shape` of a tensor.
typedef struct Box {
  int64_t starts[SHAPE_MAX_RANK];
  Shape shape;
} Box;

// A stored tensor or slice that a request overlaps.
typedef struct Part {
  BundleRead read;
  Box box;
  struct Part *next;
} Part;

typedef struct Request {
  DType dtype;
  Box box;
  Part *parts;
} Request;

typedef struct Restore {
  Arena arena;
  Bundle bundle;
  Vector(BundleRead *) reads;
} Restore;

static Box box_of_slice(const Slice *slice, const Shape *whole) {
  Box box = {.shape = slice_shape(slice, whole)};
  memcpy(box.starts, slice->starts, (size_t)slice->rank * sizeof *box.starts);
  return box;
}

static Box box_intersect(const Box *a, const Box *b) {
  Box shared = *a;
  for (int axis = 0; axis < a->shape.rank; axis++) {
    int64_t end = MIN(a->starts[axis] + a->shape.dims[axis], b->starts[axis] + b->shape.dims[axis]);
    shared.starts[axis] = MAX(a->starts[axis], b->starts[axis]);
    shared.shape.dims[axis] = MAX(end - shared.starts[axis], 0);
  }
  return shared;
}

static bool parse_box(Text notation, const Shape *stored, Box *box) {
  Shape whole = *stored;
  Slice slice = {0};
  if (notation.size > 0 &&
      (!slice_parse(notation, &whole, &slice) || !shape_same(&whole, stored))) {
    return false;
  }
  *box = box_of_slice(&slice, stored);
  return true;
}

static Status add_part(Restore *restore, const StoredTensor *stored, const Box *box,
                       Request *request) {
  Part *part = arena_new(&restore->arena, Part);
  if (!part || !vector_push(&restore->arena, &restore->reads, &part->read)) {
    return status_out_of_memory();
  }
  *part = (Part){.read = {.stored = *stored}, .box = *box, .next = request->parts};
  request->parts = part;
  return OK;
}

static Status inconsistent(const Restore *restore, Text name) {
  return status_new(STATUS_DATA_LOSS, "%s is damaged: the slices of '%.*s' do not fit together",
                    restore->bundle.index_path, TEXT_ARGUMENTS(name));
}

static Status add_stored_slices(Restore *restore, const StoredTensor *whole, Request *request) {
  int64_t missing_count = shape_element_count(&request->box.shape);
  for (size_t i = 0; i < whole->slice_count && missing_count >= 0; i++) {
    Box box = box_of_slice(&whole->slices[i], &whole->shape);
    Box shared = box_intersect(&box, &request->box);
    if (shape_element_count(&shared.shape) == 0) {
      continue;
    }
    StoredTensor stored;
    TRY(bundle_find(&restore->bundle, whole->name, &whole->slices[i], &stored));
    if (stored.slice_count > 0 || stored.dtype != whole->dtype ||
        !shape_same(&stored.shape, &box.shape)) {
      return inconsistent(restore, whole->name);
    }
    TRY(add_part(restore, &stored, &box, request));
    missing_count -= shape_element_count(&shared.shape);
  }
  if (missing_count > 0) {
    return status_invalid("%s holds only some of the slices of '%.*s' that are asked for",
                          restore->bundle.index_path, TEXT_ARGUMENTS(whole->name));
  }
  return missing_count == 0 ? OK : inconsistent(restore, whole->name);
}

static Status plan_request(Restore *restore, Text name, Text slice, Request *request) {
  StoredTensor whole;
  TRY(bundle_find(&restore->bundle, name, NULL, &whole));
  request->dtype = whole.dtype;
  if (!parse_box(slice, &whole.shape, &request->box)) {
    return status_invalid("'%.*s' is not a slice of '%.*s', whose shape is %s in %s",
                          TEXT_ARGUMENTS(slice), TEXT_ARGUMENTS(name),
                          shape_describe(&whole.shape).text, restore->bundle.index_path);
  }
  if (whole.slice_count > 0) {
    return add_stored_slices(restore, &whole, request);
  }
  return add_part(restore, &whole, &(Box){.shape = whole.shape}, request);
}

// Strings are left as raw images of their sources.
static void copy_overlap(const Part *part, const Box *box, Tensor *tensor) {
  Box shared = box_intersect(&part->box, box);
  int64_t target_strides[SHAPE_MAX_RANK];
  int64_t source_strides[SHAPE_MAX_RANK];
  shape_strides(&box->shape, target_strides);
  shape_strides(&part->box.shape, source_strides);
  CopyLayout layout = {.element_size = dtype_size(tensor->dtype)};
  for (int axis = 0; axis < shared.shape.rank; axis++) {
    layout.target_offset += (shared.starts[axis] - box->starts[axis]) * target_strides[axis];
    layout.source_offset += (shared.starts[axis] - part->box.starts[axis]) * source_strides[axis];
    copy_layout_add_axis(&layout, shared.shape.dims[axis], target_strides[axis],
                         source_strides[axis]);
  }
  StridedCopy copy;
  strided_copy_plan(&layout, &copy);
  strided_copy_run(&copy, NULL, tensor->data, part->read.tensor.data);
}

static Status assemble(const Request *request, Tensor *tensor) {
  const Part *parts = request->parts;
  if (parts && !parts->next && shape_same(&parts->box.shape, &request->box.shape)) {
    *tensor = tensor_share(&parts->read.tensor);
    return OK;
  }
  TRY(tensor_allocate(request->dtype, &request->box.shape, tensor));
  // Stored slices that overlap could leave a gap, although their sizes add up.
  memset(tensor->data, 0, tensor_byte_size(tensor));
  for (const Part *part = parts; part; part = part->next) {
    copy_overlap(part, &request->box, tensor);
  }
  return tensor_adopt_moved_elements(tensor);
}

static Status restore_tensors(Restore *restore, ThreadPool *threads, size_t count,
                              const String *names, const String *slices, Tensor *tensors) {
  Request *requests = arena_new_array(&restore->arena, Request, count);
  TRY(arena_status(&restore->arena));
  for (size_t i = 0; i < count; i++) {
    TRY(plan_request(restore, string_text(&names[i]), string_text(&slices[i]), &requests[i]));
  }
  TRY(bundle_read(threads, restore->reads.items, restore->reads.count));
  for (size_t i = 0; i < count; i++) {
    TRY(assemble(&requests[i], &tensors[i]));
  }
  return OK;
}

Status checkpoint_read(ThreadPool *threads, Text prefix, size_t count, const String *names,
                       const String *slices, Tensor *tensors) {
  for (size_t i = 0; i < count; i++) {
    tensors[i] = (Tensor){0};
  }
  Restore restore = {0};
  Status status = bundle_open(&restore.arena, prefix, &restore.bundle);
  if (!failed(status)) {
    status = restore_tensors(&restore, threads, count, names, slices, tensors);
  }
  for (size_t i = 0; i < restore.reads.count; i++) {
    tensor_release(&restore.reads.items[i]->tensor);
  }
  for (size_t i = 0; i < count && failed(status); i++) {
    tensor_release(&tensors[i]);
  }
  arena_free(&restore.arena);
  return status;
}

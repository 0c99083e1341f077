// Dense, row-major tensors.
//
// A tensor with a buffer holds one reference to it. One without borrows its data, from a plan's
// arena or from the caller, and `tensor_keep` is the way to hold on to it. A zeroed Tensor is
// "none", and releasing it does nothing.
#pragma once

#include "tensor/buffer.h"
#include "tensor/shape.h"
#include "tensor/string.h"

typedef struct Tensor {
  DType dtype;
  void *data; // Aligned to its element, but not always to a vector.
  Buffer *buffer;
  Shape shape;
} Tensor;

// Plain elements are uninitialised, and the others are empty. Refuses a shape that is too large.
Status tensor_allocate(DType dtype, const Shape *shape, Tensor *tensor);
Status tensor_allocate_zeros(DType dtype, const Shape *shape, Tensor *tensor);
Status tensor_allocate_from(BufferPool *pool, DType dtype, const Shape *shape, Tensor *tensor);

// A zeroed tensor of a plain dtype that borrows its data from the arena, or NULL.
Tensor *arena_new_tensor(Arena *arena, DType dtype, const Shape *shape);

static inline Tensor tensor_borrow(DType dtype, const Shape *shape, const void *data) {
  return (Tensor){.dtype = dtype, .data = (void *)data, .shape = *shape};
}

// Another reference to the same elements, borrowed if `tensor` is.
static inline Tensor tensor_share(const Tensor *tensor) {
  object_retain((Object *)tensor->buffer);
  return *tensor;
}

// A tensor that stays valid by itself: shared if `tensor` has a buffer, and otherwise copied.
Status tensor_keep(const Tensor *tensor, Tensor *kept);

Status tensor_copy(const Tensor *tensor, Tensor *copy);

// Whether nothing else can see the elements, so that the holder may change them.
bool tensor_is_exclusive(const Tensor *tensor);

// Replaces the elements by a copy unless they are exclusive already.
Status tensor_make_exclusive(Tensor *tensor);

// Drops the reference. The dtype and shape stay.
static inline void tensor_release(Tensor *tensor) {
  if (tensor->buffer) {
    object_release(&tensor->buffer->object);
  }
  tensor->buffer = NULL;
  tensor->data = NULL;
}

void tensors_release(Tensor *tensors, size_t count);

static inline size_t tensor_element_count(const Tensor *tensor) {
  size_t count = 1;
  for (int axis = 0; axis < tensor->shape.rank; axis++) {
    count *= (size_t)tensor->shape.dims[axis];
  }
  return count;
}

static inline size_t tensor_byte_size(const Tensor *tensor) {
  return tensor_element_count(tensor) * dtype_size(tensor->dtype);
}

// Whether dtypes, shapes and the bits of all elements agree.
bool tensor_identical(const Tensor *a, const Tensor *b);

// Single elements of a boolean, integer or float tensor, converted as C would. For shapes, axes
// and constants, not for inner loops.
int64_t tensor_get_integer(const Tensor *tensor, size_t index);
double tensor_get_real(const Tensor *tensor, size_t index);
void tensor_set_integer(Tensor *tensor, size_t index, int64_t value);
void tensor_set_real(Tensor *tensor, size_t index, double value);

static inline Text tensor_get_text(const Tensor *tensor, size_t index) {
  return string_text((const String *)tensor->data + index);
}

// Overwrites `count` elements of any dtype with copies of others, which do not overlap them.
Status elements_copy(DType dtype, void *target, const void *source, size_t count);

// Overwrites the later ones of `count` elements with copies of the first.
Status elements_spread_first(DType dtype, void *elements, size_t count);

// Kernels that move data work on bytes, whatever the dtype, and so leave strings and handles as
// raw images of their sources. This turns each image in `tensor` into an element of its own, and
// does nothing to plain dtypes. It needs the sources to be alive and not in the `relative` layout.
// If it fails, the remaining elements are empty.
Status tensor_adopt_moved_elements(Tensor *tensor);

// A scalar resource or variant that holds its own reference to `object`.
Status tensor_from_object(DType dtype, Object *object, Tensor *tensor);

// The object in a one-element resource or variant tensor, borrowed. Fails unless it is a `class`.
Status tensor_get_object(const Tensor *tensor, const ObjectClass *class, void *address_of_pointer);

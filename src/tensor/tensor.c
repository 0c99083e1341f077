// Making, sharing and copying tensors.
#include "tensor/tensor.h"

#include <string.h>

Status tensor_allocate_from(BufferPool *pool, DType dtype, const Shape *shape, Tensor *tensor) {
  if (!shape_is_known(shape) || dtype_size(dtype) == 0) {
    return status_invalid("there is no tensor of dtype %s and shape %s", dtype_name(dtype),
                          shape_describe(shape).text);
  }
  TRY(shape_check_size(shape));
  size_t size = (size_t)shape_element_count(shape) * dtype_size(dtype);
  Buffer *buffer = buffer_new(pool, dtype, size);
  if (!buffer) {
    return status_new(STATUS_RESOURCE_EXHAUSTED, "out of memory for a %s tensor of shape %s",
                      dtype_name(dtype), shape_describe(shape).text);
  }
  tensor->dtype = dtype;
  tensor->data = buffer->data;
  tensor->buffer = buffer;
  tensor->shape = *shape;
  return OK;
}

Status tensor_allocate(DType dtype, const Shape *shape, Tensor *tensor) {
  return tensor_allocate_from(NULL, dtype, shape, tensor);
}

Status tensor_allocate_zeros(DType dtype, const Shape *shape, Tensor *tensor) {
  TRY(tensor_allocate(dtype, shape, tensor));
  memset(tensor->data, 0, tensor_byte_size(tensor));
  return OK;
}

Status tensor_keep(const Tensor *tensor, Tensor *kept) {
  if (!tensor->buffer) {
    return tensor_copy(tensor, kept);
  }
  *kept = tensor_share(tensor);
  return OK;
}

Status tensor_copy(const Tensor *tensor, Tensor *copy) {
  Tensor made = {0};
  TRY(tensor_allocate(tensor->dtype, &tensor->shape, &made));
  Status status = elements_copy(made.dtype, made.data, tensor->data, tensor_element_count(&made));
  if (failed(status)) {
    tensor_release(&made);
    return status;
  }
  *copy = made;
  return OK;
}

bool tensor_is_exclusive(const Tensor *tensor) {
  // In this order, since another holder may be making it read-only.
  return tensor->buffer && object_is_unique(&tensor->buffer->object) &&
         !tensor->buffer->is_read_only;
}

Status tensor_make_exclusive(Tensor *tensor) {
  if (tensor_is_exclusive(tensor)) {
    return OK;
  }
  Tensor copy = {0};
  TRY(tensor_copy(tensor, &copy));
  tensor_release(tensor);
  *tensor = copy;
  return OK;
}

void tensors_release(Tensor *tensors, size_t count) {
  for (size_t i = 0; i < count; i++) {
    tensor_release(&tensors[i]);
  }
}

bool tensor_identical(const Tensor *a, const Tensor *b) {
  if (a->dtype != b->dtype || !shape_same(&a->shape, &b->shape)) {
    return false;
  }
  size_t count = tensor_element_count(a);
  if (count == 0 || a->data == b->data) {
    return true;
  }
  if (a->dtype != DTYPE_STRING) {
    return memcmp(a->data, b->data, tensor_byte_size(a)) == 0;
  }
  for (size_t i = 0; i < count; i++) {
    if (!text_equal(tensor_get_text(a, i), tensor_get_text(b, i))) {
      return false;
    }
  }
  return true;
}

Status elements_copy(DType dtype, void *target, const void *source, size_t count) {
  if (dtype == DTYPE_STRING) {
    for (size_t i = 0; i < count; i++) {
      TRY(string_assign((String *)target + i, string_text((const String *)source + i)));
    }
  } else if (dtype_in(dtype, DTYPES_HANDLE)) {
    Object **objects = target;
    for (size_t i = 0; i < count; i++) {
      Object *replaced = objects[i];
      objects[i] = object_retain(((Object *const *)source)[i]);
      object_release(replaced);
    }
  } else if (count > 0) {
    memcpy(target, source, count * dtype_size(dtype));
  }
  return OK;
}

Status elements_spread_first(DType dtype, void *elements, size_t count) {
  for (size_t done = 1; done < count; done *= 2) {
    TRY(elements_copy(dtype, (char *)elements + done * dtype_size(dtype), elements,
                      MIN(done, count - done)));
  }
  return OK;
}

static Status adopt_strings(String *strings, size_t count) {
  Status status = OK;
  for (size_t i = 0; i < count; i++) {
    // A small string holds its own bytes, so its image is a copy already.
    if (string_layout(&strings[i]) == STRING_SMALL) {
      continue;
    }
    String image = strings[i];
    memset(&strings[i], 0, sizeof image);
    if (!failed(status)) {
      status = string_assign(&strings[i], string_text(&image));
    }
  }
  return status;
}

Status tensor_adopt_moved_elements(Tensor *tensor) {
  if (tensor->dtype == DTYPE_STRING) {
    return adopt_strings(tensor->data, tensor_element_count(tensor));
  }
  if (dtype_in(tensor->dtype, DTYPES_HANDLE)) {
    size_t count = tensor_element_count(tensor);
    for (size_t i = 0; i < count; i++) {
      object_retain(((Object **)tensor->data)[i]);
    }
  }
  return OK;
}

Status tensor_from_object(DType dtype, Object *object, Tensor *tensor) {
  TRY(tensor_allocate(dtype, &SHAPE_SCALAR, tensor));
  *(Object **)tensor->data = object_retain(object);
  return OK;
}

Status tensor_get_object(const Tensor *tensor, const ObjectClass *class, void *address_of_pointer) {
  if (!dtype_in(tensor->dtype, DTYPES_HANDLE) || tensor_element_count(tensor) != 1) {
    return status_invalid("expected the handle of one %s, not a %s tensor of shape %s", class->name,
                          dtype_name(tensor->dtype), shape_describe(&tensor->shape).text);
  }
  Object *object = *(Object **)tensor->data;
  if (!object || object->class != class) {
    return status_invalid("expected a %s, but the handle holds %s%s", class->name,
                          object ? "a " : "nothing", object ? object->class->name : "");
  }
  memcpy(address_of_pointer, &object, sizeof(Object *));
  return OK;
}

Tensor *arena_new_tensor(Arena *arena, DType dtype, const Shape *shape) {
  Tensor *tensor = arena_new(arena, Tensor);
  void *data = arena_allocate(arena, (size_t)shape_element_count(shape), dtype_size(dtype));
  if (!tensor || !data) {
    return NULL;
  }
  *tensor = tensor_borrow(dtype, shape, data);
  return tensor;
}

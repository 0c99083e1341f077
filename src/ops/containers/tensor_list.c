// Making, copying and adding tensor lists.
#include "ops/containers/tensor_list.h"

#include "base/memory.h"

static void tensor_list_destroy(Object *object) {
  sequence_free(&((TensorList *)object)->sequence);
  memory_free(object);
}

static Status tensor_list_zeros_like(const KernelHost *host, const Object *object, Object **zeros) {
  const Sequence *source = &((const TensorList *)object)->sequence;
  TensorList *list = NULL;
  TRY(tensor_list_new(source->dtype, &source->element_shape, &list));
  *zeros = &list->object;
  TRY(sequence_resize(&list->sequence, (int64_t)source->count));
  for (size_t i = 0; i < source->count; i++) {
    if (source->items[i].buffer) {
      TRY(tensor_zeros_like(host, &source->items[i], &list->sequence.items[i]));
    }
  }
  return OK;
}

static Status tensor_list_add(const KernelHost *host, const Object *a, const Object *b,
                              Object **sum) {
  const Sequence *left = &((const TensorList *)a)->sequence;
  const Sequence *right = &((const TensorList *)b)->sequence;
  if (left->count != right->count) {
    return status_invalid("lists of %zu and %zu elements cannot be added", left->count,
                          right->count);
  }
  Shape shape;
  TensorList *list = NULL;
  TRY(sequence_check_dtype(left, right->dtype));
  TRY(shape_merge(&left->element_shape, &right->element_shape, &shape));
  TRY(tensor_list_new(left->dtype, &shape, &list));
  *sum = &list->object;
  TRY(sequence_resize(&list->sequence, (int64_t)left->count));
  for (size_t i = 0; i < left->count; i++) {
    Tensor *item = &list->sequence.items[i];
    if (left->items[i].buffer && right->items[i].buffer) {
      TRY(tensor_add(host, &left->items[i], &right->items[i], item));
    } else {
      *item = tensor_share(left->items[i].buffer ? &left->items[i] : &right->items[i]);
    }
  }
  return OK;
}

const VariantClass tensor_list_class = {
    {"tensor list", tensor_list_destroy}, tensor_list_zeros_like, tensor_list_add};

Status tensor_list_new(DType dtype, const Shape *element_shape, TensorList **list) {
  *list = object_new(TensorList, &tensor_list_class.base);
  if (!*list) {
    return status_out_of_memory();
  }
  (*list)->sequence = (Sequence){.dtype = dtype, .element_shape = *element_shape};
  (*list)->most_elements = -1;
  return OK;
}

Status tensor_list_copy(const TensorList *list, TensorList **copy) {
  TRY(tensor_list_new(list->sequence.dtype, &list->sequence.element_shape, copy));
  (*copy)->most_elements = list->most_elements;
  Status status = sequence_copy(&list->sequence, &(*copy)->sequence);
  if (failed(status)) {
    object_release(&(*copy)->object);
  }
  return status;
}

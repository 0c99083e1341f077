// Making and copying tensor lists.
#include "ops/tensor_list.h"

#include "base/memory.h"

static void tensor_list_destroy(Object *object) {
  sequence_free(&((TensorList *)object)->sequence);
  memory_free(object);
}

const ObjectClass tensor_list_class = {"tensor list", tensor_list_destroy};

Status tensor_list_new(DType dtype, const Shape *element_shape, TensorList **list) {
  *list = object_new(TensorList, &tensor_list_class);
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

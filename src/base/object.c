// Making and releasing counted objects.
#include "base/object.h"

#include "base/memory.h"

void *object_allocate(const ObjectClass *class, size_t size) {
  Object *object = memory_allocate_zeroed(1, size);
  if (object) {
    object->class = class;
    atomic_init(&object->references, 1);
  }
  return object;
}

void object_release(Object *object) {
  if (!object) {
    return;
  }
  // The only holder has nobody to race with, and can skip the locked instruction.
  if (object_is_unique(object) ||
      atomic_fetch_sub_explicit(&object->references, 1, memory_order_acq_rel) == 1) {
    object->class->destroy(object);
  }
}

static void release_adopted(void *object) {
  object_release(object);
}

Status arena_adopt_object(Arena *arena, Object *object) {
  return arena_adopt(arena, object, release_adopted);
}

// Growing a vector.
#include "base/vector.h"

#include <string.h>

bool vector_make_room(Arena *arena, void *address_of_items, size_t count, size_t extra_count,
                      size_t *capacity, size_t item_size) {
  if (extra_count <= *capacity - count) {
    return true;
  }
  size_t grown = MAX(count + MAX(count, extra_count), 4);
  void *moved = arena_allocate(arena, grown, item_size);
  if (!moved) {
    return false;
  }
  if (count > 0) {
    void *items = NULL;
    memcpy(&items, address_of_items, sizeof items);
    memcpy(moved, items, count * item_size);
  }
  memcpy(address_of_items, &moved, sizeof moved);
  *capacity = grown;
  return true;
}

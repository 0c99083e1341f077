// Growing arrays in an arena. A zeroed vector is empty.
#pragma once

#include "base/arena.h"

#define Vector(Item)                                                                               \
  struct {                                                                                         \
    __typeof__(Item) *items;                                                                       \
    size_t count;                                                                                  \
    size_t capacity;                                                                               \
  }

// Makes room for more items. Gives false, with the arena marked exhausted, if there is none.
#define vector_reserve(arena, vector, extra_count)                                                 \
  vector_make_room((arena), &(vector)->items, (vector)->count, (extra_count), &(vector)->capacity, \
                   sizeof(__typeof__(*(vector)->items)))

// Appends an item, or fails likewise.
#define vector_push(arena, vector, ...)                                                            \
  (vector_reserve((arena), (vector), 1)                                                            \
       ? ((vector)->items[(vector)->count] = (__VA_ARGS__), ++(vector)->count, true)               \
       : false)

bool vector_make_room(Arena *arena, void *address_of_items, size_t count, size_t extra_count,
                      size_t *capacity, size_t item_size);

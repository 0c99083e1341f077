// A hash table from text to pointers, in an arena. A zeroed map is empty. Keys are borrowed.
#pragma once

#include "base/text.h"

typedef struct MapEntry MapEntry;

typedef struct Map {
  MapEntry *entries;
  size_t count;
  size_t capacity;
} Map;

// NULL if the key is absent.
void *map_find(const Map *map, Text key);

// Adds or replaces. `value` is not NULL. Gives false if the arena is exhausted.
bool map_put(Arena *arena, Map *map, Text key, void *value);

// Makes room, so that the next `extra_count` calls of `map_put` cannot fail.
bool map_reserve(Arena *arena, Map *map, size_t extra_count);

// Open addressing with linear probing, at most half full.
#include "base/map.h"

struct MapEntry {
  Text key;
  uint64_t hash;
  void *value;
};

static MapEntry *find_entry(const Map *map, Text key, uint64_t hash) {
  size_t mask = map->capacity - 1;
  for (size_t index = hash & mask;; index = (index + 1) & mask) {
    MapEntry *entry = &map->entries[index];
    if (!entry->value || (entry->hash == hash && text_equal(entry->key, key))) {
      return entry;
    }
  }
}

bool map_reserve(Arena *arena, Map *map, size_t extra_count) {
  size_t needed = 2 * (map->count + extra_count);
  if (needed <= map->capacity) {
    return true;
  }
  Map grown = {.count = map->count, .capacity = MAX(4 * map->capacity, 8)};
  while (grown.capacity < needed) {
    grown.capacity *= 2;
  }
  grown.entries = arena_new_array(arena, MapEntry, grown.capacity);
  if (!grown.entries) {
    return false;
  }
  for (size_t i = 0; i < map->capacity; i++) {
    const MapEntry *entry = &map->entries[i];
    if (entry->value) {
      *find_entry(&grown, entry->key, entry->hash) = *entry;
    }
  }
  *map = grown;
  return true;
}

void *map_find(const Map *map, Text key) {
  return map->count > 0 ? find_entry(map, key, text_hash(key))->value : NULL;
}

bool map_put(Arena *arena, Map *map, Text key, void *value) {
  if (!map_reserve(arena, map, 1)) {
    return false;
  }
  uint64_t hash = text_hash(key);
  MapEntry *entry = find_entry(map, key, hash);
  map->count += entry->value == NULL;
  *entry = (MapEntry){key, hash, value};
  return true;
}

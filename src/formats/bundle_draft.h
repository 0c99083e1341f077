// A checkpoint's index in the making, and how it takes the place of another.
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "proto/checkpoint.pb-c.h"

typedef struct DraftEntry {
  Text key;
  BundleEntryProto proto;            // Without its slices,
  Vector(TensorSliceProto *) slices; // which gather here.
} DraftEntry;

typedef struct BundleDraft {
  Arena *arena;
  const char *prefix;
  Vector(const char *) shards; // The files that hold the data now, by shard number.
  Vector(DraftEntry *) entries;
  Map entries_by_key;
} BundleDraft;

// Makes the folder, and keeps other writers out of it until the arena is freed.
Status bundle_draft_start(Arena *arena, Text prefix, BundleDraft *draft);

// A key may come again only if both entries list slices of the same tensor. What the arguments
// point to must last as long as the draft.
Status bundle_draft_add(BundleDraft *draft, Text key, const BundleEntryProto *entry);

// Makes the draft the checkpoint at its prefix. The files in `shards` are left for the caller.
Status bundle_draft_publish(const BundleDraft *draft);

// Removes what it can of the shards of an index that counts so many.
void bundle_remove_shards(Arena *arena, const char *prefix, int count);

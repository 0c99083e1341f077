// Joining checkpoints into one that has all their shards.
#include "formats/bundle.h"
#include "formats/bundle_draft.h"
#include "formats/checkpoint.h"
#include "proto/message.h"

typedef struct Merger {
  Arena arena;
  BundleDraft draft;
  Vector(Bundle) sources;
  Map numbered_shards; // From a shard's path to the first entry in it, which has its new number.
} Merger;

static Status renumber_shard(Merger *merger, const Bundle *source, BundleEntryProto *entry) {
  Arena *arena = &merger->arena;
  const char *path = bundle_shard_path(arena, source->prefix, entry->shard_id, source->shard_count);
  TRY(arena_status(arena));
  const BundleEntryProto *first = map_find(&merger->numbered_shards, text_from(path));
  entry->shard_id = first ? first->shard_id : (int32_t)merger->draft.shards.count;
  if (!first) {
    map_put(arena, &merger->numbered_shards, text_from(path), entry);
    vector_push(arena, &merger->draft.shards, path);
  }
  return arena_status(arena);
}

static Status add_entries(Merger *merger, const Bundle *source) {
  for (size_t i = 0; i < source->index.entries.count; i++) {
    const TableEntry *stored = &source->index.entries.items[i];
    bool is_header = stored->key.size == 0;
    if (is_header) {
      continue;
    }
    BundleEntryProto *entry = NULL;
    TRY(message_parse(&merger->arena, &bundle_entry_proto__descriptor, stored->value, &entry));
    if (entry->n_slices == 0) {
      TRY(renumber_shard(merger, source, entry));
    }
    TRY(bundle_draft_add(&merger->draft, stored->key, entry));
  }
  return OK;
}

static Status add_source(Merger *merger, Text prefix, bool allow_missing) {
  Bundle source;
  Status status = bundle_open(&merger->arena, prefix, &source);
  if (status_code(status) == STATUS_NOT_FOUND) {
    status_free(status);
    return allow_missing ? OK : status_invalid("there is no checkpoint %s to merge", source.prefix);
  }
  TRY(status);
  vector_push(&merger->arena, &merger->sources, source);
  return status_wrap(add_entries(merger, &source), "%s", source.index_path);
}

static void remove_sources(Merger *merger, bool remove_folders) {
  Arena *arena = &merger->arena;
  const char *merged_index = bundle_index_path(arena, merger->draft.prefix);
  for (size_t i = 0; merged_index && i < merger->sources.count; i++) {
    const Bundle *source = &merger->sources.items[i];
    if (path_same(source->index_path, merged_index)) {
      continue;
    }
    path_remove(source->index_path);
    bundle_remove_shards(arena, source->prefix, source->shard_count);
    // With "/" at its end, the path cannot name a link to the folder.
    const char *folder = remove_folders ? path_folder(arena, source->index_path) : NULL;
    folder = folder ? arena_format(arena, "%s/", folder) : NULL;
    if (folder) {
      path_remove(folder);
    }
  }
}

static Status merge_all(Merger *merger, Text prefix, size_t count, const String *sources,
                        bool allow_missing) {
  TRY(bundle_draft_start(&merger->arena, prefix, &merger->draft));
  for (size_t i = 0; i < count; i++) {
    TRY(add_source(merger, string_text(&sources[i]), allow_missing));
  }
  TRY(arena_status(&merger->arena));
  if (merger->sources.count == 0) {
    return status_invalid("none of the checkpoints to merge exists");
  }
  return bundle_draft_publish(&merger->draft);
}

Status checkpoint_merge(Text prefix, size_t count, const String *sources, bool allow_missing,
                        bool remove_folders) {
  Merger merger = {0};
  Status status = merge_all(&merger, prefix, count, sources, allow_missing);
  if (!failed(status)) {
    remove_sources(&merger, remove_folders);
  }
  arena_free(&merger.arena);
  return status;
}

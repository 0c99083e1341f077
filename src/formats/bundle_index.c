// The header and the entries of a checkpoint's index.
#include "formats/bundle.h"
#include "formats/foreign_file.h"
#include "proto/checkpoint.pb-c.h"
#include "proto/message.h"
#include "tensor/tensor_proto.h"

static Status parse_header(Bundle *bundle, Text table) {
  TRY(sorted_table_read(bundle->arena, table, &bundle->index));
  const Text *value = map_find(&bundle->index.values, text_from(""));
  if (!value) {
    return status_new(STATUS_DATA_LOSS, "the index has no header");
  }
  BundleHeaderProto *header = NULL;
  TRY(message_parse(bundle->arena, &bundle_header_proto__descriptor, *value, &header));
  if (header->endianness != 0) {
    return status_unimplemented("the checkpoint was written on a big-endian machine");
  }
  bundle->shard_count = header->num_shards;
  return OK;
}

const char *bundle_index_path(Arena *arena, const char *prefix) {
  return arena_format(arena, "%s.index", prefix);
}

const char *bundle_shard_path(Arena *arena, const char *prefix, int number, int count) {
  return arena_format(arena, "%s.data-%05d-of-%05d", prefix, number, count);
}

Status bundle_open(Arena *arena, Text prefix, Bundle *bundle) {
  *bundle = (Bundle){.arena = arena, .prefix = text_copy(arena, prefix)};
  TRY(arena_status(arena));
  bundle->index_path = bundle_index_path(arena, bundle->prefix);
  TRY(arena_status(arena));
  if (path_kind(bundle->index_path) == PATH_MISSING && path_kind(bundle->prefix) == PATH_FILE) {
    return status_new(STATUS_NOT_FOUND,
                      "there is no %s; a checkpoint is named by the prefix of its files, and those "
                      "in a single file, from before TensorFlow 1.0, cannot be read",
                      bundle->index_path);
  }
  const File *index = NULL;
  TRY(file_open(arena, bundle->index_path, &index));
  TRY(foreign_file_refuse_pointer(index));
  Text table = {0};
  TRY(file_read_whole(arena, index, &table));
  return status_wrap(parse_header(bundle, table), "%s", bundle->index_path);
}

static Status malformed(const char *cause) {
  return status_new(STATUS_DATA_LOSS, "its entry is damaged: %s", cause);
}

static Status convert_slice(const TensorSliceProto *proto, const Shape *shape, Slice *slice) {
  if (proto->n_extent != (size_t)shape->rank) {
    return malformed("a slice has another rank");
  }
  slice->rank = shape->rank;
  for (int axis = 0; axis < shape->rank; axis++) {
    const TensorSliceProto__Extent *extent = proto->extent[axis];
    int64_t start = extent->start;
    int64_t length = extent->has_length_case ? extent->length : SLICE_WHOLE_AXIS;
    if (length == SLICE_WHOLE_AXIS
            ? start != 0
            : start < 0 || length < 0 || length > shape->dims[axis] - start) {
      return malformed("a slice lies outside the tensor");
    }
    slice->starts[axis] = start;
    slice->lengths[axis] = length;
  }
  return OK;
}

// A string takes at least the byte that tells its length.
static bool size_fits_shape(const StoredTensor *stored) {
  uint64_t count = (uint64_t)shape_element_count(&stored->shape);
  return stored->dtype == DTYPE_STRING ? stored->size >= count + sizeof(uint32_t)
                                       : stored->size == count * dtype_size(stored->dtype);
}

static Status convert_entry(const Bundle *bundle, const BundleEntryProto *entry,
                            StoredTensor *stored) {
  stored->dtype = dtype_decode((uint64_t)entry->dtype);
  stored->offset = (uint64_t)entry->offset;
  stored->size = (uint64_t)entry->size;
  stored->masked_crc = entry->crc32c;
  if (!dtype_in(stored->dtype, DTYPES_ALL & ~DTYPES_HANDLE)) {
    return status_unimplemented("Tenon cannot restore dtype %s (number %d)",
                                dtype_name(stored->dtype), entry->dtype);
  }
  TRY(shape_proto_decode(message_bytes(entry->shape), &stored->shape));
  if (!shape_is_known(&stored->shape)) {
    return malformed("the shape is not known");
  }
  TRY(shape_check_size(&stored->shape));
  if (entry->n_slices == 0) {
    if (entry->shard_id < 0 || entry->shard_id >= bundle->shard_count) {
      return malformed("there is no such shard");
    }
    return size_fits_shape(stored) ? OK : malformed("the size does not fit the shape");
  }
  Slice *slices = arena_new_array(bundle->arena, Slice, entry->n_slices);
  TRY(arena_status(bundle->arena));
  for (size_t i = 0; i < entry->n_slices; i++) {
    TRY(convert_slice(entry->slices[i], &stored->shape, &slices[i]));
  }
  stored->slices = slices;
  stored->slice_count = entry->n_slices;
  return OK;
}

static Status open_shard(Bundle *bundle, const int32_t *number, const File **shard) {
  Text key = {(const char *)number, sizeof *number};
  *shard = map_find(&bundle->open_shards, key);
  if (*shard) {
    return OK;
  }
  const char *path = bundle_shard_path(bundle->arena, bundle->prefix, *number, bundle->shard_count);
  TRY(arena_status(bundle->arena));
  TRY(file_open(bundle->arena, path, shard));
  map_put(bundle->arena, &bundle->open_shards, key, (void *)*shard);
  return foreign_file_refuse_pointer(*shard);
}

Status bundle_find(Bundle *bundle, Text name, const Slice *slice, StoredTensor *stored) {
  *stored = (StoredTensor){.name = name};
  const Text *value =
      map_find(&bundle->index.values, slice ? slice_key(bundle->arena, name, slice) : name);
  TRY(arena_status(bundle->arena));
  if (!value || name.size == 0) {
    return status_new(STATUS_NOT_FOUND, "%s %s '%.*s'", bundle->index_path,
                      slice ? "lacks a slice of" : "has no tensor", TEXT_ARGUMENTS(name));
  }
  BundleEntryProto *entry = NULL;
  Status status = message_parse(bundle->arena, &bundle_entry_proto__descriptor, *value, &entry);
  if (!failed(status)) {
    status = convert_entry(bundle, entry, stored);
  }
  TRY(status_wrap(status, "%s: tensor '%.*s'", bundle->index_path, TEXT_ARGUMENTS(name)));
  if (stored->slice_count > 0) {
    return OK;
  }
  TRY(open_shard(bundle, &entry->shard_id, &stored->shard));
  return file_check_range(stored->shard, stored->offset, stored->size);
}

// Turning tensors into a checkpoint of one shard.
#include "base/file.h"
#include "formats/bundle_draft.h"
#include "formats/checkpoint.h"
#include "formats/crc32c.h"
#include "formats/slice.h"
#include "proto/message.h"
#include "proto/wire.h"
#include "tensor/tensor_proto.h"

typedef struct Writer {
  Arena arena;
  BundleDraft draft;
  Vector(Text) pieces; // Of the shard.
  int64_t size;
} Writer;

// The layout is that of `decode_strings` in bundle_read.c.
static Text encode_strings(Arena *arena, const Tensor *tensor, uint32_t *crc) {
  TextBuilder bytes = {.arena = arena};
  size_t count = tensor_element_count(tensor);
  for (size_t i = 0; i < count; i++) {
    uint64_t size = tensor_get_text(tensor, i).size;
    wire_append_varint(&bytes, size);
    *crc = crc32c_extend_by_size(*crc, size);
  }
  uint32_t masked = crc32c_mask(*crc);
  text_append(&bytes, (Text){(const char *)&masked, sizeof masked});
  *crc = crc32c_extend(*crc, &masked, sizeof masked);
  for (size_t i = 0; i < count; i++) {
    Text text = tensor_get_text(tensor, i);
    text_append(&bytes, text);
    *crc = crc32c_extend(*crc, text.data, text.size);
  }
  return wire_built(&bytes);
}

static BundleEntryProto describe(Arena *arena, DType dtype, const Shape *shape) {
  BundleEntryProto entry = BUNDLE_ENTRY_PROTO__INIT;
  entry.dtype = (int32_t)dtype;
  entry.shape = message_field(shape_proto_encode(arena, shape));
  return entry;
}

static Status add_data(Writer *writer, Text key, const Tensor *tensor) {
  Text bytes = {tensor->data, tensor_byte_size(tensor)};
  uint32_t crc = 0;
  if (tensor->dtype == DTYPE_STRING) {
    bytes = encode_strings(&writer->arena, tensor, &crc);
  } else {
    crc = crc32c_extend(0, bytes.data, bytes.size);
  }
  BundleEntryProto entry = describe(&writer->arena, tensor->dtype, &tensor->shape);
  entry.offset = writer->size;
  entry.size = (int64_t)bytes.size;
  entry.crc32c = crc32c_mask(crc);
  writer->size += entry.size;
  vector_push(&writer->arena, &writer->pieces, bytes);
  TRY(arena_status(&writer->arena));
  return bundle_draft_add(&writer->draft, key, &entry);
}

// A TensorSliceProto with all that it points to.
typedef struct SliceMessage {
  TensorSliceProto proto;
  TensorSliceProto__Extent extents[SHAPE_MAX_RANK];
  TensorSliceProto__Extent *pointers[SHAPE_MAX_RANK];
} SliceMessage;

// Lists the slice in the entry of the whole tensor.
static Status list_slice(Writer *writer, Text name, DType dtype, const Shape *whole,
                         const Slice *slice) {
  SliceMessage *message = arena_new(&writer->arena, SliceMessage);
  BundleEntryProto entry = describe(&writer->arena, dtype, whole);
  TRY(arena_status(&writer->arena));
  tensor_slice_proto__init(&message->proto);
  message->proto.extent = message->pointers;
  message->proto.n_extent = (size_t)slice->rank;
  for (int axis = 0; axis < slice->rank; axis++) {
    TensorSliceProto__Extent *extent = message->pointers[axis] = &message->extents[axis];
    tensor_slice_proto__extent__init(extent);
    if (slice->lengths[axis] != SLICE_WHOLE_AXIS) {
      extent->start = slice->starts[axis];
      extent->length = slice->lengths[axis];
      extent->has_length_case = TENSOR_SLICE_PROTO__EXTENT__HAS_LENGTH_LENGTH;
    }
  }
  entry.slices = (TensorSliceProto *[]){&message->proto};
  entry.n_slices = 1;
  return bundle_draft_add(&writer->draft, name, &entry);
}

static Status add_tensor(Writer *writer, Text name, Text notation, const Tensor *tensor) {
  if (name.size == 0) {
    return status_invalid("a tensor in a checkpoint needs a name");
  }
  if (dtype_in(tensor->dtype, DTYPES_HANDLE)) {
    return status_unimplemented("Tenon cannot save '%.*s', whose dtype is %s", TEXT_ARGUMENTS(name),
                                dtype_name(tensor->dtype));
  }
  Shape whole = tensor->shape;
  Slice slice = {0};
  bool is_well_formed = notation.size == 0 || slice_parse(notation, &whole, &slice);
  Shape part = is_well_formed ? slice_shape(&slice, &whole) : SHAPE_UNRANKED;
  if (!shape_same(&part, &tensor->shape)) {
    return status_invalid("'%.*s' is not a slice of shape %s, which the data of '%.*s' has",
                          TEXT_ARGUMENTS(notation), shape_describe(&tensor->shape).text,
                          TEXT_ARGUMENTS(name));
  }
  if (shape_same(&part, &whole)) {
    return add_data(writer, name, tensor);
  }
  TRY(list_slice(writer, name, tensor->dtype, &whole, &slice));
  return add_data(writer, slice_key(&writer->arena, name, &slice), tensor);
}

static Status write_all(Writer *writer, Text prefix, size_t count, const String *names,
                        const String *slices, const Tensor *const *tensors) {
  Arena *arena = &writer->arena;
  TRY(bundle_draft_start(arena, prefix, &writer->draft));
  for (size_t i = 0; i < count; i++) {
    TRY(add_tensor(writer, string_text(&names[i]), string_text(&slices[i]), tensors[i]));
  }
  const char *shard = arena_format(arena, "%s.data.part", writer->draft.prefix);
  vector_push(arena, &writer->draft.shards, shard);
  TRY(arena_status(arena));
  TRY(file_write(shard, writer->pieces.items, writer->pieces.count));
  Status status = bundle_draft_publish(&writer->draft);
  path_remove(shard);
  return status;
}

Status checkpoint_write(Text prefix, size_t count, const String *names, const String *slices,
                        const Tensor *const *tensors) {
  Writer writer = {0};
  Status status = write_all(&writer, prefix, count, names, slices, tensors);
  arena_free(&writer.arena);
  return status;
}

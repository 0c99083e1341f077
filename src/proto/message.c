// protobuf-c, with an arena for its allocator.
#include "proto/message.h"

#include <string.h>

static void *allocate(void *arena, size_t size) {
  return arena_allocate(arena, size, 1);
}

static void leave_to_arena(void *arena, void *block) {
  (void)arena;
  (void)block;
}

Status message_parse(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Text bytes,
                     void *address_of_pointer) {
  ProtobufCAllocator allocator = {allocate, leave_to_arena, arena};
  void *message =
      protobuf_c_message_unpack(descriptor, &allocator, bytes.size, (const uint8_t *)bytes.data);
  TRY(arena_status(arena));
  if (!message) {
    return status_new(STATUS_DATA_LOSS, "the %s is truncated or damaged", descriptor->short_name);
  }
  memcpy(address_of_pointer, &message, sizeof message);
  return OK;
}

Text message_serialize(Arena *arena, const ProtobufCMessage *message) {
  uint8_t *bytes = arena_allocate(arena, protobuf_c_message_get_packed_size(message), 1);
  return (Text){(const char *)bytes, bytes ? protobuf_c_message_pack(message, bytes) : 0};
}

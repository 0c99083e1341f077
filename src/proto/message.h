// Small protocol buffers as protobuf-c's structures, in an arena.
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/text.h"

// Sets the pointer to a structure of the descriptor's type. Absent strings are empty, and absent
// messages NULL. The type must not contain itself, as nothing limits the depth.
Status message_parse(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Text bytes,
                     void *address_of_pointer);

// Running out of memory shows in the arena.
Text message_serialize(Arena *arena, const ProtobufCMessage *message);

static inline ProtobufCBinaryData message_field(Text bytes) {
  return (ProtobufCBinaryData){bytes.size, (uint8_t *)bytes.data};
}

static inline Text message_bytes(ProtobufCBinaryData field) {
  return (Text){(const char *)field.data, field.len};
}

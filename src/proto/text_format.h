// The text format of protocol buffers, as in .pbtxt files.
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/text.h"

// Translates a message into the binary format, so that one reader serves both. Fields that the
// descriptor lacks are dropped. A failure names the line.
Status text_format_to_wire(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Text text,
                           Text *message);

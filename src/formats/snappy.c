// Snappy data is its size, and then literal runs and copies of earlier output.
#include "formats/snappy.h"

#include <string.h>

#include "proto/wire.h"

// The lowest two bits of the byte that starts an element.
enum { LITERAL = 0, NEAR_COPY = 1, COPY = 2 };

// A literal's tag holds lengths up to this; above it, the tag counts the bytes that hold the
// length.
enum { LONGEST_SHORT_LITERAL = 60 };

// At best, three bytes stand for 64.
enum { HIGHEST_RATIO = 22 };

static uint64_t take_little_endian(Wire *input, size_t size) {
  uint64_t value = 0;
  Text bytes = wire_take_bytes(input, size);
  memcpy(&value, bytes.data, bytes.size);
  return value;
}

// Gives the size of the element, or zero if it does not fit between `done` and `size`.
static size_t expand_element(Wire *input, char *output, size_t done, size_t size) {
  size_t tag = take_little_endian(input, 1);
  size_t kind = tag & 3;
  size_t length = (tag >> 2) + 1;
  if (kind == LITERAL) {
    if (length > LONGEST_SHORT_LITERAL) {
      length = take_little_endian(input, length - LONGEST_SHORT_LITERAL) + 1;
    }
    Text literal = wire_take_bytes(input, length <= size - done ? length : 0);
    memcpy(output + done, literal.data, literal.size);
    return literal.size;
  }
  size_t distance = take_little_endian(input, kind == NEAR_COPY || kind == COPY ? kind : 4);
  if (kind == NEAR_COPY) {
    length = ((tag >> 2) & 7) + 4;
    distance |= (tag >> 5) << 8;
  }
  if (distance == 0 || distance > done || length > size - done) {
    return 0;
  }
  // A copy may overlap its own output, and then repeats.
  for (size_t i = done; i < done + length; i++) {
    output[i] = output[i - distance];
  }
  return length;
}

static bool expand(Wire *input, char *output, size_t size) {
  size_t done = 0;
  while (input->rest.size > 0) {
    size_t length = expand_element(input, output, done, size);
    if (length == 0) {
      return false;
    }
    done += length;
  }
  return done == size && !input->is_damaged;
}

Status snappy_decompress(Arena *arena, Text compressed, Text *contents) {
  Wire input = wire_open(compressed);
  uint64_t size = wire_take_varint(&input);
  char *output = size / HIGHEST_RATIO <= compressed.size ? arena_allocate(arena, size, 1) : NULL;
  TRY(arena_status(arena));
  if (!output || !expand(&input, output, size)) {
    return status_new(STATUS_DATA_LOSS, "a compressed block is damaged");
  }
  *contents = (Text){output, size};
  return OK;
}

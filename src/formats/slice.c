// The two ways of writing a slice down.
#include "formats/slice.h"

#include <string.h>

#include "proto/wire.h"

static bool parse_extent(Text extent, int64_t dim, int64_t *start, int64_t *length) {
  *start = 0;
  *length = SLICE_WHOLE_AXIS;
  return text_is(extent, "-") ||
         (text_to_integer(text_split(&extent, ','), start) && text_to_integer(extent, length) &&
          *start >= 0 && *length >= 0 && *length <= dim - *start);
}

bool slice_parse(Text notation, Shape *whole, Slice *slice) {
  *whole = SHAPE_SCALAR;
  while (memchr(notation.data, ' ', notation.size)) {
    int64_t dim = 0;
    if (!text_to_integer(text_split(&notation, ' '), &dim) || dim < 0 ||
        !status_succeeded(shape_append(whole, dim))) {
      return false;
    }
  }
  slice->rank = whole->rank;
  for (int axis = 0; axis < whole->rank; axis++) {
    if (!parse_extent(text_split(&notation, ':'), whole->dims[axis], &slice->starts[axis],
                      &slice->lengths[axis])) {
      return false;
    }
  }
  return notation.size == 0 && status_succeeded(shape_check_size(whole));
}

Shape slice_shape(const Slice *slice, const Shape *whole) {
  Shape shape = *whole;
  for (int axis = 0; axis < slice->rank; axis++) {
    if (slice->lengths[axis] != SLICE_WHOLE_AXIS) {
      shape.dims[axis] = slice->lengths[axis];
    }
  }
  return shape;
}

// Slices have keys in an encoding that sorts as the numbers do. Here as many leading ones as the
// number has bytes come before its bits, and all are inverted for a negative number.
static void append_ordered_integer(TextBuilder *key, int64_t value) {
  unsigned __int128 bits = (uint64_t)(value < 0 ? ~value : value);
  int size = 1;
  while (bits >> (7 * size - 1)) {
    size++;
  }
  bits |= (((unsigned __int128)1 << size) - 1) << (7 * size);
  bits = value < 0 ? ~bits : bits;
  for (int i = size - 1; i >= 0; i--) {
    text_append(key, (Text){&(char){(char)(bits >> (8 * i))}, 1});
  }
}

Text slice_key(Arena *arena, Text name, const Slice *slice) {
  TextBuilder key = {.arena = arena};
  text_append(&key, (Text){"\0", 1});
  for (size_t i = 0; i < name.size; i++) {
    const char escaped[] = {name.data[i], (char)~name.data[i]};
    text_append(&key, (Text){escaped, escaped[0] == '\0' || escaped[1] == '\0' ? 2 : 1});
  }
  const char name_end_and_rank[] = {0, 1, (char)(slice->rank > 0), (char)slice->rank};
  text_append(&key, (Text){name_end_and_rank, slice->rank > 0 ? 4 : 3});
  for (int axis = 0; axis < slice->rank; axis++) {
    append_ordered_integer(&key, slice->starts[axis]);
    append_ordered_integer(&key, slice->lengths[axis]);
  }
  return wire_built(&key);
}

// Reading all four layouts of a string, and writing three.
#include "tensor/string.h"

#include <string.h>

#include "base/memory.h"

typedef enum Layout {
  LAYOUT_SMALL,
  LAYOUT_LARGE,
  LAYOUT_RELATIVE,
  LAYOUT_VIEW,
} Layout;

enum { LAYOUT_BITS = 2 };

static Layout layout_of(const String *string) {
  return (Layout)(string->small.tagged_size & ((1 << LAYOUT_BITS) - 1));
}

Text string_text(const String *string) {
  switch (layout_of(string)) {
  case LAYOUT_SMALL:
    return (Text){string->small.data, string->small.tagged_size >> LAYOUT_BITS};
  case LAYOUT_LARGE:
    return (Text){string->large.data, string->large.tagged_size >> LAYOUT_BITS};
  case LAYOUT_RELATIVE:
    return (Text){(const char *)string + string->relative.offset,
                  string->relative.tagged_size >> LAYOUT_BITS};
  default:
    return (Text){string->view.data, string->view.tagged_size >> LAYOUT_BITS};
  }
}

static ALWAYS_INLINE Status allocate(String *string, size_t size, char **data) {
  string_clear(string);
  if (size < sizeof string->small.data) {
    string->small.tagged_size = (uint8_t)(size << LAYOUT_BITS | LAYOUT_SMALL);
    *data = string->small.data;
    return OK;
  }
  // Clients free and resize this with the C library, through TensorFlow's inline helpers.
  *data = size < SIZE_MAX >> LAYOUT_BITS ? memory_allocate(size + 1) : NULL;
  if (!*data) {
    return status_out_of_memory();
  }
  (*data)[size] = '\0';
  string->large.tagged_size = size << LAYOUT_BITS | LAYOUT_LARGE;
  string->large.capacity = size;
  string->large.data = *data;
  return OK;
}

Status string_allocate(String *string, size_t size, char **data) {
  return allocate(string, size, data);
}

Status string_assign(String *string, Text text) {
  char *data = NULL;
  TRY(allocate(string, text.size, &data));
  if (text.size > 0) {
    memcpy(data, text.data, text.size);
  }
  return OK;
}

void string_assign_view(String *string, Text text) {
  string_clear(string);
  string->view.tagged_size = text.size << LAYOUT_BITS | LAYOUT_VIEW;
  string->view.data = text.data;
}

void string_clear(String *string) {
  if (layout_of(string) == LAYOUT_LARGE) {
    memory_free(string->large.data);
  }
  memset(string, 0, sizeof *string);
}

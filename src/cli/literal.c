// Parsing literals: first their nesting, and then each element by the dtype.
#include "cli/literal.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/vector.h"
#include "cli/convert.h"

typedef struct Parser {
  Arena *arena;
  Text rest;
  Shape shape; // The rank and each dimension are unknown until first met.
  Vector(Text) elements;
} Parser;

static bool is_quote(char character) {
  return character == '"' || character == '\'';
}

static bool consume(Parser *parser, const char *token) {
  parser->rest = text_trim(parser->rest);
  return text_consume(&parser->rest, token);
}

static Status expected(const Parser *parser, const char *what) {
  enum { SHOWN_SIZE = 20 };
  if (parser->rest.size == 0) {
    return status_invalid("expected %s at the end", what);
  }
  return status_invalid("expected %s before '%.*s'", what, (int)MIN(parser->rest.size, SHOWN_SIZE),
                        parser->rest.data);
}

// The size of the word or the quoted string that `text` starts with; zero if there is none.
static size_t element_size(Text text) {
  size_t size = 0;
  if (text.size > 0 && is_quote(text.data[0])) {
    for (size = 1; size < text.size && text.data[size] != text.data[0]; size++) {
      size += text.data[size] == '\\';
    }
    return size < text.size ? size + 1 : 0;
  }
  while (size < text.size && !strchr("[], \t\r\n", text.data[size])) {
    size++;
  }
  return size;
}

// Notes a rank or a dimension, which must be the same wherever it is met.
static Status agree(int64_t noted, int64_t met) {
  return noted < 0 || noted == met ? OK : status_invalid("the lists differ in length or depth");
}

static Status parse_element(Parser *parser, int depth) {
  Text rest = parser->rest;
  size_t size = element_size(rest);
  if (size == 0) {
    bool is_open = rest.size > 0 && is_quote(rest.data[0]);
    return is_open ? status_invalid("a string lacks its closing quote")
                   : expected(parser, "a value");
  }
  TRY(agree(parser->shape.rank, depth));
  parser->shape.rank = depth;
  vector_push(parser->arena, &parser->elements, (Text){rest.data, size});
  parser->rest = (Text){rest.data + size, rest.size - size};
  return arena_status(parser->arena);
}

static Status parse_value(Parser *parser, int depth) {
  if (!consume(parser, "[")) {
    return parse_element(parser, depth);
  }
  TRY(shape_check_rank(depth + 1));
  int64_t length = 0;
  for (bool may_go_on = true; !consume(parser, "]"); length++) {
    if (!may_go_on) {
      return expected(parser, "',' or ']'");
    }
    TRY(parse_value(parser, depth + 1));
    may_go_on = consume(parser, ",");
  }
  if (length == 0) {
    TRY(agree(parser->shape.rank, depth + 1));
    parser->shape.rank = depth + 1;
  }
  TRY(agree(parser->shape.dims[depth], length));
  parser->shape.dims[depth] = length;
  return OK;
}

// Takes what follows a backslash off `rest`, which is not empty.
static Status parse_escape(Text *rest, char *byte) {
  static const char letters[] = "ntr\"'\\";
  static const char meanings[] = "\n\t\r\"'\\";
  const char *next = rest->data;
  const char *found = strchr(letters, next[0]);
  size_t size = 1;
  if (found) {
    *byte = meanings[found - letters];
  } else if (next[0] == 'x' && rest->size >= 3 && isxdigit((unsigned char)next[1]) &&
             isxdigit((unsigned char)next[2])) {
    *byte = (char)strtol((char[]){next[1], next[2], '\0'}, NULL, 16);
    size = 3;
  } else {
    return status_invalid("a string has the escape '\\%c'; the known ones are \\n, \\t, \\r, \\\", "
                          "\\', \\\\ and \\xHH",
                          next[0]);
  }
  *rest = (Text){next + size, rest->size - size};
  return OK;
}

static Status store_string(Arena *arena, Text element, String *string) {
  if (!is_quote(element.data[0])) {
    return status_invalid("expected a string in quotes, not %.*s", TEXT_ARGUMENTS(element));
  }
  TextBuilder bytes = {.arena = arena};
  Text rest = {element.data + 1, element.size - 2};
  while (rest.size > 0) {
    text_append(&bytes, text_split(&rest, '\\'));
    if (rest.size > 0) {
      char byte = 0;
      TRY(parse_escape(&rest, &byte));
      text_append(&bytes, (Text){&byte, 1});
    }
  }
  TRY(arena_status(arena));
  return string_assign(string, (Text){text_built(&bytes), bytes.size});
}

static bool parse_number(Text word, long double *value) {
  bool is_true = text_is(word, "true") || text_is(word, "True");
  if (is_true || text_is(word, "false") || text_is(word, "False")) {
    *value = is_true;
    return true;
  }
  // The word is part of a terminated argument, and what follows it cannot continue a number.
  char *end = NULL;
  *value = strtold(word.data, &end);
  return word.size > 0 && end == word.data + word.size;
}

static Status store_element(Arena *arena, Text element, Tensor *tensor, size_t index) {
  if (tensor->dtype == DTYPE_STRING) {
    return store_string(arena, element, (String *)tensor->data + index);
  }
  long double value = 0;
  if (!parse_number(element, &value)) {
    return status_invalid("expected a value of dtype %s, not %.*s", dtype_name(tensor->dtype),
                          TEXT_ARGUMENTS(element));
  }
  return convert_number(value, tensor, index);
}

bool literal_is_meant(const char *text) {
  Text trimmed = text_trim(text_from(text));
  long double value = 0;
  return !text_ends_with(trimmed, ".npy") &&
         (trimmed.size == 0 || trimmed.data[0] == '[' || is_quote(trimmed.data[0]) ||
          parse_number(trimmed, &value));
}

Status literal_parse(Arena *arena, const char *text, DType dtype, Tensor *tensor) {
  Parser parser = {arena, text_from(text), .shape = shape_of_rank(SHAPE_MAX_RANK)};
  parser.shape.rank = RANK_UNKNOWN;
  TRY(parse_value(&parser, 0));
  parser.rest = text_trim(parser.rest);
  if (parser.rest.size > 0) {
    return expected(&parser, "the end");
  }
  TRY(tensor_allocate(dtype, &parser.shape, tensor));
  for (size_t i = 0; i < parser.elements.count; i++) {
    TRY(store_element(arena, parser.elements.items[i], tensor, i));
  }
  return OK;
}

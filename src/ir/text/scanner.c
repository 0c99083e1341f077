// The smallest pieces of text: punctuation, words, numbers and strings.
#include <string.h>

#include "ir/text/parser.h"

static bool is_digit(char byte) {
  return byte >= '0' && byte <= '9';
}

static bool is_word_byte(char byte) {
  char lower = (char)(byte | ' ');
  return (lower >= 'a' && lower <= 'z') || is_digit(byte) || byte == '_' || byte == '$' ||
         byte == '.';
}

static size_t bytes_left(const Parser *parser) {
  return (size_t)(parser->end - parser->next);
}

char parser_peek(Parser *parser) {
  while (parser->next < parser->end) {
    char byte = *parser->next;
    if (byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r') {
      parser->next++;
    } else if (byte == '/' && bytes_left(parser) > 1 && parser->next[1] == '/') {
      while (parser->next < parser->end && *parser->next != '\n' && *parser->next != '\r') {
        parser->next++;
      }
    } else {
      return byte;
    }
  }
  return '\0';
}

Status parser_memory_status(const Parser *parser) {
  TRY(arena_status(&parser->scratch));
  return arena_status(&parser->module->arena);
}

bool parser_accept(Parser *parser, const char *token) {
  if (parser_peek(parser) != token[0]) {
    return false;
  }
  size_t size = 1;
  for (; token[size]; size++) {
    if (size == bytes_left(parser) || parser->next[size] != token[size]) {
      return false;
    }
  }
  parser->next += size;
  return true;
}

bool parser_accept_word(Parser *parser, const char *word) {
  const char *start = parser_position(parser);
  if (parser_accept(parser, word) && !(parser->next < parser->end && is_word_byte(*parser->next))) {
    return true;
  }
  parser->next = start;
  return false;
}

Status parser_expect(Parser *parser, const char *token) {
  return parser_accept(parser, token) ? OK : parser_error(parser, "expected '%s'", token);
}

Text parser_take_word(Parser *parser) {
  const char *start = parser_position(parser);
  while (parser->next < parser->end && is_word_byte(*parser->next)) {
    parser->next++;
  }
  return parser_text_since(parser, start);
}

Text parser_take_prefixed_name(Parser *parser) {
  const char *start = parser_position(parser);
  parser->next += parser->next < parser->end;
  while (parser->next < parser->end && (is_word_byte(*parser->next) || *parser->next == '-')) {
    parser->next++;
  }
  return parser_text_since(parser, start);
}

Text parser_take_number(Parser *parser) {
  const char *start = parser_position(parser);
  parser->next += parser_touches(parser, '-');
  for (; parser->next < parser->end; parser->next++) {
    bool is_sign = *parser->next == '-' || *parser->next == '+';
    if (is_sign ? parser->next == start || (parser->next[-1] | ' ') != 'e'
                : !is_word_byte(*parser->next)) {
      break;
    }
  }
  return parser_text_since(parser, start);
}

Status parse_integer(Parser *parser, int64_t *value) {
  Text number = parser_take_number(parser);
  return text_to_integer(number, value)
             ? OK
             : parser_error_at(parser, number.data, "expected an integer");
}

static Status take_quoted(Parser *parser, Text *quoted) {
  const char *start = parser->next;
  for (const char *from = start + 1;;) {
    const char *quote = memchr(from, '"', (size_t)(parser->end - from));
    if (!quote || memchr(from, '\n', (size_t)(quote - from))) {
      return parser_error_at(parser, start, "the string does not end on its line");
    }
    size_t backslashes = 0;
    while (*(quote - backslashes - 1) == '\\') {
      backslashes++;
    }
    from = quote + 1;
    if (backslashes % 2 == 0) {
      *quoted = (Text){start + 1, (size_t)(quote - start) - 1};
      parser->next = from;
      return OK;
    }
  }
}

static Status unescape(Parser *parser, Text quoted, Text *string) {
  static const char letters[] = "\\\"nt";
  static const char meanings[] = "\\\"\n\t";
  char *bytes = arena_new_array(&parser->module->arena, char, quoted.size);
  if (!bytes) {
    return status_out_of_memory();
  }
  size_t size = 0;
  for (const char *next = quoted.data; next < quoted.data + quoted.size; next++) {
    // The closing quote follows, and is no digit, so looking ahead stays within the source.
    const char *letter = *next == '\\' ? memchr(letters, next[1], sizeof letters - 1) : NULL;
    if (*next != '\\') {
      bytes[size++] = *next;
    } else if (letter) {
      bytes[size++] = meanings[letter - letters];
      next++;
    } else if (hex_digit_value(next[1]) < 16 && hex_digit_value(next[2]) < 16) {
      bytes[size++] = (char)(hex_digit_value(next[1]) * 16 + hex_digit_value(next[2]));
      next += 2;
    } else {
      return parser_error_at(parser, next, "unknown escape in a string");
    }
  }
  *string = (Text){bytes, size};
  return OK;
}

Status parse_string(Parser *parser, Text *string) {
  if (parser_peek(parser) != '"') {
    return parser_error(parser, "expected a string");
  }
  TRY(take_quoted(parser, string));
  return memchr(string->data, '\\', string->size) ? unescape(parser, *string, string) : OK;
}

Status parse_symbol(Parser *parser, const char **name) {
  TRY(parser_expect(parser, "@"));
  Text text = {0};
  if (parser_touches(parser, '"')) {
    TRY(parse_string(parser, &text));
  } else {
    text = parser_take_word(parser);
  }
  if (text.size == 0 || memchr(text.data, '\0', text.size)) {
    return parser_error(parser, "expected the name of a symbol");
  }
  *name = text_copy(&parser->module->arena, text);
  return parser_memory_status(parser);
}

Status parser_skip_brackets(Parser *parser) {
  const char *start = parser_position(parser);
  bool counts_angles = parser_touches(parser, '<');
  size_t depth = 0;
  while (parser->next < parser->end) {
    char byte = *parser->next;
    if (byte == '"') {
      Text ignored = {0};
      TRY(take_quoted(parser, &ignored));
      continue;
    }
    parser->next++;
    if (byte == '-' && parser_touches(parser, '>')) {
      parser->next++;
    } else if (byte == (counts_angles ? '<' : '(')) {
      depth++;
    } else if (byte == (counts_angles ? '>' : ')') && --depth == 0) {
      return OK;
    }
  }
  return parser_error_at(parser, start, "this bracket is never closed");
}

Status parser_descend(Parser *parser) {
  if (parser->depth == PARSER_DEEPEST_NESTING) {
    return parser_error(parser, "the text is nested past the limit of %d", PARSER_DEEPEST_NESTING);
  }
  parser->depth++;
  return OK;
}

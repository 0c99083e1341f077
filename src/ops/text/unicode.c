// UTF-8, UTF-16 and UTF-32, with malformed bytes counted as the Unicode standard recommends.
#include "ops/text/unicode.h"

#include <iconv.h>
#include <string.h>
#include <utf8proc.h>

#include "ops/text/elements.h"

enum {
  HIGH_SURROGATES = 0xd800,
  LOW_SURROGATES = 0xdc00,
  SURROGATE_BITS = 10,
  FIRST_PAIRED = 0x10000,
  BYTE_ORDER_MARK = 0xfeff
};

static const struct {
  const char *name;
  Encoding encoding;
} encoding_names[] = {
    {"utf8", ENCODING_UTF8},
    {"utf16be", ENCODING_UTF16_BIG},
    {"utf16le", ENCODING_UTF16_LITTLE},
    {"utf16", ENCODING_UTF16},
    {"utf32be", ENCODING_UTF32_BIG},
    {"utf32le", ENCODING_UTF32_LITTLE},
    {"utf32", ENCODING_UTF32},
    {"iso88591", ENCODING_LATIN1},
    {"latin1", ENCODING_LATIN1},
    {"usascii", ENCODING_ASCII},
    {"ascii", ENCODING_ASCII},
};

static Status refuse_encoding(Text name) {
  char terminated[64] = "";
  if (name.size > 0 && name.size < sizeof terminated) {
    memcpy(terminated, name.data, name.size);
    iconv_t converter = iconv_open("UTF-8", terminated);
    if ((intptr_t)converter != -1) {
      iconv_close(converter);
      return status_unimplemented("Tenon reads Unicode, Latin-1 and ASCII, but not %s", terminated);
    }
  }
  return status_invalid("'%.*s' is not the name of an encoding", TEXT_ARGUMENTS(name));
}

Status unicode_find_encoding(Text name, Encoding *encoding) {
  char plain[16];
  size_t size = 0;
  for (size_t i = 0; i < name.size && size < sizeof plain; i++) {
    char byte = name.data[i];
    if (byte != '-' && byte != '_' && byte != ' ') {
      plain[size++] = (char)(byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte);
    }
  }
  for (size_t i = 0; i < COUNT_OF(encoding_names); i++) {
    if (text_is((Text){plain, size}, encoding_names[i].name)) {
      *encoding = encoding_names[i].encoding;
      return OK;
    }
  }
  return refuse_encoding(name);
}

bool unicode_is_ascii(Text text) {
  uint64_t seen = 0;
  size_t i = 0;
  for (uint64_t word = 0; i + sizeof word <= text.size; i += sizeof word) {
    memcpy(&word, text.data + i, sizeof word);
    seen |= word;
  }
  for (; i < text.size; i++) {
    seen |= (uint8_t)text.data[i];
  }
  return (seen & 0x8080808080808080) == 0;
}

bool unicode_is_character(int32_t number) {
  return utf8proc_codepoint_valid(number);
}

// A number of `size` bytes; or UNICODE_MALFORMED, taking the rest, if there are fewer.
static int32_t take_unit(Text *text, size_t size, bool is_big_endian) {
  uint32_t unit = (uint32_t)UNICODE_MALFORMED;
  if (size <= text->size) {
    unit = 0;
    for (size_t i = 0; i < size; i++) {
      unit = unit << 8 | (uint8_t)text->data[is_big_endian ? i : size - 1 - i];
    }
  }
  *text = text_between(*text, MIN(size, text->size), text->size);
  return (int32_t)unit;
}

Encoding unicode_take_byte_order(Encoding encoding, Text *text) {
  if (encoding != ENCODING_UTF16 && encoding != ENCODING_UTF32) {
    return encoding;
  }
  bool is_utf16 = encoding == ENCODING_UTF16;
  Text after_little = *text;
  Text after_big = *text;
  if (take_unit(&after_little, is_utf16 ? 2 : 4, false) == BYTE_ORDER_MARK) {
    *text = after_little;
    return is_utf16 ? ENCODING_UTF16_LITTLE : ENCODING_UTF32_LITTLE;
  }
  if (take_unit(&after_big, is_utf16 ? 2 : 4, true) == BYTE_ORDER_MARK) {
    *text = after_big;
  }
  return is_utf16 ? ENCODING_UTF16_BIG : ENCODING_UTF32_BIG;
}

// utf8proc does not tell how many bytes of a malformed character to skip.
static int32_t take_utf8(Text *text) {
  int32_t lead = take_unit(text, 1, true);
  if (lead < 0xc2 || lead > 0xf4) {
    return lead < 0x80 ? lead : UNICODE_MALFORMED;
  }
  int trail_count = 1 + (lead >= 0xe0) + (lead >= 0xf0);
  int32_t character = lead & (0x3f >> trail_count);
  // The range of the second byte rules out overlong forms, surrogates and numbers too large.
  int lowest = 0x80 + (lead == 0xe0) * 0x20 + (lead == 0xf0) * 0x10;
  int highest = 0xbf - (lead == 0xed) * 0x20 - (lead == 0xf4) * 0x30;
  for (int i = 0; i < trail_count; i++, lowest = 0x80, highest = 0xbf) {
    if (text->size == 0 || (uint8_t)text->data[0] < lowest || (uint8_t)text->data[0] > highest) {
      return UNICODE_MALFORMED;
    }
    character = character << 6 | (take_unit(text, 1, true) & 0x3f);
  }
  return character;
}

static bool is_surrogate(int32_t unit, int32_t first) {
  return unit >= first && unit < first + (1 << SURROGATE_BITS);
}

static int32_t take_utf16(Text *text, bool is_big_endian) {
  int32_t first = take_unit(text, 2, is_big_endian);
  if (!is_surrogate(first, HIGH_SURROGATES)) {
    return is_surrogate(first, LOW_SURROGATES) ? UNICODE_MALFORMED : first;
  }
  Text rest = *text;
  int32_t second = take_unit(&rest, 2, is_big_endian);
  if (!is_surrogate(second, LOW_SURROGATES)) {
    *text = second == UNICODE_MALFORMED ? rest : *text;
    return UNICODE_MALFORMED;
  }
  *text = rest;
  return FIRST_PAIRED + ((first - HIGH_SURROGATES) << SURROGATE_BITS) + (second - LOW_SURROGATES);
}

int32_t unicode_take(Encoding encoding, Text *text) {
  if (encoding == ENCODING_UTF8) {
    return take_utf8(text);
  }
  if (encoding == ENCODING_UTF16_BIG || encoding == ENCODING_UTF16_LITTLE) {
    return take_utf16(text, encoding == ENCODING_UTF16_BIG);
  }
  bool is_byte = encoding == ENCODING_LATIN1 || encoding == ENCODING_ASCII;
  int32_t unit = take_unit(text, is_byte ? 1 : 4, encoding == ENCODING_UTF32_BIG);
  bool is_valid = encoding == ENCODING_ASCII ? unit < 0x80 : unicode_is_character(unit);
  return is_valid ? unit : UNICODE_MALFORMED;
}

static void append_unit(TextBuilder *builder, int32_t unit, size_t size) {
  uint32_t swapped = __builtin_bswap32((uint32_t)unit);
  text_append(builder, (Text){(const char *)&swapped + sizeof swapped - size, size});
}

void unicode_append(TextBuilder *builder, Encoding encoding, int32_t character) {
  if (encoding == ENCODING_UTF8) {
    uint8_t bytes[4];
    size_t size = (size_t)utf8proc_encode_char(character, bytes);
    text_append(builder, (Text){(const char *)bytes, size});
  } else if (encoding == ENCODING_UTF16_BIG && character >= FIRST_PAIRED) {
    append_unit(builder, HIGH_SURROGATES + ((character - FIRST_PAIRED) >> SURROGATE_BITS), 2);
    append_unit(builder, LOW_SURROGATES + (character & ((1 << SURROGATE_BITS) - 1)), 2);
  } else {
    append_unit(builder, character, encoding == ENCODING_UTF16_BIG ? 2 : 4);
  }
}

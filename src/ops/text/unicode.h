// Reading and writing single characters in the encodings of Unicode.
#pragma once

#include "base/text.h"

typedef enum Encoding {
  ENCODING_UTF8,
  ENCODING_UTF16_BIG,
  ENCODING_UTF16_LITTLE,
  ENCODING_UTF16, // A byte order mark, if any, tells which.
  ENCODING_UTF32_BIG,
  ENCODING_UTF32_LITTLE,
  ENCODING_UTF32,
  ENCODING_LATIN1,
  ENCODING_ASCII,
} Encoding;

enum { UNICODE_MALFORMED = -1, UNICODE_REPLACEMENT = 0xfffd, UNICODE_LAST = 0x10ffff };

// Case and punctuation do not matter. UNIMPLEMENTED for other encodings that the system knows.
Status unicode_find_encoding(Text name, Encoding *encoding);

// Settles an encoding's byte order, and drops the mark that gave it from the front of `text`.
Encoding unicode_take_byte_order(Encoding encoding, Text *text);

// Takes the first character of a text that is not empty. Or else takes the longest run of bytes
// that could have begun one, and at least one byte, and gives UNICODE_MALFORMED.
int32_t unicode_take(Encoding encoding, Text *text);

// Writes UTF-8, or big-endian UTF-16 or UTF-32.
void unicode_append(TextBuilder *builder, Encoding encoding, int32_t character);

// Most text is, and then each byte of UTF-8 is a character.
bool unicode_is_ascii(Text text);

// Whether the number is in range and is not a surrogate.
bool unicode_is_character(int32_t number);

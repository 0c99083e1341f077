// Ops that change the case of letters: those of ASCII, or all by Unicode's full mappings.
#include <string.h>
#include <utf8proc.h>

#include "ir/inference.h"
#include "ops/text/elements.h"
#include "ops/text/unicode.h"

enum {
  CAPITAL_I_WITH_DOT = 0x130,
  COMBINING_DOT = 0x307,
  CAPITAL_SIGMA = 0x3a3,
  FINAL_SIGMA = 0x3c2,
  LONGEST_FOLDING = 3
};

typedef struct LetterCase {
  uint8_t first_changed; // Of the ASCII letters.
  void (*map_unicode)(Text input, TextBuilder *output);
} LetterCase;

typedef uint8_t Bytes __attribute__((vector_size(16)));

static ALWAYS_INLINE void map_bytes(char *text, size_t size, uint8_t first) {
  Bytes bytes = {0};
  memcpy(&bytes, text, size);
  bytes ^= (Bytes)(bytes - first <= 'z' - 'a') & ('a' ^ 'A');
  memcpy(text, &bytes, size);
}

static Status map_ascii(const void *context, Text input, TextBuilder *output) {
  uint8_t first = ((const LetterCase *)context)->first_changed;
  text_append(output, input);
  size_t done = 0;
  for (; done + sizeof(Bytes) <= output->size; done += sizeof(Bytes)) {
    map_bytes(output->data + done, sizeof(Bytes), first);
  }
  if (done < output->size) {
    map_bytes(output->data + done, output->size - done, first);
  }
  return OK;
}

static int32_t take_character(Text *text) {
  int32_t character = unicode_take(ENCODING_UTF8, text);
  return character == UNICODE_MALFORMED ? UNICODE_REPLACEMENT : character;
}

static bool is_cased(int32_t character) {
  utf8proc_category_t category = utf8proc_category(character);
  return category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LL ||
         category == UTF8PROC_CATEGORY_LT || utf8proc_tolower(character) != character ||
         utf8proc_toupper(character) != character;
}

// Marks, modifiers and the punctuation that stands inside words.
static bool is_case_ignorable(int32_t character) {
  static const int32_t punctuation[] = {'\'',   '.',    ':',    0xb7,   0x387,  0x55f,
                                        0x5f4,  0x2018, 0x2019, 0x2024, 0x2027, 0xfe13,
                                        0xfe52, 0xfe55, 0xff07, 0xff0e, 0xff1a};
  for (size_t i = 0; i < COUNT_OF(punctuation); i++) {
    if (character == punctuation[i]) {
      return true;
    }
  }
  utf8proc_category_t category = utf8proc_category(character);
  return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
         category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
         category == UTF8PROC_CATEGORY_SK;
}

static bool word_goes_on(Text rest) {
  while (rest.size > 0) {
    int32_t character = take_character(&rest);
    if (!is_case_ignorable(character)) {
      return is_cased(character);
    }
  }
  return false;
}

// Whether the last character that counts is a cased letter.
static bool word_has_begun(Text before) {
  for (size_t start = before.size; start-- > 0;) {
    if (((uint8_t)before.data[start] & 0xc0) != 0x80) {
      Text last = text_between(before, start, before.size);
      int32_t character = take_character(&last);
      if (last.size > 0 || !is_case_ignorable(character)) {
        return last.size == 0 && is_cased(character);
      }
      before.size = start;
    }
  }
  return false;
}

static void lower_unicode(Text input, TextBuilder *output) {
  for (Text rest = input; rest.size > 0;) {
    Text before = {input.data, input.size - rest.size};
    int32_t character = take_character(&rest);
    bool is_final = character == CAPITAL_SIGMA && word_has_begun(before) && !word_goes_on(rest);
    unicode_append(output, ENCODING_UTF8, is_final ? FINAL_SIGMA : utf8proc_tolower(character));
    if (character == CAPITAL_I_WITH_DOT) {
      unicode_append(output, ENCODING_UTF8, COMBINING_DOT);
    }
  }
}

// A small letter that folds to several, as ß does, becomes the capitals of those.
static void upper_unicode(Text input, TextBuilder *output) {
  while (input.size > 0) {
    int32_t character = take_character(&input);
    int32_t letters[LONGEST_FOLDING];
    utf8proc_ssize_t count =
        utf8proc_decompose_char(character, letters, LONGEST_FOLDING, UTF8PROC_CASEFOLD, NULL);
    if (count < 2 || count > LONGEST_FOLDING ||
        utf8proc_category(character) == UTF8PROC_CATEGORY_LU) {
      letters[0] = character;
      count = 1;
    }
    for (utf8proc_ssize_t i = 0; i < count; i++) {
      unicode_append(output, ENCODING_UTF8, utf8proc_toupper(letters[i]));
    }
  }
}

static Status map_utf8(const void *context, Text input, TextBuilder *output) {
  if (unicode_is_ascii(input)) {
    return map_ascii(context, input, output);
  }
  ((const LetterCase *)context)->map_unicode(input, output);
  return OK;
}

static Status infer_case(Inference *inference) {
  Text encoding = attrs_get(inference->attrs, "encoding")->string;
  if (encoding.size > 0 && !text_is(encoding, "utf-8")) {
    return status_invalid("the encoding must be '' or 'utf-8', not '%.*s'",
                          TEXT_ARGUMENTS(encoding));
  }
  return infer_like_first_input(inference);
}

static Status run_case(KernelCall *call) {
  const LetterCase *letter_case = call->record->variant;
  bool is_ascii = attrs_get(call->attrs, "encoding")->string.size == 0;
  return elements_map(call, is_ascii ? map_ascii : map_utf8, letter_case);
}

static const LetterCase lower = {'A', lower_unicode};
static const LetterCase upper = {'a', upper_unicode};

#define CHANGE_OF_CASE                                                                             \
  .inputs = "input: string", .outputs = "output: string", .attributes = "encoding: string = ''",   \
  .infer = infer_case, .run = run_case

static const OpRecord records[] = {
    {.name = "StringLower", .variant = &lower, CHANGE_OF_CASE},
    {.name = "StringUpper", .variant = &upper, CHANGE_OF_CASE},
};

REGISTER_OPS(records);

// From RE2's syntax to PCRE2's, one token at a time.
#include "ops/text/regex_syntax.h"

#include <string.h>

#include "ops/text/elements.h"

// RE2's limit.
enum { MOST_REPEATS = 1000 };

#define DIGITS "0123456789"
#define OCTAL_DIGITS "01234567"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
// RE2's white space has no vertical tab.
#define SPACES "\\t\\n\\f\\r "

typedef struct Translation {
  Text rest;
  TextBuilder output;
} Translation;

static bool is_among(const Translation *translation, size_t position, const char *bytes) {
  Text rest = translation->rest;
  return position < rest.size && rest.data[position] != '\0' && strchr(bytes, rest.data[position]);
}

static size_t skip_all(const Translation *translation, size_t position, const char *bytes) {
  while (is_among(translation, position, bytes)) {
    position++;
  }
  return position;
}

// How many bytes reach to the end of the next `closer`; zero if there is none.
static size_t size_through(const Translation *translation, const char *closer) {
  Text rest = translation->rest;
  const char *found = memmem(rest.data, rest.size, closer, strlen(closer));
  return found ? (size_t)(found - rest.data) + strlen(closer) : 0;
}

static void replace(Translation *translation, size_t size, const char *replacement) {
  text_append(&translation->output, text_from(replacement));
  translation->rest = text_between(translation->rest, size, translation->rest.size);
}

static void copy(Translation *translation, size_t size) {
  text_append(&translation->output, (Text){translation->rest.data, size});
  replace(translation, size, "");
}

static Status refuse(const Translation *translation, const char *what) {
  return status_invalid("%s at '%.*s'", what, TEXT_ARGUMENTS(translation->rest));
}

static void translate_property(Translation *translation) {
  size_t size = is_among(translation, 2, "{") ? size_through(translation, "}") : 0;
  if (size == 0) {
    copy(translation, MIN(translation->rest.size, 3));
    return;
  }
  size_t name_start = is_among(translation, 3, "^") ? 4 : 3;
  Text name = text_between(translation->rest, name_start, size - 1);
  copy(translation, name_start);
  // To PCRE2, the bare name of a script takes in the characters that it shares with others.
  if ((name.size > 2 && !text_is(name, "Any")) || text_is(name, "Yi")) {
    replace(translation, 0, "sc=");
  }
  copy(translation, name.size + 1);
}

static void translate_octal(Translation *translation) {
  size_t digit_count = MIN(skip_all(translation, 1, OCTAL_DIGITS) - 1, 3);
  replace(translation, 1, "\\o{");
  copy(translation, digit_count);
  replace(translation, 0, "}");
}

static Status translate_escape(Translation *translation, bool is_in_class) {
  if (is_among(translation, 1, "s")) {
    replace(translation, 2, is_in_class ? SPACES : "[" SPACES "]");
  } else if (is_among(translation, 1, "S")) {
    replace(translation, 2, is_in_class ? "\\S\\x0b" : "[^" SPACES "]");
  } else if (is_among(translation, 1, "v")) {
    replace(translation, 2, "\\x0b");
  } else if (is_among(translation, 1, "pP")) {
    translate_property(translation);
  } else if (is_among(translation, 1, "0") || skip_all(translation, 1, OCTAL_DIGITS) > 2) {
    translate_octal(translation);
  } else if (is_among(translation, 1, "x") && is_among(translation, 2, "{")) {
    copy(translation, MAX(size_through(translation, "}"), 2));
  } else if (is_among(translation, 1, "Q") && !is_in_class) {
    size_t size = size_through(translation, "\\E");
    copy(translation, size > 0 ? size : translation->rest.size);
  } else if (is_among(translation, 1, "C") && !is_in_class) {
    return status_unimplemented("Tenon cannot match single bytes with \\C");
  } else if (is_among(translation, 1, is_in_class ? "afnrtxdDwW" : "afnrtxdDwWAbBz") ||
             (translation->rest.size > 1 && !is_among(translation, 1, LETTERS DIGITS))) {
    copy(translation, 2);
  } else {
    return refuse(translation, "a backreference or an unknown escape");
  }
  return OK;
}

static Status translate_class(Translation *translation) {
  copy(translation, is_among(translation, 1, "^") ? 2 : 1);
  for (bool is_first = true; translation->rest.size > 0; is_first = false) {
    bool is_set = false;
    if (!is_first && is_among(translation, 0, "]")) {
      copy(translation, 1);
      break;
    }
    if (text_starts_with(translation->rest, "[:") && size_through(translation, ":]") > 0) {
      is_set = true;
      copy(translation, size_through(translation, ":]"));
    } else if (is_among(translation, 0, "\\")) {
      is_set = is_among(translation, 1, "dDsSwWpP");
      TRY(translate_escape(translation, true));
    } else {
      replace(translation, 0, is_among(translation, 0, "[:.=") ? "\\" : "");
      copy(translation, 1);
    }
    // After a set of characters, a hyphen stands for itself.
    if (is_set && is_among(translation, 0, "-")) {
      replace(translation, 1, "\\-");
    }
  }
  return OK;
}

static Status translate_group(Translation *translation) {
  if (!is_among(translation, 1, "?*")) {
    copy(translation, 1);
    return OK;
  }
  size_t flags_end = skip_all(translation, 2, "imsU-");
  size_t name_start = is_among(translation, 2, "P") ? 3 : 2;
  size_t name_end = skip_all(translation, name_start + 1, LETTERS DIGITS "_");
  if (is_among(translation, 1, "?") && is_among(translation, flags_end, ":)")) {
    copy(translation, flags_end + 1);
  } else if (is_among(translation, 1, "?") && is_among(translation, name_start, "<") &&
             name_end > name_start + 1 && is_among(translation, name_end, ">")) {
    replace(translation, name_end + 1, "(");
  } else {
    return refuse(translation, "lookaround or an unknown kind of group");
  }
  return OK;
}

static Status translate_repeat(Translation *translation, size_t size) {
  copy(translation, size + is_among(translation, size, "?"));
  return is_among(translation, 0, "*+?") ? refuse(translation, "a repeat of a repeat") : OK;
}

// A brace that does not begin {n}, {n,} or {n,m} stands for itself.
static Status translate_brace(Translation *translation) {
  size_t first_end = skip_all(translation, 1, DIGITS);
  size_t end = is_among(translation, first_end, ",") ? skip_all(translation, first_end + 1, DIGITS)
                                                     : first_end;
  if (first_end == 1 || !is_among(translation, end, "}")) {
    replace(translation, 1, "\\{");
    return OK;
  }
  for (Text bounds = text_between(translation->rest, 1, end); bounds.size > 0;) {
    int64_t bound = 0;
    if (!text_to_integer(text_split(&bounds, ','), &bound) || bound > MOST_REPEATS) {
      return refuse(translation, "more than 1000 repeats");
    }
  }
  return translate_repeat(translation, end + 1);
}

static Status translate_token(Translation *translation) {
  switch (translation->rest.data[0]) {
  case '\\':
    return translate_escape(translation, false);
  case '[':
    return translate_class(translation);
  case '(':
    return translate_group(translation);
  case '{':
    return translate_brace(translation);
  case '*':
  case '+':
  case '?':
    return translate_repeat(translation, 1);
  default:
    copy(translation, 1);
    return OK;
  }
}

Status regex_translate(Arena *arena, Text pattern, Text *translated) {
  Translation translation = {.rest = pattern, .output = {.arena = arena}};
  while (translation.rest.size > 0) {
    TRY(translate_token(&translation));
  }
  *translated = (Text){text_built(&translation.output), translation.output.size};
  return arena_status(arena);
}

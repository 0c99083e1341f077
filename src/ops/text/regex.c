// Ops that match and replace regular expressions.
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/memory.h"
#include "ir/inference.h"
#include "ops/text/elements.h"
#include "ops/text/regex_syntax.h"
#include "ops/text/unicode.h"

// PCRE2 backtracks where RE2 does not, so one match gets only so much.
enum { MOST_STEPS = 10000000, MOST_KIBIBYTES = 256 * 1024 };

typedef struct Regex {
  // The second copes with invalid UTF-8, but checks the whole text again for each match.
  pcre2_code *for_valid;
  pcre2_code *for_invalid;
  pcre2_general_context *memory;
  pcre2_compile_context *syntax;
  pcre2_match_context *limits;
  pcre2_match_data *match;
  Text rewrite;
  bool is_global;
} Regex;

static void *allocate_block(size_t size, void *unused) {
  (void)unused;
  return memory_allocate(size);
}

static void free_block(void *block, void *unused) {
  (void)unused;
  memory_free(block);
}

static void regex_free(void *object) {
  Regex *regex = object;
  pcre2_match_data_free(regex->match);
  pcre2_match_context_free(regex->limits);
  pcre2_code_free(regex->for_invalid);
  pcre2_code_free(regex->for_valid);
  pcre2_compile_context_free(regex->syntax);
  pcre2_general_context_free(regex->memory);
}

static Status describe_error(StatusCode code, int error) {
  if (error == PCRE2_ERROR_HEAP_FAILED || error == PCRE2_ERROR_NOMEMORY) {
    return status_out_of_memory();
  }
  PCRE2_UCHAR message[128];
  pcre2_get_error_message(error, message, sizeof message);
  return status_new(code, "%s", (const char *)message);
}

static Status compile_code(const Regex *regex, Text pattern, uint32_t options, pcre2_code **code) {
  int error = 0;
  size_t offset = 0;
  *code = pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size,
                        options | PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX, &error,
                        &offset, regex->syntax);
  return *code ? OK : describe_error(STATUS_INVALID_ARGUMENT, error);
}

static Status compile(Arena *arena, Text pattern, uint32_t options, Regex *regex) {
  TRY(regex_translate(arena, pattern, &pattern));
  TRY(arena_adopt(arena, regex, regex_free));
  regex->memory = pcre2_general_context_create(allocate_block, free_block, NULL);
  regex->syntax = pcre2_compile_context_create(regex->memory);
  regex->limits = pcre2_match_context_create(regex->memory);
  if (!regex->memory || !regex->syntax || !regex->limits) {
    return status_out_of_memory();
  }
  pcre2_set_newline(regex->syntax, PCRE2_NEWLINE_LF);
  pcre2_set_match_limit(regex->limits, MOST_STEPS);
  pcre2_set_heap_limit(regex->limits, MOST_KIBIBYTES);
  TRY(compile_code(regex, pattern, options, &regex->for_valid));
  TRY(compile_code(regex, pattern, options | PCRE2_MATCH_INVALID_UTF, &regex->for_invalid));
  regex->match = pcre2_match_data_create_from_pattern(regex->for_valid, regex->memory);
  return regex->match ? OK : status_out_of_memory();
}

static bool is_valid_utf8(Text text) {
  for (bool is_ascii = unicode_is_ascii(text); !is_ascii && text.size > 0;) {
    if (unicode_take(ENCODING_UTF8, &text) == UNICODE_MALFORMED) {
      return false;
    }
  }
  return true;
}

// Gives the bounds of each group in the first match from `start` on, or NULL if there is none.
static Status search(const Regex *regex, Text text, bool is_valid, size_t start,
                     const size_t **bounds) {
  int result =
      pcre2_match(is_valid ? regex->for_valid : regex->for_invalid, (PCRE2_SPTR)text.data,
                  text.size, start, is_valid ? PCRE2_NO_UTF_CHECK : 0, regex->match, regex->limits);
  *bounds = result > 0 ? pcre2_get_ovector_pointer(regex->match) : NULL;
  if (result < 0 && result != PCRE2_ERROR_NOMATCH) {
    return status_wrap(describe_error(STATUS_RESOURCE_EXHAUSTED, result),
                       "the pattern needs too much backtracking");
  }
  return OK;
}

static Status match_all(KernelCall *call, const Regex *regex) {
  size_t count = tensor_element_count(call->outputs);
  for (size_t i = 0; i < count; i++) {
    Text text = tensor_get_text(call->inputs[0], i);
    const size_t *bounds = NULL;
    // No pattern matches an invalid byte.
    if (is_valid_utf8(text)) {
      TRY(search(regex, text, true, 0, &bounds));
    }
    tensor_set_integer(call->outputs, i, bounds != NULL);
  }
  return OK;
}

// The group that a backslash before this position refers to; or else -1.
static int group_at(Text rewrite, size_t position) {
  bool is_digit =
      position < rewrite.size && rewrite.data[position] >= '0' && rewrite.data[position] <= '9';
  return is_digit ? rewrite.data[position] - '0' : -1;
}

static bool names_missing_group(const Regex *regex) {
  int group_count = (int)pcre2_get_ovector_count(regex->match);
  for (size_t i = 0; i < regex->rewrite.size; i++) {
    if (regex->rewrite.data[i] == '\\' && group_at(regex->rewrite, ++i) >= group_count) {
      return true;
    }
  }
  return false;
}

// Stops, and gives false, at a backslash that escapes neither a digit nor a backslash.
static bool append_rewrite(TextBuilder *output, Text rewrite, Text input, const size_t *bounds) {
  for (size_t i = 0; i < rewrite.size; i++) {
    bool is_escape = rewrite.data[i] == '\\';
    i += is_escape;
    if (is_escape && group_at(rewrite, i) >= 0) {
      const size_t *group = bounds + 2 * (size_t)group_at(rewrite, i);
      if (group[0] != PCRE2_UNSET) {
        text_append(output, text_between(input, group[0], group[1]));
      }
    } else if (!is_escape || (i < rewrite.size && rewrite.data[i] == '\\')) {
      text_append_byte(output, (uint8_t)rewrite.data[i]);
    } else {
      return false;
    }
  }
  return true;
}

static size_t after_character(Text text, size_t position) {
  Text rest = text_between(text, position, text.size);
  bool is_whole = rest.size > 0 && unicode_take(ENCODING_UTF8, &rest) != UNICODE_MALFORMED;
  return is_whole ? text.size - rest.size : position + 1;
}

static Status replace(const void *context, Text input, TextBuilder *output) {
  const Regex *regex = context;
  bool is_valid = is_valid_utf8(input);
  size_t copied = 0;
  bool has_replaced = false;
  for (size_t start = 0; start <= input.size && (regex->is_global || !has_replaced);) {
    const size_t *bounds = NULL;
    TRY(search(regex, input, is_valid, start, &bounds));
    if (!bounds) {
      break;
    }
    // An empty match does not count right after another match.
    if (has_replaced && bounds[1] == copied) {
      start = after_character(input, start);
      continue;
    }
    text_append(output, text_between(input, copied, bounds[0]));
    if (!append_rewrite(output, regex->rewrite, input, bounds) && !regex->is_global) {
      output->size = 0;
      break;
    }
    has_replaced = true;
    start = copied = bounds[1];
  }
  text_append(output, text_between(input, copied, input.size));
  return OK;
}

static bool is_match(const KernelCall *call) {
  return call->outputs[0].dtype == DTYPE_BOOL;
}

// The static ops have attributes where the others have inputs.
static Text argument(const KernelCall *call, int index, const char *name) {
  return index < call->input_count ? tensor_get_text(call->inputs[index], 0)
                                   : attrs_get(call->attrs, name)->string;
}

// Asking for the values lets `prepare` compile the pattern.
static Status infer_regex(Inference *inference) {
  for (int i = 1; i < inference->input_count; i++) {
    TRY(infer_require_scalar(inference, i));
    infer_input_value(inference, i);
  }
  return infer_like_first_input(inference);
}

static Status prepare_regex(KernelCall *call) {
  Regex *regex = kernel_new_state(call, Regex);
  if (!regex) {
    return status_out_of_memory();
  }
  regex->is_global = attrs_get(call->attrs, "replace_global")->boolean;
  Text pattern = argument(call, 1, "pattern");
  uint32_t options = is_match(call) ? PCRE2_ANCHORED | PCRE2_ENDANCHORED : 0;
  return status_wrap(compile(call->arena, pattern, options, regex), "pattern '%.*s'",
                     TEXT_ARGUMENTS(pattern));
}

static Status run_match(KernelCall *call) {
  return match_all(call, call->state);
}

static Status run_replace(KernelCall *call) {
  Regex *regex = call->state;
  regex->rewrite = argument(call, 2, "rewrite");
  // RE2 replaces nothing then, and TensorFlow does not complain.
  if (names_missing_group(regex)) {
    return elements_copy(DTYPE_STRING, call->outputs[0].data, call->inputs[0]->data,
                         tensor_element_count(call->outputs));
  }
  return elements_map(call, replace, regex);
}

#define MATCH                                                                                      \
  .outputs = "output: bool", .infer = infer_regex, .prepare = prepare_regex, .run = run_match
#define REPLACE                                                                                    \
  .outputs = "output: string", .infer = infer_regex, .prepare = prepare_regex, .run = run_replace

static const OpRecord records[] = {
    {.name = "RegexFullMatch", .inputs = "input: string; pattern: string", MATCH},
    {
        .name = "StaticRegexFullMatch",
        .inputs = "input: string",
        .attributes = "pattern: string",
        MATCH,
    },
    {
        .name = "RegexReplace",
        .inputs = "input: string; pattern: string; rewrite: string",
        .attributes = "replace_global: bool = true",
        REPLACE,
    },
    {
        .name = "StaticRegexReplace",
        .inputs = "input: string",
        .attributes = "pattern: string; rewrite: string; replace_global: bool = true",
        REPLACE,
    },
};

REGISTER_OPS(records);

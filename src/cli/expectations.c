// Reading `expected-error` comments, and matching diagnostics with them.
#include "cli/expectations.h"

#include <string.h>

#include "base/vector.h"
#include "ir/diagnostic.h"

#define MARK "expected-error"

typedef struct Expectation {
  const char *position;
  int64_t line;
  bool is_below; // Of the next line that has no expectation, which is not known yet.
  Text part;
  bool is_met;
} Expectation;

typedef Vector(Expectation) Expectations;

static const char *find(Text text, Text part) {
  return memmem(text.data, text.size, part.data, part.size);
}

static Text text_between(const char *start, const char *end) {
  return (Text){start, (size_t)(end - start)};
}

// `rest` follows the mark. `plain_line` is the last line that had none.
static bool parse_expectation(Text rest, int64_t plain_line, Expectation *expectation) {
  const char *open = find(rest, text_from("{{"));
  rest = text_trim(rest);
  if (!open || !text_ends_with(rest, "}}")) {
    return false;
  }
  expectation->part = text_between(open + 2, rest.data + rest.size - 2);
  Text place = text_trim(text_between(rest.data, open));
  expectation->is_below = text_is(place, "@below");
  if (text_is(place, "@above")) {
    expectation->line = plain_line;
    return true;
  }
  int64_t offset = 0;
  bool is_offset = text_consume(&place, "@") && text_to_integer(place, &offset) &&
                   offset > INT32_MIN && offset < INT32_MAX;
  expectation->line += is_offset ? offset : 0;
  return is_offset || expectation->is_below || place.size == 0;
}

static Status gather(const Module *module, Arena *arena, Expectations *expectations) {
  int64_t line = module->lines_before_source;
  int64_t plain_line = 0;
  size_t placed_count = 0;
  for (Text rest = module->source; rest.size > 0;) {
    Text text = text_split(&rest, '\n');
    const char *end = text.data + text.size;
    const char *comment = find(text, text_from("//"));
    const char *mark = comment ? find(text_between(comment, end), text_from(MARK)) : NULL;
    Expectation expectation = {.position = mark, .line = ++line};
    if (mark &&
        !parse_expectation(text_between(mark + strlen(MARK), end), plain_line, &expectation)) {
      return status_at_position(status_invalid("expected '" MARK " [@PLACE] {{MESSAGE}}'"), module,
                                mark);
    }
    if (mark) {
      vector_push(arena, expectations, expectation);
      continue;
    }
    for (plain_line = line; placed_count < expectations->count; placed_count++) {
      Expectation *earlier = &expectations->items[placed_count];
      earlier->line = earlier->is_below ? line : earlier->line;
    }
  }
  return arena_status(arena);
}

// `head` is the first line of a diagnostic.
static bool meet(const Module *module, Expectations *expectations, Text head) {
  const char *place = find(head, text_from(module->source_name));
  Text rest =
      place ? text_between(place + strlen(module->source_name), head.data + head.size) : head;
  int64_t line = 0;
  if (!text_consume(&rest, ":") || !text_to_integer(text_split(&rest, ':'), &line)) {
    return false;
  }
  for (size_t i = 0; i < expectations->count; i++) {
    Expectation *expectation = &expectations->items[i];
    if (!expectation->is_met && expectation->line == line && find(rest, expectation->part)) {
      expectation->is_met = true;
      return true;
    }
  }
  return false;
}

Status expectations_check(const Module *module, Status outcome, Arena *arena) {
  if (failed(outcome) && !status_is_diagnostic(outcome)) {
    return outcome;
  }
  Expectations expectations = {0};
  Status surprises = gather(module, arena, &expectations);
  for (Text rest = text_from(failed(outcome) ? status_message(outcome) : ""); rest.size > 0;) {
    Text head = text_split(&rest, '\n');
    text_split(&rest, '\n');
    Text caret = text_split(&rest, '\n');
    if (!meet(module, &expectations, head)) {
      Text whole = text_between(head.data, caret.data + caret.size);
      surprises = status_join(surprises, status_invalid("%.*s", TEXT_ARGUMENTS(whole)));
    }
  }
  status_free(outcome);
  for (size_t i = 0; i < expectations.count; i++) {
    const Expectation *expectation = &expectations.items[i];
    if (!expectation->is_met) {
      Status unmet = status_invalid("expected error \"%.*s\" was not produced",
                                    TEXT_ARGUMENTS(expectation->part));
      surprises = status_join(surprises, status_at_position(unmet, module, expectation->position));
    }
  }
  return surprises;
}

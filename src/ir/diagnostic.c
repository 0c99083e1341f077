// Quoting the line that a failure is about.
#include "ir/diagnostic.h"

#include <string.h>

// A line may hold megabytes of weights, so only this much on either side of the caret is shown.
enum { SHOWN_COLUMNS = 160 };

static void append_one_line(TextBuilder *message, Text text) {
  for (size_t i = 0; i < text.size; i++) {
    bool is_control = (unsigned char)text.data[i] < ' ';
    text_append(message, is_control ? text_from(" ") : (Text){&text.data[i], 1});
  }
}

static void describe(TextBuilder *message, const Module *module, const char *position,
                     const char *cause) {
  const char *start = module->source.data;
  const char *end = start + module->source.size;
  size_t line = (size_t)module->lines_before_source + 1;
  for (const char *found; (found = memchr(start, '\n', (size_t)(position - start))); line++) {
    start = found + 1;
  }
  text_append_format(message, "%s:%zu:%td: error: ", module->source_name, line,
                     position - start + 1);
  append_one_line(message, text_from(cause));
  size_t before = MIN((size_t)(position - start), SHOWN_COLUMNS);
  Text after = {position, MIN((size_t)(end - position), SHOWN_COLUMNS)};
  text_append(message, text_from("\n"));
  append_one_line(message, (Text){position - before, before + text_split(&after, '\n').size});
  text_append_format(message, "\n%*s^", (int)before, "");
}

Status status_at_position(Status status, const Module *module, const char *position) {
  if (!failed(status) || status_code(status) == STATUS_RESOURCE_EXHAUSTED) {
    return status;
  }
  Arena arena = {0};
  TextBuilder message = {.arena = &arena};
  describe(&message, module, position, status_message(status));
  Status placed = arena.exhausted ? status_out_of_memory()
                                  : status_new(status_code(status), "%s", text_built(&message));
  status_free(status);
  arena_free(&arena);
  return placed;
}

Status status_at_op(Status status, const Op *op) {
  if (!failed(status) || !op->source || !op->parent) {
    return status_at_node(status, op->location, op->name);
  }
  Status named =
      status_new(status_code(status), "'%s' op %s", op->source->name, status_message(status));
  status_free(status);
  return status_at_position(named, op->parent->module, op->source->position);
}

bool status_is_diagnostic(Status status) {
  const char *last_line = strrchr(status_message(status), '\n');
  return last_line && text_is(text_trim(text_from(last_line)), "^");
}

Status status_join(Status first, Status second) {
  if (!failed(first) || !failed(second)) {
    return status_first(first, second);
  }
  Status joined =
      status_new(status_code(first), "%s\n%s", status_message(first), status_message(second));
  status_free(first);
  status_free(second);
  return joined;
}

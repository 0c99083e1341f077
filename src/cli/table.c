// Laying out tables.
#include "cli/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/terminal.h"

void table_add(Table *table, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = arena_format_list(table->arena, format, arguments);
  va_end(arguments);
  vector_push(table->arena, &table->cells, terminal_escape(table->arena, text ? text : ""));
}

// In characters. An escaped cell is valid in the locale.
static int width_of(const char *cell) {
  return (int)mbstowcs(NULL, cell, 0);
}

static void print_row(const char *const *cells, const char *alignments, const int *widths,
                      int indent) {
  // Spaces wait for text to follow them, so that no line ends in any.
  int spaces = indent;
  for (size_t column = 0; alignments[column]; column++) {
    int padding = widths[column] - width_of(cells[column]);
    bool is_right = alignments[column] == 'r';
    spaces += is_right ? padding : 0;
    if (cells[column][0]) {
      printf("%*s%s", spaces, "", cells[column]);
      spaces = 0;
    }
    spaces += (is_right ? 0 : padding) + 2;
  }
  putchar('\n');
}

void table_print(const Table *table, int indent) {
  size_t column_count = strlen(table->alignments);
  int widths[TABLE_MAX_COLUMNS] = {0};
  for (size_t i = 0; i < table->cells.count; i++) {
    int width = width_of(table->cells.items[i]);
    widths[i % column_count] = MAX(widths[i % column_count], width);
  }
  for (size_t i = 0; i + column_count <= table->cells.count; i += column_count) {
    print_row(&table->cells.items[i], table->alignments, widths, indent);
  }
}

// Rows of text, printed with their columns lined up.
#pragma once

#include "base/vector.h"

enum { TABLE_MAX_COLUMNS = 8 };

// Start with `Table table = {.arena = arena, .alignments = "lrl"}`: a letter for each column, for
// left or right. Running out of memory shows in the arena.
typedef struct Table {
  Arena *arena;
  const char *alignments;
  Vector(const char *) cells;
} Table;

// Fills the next cell, row by row. The text is escaped for the terminal.
void table_add(Table *table, const char *format, ...) PRINTF_LIKE(2);

void table_print(const Table *table, int indent);

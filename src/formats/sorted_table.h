// The sorted tables of keys and values, in LevelDB's format, that index checkpoints.
#pragma once

#include "base/map.h"
#include "base/vector.h"

typedef struct TableEntry {
  Text key;
  Text value;
} TableEntry;

typedef struct SortedTable {
  Vector(TableEntry) entries; // In the order of the file.
  Map values;                 // From each key to a Text.
} SortedTable;

// Checks every block, and fills a zeroed table, which may borrow from `file`. DATA_LOSS if it is
// damaged.
Status sorted_table_read(Arena *arena, Text file, SortedTable *table);

// Sorts the entries, whose keys differ and of which there is at least one, and gives their file.
Status sorted_table_write(Arena *arena, TableEntry *entries, size_t count, Text *file);

// The sorted tables of keys and values, in LevelDB's format, that index checkpoints.
#pragma once

#include "base/map.h"

// Checks every block, and maps each key to its value, a Text that may borrow from `file`.
// DATA_LOSS if the table is damaged.
Status sorted_table_read(Arena *arena, Text file, Map *entries);

// The parser of serialised Example and SequenceExample messages.
#pragma once

#include "ops/text/elements.h"

// One feature or feature list, gathered from a batch of examples. An example gives one cell of
// values to a feature, and one for each step to a feature list.
typedef struct ExampleColumn {
  Text key;
  DType dtype; // float32, int64 or string.
  bool is_list;

  bool *is_present;     // For each example.
  Integers row_splits;  // Where the cells of each example start, and where the last end.
  Integers cell_splits; // Likewise for the values of each cell.
  // The values of all cells, in the vector that suits the dtype. Texts point into the examples.
  Vector(float) floats;
  Integers integers;
  Texts texts;
} ExampleColumn;

// Fills columns of which only the first three members are set.
Status example_parse(Arena *arena, ThreadPool *threads, const Tensor *serialized,
                     ExampleColumn *columns, size_t count);

// Copies `count` of the column's values, from number `first`, to a tensor of its dtype.
Status example_copy_values(const ExampleColumn *column, int64_t first, int64_t count,
                           Tensor *target, int64_t target_index);

// Turning the indices of gathers and scatters into checked row numbers.
#pragma once

#include "tensor/attribute.h"

// Reads `count` groups of `depth` indices, each a position among `dims`, and gives their row-major
// numbers. A position out of range is refused, or becomes -1 if `ignores_bad`.
Status row_numbers_read(const Tensor *indices, size_t count, const int64_t *dims, int depth,
                        bool ignores_bad, int64_t *rows);

// The same for one element of each row of the indices, and one dimension.
Status row_numbers_read_column(const Tensor *indices, size_t column, int64_t dim, int64_t *rows);

// What the attribute "bad_indices_policy", if there is one, asks for.
Status row_numbers_read_policy(Attrs attrs, bool *ignores_bad);

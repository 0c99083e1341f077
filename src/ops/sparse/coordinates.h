// The indices of a sparse tensor: checking, sorting, grouping and merging them.
//
// The dense shape of a sparse tensor is only numbers, so it may be larger than a Shape can be.
#pragma once

#include "ir/kernel.h"

// A matrix with one row of `rank` numbers for each entry.
typedef struct Coordinates {
  int64_t *data;
  size_t count;
  size_t rank;
} Coordinates;

// Borrows an int64 matrix.
static inline Coordinates coordinates_of(const Tensor *matrix) {
  return (Coordinates){matrix->data, (size_t)matrix->shape.dims[0], (size_t)matrix->shape.dims[1]};
}

static inline Tensor coordinates_tensor(Coordinates coordinates) {
  Shape shape = SHAPE((int64_t)coordinates.count, (int64_t)coordinates.rank);
  return tensor_borrow(DTYPE_INT64, &shape, coordinates.data);
}

static inline int64_t *coordinates_at(Coordinates coordinates, size_t entry) {
  return coordinates.data + entry * coordinates.rank;
}

// In row-major order, by the first `rank` numbers.
static inline int coordinates_compare(const int64_t *a, const int64_t *b, size_t rank) {
  for (size_t axis = 0; axis < rank; axis++) {
    if (a[axis] != b[axis]) {
      return a[axis] < b[axis] ? -1 : 1;
    }
  }
  return 0;
}

// Both are zeroed: one in the arena, and one that is an output.
Status coordinates_new(Arena *arena, size_t count, size_t rank, Coordinates *coordinates);
Status coordinates_new_output(KernelCall *call, int index, size_t count, size_t rank,
                              Coordinates *coordinates);

// Makes an output of the entries that `picks` names.
Status coordinates_output_picks(KernelCall *call, int index, Coordinates coordinates,
                                const int64_t *picks, size_t count);

// The product of dimensions. Refuses a negative one, and overflow.
Status dims_product(const int64_t *dims, size_t rank, int64_t *product);

// Both refuse entries that lie outside `dims`; the second also those out of order or repeated.
Status coordinates_check_bounds(Coordinates coordinates, const int64_t *dims);
Status coordinates_validate(Coordinates coordinates, const int64_t *dims);

// The row-major number of each entry among the first `rank` of `dims`, which it must lie within.
Status coordinates_flatten(Arena *arena, Coordinates coordinates, const int64_t *dims, size_t rank,
                           int64_t **numbers);

// The reverse for one entry, among dimensions that are all positive.
void coordinates_unflatten(int64_t number, const int64_t *dims, size_t rank, int64_t *position);

// The entries' numbers in row-major order. Equal entries keep their order.
Status coordinates_sort(Arena *arena, Coordinates coordinates, int64_t **order);

// Sorted entries, in runs that agree in their first numbers. Run r is `order[starts[r]]` to
// `order[starts[r + 1] - 1]`.
typedef struct Runs {
  int64_t *order;
  int64_t *starts;
  int64_t *firsts; // The first entry of each.
  size_t count;
} Runs;

Status coordinates_find_runs(Arena *arena, Coordinates coordinates, size_t rank, Runs *runs);

// The union of two sorted lists. Each of its entries has its number in both, or -1 if absent.
typedef struct Merged {
  Coordinates coordinates;
  int64_t *in_a;
  int64_t *in_b;
} Merged;

Status coordinates_merge(Arena *arena, Coordinates a, Coordinates b, Merged *merged);

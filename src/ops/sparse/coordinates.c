// Checking, sorting, grouping and merging the indices of sparse tensors.
#include "ops/sparse/coordinates.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "ops/sparse/rows.h"

Status coordinates_new(Arena *arena, size_t count, size_t rank, Coordinates *coordinates) {
  *coordinates = (Coordinates){arena_allocate(arena, count, rank * sizeof(int64_t)), count, rank};
  return arena_status(arena);
}

Status coordinates_new_output(KernelCall *call, int index, size_t count, size_t rank,
                              Coordinates *coordinates) {
  TRY(kernel_allocate_output(call, index, &SHAPE((int64_t)count, (int64_t)rank)));
  *coordinates = coordinates_of(&call->outputs[index]);
  memset(coordinates->data, 0, tensor_byte_size(&call->outputs[index]));
  return OK;
}

Status coordinates_output_picks(KernelCall *call, int index, Coordinates coordinates,
                                const int64_t *picks, size_t count) {
  Tensor matrix = coordinates_tensor(coordinates);
  return rows_output_picks(call, index, &matrix, picks, count);
}

Status dims_product(const int64_t *dims, size_t rank, int64_t *product) {
  *product = 1;
  for (size_t axis = 0; axis < rank; axis++) {
    if (dims[axis] < 0) {
      return status_invalid("dimension %zu of a dense shape is negative: %" PRId64, axis,
                            dims[axis]);
    }
    if (!checked_multiply(*product, dims[axis], product)) {
      return status_invalid("a dense shape has more elements than an int64 can count");
    }
  }
  return OK;
}

static inline Status check_bounds(Coordinates coordinates, size_t entry, const int64_t *dims,
                                  size_t rank) {
  const int64_t *position = coordinates_at(coordinates, entry);
  for (size_t axis = 0; axis < rank; axis++) {
    if (UNLIKELY(position[axis] < 0 || position[axis] >= dims[axis])) {
      return status_invalid("indices[%zu, %zu] is %" PRId64 ", which is not in [0, %" PRId64 ")",
                            entry, axis, position[axis], dims[axis]);
    }
  }
  return OK;
}

Status coordinates_check_bounds(Coordinates coordinates, const int64_t *dims) {
  for (size_t i = 0; i < coordinates.count; i++) {
    TRY(check_bounds(coordinates, i, dims, coordinates.rank));
  }
  return OK;
}

static int compare_entries(Coordinates coordinates, size_t a, size_t b, size_t rank) {
  return coordinates_compare(coordinates_at(coordinates, a), coordinates_at(coordinates, b), rank);
}

Status coordinates_validate(Coordinates coordinates, const int64_t *dims) {
  for (size_t i = 0; i < coordinates.count; i++) {
    TRY(check_bounds(coordinates, i, dims, coordinates.rank));
    int order = i > 0 ? compare_entries(coordinates, i - 1, i, coordinates.rank) : -1;
    if (order >= 0) {
      return status_invalid("indices[%zu] is %s", i,
                            order == 0 ? "repeated" : "out of order; tf.sparse.reorder sorts them");
    }
  }
  return OK;
}

static ALWAYS_INLINE Status flatten(Coordinates coordinates, const int64_t *dims, size_t rank,
                                    int64_t *restrict numbers) {
  for (size_t i = 0; i < coordinates.count; i++) {
    int64_t number = 0;
    for (size_t axis = 0; axis < rank; axis++) {
      int64_t index = coordinates_at(coordinates, i)[axis];
      if (UNLIKELY((uint64_t)index >= (uint64_t)dims[axis])) {
        return check_bounds(coordinates, i, dims, rank);
      }
      number = number * dims[axis] + index;
    }
    numbers[i] = number;
  }
  return OK;
}

Status coordinates_flatten(Arena *arena, Coordinates coordinates, const int64_t *dims, size_t rank,
                           int64_t **numbers) {
  int64_t size = 0;
  TRY(dims_product(dims, rank, &size));
  *numbers = arena_new_array(arena, int64_t, coordinates.count);
  TRY(arena_status(arena));
  // Matrices get a loop of their own.
  return rank == 2 ? flatten(coordinates, dims, 2, *numbers)
                   : flatten(coordinates, dims, rank, *numbers);
}

void coordinates_unflatten(int64_t number, const int64_t *dims, size_t rank, int64_t *position) {
  for (size_t axis = rank; axis > 1; axis--) {
    position[axis - 1] = number % dims[axis - 1];
    number /= dims[axis - 1];
  }
  if (rank > 0) {
    position[0] = number;
  }
}

static int compare_numbered(const void *left, const void *right, void *context) {
  const Coordinates *coordinates = context;
  int64_t a = *(const int64_t *)left;
  int64_t b = *(const int64_t *)right;
  int order = compare_entries(*coordinates, (size_t)a, (size_t)b, coordinates->rank);
  return order != 0 ? order : (a > b) - (a < b);
}

// One more than the largest number, if none is negative and a table of so many is no larger than
// the entries are. Otherwise zero.
static int64_t small_bound(Coordinates coordinates) {
  uint64_t largest = 0;
  for (size_t i = 0; i < coordinates.count * coordinates.rank; i++) {
    largest = MAX(largest, (uint64_t)coordinates.data[i]);
  }
  return largest < coordinates.count * coordinates.rank ? (int64_t)largest + 1 : 0;
}

// Groups the entries by each axis in turn, from the last.
static Status sort_by_counting(Arena *arena, Coordinates coordinates, int64_t bound,
                               int64_t **order) {
  int64_t *column = arena_new_array(arena, int64_t, coordinates.count);
  TRY(arena_status(arena));
  for (size_t axis = coordinates.rank; axis-- > 0;) {
    for (size_t i = 0; i < coordinates.count; i++) {
      column[i] = coordinates_at(coordinates, (size_t)(*order)[i])[axis];
    }
    RowGroups groups;
    TRY(rows_group(arena, column, 1, coordinates.count, bound, &groups));
    for (size_t i = 0; i < coordinates.count; i++) {
      groups.order[i] = (*order)[groups.order[i]];
    }
    *order = groups.order;
  }
  return OK;
}

Status coordinates_sort(Arena *arena, Coordinates coordinates, int64_t **order) {
  *order = arena_new_array(arena, int64_t, coordinates.count);
  TRY(arena_status(arena));
  bool is_sorted = true;
  for (size_t i = 1; i < coordinates.count; i++) {
    (*order)[i] = (int64_t)i;
    is_sorted = is_sorted && compare_entries(coordinates, i - 1, i, coordinates.rank) <= 0;
  }
  if (is_sorted) {
    return OK;
  }
  int64_t bound = small_bound(coordinates);
  if (bound > 0) {
    return sort_by_counting(arena, coordinates, bound, order);
  }
  qsort_r(*order, coordinates.count, sizeof(int64_t), compare_numbered, &coordinates);
  return OK;
}

Status coordinates_find_runs(Arena *arena, Coordinates coordinates, size_t rank, Runs *runs) {
  *runs = (Runs){.starts = arena_new_array(arena, int64_t, coordinates.count + 1),
                 .firsts = arena_new_array(arena, int64_t, coordinates.count)};
  TRY(coordinates_sort(arena, coordinates, &runs->order));
  const int64_t *order = runs->order;
  for (size_t i = 0; i < coordinates.count; i++) {
    if (i == 0 || compare_entries(coordinates, (size_t)order[i - 1], (size_t)order[i], rank) != 0) {
      runs->firsts[runs->count] = order[i];
      runs->starts[runs->count++] = (int64_t)i;
    }
  }
  runs->starts[runs->count] = (int64_t)coordinates.count;
  return OK;
}

Status coordinates_merge(Arena *arena, Coordinates a, Coordinates b, Merged *merged) {
  merged->in_a = arena_new_array(arena, int64_t, a.count + b.count);
  merged->in_b = arena_new_array(arena, int64_t, a.count + b.count);
  TRY(coordinates_new(arena, a.count + b.count, a.rank, &merged->coordinates));
  size_t count = 0;
  for (size_t i = 0, j = 0; i < a.count || j < b.count; count++) {
    const int64_t *left = coordinates_at(a, i);
    const int64_t *right = coordinates_at(b, j);
    int order = (i == a.count) - (j == b.count);
    order = order != 0 ? order : coordinates_compare(left, right, a.rank);
    memcpy(coordinates_at(merged->coordinates, count), order <= 0 ? left : right,
           a.rank * sizeof(int64_t));
    merged->in_a[count] = order <= 0 ? (int64_t)i++ : -1;
    merged->in_b[count] = order >= 0 ? (int64_t)j++ : -1;
  }
  merged->coordinates.count = count;
  return OK;
}

// Shapes, known in full or in part.
//
// A negative dimension is not known yet. DIM_UNKNOWN says no more than that; any lower number is
// a symbol, and two dimensions with the same symbol will be equal at run time.
#pragma once

#include "base/status.h"

enum { SHAPE_MAX_RANK = 16, RANK_UNKNOWN = -1, DIM_UNKNOWN = -1 };

// More than any machine holds, and few enough that byte counts cannot overflow.
#define SHAPE_MAX_ELEMENTS ((int64_t)1 << 48)

typedef struct Shape {
  int rank;
  int64_t dims[SHAPE_MAX_RANK];
} Shape;

#define SHAPE(...)                                                                                 \
  ((Shape){.rank = (int)COUNT_OF(((int64_t[]){__VA_ARGS__})), .dims = {__VA_ARGS__}})
#define SHAPE_SCALAR ((Shape){.rank = 0})
#define SHAPE_UNRANKED ((Shape){.rank = RANK_UNKNOWN})

static inline bool dim_is_known(int64_t dim) {
  return dim >= 0;
}

// Whether the two are certain to be equal.
static inline bool dim_same(int64_t a, int64_t b) {
  return a == b && a != DIM_UNKNOWN;
}

// Whether the two are certain to differ.
static inline bool dim_conflicts(int64_t a, int64_t b) {
  return a != b && dim_is_known(a) && dim_is_known(b);
}

// Of two dimensions that must be equal, the one that says more.
static inline int64_t dim_merge(int64_t a, int64_t b) {
  return dim_is_known(b) || a == DIM_UNKNOWN ? b : a;
}

// Unknown if either side is, unless the other side decides it. A result too large to hold comes
// out as INT64_MAX, which `shape_check_size` refuses.
int64_t dim_add(int64_t a, int64_t b);
int64_t dim_multiply(int64_t a, int64_t b);

static inline bool shape_has_rank(const Shape *shape) {
  return shape->rank >= 0;
}

// The dimension `back` places from the end, where a shape has any number of ones in front.
static inline int64_t dim_from_end(const Shape *shape, int back) {
  return back < shape->rank ? shape->dims[shape->rank - 1 - back] : 1;
}

// A shape of this rank with every dimension unknown.
Shape shape_of_rank(int rank);

// Without the first axis. Unranked if there is none.
Shape shape_of_row(const Shape *shape);

Status shape_check_rank(int64_t rank);

// Refuses a negative dimension, too high a rank and too many elements.
Status shape_from_dims(const int64_t *dims, int64_t rank, Shape *shape);

// Refuses a shape whose known, non-zero dimensions multiply to more than SHAPE_MAX_ELEMENTS.
Status shape_check_size(const Shape *shape);

Status shape_append(Shape *shape, int64_t dim);

// Appends dimensions `begin` to `end` - 1 of `source`.
Status shape_append_range(Shape *shape, const Shape *source, int begin, int end);

bool shape_is_known(const Shape *shape);

// Whether the two are certain to be equal.
bool shape_same(const Shape *a, const Shape *b);

// Whether two known shapes differ at most by leading ones, leaving aside their last `skipped` axes.
bool shapes_coincide_but_for(const Shape *a, const Shape *b, int skipped);

static inline bool shapes_coincide(const Shape *a, const Shape *b) {
  return shapes_coincide_but_for(a, b, 0);
}

// Whether the two can turn out equal.
bool shape_compatible(const Shape *a, const Shape *b);

// All that is known of two shapes that must be equal. Fails if they cannot be.
Status shape_merge(const Shape *a, const Shape *b, Shape *merged);

// The most that holds for both of two shapes.
Shape shape_relax(const Shape *a, const Shape *b);

// By NumPy's rules. `result` may be `a` or `b`.
Status shape_broadcast(const Shape *a, const Shape *b, Shape *result);

// The product of dimensions `begin` to `end` - 1, or of all; negative if it is not known.
int64_t shape_product(const Shape *shape, int begin, int end);
int64_t shape_element_count(const Shape *shape);

// The distance in elements between neighbours along each axis of a known, row-major shape.
void shape_strides(const Shape *shape, int64_t strides[SHAPE_MAX_RANK]);

// Checks an axis that may count from the end, and gives it counted from the start.
Status axis_normalize(int64_t axis, int rank, int *normalized);

// For messages: `shape_describe(shape).text` reads "[?,224,224,3]" and lasts for the statement.
typedef struct ShapeDescription {
  char text[SHAPE_MAX_RANK * 21 + 3];
} ShapeDescription;

ShapeDescription shape_describe(const Shape *shape);

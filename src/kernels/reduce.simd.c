// The inner loops of reductions: by hand for floats, whose order of operations matters, and left to
// the compiler for the rest.
#include "kernels/reduce_table.h"

#include "kernels/arithmetic.h"
#include "kernels/lanes_simd.h"

// Doubles travel as pairs of floats, since loads, stores and shuffles do not look at the bits.
// Counts and strides in the vector loops are in floats.
typedef struct Reducer {
  Floats (*combine)(Floats a, Floats b);
  Floats identity;
  bool is_double;
  Floats (*multiply)(Floats a, Floats b); // NULL unless it reduces the products of two arrays.
} Reducer;

// What a row is read from. There are factors only for a reduction of products.
typedef struct Row {
  const float *values;
  const float *factors;
} Row;

typedef struct Rows {
  Row first;
  size_t value_stride;
  size_t factor_stride;
  size_t length;
} Rows;

enum {
  // Two pipes with a latency of two to four cycles, and still cheap to merge on short rows.
  ACCUMULATORS = 4,
  // A long row is summed in blocks of this many floats, so that no sum has many terms.
  ROW_BLOCK = 32 * ACCUMULATORS * FLOAT_LANES,
  // Rows of up to this many floats spend much of their time on folding lanes, so a group of them
  // does that together.
  SHORT_ROW = 8 * FLOAT_LANES,
  ROW_GROUP = DOUBLE_LANES,
  // The rows that a pass over the columns takes in at once.
  COLUMN_DEPTH = 8,
};

// Takes two vectors one step of `fold_lanes` further, into alternating runs of one vector's lanes.
#define FOLD_TWO(reducer, a, b, distance)                                                          \
  (reducer).combine(LOWER_RUNS(a, b, distance), UPPER_RUNS(a, b, distance))

// Leaves the reduction of all elements in the first.
static ALWAYS_INLINE Floats fold_lanes(Reducer reducer, Floats vector) {
  if (FLOAT_LANES > 8) {
    vector = reducer.combine(vector, SWAP_LANES(vector, 8));
  }
  if (FLOAT_LANES > 4) {
    vector = reducer.combine(vector, SWAP_LANES(vector, 4));
  }
  vector = reducer.combine(vector, SWAP_LANES(vector, 2));
  return reducer.is_double ? vector : reducer.combine(vector, SWAP_LANES(vector, 1));
}

// Stores what `fold_lanes` would give for each of a group of vectors.
static ALWAYS_INLINE void fold_group(Reducer reducer, float *output, Floats *totals) {
  UNROLLED
  for (size_t row = 0; ROW_GROUP > 4 && row < 4; row++) {
    totals[row] = FOLD_TWO(reducer, totals[row], totals[(row + 4) % ROW_GROUP], 8);
  }
  UNROLLED
  for (size_t row = 0; ROW_GROUP > 2 && row < 2; row++) {
    totals[row] = FOLD_TWO(reducer, totals[row], totals[(row + 2) % ROW_GROUP], 4);
  }
  Floats pairs = FOLD_TWO(reducer, totals[0], totals[1], 2);
  if (reducer.is_double) {
    floats_store(output, pairs);
    return;
  }
  typedef int32_t HalfVector __attribute__((vector_size(SIMD_BYTES / 2)));
  HalfVector firsts =
      __builtin_convertvector((Int64s)reducer.combine(pairs, SWAP_LANES(pairs, 1)), HalfVector);
  memcpy(output, &firsts, sizeof firsts);
}

static ALWAYS_INLINE Row row_at(const Rows *rows, size_t index) {
  return (Row){rows->first.values + index * rows->value_stride,
               rows->first.factors + index * rows->factor_stride};
}

// Lanes from `count` on hold the identity.
static ALWAYS_INLINE Floats load_terms(Reducer reducer, Row row, size_t start, size_t count) {
  Floats terms = floats_load_some(row.values + start, count);
  if (reducer.multiply) {
    return reducer.multiply(terms, floats_load_some(row.factors + start, count));
  }
  return count == FLOAT_LANES
             ? terms
             : floats_select((Int32s){LANES(PARTNER, 0)} < (int32_t)count, terms, reducer.identity);
}

// Reduces `count` rows from `first` to a vector each, leaving out their first `skipped` floats.
static ALWAYS_INLINE void reduce_ends(Reducer reducer, const Rows *rows, size_t first, size_t count,
                                      size_t skipped, Floats *totals) {
  const size_t left = rows->length % FLOAT_LANES;
  const size_t whole = rows->length - left;
  UNROLLED
  for (size_t row = 0; row < count; row++) {
    totals[row] = reducer.identity;
  }
  for (size_t done = skipped; done < whole; done += FLOAT_LANES) {
    UNROLLED
    for (size_t row = 0; row < count; row++) {
      Floats terms = load_terms(reducer, row_at(rows, first + row), done, FLOAT_LANES);
      totals[row] = reducer.combine(totals[row], terms);
    }
  }
  if (left) {
    UNROLLED
    for (size_t row = 0; row < count; row++) {
      Floats terms = load_terms(reducer, row_at(rows, first + row), whole, left);
      totals[row] = reducer.combine(totals[row], terms);
    }
  }
}

// `end - start` is a positive multiple of the floats in all accumulators.
static ALWAYS_INLINE Floats reduce_block(Reducer reducer, Row row, size_t start, size_t end) {
  const size_t step = (size_t)ACCUMULATORS * FLOAT_LANES;
  Floats parts[ACCUMULATORS];
  UNROLLED
  for (size_t part = 0; part < ACCUMULATORS; part++) {
    parts[part] = load_terms(reducer, row, start + part * FLOAT_LANES, FLOAT_LANES);
  }
  for (size_t done = start + step; done < end; done += step) {
    UNROLLED
    for (size_t part = 0; part < ACCUMULATORS; part++) {
      Floats terms = load_terms(reducer, row, done + part * FLOAT_LANES, FLOAT_LANES);
      parts[part] = reducer.combine(parts[part], terms);
    }
  }
  return reducer.combine(reducer.combine(parts[0], parts[1]), reducer.combine(parts[2], parts[3]));
}

static ALWAYS_INLINE void reduce_each_row(Reducer reducer, float *output, const Rows *rows,
                                          size_t count) {
  const size_t width = reducer.is_double ? 2 : 1;
  const size_t step = (size_t)ACCUMULATORS * FLOAT_LANES;
  const size_t in_blocks = rows->length <= SHORT_ROW ? 0 : rows->length - rows->length % step;
  size_t row = 0;
  for (; in_blocks == 0 && row + ROW_GROUP <= count; row += ROW_GROUP) {
    Floats totals[ROW_GROUP];
    reduce_ends(reducer, rows, row, ROW_GROUP, 0, totals);
    fold_group(reducer, output + row * width, totals);
  }
  for (; row < count; row++) {
    Floats total;
    reduce_ends(reducer, rows, row, 1, in_blocks, &total);
    for (size_t done = 0; done < in_blocks; done += ROW_BLOCK) {
      Floats block =
          reduce_block(reducer, row_at(rows, row), done, MIN(done + ROW_BLOCK, in_blocks));
      total = reducer.combine(total, block);
    }
    total = fold_lanes(reducer, total);
    memcpy(output + row * width, &total, width * sizeof(float));
  }
}

static ALWAYS_INLINE void reduce_rows(Reducer reducer, float *output, const float *input,
                                      size_t rows, size_t length, size_t row_stride) {
  reduce_each_row(reducer, output, &(Rows){{input, input}, row_stride, 0, length}, rows);
}

// Takes `depth` rows into `count` columns of the output.
static ALWAYS_INLINE void absorb_strip(Reducer reducer, float *output, const float *input,
                                       size_t depth, size_t count, size_t row_stride) {
  Floats part = floats_load_some(input, count);
  UNROLLED
  for (size_t row = 1; row < depth; row++) {
    part = reducer.combine(part, floats_load_some(input + row * row_stride, count));
  }
  Floats total = reducer.combine(floats_load_some(output, count), part);
  floats_store_some(output, total, count);
}

static ALWAYS_INLINE void absorb_rows(Reducer reducer, float *output, const float *input,
                                      size_t depth, size_t columns, size_t row_stride) {
  size_t done = 0;
  for (; done + FLOAT_LANES <= columns; done += FLOAT_LANES) {
    absorb_strip(reducer, output + done, input + done, depth, FLOAT_LANES, row_stride);
  }
  if (done < columns) {
    absorb_strip(reducer, output + done, input + done, depth, columns % FLOAT_LANES, row_stride);
  }
}

// Goes through memory in order, a few rows at a time, while the output stays in the cache.
static ALWAYS_INLINE void reduce_columns(Reducer reducer, float *output, const float *input,
                                         size_t rows, size_t columns, size_t row_stride) {
  size_t done = 0;
  for (; done + FLOAT_LANES <= columns; done += FLOAT_LANES) {
    floats_store(output + done, reducer.identity);
  }
  floats_store_first(output + done, reducer.identity, columns - done);
  size_t row = 0;
  for (; row + COLUMN_DEPTH <= rows; row += COLUMN_DEPTH) {
    absorb_rows(reducer, output, input + row * row_stride, COLUMN_DEPTH, columns, row_stride);
  }
  for (; row < rows; row++) {
    absorb_rows(reducer, output, input + row * row_stride, 1, columns, row_stride);
  }
}

#define IS_NAN(vector) (~((vector) <= INFINITY))

// The bounding keeps a NaN in `a` only. Setting every bit where `b` is one makes another.
static ALWAYS_INLINE Floats min_of_Floats(Floats a, Floats b) {
  return (Floats)((Int32s)floats_at_most(a, b) | IS_NAN(b));
}

static ALWAYS_INLINE Floats max_of_Floats(Floats a, Floats b) {
  return (Floats)((Int32s)floats_at_least(a, b) | IS_NAN(b));
}

static ALWAYS_INLINE Floats min_of_Doubles(Doubles a, Doubles b) {
  return floats_select((Int32s)((b < a) | IS_NAN(b)), (Floats)b, (Floats)a);
}

static ALWAYS_INLINE Floats max_of_Doubles(Doubles a, Doubles b) {
  return floats_select((Int32s)((b > a) | IS_NAN(b)), (Floats)b, (Floats)a);
}

#define DEFINE_VECTOR_KERNELS(name, Vector, start, expression)                                     \
  static ALWAYS_INLINE Floats combine_##name(Floats a_bits, Floats b_bits) {                       \
    Vector a = (Vector)a_bits;                                                                     \
    Vector b = (Vector)b_bits;                                                                     \
    return (Floats)(expression);                                                                   \
  }                                                                                                \
  DEFINE_VECTOR_KERNEL(rows, name, Vector, start)                                                  \
  DEFINE_VECTOR_KERNEL(columns, name, Vector, start)

#define DEFINE_VECTOR_KERNEL(form, name, Vector, start)                                            \
  static void form##_##name(void *output, const void *input, size_t rows, size_t length,           \
                            size_t row_stride) {                                                   \
    const size_t width = sizeof((Vector){0}[0]) / sizeof(float);                                   \
    Reducer reducer = {combine_##name, (Floats)((Vector){0} + (start)), width == 2, NULL};         \
    reduce_##form(reducer, output, input, rows, width *length, width *row_stride);                 \
  }

#define DEFINE_FLOAT_KERNELS(NAME, Vector)                                                         \
  DEFINE_VECTOR_KERNELS(add_##NAME, Vector, 0, a + b)                                              \
  DEFINE_VECTOR_KERNELS(multiply_##NAME, Vector, 1, (a) * (b))                                     \
  DEFINE_VECTOR_KERNELS(min_##NAME, Vector, INFINITY, min_of_##Vector(a, b))                       \
  DEFINE_VECTOR_KERNELS(max_##NAME, Vector, -INFINITY, max_of_##Vector(a, b))

#define DEFINE_DOT_KERNEL(NAME, width)                                                             \
  static void dot_##NAME(void *output, const void *x, const void *y, size_t rows, size_t length,   \
                         size_t x_stride, size_t y_stride) {                                       \
    Reducer reducer = {combine_add_##NAME, {0}, (width) == 2, combine_multiply_##NAME};            \
    Rows all = {{x, y}, x_stride * (width), y_stride * (width), length * (width)};                 \
    reduce_each_row(reducer, output, &all, rows);                                                  \
  }

DEFINE_FLOAT_KERNELS(FLOAT32, Floats)
DEFINE_FLOAT_KERNELS(FLOAT64, Doubles)
DEFINE_DOT_KERNEL(FLOAT32, 1)
DEFINE_DOT_KERNEL(FLOAT64, 2)

#define DEFINE_PLAIN_KERNELS(name, Number, start, combine)                                         \
  static void rows_##name(void *output, const void *input, size_t rows, size_t length,             \
                          size_t row_stride) {                                                     \
    for (size_t row = 0; row < rows; row++) {                                                      \
      Number total = (start);                                                                      \
      for (size_t i = 0; i < length; i++) {                                                        \
        total = combine(total, ((const Number *)input)[row * row_stride + i]);                     \
      }                                                                                            \
      ((Number *)output)[row] = total;                                                             \
    }                                                                                              \
  }                                                                                                \
  static void columns_##name(void *restrict output, const void *restrict input, size_t rows,       \
                             size_t columns, size_t row_stride) {                                  \
    __auto_type totals = (Number *)output;                                                         \
    for (size_t i = 0; i < columns; i++) {                                                         \
      totals[i] = (start);                                                                         \
    }                                                                                              \
    for (size_t row = 0; row < rows; row++) {                                                      \
      for (size_t i = 0; i < columns; i++) {                                                       \
        totals[i] = combine(totals[i], ((const Number *)input)[row * row_stride + i]);             \
      }                                                                                            \
    }                                                                                              \
  }

#define DEFINE_ARITHMETIC_KERNELS(NAME, Number, ...)                                               \
  DEFINE_PLAIN_KERNELS(add_##NAME, Number, 0, add_##NAME)                                          \
  DEFINE_PLAIN_KERNELS(multiply_##NAME, Number, 1, multiply_##NAME)

#define DEFINE_EXTREME_KERNELS(NAME, Number, lowest, highest)                                      \
  DEFINE_PLAIN_KERNELS(min_##NAME, Number, highest, min_##NAME)                                    \
  DEFINE_PLAIN_KERNELS(max_##NAME, Number, lowest, max_##NAME)

// Signed integers wrap around just as unsigned ones do, and share their sums and products.
DEFINE_ARITHMETIC_KERNELS(UINT8, uint8_t, )
DEFINE_ARITHMETIC_KERNELS(UINT16, uint16_t, )
DEFINE_ARITHMETIC_KERNELS(UINT32, uint32_t, )
DEFINE_ARITHMETIC_KERNELS(UINT64, uint64_t, )
COMPLEX_TYPES(DEFINE_ARITHMETIC_KERNELS)
INTEGER_TYPES(DEFINE_EXTREME_KERNELS)
DEFINE_PLAIN_KERNELS(min_BOOL, uint8_t, true, min_UINT8)

#define PAIR(name)                                                                                 \
  { rows_##name, columns_##name }
#define ARITHMETIC(NAME) [REDUCE_SUM] = PAIR(add_##NAME), [REDUCE_PRODUCT] = PAIR(multiply_##NAME)
#define EXTREMES(NAME) [REDUCE_MIN] = PAIR(min_##NAME), [REDUCE_MAX] = PAIR(max_##NAME)

const ReduceKernels SIMD_NAME(reduce_kernels) = {
    .dot_float32 = dot_FLOAT32,
    .dot_float64 = dot_FLOAT64,
    .kernels = {
        [DTYPE_FLOAT32] = {ARITHMETIC(FLOAT32), EXTREMES(FLOAT32)},
        [DTYPE_FLOAT64] = {ARITHMETIC(FLOAT64), EXTREMES(FLOAT64)},
        [DTYPE_INT8] = {ARITHMETIC(UINT8), EXTREMES(INT8)},
        [DTYPE_INT16] = {ARITHMETIC(UINT16), EXTREMES(INT16)},
        [DTYPE_INT32] = {ARITHMETIC(UINT32), EXTREMES(INT32)},
        [DTYPE_INT64] = {ARITHMETIC(UINT64), EXTREMES(INT64)},
        [DTYPE_UINT8] = {ARITHMETIC(UINT8), EXTREMES(UINT8)},
        [DTYPE_UINT16] = {ARITHMETIC(UINT16), EXTREMES(UINT16)},
        [DTYPE_UINT32] = {ARITHMETIC(UINT32), EXTREMES(UINT32)},
        [DTYPE_UINT64] = {ARITHMETIC(UINT64), EXTREMES(UINT64)},
        [DTYPE_COMPLEX64] = {ARITHMETIC(COMPLEX64)},
        [DTYPE_COMPLEX128] = {ARITHMETIC(COMPLEX128)},
        [DTYPE_BOOL] = {[REDUCE_MIN] = PAIR(min_BOOL), [REDUCE_MAX] = PAIR(max_UINT8)},
    }};

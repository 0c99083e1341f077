// Batched matrix products of integers and complex numbers, as loops for the compiler to vectorise.
#include "kernels/gemm_plain.h"

#include "kernels/simd.h"

// With this many rows to each load of B, the multiplier is the limit and not the L2 cache.
enum { BAND_ROWS = 8 };

typedef struct Product Product;

// Adds to one row of C. The offsets count elements.
typedef void RowLoop(const Product *product, size_t a_offset, size_t b_offset, size_t c_offset);

struct Product {
  const GemmShape *shape;
  const bool *conjugates;
  const void *a;
  const void *b;
  void *c;
  RowLoop *row_loop;
  RowLoop *band_loop; // Writes BAND_ROWS rows, which are at least a vector wide. May be NULL.
};

// Unsigned arithmetic gives the bits that signed arithmetic would wrap around to. The factor 1U
// keeps 16-bit numbers from being promoted to a signed type.
#define DEFINE_INTEGER_ROW(name, Type)                                                             \
  static void name(const Product *product, size_t a_offset, size_t b_offset, size_t c_offset) {    \
    const GemmShape shape = *product->shape;                                                       \
    __typeof__(Type) *restrict c = (Type *)product->c + c_offset;                                  \
    for (size_t step = 0; step < shape.depth; step++) {                                            \
      Type a = ((const Type *)product->a)[a_offset + step * shape.a_depth_stride];                 \
      const Type *b = (const Type *)product->b + b_offset + step * shape.b_depth_stride;           \
      for (size_t column = 0; column < shape.columns; column++) {                                  \
        c[column] += 1U * a * b[column];                                                           \
      }                                                                                            \
    }                                                                                              \
  }

// The last vector of a row steps back to fit.
#define DEFINE_INTEGER_BAND(name, Type)                                                            \
  static void name(const Product *product, size_t a_offset, size_t b_offset, size_t c_offset) {    \
    typedef Type Lanes __attribute__((vector_size(SIMD_BYTES)));                                   \
    const GemmShape shape = *product->shape;                                                       \
    const size_t lanes = SIMD_BYTES / sizeof(Type);                                                \
    for (size_t next = 0; next < shape.columns; next += lanes) {                                   \
      size_t column = MIN(next, shape.columns - lanes);                                            \
      Lanes sums[BAND_ROWS] = {0};                                                                 \
      for (size_t step = 0; step < shape.depth; step++) {                                          \
        const Type *a = (const Type *)product->a + a_offset + step * shape.a_depth_stride;         \
        Lanes b;                                                                                   \
        memcpy(&b, (const Type *)product->b + b_offset + step * shape.b_depth_stride + column,     \
               sizeof b);                                                                          \
        UNROLLED for (size_t row = 0; row < BAND_ROWS; row++) {                                    \
          sums[row] += b * a[row * shape.a_row_stride];                                            \
        }                                                                                          \
      }                                                                                            \
      UNROLLED for (size_t row = 0; row < BAND_ROWS; row++) {                                      \
        Lanes sum = sums[row];                                                                     \
        memcpy((Type *)product->c + c_offset + row * shape.c_row_stride + column, &sum,            \
               sizeof sum);                                                                        \
      }                                                                                            \
    }                                                                                              \
  }

#define DEFINE_COMPLEX_ROW(name, Part)                                                             \
  static void name(const Product *product, size_t a_offset, size_t b_offset, size_t c_offset) {    \
    const GemmShape shape = *product->shape;                                                       \
    Part a_sign = product->conjugates[0] ? -1 : 1;                                                 \
    Part b_sign = product->conjugates[1] ? -1 : 1;                                                 \
    __typeof__(Part) *restrict c = (Part *)product->c + 2 * c_offset;                              \
    for (size_t step = 0; step < shape.depth; step++) {                                            \
      const Part *a = (const Part *)product->a + 2 * (a_offset + step * shape.a_depth_stride);     \
      const Part *b = (const Part *)product->b + 2 * (b_offset + step * shape.b_depth_stride);     \
      Part real = a[0];                                                                            \
      Part imaginary = a_sign * a[1];                                                              \
      for (size_t column = 0; column < shape.columns; column++) {                                  \
        Part b_real = b[2 * column];                                                               \
        Part b_imaginary = b_sign * b[2 * column + 1];                                             \
        c[2 * column] += real * b_real - imaginary * b_imaginary;                                  \
        c[2 * column + 1] += real * b_imaginary + imaginary * b_real;                              \
      }                                                                                            \
    }                                                                                              \
  }

DEFINE_INTEGER_ROW(add_int16_row, uint16_t)
DEFINE_INTEGER_ROW(add_int32_row, uint32_t)
DEFINE_INTEGER_ROW(add_int64_row, uint64_t)
DEFINE_INTEGER_BAND(write_int32_band, uint32_t)
DEFINE_INTEGER_BAND(write_int64_band, uint64_t)
DEFINE_COMPLEX_ROW(add_complex64_row, float)
DEFINE_COMPLEX_ROW(add_complex128_row, double)

static RowLoop *const ROW_LOOPS[DTYPE_COUNT] = {
    [DTYPE_INT16] = add_int16_row,           [DTYPE_INT32] = add_int32_row,
    [DTYPE_INT64] = add_int64_row,           [DTYPE_COMPLEX64] = add_complex64_row,
    [DTYPE_COMPLEX128] = add_complex128_row,
};

static RowLoop *const BAND_LOOPS[DTYPE_COUNT] = {
    [DTYPE_INT32] = write_int32_band,
    [DTYPE_INT64] = write_int64_band,
};

// The rows are counted through the whole batch.
static void multiply_rows(void *context, size_t begin, size_t end, int worker) {
  (void)worker;
  const Product *product = context;
  const GemmShape *shape = product->shape;
  size_t element_size = dtype_size(shape->dtype);
  for (size_t index = begin; index < end;) {
    size_t a_offset = index % shape->rows * shape->a_row_stride;
    size_t b_offset = 0;
    size_t c_offset = index % shape->rows * shape->c_row_stride;
    size_t matrix = index / shape->rows;
    for (int axis = shape->batch_rank - 1; axis >= 0; axis--) {
      const GemmBatchAxis *batch = &shape->batch[axis];
      a_offset += matrix % batch->count * batch->a_stride;
      b_offset += matrix % batch->count * batch->b_stride;
      c_offset += matrix % batch->count * batch->c_stride;
      matrix /= batch->count;
    }
    if (product->band_loop && MIN(end - index, shape->rows - index % shape->rows) >= BAND_ROWS) {
      product->band_loop(product, a_offset, b_offset, c_offset);
      index += BAND_ROWS;
    } else {
      memset((char *)product->c + c_offset * element_size, 0, shape->columns * element_size);
      product->row_loop(product, a_offset, b_offset, c_offset);
      index++;
    }
  }
}

static void multiply(const GemmShape *shape, const bool conjugates[2], ThreadPool *threads,
                     const void *a, const void *b, void *c) {
  bool is_wide = shape->columns * dtype_size(shape->dtype) >= SIMD_BYTES;
  Product product = {shape,
                     conjugates,
                     a,
                     b,
                     c,
                     ROW_LOOPS[shape->dtype],
                     is_wide ? BAND_LOOPS[shape->dtype] : NULL};
  size_t rows = shape->rows;
  for (int axis = 0; axis < shape->batch_rank; axis++) {
    rows *= shape->batch[axis].count;
  }
  double row_nanoseconds = 0.1 * (double)shape->columns * (double)shape->depth;
  parallel_for_ranges(threads, rows, row_nanoseconds, multiply_rows, &product);
}

const PlainGemm SIMD_NAME(plain_gemm) = {multiply};

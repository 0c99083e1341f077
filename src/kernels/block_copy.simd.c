// The two innermost loops of a strided copy: runs, fills, reversals and transposes.
#include "kernels/block_copy.h"

#include "kernels/copy_bytes_simd.h"

enum {
  // A strip of this many columns of a transpose keeps its source lines in the L1 cache.
  STRIP_COLUMNS = 64,
  // Below this many columns, the rows make the better inner loop.
  FEWEST_INNER_COLUMNS = 8,
};

// Runs of any size, with any strides.

static ALWAYS_INLINE void copy_runs(char *target, const char *source, CopyAxis outer,
                                    CopyAxis inner, size_t size) {
  for (int64_t i = 0; i < outer.count; i++) {
    char *to = target + i * outer.target_stride;
    const char *from = source + i * outer.source_stride;
    for (int64_t j = 0; j < inner.count; j++) {
      copy_bytes(to + j * inner.target_stride, from + j * inner.source_stride, size);
    }
  }
}

static void copy_any_runs(char *target, const char *source, const CopyAxis *rows,
                          const CopyAxis *columns, size_t run_size) {
  copy_runs(target, source, *rows, *columns, run_size);
}

static void copy_one_run(char *target, const char *source, const CopyAxis *rows,
                         const CopyAxis *columns, size_t run_size) {
  (void)rows;
  (void)columns;
  copy_bytes(target, source, run_size);
}

// Single words, whose size is a constant once these functions are inlined.

static ALWAYS_INLINE void copy_words(char *restrict target, const char *restrict source,
                                     CopyAxis outer, CopyAxis inner, int64_t size) {
  for (int64_t i = 0; i < outer.count; i++) {
    char *to = target + i * outer.target_stride;
    const char *from = source + i * outer.source_stride;
    for (int64_t j = 0; j < inner.count; j++) {
      memcpy(to + j * inner.target_stride, from + j * inner.source_stride, (size_t)size);
    }
  }
}

static ALWAYS_INLINE void scatter_words(char *target, const char *source, CopyAxis rows,
                                        CopyAxis columns, int64_t size) {
  bool is_narrow = columns.count < FEWEST_INNER_COLUMNS && rows.count > columns.count;
  CopyAxis outer = is_narrow ? columns : rows;
  CopyAxis inner = is_narrow ? rows : columns;
  int64_t strip = is_narrow || rows.source_stride == size ? STRIP_COLUMNS : inner.count;
  for (int64_t start = 0; start < inner.count; start += strip) {
    CopyAxis part = {MIN(strip, inner.count - start), inner.target_stride, inner.source_stride};
    copy_words(target + start * inner.target_stride, source + start * inner.source_stride, outer,
               part, size);
  }
}

// With constant strides, the compiler vectorises these.
static ALWAYS_INLINE void fill_words(char *target, const char *source, CopyAxis rows,
                                     CopyAxis columns, int64_t size) {
  copy_words(target, source, rows, (CopyAxis){columns.count, size, 0}, size);
}

static ALWAYS_INLINE void reverse_words(char *target, const char *source, CopyAxis rows,
                                        CopyAxis columns, int64_t size) {
  copy_words(target, source, rows, (CopyAxis){columns.count, size, -size}, size);
}

// One of a few interleaved channels, such as a colour or a coordinate.
static void pick_channel_4(char *target, const char *source, const CopyAxis *rows,
                           const CopyAxis *columns, size_t run_size) {
  (void)run_size;
  if (columns->source_stride == 8) {
    copy_words(target, source, *rows, (CopyAxis){columns->count, 4, 8}, 4);
  } else if (columns->source_stride == 12) {
    copy_words(target, source, *rows, (CopyAxis){columns->count, 4, 12}, 4);
  } else {
    copy_words(target, source, *rows, (CopyAxis){columns->count, 4, 16}, 4);
  }
}

// Transposes, in squares that fit the registers.

// Interleaving the first half of the vectors with the second, once for each bit of the lane
// count, transposes them. `LOW` lists the lanes that interleave the low halves of two vectors.
#define DEFINE_SQUARE(name, Word, lanes, LOW)                                                      \
  static ALWAYS_INLINE void name(char *target, int64_t target_stride, const char *source,          \
                                 int64_t source_stride) {                                          \
    typedef Word Line __attribute__((vector_size((lanes) * sizeof(Word))));                        \
    Line lines[lanes];                                                                             \
    UNROLLED for (int64_t i = 0; i < (lanes); i++) {                                               \
      Line line;                                                                                   \
      memcpy(&line, source + i * source_stride, sizeof line);                                      \
      lines[i] = line;                                                                             \
    }                                                                                              \
    UNROLLED for (int round = 0; round < __builtin_ctz(lanes); round++) {                          \
      Line mixed[lanes];                                                                           \
      UNROLLED for (int64_t i = 0; i < (lanes) / 2; i++) {                                         \
        Line a = lines[i];                                                                         \
        Line b = lines[i + (lanes) / 2];                                                           \
        mixed[2 * i] = __builtin_shufflevector(a, b, LOW(0, lanes));                               \
        mixed[2 * i + 1] = __builtin_shufflevector(a, b, LOW((lanes) / 2, lanes));                 \
      }                                                                                            \
      UNROLLED for (int i = 0; i < (lanes); i++) {                                                 \
        lines[i] = mixed[i];                                                                       \
      }                                                                                            \
    }                                                                                              \
    UNROLLED for (int64_t i = 0; i < (lanes); i++) {                                               \
      Line line = lines[i];                                                                        \
      memcpy(target + i * target_stride, &line, sizeof line);                                      \
    }                                                                                              \
  }

#define INTERLEAVE_2(first, lanes) (first), (first) + (lanes)
#define INTERLEAVE_4(first, lanes) INTERLEAVE_2(first, lanes), INTERLEAVE_2((first) + 1, lanes)
#define INTERLEAVE_8(first, lanes) INTERLEAVE_4(first, lanes), INTERLEAVE_4((first) + 2, lanes)
#define INTERLEAVE_16(first, lanes) INTERLEAVE_8(first, lanes), INTERLEAVE_8((first) + 4, lanes)

DEFINE_SQUARE(transpose_square_1, uint8_t, 16, INTERLEAVE_16)
DEFINE_SQUARE(transpose_square_2, uint16_t, 8, INTERLEAVE_8)
DEFINE_SQUARE(transpose_square_4, uint32_t, 4, INTERLEAVE_4)
DEFINE_SQUARE(transpose_square_8, uint64_t, 2, INTERLEAVE_2)

typedef void SquareTranspose(char *target, int64_t target_stride, const char *source,
                             int64_t source_stride);

// The last square of a row or column steps back to fit, and writes some elements again.
static ALWAYS_INLINE void transpose_words(char *target, const char *source, CopyAxis rows,
                                          CopyAxis columns, int64_t size, int64_t side,
                                          SquareTranspose *transpose_square) {
  for (int64_t strip = 0; strip < columns.count; strip += STRIP_COLUMNS) {
    int64_t strip_end = MIN(strip + STRIP_COLUMNS, columns.count);
    for (int64_t next_row = 0; next_row < rows.count; next_row += side) {
      int64_t row = MIN(next_row, rows.count - side);
      for (int64_t next_column = strip; next_column < strip_end; next_column += side) {
        int64_t column = MIN(next_column, columns.count - side);
        transpose_square(target + row * rows.target_stride + column * size, rows.target_stride,
                         source + column * columns.source_stride + row * size,
                         columns.source_stride);
      }
    }
  }
}

#define DEFINE_WORD_COPY(pattern, size)                                                            \
  static void pattern##_##size(char *target, const char *source, const CopyAxis *rows,             \
                               const CopyAxis *columns, size_t run_size) {                         \
    (void)run_size;                                                                                \
    pattern##_words(target, source, *rows, *columns, size);                                        \
  }

// Blocks that are smaller than the square go to `smaller`.
#define DEFINE_TRANSPOSE(name, size, side, square, smaller)                                        \
  static void name(char *target, const char *source, const CopyAxis *rows,                         \
                   const CopyAxis *columns, size_t run_size) {                                     \
    if (rows->count < (side) || columns->count < (side)) {                                         \
      smaller(target, source, rows, columns, run_size);                                            \
    } else {                                                                                       \
      transpose_words(target, source, *rows, *columns, size, side, square);                        \
    }                                                                                              \
  }

#define DEFINE_WORD_COPIES(size)                                                                   \
  DEFINE_WORD_COPY(scatter, size)                                                                  \
  DEFINE_WORD_COPY(fill, size)                                                                     \
  DEFINE_WORD_COPY(reverse, size)                                                                  \
  DEFINE_TRANSPOSE(transpose_##size, size, 16 / (size), transpose_square_##size, scatter_##size)

DEFINE_WORD_COPIES(1)
DEFINE_WORD_COPIES(2)
DEFINE_WORD_COPIES(4)
DEFINE_WORD_COPIES(8)

// AVX-512 interleaves whole vectors in one instruction, and each is a whole cache line.
#if SIMD_BYTES == 64
DEFINE_SQUARE(transpose_wide_square_4, uint32_t, 16, INTERLEAVE_16)
DEFINE_TRANSPOSE(transpose_wide_4, 4, 16, transpose_wide_square_4, transpose_4)
#else
#define transpose_wide_4 transpose_4
#endif

typedef struct WordCopies {
  BlockCopy *scatter;
  BlockCopy *fill;
  BlockCopy *reverse;
  BlockCopy *transpose;
} WordCopies;

static BlockCopy *choose(const CopyAxis *rows, const CopyAxis *columns, size_t run_size) {
  static const WordCopies by_size[] = {
      [1] = {scatter_1, fill_1, reverse_1, transpose_1},
      [2] = {scatter_2, fill_2, reverse_2, transpose_2},
      [4] = {scatter_4, fill_4, reverse_4, transpose_wide_4},
      [8] = {scatter_8, fill_8, reverse_8, transpose_8},
  };
  if (columns->count == 1) {
    return copy_one_run;
  }
  if (run_size >= COUNT_OF(by_size) || !by_size[run_size].scatter) {
    return copy_any_runs;
  }
  const WordCopies *copies = &by_size[run_size];
  int64_t size = (int64_t)run_size;
  if (columns->target_stride != size) {
    return copies->scatter;
  }
  if (columns->count >= FEWEST_INNER_COLUMNS && columns->source_stride == 0) {
    return copies->fill;
  }
  if (columns->count >= FEWEST_INNER_COLUMNS && columns->source_stride == -size) {
    return copies->reverse;
  }
  if (rows->source_stride == size) {
    return copies->transpose;
  }
  int64_t stride = columns->source_stride;
  bool is_channel = size == 4 && (stride == 8 || stride == 12 || stride == 16);
  return is_channel && columns->count > FLOAT_LANES ? pick_channel_4 : copies->scatter;
}

const BlockCopies SIMD_NAME(block_copies) = {choose};

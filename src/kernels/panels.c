// Packing a matrix into panels.
#include "kernels/panels.h"

#include <string.h>

#include "kernels/block_copy.h"

enum {
  // Few enough rows for the hardware to prefetch each as a stream while the panels take turns.
  ROWS_PER_PIECE = 16,
  // A transposed source is read along its columns instead.
  ROWS_PER_TRANSPOSED_PIECE = 1024,
  // What one core packs into memory that it has touched before.
  BYTES_PER_NANOSECOND = 20,
};

Panels panels_for(DType dtype, size_t depth, size_t columns) {
  const GemmTiles *tiles = gemm_tiles_for(dtype);
  size_t vectors = MAX(DIVIDE_UP(columns, tiles->lanes), 1);
  size_t count = DIVIDE_UP(vectors, tiles->panel_vectors);
  return (Panels){tiles, depth, columns, count, DIVIDE_UP(vectors, count) * tiles->lanes};
}

void matrix_view_copy(MatrixView source, size_t rows, size_t columns, size_t element_size,
                      void *target, size_t target_stride) {
  int64_t size = (int64_t)element_size;
  CopyAxis down = {(int64_t)rows, (int64_t)target_stride * size, (int64_t)source.row_stride * size};
  CopyAxis across = {(int64_t)columns, size, (int64_t)source.column_stride * size};
  size_t run_size = element_size;
  if (source.column_stride == 1 || columns == 1) {
    run_size *= columns;
    across = down;
    down = (CopyAxis){.count = 1};
  }
  BlockCopy *copy = SIMD_SELECT(block_copies)->choose(&down, &across, run_size);
  copy(target, source.data, &down, &across, run_size);
}

void panels_pack_block(const Panels *panels, size_t panel, MatrixView source, size_t rows,
                       void *target) {
  size_t size = panels->tiles->element_size;
  size_t columns = panels_columns(panels, panel);
  size_t stride = panels_stride(panels, panel);
  if (columns < stride) {
    memset(target, 0, rows * stride * size);
  }
  source = matrix_view_from(source, 0, panel * panels->width, size);
  matrix_view_copy(source, rows, columns, size, target, stride);
}

typedef struct Packing {
  const Panels *panels;
  MatrixView source;
  size_t first_row;
  size_t rows;
  size_t piece_rows;
  char *packed;
} Packing;

static void pack_pieces(void *context, size_t begin, size_t end, int worker) {
  (void)worker;
  const Packing *packing = context;
  const Panels *panels = packing->panels;
  for (size_t piece = begin; piece < end; piece++) {
    size_t panel = piece % panels->count;
    size_t row = piece / panels->count * packing->piece_rows;
    MatrixView source = matrix_view_from(packing->source, row, 0, panels->tiles->element_size);
    panels_pack_block(panels, panel, source, MIN(packing->piece_rows, packing->rows - row),
                      packing->packed +
                          panels_byte_offset(panels, panel, packing->first_row + row));
  }
}

void panels_pack(const Panels *panels, MatrixView source, size_t first_row, size_t rows,
                 ThreadPool *threads, void *packed) {
  if (rows == 0 || panels->columns == 0) {
    return;
  }
  size_t piece_rows =
      MIN(rows, source.column_stride == 1 ? ROWS_PER_PIECE : ROWS_PER_TRANSPOSED_PIECE);
  Packing packing = {panels, source, first_row, rows, piece_rows, packed};
  size_t piece_size = piece_rows * panels->width * panels->tiles->element_size;
  parallel_for_ranges(threads, DIVIDE_UP(rows, piece_rows) * panels->count,
                      (double)piece_size / BYTES_PER_NANOSECOND, pack_pieces, &packing);
}

void panels_unpack(const Panels *panels, const void *packed, MatrixView target) {
  size_t size = panels->tiles->element_size;
  size_t piece_rows = target.column_stride == 1 ? ROWS_PER_PIECE : ROWS_PER_TRANSPOSED_PIECE;
  for (size_t row = 0; row < panels->depth; row += piece_rows) {
    size_t rows = MIN(piece_rows, panels->depth - row);
    for (size_t panel = 0; panel < panels->count; panel++) {
      const char *block = (const char *)packed + panels_byte_offset(panels, panel, row);
      size_t stride = panels_stride(panels, panel);
      size_t columns = panels_columns(panels, panel);
      void *corner = (void *)matrix_view_from(target, row, panel * panels->width, size).data;
      if (target.column_stride == 1) {
        matrix_view_copy((MatrixView){block, stride, 1}, rows, columns, size, corner,
                         target.row_stride);
      } else {
        matrix_view_copy((MatrixView){block, 1, stride}, columns, rows, size, corner,
                         target.column_stride);
      }
    }
  }
}

bool panels_look_finite(const Panels *panels, const void *packed) {
  size_t count = panels_byte_size(panels) / panels->tiles->element_size;
  union {
    float float32;
    double float64;
  } square;
  panels->tiles->dot(packed, packed, 0, 1, count, &square, 1);
  return panels->tiles->element_size == sizeof(float) ? isfinite(square.float32)
                                                      : isfinite(square.float64);
}

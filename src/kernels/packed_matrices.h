// The right-hand sides of matrix products, rearranged once in the order that the kernels read them.
//
// The layout depends on the instruction set, but not on the left-hand side or the thread count.
#pragma once

#include "async/thread_pool.h"
#include "base/object.h"
#include "tensor/dtype.h"

// Where `count` float32 or float64 matrices of `depth` by `columns` lie. Strides count elements.
typedef struct MatrixLayout {
  DType dtype;
  size_t count;
  size_t depth;
  size_t columns;
  size_t matrix_stride;
  size_t depth_stride;
  size_t column_stride;
} MatrixLayout;

typedef enum Finiteness { FINITENESS_UNKNOWN, FINITENESS_SURE, FINITENESS_IN_DOUBT } Finiteness;

typedef struct PackedMatrices {
  Object object;
  DType dtype;
  size_t count;
  size_t depth;
  size_t columns;
  void *data;
  size_t byte_size;
  // For thin products.
  Balance balance;
  _Atomic Finiteness finiteness;
} PackedMatrices;

extern const ObjectClass packed_matrices_class;

// Makes a packed copy, which the caller releases as an Object.
Status packed_matrices_new(const MatrixLayout *layout, const void *source, ThreadPool *threads,
                           PackedMatrices **packed);

// Writes the matrices back to where `layout` says they came from. They are stored as Panels, and
// end where the packed data does.
void packed_matrices_unpack(const PackedMatrices *packed, const MatrixLayout *layout, void *source);

// The rest is for the kernels.

// A matrix with so few columns would leave most lanes of a register tile idle. It is stored column
// after column, for dot products, and any other as Panels.
static inline bool packed_matrix_is_narrow(size_t depth, size_t columns) {
  return columns <= 4 && depth >= 32 * columns;
}

size_t packed_matrix_byte_size(DType dtype, size_t depth, size_t columns);

// Packs the first matrix of a layout into that many bytes.
void packed_matrix_fill(const MatrixLayout *layout, const void *source, ThreadPool *threads,
                        void *target);

// Room for weights in a layout of the caller's, such as a convolution's filter. It holds no
// matrices, and the data is left for the caller to fill.
Status packed_matrices_allocate(DType dtype, size_t byte_size, ThreadPool *threads,
                                PackedMatrices **packed);

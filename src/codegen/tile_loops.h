// The precompiled loops that the tile evaluator strings together.
#pragma once

#include "codegen/kernel_ir.h"
#include "kernels/dispatch.h"

// Like a MathKernel, it may write over an operand whose elements have the size of the result's.
typedef MathKernel TileLoop;

// Two or three primitives in one loop. The numbers continue those of Primitive.
typedef enum PrimitivePair {
  PAIR_MULTIPLY_ADD = PRIMITIVE_COUNT, // x * y + z
  PAIR_MULTIPLY_SUBTRACT,              // x * y - z
  PAIR_SUBTRACT_PRODUCT,               // z - x * y
  PAIR_MULTIPLY_MULTIPLY,              // x * y * z
  PAIR_ADD_MULTIPLY,                   // (x + y) * z
  PAIR_SUBTRACT_MULTIPLY,              // (x - y) * z
  PAIR_ADD_ADD,                        // x + y + z
  PAIR_ADD_DIVIDE,                     // (x + y) / z
  PAIR_SUBTRACT_DIVIDE,                // (x - y) / z
  PAIR_MULTIPLY_DIVIDE,                // x * y / z
  PAIR_MASK,                           // x * (y < z)
  PAIR_CLAMP,                          // min(max(x, y), z)
  PAIR_SQUARED_DIFFERENCE,             // (x - y) * (x - y)
  PAIR_SCALED_ROOT,                    // sqrt(x) * y
  PAIR_FUNCTION_FORM,                  // A function with a MathForm
  PAIR_DOT,                            // The sum of each row of x * y
  LOOP_OPERATION_COUNT,
} PrimitivePair;

// Which of a loop's last two operands point to one number that stands for all.
enum { SCALAR_LAST = 1, SCALAR_BEFORE_LAST = 2, SCALAR_VARIANT_COUNT = 4 };

// Writes `rows` runs of `columns` elements of `size` bytes, one after the other. Each run comes
// from `source + row_offsets[row]`, and either repeats the element there or copies those from there
// on. It may overrun the end of `target` by MEMORY_ALIGNMENT bytes.
typedef void TileExpansion(char *target, const char *source, const uint32_t *row_offsets,
                           size_t rows, size_t columns, size_t size);

typedef struct TileLoops {
  // The loop for a primitive or a pair on operands of `dtype`, or NULL. Only the most used loops
  // have variants with scalars.
  TileLoop *(*find)(int operation, DType dtype, int scalars);
  TileLoop *(*find_cast)(DType source, DType target);
  TileExpansion *repeat_elements;
  TileExpansion *copy_rows;
} TileLoops;

SIMD_DECLARE(TileLoops, tile_loops);

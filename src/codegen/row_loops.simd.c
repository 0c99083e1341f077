// The loops that go through a tile row by row.
#include "codegen/row_loops.h"

#include "kernels/simd.h"

// Doubles travel as pairs of floats, since loads and stores do not look at the bits.
typedef struct RowFormula {
  Floats (*compute)(Floats x, Floats y, Floats z);
  size_t element_size;
  int operand_count;
  int scalars;
} RowFormula;

static ALWAYS_INLINE Floats repeat(const char *element, size_t size) {
  if (size == sizeof(float)) {
    return floats_splat(*(const float *)element);
  }
  return (Floats)(*(const double *)element - (Doubles){0});
}

static ALWAYS_INLINE Floats compute_at(RowFormula formula, const RowOperand *rows,
                                       const Floats *scalars, size_t offset) {
  Floats operands[KERNEL_MAX_OPERANDS] = {{0}};
  UNROLLED
  for (int i = 0; i < formula.operand_count; i++) {
    operands[i] = formula.scalars >> i & 1 ? scalars[i]
                                           : floats_load((const float *)(rows[i].start + offset));
  }
  return formula.compute(operands[0], operands[1], operands[2]);
}

// A row's last vector may overlap the one before it. It is computed first, while an operand that
// the results replace is still whole.
static ALWAYS_INLINE void map_rows(RowFormula formula, char *results, const RowOperand *operands,
                                   size_t row_count, size_t columns) {
  size_t row_bytes = columns * formula.element_size;
  size_t last = row_bytes - SIMD_BYTES;
  RowOperand rows[KERNEL_MAX_OPERANDS] = {operands[0], operands[1], operands[2]};
  for (size_t row = 0; row < row_count; row++, results += row_bytes) {
    Floats scalars[KERNEL_MAX_OPERANDS] = {{0}};
    UNROLLED
    for (int i = 0; i < formula.operand_count; i++) {
      if (formula.scalars >> i & 1) {
        scalars[i] = repeat(rows[i].start, formula.element_size);
      }
    }
    Floats ending = compute_at(formula, rows, scalars, last);
    for (size_t offset = 0; offset < last; offset += SIMD_BYTES) {
      floats_store((float *)(results + offset), compute_at(formula, rows, scalars, offset));
    }
    floats_store((float *)(results + last), ending);
    UNROLLED
    for (int i = 0; i < formula.operand_count; i++) {
      rows[i].start += rows[i].stride;
    }
  }
}

#define VARIANT(name, Vector, count, scalars)                                                      \
  static void name##_##Vector##_##scalars(void *results, const RowOperand *operands, size_t rows,  \
                                          size_t columns) {                                        \
    RowFormula formula = {name##_##Vector, sizeof((Vector){0}[0]), count, scalars};                \
    map_rows(formula, results, operands, rows, columns);                                           \
  }
#define VARIANTS_2(X, ...) X(__VA_ARGS__, 0) X(__VA_ARGS__, 1) X(__VA_ARGS__, 2)
#define VARIANTS_3(X, ...)                                                                         \
  VARIANTS_2(X, __VA_ARGS__) X(__VA_ARGS__, 3) X(__VA_ARGS__, 4) X(__VA_ARGS__, 5) X(__VA_ARGS__, 6)

#define DEFINE_LOOPS(Vector, operation, name, count, expression)                                   \
  static ALWAYS_INLINE Floats name##_##Vector(Floats x_bits, Floats y_bits, Floats z_bits) {       \
    Vector x = (Vector)x_bits;                                                                     \
    Vector y = (Vector)y_bits;                                                                     \
    Vector z = (Vector)z_bits;                                                                     \
    (void)z;                                                                                       \
    return (Floats)(expression);                                                                   \
  }                                                                                                \
  VARIANTS_##count(VARIANT, name, Vector, count)

#define OPERATIONS(X, Vector)                                                                      \
  X(Vector, PRIMITIVE_ADD, add, 2, x + y)                                                          \
  X(Vector, PRIMITIVE_SUBTRACT, subtract, 2, x - y)                                                \
  X(Vector, PRIMITIVE_MULTIPLY, multiply, 2, x *y)                                                 \
  X(Vector, PRIMITIVE_DIVIDE, divide, 2, x / y)                                                    \
  X(Vector, PAIR_SQUARED_DIFFERENCE, squared_difference, 2, (x - y) * (x - y))                     \
  X(Vector, PAIR_MULTIPLY_ADD, multiply_add, 3, x *y + z)                                          \
  X(Vector, PAIR_MULTIPLY_SUBTRACT, multiply_subtract, 3, x *y - z)                                \
  X(Vector, PAIR_SUBTRACT_PRODUCT, subtract_product, 3, z - x * y)                                 \
  X(Vector, PAIR_MULTIPLY_MULTIPLY, multiply_multiply, 3, x *y *z)                                 \
  X(Vector, PAIR_ADD_MULTIPLY, add_multiply, 3, (x + y) * z)                                       \
  X(Vector, PAIR_SUBTRACT_MULTIPLY, subtract_multiply, 3, (x - y) * z)                             \
  X(Vector, PAIR_ADD_ADD, add_add, 3, x + y + z)                                                   \
  X(Vector, PAIR_ADD_DIVIDE, add_divide, 3, (x + y) / z)                                           \
  X(Vector, PAIR_SUBTRACT_DIVIDE, subtract_divide, 3, (x - y) / z)                                 \
  X(Vector, PAIR_MULTIPLY_DIVIDE, multiply_divide, 3, x *y / z)

OPERATIONS(DEFINE_LOOPS, Floats)
OPERATIONS(DEFINE_LOOPS, Doubles)

#define VARIANT_NAME(name, Vector, scalars) name##_##Vector##_##scalars,
#define ENTRY(Vector, operation, name, count, expression)                                          \
  [operation] = {VARIANTS_##count(VARIANT_NAME, name, Vector)},

static RowLoop *find(int operation, DType dtype, int scalars, size_t columns) {
  typedef RowLoop *const Table[LOOP_OPERATION_COUNT][1 << KERNEL_MAX_OPERANDS];
  static Table float32_loops = {OPERATIONS(ENTRY, Floats)};
  static Table float64_loops = {OPERATIONS(ENTRY, Doubles)};
  if (dtype == DTYPE_FLOAT32 && columns >= FLOAT_LANES) {
    return float32_loops[operation][scalars];
  }
  return dtype == DTYPE_FLOAT64 && columns >= DOUBLE_LANES ? float64_loops[operation][scalars]
                                                           : NULL;
}

const RowLoops SIMD_NAME(row_loops) = {find};

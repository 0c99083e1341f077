// The loops of the tile evaluator, as plain C for the compiler to vectorise.
#include "codegen/tile_loops.h"

#include <math.h>

#include "kernels/simd.h"
#include "tensor/half.h"

// A result is either apart from an operand or in exactly its place. Unrolling, which Clang does
// unasked, takes 5% off a long chain.
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 4")
#endif

#define UNUSED __attribute__((unused))

// Sets each result to an expression of x, y and z. A step of 0 makes that operand a scalar.
#define LOOP(name, Result, X, Y, expression, x_step, y_step, z_step)                               \
  static void name(void *results, const void *xs, const void *ys, const void *zs, size_t count) {  \
    const X first_x = x_step ? 0 : *(const X *)xs;                                                 \
    const Y first_y = y_step ? 0 : *(const Y *)ys;                                                 \
    const Y first_z = z_step ? 0 : *(const Y *)zs;                                                 \
    INDEPENDENT for (size_t i = 0; i < count; i++) {                                               \
      const X x = x_step ? ((const X *)xs)[i] : first_x;                                           \
      const Y y = y_step ? ((const Y *)ys)[i] : first_y;                                           \
      const Y z = z_step ? ((const Y *)zs)[i] : first_z;                                           \
      ((Result *)results)[i] = (Result)(expression);                                               \
    }                                                                                              \
  }

#define BINARY_LOOP(name, Result, T, expression, x_step, y_step)                                   \
  static void name(void *results, const void *xs, const void *ys, UNUSED const void *zs,           \
                   size_t count) {                                                                 \
    const T first_x = x_step ? 0 : *(const T *)xs;                                                 \
    const T first_y = y_step ? 0 : *(const T *)ys;                                                 \
    INDEPENDENT for (size_t i = 0; i < count; i++) {                                               \
      const T x = x_step ? ((const T *)xs)[i] : first_x;                                           \
      const T y = y_step ? ((const T *)ys)[i] : first_y;                                           \
      ((Result *)results)[i] = (Result)(expression);                                               \
    }                                                                                              \
  }

#define UNARY_AT(name, Result, T, index, expression)                                               \
  static void name(void *results, const void *xs, UNUSED const void *ys, UNUSED const void *zs,    \
                   size_t count) {                                                                 \
    INDEPENDENT for (size_t i = 0; i < count; i++) {                                               \
      const T x = ((const T *)xs)[index];                                                          \
      ((Result *)results)[i] = (Result)(expression);                                               \
    }                                                                                              \
  }

#define UNARY(name, Result, T, expression) UNARY_AT(name, Result, T, i, expression)
#define BINARY(name, Result, T, expression) BINARY_LOOP(name, Result, T, expression, 1, 1)

#define BINARY_WITH_SCALARS(name, T, expression)                                                   \
  BINARY(name, T, T, expression)                                                                   \
  BINARY_LOOP(name##_1, T, T, expression, 1, 0)                                                    \
  BINARY_LOOP(name##_2, T, T, expression, 0, 1)
#define BINARY_VARIANTS(name)                                                                      \
  { name, name##_1, name##_2 }

#define PAIR(name, T, expression)                                                                  \
  LOOP(name, T, T, T, expression, 1, 1, 1)                                                         \
  LOOP(name##_1, T, T, T, expression, 1, 1, 0)                                                     \
  LOOP(name##_2, T, T, T, expression, 1, 0, 1)                                                     \
  LOOP(name##_3, T, T, T, expression, 1, 0, 0)
#define PAIR_VARIANTS(name)                                                                        \
  { name, name##_1, name##_2, name##_3 }

// What depends on the size of the elements alone.
#define BITS_LOOPS(bits, T)                                                                        \
  BINARY(and_##bits, T, T, x &y)                                                                   \
  BINARY(or_##bits, T, T, x | y)                                                                   \
  BINARY(xor_##bits, T, T, x ^ y)                                                                  \
  LOOP(select_##bits, T, uint8_t, T, x ? y : z, 1, 1, 1)
#define BITS_ENTRIES(bits)                                                                         \
  [PRIMITIVE_AND] = {and_##bits}, [PRIMITIVE_OR] = {or_##bits}, [PRIMITIVE_XOR] = {xor_##bits},    \
  [PRIMITIVE_SELECT] = {select_##bits}

BITS_LOOPS(8, uint8_t)
BITS_LOOPS(32, uint32_t)
BITS_LOOPS(64, uint64_t)
BINARY(equal_8, uint8_t, uint8_t, !x == !y)

#define FLOAT_LOOPS(T, suffix)                                                                     \
  static ALWAYS_INLINE T smaller_##T(T x, T y) {                                                   \
    T chosen = y < x ? y : x;                                                                      \
    return y != y ? y : chosen;                                                                    \
  }                                                                                                \
  static ALWAYS_INLINE T larger_##T(T x, T y) {                                                    \
    T chosen = y > x ? y : x;                                                                      \
    return y != y ? y : chosen;                                                                    \
  }                                                                                                \
  BINARY_WITH_SCALARS(add_##T, T, x + y)                                                           \
  BINARY_WITH_SCALARS(subtract_##T, T, x - y)                                                      \
  BINARY_WITH_SCALARS(multiply_##T, T, x *y)                                                       \
  BINARY_WITH_SCALARS(divide_##T, T, x / y)                                                        \
  BINARY_WITH_SCALARS(minimum_##T, T, smaller_##T(x, y))                                           \
  BINARY_WITH_SCALARS(maximum_##T, T, larger_##T(x, y))                                            \
  BINARY_WITH_SCALARS(squared_difference_##T, T, (x - y) * (x - y))                                \
  PAIR(multiply_add_##T, T, x *y + z)                                                              \
  PAIR(multiply_subtract_##T, T, x *y - z)                                                         \
  PAIR(subtract_product_##T, T, z - x * y)                                                         \
  PAIR(multiply_multiply_##T, T, x *y *z)                                                          \
  PAIR(add_multiply_##T, T, (x + y) * z)                                                           \
  PAIR(subtract_multiply_##T, T, (x - y) * z)                                                      \
  PAIR(add_add_##T, T, x + y + z)                                                                  \
  PAIR(add_divide_##T, T, (x + y) / z)                                                             \
  PAIR(subtract_divide_##T, T, (x - y) / z)                                                        \
  PAIR(multiply_divide_##T, T, x *y / z)                                                           \
  PAIR(mask_##T, T, x *(y < z ? (T)1 : (T)0))                                                      \
  BINARY(scaled_root_##T, T, T, sqrt##suffix(x) * y)                                               \
  LOOP(clamp_##T, T, T, T, smaller_##T(larger_##T(x, y), z), 1, 1, 1)                              \
  LOOP(clamp_##T##_3, T, T, T, smaller_##T(larger_##T(x, y), z), 1, 0, 0)                          \
  BINARY(equal_##T, uint8_t, T, x == y)                                                            \
  BINARY(less_##T, uint8_t, T, x < y)                                                              \
  BINARY(less_equal_##T, uint8_t, T, x <= y)                                                       \
  BINARY(next_after_##T, T, T, nextafter##suffix(x, y))                                            \
  UNARY(abs_##T, T, T, fabs##suffix(x))                                                            \
  UNARY(floor_##T, T, T, floor##suffix(x))                                                         \
  UNARY(rint_##T, T, T, rint##suffix(x))                                                           \
  UNARY(sqrt_##T, T, T, sqrt##suffix(x))                                                           \
  UNARY_AT(real_##T, T, T, 2 * i, x)                                                               \
  UNARY_AT(imag_##T, T, T, 2 * i + 1, x)                                                           \
  static void complex_##T(void *results, const void *xs, const void *ys, UNUSED const void *zs,    \
                          size_t count) {                                                          \
    INDEPENDENT for (size_t i = 0; i < count; i++) {                                               \
      ((T *)results)[2 * i] = ((const T *)xs)[i];                                                  \
      ((T *)results)[2 * i + 1] = ((const T *)ys)[i];                                              \
    }                                                                                              \
  }
#define FLOAT_ENTRIES(T)                                                                           \
  [PRIMITIVE_ADD] = BINARY_VARIANTS(add_##T),                                                      \
  [PRIMITIVE_SUBTRACT] = BINARY_VARIANTS(subtract_##T),                                            \
  [PRIMITIVE_MULTIPLY] = BINARY_VARIANTS(multiply_##T),                                            \
  [PRIMITIVE_DIVIDE] = BINARY_VARIANTS(divide_##T),                                                \
  [PRIMITIVE_MINIMUM] = BINARY_VARIANTS(minimum_##T),                                              \
  [PRIMITIVE_MAXIMUM] = BINARY_VARIANTS(maximum_##T),                                              \
  [PAIR_SQUARED_DIFFERENCE] = BINARY_VARIANTS(squared_difference_##T),                             \
  [PAIR_MULTIPLY_ADD] = PAIR_VARIANTS(multiply_add_##T),                                           \
  [PAIR_MULTIPLY_SUBTRACT] = PAIR_VARIANTS(multiply_subtract_##T),                                 \
  [PAIR_SUBTRACT_PRODUCT] = PAIR_VARIANTS(subtract_product_##T),                                   \
  [PAIR_MULTIPLY_MULTIPLY] = PAIR_VARIANTS(multiply_multiply_##T),                                 \
  [PAIR_ADD_MULTIPLY] = PAIR_VARIANTS(add_multiply_##T),                                           \
  [PAIR_SUBTRACT_MULTIPLY] = PAIR_VARIANTS(subtract_multiply_##T),                                 \
  [PAIR_ADD_ADD] = PAIR_VARIANTS(add_add_##T), [PAIR_ADD_DIVIDE] = PAIR_VARIANTS(add_divide_##T),  \
  [PAIR_SUBTRACT_DIVIDE] = PAIR_VARIANTS(subtract_divide_##T),                                     \
  [PAIR_MULTIPLY_DIVIDE] = PAIR_VARIANTS(multiply_divide_##T),                                     \
  [PAIR_MASK] = PAIR_VARIANTS(mask_##T), [PAIR_SCALED_ROOT] = {scaled_root_##T},                   \
  [PAIR_CLAMP] = {clamp_##T, NULL, NULL, clamp_##T##_3}, [PRIMITIVE_EQUAL] = {equal_##T},          \
  [PRIMITIVE_LESS] = {less_##T}, [PRIMITIVE_LESS_EQUAL] = {less_equal_##T},                        \
  [PRIMITIVE_NEXT_AFTER] = {next_after_##T}, [PRIMITIVE_HYPOT] = {hypot_##T},                      \
  [PRIMITIVE_ABS] = {abs_##T}, [PRIMITIVE_FLOOR] = {floor_##T}, [PRIMITIVE_RINT] = {rint_##T},     \
  [PRIMITIVE_SQRT] = {sqrt_##T}, [PRIMITIVE_REAL] = {real_##T}, [PRIMITIVE_IMAG] = {imag_##T},     \
  [PRIMITIVE_COMPLEX] = {complex_##T}

FLOAT_LOOPS(float, f)
FLOAT_LOOPS(double, )

// The squares of floats cannot overflow a double. An infinite side wins over a NaN.
BINARY(hypot_float, float, float,
       ((fabsf(x) == INFINITY) | (fabsf(y) == INFINITY)) ? INFINITY
                                                         : sqrt((double)x *x + (double)y * y))
BINARY(hypot_double, double, double, hypot(x, y))

static uint64_t wrapping_power(uint64_t base, uint64_t exponent) {
  uint64_t power = 1;
  for (; exponent > 0; exponent >>= 1, base *= base) {
    power *= exponent & 1 ? base : 1;
  }
  return power;
}

// What is the same for signed and unsigned integers.
#define WRAPPING_LOOPS(bits, T)                                                                    \
  BINARY(add_##bits, T, T, x + y)                                                                  \
  BINARY(subtract_##bits, T, T, x - y)                                                             \
  BINARY(multiply_##bits, T, T, x *y)                                                              \
  BINARY(power_##bits, T, T, wrapping_power(x, y))                                                 \
  BINARY(shift_left_##bits, T, T, x << y % (bits))                                                 \
  BINARY(equal_##bits, uint8_t, T, x == y)                                                         \
  UNARY(count_ones_##bits, T, T, __builtin_popcountll(x))

// Doubles divide 32-bit integers exactly, and unlike integers they do so in vectors.
#define QUOTIENT_32(x, y) ((double)(x) / (double)(y))
#define QUOTIENT_64(x, y) ((x) / (y))

// The lowest signed integer divided by -1 wraps, where the processor would trap. So -1, like 0, is
// replaced by 1 before dividing.
#define ORDERED_LOOPS(T, bits, is_signed)                                                          \
  static ALWAYS_INLINE T safe_divisor_##T(T y) {                                                   \
    return ((y == 0) | ((is_signed) & (y == (T)-1))) ? 1 : y;                                      \
  }                                                                                                \
  static ALWAYS_INLINE T quotient_##T(T x, T y) {                                                  \
    T quotient = (T)QUOTIENT_##bits(x, safe_divisor_##T(y));                                       \
    return y == safe_divisor_##T(y) ? quotient                                                     \
                                    : (T)((uint##bits##_t)quotient * (uint##bits##_t)y);           \
  }                                                                                                \
  BINARY(divide_##T, T, T, quotient_##T(x, y))                                                     \
  BINARY(remainder_##T, T, T, x - quotient_##T(x, safe_divisor_##T(y)) * safe_divisor_##T(y))      \
  BINARY(minimum_##T, T, T, MIN(x, y))                                                             \
  BINARY(maximum_##T, T, T, MAX(x, y))                                                             \
  BINARY(shift_right_##T, T, T, x >> (y & ((bits)-1)))                                             \
  BINARY(less_##T, uint8_t, T, x < y)                                                              \
  BINARY(less_equal_##T, uint8_t, T, x <= y)
#define INTEGER_ENTRIES(T, bits)                                                                   \
  [PRIMITIVE_ADD] = {add_##bits}, [PRIMITIVE_SUBTRACT] = {subtract_##bits},                        \
  [PRIMITIVE_MULTIPLY] = {multiply_##bits}, [PRIMITIVE_POWER] = {power_##bits},                    \
  [PRIMITIVE_SHIFT_LEFT] = {shift_left_##bits}, [PRIMITIVE_EQUAL] = {equal_##bits},                \
  [PRIMITIVE_COUNT_ONES] = {count_ones_##bits}, [PRIMITIVE_DIVIDE] = {divide_##T},                 \
  [PRIMITIVE_REMAINDER] = {remainder_##T}, [PRIMITIVE_MINIMUM] = {minimum_##T},                    \
  [PRIMITIVE_MAXIMUM] = {maximum_##T}, [PRIMITIVE_SHIFT_RIGHT] = {shift_right_##T},                \
  [PRIMITIVE_LESS] = {less_##T}, [PRIMITIVE_LESS_EQUAL] = {less_equal_##T}

WRAPPING_LOOPS(32, uint32_t)
WRAPPING_LOOPS(64, uint64_t)
ORDERED_LOOPS(int32_t, 32, true)
ORDERED_LOOPS(int64_t, 64, true)
ORDERED_LOOPS(uint64_t, 64, false)

typedef TileLoop *const LoopTable[LOOP_OPERATION_COUNT][SCALAR_VARIANT_COUNT];

static LoopTable bool_loops = {BITS_ENTRIES(8), [PRIMITIVE_EQUAL] = {equal_8}};
static LoopTable float32_loops = {BITS_ENTRIES(32), FLOAT_ENTRIES(float)};
static LoopTable float64_loops = {BITS_ENTRIES(64), FLOAT_ENTRIES(double)};
static LoopTable int32_loops = {BITS_ENTRIES(32), INTEGER_ENTRIES(int32_t, 32)};
static LoopTable int64_loops = {BITS_ENTRIES(64), INTEGER_ENTRIES(int64_t, 64)};
static LoopTable uint64_loops = {BITS_ENTRIES(64), INTEGER_ENTRIES(uint64_t, 64)};

static TileLoop *find(int operation, DType dtype, int scalars) {
  static LoopTable *const tables[DTYPE_COUNT] = {
      [DTYPE_BOOL] = &bool_loops,       [DTYPE_FLOAT32] = &float32_loops,
      [DTYPE_FLOAT64] = &float64_loops, [DTYPE_INT32] = &int32_loops,
      [DTYPE_INT64] = &int64_loops,     [DTYPE_UINT64] = &uint64_loops,
  };
  return tables[dtype] ? (*tables[dtype])[operation][scalars] : NULL;
}

// NaN and floats out of range give the lowest integer, as x86's instructions do in TensorFlow.
#define CASTS_FROM_FLOAT(T)                                                                        \
  static ALWAYS_INLINE int64_t T##_as_int64(T x) {                                                 \
    return (int64_t)(((x >= (T)-0x1p63) & (x < (T)0x1p63)) ? x : (T)-0x1p63);                      \
  }                                                                                                \
  UNARY(T##_to_bool, uint8_t, T, x != 0)                                                           \
  UNARY(T##_to_int32, int32_t, T, ((x >= (T)-0x1p31) & (x < (T)0x1p31)) ? x : (T)-0x1p31)          \
  UNARY(T##_to_int64, int64_t, T, T##_as_int64(x))                                                 \
  UNARY(T##_to_uint64, uint64_t, T,                                                                \
        x >= (T)0x1p63 ? T##_as_int64(x - (T)0x1p63) ^ INT64_MIN : T##_as_int64(x))
#define CASTS_TO_FLOAT(T)                                                                          \
  UNARY(bool_to_##T, T, uint8_t, x != 0)                                                           \
  UNARY(int32_to_##T, T, int32_t, x)                                                               \
  UNARY(int64_to_##T, T, int64_t, x)                                                               \
  UNARY(uint64_to_##T, T, uint64_t, x)

CASTS_FROM_FLOAT(float)
CASTS_FROM_FLOAT(double)
CASTS_TO_FLOAT(float)
CASTS_TO_FLOAT(double)
UNARY(float_to_double, double, float, x)
UNARY(double_to_float, float, double, x)
UNARY(bfloat16_widen, float, uint16_t, bfloat16_to_float(x))
UNARY(bfloat16_narrow, uint16_t, float, bfloat16_from_float(x))
UNARY(bool_to_32, uint32_t, uint8_t, x != 0)
UNARY(bool_to_64, uint64_t, uint8_t, x != 0)
UNARY(bool_from_32, uint8_t, uint32_t, x != 0)
UNARY(bool_from_64, uint8_t, uint64_t, x != 0)
UNARY(int8_widen, int32_t, int8_t, x)
UNARY(uint8_widen, int32_t, uint8_t, x)
UNARY(int16_widen, int32_t, int16_t, x)
UNARY(uint16_widen, int32_t, uint16_t, x)
UNARY(int32_widen, int64_t, int32_t, x)
UNARY(uint32_widen, int64_t, uint32_t, x)
UNARY(narrow_to_8, uint8_t, uint32_t, x)
UNARY(narrow_to_16, uint16_t, uint32_t, x)
UNARY(narrow_to_32, uint32_t, uint64_t, x)
UNARY(keep_64, uint64_t, uint64_t, x)

// The compiler does not find the instructions for float16 by itself.
static void float16_widen(void *results, const void *xs, UNUSED const void *ys,
                          UNUSED const void *zs, size_t count) {
  size_t i = 0;
#ifdef __F16C__
  for (; i + 8 <= count; i += 8) {
    __m128i halves = _mm_loadu_si128((const void *)((const uint16_t *)xs + i));
    _mm256_storeu_ps((float *)results + i, _mm256_cvtph_ps(halves));
  }
#endif
  for (; i < count; i++) {
    ((float *)results)[i] = float16_to_float(((const uint16_t *)xs)[i]);
  }
}

static void float16_narrow(void *results, const void *xs, UNUSED const void *ys,
                           UNUSED const void *zs, size_t count) {
  size_t i = 0;
#ifdef __F16C__
  for (; i + 8 <= count; i += 8) {
    __m256 floats = _mm256_loadu_ps((const float *)xs + i);
    _mm_storeu_si128((void *)((uint16_t *)results + i),
                     _mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT));
  }
#endif
  for (; i < count; i++) {
    ((uint16_t *)results)[i] = float16_from_float(((const float *)xs)[i]);
  }
}

static TileLoop *find_cast(DType source, DType target) {
  static const struct {
    DTypeSet sources;
    DTypeSet targets;
    TileLoop *loop;
  } casts[] = {
#define CAST(source, target, loop) {DTYPE_BIT(source), DTYPE_BIT(target), loop}
#define FLOAT_CASTS(NAME, T)                                                                       \
  CAST(NAME, BOOL, T##_to_bool), CAST(NAME, INT32, T##_to_int32), CAST(NAME, INT64, T##_to_int64), \
      CAST(NAME, UINT64, T##_to_uint64), CAST(BOOL, NAME, bool_to_##T),                            \
      CAST(INT32, NAME, int32_to_##T), CAST(INT64, NAME, int64_to_##T),                            \
      CAST(UINT64, NAME, uint64_to_##T)
#define ANY_64 (DTYPE_BIT(INT64) | DTYPE_BIT(UINT64))
      FLOAT_CASTS(FLOAT32, float),
      FLOAT_CASTS(FLOAT64, double),
      CAST(FLOAT32, FLOAT64, float_to_double),
      CAST(FLOAT64, FLOAT32, double_to_float),
      CAST(FLOAT16, FLOAT32, float16_widen),
      CAST(FLOAT32, FLOAT16, float16_narrow),
      CAST(BFLOAT16, FLOAT32, bfloat16_widen),
      CAST(FLOAT32, BFLOAT16, bfloat16_narrow),
      CAST(BOOL, INT32, bool_to_32),
      CAST(INT32, BOOL, bool_from_32),
      CAST(INT8, INT32, int8_widen),
      CAST(UINT8, INT32, uint8_widen),
      CAST(INT16, INT32, int16_widen),
      CAST(UINT16, INT32, uint16_widen),
      CAST(UINT32, INT64, uint32_widen),
      {DTYPE_BIT(BOOL), ANY_64, bool_to_64},
      {ANY_64, DTYPE_BIT(BOOL), bool_from_64},
      {DTYPE_BIT(INT32), ANY_64, int32_widen},
      {DTYPE_BIT(INT32), DTYPE_BIT(INT8) | DTYPE_BIT(UINT8), narrow_to_8},
      {DTYPE_BIT(INT32), DTYPE_BIT(INT16) | DTYPE_BIT(UINT16), narrow_to_16},
      {ANY_64, DTYPE_BIT(INT32) | DTYPE_BIT(UINT32), narrow_to_32},
      {ANY_64, ANY_64, keep_64},
  };
  for (size_t i = 0; i < COUNT_OF(casts); i++) {
    if (dtype_in(source, casts[i].sources) && dtype_in(target, casts[i].targets)) {
      return casts[i].loop;
    }
  }
  return NULL;
}

// Whole vectors are stored; what one row overruns, the next one overwrites.
#define REPEAT(T)                                                                                  \
  static void repeat_##T(char *target, const char *source, const uint32_t *row_offsets,            \
                         size_t rows, size_t row_bytes) {                                          \
    typedef T Elements __attribute__((vector_size(SIMD_BYTES)));                                   \
    for (size_t row = 0; row < rows; row++, target += row_bytes) {                                 \
      T element;                                                                                   \
      memcpy(&element, source + row_offsets[row], sizeof element);                                 \
      Elements vector = (Elements){0} + element;                                                   \
      for (size_t done = 0; done < row_bytes; done += sizeof vector) {                             \
        memcpy(target + done, &vector, sizeof vector);                                             \
      }                                                                                            \
    }                                                                                              \
  }

REPEAT(uint8_t)
REPEAT(uint16_t)
REPEAT(uint32_t)
REPEAT(uint64_t)

static void repeat_elements(char *target, const char *source, const uint32_t *row_offsets,
                            size_t rows, size_t columns, size_t size) {
  switch (size) {
  case sizeof(uint8_t):
    repeat_uint8_t(target, source, row_offsets, rows, columns * size);
    break;
  case sizeof(uint16_t):
    repeat_uint16_t(target, source, row_offsets, rows, columns * size);
    break;
  case sizeof(uint32_t):
    repeat_uint32_t(target, source, row_offsets, rows, columns * size);
    break;
  case sizeof(uint64_t):
    repeat_uint64_t(target, source, row_offsets, rows, columns * size);
    break;
  default:
    for (size_t i = 0; i < rows * columns; i++) {
      memcpy(target + i * size, source + row_offsets[i / columns], size);
    }
  }
}

static void copy_rows(char *target, const char *source, const uint32_t *row_offsets, size_t rows,
                      size_t columns, size_t size) {
  size_t row_bytes = columns * size;
  if (size < sizeof(float)) {
    for (size_t row = 0; row < rows; row++) {
      memcpy(target + row * row_bytes, source + row_offsets[row], row_bytes);
    }
    return;
  }
  // For short rows, a call of memcpy would cost more than the copy.
  size_t words = row_bytes / sizeof(float);
  size_t whole = words - words % FLOAT_LANES;
  for (size_t row = 0; row < rows; row++) {
    const float *from = (const float *)(source + row_offsets[row]);
    float *to = (float *)(target + row * row_bytes);
    for (size_t i = 0; i < whole; i += FLOAT_LANES) {
      floats_store(to + i, floats_load(from + i));
    }
    if (whole < words) {
      floats_store(to + whole, floats_load_first(from + whole, words - whole));
    }
  }
}

const TileLoops SIMD_NAME(tile_loops) = {find, find_cast, repeat_elements, copy_rows};

// Array loops around our own vector functions and SLEEF's.

// On x86, GCC does not interleave independent chains of instructions unless it is asked to.
#ifndef __clang__
#pragma GCC optimize("schedule-insns", "sched-pressure")
#endif

#include "kernels/vector_math_table.h"

#include <sleef.h>

#include "kernels/elementary_simd.h"
#include "kernels/special_functions.h"

// SLEEF's deterministic functions, in which a lane's result does not depend on the other lanes.
#if defined(__AVX512F__)
#define SLEEF_FLOATS(name, accuracy) Sleef_finz_##name##f16_##accuracy##avx512f
#define SLEEF_DOUBLES(name, accuracy) Sleef_finz_##name##d8_##accuracy##avx512f
#elif defined(__AVX2__)
#define SLEEF_FLOATS(name, accuracy) Sleef_finz_##name##f8_##accuracy##avx2
#define SLEEF_DOUBLES(name, accuracy) Sleef_finz_##name##d4_##accuracy##avx2
#elif defined(__x86_64__)
#define SLEEF_FLOATS(name, accuracy) Sleef_cinz_##name##f4_##accuracy##sse2
#define SLEEF_DOUBLES(name, accuracy) Sleef_cinz_##name##d2_##accuracy##sse2
#else
#define SLEEF_FLOATS(name, accuracy) Sleef_finz_##name##f4_##accuracy##advsimd
#define SLEEF_DOUBLES(name, accuracy) Sleef_finz_##name##d2_##accuracy##advsimd
#endif

// A function is one long chain of dependent instructions, of which the processor's queues hold too
// few to keep its pipes busy. Interleaving several chains takes a tenth to a fifth off the time.
enum { OWN_CHAINS = SIMD_REGISTERS / 8 };

// Applies `function` to arrays of `count` floats, `chains` vectors at a time. Doubles travel as
// pairs of floats, since loads and stores do not look at the bits.
static ALWAYS_INLINE void map_vectors(Floats (*function)(Floats x, Floats y, Floats factor),
                                      size_t chains, Floats factor, float *output, const float *x,
                                      const float *y, size_t count) {
  size_t done = 0;
  for (; chains > 1 && done + chains * FLOAT_LANES <= count; done += chains * FLOAT_LANES) {
    Floats results[OWN_CHAINS];
    UNROLLED
    for (size_t chain = 0; chain < chains; chain++) {
      size_t start = done + chain * FLOAT_LANES;
      results[chain] = function(floats_load(x + start), floats_load(y + start), factor);
    }
    UNROLLED
    for (size_t chain = 0; chain < chains; chain++) {
      floats_store(output + done + chain * FLOAT_LANES, results[chain]);
    }
  }
  for (; done + FLOAT_LANES <= count; done += FLOAT_LANES) {
    floats_store(output + done, function(floats_load(x + done), floats_load(y + done), factor));
  }
  size_t left = count - done;
  if (left) {
    Floats last =
        function(floats_load_first(x + done, left), floats_load_first(y + done, left), factor);
    floats_store_first(output + done, last, left);
  }
}

// Defines the MathKernel `name` from an expression in the vectors x, y and `factor`. `second` is
// the kernel's argument that y comes from, which is x again for a function of one argument. The
// factor repeats the number at z, if `has_factor`.
#define DEFINE_CHAINED(name, Vector, chains, second, has_factor, expression)                       \
  static ALWAYS_INLINE Floats name##_vector(Floats x_bits, Floats y_bits, Floats factor_bits) {    \
    Vector x = (Vector)x_bits;                                                                     \
    __attribute__((unused)) Vector y = (Vector)y_bits;                                             \
    __attribute__((unused)) Vector factor = (Vector)factor_bits;                                   \
    return (Floats)(expression);                                                                   \
  }                                                                                                \
  static void name(void *output, const void *x, const void *y, const void *z, size_t count) {      \
    typedef __typeof__((Vector){0}[0]) Number;                                                     \
    (void)y;                                                                                       \
    Floats factor = (Floats)(((has_factor) && count > 0 ? *(const Number *)z : 0) - (Vector){0});  \
    map_vectors(name##_vector, chains, factor, output, x, second,                                  \
                sizeof(Number) / sizeof(float) * count);                                           \
  }

#define DEFINE_OWN(name, Vector, expression)                                                       \
  DEFINE_CHAINED(name, Vector, OWN_CHAINS, x, false, expression)
#define DEFINE_KERNEL(name, Vector, second, expression)                                            \
  DEFINE_CHAINED(name, Vector, 1, second, false, expression)

#define DEFINE_UNARY(name, accuracy)                                                               \
  DEFINE_KERNEL(name##_float32, Floats, x, SLEEF_FLOATS(name, accuracy)(x))                        \
  DEFINE_KERNEL(name##_float64, Doubles, x, SLEEF_DOUBLES(name, accuracy)(x))

#define DEFINE_BINARY(name, accuracy)                                                              \
  DEFINE_KERNEL(name##_float32, Floats, y, SLEEF_FLOATS(name, accuracy)(x, y))                     \
  DEFINE_KERNEL(name##_float64, Doubles, y, SLEEF_DOUBLES(name, accuracy)(x, y))

static ALWAYS_INLINE bool any_lane(Int64s mask) {
  int64_t any = 0;
  for (size_t lane = 0; lane < DOUBLE_LANES; lane++) {
    any |= mask[lane];
  }
  return any != 0;
}

// Some of SLEEF's functions overflow or underflow inside long before their results do. This
// replaces the lanes of `fast` that are `beyond` its reach with `exact`, from the C library. The
// first two are in the vectors xs and ys, and the last is in the doubles x and y.
#define DEFINE_MENDED(name, Vector, Number, second, fast, beyond, exact)                           \
  static Vector name##_mended(Vector xs, Vector ys) {                                              \
    Vector results = fast;                                                                         \
    __auto_type wrong = beyond;                                                                    \
    for (size_t lane = 0; any_lane((Int64s)wrong); lane++) {                                       \
      double x = xs[lane];                                                                         \
      double y = ys[lane];                                                                         \
      (void)y;                                                                                     \
      results[lane] = wrong[lane] ? (Number)(exact) : results[lane];                               \
      wrong[lane] = 0;                                                                             \
    }                                                                                              \
    return results;                                                                                \
  }                                                                                                \
  DEFINE_KERNEL(name, Vector, second, name##_mended(x, y))

#define DEFINE_LIMITED(name, accuracy, floats_beyond, doubles_beyond, exact)                       \
  DEFINE_MENDED(name##_float32, Floats, float, x, SLEEF_FLOATS(name, accuracy)(xs), floats_beyond, \
                exact)                                                                             \
  DEFINE_MENDED(name##_float64, Doubles, double, x, SLEEF_DOUBLES(name, accuracy)(xs),             \
                doubles_beyond, exact)

#define LARGER(vector, limit) (((vector) > (limit)) | ((vector) < -(limit)))

DEFINE_OWN(exp_float32, Floats, floats_exp(x))
DEFINE_OWN(log_float32, Floats, floats_log(x))
DEFINE_OWN(erf_float32, Floats, floats_erf(x))
DEFINE_OWN(erfc_float32, Floats, floats_erfc(x))
DEFINE_OWN(tanh_float32, Floats, floats_tanh(x))
DEFINE_OWN(sigmoid_float32, Floats, floats_sigmoid(x))

DEFINE_OWN(exp_float64, Doubles, doubles_exp(x))
DEFINE_OWN(tanh_float64, Doubles, doubles_tanh(x))
DEFINE_OWN(sigmoid_float64, Doubles, 1.0 / (1.0 + doubles_exp(-x)))
DEFINE_KERNEL(log_float64, Doubles, x, SLEEF_DOUBLES(log, u10)(x))
#if defined(__AVX512F__)
DEFINE_OWN(erf_float64, Doubles, doubles_erf(x))
#else
DEFINE_KERNEL(erf_float64, Doubles, x, SLEEF_DOUBLES(erf, u10)(x))
#endif
DEFINE_MENDED(erfc_float64, Doubles, double, x, SLEEF_DOUBLES(erfc, u15)(xs), xs > 25, erfc(x))

// Gates, swish, GELU, decays and Gaussians multiply before or after these.
#define DEFINE_FORMS(name, dtype, Vector, function)                                                \
  DEFINE_CHAINED(name##_scaled_##dtype, Vector, OWN_CHAINS, y, false, function(x) * y)             \
  DEFINE_CHAINED(name##_of_multiple_##dtype, Vector, OWN_CHAINS, x, true, function(x *factor))     \
  DEFINE_CHAINED(name##_scaled_of_multiple_##dtype, Vector, OWN_CHAINS, y, true,                   \
                 function(x *factor) * y)

DEFINE_FORMS(exp, float32, Floats, floats_exp)
DEFINE_FORMS(erf, float32, Floats, floats_erf)
DEFINE_FORMS(erfc, float32, Floats, floats_erfc)
DEFINE_FORMS(tanh, float32, Floats, floats_tanh)
DEFINE_FORMS(sigmoid, float32, Floats, floats_sigmoid)
DEFINE_FORMS(exp, float64, Doubles, doubles_exp)

DEFINE_UNARY(expm1, u10)
DEFINE_UNARY(sin, u35)
DEFINE_UNARY(cos, u35)
DEFINE_UNARY(tan, u35)
DEFINE_UNARY(asin, u35)
DEFINE_UNARY(acos, u35)
DEFINE_UNARY(atan, u35)
DEFINE_UNARY(atanh, u10)

DEFINE_LIMITED(log1p, u10, xs > 1e30F, xs > 1e290, log1p(x))
DEFINE_LIMITED(sinh, u10, LARGER(xs, 64), LARGER(xs, 600), sinh(x))
DEFINE_LIMITED(cosh, u10, LARGER(xs, 64), LARGER(xs, 600), cosh(x))
DEFINE_LIMITED(asinh, u10, LARGER(xs, 1e18F), LARGER(xs, 1e150), asinh(x))
DEFINE_LIMITED(acosh, u10, xs > 1e18F, xs > 1e150, acosh(x))
DEFINE_LIMITED(lgamma, u10, (xs < 1e-20F) | (xs > 1e30F), (xs < 1e-250) | (xs > 1e290),
               special_log_gamma(x))

DEFINE_KERNEL(pow_float32, Floats, y, SLEEF_FLOATS(pow, u10)(x, y))
DEFINE_MENDED(pow_float64, Doubles, double, y, SLEEF_DOUBLES(pow, u10)(xs, ys),
              LARGER(results, 1e308), pow(x, y))
DEFINE_BINARY(atan2, u35)

DEFINE_MENDED(fmod_float32, Floats, float, y, SLEEF_FLOATS(fmod, )(xs, ys),
              LARGER(xs / ys, 1e7F) | (~LARGER(ys, 1e-27F) & (xs != 0)), fmod(x, y))
DEFINE_MENDED(fmod_float64, Doubles, double, y, SLEEF_DOUBLES(fmod, )(xs, ys),
              LARGER(xs / ys, 1e15) | (~LARGER(ys, 1e-270) & (xs != 0)), fmod(x, y))

#define PAIR(name)                                                                                 \
  { name##_float32, name##_float64 }

#define SINGLE(name)                                                                               \
  { name##_float32, NULL }
#define FORMS(entry, name)                                                                         \
  {                                                                                                \
    [MATH_SCALED] = entry(name##_scaled), [MATH_OF_MULTIPLE] = entry(name##_of_multiple),          \
    [MATH_SCALED | MATH_OF_MULTIPLE] = entry(name##_scaled_of_multiple)                            \
  }

const VectorMath SIMD_NAME(vector_math) = {
    .kernels =
        {
            [MATH_EXP] = PAIR(exp),     [MATH_LOG] = PAIR(log),
            [MATH_ERF] = PAIR(erf),     [MATH_ERFC] = PAIR(erfc),
            [MATH_TANH] = PAIR(tanh),   [MATH_SIGMOID] = PAIR(sigmoid),
            [MATH_EXPM1] = PAIR(expm1), [MATH_LOG1P] = PAIR(log1p),
            [MATH_SIN] = PAIR(sin),     [MATH_COS] = PAIR(cos),
            [MATH_TAN] = PAIR(tan),     [MATH_ASIN] = PAIR(asin),
            [MATH_ACOS] = PAIR(acos),   [MATH_ATAN] = PAIR(atan),
            [MATH_SINH] = PAIR(sinh),   [MATH_COSH] = PAIR(cosh),
            [MATH_ASINH] = PAIR(asinh), [MATH_ACOSH] = PAIR(acosh),
            [MATH_ATANH] = PAIR(atanh), [MATH_LGAMMA] = PAIR(lgamma),
            [MATH_POW] = PAIR(pow),     [MATH_ATAN2] = PAIR(atan2),
            [MATH_FMOD] = PAIR(fmod),
        },
    .forms = {
        [MATH_EXP] = FORMS(PAIR, exp),
        [MATH_ERF] = FORMS(SINGLE, erf),
        [MATH_ERFC] = FORMS(SINGLE, erfc),
        [MATH_TANH] = FORMS(SINGLE, tanh),
        [MATH_SIGMOID] = FORMS(SINGLE, sigmoid),
    }};

// Checks the error bounds and special values of the vector functions, on each instruction set.
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "kernels/vector_math_table.h"
#include "testing.h"

typedef struct Bound {
  const char *name;
  MathFunction function;
  long double (*of_one)(long double x);
  long double (*of_two)(long double x, long double y);
  double float32_ulp;
  double float64_ulp;
} Bound;

static long double sigmoid(long double x) {
  return 1 / (1 + expl(-x));
}

static const Bound bounds[] = {
    {"exp", MATH_EXP, expl, NULL, 2.5, 3},         {"log", MATH_LOG, logl, NULL, 2, 1},
    {"erf", MATH_ERF, erfl, NULL, 7, 1},           {"erfc", MATH_ERFC, erfcl, NULL, 8, 3},
    {"tanh", MATH_TANH, tanhl, NULL, 3, 3.5},      {"sigmoid", MATH_SIGMOID, sigmoid, NULL, 4, 4},
    {"expm1", MATH_EXPM1, expm1l, NULL, 1, 1},     {"log1p", MATH_LOG1P, log1pl, NULL, 1, 1},
    {"sin", MATH_SIN, sinl, NULL, 3.5, 3.5},       {"cos", MATH_COS, cosl, NULL, 3.5, 3.5},
    {"tan", MATH_TAN, tanl, NULL, 3.5, 3.5},       {"asin", MATH_ASIN, asinl, NULL, 3.5, 3.5},
    {"acos", MATH_ACOS, acosl, NULL, 3.5, 3.5},    {"atan", MATH_ATAN, atanl, NULL, 3.5, 3.5},
    {"sinh", MATH_SINH, sinhl, NULL, 1, 1},        {"cosh", MATH_COSH, coshl, NULL, 1, 1},
    {"asinh", MATH_ASINH, asinhl, NULL, 1.5, 1.5}, {"acosh", MATH_ACOSH, acoshl, NULL, 1, 1},
    {"atanh", MATH_ATANH, atanhl, NULL, 1.5, 1.5}, {"lgamma", MATH_LGAMMA, lgammal, NULL, 1, 5},
    {"pow", MATH_POW, NULL, powl, 1, 1},           {"atan2", MATH_ATAN2, NULL, atan2l, 3.5, 3.5},
    {"fmod", MATH_FMOD, NULL, fmodl, 0, 0},
};

static const double specials[] = {0,    -0.0, 1,   -1,   2,    -2,       3,         -3,  0.5, -0.5,
                                  88.7, -87,  100, -100, 1e38, INFINITY, -INFINITY, NAN, 710, -710};

enum { SPECIAL_PAIRS = COUNT_OF(specials) * COUNT_OF(specials), SAMPLES = 20000 };

// Takes turns among numbers near zero, within the range of exp, and of any size.
static double random_number(size_t index, int max_exponent) {
  double fraction = 2 * drand48() - 1;
  if (index % 4 < 3) {
    return fraction * (double[]){1, 10, 100}[index % 4];
  }
  return ldexp(copysign(1, fraction) + fraction, (int)((2 * drand48() - 1) * (max_exponent - 2)));
}

// In units of the last place. A result that is denormal may be flushed.
static double error_of(double actual, long double exact, DType dtype) {
  bool is_single = dtype == DTYPE_FLOAT32;
  double rounded = is_single ? (float)exact : (double)exact;
  if (isnan(rounded) || isnan(actual)) {
    return isnan(rounded) && isnan(actual) ? 0 : INFINITY;
  }
  if (isinf(rounded) || exact == 0) {
    return actual == rounded && !signbit(actual) == !signbit(rounded) ? 0 : INFINITY;
  }
  if (actual == 0 && fabsl(exact) < (is_single ? FLT_MIN : DBL_MIN)) {
    return 0;
  }
  int digits = is_single ? FLT_MANT_DIG : DBL_MANT_DIG;
  return (double)ldexpl(fabsl(actual - exact), digits - 1 - ilogbl(exact));
}

typedef union Samples {
  float float32[SAMPLES];
  double float64[SAMPLES];
} Samples;

static void samples_set(Samples *samples, DType dtype, size_t index, double value) {
  if (dtype == DTYPE_FLOAT32) {
    samples->float32[index] = (float)value;
  } else {
    samples->float64[index] = value;
  }
}

static double samples_get(const Samples *samples, DType dtype, size_t index) {
  return dtype == DTYPE_FLOAT32 ? samples->float32[index] : samples->float64[index];
}

static void samples_fill(Samples *x, Samples *y, DType dtype) {
  int max_exponent = dtype == DTYPE_FLOAT32 ? FLT_MAX_EXP : DBL_MAX_EXP;
  srand48(1);
  for (size_t i = 0; i < SAMPLES; i++) {
    bool is_special = i < SPECIAL_PAIRS;
    size_t count = COUNT_OF(specials);
    samples_set(x, dtype, i, is_special ? specials[i % count] : random_number(i, max_exponent));
    samples_set(y, dtype, i, is_special ? specials[i / count] : random_number(i / 4, max_exponent));
  }
}

// Gives the number of results that miss the bound, and describes the first few.
static int count_misses(const Bound *bound, MathKernel *kernel, DType dtype) {
  static Samples xs;
  static Samples ys;
  static Samples results;
  samples_fill(&xs, &ys, dtype);
  FloatMode mode = cpu_enter_kernel_float_mode();
  kernel(&results, &xs, &ys, NULL, SAMPLES);
  cpu_restore_float_mode(mode);
  int misses = 0;
  for (size_t i = 0; i < SAMPLES; i++) {
    double x = samples_get(&xs, dtype, i);
    double y = samples_get(&ys, dtype, i);
    double result = samples_get(&results, dtype, i);
    double error = error_of(result, bound->of_one ? bound->of_one(x) : bound->of_two(x, y), dtype);
    if (error > (dtype == DTYPE_FLOAT32 ? bound->float32_ulp : bound->float64_ulp) &&
        misses++ < 3) {
      print_error("%s(%.17g, %.17g) in %s is %.17g: %g ulp off\n", bound->name, x, y,
                  dtype_name(dtype), result, error);
    }
  }
  return misses;
}

static const VectorMath *table_for(InstructionSet set) {
#if defined(__x86_64__)
  return (const VectorMath *[]){&vector_math_baseline, &vector_math_avx2, &vector_math_avx512}[set];
#else
  (void)set;
  return &vector_math_baseline;
#endif
}

static void test_error_bounds(void **state) {
  (void)state;
  int misses = 0;
  for (InstructionSet set = 0; set <= cpu_instruction_set(); set++) {
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
      const MathKernelPair *pair = &table_for(set)->kernels[bounds[i].function];
      misses += count_misses(&bounds[i], pair->float32, DTYPE_FLOAT32);
      misses += count_misses(&bounds[i], pair->float64, DTYPE_FLOAT64);
    }
  }
  assert_int_equal(misses, 0);
}

static void test_limits_are_exact(void **state) {
  (void)state;
  static const struct {
    MathFunction function;
    float x;
    float result;
  } cases[] = {{MATH_EXP, 0, 1},           {MATH_ERF, 6, 1},      {MATH_ERF, -INFINITY, -1},
               {MATH_ERFC, 0, 1},          {MATH_ERFC, -6, 2},    {MATH_TANH, 12, 1},
               {MATH_TANH, -INFINITY, -1}, {MATH_SIGMOID, 20, 1}, {MATH_SIGMOID, 0, 0.5F}};
  FloatMode mode = cpu_enter_kernel_float_mode();
  for (InstructionSet set = 0; set <= cpu_instruction_set(); set++) {
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
      float result = 0;
      table_for(set)->kernels[cases[i].function].float32(&result, &cases[i].x, NULL, NULL, 1);
      assert_true(result == cases[i].result);
    }
  }
  cpu_restore_float_mode(mode);
}

static void test_any_count_in_place(void **state) {
  (void)state;
  enum { LONGEST = 150 };
  float inputs[LONGEST];
  float expected[LONGEST];
  for (size_t i = 0; i < LONGEST; i++) {
    inputs[i] = (float)i / 16;
  }
  MathKernel *kernel = vector_math_find(MATH_EXP, DTYPE_FLOAT32);
  kernel(expected, inputs, NULL, NULL, LONGEST);
  for (size_t count = 0; count + 2 < LONGEST; count++) {
    float values[LONGEST];
    memcpy(values, inputs, sizeof values);
    kernel(values + 1, values + 1, NULL, NULL, count);
    for (size_t i = 0; i < LONGEST; i++) {
      assert_true(values[i] == (i >= 1 && i <= count ? expected[i] : inputs[i]));
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_error_bounds),
      cmocka_unit_test(test_limits_are_exact),
      cmocka_unit_test(test_any_count_in_place),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// The table of the functions in formulas. The first row that fits the name and the dtype is used.
#include "codegen/formula_library.h"

#define DEFINED(name, arity, dtypes, definition)                                                   \
  { name, arity, DTYPES_##dtypes, definition, 0, 0 }
#define PRIMITIVE(name, arity, primitive)                                                          \
  { name, arity, DTYPES_ALL, NULL, PRIMITIVE_##primitive, 0 }
#define MATH(name, arity, function)                                                                \
  { name, arity, DTYPES_ALL, NULL, PRIMITIVE_FUNCTION, MATH_##function }

static const FormulaFunction functions[] = {
    // Complex arithmetic is real arithmetic on the parts.
    DEFINED("add", 2, COMPLEX, "complex(real(x) + real(y), imag(x) + imag(y))"),
    DEFINED("subtract", 2, COMPLEX, "complex(real(x) - real(y), imag(x) - imag(y))"),
    DEFINED(
        "multiply", 2, COMPLEX,
        "complex(real(x) * real(y) - imag(x) * imag(y), real(x) * imag(y) + imag(x) * real(y))"),
    DEFINED("negate", 1, COMPLEX, "complex(-real(x), -imag(x))"),
    DEFINED("conj", 1, COMPLEX, "complex(real(x), -imag(x))"),
    DEFINED("equal", 2, COMPLEX, "real(x) == real(y) & imag(x) == imag(y)"),
    DEFINED("select", 3, COMPLEX,
            "complex(select(x, real(y), real(z)), select(x, imag(y), imag(z)))"),
    DEFINED("abs", 1, COMPLEX, "hypot(real(x), imag(x))"),
    DEFINED("expm1", 1, COMPLEX,
            "complex(expm1(real(x)) * cos(imag(x)) - 2 * square(sin(imag(x) * 0.5)),"
            "        exp(real(x)) * sin(imag(x)))"),
    DEFINED("log1p", 1, COMPLEX,
            "select(abs(x) < 0.5,"
            "       complex(0.5 * log1p(real(x) * (2 + real(x)) + square(imag(x))),"
            "               atan2(imag(x), 1 + real(x))),"
            "       log(1 + x))"),
    DEFINED("sigmoid", 1, COMPLEX, "1 / (1 + exp(-x))"),
    DEFINED("narrow_towards_zero", 1, COMPLEX,
            "complex(narrow_towards_zero(real(x)), narrow_towards_zero(imag(x)))"),
    DEFINED("narrow_towards_zero", 1, FLOAT, "select(x == x, x & kept_bits(x), x)"),
    DEFINED("narrow_towards_zero", 1, ALL, "x"),

    DEFINED("divide", 2, INTEGER, "quotient(x, require_divisor(y, y != 0))"),
    DEFINED("remainder", 2, INTEGER, "modulo(x, require_divisor(y, y != 0))"),
    DEFINED("pow", 2, INTEGER, "power(x, require_exponent(y, y >= 0))"),
    DEFINED("abs", 1, INTEGER, "max(x, -x)"),

    PRIMITIVE("add", 2, ADD),
    PRIMITIVE("subtract", 2, SUBTRACT),
    PRIMITIVE("multiply", 2, MULTIPLY),
    PRIMITIVE("divide", 2, DIVIDE),
    PRIMITIVE("quotient", 2, DIVIDE),
    PRIMITIVE("min", 2, MINIMUM),
    PRIMITIVE("max", 2, MAXIMUM),
    PRIMITIVE("equal", 2, EQUAL),
    PRIMITIVE("less", 2, LESS),
    PRIMITIVE("less_equal", 2, LESS_EQUAL),
    PRIMITIVE("select", 3, SELECT),
    PRIMITIVE("and", 2, AND),
    PRIMITIVE("or", 2, OR),
    PRIMITIVE("xor", 2, XOR),
    PRIMITIVE("modulo", 2, REMAINDER),
    PRIMITIVE("power", 2, POWER),
    PRIMITIVE("shift_left", 2, SHIFT_LEFT),
    PRIMITIVE("shift_right", 2, SHIFT_RIGHT),
    PRIMITIVE("count_ones", 1, COUNT_ONES),
    PRIMITIVE("abs", 1, ABS),
    PRIMITIVE("floor", 1, FLOOR),
    PRIMITIVE("rint", 1, RINT),
    PRIMITIVE("sqrt", 1, SQRT),
    PRIMITIVE("hypot", 2, HYPOT),
    PRIMITIVE("next_after", 2, NEXT_AFTER),
    PRIMITIVE("complex", 2, COMPLEX),
    PRIMITIVE("real", 1, REAL),
    PRIMITIVE("imag", 1, IMAG),
    {"require_divisor", 2, DTYPES_ALL, NULL, PRIMITIVE_REQUIRE, FAULT_DIVISION_BY_ZERO},
    {"require_exponent", 2, DTYPES_ALL, NULL, PRIMITIVE_REQUIRE, FAULT_NEGATIVE_POWER},

    // As a product, a negation can share a loop with its neighbour.
    DEFINED("negate", 1, ALL, "x * -1"),
    DEFINED("not", 1, ALL, "x ^ 1"),
    DEFINED("not_equal", 2, ALL, "!(x == y)"),
    DEFINED("greater", 2, ALL, "y < x"),
    DEFINED("greater_equal", 2, ALL, "y <= x"),
    DEFINED("conj", 1, ALL, "x"),
    DEFINED("square", 1, ALL, "x * x"),
    DEFINED("ceil", 1, ALL, "-floor(-x)"),
    DEFINED("clamp", 3, ALL, "min(max(x, y), z)"),

    MATH("exp", 1, EXP),
    MATH("log", 1, LOG),
    MATH("erf", 1, ERF),
    MATH("erfc", 1, ERFC),
    MATH("tanh", 1, TANH),
    MATH("sigmoid", 1, SIGMOID),
    MATH("expm1", 1, EXPM1),
    MATH("log1p", 1, LOG1P),
    MATH("sin", 1, SIN),
    MATH("cos", 1, COS),
    MATH("tan", 1, TAN),
    MATH("asin", 1, ASIN),
    MATH("acos", 1, ACOS),
    MATH("atan", 1, ATAN),
    MATH("sinh", 1, SINH),
    MATH("cosh", 1, COSH),
    MATH("asinh", 1, ASINH),
    MATH("acosh", 1, ACOSH),
    MATH("atanh", 1, ATANH),
    MATH("lgamma", 1, LGAMMA),
    MATH("pow", 2, POW),
    MATH("atan2", 2, ATAN2),
    MATH("remainder", 2, FMOD),
    MATH("digamma", 1, DIGAMMA),
    MATH("erfinv", 1, ERFINV),
    MATH("ndtri", 1, NDTRI),
    MATH("bessel_i0", 1, BESSEL_I0),
    MATH("bessel_i0e", 1, BESSEL_I0E),
    MATH("bessel_i1", 1, BESSEL_I1),
    MATH("bessel_i1e", 1, BESSEL_I1E),
    MATH("bessel_j0", 1, BESSEL_J0),
    MATH("bessel_j1", 1, BESSEL_J1),
    MATH("bessel_k0", 1, BESSEL_K0),
    MATH("bessel_k0e", 1, BESSEL_K0E),
    MATH("bessel_k1", 1, BESSEL_K1),
    MATH("bessel_k1e", 1, BESSEL_K1E),
    MATH("bessel_y0", 1, BESSEL_Y0),
    MATH("bessel_y1", 1, BESSEL_Y1),
    MATH("dawson", 1, DAWSON),
    MATH("exponential_integral", 1, EXPONENTIAL_INTEGRAL),
    MATH("spence", 1, SPENCE),
    MATH("fresnel_cos", 1, FRESNEL_COS),
    MATH("fresnel_sin", 1, FRESNEL_SIN),
    MATH("igamma", 2, IGAMMA),
    MATH("igammac", 2, IGAMMAC),
    MATH("igamma_slope", 2, IGAMMA_SLOPE),
    MATH("zeta", 2, ZETA),
    MATH("polygamma", 2, POLYGAMMA),
    MATH("betainc", 3, BETAINC),
};

const FormulaFunction *formula_function_find(Text name, DType dtype) {
  for (size_t i = 0; name.size > 0 && i < COUNT_OF(functions); i++) {
    const FormulaFunction *function = &functions[i];
    if (function->name[0] == name.data[0] && dtype_in(dtype, function->dtypes) &&
        text_is(name, function->name)) {
      return function;
    }
  }
  return NULL;
}

const char *formula_function_name(const KernelNode *node) {
  for (size_t i = 0; i < COUNT_OF(functions); i++) {
    const FormulaFunction *function = &functions[i];
    if (!function->definition && function->primitive == node->primitive &&
        function->detail == node->detail) {
      return function->name;
    }
  }
  return NULL;
}

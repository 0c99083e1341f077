// Exponentials, logarithms, trigonometry and special functions.
#include "ops/elementwise/elementwise.h"

// Each operand of Betainc is a scalar or has the result's shape.
static Status infer_betainc(Inference *inference) {
  Shape shape = SHAPE_UNRANKED;
  for (int i = 0; i < inference->input_count; i++) {
    Shape so_far = shape;
    if (infer_input(inference, i)->rank > 0) {
      TRY(shape_merge(&so_far, infer_input(inference, i), &shape));
    }
  }
  return infer_broadcast(inference);
}

static bool operands_have_ranks(const Op *op, unsigned *equal_operands) {
  *equal_operands = 0;
  for (int i = 0; i < op->operand_count; i++) {
    int rank = op_operand(op, i)->fact.shape.rank;
    if (rank == RANK_UNKNOWN) {
      return false;
    }
    *equal_operands |= rank > 0 ? 1U << i : 0;
  }
  return true;
}

static const ShapeDemands betainc_demands = {operands_have_ranks};

#define INEXACT "floats, complexes"
#define WIDE "float32, float64"

static const OpRecord records[] = {
    {OF_X("Exp", INEXACT), FORMULA("exp(x)")},
    {OF_X("Expm1", INEXACT), FORMULA("expm1(x)")},
    {OF_X("Log", INEXACT), FORMULA("log(x)"),
     // log(softmax(x)), which stays finite where the softmax underflows.
     .patterns = PATTERNS("Log(Softmax(x)) => LogSoftmax(x)")},
    {OF_X("Log1p", INEXACT), FORMULA("log1p(x)")},
    {OF_X_AND_Y("Xlogy", INEXACT), FORMULA("select(x == 0, 0, x * log(y))")},
    {OF_X_AND_Y("Xlog1py", INEXACT), FORMULA("select(x == 0, 0, x * log1p(y))")},

    {OF_X("Sin", INEXACT), FORMULA("sin(x)")},
    {OF_X("Cos", INEXACT), FORMULA("cos(x)")},
    {OF_X("Tan", INEXACT), FORMULA("tan(x)")},
    {OF_X("Asin", INEXACT), FORMULA("asin(x)")},
    {OF_X("Acos", INEXACT), FORMULA("acos(x)")},
    {OF_X("Atan", INEXACT), FORMULA("atan(x)")},
    {OF_TWO("Atan2", "y", "x", "z: T", "floats"), FORMULA("atan2(y, x)")},
    {OF_X("Sinh", INEXACT), FORMULA("sinh(x)")},
    {OF_X("Cosh", INEXACT), FORMULA("cosh(x)")},
    {OF_X("Asinh", INEXACT), FORMULA("asinh(x)")},
    {OF_X("Acosh", INEXACT), FORMULA("acosh(x)")},
    {OF_X("Atanh", INEXACT), FORMULA("atanh(x)")},

    {OF_X("Erf", "floats"), FORMULA("erf(x)")},
    {OF_X("Erfc", "floats"), FORMULA("erfc(x)")},
    {OF_X("Erfinv", WIDE), FORMULA("erfinv(x)")},
    {OF_X("Ndtri", WIDE), FORMULA("ndtri(x)")},

    {OF_X("Lgamma", "floats"), FORMULA("lgamma(x)")},
    {OF_X("Digamma", "floats"), FORMULA("digamma(x)")},
    {OF_TWO("Igamma", "a", "x", "z: T", WIDE), FORMULA("igamma(a, x)")},
    {OF_TWO("IgammaGradA", "a", "x", "z: T", WIDE), FORMULA("igamma_slope(a, x)")},
    {OF_TWO("Igammac", "a", "x", "z: T", WIDE), FORMULA("igammac(a, x)")},
    {OF_TWO("Polygamma", "a", "x", "z: T", WIDE), FORMULA("polygamma(a, x)")},
    {OF_TWO("Zeta", "x", "q", "z: T", WIDE), FORMULA("zeta(x, q)")},
    {.name = "Betainc",
     .inputs = "a: T; b: T; x: T",
     .outputs = "z: T",
     .attributes = "T: {" WIDE "}",
     FORMULA_WITH_RULE("betainc(a, b, x)", infer_betainc, &betainc_demands)},

    {OF_X("Dawsn", WIDE), FORMULA("dawson(x)")},
    {OF_X("Expint", WIDE), FORMULA("exponential_integral(x)")},
    {OF_X("Spence", WIDE), FORMULA("spence(x)")},
    {OF_X("FresnelCos", WIDE), FORMULA("fresnel_cos(x)")},
    {OF_X("FresnelSin", WIDE), FORMULA("fresnel_sin(x)")},

    {OF_X("BesselI0", "floats"), FORMULA("bessel_i0(x)")},
    {OF_X("BesselI0e", "floats"), FORMULA("bessel_i0e(x)")},
    {OF_X("BesselI1", "floats"), FORMULA("bessel_i1(x)")},
    {OF_X("BesselI1e", "floats"), FORMULA("bessel_i1e(x)")},
    {OF_X("BesselJ0", "floats"), FORMULA("bessel_j0(x)")},
    {OF_X("BesselJ1", "floats"), FORMULA("bessel_j1(x)")},
    {OF_X("BesselK0", "floats"), FORMULA("bessel_k0(x)")},
    {OF_X("BesselK0e", "floats"), FORMULA("bessel_k0e(x)")},
    {OF_X("BesselK1", "floats"), FORMULA("bessel_k1(x)")},
    {OF_X("BesselK1e", "floats"), FORMULA("bessel_k1e(x)")},
    {OF_X("BesselY0", "floats"), FORMULA("bessel_y0(x)")},
    {OF_X("BesselY1", "floats"), FORMULA("bessel_y1(x)")},
};

REGISTER_OPS(records);

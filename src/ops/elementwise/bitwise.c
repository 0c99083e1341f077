// Elementwise ops on booleans and on the bits of integers.
#include "ops/elementwise/elementwise.h"

static const OpRecord records[] = {
    {.name = "LogicalAnd", .inputs = "x: bool; y: bool", .outputs = "z: bool", FORMULA("x & y")},
    {.name = "LogicalOr", .inputs = "x: bool; y: bool", .outputs = "z: bool", FORMULA("x | y")},
    {.name = "LogicalNot",
     .inputs = "x: bool",
     .outputs = "y: bool",
     FORMULA("!x"),
     .patterns = PATTERNS(
         // !!x = x
         "LogicalNot(LogicalNot(x)) => x",
         // !(a == b) is a != b, and the reverse, for NaN and for shapes that do not fit too.
         "LogicalNot(Equal[incompatible_shape_error=e](a, b)) =>"
         "  NotEqual[incompatible_shape_error=e](a, b)",
         "LogicalNot(NotEqual[incompatible_shape_error=e](a, b)) =>"
         "  Equal[incompatible_shape_error=e](a, b)",
         // !(a < b) is a >= b, and so on, but NaN is neither less nor more than anything.
         "LogicalNot(Less(a, b)) => GreaterEqual(a, b) if no_nan(a) and no_nan(b)",
         "LogicalNot(LessEqual(a, b)) => Greater(a, b) if no_nan(a) and no_nan(b)",
         "LogicalNot(Greater(a, b)) => LessEqual(a, b) if no_nan(a) and no_nan(b)",
         "LogicalNot(GreaterEqual(a, b)) => Less(a, b) if no_nan(a) and no_nan(b)")},
    {OF_X_AND_Y("BitwiseAnd", "integers"), FORMULA("x & y")},
    {OF_X_AND_Y("BitwiseOr", "integers"), FORMULA("x | y")},
    {OF_X_AND_Y("BitwiseXor", "integers"), FORMULA("x ^ y")},
    {OF_X("Invert", "integers"), FORMULA("x ^ -1"),
     // ~~x = x
     .patterns = PATTERNS("Invert(Invert(x)) => x")},
    {OF_X_AND_Y("LeftShift", "integers"), FORMULA("x << clamp(y, 0, highest_bit)")},
    {OF_X_AND_Y("RightShift", "integers"), FORMULA("x >> clamp(y, 0, highest_bit)")},
    {.name = "PopulationCount",
     .inputs = "x: T",
     .outputs = "y: uint8",
     .attributes = "T: {integers}",
     FORMULA("count_ones(x << spare_bits)")},
};

REGISTER_OPS(records);

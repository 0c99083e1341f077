// Elementwise ops on booleans and on the bits of integers.
#include "ops/elementwise.h"

static const OpRecord records[] = {
    {.name = "LogicalAnd", .inputs = "x: bool; y: bool", .outputs = "z: bool", FORMULA("x & y")},
    {.name = "LogicalOr", .inputs = "x: bool; y: bool", .outputs = "z: bool", FORMULA("x | y")},
    {.name = "LogicalNot", .inputs = "x: bool", .outputs = "y: bool", FORMULA("!x")},
    {OF_X_AND_Y("BitwiseAnd", "integers"), FORMULA("x & y")},
    {OF_X_AND_Y("BitwiseOr", "integers"), FORMULA("x | y")},
    {OF_X_AND_Y("BitwiseXor", "integers"), FORMULA("x ^ y")},
    {OF_X("Invert", "integers"), FORMULA("x ^ -1")},
    {OF_X_AND_Y("LeftShift", "integers"), FORMULA("x << clamp(y, 0, highest_bit)")},
    {OF_X_AND_Y("RightShift", "integers"), FORMULA("x >> clamp(y, 0, highest_bit)")},
    {.name = "PopulationCount",
     .inputs = "x: T",
     .outputs = "y: uint8",
     .attributes = "T: {integers}",
     FORMULA("count_ones(x << spare_bits)")},
};

REGISTER_OPS(records);

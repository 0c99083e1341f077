// Elementwise sums, products, quotients, powers and rounding.
#include <string.h>

#include "ops/elementwise.h"

// Whether operand `index` is this number, and cannot change the result's shape.
static bool operand_is(const Op *op, int index, double number) {
  const Tensor *constant = value_constant(op_operand(op, index));
  return constant && constant->shape.rank == 0 &&
         dtype_in(constant->dtype, DTYPES_FLOAT | DTYPES_INTEGER) &&
         tensor_get_real(constant, 0) == number;
}

static void simplify_division(Builder *builder, Op *op) {
  if (operand_is(op, 1, 1)) {
    builder_replace(builder, op, VALUES(op_operand(op, 0)));
  }
}

static void simplify_multiplication(Builder *builder, Op *op) {
  if (operand_is(op, 0, 1)) {
    builder_replace(builder, op, VALUES(op_operand(op, 1)));
  } else {
    simplify_division(builder, op);
  }
}

static void simplify_power(Builder *builder, Op *op) {
  Value *x = op_operand(op, 0);
  Value *power = NULL;
  if (operand_is(op, 1, 1)) {
    power = x;
  } else if (operand_is(op, 1, 2)) {
    power = build(builder, "Square", VALUES(x), NO_ATTRS);
  } else if (operand_is(op, 1, 3) && dtype_size(x->fact.dtype) >= sizeof(float)) {
    Value *square = build(builder, "Square", VALUES(x), NO_ATTRS);
    power = build(builder, "Mul", VALUES(square, x), NO_ATTRS);
  }
  if (power) {
    builder_replace(builder, op, VALUES(power));
  }
}

static void replace_by(Builder *builder, Op *op, const char *name) {
  Value *result = build(builder, name, builder_operands(builder, op), NO_ATTRS);
  builder_replace(builder, op, VALUES(result));
}

static void simplify_add(Builder *builder, Op *op) {
  if (op->results[0].fact.dtype != DTYPE_STRING) {
    replace_by(builder, op, "AddV2");
  }
}

static void simplify_div(Builder *builder, Op *op) {
  if (!dtype_in(op->results[0].fact.dtype, DTYPES_INTEGER)) {
    replace_by(builder, op, "RealDiv");
  }
}

static Status prepare_add(KernelCall *call) {
  return call->inputs[0]->dtype == DTYPE_STRING ? OK : elementwise_prepare(call);
}

static Status join_strings(KernelCall *call) {
  Tensor *output = &call->outputs[0];
  for (size_t i = 0; i < tensor_element_count(output); i++) {
    Text parts[2];
    for (int side = 0; side < 2; side++) {
      const Tensor *input = call->inputs[side];
      parts[side] =
          tensor_get_text(input, broadcast_source_index(&input->shape, &output->shape, i));
    }
    char *joined = NULL;
    TRY(string_allocate((String *)output->data + i, parts[0].size + parts[1].size, &joined));
    memcpy(mempcpy(joined, parts[0].data, parts[0].size), parts[1].data, parts[1].size);
  }
  return OK;
}

static Status run_add(KernelCall *call) {
  return call->inputs[0]->dtype == DTYPE_STRING ? join_strings(call) : tile_kernel_run(call);
}

#define ADDITION(op)                                                                               \
  OF_X_AND_Y(op, "numbers, string"), .formula = "x + y", .infer = infer_broadcast,                 \
                                     .prepare = prepare_add, .run = run_add
#define RECIPROCAL(op) OF_X(op, "floats, complexes"), FORMULA("1 / x")
#define RECIPROCAL_GRADIENT(op)                                                                    \
  OF_Y_AND_DY(op), FORMULA_ON_EQUAL_SHAPES("select(dy == 0, 0, -square(conj(y)) * dy)")
#define REMAINDER(op) OF_X_AND_Y(op, "float32, float64, int32, int64"), FORMULA("x % y")

static const OpRecord records[] = {
    {ADDITION("AddV2")},
    {ADDITION("Add"), .simplify = simplify_add},
    {OF_X_AND_Y("Sub", "numbers"), FORMULA("x - y")},
    {OF_X_AND_Y("Mul", "numbers"), FORMULA("x * y"), .simplify = simplify_multiplication},
    {OF_X_AND_Y("MulNoNan", "floats, complexes"), FORMULA("select(y == 0, 0, x * y)")},
    {OF_X_AND_Y("SquaredDifference", "floats, complexes, int32, int64"),
     FORMULA("conj(x - y) * (x - y)")},
    {OF_X_AND_Y("Maximum", "reals"), FORMULA("max(x, y)")},
    {OF_X_AND_Y("Minimum", "reals"), FORMULA("min(x, y)")},

    {OF_X_AND_Y("RealDiv", "floats, complexes"), FORMULA("x / y"), .simplify = simplify_division},
    {OF_X_AND_Y("Div", "numbers"), FORMULA("x / y"), .simplify = simplify_div},
    {OF_X_AND_Y("DivNoNan", "floats, complexes"), FORMULA("select(y == 0, 0, x / y)")},
    {OF_X_AND_Y("Xdivy", "floats, complexes"), FORMULA("select(x == 0, 0, x / y)")},
    {OF_X_AND_Y("TruncateDiv", "reals"),
     FORMULA("is_float(x) ? select(x / y < 0, ceil(x / y), floor(x / y)) : x / y")},
    {OF_X_AND_Y("FloorDiv", "reals"),
     FORMULA("is_float(x) ? floor(x / y) : x / y - (x / y * y != x & (x < 0 ^ y < 0))")},
    {REMAINDER("Mod")},
    {REMAINDER("TruncateMod")},
    {OF_X_AND_Y("FloorMod", "reals"),
     FORMULA("select(x % y != 0 & (x % y < 0 ^ y < 0), x % y + y, x % y)")},
    {RECIPROCAL("Reciprocal")},
    {RECIPROCAL("Inv")},
    {RECIPROCAL_GRADIENT("ReciprocalGrad")},
    {RECIPROCAL_GRADIENT("InvGrad")},

    {OF_X_AND_Y("Pow", "floats, complexes, signed"), FORMULA("pow(x, y)"),
     .simplify = simplify_power},
    {OF_X("Square", "numbers"), FORMULA("x * x")},
    {OF_X("Sqrt", "floats, complexes"), FORMULA("sqrt(x)")},
    {OF_Y_AND_DY("SqrtGrad"), FORMULA_ON_EQUAL_SHAPES("select(dy == 0, 0, 0.5 * dy / conj(y))")},
    {OF_X("Rsqrt", "floats, complexes"), FORMULA("1 / sqrt(x)")},
    {OF_Y_AND_DY("RsqrtGrad"),
     FORMULA_ON_EQUAL_SHAPES("select(dy == 0, 0, -0.5 * (dy * conj(y)) * square(conj(y)))")},

    {OF_X("Neg", "floats, complexes, signed"), FORMULA("-x")},
    {OF_X("Abs", "floats, signed"), FORMULA("abs(x)")},
    {OF_X("Sign", "floats, complexes, signed"),
     FORMULA("is_complex(x) ? select(x == 0, 0, x / abs(x))"
             "              : select(x > 0, 1, select(x < 0, -1, abs(x)))")},
    {OF_X("Floor", "floats"), FORMULA("floor(x)")},
    {OF_X("Ceil", "floats"), FORMULA("ceil(x)")},
    {OF_X("Rint", "floats"), FORMULA("rint(x)")},
    {OF_X("Round", "floats, int32, int64"), FORMULA("is_float(x) ? rint(x) : x")},
    {.name = "NextAfter",
     .inputs = "x1: T; x2: T",
     .outputs = "output: T",
     .attributes = "T: {float32, float64} = float32",
     FORMULA("next_after(x1, x2)")},
};

REGISTER_OPS(records);

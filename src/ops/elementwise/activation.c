// The activation functions of neural networks, and their gradients.
#include "ops/elementwise/elementwise.h"

#define ACTIVATION(op, attribute_specs)                                                            \
  .name = (op), .inputs = "features: T", .outputs = "activations: T",                              \
  .attributes = (attribute_specs)
#define GRADIENT(op, forward_value, attribute_specs)                                               \
  .name = (op), .inputs = "gradients: T; " forward_value ": T", .outputs = "backprops: T",         \
  .attributes = (attribute_specs)

#define LEAKY_ATTRIBUTES "alpha: float = 0.2; T: {floats} = float32"
#define SELU_SCALE "1.0507009873554805"
#define SELU_SCALED_ALPHA "1.7580993408473768"

static const OpRecord records[] = {
    {ACTIVATION("Relu", "T: {reals}"), FORMULA("max(features, 0)")},
    {GRADIENT("ReluGrad", "features", "T: {reals}"),
     FORMULA_ON_EQUAL_SHAPES("gradients * (features > 0)")},
    {ACTIVATION("Relu6", "T: {reals}"), FORMULA("clamp(features, 0, 6)")},
    {GRADIENT("Relu6Grad", "features", "T: {reals}"),
     FORMULA_ON_EQUAL_SHAPES("gradients * (features > 0 & features < 6)")},
    {ACTIVATION("LeakyRelu", LEAKY_ATTRIBUTES),
     FORMULA("select(features > 0, features, features * alpha)"),
     // With a slope of 1 below zero too, it is the identity.
     .patterns = PATTERNS("LeakyRelu[alpha=1](x) => x")},
    {GRADIENT("LeakyReluGrad", "features", LEAKY_ATTRIBUTES),
     FORMULA_ON_EQUAL_SHAPES("select(features > 0, gradients, gradients * alpha)")},
    {ACTIVATION("Elu", "T: {floats}"),
     FORMULA("select(features < 0, exp(features) - 1, features)")},
    {GRADIENT("EluGrad", "outputs", "T: {floats}"),
     FORMULA_ON_EQUAL_SHAPES("select(outputs < 0, (outputs + 1) * gradients, gradients)")},
    {ACTIVATION("Selu", "T: {floats}"),
     FORMULA("select(features < 0, (exp(features) - 1) * " SELU_SCALED_ALPHA ","
             "       features * " SELU_SCALE ")")},
    {GRADIENT("SeluGrad", "outputs", "T: {floats}"),
     FORMULA_ON_EQUAL_SHAPES("gradients * select(outputs < 0, outputs + " SELU_SCALED_ALPHA
                             ", " SELU_SCALE ")")},
    {ACTIVATION("Softplus", "T: {floats}"),
     FORMULA("max(features, 0) + log1p(exp(-abs(features)))")},
    {GRADIENT("SoftplusGrad", "features", "T: {floats}"),
     FORMULA_ON_EQUAL_SHAPES("gradients / (exp(-features) + 1)")},
    {ACTIVATION("Softsign", "T: {floats}"), FORMULA("features / (abs(features) + 1)")},
    {GRADIENT("SoftsignGrad", "features", "T: {floats}"),
     FORMULA_ON_EQUAL_SHAPES("gradients / square(abs(features) + 1)")},
    {OF_X("Sigmoid", "floats, complexes"), FORMULA("sigmoid(x)")},
    {OF_Y_AND_DY("SigmoidGrad"), FORMULA_ON_EQUAL_SHAPES("dy * y * (1 - y)")},
    {OF_X("Tanh", "floats, complexes"), FORMULA("tanh(x)")},
    {OF_Y_AND_DY("TanhGrad"), FORMULA_ON_EQUAL_SHAPES("dy * (1 - y * y)")},
};

REGISTER_OPS(records);

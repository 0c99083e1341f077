// The ops that apply a gradient to a variable, each rule once for all of its forms.
#include "ops/state/update_rule.h"

static Status check_regularization(const KernelCall *call, bool rate_may_be_zero) {
  double rate = update_scalar(call, "lr");
  if (!(rate > 0 || (rate == 0 && rate_may_be_zero))) {
    return status_invalid("input 'lr' must be positive, but is %g", rate);
  }
  static const char *const strengths[] = {"l1", "l2", "l2_shrinkage"};
  for (size_t i = 0; i < COUNT_OF(strengths); i++) {
    double strength = update_scalar(call, strengths[i]);
    if (!(strength >= 0)) {
      return status_invalid("input '%s' must not be negative, but is %g", strengths[i], strength);
    }
  }
  return OK;
}

static Status check_proximal_adagrad(const KernelCall *call) {
  return check_regularization(call, false);
}

// TensorFlow checks the sparse forms only.
static Status check_ftrl(const KernelCall *call) {
  if (!attrs_find(call->attrs, "Tindices")) {
    return OK;
  }
  double power = update_scalar(call, "lr_power");
  if (!(power <= 0)) {
    return status_invalid("input 'lr_power' must not be positive, but is %g", power);
  }
  return check_regularization(call, attrs_get(call->attrs, "multiply_linear_by_lr")->boolean);
}

// Moves a running average towards a value.
#define AVERAGE(average, value, decay)                                                             \
  average " = " average " + (" value " - " average ") * (1 - " decay ")"
#define SIGN(x) "select(" x " > 0, 1, select(" x " < 0, -1, 0))"

static const UpdateRule gradient_descent = {.steps = {"var = var - grad * alpha"}};

static const UpdateRule momentum = {
    .steps = {"accum = accum * momentum + grad",
              "var = var - (use_nesterov ? grad * lr + accum * momentum * lr : accum * lr)"}};

static const UpdateRule keras_momentum = {
    .steps = {"accum = accum * momentum - grad * lr",
              "var = var + (use_nesterov ? accum * momentum - grad * lr : accum)"}};

#define ADAM_MOMENTS AVERAGE("m", "grad", "beta1"), AVERAGE("v", "square(grad)", "beta2")
#define ADAM_STEP(mean, variance)                                                                  \
  ("var = var - " mean " * (lr * sqrt(1 - beta2_power) / (1 - beta1_power))"                       \
   " / (sqrt(" variance ") + epsilon)")

static const UpdateRule adam = {
    .steps = {ADAM_MOMENTS, ADAM_STEP("(use_nesterov ? grad * (1 - beta1) + beta1 * m : m)", "v")}};

static const UpdateRule amsgrad = {
    .steps = {ADAM_MOMENTS, "vhat = max(vhat, v)", ADAM_STEP("m", "vhat")}};

static const UpdateRule adamax = {
    .steps = {AVERAGE("m", "grad", "beta1"), "v = max(beta2 * v, abs(grad))",
              "var = var - lr / (1 - beta1_power) * (m / (v + epsilon))"}};

#define ADAGRAD_SUM "accum = accum + (update_slots ? square(grad) : 0)"

static const UpdateRule adagrad = {.steps = {ADAGRAD_SUM, "var = var - grad * lr / sqrt(accum)"}};

static const UpdateRule adagrad_v2 = {
    .steps = {ADAGRAD_SUM, "var = var - grad * lr / (sqrt(accum) + epsilon)"}};

#define ADADELTA_CHANGE "sqrt(accum_update + epsilon) / sqrt(accum + epsilon) * grad"

static const UpdateRule adadelta = {
    .steps = {"accum = accum * rho + square(grad) * (1 - rho)",
              "var = var - " ADADELTA_CHANGE " * lr",
              "accum_update = accum_update * rho + square(" ADADELTA_CHANGE ") * (1 - rho)"}};

static const UpdateRule rms_prop = {
    .steps = {AVERAGE("ms", "square(grad)", "rho"),
              "mom = mom * momentum + grad * lr / sqrt(ms + epsilon)", "var = var - mom"}};

static const UpdateRule centered_rms_prop = {
    .steps = {AVERAGE("ms", "square(grad)", "rho"), AVERAGE("mg", "grad", "rho"),
              "mom = mom * momentum + grad * lr / sqrt(ms - square(mg) + epsilon)",
              "var = var - mom"}};

// clang-format off
#define FTRL_SCALED(x) "(multiply_linear_by_lr ? " x " * lr : " x ")"
#define FTRL_PER_RATE(x) "(multiply_linear_by_lr ? " x " : " x " / lr)"
#define FTRL_NEW_POWER "pow(accum + square(grad), -lr_power)"
#define FTRL_STEPS(gradient)                                                                       \
  ("linear = linear + (" FTRL_SCALED(gradient) " - "                                               \
       FTRL_PER_RATE("(" FTRL_NEW_POWER " - pow(accum, -lr_power))") " * var)"),                   \
  ("var = select(abs(linear) > " FTRL_SCALED("l1") ", "                                            \
       "(" FTRL_SCALED("l1") " * " SIGN("linear") " - linear) / "                                  \
       "(" FTRL_PER_RATE(FTRL_NEW_POWER) " + 2 * " FTRL_SCALED("l2") "), 0)"),                     \
  "accum = accum + square(grad)"

#define PROXIMAL_STEPS(rate)                                                                       \
  ("var = var - grad * " rate),                                                                    \
  ("var = select(l1 > 0, " SIGN("var") " * max(abs(var) - " rate " * l1, 0), var)"                 \
       " / (1 + l2 * " rate ")")
// clang-format on

static const UpdateRule ftrl = {{FTRL_STEPS("grad")}, check_ftrl};
static const UpdateRule ftrl_v2 = {{FTRL_STEPS("(grad + 2 * l2_shrinkage * var)")}, check_ftrl};

static const UpdateRule proximal_descent = {.steps = {PROXIMAL_STEPS("alpha")}};
static const UpdateRule proximal_adagrad = {
    {"accum = accum + square(grad)", PROXIMAL_STEPS("(lr / sqrt(accum))")}, check_proximal_adagrad};

// The inputs, given how a variable is passed and what stands for the gradient.
#define DESCENT_INPUTS(V, G) "var" V "alpha: T; delta: T"
#define MOMENTUM_INPUTS(V, G) "var" V "accum" V "lr: T;" G "; momentum: T"
#define ADAM_SCALARS "beta1_power: T; beta2_power: T; lr: T; beta1: T; beta2: T; epsilon: T;"
#define ADAM_INPUTS(V, G) "var" V "m" V "v" V ADAM_SCALARS G
#define AMSGRAD_INPUTS(V, G) "var" V "m" V "v" V "vhat" V ADAM_SCALARS G
#define ADAMAX_INPUTS(V, G)                                                                        \
  "var" V "m" V "v" V "beta1_power: T; lr: T; beta1: T; beta2: T; epsilon: T;" G
#define ADAGRAD_INPUTS(V, G) "var" V "accum" V "lr: T;" G
#define ADAGRAD_V2_INPUTS(V, G) "var" V "accum" V "lr: T; epsilon: T;" G
#define ADADELTA_INPUTS(V, G) "var" V "accum" V "accum_update" V "lr: T; rho: T; epsilon: T;" G
#define RMS_SCALARS "lr: T; rho: T; momentum: T; epsilon: T;"
#define RMS_INPUTS(V, G) "var" V "ms" V "mom" V RMS_SCALARS G
#define CENTERED_INPUTS(V, G) "var" V "mg" V "ms" V "mom" V RMS_SCALARS G
#define FTRL_INPUTS(V, G) "var" V "accum" V "linear" V G "; lr: T; l1: T; l2: T; lr_power: T"
#define FTRL_V2_INPUTS(V, G)                                                                       \
  "var" V "accum" V "linear" V G "; lr: T; l1: T; l2: T; l2_shrinkage: T; lr_power: T"
#define PROXIMAL_INPUTS(V, G) "var" V "alpha: T; l1: T; l2: T; delta: T"
#define SPARSE_PROXIMAL_INPUTS(V, G) "var" V "alpha: T; l1: T; l2: T;" G
#define PROXIMAL_ADAGRAD_INPUTS(V, G) "var" V "accum" V "lr: T; l1: T; l2: T;" G

#define FORM(op, rule, input_list, output_list, attribute_list)                                    \
  {                                                                                                \
    .name = (op), .inputs = (input_list), .outputs = (output_list),                                \
    .attributes = (attribute_list), .variant = &(rule),                                            \
    .traits = OP_WRITES_STATE | OP_MAKES_RESULTS, .infer = update_infer,                           \
    .prepare = update_prepare, .run = update_run                                                   \
  }
#define ATTRIBUTES(dtypes, others) "T: {" dtypes " | numbers}; use_locking: bool = false" others
#define SPARSE_GRADIENT "grad: T; indices: Tindices"
#define SPARSE_ATTRIBUTES(dtypes, others) ATTRIBUTES(dtypes, "; Tindices: {indices}" others)

#define RESOURCE(op, rule, inputs, ...)                                                            \
  FORM("ResourceApply" op, rule, inputs(": resource;", "grad: T"), NULL, ATTRIBUTES(__VA_ARGS__))
#define SPARSE_RESOURCE(op, rule, inputs, ...)                                                     \
  FORM("ResourceSparseApply" op, rule, inputs(": resource;", SPARSE_GRADIENT), NULL,               \
       SPARSE_ATTRIBUTES(__VA_ARGS__))
#define DENSE(op, rule, inputs, ...)                                                               \
  RESOURCE(op, rule, inputs, __VA_ARGS__), FORM("Apply" op, rule, inputs(": Ref(T);", "grad: T"),  \
                                                "out: Ref(T)", ATTRIBUTES(__VA_ARGS__))
#define SPARSE(op, rule, inputs, ...)                                                              \
  SPARSE_RESOURCE(op, rule, inputs, __VA_ARGS__),                                                  \
      FORM("SparseApply" op, rule, inputs(": Ref(T);", SPARSE_GRADIENT), "out: Ref(T)",            \
           SPARSE_ATTRIBUTES(__VA_ARGS__))
#define ALL_FORMS(...) DENSE(__VA_ARGS__), SPARSE(__VA_ARGS__)

#define INEXACT "floats, complexes"
#define WIDE "float32, float64"
#define NESTEROV "; use_nesterov: bool = false"
#define SLOTS "; update_slots: bool = true"
#define LINEAR_BY_RATE "; multiply_linear_by_lr: bool = false"

static const OpRecord records[] = {
    DENSE("GradientDescent", gradient_descent, DESCENT_INPUTS, INEXACT, ""),
    ALL_FORMS("Momentum", momentum, MOMENTUM_INPUTS, INEXACT, NESTEROV),
    RESOURCE("KerasMomentum", keras_momentum, MOMENTUM_INPUTS, INEXACT, NESTEROV),
    SPARSE_RESOURCE("KerasMomentum", keras_momentum, MOMENTUM_INPUTS, INEXACT, NESTEROV),
    DENSE("Adam", adam, ADAM_INPUTS, INEXACT, NESTEROV),
    RESOURCE("AdamWithAmsgrad", amsgrad, AMSGRAD_INPUTS, "floats", ""),
    DENSE("AdaMax", adamax, ADAMAX_INPUTS, "float16, " WIDE, ""),
    ALL_FORMS("Adagrad", adagrad, ADAGRAD_INPUTS, INEXACT, SLOTS),
    ALL_FORMS("AdagradV2", adagrad_v2, ADAGRAD_V2_INPUTS, INEXACT, SLOTS),
    ALL_FORMS("Adadelta", adadelta, ADADELTA_INPUTS, INEXACT, ""),
    ALL_FORMS("RMSProp", rms_prop, RMS_INPUTS, INEXACT, ""),
    ALL_FORMS("CenteredRMSProp", centered_rms_prop, CENTERED_INPUTS, INEXACT, ""),
    ALL_FORMS("Ftrl", ftrl, FTRL_INPUTS, "floats", LINEAR_BY_RATE),
    ALL_FORMS("FtrlV2", ftrl_v2, FTRL_V2_INPUTS, "floats", LINEAR_BY_RATE),
    DENSE("ProximalGradientDescent", proximal_descent, PROXIMAL_INPUTS, WIDE, ""),
    SPARSE("ProximalGradientDescent", proximal_descent, SPARSE_PROXIMAL_INPUTS, WIDE, ""),
    ALL_FORMS("ProximalAdagrad", proximal_adagrad, PROXIMAL_ADAGRAD_INPUTS, WIDE, ""),
};

REGISTER_OPS(records);

// Every pattern of every op record keeps results, on random programs made from its own left side.
//
// No pattern is named here. One that is added is tested at once, and fails unless it fires.
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "ir/pattern.h"
#include "ir/rewrite.h"
#include "ir/signature.h"
#include "passes/simplification.h"
#include "testing.h"

enum {
  ATTEMPTS = 20000,
  ENOUGH_FIRINGS = 200,
  FEWEST_FIRINGS = 20,
  MOST_ARGUMENTS = 8,
};

static const KernelHost host = {0};

// A program that matches a pattern, and the tensors that it is to run on.
typedef struct Trial {
  unsigned seed;
  Builder builder;
  Tensor *feeds[MOST_ARGUMENTS];
  int feed_count;
} Trial;

static int below(Trial *trial, size_t limit) {
  return rand_r(&trial->seed) % (int)limit;
}

// Half the time `likely`, so that neighbouring ops often fit.
static DType random_dtype(Trial *trial, DTypeSet allowed, DType likely) {
  allowed &= DTYPES_FLOAT | DTYPES_INTEGER | DTYPES_COMPLEX | DTYPE_BIT(BOOL);
  DType dtype = below(trial, 2) ? likely : DTYPE_INVALID;
  while (!dtype_in(dtype, allowed)) {
    dtype = (DType)below(trial, DTYPE_COUNT);
  }
  return dtype;
}

static DType part_dtype(DType dtype) {
  if (dtype_in(dtype, DTYPES_COMPLEX)) {
    return dtype == DTYPE_COMPLEX64 ? DTYPE_FLOAT32 : DTYPE_FLOAT64;
  }
  return dtype;
}

// A vector of the real numbers in a tensor, two for each complex one.
static Tensor parts_of(const Tensor *tensor) {
  DType dtype = part_dtype(tensor->dtype);
  int64_t count = (int64_t)(tensor_byte_size(tensor) / dtype_size(dtype));
  return tensor_borrow(dtype, &SHAPE(count), tensor->data);
}

// The finite numbers are moderate, since a rewrite may mend an overflow or an underflow.
static void fill(Trial *trial, Tensor *tensor) {
  static const double reals[] = {NAN, INFINITY, -INFINITY, 0.0, -0.0, 1, -1, 2, 4, 0.3, -2.5, 3};
  static const int64_t integers[] = {
      0, 0, 1, -1, 7, -3, INT8_MIN, INT16_MIN, INT32_MIN, INT32_MAX, INT64_MIN, INT64_MAX};
  Tensor parts = parts_of(tensor);
  for (size_t i = 0; i < tensor_element_count(&parts); i++) {
    if (dtype_in(parts.dtype, DTYPES_FLOAT)) {
      tensor_set_real(&parts, i, reals[below(trial, COUNT_OF(reals))]);
    } else {
      tensor_set_integer(&parts, i, integers[below(trial, COUNT_OF(integers))]);
    }
  }
}

// Zeros, which are valid as an axis or as paddings more often than other numbers are.
static Value *make_plain_indices(Trial *trial, DType dtype) {
  const Shape shapes[] = {SHAPE_SCALAR, SHAPE(1, 2), SHAPE(2, 2)};
  const Shape *shape = &shapes[below(trial, COUNT_OF(shapes))];
  return build_constant(&trial->builder,
                        required(arena_new_tensor(builder_arena(&trial->builder), dtype, shape)));
}

// A constant, or an argument of whose shape more or less is known.
static Value *make_leaf(Trial *trial, DType dtype) {
  const Shape shapes[] = {SHAPE_SCALAR, SHAPE(1),    SHAPE(4),    SHAPE(1, 4),
                          SHAPE(6, 1),  SHAPE(6, 4), SHAPE(6, 2), SHAPE(6, 4, 2)};
  Module *module = trial->builder.region->module;
  Tensor *tensor =
      required(arena_new_tensor(&module->arena, dtype, &shapes[below(trial, COUNT_OF(shapes))]));
  fill(trial, tensor);
  if (below(trial, 3) == 0) {
    return build_constant(&trial->builder, tensor);
  }
  const Shape known[] = {tensor->shape, shape_of_rank(tensor->shape.rank), SHAPE_UNRANKED};
  assert_true(trial->feed_count < MOST_ARGUMENTS);
  Value *argument = &trial->builder.region->arguments[trial->feed_count];
  trial->feeds[trial->feed_count++] = tensor;
  argument->fact = fact_of_type(dtype, &known[below(trial, COUNT_OF(known))]);
  module_name_unknown_dims(module, &argument->fact.shape);
  return argument;
}

// ATTR_NONE to leave an attribute to its default, or to the operands.
static Attr make_attribute(Trial *trial, const Term *term, const AttrSpec *spec, DType likely) {
  bool is_fixed = term->attribute && strcmp(term->attribute, spec->name) == 0 &&
                  term->attribute_value->kind == TERM_NUMBER;
  double number = is_fixed ? term->attribute_value->number : below(trial, 2);
  if (spec->is_list) {
    return (Attr){0};
  }
  switch (spec->kind) {
  case ATTR_DTYPE:
    return attr_dtype(random_dtype(trial, spec->allowed_dtypes, likely));
  case ATTR_BOOLEAN:
    return attr_boolean(number != 0);
  case ATTR_REAL:
    return attr_real(number);
  case ATTR_SHAPE:
    return attr_shape(builder_arena(&trial->builder), &SHAPE_UNRANKED);
  default:
    return is_fixed ? attr_integer((int64_t)number) : (Attr){0};
  }
}

static Attrs make_attributes(Trial *trial, const Term *term, const Signature *signature,
                             DType result_dtype) {
  NamedAttr *items = required(
      arena_new_array(builder_arena(&trial->builder), NamedAttr, signature->attribute_count));
  size_t count = 0;
  for (size_t i = 0; i < signature->attribute_count; i++) {
    const AttrSpec *spec = &signature->attributes[i];
    items[count] = (NamedAttr){spec->name, make_attribute(trial, term, spec, result_dtype)};
    count += items[count].value.kind != ATTR_NONE;
  }
  return (Attrs){items, count};
}

static Op *make_op(Trial *trial, const Term *term, DType result_dtype);

static Value *make_value(Trial *trial, const Term *term, DType dtype) {
  if (term && term->kind == TERM_OP) {
    Op *op = make_op(trial, term, dtype);
    return op ? op->results : NULL;
  }
  if (dtype == DTYPE_RESOURCE) {
    // Nothing is fed, as nothing may read it.
    Value *handle = &trial->builder.region->arguments[MOST_ARGUMENTS - 1];
    handle->fact.dtype = dtype;
    return handle;
  }
  if (!term || term->kind == TERM_ANY) {
    return make_leaf(trial, dtype);
  }
  Tensor *number = required(arena_new_tensor(builder_arena(&trial->builder), dtype, &SHAPE_SCALAR));
  Tensor parts = parts_of(number);
  tensor_set_real(&parts, 0, term->number);
  return build_constant(&trial->builder, number);
}

// The dtypes may not fit, and then the builder fails.
static Op *make_op(Trial *trial, const Term *term, DType result_dtype) {
  const Signature *signature = NULL;
  assert_ok(record_signature(term->record, &signature));
  Attrs attrs = make_attributes(trial, term, signature, result_dtype);
  Value *operands[PATTERN_MOST_OPERANDS];
  assert_true(signature->inputs.count <= PATTERN_MOST_OPERANDS);
  for (size_t i = 0; i < signature->inputs.count; i++) {
    const ArgumentSpec *input = &signature->inputs.items[i];
    DType dtype = input->is_reference ? DTYPE_RESOURCE : argument_dtype(input, attrs, 0);
    bool holds_indices = input->dtype_attr && input->dtype_attr->allowed_dtypes == DTYPES_INDEX;
    operands[i] = holds_indices && below(trial, 2)
                      ? make_plain_indices(trial, dtype)
                      : make_value(trial, term->operands[i], dtype ? dtype : DTYPE_FLOAT32);
  }
  return build_op(&trial->builder, term->record->name,
                  (Values){operands, (int)signature->inputs.count}, attrs);
}

// Runs an op as it stands, with none of the rewrites under test.
static void evaluate(Builder *builder, Op *op) {
  if (op->record->decompose) {
    op->record->decompose(builder, op);
  }
  if (op->parent && !op_is(op, "Const") && op_is_foldable(op)) {
    fold_op(builder, op);
  }
}

// Gives what the program returns, which is not a constant if an op has refused its operands.
static const Value *run(Trial *trial) {
  Region *program = trial->builder.region;
  Builder builder = {.region = required(region_new(program->module, 0))};
  Value *arguments[MOST_ARGUMENTS];
  for (int i = 0; i < MOST_ARGUMENTS; i++) {
    arguments[i] =
        i < trial->feed_count ? build_constant(&builder, trial->feeds[i]) : &program->arguments[i];
  }
  build_return(&builder, build_inline(&builder, program, (Values){arguments, MOST_ARGUMENTS}));
  assert_ok(builder.status);
  assert_ok(rewrite_region(builder.region, &host, evaluate));
  return op_operand(builder.region->last, 0);
}

static double tolerance_of(DType dtype) {
  const double epsilons[DTYPE_COUNT] = {[DTYPE_BFLOAT16] = 0x1p-7,
                                        [DTYPE_FLOAT16] = 0x1p-10,
                                        [DTYPE_FLOAT32] = FLT_EPSILON,
                                        [DTYPE_FLOAT64] = DBL_EPSILON};
  return 4 * epsilons[dtype];
}

// Only the rounding of finite numbers may differ, never the sign of a zero.
static bool are_alike(double a, double b, double tolerance) {
  if (isnan(a) || isnan(b)) {
    return isnan(a) && isnan(b);
  }
  if (a == b) {
    return !signbit(a) == !signbit(b);
  }
  return isfinite(a) && fabs(a - b) <= tolerance * MAX(fabs(a), 1);
}

static bool results_agree(const Tensor *before, const Tensor *after) {
  if (!before || !after) {
    return before == after;
  }
  if (!dtype_in(before->dtype, DTYPES_FLOAT | DTYPES_COMPLEX) ||
      !shape_same(&before->shape, &after->shape)) {
    return tensor_identical(before, after);
  }
  Tensor parts[] = {parts_of(before), parts_of(after)};
  for (size_t i = 0; i < tensor_element_count(&parts[0]); i++) {
    if (!are_alike(tensor_get_real(&parts[0], i), tensor_get_real(&parts[1], i),
                   tolerance_of(parts[0].dtype))) {
      return false;
    }
  }
  return true;
}

// An op without results may go only if it would have run without complaint.
static bool is_harmless(const Trial *trial, const Op *op) {
  const Tensor *inputs[PATTERN_MOST_OPERANDS];
  for (int i = 0; i < op->operand_count; i++) {
    const Value *operand = op_operand(op, i);
    inputs[i] = operand->op ? value_constant(operand) : trial->feeds[operand->index];
  }
  return !op->record->run || status_succeeded(kernel_evaluate(
                                 &host, op->name, inputs, op->operand_count, op->attrs, NULL, 0));
}

typedef enum Outcome { HELD_BACK, KEPT_RESULTS, CHANGED_RESULTS, OUTCOME_COUNT } Outcome;

static Outcome try_pattern(Trial *trial, const Pattern *pattern) {
  Op *op = make_op(trial, pattern->from, DTYPE_INVALID);
  build_return(&trial->builder, builder_results(&trial->builder, op));
  if (!status_succeeded(trial->builder.status) || !op) {
    return HELD_BACK;
  }
  const Value *before = pattern->to ? run(trial) : NULL;
  bool may_go = !pattern->to && is_harmless(trial, op);
  Builder builder = builder_before(op, &host);
  builder.is_decomposing = true;
  bool has_fired = pattern_apply(&builder, op, pattern);
  assert_ok(builder.status);
  if (!has_fired) {
    return HELD_BACK;
  }
  bool agrees = before ? results_agree(value_constant(before), value_constant(run(trial))) : may_go;
  return agrees ? KEPT_RESULTS : CHANGED_RESULTS;
}

typedef struct Tally {
  int counts[OUTCOME_COUNT];
} Tally;

static Tally try_often(const Pattern *pattern) {
  Tally tally = {0};
  unsigned seed = 1;
  for (int i = 0; i < ATTEMPTS && tally.counts[KEPT_RESULTS] < ENOUGH_FIRINGS; i++) {
    Module *module = NULL;
    assert_ok(module_new(&module));
    Trial trial = {.seed = seed,
                   .builder = {.region = required(region_new(module, MOST_ARGUMENTS))}};
    tally.counts[try_pattern(&trial, pattern)]++;
    seed = trial.seed;
    module_free(module);
  }
  return tally;
}

static void every_pattern_fires_and_keeps_results(void **state) {
  (void)state;
  int faults = 0;
  for (size_t i = 0; i < record_count(); i++) {
    const Pattern *pattern = NULL;
    assert_ok(record_patterns(record_at(i), &pattern));
    for (; pattern; pattern = pattern->next) {
      Tally tally = try_often(pattern);
      if (tally.counts[CHANGED_RESULTS] > 0 || tally.counts[KEPT_RESULTS] < FEWEST_FIRINGS) {
        print_error("%s: '%s' kept %d results and changed %d\n", record_at(i)->name,
                    pattern->text.data, tally.counts[KEPT_RESULTS], tally.counts[CHANGED_RESULTS]);
        faults++;
      }
    }
  }
  assert_int_equal(faults, 0);
}

static void wrong_patterns_are_found_out(void **state) {
  (void)state;
  static const char *const wrong[][2] = {
      {"LogicalNot", "LogicalNot(Less(a, b)) => GreaterEqual(a, b) if no_nan(a)"},
      {"Square", "Square(Sub(a, b)) => SquaredDifference(a, b) if a in {complexes}"},
      {"Square", "Square(Sub(a, b)) => SquaredDifference(a, b) if a in {integers}"},
      {"TruncateDiv", "TruncateDiv(x, Sqrt(y)) => Mul(x, Rsqrt(y))"},
      {"RealDiv", "RealDiv(x, Sqrt(y)) => Mul(x, Rsqrt(y))"},
      {"Reciprocal", "Reciprocal(Reciprocal(x)) => x"},
      {"Bitcast", "Bitcast[type=t](Bitcast(x)) => Bitcast[type=t](x)"},
      {"Neg", "Neg(Sub(a, b)) => Sub(b, a) if a in {floats}"},
      {"AddV2", "AddV2(x, 0) => x"},
      {"Assert", "Assert(_, ...) => nothing"},
  };
  for (size_t i = 0; i < COUNT_OF(wrong); i++) {
    Arena arena = {0};
    const Pattern *pattern = NULL;
    assert_ok(patterns_parse(record_find(wrong[i][0]), PATTERNS(wrong[i][1]), &arena, &pattern));
    Tally tally = try_often(pattern);
    arena_free(&arena);
    if (tally.counts[CHANGED_RESULTS] == 0) {
      fail_msg("'%s' went unnoticed", wrong[i][1]);
    }
  }
}

static void malformed_patterns_are_refused(void **state) {
  (void)state;
  static const char *const malformed[][2] = {
      {"Abs(x) => x", "the record's own op"},
      {"Neg(Negate(x)) => x", "an op that Tenon has"},
      {"Neg(x) => y", "a name that the left side binds"},
      {"Neg(Sub(x, x)) => x", "new names"},
      {"Neg(x) => Sub(0, x)", "no constant"},
      {"Neg(x) => x if odd(x)", "a guard"},
      {"Neg(x) => x if x in {odd}", "a dtype"},
      {"Neg(x => x", "expected )"},
      {"Neg(x) => x x", "the end"},
  };
  for (size_t i = 0; i < COUNT_OF(malformed); i++) {
    Arena arena = {0};
    const Pattern *pattern = NULL;
    assert_status(patterns_parse(record_find("Neg"), PATTERNS(malformed[i][0]), &arena, &pattern),
                  STATUS_INTERNAL, malformed[i][1]);
    arena_free(&arena);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_pattern_fires_and_keeps_results),
      cmocka_unit_test(wrong_patterns_are_found_out),
      cmocka_unit_test(malformed_patterns_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

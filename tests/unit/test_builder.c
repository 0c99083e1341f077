// Tests of building and editing the IR, on two ops that exist only here.
#include "ir/builder.h"
#include "ir/inference.h"
#include "testing.h"

static const OpRecord records[] = {
    {
        .name = "test.Blend",
        .inputs = "x: T; y: T",
        .outputs = "z: T",
        .attributes = "T: {floats}",
        .infer = infer_broadcast,
    },
    {
        .name = "test.Store",
        .inputs = "x: T",
        .outputs = "",
        .attributes = "T: type",
        .traits = OP_WRITES_STATE,
    },
};

REGISTER_OPS(records);

// The test ends with `finish`.
static Builder start(DType dtype, const Shape *x, const Shape *y) {
  Module *module = NULL;
  assert_ok(module_new(&module));
  Region *region = required(region_new(module, 2));
  region->arguments[0].fact = fact_of_type(dtype, x);
  region->arguments[1].fact = fact_of_type(dtype, y);
  return (Builder){.region = region, .location = "inner"};
}

static Status finish(Builder *builder) {
  module_free(builder->region->module);
  return builder->status;
}

static Value *blend(Builder *builder, Value *x, Value *y) {
  return build(builder, "test.Blend", VALUES(x, y), NO_ATTRS);
}

static Value *blend_arguments(Builder *builder) {
  return required(blend(builder, &builder->region->arguments[0], &builder->region->arguments[1]));
}

static void building_infers_the_results(void **state) {
  (void)state;
  Builder builder = start(DTYPE_FLOAT32, &SHAPE(2, 1), &SHAPE(3));
  Value *sum = blend_arguments(&builder);
  assert_true(op_is(sum->op, "test.Blend") && sum->op->is_verified);
  assert_int_equal(sum->fact.dtype, DTYPE_FLOAT32);
  assert_shape(&sum->fact.shape, "[2,3]");
  assert_false(op_has_effects(sum->op));
  assert_true(op_has_effects(build_op(&builder, "test.Store", VALUES(sum), NO_ATTRS)));
  assert_ok(finish(&builder));
}

static void an_op_that_cannot_run_is_no_error_yet(void **state) {
  (void)state;
  Builder builder = start(DTYPE_FLOAT32, &SHAPE(2), &SHAPE(3));
  Value *clash = blend_arguments(&builder);
  assert_false(clash->op->is_verified || shape_has_rank(&clash->fact.shape));
  assert_ok(finish(&builder));

  builder = start(DTYPE_INT8, &SHAPE(2), &SHAPE(2));
  assert_null(blend_arguments(&builder)->op->record);
  assert_ok(finish(&builder));
}

static void the_first_failure_sticks(void **state) {
  (void)state;
  Builder builder = start(DTYPE_FLOAT32, &SHAPE(2), &SHAPE(2));
  Value *x = &builder.region->arguments[0];
  Value *missing = build(&builder, "NoSuchOp", VALUES(x), NO_ATTRS);
  assert_null(blend(&builder, x, missing));
  assert_null(blend(&builder, x, x));
  assert_null(builder.region->first);
  assert_status(finish(&builder), STATUS_UNIMPLEMENTED, "NoSuchOp");
}

static void replacing_an_op_moves_its_uses(void **state) {
  (void)state;
  Builder builder = start(DTYPE_FLOAT32, &SHAPE(2), &SHAPE(2));
  Value *x = &builder.region->arguments[0];
  Value *first = blend_arguments(&builder);
  Value *second = required(blend(&builder, first, first));
  assert_ptr_equal(value_sole_user(x), first->op);
  assert_null(value_sole_user(first));
  builder_replace(&builder, first->op, VALUES(x));
  assert_null(first->op->parent);
  assert_ptr_equal(builder.region->first, second->op);
  assert_ptr_equal(op_operand(second->op, 0), x);
  assert_ptr_equal(op_operand(second->op, 1), x);
  assert_null(builder.region->arguments[1].uses);
  assert_ok(finish(&builder));
}

static void inlining_copies_a_region_onto_new_operands(void **state) {
  (void)state;
  Builder builder = start(DTYPE_FLOAT32, &SHAPE(2), &SHAPE(2));
  Region *function = builder.region;
  build_return(&builder, VALUES(blend_arguments(&builder)));
  builder.region = required(region_new(function->module, 1));
  builder.location = "outer";
  Value *x = &builder.region->arguments[0];
  x->fact = fact_of_type(DTYPE_FLOAT32, &SHAPE(5));

  Values results = build_inline(&builder, function, VALUES(x, x));
  assert_int_equal(results.count, 1);
  Op *copy = results.items[0]->op;
  assert_ptr_equal(copy->parent, builder.region);
  assert_ptr_equal(op_operand(copy, 1), x);
  assert_string_equal(copy->location, "outer/inner");
  op_infer(copy);
  assert_shape(&copy->results[0].fact.shape, "[5]");

  build_inline(&builder, function, VALUES(x));
  assert_invalid(finish(&builder), "2 arguments");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(building_infers_the_results),
      cmocka_unit_test(an_op_that_cannot_run_is_no_error_yet),
      cmocka_unit_test(the_first_failure_sticks),
      cmocka_unit_test(replacing_an_op_moves_its_uses),
      cmocka_unit_test(inlining_copies_a_region_onto_new_operands),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// Tests of what the array ops' shape rules keep of symbolic dimensions, and of their rewrites.
#include "passes/passes.h"
#include "testing.h"

// Builds on one float32 argument, whose unknown dimensions become symbols.
static Builder start(const Shape *shape, Value **argument) {
  static const KernelHost host;
  Module *module = NULL;
  assert_ok(module_new(&module));
  Region *region = required(region_new(module, 1));
  *argument = region->arguments;
  (*argument)->fact = fact_of_type(DTYPE_FLOAT32, shape);
  module_name_unknown_dims(module, &(*argument)->fact.shape);
  return (Builder){.region = region, .location = "test", .host = &host};
}

static void finish(Builder *builder) {
  module_free(builder->region->module);
  assert_ok(builder->status);
}

// What stands for `result` after simplification.
static Value *simplified(Builder *builder, Value *result) {
  build_return(builder, VALUES(result));
  assert_ok(pass_decompose(builder->region, &(PassContext){.host = builder->host}));
  return op_operand(builder->region->last, 0);
}

static Value *integers(Builder *builder, Shape list) {
  return build_integers(builder, DTYPE_INT32, list.dims, list.rank);
}

static Value *apply(Builder *builder, const char *name, Value *x, Shape list) {
  return required(build(builder, name, VALUES(x, integers(builder, list)), NO_ATTRS));
}

static Value *leading_dims(Builder *builder, Value *x, int64_t count) {
  Value *dims = build(builder, "Shape", VALUES(x), NO_ATTRS);
  return build(builder, "StridedSlice",
               VALUES(dims, integers(builder, SHAPE(0)), integers(builder, SHAPE(count)),
                      integers(builder, SHAPE(1))),
               NO_ATTRS);
}

static Value *reshape_after(Builder *builder, Value *x, int64_t kept, Shape rest) {
  Value *axis = build_scalar(builder, DTYPE_INT32, 0);
  Value *dims =
      build(builder, "ConcatV2",
            VALUES(leading_dims(builder, x, kept), integers(builder, rest), axis), NO_ATTRS);
  return required(build(builder, "Reshape", VALUES(x, dims), NO_ATTRS));
}

static void a_reshape_cancels_symbols(void **state) {
  (void)state;
  Value *x = NULL;
  Builder builder = start(&SHAPE(DIM_UNKNOWN, DIM_UNKNOWN, 384), &x);
  const int64_t *dims = x->fact.shape.dims;
  Value *heads = reshape_after(&builder, x, 2, SHAPE(-1, 32));
  assert_true(shape_same(&heads->fact.shape, &SHAPE(dims[0], dims[1], 12, 32)));
  Value *joined = reshape_after(&builder, heads, 1, SHAPE(-1, 384));
  assert_true(shape_same(&joined->fact.shape, &x->fact.shape));
  assert_ptr_equal(simplified(&builder, joined), x);
  finish(&builder);
}

static void a_range_and_a_fill_keep_symbols(void **state) {
  (void)state;
  Value *x = NULL;
  Builder builder = start(&SHAPE(3, DIM_UNKNOWN), &x);
  Value *zero = build_scalar(&builder, DTYPE_INT32, 0);
  Value *one = build_scalar(&builder, DTYPE_INT32, 1);
  Value *dims = build(&builder, "Shape", VALUES(x), NO_ATTRS);
  Value *length = build(&builder, "GatherV2", VALUES(dims, one, zero), NO_ATTRS);
  Value *range = required(build(&builder, "Range", VALUES(zero, length, one), NO_ATTRS));
  assert_true(shape_same(&range->fact.shape, &SHAPE(x->fact.shape.dims[1])));
  Value *pair = build(&builder, "Pack", VALUES(length, one), NO_ATTRS);
  Value *filled = required(build(&builder, "Fill", VALUES(pair, zero), NO_ATTRS));
  assert_true(shape_same(&filled->fact.shape, &SHAPE(x->fact.shape.dims[1], 1)));
  finish(&builder);
}

static void a_chain_that_changes_nothing_disappears(void **state) {
  (void)state;
  Value *x = NULL;
  Builder builder = start(&SHAPE(DIM_UNKNOWN, 4, 5), &x);
  Value *y = apply(&builder, "Transpose", x, SHAPE(1, 2, 0));
  y = apply(&builder, "Transpose", y, SHAPE(2, 0, 1));
  y = apply(&builder, "Tile", y, SHAPE(1, 1, 1));
  y = build(&builder, "Slice",
            VALUES(y, integers(&builder, SHAPE(0, 0, 0)), integers(&builder, SHAPE(-1, 4, -1))),
            NO_ATTRS);
  Value *zeros =
      apply(&builder, "Reshape", integers(&builder, SHAPE(0, 0, 0, 0, 0, 0)), SHAPE(3, 2));
  y = build(&builder, "Pad", VALUES(y, zeros), NO_ATTRS);
  y = apply(&builder, "ExpandDims", y, SHAPE(1));
  y = build(&builder, "Squeeze", VALUES(y),
            ATTRS({"squeeze_dims", attr_integer_list(builder_arena(&builder), (int64_t[]){1}, 1)}));
  assert_ptr_equal(simplified(&builder, y), x);
  finish(&builder);
}

static void moving_an_axis_of_size_one_copies_nothing(void **state) {
  (void)state;
  Value *x = NULL;
  Builder builder = start(&SHAPE(DIM_UNKNOWN, 1, DIM_UNKNOWN), &x);
  Value *y = simplified(&builder, apply(&builder, "Transpose", x, SHAPE(0, 2, 1)));
  assert_shape(&y->fact.shape, "[?,?,1]");
  for (; y != x; y = op_operand(y->op, 0)) {
    assert_true(y->op->record->traits & OP_IS_VIEW);
  }
  finish(&builder);
}

static void a_view_that_may_refuse_stays(void **state) {
  (void)state;
  Value *x = NULL;
  Builder builder = start(&SHAPE(DIM_UNKNOWN, 3), &x);
  Value *pairs = apply(&builder, "Reshape", x, SHAPE(-1, 2));
  Value *flat = simplified(&builder, apply(&builder, "Reshape", pairs, SHAPE(-1)));
  assert_ptr_equal(op_operand(flat->op, 0), pairs);
  finish(&builder);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_reshape_cancels_symbols),
      cmocka_unit_test(a_range_and_a_fill_keep_symbols),
      cmocka_unit_test(a_chain_that_changes_nothing_disappears),
      cmocka_unit_test(moving_an_axis_of_size_one_copies_nothing),
      cmocka_unit_test(a_view_that_may_refuse_stays),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

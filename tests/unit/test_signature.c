// Tests of parsing op signatures, and of completing attributes by them.
#include "ir/signature.h"
#include "testing.h"

static const OpRecord join = {
    .name = "Join",
    .inputs = "values: N * T; axis: Tidx",
    .outputs = "output: T; parts: count * int64",
    .attributes = "N: int >= 2; T: {floats}; Tidx: {indices} = int32; count: int >= 0 = 3; "
                  "padding: {'SAME', 'VALID'} = 'SAME'; strides: list(int) = [1, 2]",
};

static const DType usual_operands[] = {DTYPE_FLOAT32, DTYPE_FLOAT32, DTYPE_INT64};

static Status complete_join(Arena *arena, const DType *operands, int count, Attrs given,
                            Attrs *attrs) {
  const Signature *signature = NULL;
  TRY(signature_parse(&join, arena, &signature));
  return signature_complete(signature, arena, operands, count, given, attrs);
}

static void attributes_come_from_operands_and_defaults(void **state) {
  (void)state;
  Arena arena = {0};
  Attrs attrs = NO_ATTRS;
  assert_ok(complete_join(&arena, usual_operands, 3, ATTRS({"extra", attr_real(2)}), &attrs));
  assert_int_equal(attrs_get(attrs, "N")->integer, 2);
  assert_int_equal(attrs_get(attrs, "T")->dtype, DTYPE_FLOAT32);
  assert_int_equal(attrs_get(attrs, "Tidx")->dtype, DTYPE_INT64);
  assert_true(text_is(attrs_get(attrs, "padding")->string, "SAME"));
  assert_int_equal(attrs_get(attrs, "strides")->list.count, 2);
  assert_true(required(attrs_find(attrs, "extra"))->real == 2);
  arena_free(&arena);
}

static void what_does_not_fit_is_refused_by_name(void **state) {
  (void)state;
  Arena arena = {0};
  Attrs attrs = NO_ATTRS;
  const NamedAttr faults[] = {
      {"padding", attr_string("FULL")},
      {"strides", attr_integer(1)},
      {"count", attr_integer(-1)},
  };
  for (size_t i = 0; i < COUNT_OF(faults); i++) {
    assert_invalid(complete_join(&arena, usual_operands, 3, (Attrs){&faults[i], 1}, &attrs),
                   faults[i].name);
  }
  const DType mixed[] = {DTYPE_FLOAT32, DTYPE_FLOAT64, DTYPE_INT32};
  assert_invalid(complete_join(&arena, mixed, 3, NO_ATTRS, &attrs), "float64");
  assert_invalid(complete_join(&arena, usual_operands + 1, 2, NO_ATTRS, &attrs), "N");
  assert_invalid(complete_join(&arena, usual_operands, 3, ATTRS({"N", attr_integer(3)}), &attrs),
                 "");
  arena_free(&arena);
}

static void arguments_stand_for_runs_of_values(void **state) {
  (void)state;
  Arena arena = {0};
  const Signature *signature = NULL;
  Attrs attrs = NO_ATTRS;
  const DType operands[] = {DTYPE_INT8, DTYPE_INT8, DTYPE_INT32};
  assert_ok(signature_parse(&join, &arena, &signature));
  assert_ok(signature_complete(signature, &arena, operands, 3, NO_ATTRS, &attrs));
  assert_int_equal(arguments_width(signature->outputs, attrs), 4);
  int offset = 0;
  assert_string_equal(required(arguments_at(signature->outputs, attrs, 3, &offset))->name, "parts");
  assert_int_equal(offset, 2);
  assert_null(arguments_at(signature->outputs, attrs, 4, &offset));
  DType unsupported = DTYPE_INVALID;
  assert_false(signature_supports(signature, attrs, &unsupported));
  assert_int_equal(unsupported, DTYPE_INT8);
  arena_free(&arena);
}

static void a_malformed_signature_is_refused(void **state) {
  (void)state;
  const OpRecord records[] = {
      {.name = "Undeclared", .inputs = "x: T"},
      {.name = "NoKind", .attributes = "a: integer"},
      {.name = "NoSuchDType", .attributes = "T: {float33}"},
      {.name = "Unclosed", .attributes = "a: list(int) = [1"},
  };
  Arena arena = {0};
  for (size_t i = 0; i < COUNT_OF(records); i++) {
    const Signature *signature = NULL;
    assert_refused(signature_parse(&records[i], &arena, &signature));
  }
  arena_free(&arena);
}

static void every_record_parses_and_has_a_name_of_its_own(void **state) {
  (void)state;
  for (size_t i = 0; i < record_count(); i++) {
    const OpRecord *record = record_at(i);
    const Signature *signature = NULL;
    assert_ok(record_signature(record, &signature));
    assert_ptr_equal(record_find(record->name), record);
  }
  assert_null(record_find("NoSuchOp"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(attributes_come_from_operands_and_defaults),
      cmocka_unit_test(what_does_not_fit_is_refused_by_name),
      cmocka_unit_test(arguments_stand_for_runs_of_values),
      cmocka_unit_test(a_malformed_signature_is_refused),
      cmocka_unit_test(every_record_parses_and_has_a_name_of_its_own),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

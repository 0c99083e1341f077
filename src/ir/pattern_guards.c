// The conditions that a rewrite can name. Each holds only where it is certain.
#include <math.h>

#include "ir/pattern.h"

static bool has_dtype(const GuardQuestion *question) {
  return dtype_in(question->values[0]->fact.dtype, question->dtypes);
}

static bool is_constant(const GuardQuestion *question) {
  return value_constant(question->values[0]) != NULL;
}

static bool is_scalar(const GuardQuestion *question) {
  return question->values[0]->fact.shape.rank == 0;
}

static bool has_one_use(const GuardQuestion *question) {
  return value_sole_user(question->values[0]) != NULL;
}

static bool holds_a_nan(const Tensor *tensor) {
  size_t count = tensor_element_count(tensor);
  for (size_t i = 0; i < count; i++) {
    if (isnan(tensor_get_real(tensor, i))) {
      return true;
    }
  }
  return false;
}

static bool cannot_be_nan(const GuardQuestion *question) {
  const Value *value = question->values[0];
  if (dtype_in(value->fact.dtype, DTYPES_FLOAT) && op_is(value->op, "Cast")) {
    value = op_operand(value->op, 0);
  }
  if (dtype_in(value->fact.dtype, DTYPES_FLOAT) && value_constant(value)) {
    return !holds_a_nan(value_constant(value));
  }
  return dtype_in(value->fact.dtype, DTYPES_INTEGER | DTYPE_BIT(BOOL));
}

static bool have_same_dtype(const GuardQuestion *question) {
  return question->values[0]->fact.dtype == question->values[1]->fact.dtype;
}

static bool have_same_width(const GuardQuestion *question) {
  return dtype_size(question->values[0]->fact.dtype) == dtype_size(question->values[1]->fact.dtype);
}

static bool have_same_shape(const GuardQuestion *question) {
  return shape_same(&question->values[0]->fact.shape, &question->values[1]->fact.shape);
}

static bool is_decomposing(const GuardQuestion *question) {
  return question->builder->is_decomposing;
}

const GuardKind *guard_kind_find(Text name) {
  static const GuardKind kinds[] = {
      {"in", 1, has_dtype},
      {"constant", 1, is_constant},
      {"scalar", 1, is_scalar},
      {"one_use", 1, has_one_use},
      {"no_nan", 1, cannot_be_nan},
      {"same_dtype", 2, have_same_dtype},
      {"same_width", 2, have_same_width},
      {"same_shape", 2, have_same_shape},
      {"decomposing", 0, is_decomposing},
  };
  for (size_t i = 0; i < COUNT_OF(kinds); i++) {
    if (text_is(name, kinds[i].name)) {
      return &kinds[i];
    }
  }
  return NULL;
}

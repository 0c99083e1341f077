// Matching a rewrite against an op, and building what replaces it.
#include "ir/pattern.h"

#include <math.h>

#include "ir/type.h"

// What each name of a rewrite stands for.
typedef union Binding {
  Value *value;
  const Attr *attribute;
} Binding;

// A scalar cannot change the shape of what it is broadcast with. A complex number never matches,
// since multiplying an infinity by its zero part gives NaN.
static bool is_number(const Value *value, double number) {
  const Tensor *constant = value_constant(value);
  return constant && constant->shape.rank == 0 &&
         dtype_in(constant->dtype, DTYPES_FLOAT | DTYPES_INTEGER | DTYPE_BIT(BOOL)) &&
         tensor_get_real(constant, 0) == number &&
         !signbit(tensor_get_real(constant, 0)) == !signbit(number);
}

static bool match_attribute(const Term *term, const Attr *attribute, Binding *bindings) {
  if (term->name != PATTERN_NO_NAME) {
    bindings[term->name].attribute = attribute;
  }
  return term->kind == TERM_ANY ||
         (attribute->kind == ATTR_REAL && attribute->real == term->number) ||
         (attribute->kind == ATTR_INTEGER && (double)attribute->integer == term->number) ||
         (attribute->kind == ATTR_BOOLEAN && attribute->boolean == term->number);
}

static bool match_value(const Term *term, Value *value, Binding *bindings);

// An op that its shape rule refused must stay, to fail.
static bool match_op(const Term *term, const Op *op, Binding *bindings) {
  if (!op || op->record != term->record || !op->is_verified ||
      op->operand_count < term->operand_count ||
      (op->operand_count > term->operand_count && !term->takes_more_operands)) {
    return false;
  }
  for (int i = 0; i < term->operand_count; i++) {
    if (!match_value(term->operands[i], op_operand(op, i), bindings)) {
      return false;
    }
  }
  return !term->attribute ||
         match_attribute(term->attribute_value, attrs_get(op->attrs, term->attribute), bindings);
}

static bool match_value(const Term *term, Value *value, Binding *bindings) {
  if (term->name != PATTERN_NO_NAME) {
    bindings[term->name].value = value;
  }
  if (term->kind == TERM_OP) {
    return value->index == 0 && match_op(term, value->op, bindings);
  }
  return term->kind == TERM_ANY || is_number(value, term->number);
}

static bool guards_hold(const Builder *builder, const Pattern *pattern, const Binding *bindings) {
  for (int i = 0; i < pattern->guard_count; i++) {
    const PatternGuard *guard = &pattern->guards[i];
    GuardQuestion question = {
        .builder = builder,
        .values = {bindings[guard->names[0]].value, bindings[guard->names[1]].value},
        .dtypes = guard->dtypes,
    };
    if (!guard->kind->holds(&question)) {
      return false;
    }
  }
  return true;
}

// New ops are on the device of the one that they replace.
static Value *build_term(Builder *builder, const Term *term, const Binding *bindings) {
  if (term->kind != TERM_OP) {
    return bindings[term->name].value;
  }
  Value *operands[PATTERN_MOST_OPERANDS];
  for (int i = 0; i < term->operand_count; i++) {
    operands[i] = build_term(builder, term->operands[i], bindings);
  }
  NamedAttr attrs[2];
  size_t count = 0;
  if (term->attribute) {
    attrs[count++] = (NamedAttr){term->attribute, *bindings[term->attribute_value->name].attribute};
  }
  const NamedAttr *device = attrs_find_named(bindings[PATTERN_RESULT].value->op->attrs, "device");
  if (device) {
    attrs[count++] = *device;
  }
  return build(builder, term->record->name, (Values){operands, term->operand_count},
               (Attrs){attrs, count});
}

static bool says_as_much(const Shape *shape, const Shape *other) {
  if (shape->rank != other->rank) {
    return !shape_has_rank(other);
  }
  for (int axis = 0; axis < shape->rank; axis++) {
    if (dim_is_known(other->dims[axis]) && !dim_is_known(shape->dims[axis])) {
      return false;
    }
  }
  return true;
}

// Text may declare more of a result's shape than follows from the operands. A new op takes that
// over. An older value cannot, so then this gives NULL and the op stays.
static Value *build_replacement(Builder *builder, const Value *result, const Term *term,
                                const Binding *bindings) {
  Value *value = build_term(builder, term, bindings);
  if (!value || says_as_much(&value->fact.shape, &result->fact.shape)) {
    return value;
  }
  if (term->kind != TERM_OP) {
    return NULL;
  }
  value_declare(value, value_type(builder->region->module, result));
  op_infer(value->op);
  return value;
}

bool pattern_apply(Builder *builder, Op *op, const Pattern *pattern) {
  Binding bindings[PATTERN_MOST_NAMES] = {[PATTERN_RESULT] = {.value = op->results}};
  if (!match_op(pattern->from, op, bindings) || !guards_hold(builder, pattern, bindings)) {
    return false;
  }
  if (!pattern->to) {
    builder_replace(builder, op, NO_VALUES);
    return true;
  }
  Value *replacement = build_replacement(builder, op->results, pattern->to, bindings);
  if (replacement) {
    builder_replace(builder, op, VALUES(replacement));
  }
  return replacement != NULL;
}

void patterns_apply(Builder *builder, Op *op) {
  const Pattern *pattern = NULL;
  if (!op->record->patterns || !builder_check(builder, record_patterns(op->record, &pattern))) {
    return;
  }
  while (pattern && !pattern_apply(builder, op, pattern)) {
    pattern = pattern->next;
  }
}

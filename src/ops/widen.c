// Running an op on a wider dtype than it was given, so that its kernel needs fewer loops.
#include "ops/widen.h"

#include <string.h>

#include "ir/signature.h"

Value *build_cast(Builder *builder, Value *value, DType dtype) {
  if (!value || value->fact.dtype == dtype) {
    return value;
  }
  return build(builder, "Cast", VALUES(value), ATTRS({"DstT", attr_dtype(dtype)}));
}

static bool is_declared_as_t(ArgumentSpecs arguments, Attrs attrs, int position) {
  int offset = 0;
  const AttrSpec *dtype_attr = arguments_at(arguments, attrs, position, &offset)->dtype_attr;
  return dtype_attr && strcmp(dtype_attr->name, "T") == 0;
}

// A copy of the attributes with another "T".
static Attrs retype_attrs(Arena *arena, Attrs attrs, DType dtype) {
  NamedAttr *items = arena_copy(arena, attrs.items, attrs.count, sizeof(NamedAttr));
  for (size_t index = 0; items && index < attrs.count; index++) {
    if (strcmp(items[index].name, "T") == 0) {
      items[index].value = attr_dtype(dtype);
    }
  }
  return (Attrs){items, attrs.count};
}

bool widen_op(Builder *builder, Op *op, DTypeSet narrow, DType wide) {
  DType dtype = attrs_get(op->attrs, "T")->dtype;
  if (dtype == wide || !dtype_in(dtype, narrow)) {
    return false;
  }
  Arena *arena = builder_arena(builder);
  Attrs attrs = retype_attrs(arena, op->attrs, wide);
  Value **values = arena_new_array(arena, Value *, MAX(op->operand_count, op->result_count));
  const Signature *signature = NULL;
  if (!builder_check(builder, arena_status(arena)) ||
      !builder_check(builder, record_signature(op->record, &signature))) {
    return true;
  }
  for (int index = 0; index < op->operand_count; index++) {
    values[index] = op_operand(op, index);
    if (is_declared_as_t(signature->inputs, attrs, index)) {
      values[index] = build_cast(builder, values[index], wide);
    }
  }
  Op *widened = build_op(builder, op->name, (Values){values, op->operand_count}, attrs);
  if (!widened) {
    return true;
  }
  for (int index = 0; index < op->result_count; index++) {
    values[index] = build_cast(builder, &widened->results[index], op->results[index].fact.dtype);
  }
  builder_replace(builder, op, (Values){values, op->result_count});
  return true;
}

void decompose_by_widening(Builder *builder, Op *op) {
  widen_to_float32(builder, op);
}

Status require_widened(DType dtype) {
  return require_widened_from(dtype, DTYPE_BIT(FLOAT16) | DTYPE_BIT(BFLOAT16));
}

Status require_widened_from(DType dtype, DTypeSet narrow) {
  if (dtype_in(dtype, narrow)) {
    return status_unimplemented("the kernel takes %s only through a cast", dtype_name(dtype));
  }
  return OK;
}

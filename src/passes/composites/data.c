// The values that an expansion works on, and its failures.
#include <inttypes.h>

#include "ir/diagnostic.h"
#include "passes/composites/expansion.h"

// A step is an op, an operand, a result or a piece of a constant. So a loop may make ten thousand
// or so calls, and one that copies a long string cannot fill the memory.
enum { MOST_STEPS = 250 * 1000, BYTES_PER_STEP = 1024 };

Status expansion_status(Expansion *expansion) {
  builder_check(&expansion->builder, arena_status(&expansion->scratch));
  Status status = expansion->builder.status;
  expansion->builder.status = OK;
  return status;
}

Status expansion_place(Expansion *expansion, Status status, const Op *op) {
  if (!failed(status) || expansion->is_placed) {
    return status;
  }
  expansion->is_placed = true;
  const Op *node = expansion->node;
  status = node->location[0] ? status_at_node(status, node->location, node->name)
                             : status_wrap(status, "%s", node->name);
  return status_at_position(status, op->parent->module, op->source->position);
}

Status expansion_spend(Expansion *expansion, int64_t step_count) {
  expansion->step_count += step_count;
  return expansion->step_count > MOST_STEPS
             ? status_invalid("decomposing takes more than the limit of %d steps", MOST_STEPS)
             : OK;
}

Status expansion_spend_on_attr(Expansion *expansion, const Attr *attr) {
  AttrList items = attr_items(attr);
  size_t size = 0;
  for (size_t i = 0; i < items.count; i++) {
    const Attr *item = &items.items[i];
    size += item->kind == ATTR_STRING ? item->string.size : 0;
    size += item->kind == ATTR_TENSOR && item->tensor ? tensor_byte_size(item->tensor) : 0;
  }
  return expansion_spend(expansion, (int64_t)(items.count + size / BYTES_PER_STEP));
}

Status operands_new(Expansion *expansion, int count, Operands *operands) {
  TRY(expansion_spend(expansion, count));
  *operands = (Operands){arena_new_array(&expansion->scratch, Operand, count), count};
  return operands->items ? OK : status_out_of_memory();
}

// DTYPE_INVALID for what no tensor can hold.
static DType scalar_dtype(const Attr *attr) {
  switch (attr->kind) {
  case ATTR_INTEGER:
    return attr->type && attr->type->kind == TYPE_SCALAR ? attr->type->element : DTYPE_INT64;
  case ATTR_REAL:
    return attr->type ? attr->type->element : DTYPE_FLOAT32;
  case ATTR_BOOLEAN:
    return DTYPE_BOOL;
  case ATTR_STRING:
    return DTYPE_STRING;
  default:
    return DTYPE_INVALID;
  }
}

static Status set_element(Tensor *tensor, size_t index, const Attr *attr) {
  if (attr->kind == ATTR_STRING) {
    return string_assign((String *)tensor->data + index, attr->string);
  }
  if (attr->kind == ATTR_REAL) {
    tensor_set_real(tensor, index, attr->real);
  } else {
    tensor_set_integer(tensor, index, attr->kind == ATTR_BOOLEAN ? attr->boolean : attr->integer);
  }
  return OK;
}

Attr number_in_type(Attr number, const Type *type) {
  number.type = type;
  uint64_t bits = 0;
  Tensor scalar = tensor_borrow(scalar_dtype(&number), &SHAPE_SCALAR, &bits);
  status_free(set_element(&scalar, 0, &number));
  if (number.kind == ATTR_REAL) {
    number.real = tensor_get_real(&scalar, 0);
  } else {
    number.integer = tensor_get_integer(&scalar, 0);
  }
  return number;
}

Status attr_fit_type(const Attr *attr, const Type *type, Attr *fitted) {
  TfrSort sort = tfr_sort(type);
  *fitted = *attr;
  if (sort == TFR_ATTR || (sort == TFR_BOOLEAN && attr->kind == ATTR_BOOLEAN)) {
    return OK;
  }
  if (!(sort == TFR_INTEGER && attr->kind == ATTR_INTEGER) &&
      !(sort == TFR_REAL && attr->kind == ATTR_REAL)) {
    return status_invalid("a value of kind %s cannot be of type '%s'", attr_kind_name(attr->kind),
                          type->spelling.data);
  }
  *fitted = number_in_type(*attr, type);
  if (sort == TFR_INTEGER && fitted->integer != attr->integer) {
    return status_invalid("%" PRId64 " does not fit in '%s'", attr->integer, type->spelling.data);
  }
  return OK;
}

static Status fill_from_items(Tensor *tensor, AttrList items) {
  for (size_t i = 0; i < items.count; i++) {
    if (scalar_dtype(&items.items[i]) != tensor->dtype) {
      return status_invalid("a list whose items differ in type cannot become a tensor");
    }
    TRY(set_element(tensor, i, &items.items[i]));
  }
  return OK;
}

// Releases `tensor`, and builds nothing if `status` is a failure.
static Status finish_constant(Expansion *expansion, Status status, Tensor *tensor, Value **value) {
  builder_check(&expansion->builder, status);
  *value = build_constant(&expansion->builder, tensor);
  tensor_release(tensor);
  return expansion_status(expansion);
}

Status operand_from_attr(Expansion *expansion, const Attr *attr, Operand *operand) {
  operand->is_literal = attr->kind != ATTR_TENSOR || !attr->tensor;
  TRY(expansion_spend_on_attr(expansion, attr));
  if (!operand->is_literal) {
    operand->value = build_constant(&expansion->builder, attr->tensor);
    return expansion_status(expansion);
  }
  AttrList items = attr_items(attr);
  DType dtype = items.count > 0 ? scalar_dtype(items.items) : DTYPE_INT64;
  if (dtype == DTYPE_INVALID) {
    return status_invalid("a value of kind %s cannot become a tensor",
                          attr_kind_name(items.items->kind));
  }
  Shape shape = attr->kind == ATTR_LIST ? SHAPE((int64_t)items.count) : SHAPE_SCALAR;
  Tensor tensor = {0};
  TRY(tensor_allocate(dtype, &shape, &tensor));
  return finish_constant(expansion, fill_from_items(&tensor, items), &tensor, &operand->value);
}

static Status convert_elements(const Tensor *source, Tensor *target) {
  for (size_t i = 0; i < tensor_element_count(source); i++) {
    if (dtype_in(target->dtype, DTYPES_FLOAT)) {
      tensor_set_real(target, i, tensor_get_real(source, i));
      continue;
    }
    int64_t integer = tensor_get_integer(source, i);
    tensor_set_integer(target, i, integer);
    if (tensor_get_real(target, i) != tensor_get_real(source, i)) {
      return status_invalid("%" PRId64 " does not fit in %s", integer, dtype_name(target->dtype));
    }
  }
  return OK;
}

// The result is a constant at once where it can be, because shape rules may want its value.
static Status convert_literal(Expansion *expansion, Operand *operand, DType dtype) {
  if (dtype_in(dtype, DTYPES_COMPLEX)) {
    *operand = (Operand){.value = build(&expansion->builder, "Cast", VALUES(operand->value),
                                        ATTRS({"DstT", attr_dtype(dtype)}))};
    return expansion_status(expansion);
  }
  const Tensor *source = value_constant(operand->value);
  Tensor target = {0};
  TRY(expansion_spend(expansion, (int64_t)tensor_element_count(source)));
  TRY(tensor_allocate(dtype, &source->shape, &target));
  return finish_constant(expansion, convert_elements(source, &target), &target, &operand->value);
}

Status operand_fit_dtype(Expansion *expansion, Operand *operand, DType dtype) {
  DType *actual = &operand->value->fact.dtype;
  if (dtype == DTYPE_INVALID || *actual == dtype) {
    return OK;
  }
  // Where nothing describes the producer, its consumer tells what it makes.
  if (*actual == DTYPE_INVALID) {
    *actual = dtype;
    return OK;
  }
  DTypeSet reachable = DTYPES_FLOAT | DTYPES_COMPLEX;
  reachable |= dtype_in(*actual, DTYPES_INTEGER) ? DTYPES_INTEGER : 0;
  if (!operand->is_literal || !dtype_in(*actual, DTYPES_INTEGER | DTYPES_FLOAT) ||
      !dtype_in(dtype, reachable)) {
    return status_invalid("expected %s, not %s", dtype_name(dtype), dtype_name(*actual));
  }
  return convert_literal(expansion, operand, dtype);
}

static bool shape_implies(const Shape *known, const Shape *wanted) {
  bool implies = !shape_has_rank(wanted) || known->rank == wanted->rank;
  for (int axis = 0; implies && axis < wanted->rank; axis++) {
    implies = !dim_is_known(wanted->dims[axis]) || known->dims[axis] == wanted->dims[axis];
  }
  return implies;
}

Status operand_fit_type(Expansion *expansion, Operand *operand, const Type *type) {
  if (!type || type->kind != TYPE_TENSOR) {
    return OK;
  }
  TRY(operand_fit_dtype(expansion, operand, type->fact.dtype));
  const Shape *known = &operand->value->fact.shape;
  if (!shape_compatible(known, &type->fact.shape)) {
    return status_invalid("expected '%s', not the shape %s", type->spelling.data,
                          shape_describe(known).text);
  }
  if (!shape_implies(known, &type->fact.shape)) {
    Builder *builder = &expansion->builder;
    Attr shape = attr_shape(builder_arena(builder), &type->fact.shape);
    *operand = (Operand){
        .value = build(builder, "EnsureShape", VALUES(operand->value), ATTRS({"shape", shape}))};
  }
  return expansion_status(expansion);
}

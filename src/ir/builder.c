// Making, copying and replacing ops.
#include "ir/builder.h"

#include "ir/signature.h"

Builder builder_before(Op *op, const KernelHost *host) {
  return (Builder){.region = op->parent, .before = op, .location = op->location, .host = host};
}

Arena *builder_arena(const Builder *builder) {
  return &builder->region->module->arena;
}

bool builder_check(Builder *builder, Status status) {
  builder->status = status_first(builder->status, status);
  if (!failed(builder->status)) {
    builder->status = arena_status(builder_arena(builder));
  }
  return !failed(builder->status);
}

// Zeroed room in the module, or NULL once the builder has failed.
static void *allocate(Builder *builder, int count, size_t size) {
  void *items = arena_allocate(builder_arena(builder), (size_t)count, size);
  return builder_check(builder, OK) ? items : NULL;
}

static bool check_operands(Builder *builder, const char *name, Values operands) {
  for (int i = 0; builder_check(builder, OK) && i < operands.count; i++) {
    if (!operands.items[i]) {
      builder_check(builder, status_new(STATUS_INTERNAL, "operand %d of %s is missing", i, name));
    }
  }
  return builder_check(builder, OK);
}

// `attrs` are in the arena already. The results are unranked and of no dtype.
static Op *insert_op(Builder *builder, const char *name, Values operands, Attrs attrs,
                     int result_count) {
  Op *op = allocate(builder, 1, sizeof(Op));
  Use *uses = allocate(builder, operands.count, sizeof(Use));
  Value *results = allocate(builder, result_count, sizeof(Value));
  if (!op || !uses || !results || !check_operands(builder, name, operands)) {
    return NULL;
  }
  *op = (Op){
      .name = name,
      .location = builder->location ? builder->location : "",
      .attrs = attrs,
      .operands = uses,
      .operand_count = operands.count,
      .results = results,
      .result_count = result_count,
  };
  for (int i = 0; i < operands.count; i++) {
    op_set_operand(op, i, operands.items[i]);
  }
  for (int i = 0; i < result_count; i++) {
    results[i].fact.shape.rank = RANK_UNKNOWN;
    results[i].op = op;
    results[i].index = i;
  }
  for (size_t i = 0; i < attrs.count; i++) {
    attr_retain(&attrs.items[i].value);
  }
  region_insert(builder->region, builder->before, op);
  return op;
}

static Op *insert_typed_op(Builder *builder, const char *name, Values operands, Attrs attrs,
                           const DType *result_dtypes, int result_count) {
  Op *op = insert_op(builder, name, operands, attrs, result_count);
  for (int i = 0; op && i < result_count; i++) {
    op->results[i].fact.dtype = result_dtypes[i];
  }
  return op;
}

Op *build_opaque_op(Builder *builder, const char *name, Values operands, Attrs attrs,
                    const DType *result_dtypes, int result_count) {
  attrs.items = arena_copy(builder_arena(builder), attrs.items, attrs.count, sizeof(NamedAttr));
  return insert_typed_op(builder, name, operands, attrs, result_dtypes, result_count);
}

static Status complete_attrs(Builder *builder, const Signature *signature, Values operands,
                             Attrs *attrs) {
  DType *dtypes = arena_new_array(builder_arena(builder), DType, operands.count);
  if (!dtypes) {
    return status_out_of_memory();
  }
  for (int i = 0; i < operands.count; i++) {
    dtypes[i] = operands.items[i]->fact.dtype;
  }
  return signature_complete(signature, builder_arena(builder), dtypes, operands.count, *attrs,
                            attrs);
}

Op *build_op(Builder *builder, const char *name, Values operands, Attrs attrs) {
  if (!check_operands(builder, name, operands)) {
    return NULL;
  }
  const OpRecord *record = record_find(name);
  if (!record) {
    builder_check(builder, status_unimplemented("Tenon has no kernel for %s", name));
    return NULL;
  }
  const Signature *signature = NULL;
  if (!builder_check(builder, record_signature(record, &signature))) {
    return NULL;
  }
  Status status = complete_attrs(builder, signature, operands, &attrs);
  if (!builder_check(builder, status_at_node(status, builder->location, name))) {
    return NULL;
  }
  int result_count = arguments_width(signature->outputs, attrs);
  DType *dtypes = allocate(builder, result_count, sizeof(DType));
  if (!dtypes) {
    return NULL;
  }
  arguments_dtypes(signature->outputs, attrs, dtypes);
  Op *op = insert_typed_op(builder, record->name, operands, attrs, dtypes, result_count);
  DType unsupported = DTYPE_INVALID;
  if (op && signature_supports(signature, attrs, &unsupported)) {
    op->record = record;
    op_infer(op);
  }
  return op;
}

Value *build(Builder *builder, const char *name, Values operands, Attrs attrs) {
  Op *op = build_op(builder, name, operands, attrs);
  return op && op->result_count > 0 ? &op->results[0] : NULL;
}

void build_return(Builder *builder, Values values) {
  insert_op(builder, "func.return", values, NO_ATTRS, 0);
}

bool build_empty_regions(Builder *builder, Op *op, int count, Values arguments) {
  Region **regions = op ? allocate(builder, count, sizeof(Region *)) : NULL;
  for (int i = 0; regions && i < count; i++) {
    regions[i] = region_new(builder->region->module, arguments.count);
    for (int j = 0; regions[i] && j < arguments.count; j++) {
      regions[i]->arguments[j].fact.dtype = arguments.items[j]->fact.dtype;
    }
  }
  if (!regions || !builder_check(builder, OK)) {
    return false;
  }
  op->regions = regions;
  op->region_count = count;
  return true;
}

Region *build_region_copy(Builder *builder, Region *source) {
  Region *copy = region_new(builder->region->module, source->argument_count);
  Value **arguments = allocate(builder, source->argument_count, sizeof(Value *));
  if (!copy || !arguments) {
    return NULL;
  }
  for (int i = 0; i < source->argument_count; i++) {
    copy->arguments[i].fact.dtype = source->arguments[i].fact.dtype;
    value_declare(&copy->arguments[i], source->arguments[i].type);
    arguments[i] = &copy->arguments[i];
  }
  Builder inner = {.region = copy, .location = builder->location, .host = builder->host};
  if (source->last) {
    Values returned = build_inline(&inner, source, (Values){arguments, source->argument_count});
    build_clone(&inner, source->last, returned);
  }
  return builder_check(builder, inner.status) ? copy : NULL;
}

Op *build_clone(Builder *builder, const Op *op, Values operands) {
  Region **regions =
      op->region_count > 0 ? allocate(builder, op->region_count, sizeof(Region *)) : NULL;
  for (int i = 0; regions && i < op->region_count; i++) {
    regions[i] = build_region_copy(builder, op->regions[i]);
  }
  Op *clone = insert_op(builder, op->name, operands, op->attrs, op->result_count);
  if (!clone) {
    return NULL;
  }
  clone->record = op->record;
  clone->source = op->source;
  clone->is_required = op->is_required;
  clone->regions = regions;
  clone->region_count = op->region_count;
  for (int i = 0; i < op->result_count; i++) {
    clone->results[i].fact.dtype = op->results[i].fact.dtype;
    value_declare(&clone->results[i], op->results[i].type);
  }
  return clone;
}

// The values that the operands of `op` were copied to, which stand in their notes.
static Values copied_operands(Builder *builder, const Op *op) {
  Value **copies = allocate(builder, op->operand_count, sizeof(Value *));
  for (int i = 0; copies && i < op->operand_count; i++) {
    copies[i] = op_operand(op, i)->note.pointer;
  }
  return copies ? (Values){copies, op->operand_count} : NO_VALUES;
}

static const char *nested_location(Arena *arena, const char *outer, const char *inner) {
  if (!outer || !*outer) {
    return inner;
  }
  TextBuilder joined = {.arena = arena};
  text_append(&joined, text_from(outer));
  text_append(&joined, text_from("/"));
  text_append(&joined, text_from(inner));
  return text_built(&joined);
}

Values build_inline(Builder *builder, Region *source, Values arguments) {
  if (arguments.count != source->argument_count) {
    builder_check(builder, status_invalid("the function takes %d arguments, not %d",
                                          source->argument_count, arguments.count));
  }
  if (!builder_check(builder, OK)) {
    return NO_VALUES;
  }
  for (int i = 0; i < arguments.count; i++) {
    source->arguments[i].note.pointer = arguments.items[i];
  }
  for (Op *op = source->first; op != source->last; op = op->next) {
    Op *clone = build_clone(builder, op, copied_operands(builder, op));
    if (!clone) {
      return NO_VALUES;
    }
    clone->location = nested_location(builder_arena(builder), builder->location, op->location);
    for (int i = 0; i < op->result_count; i++) {
      op->results[i].note.pointer = &clone->results[i];
    }
  }
  return copied_operands(builder, source->last);
}

Value *build_constant(Builder *builder, const Tensor *tensor) {
  Tensor kept = {0};
  if (!builder_check(builder, OK) || !builder_check(builder, tensor_keep(tensor, &kept))) {
    tensor_release(&kept);
    return NULL;
  }
  Attr value = attr_tensor(builder_arena(builder), &kept);
  Value *constant = build(builder, "Const", NO_VALUES,
                          ATTRS({"value", value}, {"dtype", attr_dtype(kept.dtype)}));
  tensor_release(&kept);
  return constant;
}

Value *build_scalar(Builder *builder, DType dtype, double value) {
  Tensor *scalar = arena_new_tensor(builder_arena(builder), dtype, &SHAPE_SCALAR);
  if (scalar) {
    tensor_set_real(scalar, 0, value);
  }
  return build_constant(builder, scalar);
}

Value *build_integers(Builder *builder, DType dtype, const int64_t *values, int count) {
  Tensor *vector = arena_new_tensor(builder_arena(builder), dtype, &SHAPE(count));
  for (int i = 0; vector && i < count; i++) {
    tensor_set_integer(vector, (size_t)i, values[i]);
  }
  return build_constant(builder, vector);
}

Values builder_operands(Builder *builder, const Op *op) {
  Value **values = op ? allocate(builder, op->operand_count, sizeof(Value *)) : NULL;
  for (int i = 0; values && i < op->operand_count; i++) {
    values[i] = op_operand(op, i);
  }
  return values ? (Values){values, op->operand_count} : NO_VALUES;
}

Values builder_results(Builder *builder, Op *op) {
  Value **values = op ? allocate(builder, op->result_count, sizeof(Value *)) : NULL;
  for (int i = 0; values && i < op->result_count; i++) {
    values[i] = &op->results[i];
  }
  return values ? (Values){values, op->result_count} : NO_VALUES;
}

static Status check_replacements(const Op *op, Values replacements) {
  if (replacements.count != op->result_count) {
    return status_invalid("expected %d results, not %d", op->result_count, replacements.count);
  }
  for (int i = 0; i < op->result_count; i++) {
    const Value *replacement = replacements.items[i];
    DType expected = op->results[i].fact.dtype;
    if (op->results[i].uses && !replacement) {
      return status_new(STATUS_INTERNAL, "result %d has no replacement", i);
    }
    DType actual = replacement ? replacement->fact.dtype : DTYPE_INVALID;
    if (actual != expected && actual != DTYPE_INVALID && expected != DTYPE_INVALID) {
      return status_invalid("result %d must be %s, not %s", i, dtype_name(expected),
                            dtype_name(actual));
    }
  }
  return OK;
}

void builder_replace(Builder *builder, Op *op, Values replacements) {
  if (!builder_check(builder, OK) ||
      !builder_check(
          builder, status_at_node(check_replacements(op, replacements), op->location, op->name))) {
    return;
  }
  for (int i = 0; i < op->result_count; i++) {
    value_replace_uses(&op->results[i], replacements.items[i]);
  }
  if (builder->before == op) {
    builder->before = op->next;
  }
  op_erase(op);
}

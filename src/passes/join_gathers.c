// Makes one op of a concatenation and the embeddings that it joins.
//
// A ranking model looks up dozens of fields, each in a table of its own. Their rows then go
// straight to their columns, and indices that are a column of a matrix are read where they lie.
#include "ops/array/slice_notation.h"
#include "passes/passes.h"

// Whether it has the rows of `rows`, and one element in each.
static bool is_column(const Shape *shape, const Shape *rows) {
  return shape->rank > 0 && rows->rank > 0 && dim_same(shape->dims[0], rows->dims[0]) &&
         shape_product(shape, 1, shape->rank) == 1;
}

static bool is_view(const Op *op) {
  return op && op->is_verified && (op->record->traits & OP_IS_VIEW);
}

// The lookup that gives `part`, a matrix, and nothing else; or NULL.
static const Op *gather_of(const Value *part) {
  const Value *rows = is_view(part->op) ? op_operand(part->op, 0) : part;
  const Op *gather = rows->op;
  if (!op_is(gather, "GatherV2") || !gather->is_verified || !value_sole_user(part) ||
      !value_sole_user(rows) || attrs_get(gather->attrs, "batch_dims")->integer != 0) {
    return NULL;
  }
  const Shape *table = &op_operand(gather, 0)->fact.shape;
  const Value *indices = op_operand(gather, 1);
  const Tensor *axis = value_constant(op_operand(gather, 2));
  bool fits = axis && tensor_get_integer(axis, 0) == 0 && table->rank == 2 && table->dims[1] > 0 &&
              indices->fact.dtype != DTYPE_INT16 && part->fact.shape.rank == 2 &&
              part->fact.shape.dims[1] == table->dims[1] &&
              is_column(&indices->fact.shape, &part->fact.shape);
  return fits ? gather : NULL;
}

// The matrix of which the indices are a column; failing that, they are their own.
static Value *find_matrix(Builder *builder, Value *indices, int64_t *column) {
  const Op *op = indices->op;
  *column = 0;
  if (!op_is(op, "StridedSlice") || !op->is_verified) {
    return indices;
  }
  Value *matrix = op_operand(op, 0);
  Shape sample = matrix->fact.shape;
  if (sample.rank != 2 || !dim_is_known(sample.dims[1]) ||
      !is_column(&indices->fact.shape, &sample)) {
    return indices;
  }
  sample.dims[0] = dim_is_known(sample.dims[0]) ? sample.dims[0] : 2;
  Slice slice;
  if (!slice_resolve_constant(builder, op, &sample, &slice) ||
      slice.view.strides[0] != sample.dims[1] || slice.view.offset >= sample.dims[1]) {
    return indices;
  }
  *column = slice.view.offset;
  return matrix;
}

static bool joins_columns_of_gathers(const Op *op) {
  if (!op_is(op, "ConcatV2") || !op->is_verified || op->results->fact.shape.rank != 2) {
    return false;
  }
  const Tensor *axis = value_constant(op_operand(op, op->operand_count - 1));
  int count = 0;
  for (int i = 0; i < op->operand_count - 1; i++) {
    count += gather_of(op_operand(op, i)) != NULL;
  }
  return count >= 2 && axis && tensor_get_integer(axis, 0) % 2 != 0;
}

static Status join(Op *concat) {
  Builder builder = builder_before(concat, NULL);
  Arena *arena = builder_arena(&builder);
  int count = concat->operand_count - 1;
  Value **operands = arena_new_array(arena, Value *, 2 * count);
  Attr *columns = arena_new_array(arena, Attr, count);
  Attr *dtypes = arena_new_array(arena, Attr, count);
  TRY(arena_status(arena));
  int gather_count = 0;
  for (int i = 0; i < count; i++) {
    const Op *gather = gather_of(op_operand(concat, i));
    operands[i] = gather ? op_operand(gather, 0) : op_operand(concat, i);
    columns[i] = attr_integer(-1);
    if (gather) {
      Value *indices = find_matrix(&builder, op_operand(gather, 1), &columns[i].integer);
      dtypes[gather_count] = attr_dtype(indices->fact.dtype);
      operands[count + gather_count++] = indices;
    }
  }
  Value *joined =
      build(&builder, "tenon.gather_fields", (Values){operands, count + gather_count},
            ATTRS({"N", attr_integer(count)}, {"Tindices", attr_list(dtypes, (size_t)gather_count)},
                  {"columns", attr_list(columns, (size_t)count)}));
  if (joined) {
    joined->fact = concat->results->fact; // Later ops know its symbols.
  }
  builder_replace(&builder, concat, VALUES(joined));
  return builder.status;
}

Status pass_join_gathers(Region *region, const PassContext *context) {
  (void)context;
  FOR_EACH_OP (op, region) {
    TRY(joins_columns_of_gathers(op) ? join(op) : OK);
  }
  return OK;
}

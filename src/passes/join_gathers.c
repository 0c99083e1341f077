// Makes one op of a concatenation or a stack and the embeddings that it joins.
//
// A ranking model looks up dozens of fields, each in a table of its own. Their rows then go
// straight to their columns, and indices that are a column of a matrix are read where they lie.
#include "passes/columns.h"
#include "passes/passes.h"

static bool only_reshapes(const Op *op) {
  return op && op->is_verified && (op->record->traits & OP_IS_VIEW) && !op_is(op, "Bitcast");
}

// The lookup that gives `part`, a matrix, and nothing else; or NULL.
static const Op *gather_of(const Value *part) {
  const Value *rows = only_reshapes(part->op) ? op_operand(part->op, 0) : part;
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
              shape_is_column_of(&indices->fact.shape, &part->fact.shape);
  return fits ? gather : NULL;
}

// A stack of matrices along their second axis has the elements of such a concatenation.
static bool joins_columns(const Op *op) {
  const Shape *shape =
      op->is_verified && op->result_count == 1 ? &op->results->fact.shape : &SHAPE_SCALAR;
  if (op_is(op, "ConcatV2") && shape->rank == 2) {
    const Tensor *axis = value_constant(op_operand(op, op->operand_count - 1));
    return axis && tensor_get_integer(axis, 0) % 2 != 0;
  }
  bool is_stack = op_is(op, "Pack") && shape->rank == 3 && shape->dims[2] > 0 &&
                  (attrs_get(op->attrs, "axis")->integer + 3) % 3 == 1;
  for (int i = 0; is_stack && i < op->operand_count; i++) {
    is_stack = dim_from_end(&op_operand(op, i)->fact.shape, 0) == shape->dims[2];
  }
  return is_stack;
}

static bool has_several_gathers(const Op *op) {
  int count = 0;
  for (int i = 0; i < op->operand_count; i++) {
    count += gather_of(op_operand(op, i)) != NULL;
  }
  return count >= 2;
}

static Status join(Op *concat) {
  Builder builder = builder_before(concat, NULL);
  Arena *arena = builder_arena(&builder);
  bool is_stack = op_is(concat, "Pack");
  int count = is_stack ? concat->operand_count : concat->operand_count - 1;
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
      int64_t column = 0;
      Value *matrix = value_find_matrix(&builder, op_operand(gather, 1), &column);
      Value *indices = matrix ?: op_operand(gather, 1);
      columns[i].integer = matrix ? column : 0;
      dtypes[gather_count] = attr_dtype(indices->fact.dtype);
      operands[count + gather_count++] = indices;
    }
  }
  Value *joined =
      build(&builder, "tenon.gather_fields", (Values){operands, count + gather_count},
            ATTRS({"N", attr_integer(count)}, {"Tindices", attr_list(dtypes, (size_t)gather_count)},
                  {"columns", attr_list(columns, (size_t)count)}));
  if (is_stack) {
    int64_t dims[] = {-1, count, concat->results->fact.shape.dims[2]};
    joined = build(&builder, "Reshape",
                   VALUES(joined, build_integers(&builder, DTYPE_INT64, dims, 3)), NO_ATTRS);
  }
  if (joined) {
    joined->fact = concat->results->fact; // Later ops know its symbols.
  }
  builder_replace(&builder, concat, VALUES(joined));
  return builder.status;
}

Status pass_join_gathers(Region *region, const PassContext *context) {
  (void)context;
  FOR_EACH_OP (op, region) {
    TRY(joins_columns(op) && has_several_gathers(op) ? join(op) : OK);
  }
  return OK;
}

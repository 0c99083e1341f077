// Turns a For into a scan (ops/control/counted_loop.h).
//
// Recurrent layers and `map_fn` cut a tensor into a list, read and write an element in each
// iteration, and stack the list that they wrote. A scan reads and writes the rows where they lie,
// and the shapes of its stacks can be planned. It also takes the rows of a tensor that the body
// slices at the count.
#include "ir/symbols.h"
#include "ops/containers/list_operands.h"
#include "ops/control/control_flow.h"
#include "ops/control/counted_loop.h"
#include "passes/counted_slices.h"
#include "passes/passes.h"

// In the order of a scan's operands.
typedef enum Role { CARRIED, STACKED, FIXED, SCANNED, ROLE_COUNT } Role;

// One of the values that the For carries.
typedef struct Member {
  Role role;
  Value *operand;  // The scan's.
  Value *argument; // These three are the For's.
  Value *returned;
  Value *result;
  Stacking stacking;
} Member;

static bool is_constant(const Value *value, int64_t number) {
  return value->fact.shape.rank == 0 && value_is_filled_with(value, number);
}

static bool is_list_op(const Op *op, const char *name, DType dtype) {
  return op_is(op, name) && op->is_verified && list_element_dtype(op->attrs) == dtype &&
         dtype_is_plain(dtype);
}

static bool read_element_shape(const Value *value, Shape *shape) {
  return value_constant(value) &&
         status_succeeded(list_read_element_shape(value_constant(value), shape));
}

// Whether cutting is certain not to fail.
static bool cuts_safely(const Op *from_tensor) {
  Shape row = shape_of_row(&op_operand(from_tensor, 0)->fact.shape);
  Shape declared;
  Shape merged;
  return shape_has_rank(&row) && read_element_shape(op_operand(from_tensor, 1), &declared) &&
         status_succeeded(shape_merge(&declared, &row, &merged)) && shape_same(&merged, &row);
}

static bool is_scanned(const Member *member) {
  const Op *source = member->operand->op;
  if (!op_is(source, "TensorListFromTensor") || !cuts_safely(source)) {
    return false;
  }
  bool is_read = false;
  FOR_EACH_USE (use, member->argument) {
    const Op *reader = use->user;
    Shape hint;
    if (use == &reader->parent->last->operands[member->result->index]) {
      continue;
    }
    if (!is_list_op(reader, "TensorListGetItem", list_element_dtype(source->attrs)) ||
        !value_is_count(op_operand(reader, 1)) ||
        !read_element_shape(op_operand(reader, 2), &hint)) {
      return false;
    }
    is_read = true;
  }
  return is_read;
}

// The tensor whose rows are the slices that the body takes of a fixed one, or NULL.
static Value *build_sliced_rows(Builder *builder, const Op *loop, const Member *member) {
  const Use *first = member->argument->uses;
  if (!first->next || first->next->next || !dtype_is_plain(member->operand->fact.dtype)) {
    return NULL;
  }
  const Op *reader = first->user == loop->regions[0]->last ? first->next->user : first->user;
  int axis = counted_slice_axis(loop, reader, member->argument);
  if (axis != 1) {
    return axis == 0 ? member->operand : NULL;
  }
  int rank = member->operand->fact.shape.rank;
  int64_t order[SHAPE_MAX_RANK] = {1, 0};
  for (int i = 2; i < rank; i++) {
    order[i] = i;
  }
  return build(builder, "Transpose",
               VALUES(member->operand, build_integers(builder, DTYPE_INT32, order, rank)),
               NO_ATTRS);
}

static Value *build_scanned(Builder *builder, const Op *loop, const Member *member) {
  return is_scanned(member) ? op_operand(member->operand->op, 0)
                            : build_sliced_rows(builder, loop, member);
}

// A list without elements, as TensorListReserve makes it or folding has made it.
typedef struct Reserved {
  DType dtype;
  Shape element_shape;
  Value *size;
} Reserved;

static bool read_reserved(Builder *builder, const Value *value, Reserved *reserved) {
  const Op *op = value->op;
  if (op_is(op, "TensorListReserve")) {
    *reserved = (Reserved){.dtype = list_element_dtype(op->attrs), .size = op_operand(op, 1)};
    return reserved->size->fact.shape.rank == 0 &&
           read_element_shape(op_operand(op, 0), &reserved->element_shape);
  }
  const TensorList *list = NULL;
  if (!value_constant(value) ||
      !status_succeeded(tensor_get_object(value_constant(value), &tensor_list_class.base, &list))) {
    return false;
  }
  const Sequence *sequence = &list->sequence;
  for (size_t i = 0; i < sequence->count; i++) {
    if (sequence->items[i].buffer) {
      return false;
    }
  }
  *reserved = (Reserved){sequence->dtype, sequence->element_shape,
                         build_scalar(builder, DTYPE_INT32, (double)sequence->count)};
  return reserved->size != NULL;
}

static bool is_stacked(const Member *member, const Reserved *reserved, Stacking *stacking) {
  const Op *writer = member->returned->op;
  const Op *stack = value_sole_user(member->result);
  if (!is_list_op(writer, "TensorListSetItem", reserved->dtype) ||
      !is_list_op(stack, "TensorListStack", reserved->dtype) ||
      value_sole_user(member->argument) != writer || !value_sole_user(member->returned) ||
      attrs_get(writer->attrs, "resize_if_index_out_of_bounds")->boolean) {
    return false;
  }
  int64_t expected_count = attrs_get(stack->attrs, "num_elements")->integer;
  Shape hint;
  stacking->keeps_last = is_constant(op_operand(writer, 1), 0);
  return (stacking->keeps_last || value_is_count(op_operand(writer, 1))) &&
         (expected_count < 0 || is_constant(reserved->size, expected_count)) &&
         read_element_shape(op_operand(stack, 1), &hint) &&
         status_succeeded(shape_merge(&reserved->element_shape, &hint, &stacking->declared));
}

// A scan may find a bad index or shape sooner than the lists would, so effects keep those.
static Member describe_member(Builder *builder, Op *loop, int index) {
  Region *body = loop->regions[0];
  Member member = {
      .role = CARRIED,
      .operand = op_operand(loop, RANGE_OPERAND_COUNT + index),
      .argument = &body->arguments[1 + index],
      .returned = op_operand(body->last, index),
      .result = &loop->results[index],
  };
  bool takes_lists = is_constant(op_operand(loop, RANGE_DELTA), 1) && !op_has_effects(loop);
  Reserved reserved;
  if (member.returned == member.argument && !member.result->uses) {
    Value *scanned = takes_lists ? build_scanned(builder, loop, &member) : NULL;
    member.role = scanned ? SCANNED : FIXED;
    member.operand = scanned ?: member.operand;
  } else if (takes_lists && read_reserved(builder, member.operand, &reserved) &&
             is_stacked(&member, &reserved, &member.stacking)) {
    member.role = STACKED;
    member.operand = reserved.size;
  }
  return member;
}

// In the old body, makes the argument of what is scanned stand for its row.
static void forward_row(const Member *member) {
  for (Use *use = member->argument->uses; use;) {
    Op *reader = use->user;
    use = use->next;
    if (reader != reader->parent->last) {
      value_replace_uses(reader->results, member->argument);
    }
  }
}

static Region *build_body(Builder *builder, Region *old, const Member *members,
                          const ScanLayout *layout) {
  Region *body = region_new(old->module, old->argument_count);
  Value **values = arena_new_array(builder_arena(builder), Value *, old->argument_count);
  if (!builder_check(builder, arena_status(builder_arena(builder)))) {
    return NULL;
  }
  values[0] = body->arguments;
  for (int i = 0; i < layout->count; i++) {
    values[members[i].argument->index] = &body->arguments[1 + i];
    body->arguments[1 + i].fact.dtype = members[i].operand->fact.dtype;
    if (members[i].role == SCANNED) {
      forward_row(&members[i]);
    }
  }
  Builder inner = {.region = body};
  Values returned = build_inline(&inner, old, (Values){values, old->argument_count});
  for (int i = 0; i < layout->first_fixed && builder_check(builder, OK) && !failed(inner.status);
       i++) {
    values[i] = returned.items[members[i].result->index];
    values[i] = members[i].role == STACKED ? op_operand(values[i]->op, 2) : values[i];
  }
  build_return(&inner, (Values){values, layout->first_fixed});
  region_prune(body);
  return builder_check(builder, inner.status) ? body : NULL;
}

// The value that the scan's result stands for.
static Value *replaced_value(const Member *member) {
  return member->role == STACKED ? value_sole_user(member->result)->results : member->result;
}

static Op *build_scan(Builder *builder, Op *loop, const Member *members, ScanLayout *layout) {
  Arena *arena = builder_arena(builder);
  Value **operands = arena_new_array(arena, Value *, loop->operand_count);
  Attr *dtypes = arena_new_array(arena, Attr, layout->first_fixed);
  Region **regions = arena_new(arena, Region *);
  if (!builder_check(builder, arena_status(arena))) {
    return NULL;
  }
  for (int i = 0; i < loop->operand_count; i++) {
    operands[i] =
        i < RANGE_OPERAND_COUNT ? op_operand(loop, i) : members[i - RANGE_OPERAND_COUNT].operand;
  }
  for (int i = 0; i < layout->first_fixed; i++) {
    dtypes[i] = attr_dtype(replaced_value(&members[i])->fact.dtype);
  }
  regions[0] = build_body(builder, loop->regions[0], members, layout);
  Op *scan = build_op(builder, "tenon.scan", (Values){operands, loop->operand_count},
                      ATTRS({"Tout", attr_list(dtypes, (size_t)layout->first_fixed)},
                            {"body", *attrs_get(loop->attrs, "body")},
                            {"layout", attr_object(&layout->object)}));
  if (scan) {
    scan->regions = regions;
    scan->region_count = 1;
    op_infer(scan);
  }
  return scan;
}

static Status replace_loop(Builder *builder, Op *loop, const Member *members, ScanLayout *layout) {
  Op *scan = build_scan(builder, loop, members, layout);
  TRY(builder->status);
  for (int i = 0; i < layout->first_fixed; i++) {
    Value *replaced = replaced_value(&members[i]);
    if (members[i].role == CARRIED) {
      scan->results[i].fact = replaced->fact; // Later ops know its symbols.
    }
    value_replace_uses(replaced, &scan->results[i]);
    if (members[i].role == STACKED) {
      op_erase(replaced->op);
    }
  }
  op_erase(loop);
  return OK;
}

static Status convert(Op *loop, Arena *arena) {
  int count = loop->result_count;
  Member *found = arena_new_array(arena, Member, count);
  Member *members = arena_new_array(arena, Member, count);
  ScanLayout *layout = scan_layout_new(count);
  TRY(layout ? arena_adopt_object(arena, &layout->object) : status_out_of_memory());
  TRY(arena_status(arena));
  Builder builder = builder_before(loop, NULL);
  for (int i = 0; i < count; i++) {
    found[i] = describe_member(&builder, loop, i);
  }
  int *const ends[ROLE_COUNT] = {&layout->first_stack, &layout->first_fixed, &layout->first_scanned,
                                 &layout->count};
  for (int role = 0, next = 0; role < ROLE_COUNT; role++) {
    for (int i = 0; i < count; i++) {
      if (found[i].role == (Role)role) {
        members[next++] = found[i];
      }
    }
    *ends[role] = next;
  }
  for (int i = layout->first_stack; i < layout->first_fixed; i++) {
    layout->stackings[i - layout->first_stack] = members[i].stacking;
  }
  return layout->first_stack < count ? replace_loop(&builder, loop, members, layout)
                                     : builder.status;
}

Status pass_scan_lists(Region *region, const PassContext *context) {
  (void)context;
  // Backwards, since the ops that stack a loop's lists are erased with it.
  FOR_EACH_OP_REVERSED (op, region) {
    if (op_is(op, "For") && op->is_verified && op->region_count > 0 &&
        !region_find_open_op(op->regions[0])) {
      Arena arena = {0};
      Status status = convert(op, &arena);
      arena_free(&arena);
      TRY(status);
    }
  }
  return OK;
}

// Applies an op to a whole tensor of strings, where the same op is applied to each of its slices.
//
// Features often arrive as the columns of one matrix, and are each cleaned and hashed alike.
// Slicing strings takes longer than hashing them, and slicing their numbers does not.
#include "passes/columns.h"
#include "passes/passes.h"

// These treat each element by itself, and never fail.
static bool maps_strings(const Op *op) {
  static const char *const names[] = {
      "StringToHashBucket",
      "StringToHashBucketFast",
      "StringToHashBucketStrong",
      "StringStrip",
      "StringLower",
      "StringUpper",
  };
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    if (op_is(op, names[i])) {
      return op->is_verified;
    }
  }
  return false;
}

// With `by_column`, the numbers of buckets may differ.
static bool is_alike(const Op *op, const Op *example, bool by_column) {
  if (by_column) {
    return op_is(op, "StringToHashBucketFast") && op->is_verified;
  }
  if (!op || op->record != example->record) {
    return false;
  }
  for (size_t i = 0; i < example->attrs.count; i++) {
    const NamedAttr *attr = &example->attrs.items[i];
    if (attr->name[0] != '_' && !attr_equal(&attr->value, attrs_get(op->attrs, attr->name))) {
      return false;
    }
  }
  return true;
}

static bool is_slicing(const Op *op) {
  return op &&
         (op_is(op, "StridedSlice") || op_is(op, "Slice") || op_is(op, "Split") ||
          op_is(op, "SplitV") || op_is(op, "Unpack")) &&
         op->is_verified;
}

// Whether all that happens to the op's slices is what `example` does.
static bool only_feeds_alike(const Op *slicing, const Op *example, bool by_column) {
  for (int i = 0; i < slicing->result_count; i++) {
    if (slicing->results[i].uses &&
        !is_alike(value_sole_user(&slicing->results[i]), example, by_column)) {
      return false;
    }
  }
  return true;
}

// The part of the elements of `whole` that a slice takes, or 0 if that is not known.
static double share_of(const Shape *slice, const Shape *whole) {
  double share = shape_has_rank(slice) && shape_has_rank(whole);
  for (int axis = 0; axis < slice->rank; axis++) {
    share *= dim_is_known(slice->dims[axis]) ? (double)slice->dims[axis] : 1;
  }
  for (int axis = 0; axis < whole->rank; axis++) {
    bool is_kept = false;
    for (int other = 0; other < slice->rank; other++) {
      is_kept |= dim_same(slice->dims[other], whole->dims[axis]);
    }
    share = whole->dims[axis] > 0 ? share / (double)whole->dims[axis] : share * is_kept;
  }
  return share;
}

static bool repays(const Value *whole, const Op *example, bool by_column) {
  double share = 0;
  FOR_EACH_USE (use, whole) {
    const Op *user = use->user;
    bool counts = is_slicing(user) && only_feeds_alike(user, example, by_column);
    for (int i = 0; counts && i < user->result_count; i++) {
      share +=
          user->results[i].uses ? share_of(&user->results[i].fact.shape, &whole->fact.shape) : 0;
    }
  }
  return share > 0.7;
}

static Attrs without_dtype(Builder *builder, Attrs attrs) {
  NamedAttr *items = arena_new_array(builder_arena(builder), NamedAttr, attrs.count);
  size_t count = 0;
  for (size_t i = 0; items && i < attrs.count; i++) {
    if (strcmp(attrs.items[i].name, "T") != 0) {
      items[count++] = attrs.items[i];
    }
  }
  return (Attrs){items, count};
}

// The old ops are left without uses.
static Status slice_again(Op *slicing, const Use *use, Value *mapped) {
  Builder builder = builder_before(slicing, NULL);
  Value **operands = arena_new_array(builder_arena(&builder), Value *, slicing->operand_count);
  TRY(arena_status(builder_arena(&builder)));
  for (int i = 0; i < slicing->operand_count; i++) {
    operands[i] = use == &slicing->operands[i] ? mapped : op_operand(slicing, i);
  }
  Op *made = build_op(&builder, slicing->name, (Values){operands, slicing->operand_count},
                      without_dtype(&builder, slicing->attrs));
  TRY(builder.status);
  for (int i = 0; i < slicing->result_count; i++) {
    Op *map = value_sole_user(&slicing->results[i]);
    if (map) {
      made->results[i].fact = map->results->fact; // Later ops know its symbols.
      builder_replace(&builder, map, VALUES(&made->results[i]));
    }
  }
  return builder.status;
}

// Notes the number of buckets of each column that the op gives to be hashed. False if it gives
// anything else to be hashed, or a column that has another number.
static bool note_buckets(Builder *builder, const Op *slicing, Attr *counts) {
  for (int i = 0; i < slicing->result_count; i++) {
    const Op *hash = value_sole_user(&slicing->results[i]);
    int64_t column = 0;
    if (!op_is(hash, "StringToHashBucketFast")) {
      continue;
    }
    const Attr *count = attrs_get(hash->attrs, "num_buckets");
    if (!value_find_matrix(builder, &slicing->results[i], &column) ||
        (counts[column].kind != ATTR_NONE && !attr_equal(&counts[column], count))) {
      return false;
    }
    counts[column] = *count;
  }
  return true;
}

// NULL unless all that is hashed are columns.
static Op *build_column_hash(Builder *builder, Value *whole) {
  enum { MOST_COLUMNS = 4096 };
  int64_t width = whole->fact.shape.rank == 2 ? whole->fact.shape.dims[1] : 0;
  Attr *counts = width > 0 && width <= MOST_COLUMNS
                     ? arena_new_array(builder_arena(builder), Attr, width)
                     : NULL;
  FOR_EACH_USE (use, whole) {
    if (!counts || (is_slicing(use->user) && !note_buckets(builder, use->user, counts))) {
      return NULL;
    }
  }
  for (int64_t i = 0; counts && i < width; i++) {
    counts[i] = counts[i].kind == ATTR_NONE ? attr_integer(1) : counts[i];
  }
  return build_op(builder, "tenon.hash_columns", VALUES(whole),
                  ATTRS({"num_buckets", attr_list(counts, (size_t)width)}));
}

// If that repays, `*op` becomes the op on the whole tensor, which stands before all that changed.
static Status map_whole(Region *region, Value *whole, Op **op) {
  Builder builder = builder_before(whole->op ? whole->op->next : region->first, NULL);
  builder.location = (*op)->location;
  bool is_hash = op_is(*op, "StringToHashBucketFast");
  Op *map = is_hash && repays(whole, *op, true) ? build_column_hash(&builder, whole) : NULL;
  bool by_column = map != NULL;
  if (!map && repays(whole, *op, false)) {
    map = build_op(&builder, (*op)->name, VALUES(whole), (*op)->attrs);
  }
  if (!map) {
    return builder.status;
  }
  FOR_EACH_USE (use, whole) {
    if (is_slicing(use->user) && only_feeds_alike(use->user, map, by_column)) {
      TRY(slice_again(use->user, use, map->results));
    }
  }
  *op = map;
  return OK;
}

Status pass_slice_later(Region *region, const PassContext *context) {
  (void)context;
  for (Op *op = region->first; op; op = op->next) {
    const Op *slicing = maps_strings(op) ? op_operand(op, 0)->op : NULL;
    if (is_slicing(slicing)) {
      TRY(map_whole(region, op_operand(slicing, op_is(slicing, "Split") ? 1 : 0), &op));
    }
  }
  return OK;
}

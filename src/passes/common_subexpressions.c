// Merges pure ops that do the same thing to the same operands.
#include "passes/passes.h"

// Ops with one hash are chained through their notes. Only so many are compared, since large
// constants that start alike hash alike.
enum { LONGEST_SEARCH = 8 };

static uint64_t op_hash(const Op *op) {
  uint64_t hash = (uintptr_t)op->record;
  for (int i = 0; i < op->operand_count; i++) {
    hash = hash_combine(hash, (uintptr_t)op_operand(op, i));
  }
  for (size_t i = 0; i < op->attrs.count; i++) {
    hash = hash_combine(hash, attr_hash(&op->attrs.items[i].value));
  }
  return hash;
}

// Complete attributes stand in the order of the signature, so their names need no comparing.
static bool op_equal(const Op *a, const Op *b) {
  if (a->record != b->record || a->operand_count != b->operand_count ||
      a->attrs.count != b->attrs.count) {
    return false;
  }
  for (int i = 0; i < a->operand_count; i++) {
    if (op_operand(a, i) != op_operand(b, i)) {
      return false;
    }
  }
  for (size_t i = 0; i < a->attrs.count; i++) {
    if (!attr_equal(&a->attrs.items[i].value, &b->attrs.items[i].value)) {
      return false;
    }
  }
  return true;
}

static Op *find_equal(Op *chain, const Op *op) {
  for (int searched = 0; chain && searched < LONGEST_SEARCH; searched++) {
    if (op_equal(chain, op)) {
      return chain;
    }
    chain = chain->note.pointer;
  }
  return NULL;
}

static Status merge_equal_ops(Region *region, Arena *arena) {
  Map chains = {0};
  FOR_EACH_OP (op, region) {
    if (!op->record || !record_is_pure(op->record) || op->region_count > 0) {
      continue;
    }
    uint64_t *hash = arena_new(arena, uint64_t);
    if (!hash) {
      break;
    }
    *hash = op_hash(op);
    Text key = {(const char *)hash, sizeof *hash};
    op->note.pointer = map_find(&chains, key);
    Op *equal = find_equal(op->note.pointer, op);
    if (!equal) {
      map_put(arena, &chains, key, op);
      continue;
    }
    for (int i = 0; i < op->result_count; i++) {
      value_replace_uses(&op->results[i], &equal->results[i]);
    }
    op_erase(op);
  }
  return arena_status(arena);
}

Status pass_common_subexpressions(Region *region, const PassContext *context) {
  (void)context;
  Arena arena = {0};
  Status status = merge_equal_ops(region, &arena);
  arena_free(&arena);
  return status;
}

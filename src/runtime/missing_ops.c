// Finding the ops that have no record.
#include "runtime/missing_ops.h"

#include <stdlib.h>
#include <string.h>

#include "ir/signature.h"

static bool is_missing(const Op *op) {
  return !op->record && op != op->parent->last;
}

static Status describe(const Op *op, Arena *arena, const char **name) {
  const OpRecord *record = record_find(op->name);
  const Signature *signature = NULL;
  DType unsupported = DTYPE_INVALID;
  *name = NULL;
  if (!record) {
    *name = text_copy(arena, text_from(op->name));
    return arena_status(arena);
  }
  TRY(record_signature(record, &signature));
  if (op->attrs.count < signature->attribute_count ||
      signature_supports(signature, op->attrs, &unsupported) || unsupported == DTYPE_INVALID) {
    // Its dtype comes from another op that is missing.
    return OK;
  }
  *name = arena_format(arena, "%s(%s)", op->name, dtype_name(unsupported));
  return arena_status(arena);
}

static Status gather(const Region *region, Arena *arena, Map *seen, OpNames *names) {
  FOR_EACH_OP (op, region) {
    for (int i = 0; i < op->region_count; i++) {
      TRY(gather(op->regions[i], arena, seen, names));
    }
    const char *name = NULL;
    if (is_missing(op)) {
      TRY(describe(op, arena, &name));
    }
    if (name && !map_find(seen, text_from(name))) {
      map_put(arena, seen, text_from(name), op);
      vector_push(arena, names, name);
    }
  }
  return arena_status(arena);
}

static int compare_names(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

Status missing_ops_list(const Region *region, Arena *arena, OpNames *names) {
  Map seen = {0};
  *names = (OpNames){0};
  TRY(gather(region, arena, &seen, names));
  if (names->count > 0) {
    qsort(names->items, names->count, sizeof(const char *), compare_names);
  }
  return OK;
}

static Status refuse(const Op *first, Arena *arena) {
  OpNames names;
  TRY(missing_ops_list(first->parent, arena, &names));
  TextBuilder list = {.arena = arena};
  for (size_t i = 0; i < names.count; i++) {
    text_append_listed(&list, text_from(names.items[i]));
  }
  return status_unimplemented("Tenon has no kernel for %s (first needed by node '%s')",
                              names.count > 0 ? text_built(&list) : first->name, first->location);
}

Status missing_ops_refuse(const Region *region) {
  FOR_EACH_OP (op, region) {
    if (is_missing(op)) {
      Arena arena = {0};
      Status status = refuse(op, &arena);
      arena_free(&arena);
      return status;
    }
  }
  return OK;
}

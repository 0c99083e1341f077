// Finding the ops that have no record, or have the fallback's.
#include "runtime/missing_ops.h"

#include <stdlib.h>
#include <string.h>

#include "ir/signature.h"
#include "runtime/fallback/operation.h"

static bool is_missing(const Op *op) {
  return (!op->record && op != op->parent->last) || operation_is_attached(op);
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
  if (op->attrs.count < signature->attribute_count) {
    return OK;
  }
  if (signature_supports(signature, op->attrs, &unsupported)) {
    // It was forced to fall back, or goes with a resource or a variant.
    *name = record->name;
  } else if (unsupported != DTYPE_INVALID) {
    // Otherwise its dtype comes from another op that is missing.
    *name = arena_format(arena, "%s(%s)", op->name, dtype_name(unsupported));
  }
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

static Status refuse(const Op *first, const char *reason, Arena *arena) {
  OpNames names;
  TRY(missing_ops_list(first->parent, arena, &names));
  TextBuilder list = {.arena = arena};
  for (size_t i = 0; i < names.count; i++) {
    text_append_listed(&list, text_from(names.items[i]));
  }
  return status_unimplemented("Tenon has no kernel for %s (first needed by node '%s'); %s",
                              names.count > 0 ? text_built(&list) : first->name, first->location,
                              reason);
}

static Status admit(const Op *op) {
  const TensorFlow *tensorflow = NULL;
  Status loading = tensorflow_load(&tensorflow);
  if (!failed(loading) && operation_is_attached(op)) {
    return operation_admit(op);
  }
  const char *reason =
      failed(loading) ? status_message(loading) : "it was compiled without the fallback";
  Arena arena = {0};
  Status status = refuse(op, reason, &arena);
  arena_free(&arena);
  status_free(loading);
  return status;
}

Status missing_ops_admit(const Region *region) {
  FOR_EACH_OP (op, region) {
    TRY(is_missing(op) ? admit(op) : OK);
  }
  return OK;
}

// The order of the passes.
#include "passes/passes.h"

typedef Status Pass(Region *region, const PassContext *context);

typedef struct Stage {
  Pass *pass;
  bool enters_regions; // By itself.
} Stage;

static Status apply(const Stage *stage, Region *region, const PassContext *context) {
  TRY(stage->pass(region, context));
  if (stage->enters_regions) {
    return OK;
  }
  FOR_EACH_OP (op, region) {
    for (int i = 0; i < op->region_count; i++) {
      TRY(apply(stage, op->regions[i], context));
    }
  }
  return OK;
}

static Status apply_all(const Stage *stages, size_t count, Region *region,
                        const PassContext *context) {
  for (size_t i = 0; i < count; i++) {
    TRY(apply(&stages[i], region, context));
  }
  return arena_status(&region->module->arena);
}

Status passes_optimize(Region *region, const PassContext *context) {
  static const Stage stages[] = {
      {pass_functionalize, true},
      {pass_inline, true},
      {pass_prune, false},
      // This sees the ops whole, and brings each variable's handle to its readers, into loops too.
      {pass_canonicalize, true},
      {pass_freeze_variables, true},
      {pass_decompose, true},
      {pass_skip_broadcasts, false},
      {pass_common_subexpressions, false},
      {pass_hoist_products, false},
      {pass_prune, false},
      {pass_lower, true},
      {pass_absorb_epilogues, false},
      {pass_prune, false},
      {pass_fuse, false},
      {pass_prune, false},
  };
  return apply_all(stages, COUNT_OF(stages), region, context);
}

Status passes_make_runnable(Region *region, const PassContext *context) {
  static const Stage stages[] = {
      {pass_functionalize, true},
      {pass_inline, true},
      // An op that Tenon lacks is no error unless the run needs it.
      {pass_prune, false},
      {pass_decompose_only, true},
      {pass_prune, false},
  };
  return apply_all(stages, COUNT_OF(stages), region, context);
}

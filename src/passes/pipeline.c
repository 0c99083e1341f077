// The order of the passes.
#include "passes/pass_table.h"

static Status apply_all(const char *const *names, size_t count, Region *region,
                        const PassContext *context) {
  for (size_t i = 0; i < count; i++) {
    const NamedPass *pass = NULL;
    TRY(pass_find(names[i], &pass));
    TRY(pass->is_for_cpu && context->host->device ? OK : pass_apply(pass, region, context));
  }
  return OK;
}

static Status gather(Region *region, const PassContext *context) {
  // An op that Tenon lacks is no error unless the run needs it, so pruning comes early.
  static const char *const names[] = {"functionalize", "inline", "prune", "expand-composites"};
  return apply_all(names, COUNT_OF(names), region, context);
}

Status passes_make_portable(Region *region, const PassContext *context) {
  static const char *const names[] = {
      "canonicalize", "freeze-variables", "canonicalize", "cse", "prune",
  };
  TRY(gather(region, context));
  return apply_all(names, COUNT_OF(names), region, context);
}

Status passes_optimize(Region *region, const PassContext *context) {
  TRY(gather(region, context));
  static const char *const simplifying[] = {
      "claim-custom-kernels",
      // This sees the ops whole, and brings each variable's handle to its readers, into loops too.
      "canonicalize",
      "freeze-variables",
      // This sweep also folds what freezing has made known.
      "decompose",
      "skip-broadcasts",
      "prune",
  };
  TRY(apply_all(simplifying, COUNT_OF(simplifying), region, context));
  TRY(context->rows ? region_find_row_independence(region, context->rows) : OK);
  static const char *const names[] = {
      "unroll-coordinates",
      "cse",
      "hoist-products",
      "count-loops",
      "prune",
      "scan-lists",
      "hoist-products",
      "slice-later",
      "prune",
      "join-gathers",
      "prune",
      "skip-pixels",
      "pack",
      "absorb-epilogues",
      "absorb-gates",
      "absorb-rectifiers",
      "prune",
      "copy-outer-broadcasts",
      "fuse",
      "join-separable",
      "join-attention",
      "prune",
      "join-updates",
      "join-siblings",
      "absorb-slices",
      "prune",
  };
  return apply_all(names, COUNT_OF(names), region, context);
}

Status passes_make_runnable(Region *region, const PassContext *context) {
  static const char *const names[] = {"claim-custom-kernels", "decompose-only", "prune"};
  TRY(gather(region, context));
  return apply_all(names, COUNT_OF(names), region, context);
}

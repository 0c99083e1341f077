// The table of passes.
#include "passes/pass_table.h"

#include <string.h>

#include "base/spelling.h"
#include "ir/symbols.h"
#include "ir/verify.h"
#include "passes/differentiate.h"
#include "passes/host/host_passes.h"
#include "passes/module_passes.h"

static const NamedPass passes[] = {
    {.name = "absorb-epilogues",
     .pass = pass_absorb_epilogues,
     .reach = TO_CLOSED_REGIONS,
     .prerequisite = "shape-inference"},
    {.name = "absorb-gates",
     .pass = pass_absorb_gates,
     .reach = TO_CLOSED_REGIONS,
     .is_for_cpu = true},
    {.name = "absorb-rectifiers",
     .pass = pass_absorb_rectifiers,
     .reach = TO_CLOSED_REGIONS,
     .prerequisite = "shape-inference",
     .is_for_cpu = true},
    {.name = "absorb-slices",
     .pass = pass_absorb_slices,
     .reach = TO_CLOSED_REGIONS,
     .is_for_cpu = true},
    {.name = "canonicalize", .pass = pass_canonicalize},
    {.name = "claim-custom-kernels", .pass = pass_claim_custom_kernels},
    {.name = "coarsen-islands", .before = pass_coarsen_islands},
    {.name = "copy-outer-broadcasts",
     .pass = pass_copy_outer_broadcasts,
     .reach = TO_CLOSED_REGIONS,
     .prerequisite = "shape-inference"},
    {.name = "count-loops",
     .pass = pass_count_loops,
     .reach = TO_CLOSED_REGIONS,
     .prerequisite = "shape-inference"},
    {.name = "cse", .pass = pass_common_subexpressions, .reach = TO_ALL_REGIONS},
    {.name = "decompose", .pass = pass_decompose, .prerequisite = "expand-composites"},
    {.name = "decompose-only", .pass = pass_decompose_only},
    {.name = "differentiate", .pass = pass_differentiate, .prerequisite = "inline"},
    {.name = "expand-composites", .pass = pass_expand_composites},
    {.name = "freeze-variables", .pass = pass_freeze_variables, .after = module_freeze_globals},
    {.name = "functionalize", .pass = pass_functionalize, .before = pass_lower_executor},
    {.name = "fuse",
     .pass = pass_fuse,
     .reach = TO_CLOSED_REGIONS,
     .prerequisite = "shape-inference"},
    {.name = "hoist-products",
     .pass = pass_hoist_products,
     .reach = TO_CLOSED_REGIONS,
     .prerequisite = "shape-inference"},
    {.name = "inline",
     .pass = pass_inline,
     .prerequisite = "functionalize",
     .after = module_prune_functions},
    {.name = "join-attention",
     .pass = pass_join_attention,
     .reach = TO_CLOSED_REGIONS,
     .is_for_cpu = true},
    {.name = "join-gathers",
     .pass = pass_join_gathers,
     .reach = TO_CLOSED_REGIONS,
     .prerequisite = "shape-inference",
     .is_for_cpu = true},
    {.name = "join-separable",
     .pass = pass_join_separable,
     .reach = TO_CLOSED_REGIONS,
     .is_for_cpu = true},
    {.name = "join-siblings",
     .pass = pass_join_siblings,
     .reach = TO_CLOSED_REGIONS,
     .is_for_cpu = true},
    {.name = "join-updates",
     .pass = pass_join_updates,
     .reach = TO_CLOSED_REGIONS,
     .is_for_cpu = true},
    {.name = "lower", .after = module_lower_to_host},
    {.name = "pack", .pass = pass_pack},
    {.name = "portable",
     .pass = passes_make_portable,
     .prerequisite = "inline",
     .after = module_freeze_globals},
    {.name = "prune",
     .pass = pass_prune,
     .reach = TO_ALL_REGIONS,
     .before = pass_prune_graphs,
     .after = module_prune_functions},
    {.name = "raise", .after = module_raise_from_host},
    {.name = "scan-lists",
     .pass = pass_scan_lists,
     .reach = TO_CLOSED_REGIONS,
     .prerequisite = "shape-inference",
     .is_for_cpu = true},
    {.name = "shape-inference", .pass = pass_infer_shapes},
    {.name = "skip-broadcasts",
     .pass = pass_skip_broadcasts,
     .reach = TO_CLOSED_REGIONS,
     .prerequisite = "shape-inference"},
    {.name = "skip-pixels",
     .pass = pass_skip_pixels,
     .reach = TO_CLOSED_REGIONS,
     .prerequisite = "shape-inference"},
    {.name = "slice-later",
     .pass = pass_slice_later,
     .reach = TO_CLOSED_REGIONS,
     .prerequisite = "shape-inference"},
    {.name = "unroll-coordinates",
     .pass = pass_unroll_coordinates,
     .reach = TO_CLOSED_REGIONS,
     .prerequisite = "shape-inference"},
};

Status pass_find(const char *name, const NamedPass **pass) {
  for (*pass = passes; *pass < passes + COUNT_OF(passes); ++*pass) {
    if (strcmp((*pass)->name, name) == 0) {
      return OK;
    }
  }
  Arena arena = {0};
  TextBuilder names = {.arena = &arena};
  for (size_t i = 0; i < COUNT_OF(passes); i++) {
    text_append_listed(&names, text_from(passes[i].name));
  }
  Status status = status_invalid("there is no pass '%s'; there are %s", name, text_built(&names));
  status = status_suggest(status, text_from(name), text_built(&names));
  arena_free(&arena);
  return status;
}

static Status apply(const NamedPass *pass, Region *region, const PassContext *context) {
  if (pass->reach == TO_CLOSED_REGIONS && region_find_open_op(region)) {
    return OK;
  }
  TRY(pass->pass(region, context));
  if (pass->reach == ENTERS_BY_ITSELF) {
    return OK;
  }
  FOR_EACH_OP (op, region) {
    for (int i = 0; i < op->region_count && (op->record || pass->reach == TO_ALL_REGIONS); i++) {
      TRY(apply(pass, op->regions[i], context));
    }
  }
  return OK;
}

Status pass_apply(const NamedPass *pass, Region *region, const PassContext *context) {
  TRY(apply(pass, region, context));
  TRY(arena_status(&region->module->arena));
  return VERIFIES_EVERY_PASS
             ? status_wrap(region_verify_structure(region), "after the pass %s", pass->name)
             : OK;
}

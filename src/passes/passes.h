// The passes, one to a file. Each takes one finished region and leaves it finished. The pipeline
// takes care of nested regions for those that do not enter them.
#pragma once

#include "ir/builder.h"
#include "ir/composites.h"
#include "ops/state/variable.h"
#include "passes/rows/independence.h"

typedef struct HostServices HostServices;

typedef struct PassContext {
  const KernelHost *host;
  // Where to note the variables that were taken for constants; NULL to take none.
  VariableSnapshots *snapshots;
  const Composites *composites; // May be NULL.
  const HostServices *services; // Only for the passes of the host program.
  RowIndependence *rows;        // Where optimising notes that, or NULL.
} PassContext;

// Turns TF1 dataflow into If and While. Inlining applies it to each function too.
Status pass_functionalize(Region *region, const PassContext *context);

// Replaces calls by the bodies of their functions.
Status pass_inline(Region *region, const PassContext *context);

// Erases the ops that nothing depends on.
Status pass_prune(Region *region, const PassContext *context);

// Replaces the ops that the context's composites define by the ops that they stand for.
Status pass_expand_composites(Region *region, const PassContext *context);

// Renames those of Tenon's own ops that a custom kernel fits, so that no later pass knows them.
Status pass_claim_custom_kernels(Region *region, const PassContext *context);

// Makes the present values of the variables that the program never changes known to folding.
Status pass_freeze_variables(Region *region, const PassContext *context);

// In one sweep: infers shapes, folds constants and applies each op's patterns and `simplify`.
Status pass_canonicalize(Region *region, const PassContext *context);

// The same sweep, which also applies each op's `decompose`.
Status pass_decompose(Region *region, const PassContext *context);

// For programs that are not optimised: rewrites just the ops that may not run as they are, and
// folds nothing.
Status pass_decompose_only(Region *region, const PassContext *context);

// Merges pure ops that do the same thing to the same operands.
Status pass_common_subexpressions(Region *region, const PassContext *context);

// Multiplies all elements of a list before a loop, in place of one in each iteration.
Status pass_hoist_products(Region *region, const PassContext *context);

// Turns each While that only counts up to a limit into a For.
Status pass_count_loops(Region *region, const PassContext *context);

// Turns each For into a scan, which reads and writes rows of tensors in place of lists.
Status pass_scan_lists(Region *region, const PassContext *context);

// Hashes a whole tensor of strings before it is sliced, in place of each slice.
Status pass_slice_later(Region *region, const PassContext *context);

// Joins a concatenation of embeddings with their lookups.
Status pass_join_gathers(Region *region, const PassContext *context);

// Applies each op's `lower`.
Status pass_pack(Region *region, const PassContext *context);

// Moves scales, shifts, residual sums and clamps into the products that they follow.
Status pass_absorb_epilogues(Region *region, const PassContext *context);

// Moves the product with a gate for each channel into the pointwise convolution that follows.
Status pass_absorb_gates(Region *region, const PassContext *context);

// Moves a Relu that is only pooled into the max pool, and its gradient into the pool's.
Status pass_absorb_rectifiers(Region *region, const PassContext *context);

// Joins each depthwise convolution with the layers around it, after fusion.
Status pass_join_separable(Region *region, const PassContext *context);

// Joins an assignment to a variable with the elementwise work before it, after fusion.
Status pass_join_updates(Region *region, const PassContext *context);

// Gives each coordinate of an array of pairs of points ops of its own.
Status pass_unroll_coordinates(Region *region, const PassContext *context);

// Computes a cheap outer broadcast again for each user.
Status pass_copy_outer_broadcasts(Region *region, const PassContext *context);

// Joins the two products of attention with the generated kernel between them.
Status pass_join_attention(Region *region, const PassContext *context);

// Takes BroadcastTo and Fill from before elementwise ops that broadcast by themselves.
Status pass_skip_broadcasts(Region *region, const PassContext *context);

// Keeps convolutions from computing the pixels that a stride after them drops.
Status pass_skip_pixels(Region *region, const PassContext *context);

// Joins elementwise ops and row reductions into generated kernels.
Status pass_fuse(Region *region, const PassContext *context);

// Joins generated kernels that reduce the same large array.
Status pass_join_siblings(Region *region, const PassContext *context);

// Lets generated kernels read constant slices of their operands in place.
Status pass_absorb_slices(Region *region, const PassContext *context);

// Moves work to the host's device, if it has one. It must follow any pass that was told of that
// device, and no other may follow it.
Status pass_place(Region *region, const PassContext *context);

// Runs the passes, in order.
Status passes_optimize(Region *region, const PassContext *context);

// Runs those whose result is still in TensorFlow's ops, and so means the same on any processor and
// to any release: inlining, pruning, composites, freezing, folding and canonical rewrites.
// `passes_optimize` takes it from there.
Status passes_make_portable(Region *region, const PassContext *context);

// Runs only those without which the region could not run.
Status passes_make_runnable(Region *region, const PassContext *context);

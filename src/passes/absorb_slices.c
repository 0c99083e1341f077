// Lets a generated kernel read a slice of a tensor where it lies, so that the slice is not copied.
#include "passes/absorb_slices.h"

#include "codegen/tile_evaluator.h"
#include "ops/elementwise/fused.h"
#include "passes/fusion_ops.h"
#include "passes/passes.h"

static bool could_read_in_place(const Op *user) {
  return (op_is(user, "tenon.fused") && user->is_verified) || fusion_role(user) == ROLE_ELEMENTWISE;
}

// Nothing is gained if the op must copy for another user. Slices of integers are left for plans to
// fold, since they are mostly parts of shapes.
static Value *find_whole(const Value *part, FixedSlice *fixed) {
  Value *whole = dtype_in(part->fact.dtype, DTYPES_FLOAT) ? fixed_slice_find(part, fixed) : NULL;
  int64_t row_length = whole ? dim_from_end(&part->fact.shape, 0) : 0;
  if (!whole || (dim_is_known(row_length) && row_length < TILE_SHORTEST_VIEWED_ROW)) {
    return NULL;
  }
  for (int i = 0; i < part->op->result_count; i++) {
    FOR_EACH_USE (use, &part->op->results[i]) {
      if (!could_read_in_place(use->user)) {
        return NULL;
      }
    }
  }
  return whole;
}

bool op_reads_absorbable_slice(const Op *op) {
  FixedSlice fixed;
  for (int i = 0; i < op->operand_count; i++) {
    if (find_whole(op_operand(op, i), &fixed)) {
      return true;
    }
  }
  return false;
}

static Status absorb_into(Op *op) {
  FusedProgram *fused = fused_program_in(op->attrs);
  for (int i = 0; i < op->operand_count && object_is_unique(&fused->object); i++) {
    FixedSlice fixed;
    Value *whole = fused->slices[i] ? NULL : find_whole(op_operand(op, i), &fixed);
    if (whole) {
      fused->slices[i] = arena_copy(&fused->arena, &fixed, 1, sizeof fixed);
      TRY(arena_status(&fused->arena));
      op_set_operand(op, i, whole);
    }
  }
  return OK;
}

// The slices that are left without users are for pruning.
Status pass_absorb_slices(Region *region, const PassContext *context) {
  (void)context;
  FOR_EACH_OP (op, region) {
    if (op_is(op, "tenon.fused") && op->is_verified) {
      TRY(absorb_into(op));
    }
  }
  return OK;
}

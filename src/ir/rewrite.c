// One sweep of inference and rewriting.
#include "ir/rewrite.h"

#include "base/cpu.h"
#include "base/vector.h"

typedef struct Sweep {
  const KernelHost *host;
  Rewrite *rewrite;
  Arena arena;
  Vector(Op *) suspects; // Ops that may have lost their last use.
} Sweep;

static void suspect_producers(Sweep *sweep, const Op *op) {
  for (int i = 0; i < op->operand_count; i++) {
    Op *producer = op_operand(op, i)->op;
    if (producer) {
      vector_push(&sweep->arena, &sweep->suspects, producer);
    }
  }
}

static void erase_dead_suspects(Sweep *sweep) {
  while (sweep->suspects.count > 0) {
    Op *op = sweep->suspects.items[--sweep->suspects.count];
    if (op->parent && op_is_dead(op)) {
      suspect_producers(sweep, op);
      op_erase(op);
    }
  }
}

// Visits one op, and gives the one to visit next.
static Status visit(Sweep *sweep, Op *op, Op **next) {
  Region *region = op->parent;
  Op *previous = op->previous;
  suspect_producers(sweep, op);
  if (op_is_dead(op)) {
    op_erase(op);
  } else {
    op_infer(op);
    if (op->is_verified) {
      Builder builder = builder_before(op, sweep->host);
      sweep->rewrite(&builder, op);
      TRY(builder.status);
    }
  }
  if (op->parent) {
    sweep->suspects.count = 0;
    *next = op->next;
    return OK;
  }
  // An erased op still knows what stood before it.
  while (previous && !previous->parent) {
    previous = previous->previous;
  }
  *next = previous ? previous->next : region->first;
  erase_dead_suspects(sweep);
  return OK;
}

static Status sweep_region(Sweep *sweep, Region *region) {
  for (Op *op = region->first, *next = NULL; op; op = next) {
    TRY(visit(sweep, op, &next));
    if (op->parent && op->region_count > 0) {
      for (int i = 0; i < op->region_count; i++) {
        TRY(sweep_region(sweep, op->regions[i]));
      }
      // Folding inside may have shown more of the results.
      op_infer(op);
    }
  }
  TRY(arena_status(&sweep->arena));
  return arena_status(&region->module->arena);
}

Status rewrite_region(Region *region, const KernelHost *host, Rewrite *rewrite) {
  Sweep sweep = {.host = host, .rewrite = rewrite};
  FloatMode mode = cpu_enter_kernel_float_mode();
  Status status = sweep_region(&sweep, region);
  cpu_restore_float_mode(mode);
  arena_free(&sweep.arena);
  return status;
}

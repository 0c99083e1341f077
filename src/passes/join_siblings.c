// Makes one kernel of two generated ones that reduce the same large array, so that it is read once.
#include "passes/fused_op.h"
#include "passes/outer_broadcasts.h"

enum {
  // The first kernel moves down to the second, and keeps its operands alive on the way.
  MOST_OPS_BETWEEN = 8,
  // A smaller array is still in the second cache.
  FEWEST_ELEMENTS = 64 << 10
};

// NULL unless the op is a generated kernel with a reduction.
static const KernelProgram *reducing_program(const Op *op) {
  if (!op_is(op, "tenon.fused") || !op->is_verified || !op_has_uses(op)) {
    return NULL;
  }
  const FusedProgram *fused = fused_program_in(op->attrs);
  for (NodeId id = 0; !fused_program_has_slices(fused) && id < fused->program.node_count; id++) {
    if (fused->program.nodes[id].primitive == PRIMITIVE_REDUCE) {
      return &fused->program;
    }
  }
  return NULL;
}

// Whether the value is one of the op's operands, and no other makes the kernel repeat it.
static bool goes_through(const Op *op, const Value *value) {
  bool is_read = false;
  for (int i = 0; i < op->operand_count; i++) {
    const Value *operand = op_operand(op, i);
    if (!shape_has_rank(&operand->fact.shape) ||
        shape_is_repeated_in(&value->fact.shape, &operand->fact.shape)) {
      return false;
    }
    is_read |= operand == value;
  }
  return is_read;
}

static bool are_siblings(const Op *first, const Op *second) {
  for (int i = 0; reducing_program(second) && i < first->operand_count; i++) {
    const Value *shared = op_operand(first, i);
    int64_t count = shape_element_count(&shared->fact.shape);
    if ((count < 0 || count >= FEWEST_ELEMENTS) && goes_through(first, shared) &&
        goes_through(second, shared)) {
      return true;
    }
  }
  return false;
}

// A kernel, and the ops after it that must move down with it.
typedef struct Movers {
  Op *ops[MOST_OPS_BETWEEN + 2];
  int count;
} Movers;

static bool reads_from(const Op *user, const Movers *movers) {
  for (int i = 0; i < user->operand_count; i++) {
    for (int moved = 0; moved < movers->count; moved++) {
      if (op_operand(user, i)->op == movers->ops[moved]) {
        return true;
      }
    }
  }
  return false;
}

// Adds the first kernel's dependants on the way to the movers.
static Op *find_sibling(Movers *movers) {
  Op *op = movers->ops[0]->next;
  for (int passed = 0; op && passed <= MOST_OPS_BETWEEN && !op_has_effects(op); passed++) {
    if (reads_from(op, movers)) {
      movers->ops[movers->count++] = op;
    } else if (are_siblings(movers->ops[0], op)) {
      return op;
    }
    op = op->next;
  }
  return NULL;
}

static void add_kernel(FusedOp *joint, Op *op) {
  KernelProgram *program = &joint->fused->program;
  const KernelProgram *own = &fused_program_in(op->attrs)->program;
  NodeId inputs[KERNEL_MAX_INPUTS];
  for (int i = 0; i < op->operand_count; i++) {
    inputs[i] = fused_op_add_input(joint, op_operand(op, i), own->per_row_inputs >> i & 1);
  }
  NodeId nodes[KERNEL_MAX_NODES];
  for (NodeId id = 0; id < own->node_count; id++) {
    KernelNode node = own->nodes[id];
    for (int i = 0; i < node.operand_count; i++) {
      node.operands[i] = nodes[node.operands[i]];
    }
    nodes[id] =
        node.primitive == PRIMITIVE_INPUT ? inputs[node.detail] : kernel_add_node(program, node);
  }
  for (int i = 0; i < own->check_count; i++) {
    kernel_add_check(program, nodes[own->checks[i].left], nodes[own->checks[i].right]);
  }
  for (int i = 0; i < own->output_count; i++) {
    fused_op_add_output(joint, &op->results[i], nodes[own->outputs[i]],
                        own->per_row_outputs >> i & 1);
  }
}

static Status join(const Movers *movers, Op *second, FusedOp *joint, const PassContext *context) {
  add_kernel(joint, movers->ops[0]);
  add_kernel(joint, second);
  if (joint->fused->program.is_too_large) {
    return OK;
  }
  TRY(fused_op_build(joint, second, context));
  for (int moved = 1; moved < movers->count; moved++) {
    region_insert(second->parent, second, movers->ops[moved]);
  }
  op_erase(second);
  return OK;
}

// A joint kernel may meet another sibling. The first kernels are left for pruning.
Status pass_join_siblings(Region *region, const PassContext *context) {
  for (Op *op = region->first; op; op = op->next) {
    Movers movers = {{op}, 1};
    Op *sibling = reducing_program(op) ? find_sibling(&movers) : NULL;
    if (!sibling) {
      continue;
    }
    FusedOp joint = {.fused = fused_program_new()};
    if (!joint.fused) {
      return status_out_of_memory();
    }
    Status status = join(&movers, sibling, &joint, context);
    object_release(&joint.fused->object);
    TRY(status);
  }
  return OK;
}

// Instruction selection for the tile evaluator.
#include "codegen/tile_instructions.h"

#include <string.h>

#include "codegen/complex_loops.h"

// The node `outer`, whose operand number `position` is `inner`, can run as `pair`.
static const struct {
  Primitive outer;
  int position;
  Primitive inner;
  PrimitivePair pair;
} pairs[] = {
    {PRIMITIVE_MULTIPLY, 1, PRIMITIVE_FUNCTION, PAIR_SCALED_FUNCTION},
    {PRIMITIVE_MULTIPLY, 0, PRIMITIVE_FUNCTION, PAIR_SCALED_FUNCTION},
    {PRIMITIVE_ADD, 0, PRIMITIVE_MULTIPLY, PAIR_MULTIPLY_ADD},
    {PRIMITIVE_ADD, 1, PRIMITIVE_MULTIPLY, PAIR_MULTIPLY_ADD},
    {PRIMITIVE_SUBTRACT, 0, PRIMITIVE_MULTIPLY, PAIR_MULTIPLY_SUBTRACT},
    {PRIMITIVE_SUBTRACT, 1, PRIMITIVE_MULTIPLY, PAIR_SUBTRACT_PRODUCT},
    {PRIMITIVE_MULTIPLY, 0, PRIMITIVE_ADD, PAIR_ADD_MULTIPLY},
    {PRIMITIVE_MULTIPLY, 1, PRIMITIVE_ADD, PAIR_ADD_MULTIPLY},
    {PRIMITIVE_MULTIPLY, 0, PRIMITIVE_SUBTRACT, PAIR_SUBTRACT_MULTIPLY},
    {PRIMITIVE_MULTIPLY, 1, PRIMITIVE_SUBTRACT, PAIR_SUBTRACT_MULTIPLY},
    {PRIMITIVE_MULTIPLY, 0, PRIMITIVE_MULTIPLY, PAIR_MULTIPLY_MULTIPLY},
    {PRIMITIVE_MULTIPLY, 1, PRIMITIVE_MULTIPLY, PAIR_MULTIPLY_MULTIPLY},
    {PRIMITIVE_MINIMUM, 0, PRIMITIVE_MAXIMUM, PAIR_CLAMP},
};

// A pair's first operand cannot be a scalar, so the smaller of two that commute goes second.
static Instruction make_pair(const Schedule *schedule, int pair, NodeId id, int position) {
  const KernelNode *outer = &schedule->nodes[id].node;
  NodeId inner_id = outer->operands[position];
  const KernelNode *inner = &schedule->nodes[inner_id].node;
  NodeId x = inner->operands[0];
  if (pair == PAIR_SCALED_FUNCTION) {
    return (Instruction){pair, id, 2, {x, outer->operands[1 - position]}, inner_id};
  }
  NodeId y = inner->operands[1];
  if (outer->operands[0] == outer->operands[1]) {
    return (Instruction){PAIR_SQUARED_DIFFERENCE, id, 2, {x, y}, inner_id};
  }
  bool swaps = inner->primitive != PRIMITIVE_SUBTRACT &&
               dim_from_end(&schedule->shapes[x], 0) < dim_from_end(&schedule->shapes[y], 0);
  return (Instruction){
      pair, id, 3, {swaps ? y : x, swaps ? x : y, outer->operands[1 - position]}, inner_id};
}

static bool has_loop(PrimitivePair pair, const KernelNode *inner) {
  return pair != PAIR_SCALED_FUNCTION ||
         vector_math_find_scaled((MathFunction)inner->detail, inner->dtype);
}

// Whether the node sums a product of two operands that both vary along the rows.
static bool is_dot(const Schedule *schedule, const ScheduledNode *outer) {
  if (outer->node.primitive != PRIMITIVE_REDUCE || outer->node.detail != REDUCE_SUM ||
      !dtype_in(outer->node.dtype, DTYPES_FLOAT)) {
    return false;
  }
  const ScheduledNode *inner = &schedule->nodes[outer->node.operands[0]];
  return inner->node.primitive == PRIMITIVE_MULTIPLY && inner->use_count == 1 &&
         inner->stage == outer->stage &&
         dim_from_end(&schedule->shapes[inner->node.operands[0]], 0) > 1 &&
         dim_from_end(&schedule->shapes[inner->node.operands[1]], 0) > 1;
}

static Instruction select_one(const Schedule *schedule, NodeId id) {
  const ScheduledNode *outer = &schedule->nodes[id];
  const NodeId *operands = outer->node.operands;
  if (is_dot(schedule, outer)) {
    const NodeId *factors = schedule->nodes[operands[0]].node.operands;
    return (Instruction){PAIR_DOT, id, 2, {factors[0], factors[1]}, operands[0]};
  }
  for (size_t i = 0; dtype_in(outer->node.dtype, DTYPES_FLOAT) && i < COUNT_OF(pairs); i++) {
    if (pairs[i].outer != outer->node.primitive) {
      continue;
    }
    NodeId inner_id = operands[pairs[i].position];
    const ScheduledNode *inner = &schedule->nodes[inner_id];
    bool is_square = pairs[i].pair == PAIR_SUBTRACT_MULTIPLY && operands[0] == operands[1];
    if (inner->node.primitive == pairs[i].inner && inner->use_count == 1 + is_square &&
        inner->stage == outer->stage && inner->is_per_row == outer->is_per_row &&
        has_loop(pairs[i].pair, &inner->node)) {
      return make_pair(schedule, (int)pairs[i].pair, id, pairs[i].position);
    }
  }
  return (Instruction){(int)outer->node.primitive,
                       id,
                       outer->node.operand_count,
                       {operands[0], operands[1], operands[2]},
                       id};
}

// Pairs form from the back, so that a product between two sums goes with the second, and is rounded
// once with it where the processor can.
int instructions_select(const Schedule *schedule, int stage, Instruction *instructions) {
  bool is_paired[TILE_MAX_NODES] = {0};
  Instruction *end = instructions + TILE_MAX_NODES;
  Instruction *first = end;
  for (NodeId id = schedule->node_count - 1; id >= 0; id--) {
    if (schedule->nodes[id].stage == stage && !is_paired[id]) {
      *--first = select_one(schedule, id);
      is_paired[first->inner] = true;
    }
  }
  memmove(instructions, first, (size_t)(end - first) * sizeof *first);
  return (int)(end - first);
}

TileLoop *instruction_find_loop(const Schedule *schedule, const Instruction *instruction,
                                int scalars) {
  const KernelNode *node = &schedule->nodes[instruction->inner].node;
  DType dtype = schedule->nodes[instruction->operands[instruction->operand_count - 1]].node.dtype;
  const TileLoops *loops = SIMD_SELECT(tile_loops);
  if (node->primitive == PRIMITIVE_REAL || node->primitive == PRIMITIVE_IMAG) {
    return loops->find(instruction->operation, node->dtype, scalars);
  }
  if (dtype == DTYPE_COMPLEX128) {
    return scalars ? NULL : complex_loop_find(node);
  }
  if (instruction->operation == PAIR_SCALED_FUNCTION) {
    return scalars ? NULL : vector_math_find_scaled((MathFunction)node->detail, dtype);
  }
  if (node->primitive == PRIMITIVE_FUNCTION) {
    return scalars ? NULL : vector_math_find((MathFunction)node->detail, dtype);
  }
  if (node->primitive == PRIMITIVE_CAST) {
    return scalars ? NULL : loops->find_cast(dtype, node->dtype);
  }
  return loops->find(instruction->operation, dtype, scalars);
}

// Times for each byte of a result in cache, within a factor of three or so on Zen 5.
static double nanoseconds_per_byte(const KernelNode *node) {
  switch (node->primitive) {
  case PRIMITIVE_FUNCTION:
    if (node->dtype == DTYPE_COMPLEX128 || node->detail > MATH_FMOD) {
      return 4;
    }
    return node->detail > MATH_SIGMOID ? 0.2 : 0.05;
  case PRIMITIVE_DIVIDE:
  case PRIMITIVE_SQRT:
    return dtype_in(node->dtype, DTYPES_FLOAT) ? 0.025 : 0.4;
  case PRIMITIVE_REMAINDER:
  case PRIMITIVE_POWER:
  case PRIMITIVE_HYPOT:
  case PRIMITIVE_NEXT_AFTER:
    return 0.4;
  default:
    return 0.01;
  }
}

double instruction_nanoseconds(const Schedule *schedule, const Instruction *instruction) {
  const KernelNode *node = &schedule->nodes[instruction->inner].node;
  return nanoseconds_per_byte(node) * (double)MAX(dtype_size(node->dtype), sizeof(float));
}

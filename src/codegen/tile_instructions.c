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
    {PRIMITIVE_ADD, 0, PRIMITIVE_ADD, PAIR_ADD_ADD},
    {PRIMITIVE_ADD, 1, PRIMITIVE_ADD, PAIR_ADD_ADD},
    {PRIMITIVE_DIVIDE, 0, PRIMITIVE_ADD, PAIR_ADD_DIVIDE},
    {PRIMITIVE_DIVIDE, 0, PRIMITIVE_SUBTRACT, PAIR_SUBTRACT_DIVIDE},
    {PRIMITIVE_DIVIDE, 0, PRIMITIVE_MULTIPLY, PAIR_MULTIPLY_DIVIDE},
    {PRIMITIVE_MINIMUM, 0, PRIMITIVE_MAXIMUM, PAIR_CLAMP},
};

// An operand of `user` with this primitive, if it could run in the user's loop, or else NULL.
static const KernelNode *find_inner(const Schedule *schedule, NodeId user, int position,
                                    Primitive primitive) {
  const ScheduledNode *outer = &schedule->nodes[user];
  const ScheduledNode *inner = &schedule->nodes[outer->node.operands[position]];
  bool reduces = outer->node.primitive == PRIMITIVE_REDUCE;
  bool is_square = outer->node.primitive == PRIMITIVE_MULTIPLY && primitive == PRIMITIVE_SUBTRACT &&
                   outer->node.operands[0] == outer->node.operands[1];
  bool fits = inner->node.primitive == primitive && inner->use_count == 1 + is_square &&
              inner->stage == outer->stage && inner->is_per_row == (outer->is_per_row && !reduces);
  return fits ? &inner->node : NULL;
}

static int64_t row_length(const Schedule *schedule, NodeId id) {
  return dim_from_end(&schedule->shapes[id], 0);
}

// Each of these replaces the plain instruction of a node, if the node has the pattern.
typedef bool Matcher(const Schedule *schedule, Instruction *instruction);

// Both factors must vary along the rows.
static bool match_dot(const Schedule *schedule, Instruction *instruction) {
  NodeId id = instruction->result;
  bool is_sum =
      instruction->operation == PRIMITIVE_REDUCE && schedule->nodes[id].node.detail == REDUCE_SUM;
  const KernelNode *product = is_sum ? find_inner(schedule, id, 0, PRIMITIVE_MULTIPLY) : NULL;
  if (!product || row_length(schedule, product->operands[0]) <= 1 ||
      row_length(schedule, product->operands[1]) <= 1) {
    return false;
  }
  *instruction = (Instruction){
      PAIR_DOT, id, 2, {product->operands[0], product->operands[1]}, {instruction->operands[0], id},
      0};
  return true;
}

// Takes the product of a function's argument and one number into the instruction, whose operands
// are the argument and the factor of the result.
static bool absorb_multiple(const Schedule *schedule, NodeId function, Instruction *instruction) {
  const KernelNode *node = &schedule->nodes[function].node;
  const KernelNode *product = find_inner(schedule, function, 0, PRIMITIVE_MULTIPLY);
  int form = instruction->form | MATH_OF_MULTIPLE;
  if (!product || !vector_math_find_form((MathFunction)node->detail, form, node->dtype)) {
    return false;
  }
  for (int i = 0; i < product->operand_count; i++) {
    if (shape_element_count(&schedule->shapes[product->operands[i]]) == 1) {
      NodeId x = product->operands[1 - i];
      NodeId y = form & MATH_SCALED ? instruction->operands[1] : x;
      *instruction =
          (Instruction){PAIR_FUNCTION_FORM,           instruction->result,           3,
                        {x, y, product->operands[i]}, {function, node->operands[0]}, form};
      return true;
    }
  }
  return false;
}

static bool match_function(const Schedule *schedule, Instruction *instruction) {
  NodeId id = instruction->result;
  if (instruction->operation == PRIMITIVE_FUNCTION) {
    return absorb_multiple(schedule, id, instruction);
  }
  for (int i = 1; instruction->operation == PRIMITIVE_MULTIPLY && i >= 0; i--) {
    NodeId inner = instruction->operands[i];
    NodeId factor = instruction->operands[1 - i];
    const KernelNode *function = find_inner(schedule, id, i, PRIMITIVE_FUNCTION);
    const KernelNode *root = find_inner(schedule, id, i, PRIMITIVE_SQRT);
    if (function &&
        vector_math_find_form((MathFunction)function->detail, MATH_SCALED, function->dtype)) {
      *instruction = (Instruction){
          PAIR_FUNCTION_FORM, id, 2, {function->operands[0], factor}, {inner, id}, MATH_SCALED};
      absorb_multiple(schedule, inner, instruction);
      return true;
    }
    if (root && shapes_coincide(&schedule->shapes[factor], &schedule->shapes[id])) {
      *instruction =
          (Instruction){PAIR_SCALED_ROOT, id, 2, {root->operands[0], factor}, {inner, id}, 0};
      return true;
    }
  }
  return false;
}

static bool match_mask(const Schedule *schedule, Instruction *instruction) {
  NodeId id = instruction->result;
  for (int i = 0; instruction->operation == PRIMITIVE_MULTIPLY && i < 2; i++) {
    NodeId mask = instruction->operands[i];
    const KernelNode *cast = find_inner(schedule, id, i, PRIMITIVE_CAST);
    const KernelNode *less = cast ? find_inner(schedule, mask, 0, PRIMITIVE_LESS) : NULL;
    if (less && schedule->nodes[less->operands[0]].node.dtype == cast->dtype) {
      *instruction =
          (Instruction){PAIR_MASK,
                        id,
                        3,
                        {instruction->operands[1 - i], less->operands[0], less->operands[1]},
                        {mask, cast->operands[0]},
                        0};
      return true;
    }
  }
  return false;
}

// A pair's first operand is best not a scalar, so the smaller of two that commute goes second.
static bool match_pair(const Schedule *schedule, Instruction *instruction) {
  NodeId id = instruction->result;
  for (size_t i = 0; i < COUNT_OF(pairs); i++) {
    int position = pairs[i].position;
    const KernelNode *inner = (int)pairs[i].outer == instruction->operation
                                  ? find_inner(schedule, id, position, pairs[i].inner)
                                  : NULL;
    if (!inner) {
      continue;
    }
    NodeId inner_id = instruction->operands[position];
    NodeId x = inner->operands[0];
    NodeId y = inner->operands[1];
    NodeId z = instruction->operands[1 - position];
    bool swaps =
        inner->primitive != PRIMITIVE_SUBTRACT && row_length(schedule, x) < row_length(schedule, y);
    *instruction = z == inner_id
                       ? (Instruction){PAIR_SQUARED_DIFFERENCE, id, 2, {x, y}, {inner_id, id}, 0}
                       : (Instruction){(int)pairs[i].pair, id, 3, {swaps ? y : x, swaps ? x : y, z},
                                       {inner_id, id},     0};
    return true;
  }
  return false;
}

static Instruction select_one(const Schedule *schedule, NodeId id) {
  static Matcher *const matchers[] = {match_dot, match_function, match_mask, match_pair};
  const KernelNode *node = &schedule->nodes[id].node;
  const NodeId *operands = node->operands;
  Instruction instruction = {(int)node->primitive,
                             id,
                             node->operand_count,
                             {operands[0], operands[1], operands[2]},
                             {id, id},
                             0};
  for (size_t i = 0; dtype_in(node->dtype, DTYPES_FLOAT) && i < COUNT_OF(matchers); i++) {
    if (matchers[i](schedule, &instruction)) {
      break;
    }
  }
  return instruction;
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
      is_paired[first->inner[0]] = true;
      is_paired[first->inner[1]] = true;
    }
  }
  memmove(instructions, first, (size_t)(end - first) * sizeof *first);
  return (int)(end - first);
}

TileLoop *instruction_find_loop(const Schedule *schedule, const Instruction *instruction,
                                int scalars) {
  const KernelNode *node = &schedule->nodes[instruction->inner[0]].node;
  DType dtype = schedule->nodes[instruction->operands[instruction->operand_count - 1]].node.dtype;
  const TileLoops *loops = SIMD_SELECT(tile_loops);
  if (node->primitive == PRIMITIVE_REAL || node->primitive == PRIMITIVE_IMAG) {
    return loops->find(instruction->operation, node->dtype, scalars);
  }
  if (dtype == DTYPE_COMPLEX128) {
    return scalars ? NULL : complex_loop_find(node);
  }
  if (instruction->operation == PAIR_FUNCTION_FORM) {
    // A multiple's factor is one number, whether or not it has been written out.
    int accepted = instruction->form & MATH_OF_MULTIPLE ? SCALAR_LAST : 0;
    return scalars & ~accepted
               ? NULL
               : vector_math_find_form((MathFunction)node->detail, instruction->form, dtype);
  }
  if (node->primitive == PRIMITIVE_FUNCTION) {
    return scalars ? NULL : vector_math_find((MathFunction)node->detail, dtype);
  }
  if (instruction->operation == PRIMITIVE_CAST) {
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
  const KernelNode *node = &schedule->nodes[instruction->result].node;
  const KernelNode *inner = &schedule->nodes[instruction->inner[0]].node;
  return MAX(nanoseconds_per_byte(node), nanoseconds_per_byte(inner)) *
         (double)MAX(dtype_size(node->dtype), sizeof(float));
}

// Choosing the loop for each node of a stage, with one loop for two nodes where there is one.
#pragma once

#include "codegen/tile_schedule.h"

typedef struct Instruction {
  int operation; // A Primitive or a PrimitivePair.
  NodeId result;
  int operand_count;
  NodeId operands[KERNEL_MAX_OPERANDS];
  // The nodes that are never stored, from the outside in. Those that it lacks repeat the result.
  NodeId inner[2];
  int form; // The MathForm of PAIR_FUNCTION_FORM.
} Instruction;

// Lists a stage's instructions in order, and gives their number. There is room for TILE_MAX_NODES.
int instructions_select(const Schedule *schedule, int stage, Instruction *instructions);

// The variant of an instruction's loop that takes these scalars (see tile_loops.h), or NULL.
TileLoop *instruction_find_loop(const Schedule *schedule, const Instruction *instruction,
                                int scalars);

// Roughly what one element takes, for sharing work among threads.
double instruction_nanoseconds(const Schedule *schedule, const Instruction *instruction);

// The first half of planning: which stage computes each node, and where whole arrays are kept.
#pragma once

#include "codegen/tile_plan.h"

enum { NO_STAGE = -1 };

typedef struct ScheduledNode {
  KernelNode node;
  int stage;       // NO_STAGE for inputs, constants and nodes that no output needs.
  bool is_per_row; // Its shape is that of its stage with the last axis reduced.
  int use_count;
  // BASE_SLOTS for a node that exists only one tile at a time.
  int base;
  size_t offset;
  const View *view; // Of an input whose rows do not follow each other, or NULL.
} ScheduledNode;

typedef struct ScheduledStage {
  const Shape *shape;
  int64_t element_count;
  // Stages run in order of depth, and then of size. A stage is deeper than those that it reads and
  // that are not smaller.
  int depth;
  bool has_reduction;
  // It holds nothing but reductions of a few long rows, so that the work around them can be cut
  // into small tiles.
  bool stands_alone;
} ScheduledStage;

typedef struct Schedule {
  int node_count;
  int stage_count;
  NodeId first_output;
  ScheduledNode nodes[TILE_MAX_NODES];
  Shape shapes[TILE_MAX_NODES];
  ScheduledStage stages[TILE_MAX_NODES];
  int stage_order[TILE_MAX_NODES];
} Schedule;

// Also sets the plan's constants, gathers and `between_stages_bytes`.
Status schedule_make(Arena *arena, const KernelProgram *program, const TileOperands *operands,
                     Schedule *schedule, TilePlan *plan);

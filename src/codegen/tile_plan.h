// A program specialised to the shapes of its inputs: what the tile evaluator runs.
//
// The nodes of one shape form a stage, so each is computed at its own rate. A stage cuts its shape
// into tiles of rows and columns, and takes each tile through a list of steps.
#pragma once

#include "codegen/row_loops.h"
#include "kernels/reduce.h"
#include "kernels/view.h"

enum {
  // A node has one place, and may have another for its expansion. Outputs can add copies.
  TILE_MAX_NODES = KERNEL_MAX_NODES + KERNEL_MAX_OUTPUTS,
  TILE_MAX_PLACES = 2 * TILE_MAX_NODES,
  TILE_MAX_AXES = SHAPE_MAX_RANK + 1,
  // The most that the slots of an epilogue's finish may take, since they are on the stack.
  TILE_FINISH_SLOT_BYTES = 40 << 10,
  TILE_FINISH_ELEMENTS = 1024
};

// The memory that places lie in. The inputs follow these, and the outputs follow the inputs.
enum {
  BASE_CONSTANTS,
  BASE_BETWEEN_STAGES,
  BASE_SLOTS,
  BASE_FIRST_INPUT,
  BASE_MAX_COUNT = BASE_FIRST_INPUT + KERNEL_MAX_INPUTS + KERNEL_MAX_OUTPUTS
};

// Where the present tile's part of one array is.
typedef struct TilePlace {
  int base;
  size_t offset;
  // The bytes from one tile to the next along each axis of the grid; NULL if all are zero.
  const size_t *grid_strides;
  size_t element_size;
  // Where each row of a tile starts. NULL if the tile is contiguous, or one number.
  const uint32_t *row_offsets;
  // The bytes from each row to the next, unless that varies.
  size_t row_stride;
  bool has_uneven_rows;
} TilePlace;

typedef enum StepKind {
  STEP_LOOP,         // One call for the whole tile.
  STEP_ROW_LOOP,     // The same, with an operand that is broadcast or sliced.
  STEP_LOOP_BY_ROWS, // One call for each row, where there is no such loop.
  STEP_EXPAND,       // Writes such an operand out in full.
  STEP_FILL,         // The same for an operand that is one number throughout a tile.
  STEP_REDUCE,
  STEP_DOT,
  STEP_COPY, // With a fault, after checking operand 1.
} StepKind;

typedef struct TileStep {
  StepKind kind;
  bool is_per_row; // It makes one value for each row, not one for each element.
  uint8_t fault;
  uint16_t result;
  uint16_t operands[KERNEL_MAX_OPERANDS]; // Those that it lacks repeat the first.
  union {
    TileLoop *loop;
    RowLoop *row_loop;
    TileExpansion *expansion;
    ReduceRows *reduce;
    DotRows *dot;
  };
} TileStep;

// How a stage is cut. Tiles form a grid; those at the end of its last axis may be smaller.
typedef struct Tiling {
  int grid_rank;
  size_t grid[TILE_MAX_AXES];
  size_t tile_count;
  size_t rows;
  size_t columns;
  size_t last_rows;
  size_t last_columns;
} Tiling;

// An array too large for the cache, whose next tile is fetched while the steps work on this one.
typedef struct TileStream {
  int place;
  size_t tile_bytes;
} TileStream;

typedef struct TileStage {
  Tiling tiling;
  double tile_nanoseconds;
  const TilePlace *places;
  int place_count;
  // The first `setup_count` steps give the same for every tile, and run once for each task.
  const TileStep *steps;
  int setup_count;
  int step_count;
  const TileStream *streams;
  int stream_count;
  size_t streamed_bytes_per_step; // Of the widest stream.
} TileStage;

// A plan that is one call of one loop, spelt out so that a tiny kernel need not read the rest.
typedef struct TileShortcut {
  TileLoop *loop; // NULL if the plan is more than that.
  uint32_t count;
  int8_t inputs[KERNEL_MAX_OPERANDS]; // Negative where the operand is one of the next.
  const void *constants[KERNEL_MAX_OPERANDS];
} TileShortcut;

// A view of an input that tiles cannot read where it lies, and which is copied before any stage.
typedef struct TileGather {
  int base;
  size_t offset; // Of the copy, among the values that pass between stages.
  StridedCopy copy;
  const struct TileGather *next;
} TileGather;

typedef struct TilePlan {
  TileShortcut shortcut;
  const TileGather *gathers;
  const TileStage *stages;
  int stage_count;
  const uint64_t *constants;
  // Scratch memory holds the values that pass between stages, and then each worker's slots.
  size_t between_stages_bytes;
  size_t slot_bytes;
  bool can_fail;
  uint64_t overwritable_inputs;
  double flops;
} TilePlan;

// What a program is planned for.
typedef struct TileOperands {
  const Shape *const *input_shapes;
  const View *const *input_views; // As for `tile_kernel_prepare_views`, or NULL.
  // These may be larger than the shapes of the program's output nodes, which then broadcast.
  const Shape *const *output_shapes;
} TileOperands;

Status tile_plan_make(Arena *arena, const KernelProgram *program, const TileOperands *operands,
                      TilePlan *plan);

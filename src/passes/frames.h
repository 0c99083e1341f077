// The loops of a TF1 dataflow graph. Enter and Exit ops bound a frame, and frames nest.
#pragma once

#include "base/vector.h"
#include "ir/ir.h"

typedef enum Role {
  ROLE_ORDINARY,
  ROLE_SWITCH,
  ROLE_MERGE,
  ROLE_ENTER,
  ROLE_EXIT,
  ROLE_NEXT_ITERATION,
  ROLE_LOOP_CONDITION,
  ROLE_CONTROL_TRIGGER,
  ROLE_LOOP, // A whole inner frame.
} Role;

typedef struct Frame Frame;
typedef struct Guard Guard;

// An op, or an inner loop as one thing.
typedef struct Unit {
  Role role;
  Op *op;       // For a loop, one of its Enters.
  Frame *frame; // Where it stands.
  Frame *loop;
  Vector(struct Unit *) inputs; // Those in the same frame that it waits for, back edges aside.
  bool is_in_body;              // It runs only once the loop's condition has held.
  bool is_used_by_body;
  size_t visited_inputs;
  bool is_ordered;
  const Guard *guard; // For the pass that uses the frames.
} Unit;

typedef Vector(Unit *) Units;

struct Frame {
  Unit *unit; // In the frame around it; NULL for the outermost.
  int depth;
  Map inner_frames;
  Units units; // Each after its inputs.
  Units enters;
  Units exits;
  Unit *condition;
};

// Sorts the ops of a region, its return included, into frames. Each op's note leads to its unit.
Status frames_find(Region *region, Arena *arena, Frame **outermost);

static inline Unit *unit_of(const Op *op) {
  return op->note.pointer;
}

// Whether the value comes from an op with this role.
bool value_has_role(const Value *value, Role role);

// Whether the unit is a Switch on its loop's condition.
bool unit_is_loop_switch(const Unit *unit);

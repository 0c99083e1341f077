// Choosing the ops that become one generated kernel.
#pragma once

#include "passes/fusion_ops.h"

typedef struct FusionGroup FusionGroup;

typedef struct FusionMember {
  Op *op;
  FusionRole role;
  // Its result lacks the last axis, which a reduction dropped; its node has that axis.
  bool is_per_row;
  int outside_use_count;
  FusionGroup *group;
  struct FusionMember *next;
  NodeId node; // For whoever builds the program.
} FusionMember;

struct FusionGroup {
  // In the region's order. Nothing outside uses a member's result before the last member.
  FusionMember *first;
  FusionMember *last;
  FusionGroup *merged_into;
  bool is_closed;
  // No fewer than its program will have.
  int node_count;
  int input_count;
  int output_count;
};

// Sets the note of every op to its FusionMember, which lives in `arena`, or to NULL.
Status fusion_groups_find(Region *region, Arena *arena);

static inline FusionMember *fusion_member_of(const Value *value) {
  return value->op ? value->op->note.pointer : NULL;
}

// What the ops with regions share.
//
// Each passes its last operands, one for each argument, to all of its regions.
#pragma once

#include "ir/builder.h"
#include "ir/inference.h"

// The regions of a While.
enum { LOOP_CONDITION, LOOP_BODY };

// For's operands, before the values that it carries. Its body takes the count and then those.
enum { RANGE_START, RANGE_LIMIT, RANGE_DELTA, RANGE_OPERAND_COUNT };

static inline bool op_is_while(const Op *op) {
  return op_is(op, "While") || op_is(op, "StatelessWhile");
}

// A scalar is true if it is not zero or an empty string, and any other tensor if it has elements.
bool predicate_is_true(const Tensor *predicate);

// An op with LOWERED_ATTR refuses a predicate that is not a scalar, as a Switch does.
bool predicate_must_be_scalar(Attrs attrs);
Status predicate_check(Attrs attrs, const Tensor *predicate);

// The most that holds for both of two values. False if that is all of `fact` already.
bool fact_relax(Arena *arena, Fact *fact, const Fact *other);

// Infers every op of a region, from the facts of its arguments.
void region_infer(Region *region);

// Infers the first `count` results of a loop, and its body. They start as the operands from
// `first_operand` on, and the body takes them from `first_argument` on.
void loop_infer_carried(Inference *inference, int first_operand, int count, Region *body,
                        int first_argument);

// As `kernel_take_input`. The body owns what it is given, so it can update a list or a cache in
// place.
Tensor loop_take_input(KernelCall *call, int index);

// If a region can make this value for itself, as it can a constant or the handle of a named
// resource, makes each region of `op` use its own copy in place of argument `index`.
void sink_into_regions(Builder *builder, Op *op, int index, Value *value);

// Replaces `op` by one with only the arguments and results that are marked as kept. The other
// results have no uses, and the other arguments only serve to compute those.
void keep_only(Builder *builder, Op *op, const bool *keeps_argument, const bool *keeps_result);

// For `prepare`: makes the call's state room for so many tensors.
Status prepare_tensors(KernelCall *call, int count);

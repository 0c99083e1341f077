// While: running a body for as long as a condition holds. Counted loops share its inference.
#include "base/vector.h"
#include "device/tensor.h"
#include "ir/symbols.h"
#include "ops/control/control_flow.h"
#include "ops/control/function_checks.h"

static void give_arguments(Region *region, int first, const Fact *facts, int count) {
  for (int i = 0; i < count; i++) {
    Fact *fact = &region->arguments[first + i].fact;
    *fact = facts[i];
    module_name_unknown_dims(region->module, &fact->shape);
  }
  region_infer(region);
}

// How many loops lie within each other in the region, but at most `limit`.
static int loop_height(const Region *region, int limit) {
  int height = 0;
  for (const Op *op = region->first; op && height < limit; op = op->next) {
    for (int i = 0; i < op->region_count; i++) {
      int own = attrs_find(op->attrs, "body") != NULL;
      int through_op = own + loop_height(op->regions[i], limit - own);
      height = MAX(height, through_op);
    }
  }
  return height;
}

// Each round infers the inner loops anew, so the rounds of a nest multiply. Loops mostly settle in
// one or two.
static int most_rounds(const Region *body) {
  static const int by_height[] = {64, 16, 4, 2, 0};
  return by_height[loop_height(body, COUNT_OF(by_height) - 1)];
}

// Starts from what is known of the first iteration, and forgets until it holds for the next too.
// If that takes too many rounds, it forgets all that the body might change.
void loop_infer_carried(Inference *inference, int first_operand, int count, Region *body,
                        int first_argument) {
  Fact *carried = inference->outputs;
  for (int i = 0; i < count; i++) {
    carried[i] = *inference->inputs[first_operand + i];
    carried[i].value = NULL;
  }
  for (int rounds_left = most_rounds(body); rounds_left > 0; rounds_left--) {
    give_arguments(body, first_argument, carried, count);
    bool has_changed = false;
    for (int i = 0; i < count; i++) {
      has_changed |= fact_relax(inference->arena, &carried[i], &op_operand(body->last, i)->fact);
    }
    if (!has_changed) {
      return;
    }
  }
  for (int i = 0; i < count; i++) {
    if (op_operand(body->last, i) != &body->arguments[first_argument + i]) {
      fact_forget(&carried[i]);
    }
  }
  give_arguments(body, first_argument, carried, count);
}

static Status infer_loop(Inference *inference) {
  if (inference->region_count > 0) {
    loop_infer_carried(inference, 0, inference->output_count, inference->regions[LOOP_BODY], 0);
    give_arguments(inference->regions[LOOP_CONDITION], 0, inference->outputs,
                   inference->output_count);
  }
  return OK;
}

// Whether the body gives argument `index` back as it is. It has not been simplified yet, so the
// argument may pass through identities and inner loops.
static bool is_invariant(const Op *loop, int index) {
  const Region *body = loop->regions[LOOP_BODY];
  const Value *value = op_operand(body->last, index);
  while (op_is(value->op, "Identity") || op_is(value->op, "IdentityN") ||
         (op_is_while(value->op) && is_invariant(value->op, value->index))) {
    value = op_operand(value->op, value->index);
  }
  return value == &body->arguments[index];
}

// The search for the carried values that matter. The note of an op that matters points here.
typedef struct Liveness {
  Arena arena;
  const Region *body;
  bool *is_live;
  Vector(const Value *) pending;
} Liveness;

static void need_operands(Liveness *liveness, Op *op) {
  if (op->note.pointer != liveness) {
    op->note.pointer = liveness;
    for (int i = 0; i < op->operand_count; i++) {
      vector_push(&liveness->arena, &liveness->pending, op_operand(op, i));
    }
  }
}

static void need_carried(Liveness *liveness, int index) {
  if (!liveness->is_live[index]) {
    liveness->is_live[index] = true;
    vector_push(&liveness->arena, &liveness->pending, op_operand(liveness->body->last, index));
  }
}

static Status find_live_values(const Op *loop, bool *is_live) {
  Liveness liveness = {.body = loop->regions[LOOP_BODY], .is_live = is_live};
  FOR_EACH_OP (op, liveness.body) {
    op->note.pointer = NULL;
    if (op_has_effects(op)) {
      need_operands(&liveness, op);
    }
  }
  for (int i = 0; i < loop->result_count; i++) {
    if (loop->results[i].uses || loop->regions[LOOP_CONDITION]->arguments[i].uses) {
      need_carried(&liveness, i);
    }
  }
  while (liveness.pending.count > 0) {
    const Value *value = liveness.pending.items[--liveness.pending.count];
    if (value->op) {
      need_operands(&liveness, value->op);
    } else {
      need_carried(&liveness, value->index);
    }
  }
  Status status = arena_status(&liveness.arena);
  arena_free(&liveness.arena);
  return status;
}

// Constants and handles move inside, where weights can be packed and variables frozen, and carried
// values that nothing depends on are dropped.
static void simplify_loop(Builder *builder, Op *op) {
  if (region_find_open_op(op->regions[LOOP_BODY])) {
    return;
  }
  for (int i = 0; i < op->result_count; i++) {
    if (is_invariant(op, i)) {
      value_replace_uses(&op->results[i], op_operand(op, i));
      sink_into_regions(builder, op, i, op_operand(op, i));
    }
  }
  bool *is_live = arena_new_array(builder_arena(builder), bool, op->result_count);
  if (is_live && builder_check(builder, find_live_values(op, is_live))) {
    keep_only(builder, op, is_live, is_live);
  }
}

static Status prepare_loop(KernelCall *call) {
  return prepare_tensors(call, 2 * call->input_count);
}

// The condition borrows the values, but only its buffer tells where a value on a device lies.
static Status test_condition(KernelCall *call, const Tensor *carried, Tensor *arguments,
                             bool *holds) {
  TRY(kernel_check_cancelled(call));
  for (int i = 0; i < call->input_count; i++) {
    arguments[i] = carried[i];
    arguments[i].buffer =
        tensor_is_on_device(&carried[i]) ? tensor_share(&carried[i]).buffer : NULL;
  }
  Tensor predicate = {0};
  TRY(call->host->services->run_region(call->host, call->regions[LOOP_CONDITION], arguments,
                                       &predicate));
  Status status = predicate_check(call->attrs, &predicate);
  *holds = predicate_is_true(&predicate);
  tensor_release(&predicate);
  return status;
}

// Each iteration counts references to what it carries, and loops on other threads may have been
// given the same buffer. Copying this much takes no longer than one fight over a cache line.
enum { LARGEST_PRIVATE_COPY_BYTES = 1024 };

Tensor loop_take_input(KernelCall *call, int index) {
  Tensor tensor = kernel_take_input(call, index);
  Tensor copy = {0};
  if (tensor.buffer && !tensor_is_exclusive(&tensor) && tensor.dtype != DTYPE_STRING &&
      tensor_byte_size(&tensor) <= LARGEST_PRIVATE_COPY_BYTES && !tensor_is_on_device(&tensor) &&
      status_succeeded(tensor_copy(&tensor, &copy))) {
    tensor_release(&tensor);
    return copy;
  }
  return tensor;
}

static Status run_loop(KernelCall *call) {
  size_t count = (size_t)call->input_count;
  Tensor *carried = call->state;
  Tensor *spare = carried + count;
  for (int i = 0; i < call->input_count; i++) {
    carried[i] = loop_take_input(call, i);
  }
  for (;;) {
    bool holds = false;
    Status status = test_condition(call, carried, spare, &holds);
    if (failed(status)) {
      tensors_release(carried, count);
      return status;
    }
    if (!holds) {
      break;
    }
    Tensor *consumed = carried;
    carried = spare;
    spare = consumed;
    TRY(call->host->services->run_region(call->host, call->regions[LOOP_BODY], consumed, carried));
  }
  memcpy(call->outputs, carried, count * sizeof *carried);
  return OK;
}

#define LOOP                                                                                       \
  .inputs = "input: T", .outputs = "output: T",                                                    \
  .attributes = "T: list(type) >= 0; cond: func; body: func; output_shapes: list(shape) = [];"     \
                "parallel_iterations: int = 10",                                                   \
  .traits = OP_HAS_REGIONS | OP_READS_STATE | OP_MAKES_RESULTS, .infer = infer_loop,               \
  .verify = verify_loop, .simplify = simplify_loop, .prepare = prepare_loop, .run = run_loop

static const OpRecord records[] = {
    {.name = "While", LOOP},
    {.name = "StatelessWhile", LOOP},
};

REGISTER_OPS(records);

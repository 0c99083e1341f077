// Counting in a variable, up to a limit.
#include <inttypes.h>

#include "ir/inference.h"
#include "ops/state/variable.h"

static Status count(KernelCall *call, Variable *variable) {
  int64_t limit = attrs_get(call->attrs, "limit")->integer;
  if (variable->value.shape.rank != 0) {
    return status_invalid("variable '%s' must be a scalar, but has shape %s", variable->name,
                          shape_describe(&variable->value.shape).text);
  }
  int64_t present = tensor_get_integer(&variable->value, 0);
  if (present >= limit) {
    return status_new(STATUS_OUT_OF_RANGE, "variable '%s' has reached its limit of %" PRId64,
                      variable->name, limit);
  }
  tensor_set_integer(&call->outputs[0], 0, present);
  tensor_set_integer(&variable->value, 0, present + 1);
  return OK;
}

static Status run_count(KernelCall *call) {
  Variable *variable = NULL;
  TRY(variable_from_handle(call->inputs[0], &variable));
  TRY(variable_require_value(variable, *(const StatusCode *)call->record->variant));
  TRY(variable_begin_update(variable, call->outputs[0].dtype));
  Status status = count(call, variable);
  variable_end_update(variable);
  return status;
}

static const StatusCode unset_reference = STATUS_FAILED_PRECONDITION;
static const StatusCode unset_resource = STATUS_NOT_FOUND;

#define COUNTER                                                                                    \
  .outputs = "output: T", .attributes = "limit: int; T: {indices}", .traits = OP_WRITES_STATE,     \
  .infer = infer_scalars, .run = run_count

static const OpRecord records[] = {
    {.name = "CountUpTo", .inputs = "ref: Ref(T)", .variant = &unset_reference, COUNTER},
    {.name = "ResourceCountUpTo",
     .inputs = "resource: resource",
     .variant = &unset_resource,
     COUNTER},
};

REGISTER_OPS(records);

// Ops that name, read and assign whole variables, in their resource and TF1 reference forms.
#include <string.h>

#include "ir/gradient.h"
#include "ir/inference.h"
#include "kernels/combine.h"
#include "ops/state/resources.h"
#include "ops/state/variable.h"

// The op "Variable" writes the shape of a scalar and an unknown shape alike, as [].
static const bool empty_shape_is_unknown = true;

static Status infer_handle(Inference *inference) {
  Fact *contents = arena_new(inference->arena, Fact);
  if (!contents) {
    return status_out_of_memory();
  }
  const Attr *frozen = attrs_find(inference->attrs, VARIABLE_FROZEN_VALUE);
  if (frozen && frozen->kind == ATTR_TENSOR) {
    *contents = fact_of_tensor(frozen->tensor);
  } else {
    const Shape *shape = attrs_get(inference->attrs, "shape")->shape;
    bool is_unknown = shape->rank == 0 && inference->record->variant == &empty_shape_is_unknown;
    *contents = fact_of_type(attrs_get(inference->attrs, "dtype")->dtype,
                             is_unknown ? &SHAPE_UNRANKED : shape);
  }
  inference->outputs[0].shape = SHAPE_SCALAR;
  inference->outputs[0].contents = contents;
  return OK;
}

static Status prepare_handle(KernelCall *call) {
  if (variable_is_anonymous(call->attrs)) {
    return OK;
  }
  Variable *variable = NULL;
  TRY(variable_find(call->host->resources, call->attrs, call->node_name, &variable));
  return resource_prepare_handle(call, &variable->object);
}

static Status run_handle(KernelCall *call) {
  if (call->state) {
    return resource_run_handle(call);
  }
  Object *variable = NULL;
  TRY(variable_new(call->host->resources, "anonymous", call->attrs, &variable));
  Status status = tensor_from_object(DTYPE_RESOURCE, variable, call->outputs);
  object_release(variable);
  return status;
}

static Status infer_read(Inference *inference) {
  const Fact *contents = inference->inputs[0]->contents;
  if (contents && contents->dtype == inference->outputs[0].dtype) {
    inference->outputs[0] = *contents;
  }
  return OK;
}

static Status run_read(KernelCall *call) {
  Variable *variable = NULL;
  TRY(variable_from_handle(call->inputs[0], &variable));
  return variable_read(variable, call->outputs[0].dtype, &call->outputs[0]);
}

// An assignment that is not validated may change the shape of a reference variable.
static Status infer_assign(Inference *inference) {
  const Fact *contents = inference->inputs[0]->contents;
  *infer_output(inference, 0) = SHAPE_SCALAR;
  if (!contents || !attrs_get(inference->attrs, "validate_shape")->boolean) {
    return OK;
  }
  inference->outputs[0].contents = contents;
  Shape merged;
  return shape_merge(&contents->shape, infer_input(inference, 1), &merged);
}

static Status check_assignment(const KernelCall *call, Variable *variable) {
  const Tensor *value = call->inputs[1];
  Tensor present = variable_describe(variable);
  bool has_value = present.dtype != DTYPE_INVALID;
  if (has_value && present.dtype != value->dtype) {
    return status_invalid("variable '%s' holds %s, and cannot be assigned %s", variable->name,
                          dtype_name(present.dtype), dtype_name(value->dtype));
  }
  if (has_value && attrs_get(call->attrs, "validate_shape")->boolean &&
      !shape_compatible(&present.shape, &value->shape)) {
    return variable_refuse_shape(variable, &present.shape, value);
  }
  return OK;
}

// What a pass over the elements of a variable takes, in the second-level cache.
static const double NANOSECONDS_PER_BYTE = 0.015;

// Overwrites the elements if there is no kernel.
typedef struct Update {
  CombineKernel *combine;
  size_t element_size;
  char *target;
  const char *source;
} Update;

static void update_range(void *context, size_t begin, size_t end, int worker) {
  (void)worker;
  const Update *update = context;
  size_t offset = begin * update->element_size;
  if (update->combine) {
    update->combine(update->target + offset, update->source + offset, end - begin);
  } else {
    memcpy(update->target + offset, update->source + offset, (end - begin) * update->element_size);
  }
}

// Threads share the elements as the kernels that made and will read them do.
static void update_elements(const KernelCall *call, CombineKernel *combine, Tensor *target) {
  Update update = {combine, dtype_size(target->dtype), target->data, call->inputs[1]->data};
  parallel_for_ranges(call->host->threads, tensor_element_count(target),
                      NANOSECONDS_PER_BYTE * (double)update.element_size, update_range, &update);
}

static Status run_assign(KernelCall *call) {
  Variable *variable = NULL;
  TRY(variable_from_handle(call->inputs[0], &variable));
  TRY(check_assignment(call, variable));
  const Tensor *value = call->inputs[1];
  if (!value->buffer && variable_begin_overwrite(variable, value)) {
    update_elements(call, NULL, &variable->value);
    variable_end_update(variable);
  } else {
    TRY(variable_assign(variable, value));
  }
  return variable_forward_handle(call);
}

static Status run_update(KernelCall *call) {
  const Tensor *value = call->inputs[1];
  Variable *variable = NULL;
  TRY(variable_begin_op(call, value->dtype, &variable));
  Status status = OK;
  if (shape_same(&variable->value.shape, &value->shape)) {
    CombineKernel *combine =
        combine_find(*(const Combination *)call->record->variant, value->dtype);
    update_elements(call, combine, &variable->value);
  } else {
    status = variable_refuse_shape(variable, &variable->value.shape, value);
  }
  variable_end_update(variable);
  TRY(status);
  return variable_forward_handle(call);
}

static Status run_is_initialized(KernelCall *call) {
  Variable *variable = NULL;
  TRY(variable_from_handle(call->inputs[0], &variable));
  tensor_set_integer(&call->outputs[0], 0, variable_describe(variable).dtype != DTYPE_INVALID);
  return OK;
}

static Status infer_variable_shape(Inference *inference) {
  const Fact *contents = inference->inputs[0]->contents;
  *infer_output(inference, 0) =
      SHAPE(contents && shape_has_rank(&contents->shape) ? contents->shape.rank : DIM_UNKNOWN);
  return OK;
}

static Status run_variable_shape(KernelCall *call) {
  Variable *variable = NULL;
  TRY(variable_from_handle(call->inputs[0], &variable));
  TRY(variable_require_value(variable, STATUS_NOT_FOUND));
  Tensor value = {0};
  TRY(variable_read(variable, variable_describe(variable).dtype, &value));
  Status status =
      kernel_evaluate(call->host, "Shape", TENSORS(&value),
                      ATTRS({"out_type", attr_dtype(call->outputs[0].dtype)}), call->outputs, 1);
  tensor_release(&value);
  return status;
}

static Status run_destroy(KernelCall *call) {
  Variable *variable = NULL;
  TRY(variable_from_handle(call->inputs[0], &variable));
  if (!attrs_get(call->attrs, "ignore_lookup_error")->boolean) {
    TRY(variable_require_value(variable, STATUS_NOT_FOUND));
  }
  return variable_assign(variable, NULL);
}

static const Combination add = COMBINE_ADD;
static const Combination subtract = COMBINE_SUBTRACT;

#define HANDLE                                                                                     \
  .traits = OP_READS_STATE | OP_MAKES_RESULTS, .infer = infer_handle, .prepare = prepare_handle,   \
  .run = run_handle

static const OpRecord records[] = {
    {
        .name = "VarHandleOp",
        .outputs = "resource: resource",
        .attributes = "container: string = ''; shared_name: string = ''; debug_name: string = '';"
                      "dtype: type; shape: shape; allowed_devices: list(string) = []",
        HANDLE,
    },
    {
        .name = "VariableV2",
        .outputs = "ref: Ref(dtype)",
        .attributes = "shape: shape; dtype: type; container: string = ''; shared_name: string = ''",
        HANDLE,
    },
    {
        .name = "Variable",
        .outputs = "ref: Ref(dtype)",
        .attributes = "shape: shape; dtype: type; container: string = ''; shared_name: string = ''",
        .variant = &empty_shape_is_unknown,
        HANDLE,
    },
    {
        .name = "ReadVariableOp",
        .inputs = "resource: resource",
        .outputs = "value: dtype",
        .attributes = "dtype: type",
        .traits = OP_READS_STATE | OP_MAKES_RESULTS,
        .infer = infer_read,
        .run = run_read,
        .gradient = "resource: g",
    },
    {
        .name = "AssignVariableOp",
        .inputs = "resource: resource; value: dtype",
        .attributes = "dtype: type; validate_shape: bool = false",
        .traits = OP_WRITES_STATE,
        .run = run_assign,
    },
    {
        .name = "AssignAddVariableOp",
        .inputs = "resource: resource; value: dtype",
        .attributes = "dtype: {numbers | bool, string}",
        .traits = OP_WRITES_STATE,
        .variant = &add,
        .run = run_update,
    },
    {
        .name = "AssignSubVariableOp",
        .inputs = "resource: resource; value: dtype",
        .attributes = "dtype: {numbers | bool, string}",
        .traits = OP_WRITES_STATE,
        .variant = &subtract,
        .run = run_update,
    },
    {
        .name = "Assign",
        .inputs = "ref: Ref(T); value: T",
        .outputs = "output_ref: Ref(T)",
        .attributes = "T: type; validate_shape: bool = true; use_locking: bool = true",
        .traits = OP_WRITES_STATE | OP_MAKES_RESULTS,
        .infer = infer_assign,
        .run = run_assign,
        .gradient = NO_GRADIENT,
    },
    {
        .name = "AssignAdd",
        .inputs = "ref: Ref(T); value: T",
        .outputs = "output_ref: Ref(T)",
        .attributes = "T: {numbers}; use_locking: bool = false",
        .traits = OP_WRITES_STATE | OP_MAKES_RESULTS,
        .infer = infer_like_first_input,
        .variant = &add,
        .run = run_update,
        .gradient = NO_GRADIENT,
    },
    {
        .name = "AssignSub",
        .inputs = "ref: Ref(T); value: T",
        .outputs = "output_ref: Ref(T)",
        .attributes = "T: {numbers}; use_locking: bool = false",
        .traits = OP_WRITES_STATE | OP_MAKES_RESULTS,
        .infer = infer_like_first_input,
        .variant = &subtract,
        .run = run_update,
        .gradient = NO_GRADIENT,
    },
    {
        .name = "VarIsInitializedOp",
        .inputs = "resource: resource",
        .outputs = "is_initialized: bool",
        .traits = OP_READS_STATE,
        .infer = infer_scalars,
        .run = run_is_initialized,
    },
    {
        .name = "IsVariableInitialized",
        .inputs = "ref: Ref(dtype)",
        .outputs = "is_initialized: bool",
        .attributes = "dtype: type",
        .traits = OP_READS_STATE,
        .infer = infer_scalars,
        .run = run_is_initialized,
    },
    {
        .name = "VariableShape",
        .inputs = "input: resource",
        .outputs = "output: out_type",
        .attributes = "out_type: {indices} = int32",
        .traits = OP_READS_STATE | OP_MAKES_RESULTS,
        .infer = infer_variable_shape,
        .run = run_variable_shape,
    },
    {
        .name = "DestroyResourceOp",
        .inputs = "resource: resource",
        .attributes = "ignore_lookup_error: bool = true",
        .traits = OP_WRITES_STATE,
        .run = run_destroy,
    },
};

REGISTER_OPS(records);

// TF1's variables that last for one run. Each belongs to its handles, and not to the session.
#include "ir/inference.h"
#include "ops/state/variable.h"

static Status infer_temporary(Inference *inference) {
  const Shape *shape = attrs_get(inference->attrs, "shape")->shape;
  if (!shape_is_known(shape)) {
    return status_invalid("attribute 'shape' must be known in full, but is %s",
                          shape_describe(shape).text);
  }
  return infer_scalars(inference);
}

static Status fill_with_zeros(Variable *variable, Attrs attrs) {
  return tensor_allocate_zeros(attrs_get(attrs, "dtype")->dtype, attrs_get(attrs, "shape")->shape,
                               &variable->value);
}

static Status run_temporary(KernelCall *call) {
  Object *variable = NULL;
  TRY(variable_new(call->host->resources, "temporary", call->attrs, &variable));
  Status status = fill_with_zeros((Variable *)variable, call->attrs);
  if (!failed(status)) {
    status = tensor_from_object(DTYPE_RESOURCE, variable, &call->outputs[0]);
  }
  object_release(variable);
  return status;
}

static Status run_destroy(KernelCall *call) {
  Variable *variable = NULL;
  TRY(variable_from_handle(call->inputs[0], &variable));
  return variable_read(variable, call->outputs[0].dtype, &call->outputs[0]);
}

static const OpRecord records[] = {
    {
        .name = "TemporaryVariable",
        .outputs = "ref: Ref(dtype)",
        .attributes = "shape: shape; dtype: type; var_name: string = ''",
        // As an effect, it is not copied into the loops that use it.
        .traits = OP_WRITES_STATE | OP_MAKES_RESULTS,
        .infer = infer_temporary,
        .run = run_temporary,
    },
    {
        .name = "DestroyTemporaryVariable",
        .inputs = "ref: Ref(T)",
        .outputs = "value: T",
        .attributes = "T: type; var_name: string",
        .traits = OP_READS_STATE | OP_MAKES_RESULTS,
        .run = run_destroy,
    },
};

REGISTER_OPS(records);

// Turning an elementwise op's record into a program and a kernel.
#include "ops/elementwise/elementwise.h"

#include "codegen/formula.h"
#include "ir/signature.h"

static bool all_operands_equal(const Op *op, unsigned *equal_operands) {
  *equal_operands = (1U << op->operand_count) - 1;
  return true;
}

const ShapeDemands demands_equal_shapes = {all_operands_equal};

Status infer_equal_shapes(Inference *inference) {
  Shape *shape = infer_output(inference, 0);
  for (int i = 0; i < inference->input_count; i++) {
    Shape so_far = *shape;
    if (!shape_compatible(&so_far, infer_input(inference, i))) {
      return status_invalid("the inputs must have the same shape, but have %s and %s",
                            shape_describe(&so_far).text,
                            shape_describe(infer_input(inference, i)).text);
    }
    TRY(shape_merge(&so_far, infer_input(inference, i), shape));
  }
  return OK;
}

Status elementwise_build(KernelProgram *program, const OpRecord *record, Attrs attrs,
                         const NodeId *operands, DType result_dtype, NodeId *result) {
  const Signature *signature = NULL;
  TRY(record_signature(record, &signature));
  Formula formula = {.text = record->formula,
                     .operand_count = (int)signature->inputs.count,
                     .attrs = attrs,
                     .result_dtype = result_dtype};
  for (int i = 0; i < formula.operand_count; i++) {
    formula.operand_names[i] = signature->inputs.items[i].name;
    formula.operands[i] = operands[i];
  }
  return formula_build(program, &formula, result);
}

Status elementwise_prepare_extending(KernelCall *call, int operand, int extra_axes) {
  KernelProgram program;
  kernel_program_start(&program);
  NodeId operands[KERNEL_MAX_OPERANDS] = {0};
  const Shape *shapes[KERNEL_MAX_OPERANDS];
  for (int i = 0; i < call->input_count; i++) {
    operands[i] = kernel_add_input(&program, call->inputs[i]->dtype, false);
    shapes[i] = &call->inputs[i]->shape;
  }
  Shape extended = call->inputs[operand]->shape;
  shapes[operand] = &extended;
  for (int i = 0; i < extra_axes; i++) {
    TRY(shape_append(&extended, 1));
  }
  NodeId result = 0;
  TRY(elementwise_build(&program, call->record, call->attrs, operands, call->outputs[0].dtype,
                        &result));
  kernel_add_output(&program, result, false);
  TRY(kernel_program_finish(&program));
  return tile_kernel_prepare(call, &program, shapes);
}

Status elementwise_prepare(KernelCall *call) {
  return elementwise_prepare_extending(call, 0, 0);
}

size_t broadcast_source_index(const Shape *operand, const Shape *result, size_t index) {
  size_t source = 0;
  size_t stride = 1;
  for (int back = 1; back <= operand->rank; back++) {
    size_t dim = (size_t)operand->dims[operand->rank - back];
    size_t result_dim = (size_t)result->dims[result->rank - back];
    source += dim == 1 ? 0 : index % result_dim * stride;
    index /= result_dim;
    stride *= dim;
  }
  return source;
}

// TF1's dataflow ops. They have no kernels: a pass turns them into If and While.
#include "ir/inference.h"
#include "ir/kernel.h"

static Status run_dead(KernelCall *call) {
  return tensor_allocate_zeros(call->outputs->dtype, &SHAPE_SCALAR, call->outputs);
}

#define DATAFLOW(op_name, op_inputs, op_outputs, op_attributes)                                    \
  {                                                                                                \
    .name = (op_name), .inputs = (op_inputs), .outputs = (op_outputs),                             \
    .attributes = (op_attributes), .traits = OP_IS_DATAFLOW                                        \
  }
#define ENTER_ATTRIBUTES                                                                           \
  "T: type; frame_name: string; is_constant: bool = false; parallel_iterations: int = 10"

static const OpRecord records[] = {
    DATAFLOW("Switch", "data: T; pred: bool", "output_false: T; output_true: T", "T: type"),
    DATAFLOW("RefSwitch", "data: Ref(T); pred: bool", "output_false: Ref(T); output_true: Ref(T)",
             "T: type"),
    DATAFLOW("Merge", "inputs: N * T", "output: T; value_index: int32", "T: type; N: int >= 1"),
    DATAFLOW("RefMerge", "inputs: Ref(N * T)", "output: Ref(T); value_index: int32",
             "T: type; N: int >= 1"),
    DATAFLOW("Enter", "data: T", "output: T", ENTER_ATTRIBUTES),
    DATAFLOW("RefEnter", "data: Ref(T)", "output: Ref(T)", ENTER_ATTRIBUTES),
    DATAFLOW("Exit", "data: T", "output: T", "T: type"),
    DATAFLOW("RefExit", "data: Ref(T)", "output: Ref(T)", "T: type"),
    DATAFLOW("NextIteration", "data: T", "output: T", "T: type"),
    DATAFLOW("RefNextIteration", "data: Ref(T)", "output: Ref(T)", "T: type"),
    DATAFLOW("LoopCond", "input: bool", "output: bool", NULL),
    DATAFLOW("ControlTrigger", NULL, NULL, NULL),
    {
        // What a conditional gives for a value that its branch did not compute. Nothing reads it,
        // so the conditional's result has the shape that the other branch gives.
        .name = "tenon.dead",
        .outputs = "output: dtype",
        .attributes = "dtype: type",
        .traits = OP_READS_STATE | OP_MAKES_RESULTS,
        .infer = infer_scalars,
        .run = run_dead,
    },
};

REGISTER_OPS(records);

// The ops that turn the rows of a tensor into the elements of a list, and back.
#include <inttypes.h>

#include "ops/containers/list_operands.h"

static Status infer_from_tensor(Inference *inference) {
  TRY(infer_require_rank_at_least(inference, 0, 1));
  Shape element = shape_of_row(infer_input(inference, 0));
  Shape declared = list_declared_shape(inference, 1);
  TRY(shape_merge(&element, &declared, &element));
  return list_infer_output(inference, element);
}

static Status infer_declared_list(Inference *inference) {
  return list_infer_output(
      inference, list_declared_shape(inference, *(const int *)inference->record->variant));
}

// The element shape is the last operand.
static Status set_stacked_output(Inference *inference, int64_t count) {
  Shape element = list_held_shape(inference);
  Shape declared = list_declared_shape(inference, inference->input_count - 1);
  TRY(shape_merge(&element, &declared, &element));
  if (!shape_has_rank(&element)) {
    return OK;
  }
  *infer_output(inference, 0) = SHAPE(count);
  return shape_append_range(infer_output(inference, 0), &element, 0, element.rank);
}

static Status infer_stack(Inference *inference) {
  int64_t count = attrs_get(inference->attrs, "num_elements")->integer;
  return set_stacked_output(inference, MAX(count, DIM_UNKNOWN));
}

static Status infer_gather(Inference *inference) {
  return set_stacked_output(inference, shape_element_count(infer_input(inference, 1)));
}

static Status push_piece(void *list, size_t number, const Tensor *piece) {
  (void)number;
  return tensor_list_push(list, piece);
}

// Serves TensorListSplit too, whose third input holds the lengths.
static Status run_from_tensor(KernelCall *call) {
  TensorList *list = NULL;
  TRY(list_start_output(call, 1, &list));
  return tensor_cut(call->inputs[0], call->input_count > 2 ? call->inputs[2] : NULL, push_piece,
                    list);
}

// Serves TensorListGather too, whose second input holds the indices.
static Status run_stack(KernelCall *call) {
  TensorList *list = NULL;
  Shape hint;
  TRY(list_from_input(call, &list));
  TRY(list_read_element_shape(call->inputs[call->input_count - 1], &hint));
  const Attr *expected = attrs_find(call->attrs, "num_elements");
  if (expected && expected->integer >= 0 && (size_t)expected->integer != list->sequence.count) {
    return status_invalid("expected a list of %" PRId64 " elements, not %zu", expected->integer,
                          list->sequence.count);
  }
  const Tensor *indices = call->input_count > 2 ? call->inputs[1] : NULL;
  return sequence_stack(&list->sequence, indices, &hint, call);
}

static Status run_concatenate(KernelCall *call) {
  TensorList *list = NULL;
  TRY(list_from_input(call, &list));
  Shape hint;
  if (call->input_count > 1) {
    TRY(list_read_element_shape(call->inputs[1], &hint));
  } else {
    hint = *attrs_get(call->attrs, "element_shape")->shape;
  }
  return sequence_concatenate(&list->sequence, &hint,
                              call->input_count > 1 ? call->inputs[2] : NULL, call);
}

typedef struct Scatter {
  Sequence *sequence;
  const Tensor *indices;
  bool may_grow;
} Scatter;

static Status scatter_row(void *context, size_t number, const Tensor *row) {
  const Scatter *scatter = context;
  return sequence_put(scatter->sequence, tensor_get_integer(scatter->indices, number),
                      scatter->may_grow, row);
}

static Status scatter_rows(Scatter scatter, const Tensor *rows) {
  if (scatter.indices->shape.rank != 1 || rows->shape.rank == 0 ||
      rows->shape.dims[0] != scatter.indices->shape.dims[0]) {
    return status_invalid("there must be one index for each row, but the shapes are %s and %s",
                          shape_describe(&scatter.indices->shape).text,
                          shape_describe(&rows->shape).text);
  }
  return tensor_cut(rows, NULL, scatter_row, &scatter);
}

static Status run_scatter(KernelCall *call) {
  TensorList *list = NULL;
  int64_t count = -1;
  if (call->input_count > 3) {
    TRY(list_read_integer(call, 3, &count));
  }
  TRY(list_start_output(call, 2, &list));
  TRY(sequence_resize(&list->sequence, count == -1 ? 0 : count));
  return scatter_rows((Scatter){&list->sequence, call->inputs[1], count == -1}, call->inputs[0]);
}

static Status run_scatter_into(KernelCall *call) {
  TensorList *list = NULL;
  TRY(list_change_input(call, &list));
  return scatter_rows((Scatter){&list->sequence, call->inputs[2], true}, call->inputs[1]);
}

// Which input holds the element shape.
static const int second_input = 1;
static const int third_input = 2;

#define ROW_SHAPE "row = tail(Shape(tensor), 1);"
#define SCATTER_GRADIENT ROW_SHAPE "tensor: TensorListGather[...](g, indices, row)"
#define CONCAT_GRADIENT "input_handle: TensorListSplit(g, -1, lengths)"

static const OpRecord records[] = {
    {
        .name = "TensorListFromTensor",
        .inputs = "tensor: element_dtype; element_shape: shape_type",
        .outputs = "output_handle: variant",
        LIST_TYPED_AND_SHAPED,
        .infer = infer_from_tensor,
        .run = run_from_tensor,
        .gradient = ROW_SHAPE "tensor: TensorListStack[...](g, row)",
    },
    {
        .name = "TensorListSplit",
        .inputs = "tensor: element_dtype; element_shape: shape_type; lengths: int64",
        .outputs = "output_handle: variant",
        LIST_TYPED_AND_SHAPED,
        .variant = &second_input,
        .infer = infer_declared_list,
        .run = run_from_tensor,
        .gradient = "piece = join([-1], tail(Shape(tensor), 1));"
                    "tensor: TensorListConcatV2[...](g, piece, lengths)",
    },
    {
        .name = "TensorListScatter",
        .inputs = "tensor: element_dtype; indices: int32; element_shape: shape_type",
        .outputs = "output_handle: variant",
        LIST_TYPED_AND_SHAPED,
        .variant = &third_input,
        .infer = infer_declared_list,
        .run = run_scatter,
        .gradient = SCATTER_GRADIENT,
    },
    {
        .name = "TensorListScatterV2",
        .inputs =
            "tensor: element_dtype; indices: int32; element_shape: shape_type; num_elements: int32",
        .outputs = "output_handle: variant",
        LIST_TYPED_AND_SHAPED,
        .variant = &third_input,
        .infer = infer_declared_list,
        .run = run_scatter,
        .gradient = SCATTER_GRADIENT,
    },
    {
        .name = "TensorListScatterIntoExistingList",
        .inputs = "input_handle: variant; tensor: element_dtype; indices: int32",
        .outputs = "output_handle: variant",
        LIST_TYPED,
        .infer = infer_scalars,
        .run = run_scatter_into,
        .gradient = SCATTER_GRADIENT
        "; cleared = self(g, zeros(tensor), indices);"
        "input_handle: TensorListResize(cleared, TensorListLength(input_handle))",
    },
    {
        .name = "TensorListStack",
        .inputs = "input_handle: variant; element_shape: int32",
        .outputs = "tensor: element_dtype",
        .attributes = "element_dtype: type; num_elements: int = -1",
        .traits = OP_MAKES_RESULTS,
        .infer = infer_stack,
        .run = run_stack,
        .gradient = "input_handle: TensorListFromTensor(g, -1)",
    },
    {
        .name = "TensorListGather",
        .inputs = "input_handle: variant; indices: int32; element_shape: int32",
        .outputs = "values: element_dtype",
        LIST_TYPED,
        .infer = infer_gather,
        .run = run_stack,
        .gradient = "rows = UnsortedSegmentSum(g, indices, TensorListLength(input_handle));"
                    "input_handle: TensorListFromTensor(rows, -1)",
    },
    {
        .name = "TensorListConcat",
        .inputs = "input_handle: variant",
        .outputs = "tensor: element_dtype; lengths: int64",
        .attributes = "element_dtype: type; element_shape: shape = unknown",
        .traits = OP_MAKES_RESULTS,
        .run = run_concatenate,
        .gradient = CONCAT_GRADIENT,
    },
    {
        .name = "TensorListConcatV2",
        .inputs = "input_handle: variant; element_shape: shape_type; leading_dims: int64",
        .outputs = "tensor: element_dtype; lengths: int64",
        LIST_TYPED_AND_SHAPED,
        .run = run_concatenate,
        .gradient = CONCAT_GRADIENT,
    },
};

REGISTER_OPS(records);

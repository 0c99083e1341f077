// Placeholders for unknown dimensions, and carrying them through ops.
#include "ir/partial_value.h"

#include "ir/kernel.h"
#include "ir/signature.h"

enum { PLACEHOLDER_COUNT = 1 << 28, MOST_VALUES = 2 * SHAPE_MAX_RANK };

int64_t partial_value_encode(int64_t dim) {
  if (dim_is_known(dim)) {
    return dim;
  }
  return INT32_MIN - (dim > -PLACEHOLDER_COUNT ? dim : DIM_UNKNOWN);
}

bool partial_value_decode(int64_t element, int64_t *dim) {
  if (element <= INT32_MIN || element >= INT32_MIN + PLACEHOLDER_COUNT) {
    return false;
  }
  *dim = INT32_MIN - element;
  return true;
}

static bool can_be_partial(const Fact *fact) {
  int64_t count = shape_element_count(&fact->shape);
  return dtype_in(fact->dtype, DTYPES_INDEX) && shape_is_known(&fact->shape) &&
         count <= SHAPE_MAX_RANK;
}

static bool resembles_a_placeholder(const Tensor *constant) {
  int64_t dim = 0;
  for (size_t i = 0; i < tensor_element_count(constant); i++) {
    if (partial_value_decode(tensor_get_integer(constant, i), &dim)) {
      return true;
    }
  }
  return false;
}

static const Tensor *unknown_elements(Arena *arena, const Fact *fact) {
  Tensor *tensor = arena_new_tensor(arena, fact->dtype, &fact->shape);
  for (size_t i = 0; tensor && i < tensor_element_count(tensor); i++) {
    tensor_set_integer(tensor, i, partial_value_encode(DIM_UNKNOWN));
  }
  return tensor;
}

// What to give the kernel for an operand whose elements it moves, or NULL.
static const Tensor *moved_operand(Arena *arena, const Fact *fact) {
  if (!can_be_partial(fact)) {
    return NULL;
  }
  if (fact->value) {
    return resembles_a_placeholder(fact->value) ? NULL : fact->value;
  }
  return fact->partial_value ? fact->partial_value : unknown_elements(arena, fact);
}

static bool gather_operands(const Inference *inference, const Tensor **operands) {
  const Signature *signature = NULL;
  if (!status_succeeded(record_signature(inference->record, &signature))) {
    return false;
  }
  const AttrSpec *moved_dtype = signature->outputs.items[0].dtype_attr;
  for (int i = 0; i < inference->input_count; i++) {
    int offset = 0;
    const ArgumentSpec *input = arguments_at(signature->inputs, inference->attrs, i, &offset);
    bool is_moved = moved_dtype && input->dtype_attr == moved_dtype;
    const Fact *fact = inference->inputs[i];
    operands[i] = is_moved ? moved_operand(inference->arena, fact) : fact->value;
    if (!operands[i]) {
      return false;
    }
  }
  return true;
}

static bool is_candidate(const Inference *inference) {
  if (!(inference->record->traits & (OP_MOVES_DATA | OP_IS_VIEW)) ||
      inference->input_count > MOST_VALUES || inference->output_count > MOST_VALUES ||
      inference->output_count == 0) {
    return false;
  }
  for (int i = 0; i < inference->output_count; i++) {
    if (!can_be_partial(&inference->outputs[i])) {
      return false;
    }
  }
  // An op on constants alone is left to folding.
  for (int i = 0; i < inference->input_count; i++) {
    if (!inference->inputs[i]->value) {
      return true;
    }
  }
  return false;
}

void partial_value_propagate(Inference *inference) {
  const Tensor *operands[MOST_VALUES];
  Tensor results[MOST_VALUES];
  static const KernelHost host;
  if (!is_candidate(inference) || !gather_operands(inference, operands) ||
      !status_succeeded(kernel_evaluate(&host, inference->record->name, operands,
                                        inference->input_count, inference->attrs, results,
                                        inference->output_count))) {
    return;
  }
  for (int i = 0; i < inference->output_count; i++) {
    Tensor *kept = arena_new_tensor(inference->arena, results[i].dtype, &results[i].shape);
    for (size_t j = 0; kept && j < tensor_element_count(kept); j++) {
      tensor_set_integer(kept, j, tensor_get_integer(&results[i], j));
    }
    Fact *fact = &inference->outputs[i];
    *(kept && resembles_a_placeholder(kept) ? &fact->partial_value : &fact->value) = kept;
    tensor_release(&results[i]);
  }
}

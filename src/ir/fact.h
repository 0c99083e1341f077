// What is known about a value before it is computed.
#pragma once

#include "tensor/tensor.h"

typedef struct Fact {
  DType dtype;
  Shape shape;
  // For a resource or a variant, what it holds: a variable's value, a list's elements. May be NULL.
  const struct Fact *contents;
  // The value itself, or NULL.
  const Tensor *value;
  // Failing that, for a short int32 or int64 vector or scalar made of dimensions, its elements,
  // with a placeholder for each that is not known yet. Read it with `infer_input_as_shape`.
  const Tensor *partial_value;
} Fact;

static inline Fact fact_of_type(DType dtype, const Shape *shape) {
  return (Fact){.dtype = dtype, .shape = *shape};
}

// Borrows `tensor`.
static inline Fact fact_of_tensor(const Tensor *tensor) {
  return (Fact){.dtype = tensor->dtype, .shape = tensor->shape, .value = tensor};
}

// Leaves only the dtype.
static inline void fact_forget(Fact *fact) {
  fact->shape.rank = RANK_UNKNOWN;
  fact->contents = NULL;
  fact->value = NULL;
  fact->partial_value = NULL;
}

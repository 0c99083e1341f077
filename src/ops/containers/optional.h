// The variant that holds a few tensors, or nothing.
#pragma once

#include "ops/containers/variant.h"

typedef struct Optional {
  Object object;
  size_t count; // Zero for nothing.
  Tensor items[];
} Optional;

extern const VariantClass optional_class;

// The items are zeroed, for the caller to fill with tensors that hold their own buffers.
Status optional_new(size_t count, Optional **optional);

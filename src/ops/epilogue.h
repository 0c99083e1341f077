// The epilogue of Tenon's own float32 products and convolutions, as an attribute.
//
// Such an op has the trait OP_HAS_EPILOGUE and one result, whose last axis holds the columns. Its
// inputs end with EPILOGUE_INPUTS and its attributes with EPILOGUE_ATTRIBUTES. It is built without
// an epilogue; a later pass moves the ops that follow it into one.
#pragma once

#include "ir/kernel.h"
#include "kernels/epilogue.h"

#define EPILOGUE_INPUTS "residual: residual_count * float32"
#define EPILOGUE_ATTRIBUTES "residual_count: int >= 0; epilogue: object = none"

typedef struct EpilogueSpec {
  Object object;
  // `epilogue.residual` is NULL here; the other pointers lead into what follows.
  Epilogue epilogue;
  bool has_residual;
  Tensor scale;
  Tensor shift;
  Object *finish_program;
} EpilogueSpec;

// A spec that does nothing, or NULL if memory runs out.
EpilogueSpec *epilogue_spec_new(void);

// The spec among an op's attributes, or NULL if it has none. For `prepare`.
EpilogueSpec *epilogue_spec_find(Attrs attrs);

// The epilogue for one run of a kernel. `spec` may be NULL.
static inline Epilogue epilogue_for_run(const EpilogueSpec *spec, const KernelCall *call) {
  if (!spec) {
    return EPILOGUE_NONE;
  }
  Epilogue epilogue = spec->epilogue;
  if (spec->has_residual) {
    epilogue.residual = call->inputs[call->input_count - 1]->data;
  }
  return epilogue;
}

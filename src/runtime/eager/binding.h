// A form, prepared for inputs of particular shapes. It belongs to one caller at a time.
#pragma once

#include "ir/kernel.h"
#include "runtime/eager/form.h"

typedef struct EagerBinding {
  EagerForm *form;
  Arena arena;
  Tensor *inputs; // They borrow from the handles during a run.
  KernelCall call;
  const Tensor **known_outputs;

  // For a form that is compiled.
  struct Program *program; // NULL, or a reference.
  bool lends_inputs;

  Arena prepared; // What the shape rule and `prepare` made.
  bool is_prepared;
  Text *asked_values; // Copies of the inputs that those two read, if any.
} EagerBinding;

// `host` must outlive the binding. In these three, the op's inputs are ready.
Status eager_binding_new(const EagerOp *op, const KernelHost *host, EagerBinding **binding);
bool eager_binding_fits(const EagerBinding *binding, const EagerOp *op);

// Gives a handle for each output, or none. After a failure the binding is only fit to be freed.
Status eager_binding_run(EagerBinding *binding, const EagerOp *op, EagerHandle **outputs);

void eager_binding_free(EagerBinding *binding);

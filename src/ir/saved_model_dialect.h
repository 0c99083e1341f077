// The tf_saved_model dialect: the ops and attributes that make a module a model.
#pragma once

#include "ir/executor_dialect.h"
#include "ir/symbols.h"

#define SAVED_MODEL_GLOBAL "tf_saved_model.global_tensor"
#define SAVED_MODEL_ASSET "tf_saved_model.asset"
#define SAVED_MODEL_INITIALIZER "tf_saved_model.session_initializer"

#define SAVED_MODEL_SEMANTICS "tf_saved_model.semantics"
#define SAVED_MODEL_EXPORTED_NAMES "tf_saved_model.exported_names"
#define SAVED_MODEL_BOUND_INPUT "tf_saved_model.bound_input"
#define SAVED_MODEL_INDEX_PATH "tf_saved_model.index_path"

// The global tensor or asset that an argument of a function stands for, or NULL.
static inline Op *function_bound_input(const Op *function, int index) {
  const Attr *bound = function_port_attr(function, "arg_attrs", index, SAVED_MODEL_BOUND_INPUT);
  return bound && bound->kind == ATTR_FUNCTION
             ? module_find_symbol(function->parent->module, bound->function)
             : NULL;
}

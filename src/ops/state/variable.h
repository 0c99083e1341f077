// Variables: resources that hold one tensor and count the changes to it.
#pragma once

#include <pthread.h>

#include "base/vector.h"
#include "ir/kernel.h"

typedef struct Variable {
  Object object;
  const char *name;
  pthread_mutex_t lock;
  // Zeroed until first assigned. Readers share its buffer, so writers copy it first. The buffer may
  // be dormant (ops/weight.h), so the elements are only to be reached through the functions below.
  Tensor value;
  bool is_keeper; // Of that buffer.
  Resources *owner;
  uint64_t version;
  uint64_t loaded_version; // The one that loading its model left.
  bool has_snapshot;       // Of the present version.
  // The variable changes too often to be worth compiling in, so programs read it at run time.
  bool is_volatile;
} Variable;

extern const ObjectClass variable_class;

// An attribute that a pass gives to the op that names a variable, if the program may take this
// tensor for its value.
#define VARIABLE_FROZEN_VALUE "tenon.frozen_value"

// A ResourceMaker.
Status variable_new(Resources *resources, const char *name, Attrs attrs, Object **made);

// The variable that a "VarHandleOp" or "VariableV2" with these attributes stands for, borrowed.
Status variable_find(Resources *resources, Attrs attrs, const char *node_name, Variable **variable);

// Under this name of TensorFlow's, each run makes a variable that lasts as long as its handles.
#define VARIABLE_ANONYMOUS_NAME "cd2c89b7-88b7-44c8-ad83-06c2a9158347"

static inline bool variable_is_anonymous(Attrs attrs) {
  const Attr *name = attrs_get(attrs, "shared_name");
  return name->kind == ATTR_STRING && text_is(name->string, VARIABLE_ANONYMOUS_NAME);
}

// The variable behind a handle, borrowed.
Status variable_from_handle(const Tensor *handle, Variable **variable);

// Ends an op that changes the variable in input 0: the reference forms give it back.
Status variable_forward_handle(KernelCall *call);

// Shares the present value. Fails if there is none, or if it is of another dtype.
Status variable_read(Variable *variable, DType dtype, Tensor *value);

// Shares the present value, which has no buffer if there is none.
Tensor variable_peek(Variable *variable);

// The dtype and shape of the present value. The dtype is DTYPE_INVALID if there is none.
Tensor variable_describe(Variable *variable);

// TensorFlow's resource variables do not exist until they are assigned, and its ops differ in the
// code with which they refuse one that does not.
Status variable_require_value(Variable *variable, StatusCode code);

// Replaces the value, keeping `value` as `tensor_keep` does. NULL leaves the variable without one.
Status variable_assign(Variable *variable, const Tensor *value);

// Locks the variable and makes `variable->value` exclusive, to be changed in place. Fails, and does
// not lock, as `variable_read` does.
Status variable_begin_update(Variable *variable, DType dtype);
void variable_end_update(Variable *variable);

// The same, for a value with the dtype and shape of `like`. It sets a bit of `readers` for each of
// the call's inputs that is the present value, and which must from then on be read in the variable.
// Those that expire are let go, so that they force no copy.
Status variable_begin_update_of_inputs(Variable *variable, const Tensor *like, KernelCall *call,
                                       uint64_t *readers);

Status variable_refuse_shape(const Variable *variable, const Shape *expected, const Tensor *value);

// Locks the variable and gives true only if nothing else sees its elements, and those of `value`
// can take their place. `variable_end_update` must then follow.
bool variable_begin_overwrite(Variable *variable, const Tensor *value);

// `variable_begin_update` for an op that changes the variable in input 0, and has a result only in
// its reference form.
Status variable_begin_op(const KernelCall *call, DType dtype, Variable **variable);

// The versions of the variables whose values were compiled into a program.
typedef struct VariableSnapshot {
  Variable *variable;
  uint64_t version;
} VariableSnapshot;

typedef struct VariableSnapshots {
  Arena *arena;
  Vector(VariableSnapshot) taken;
  Vector(VariableSnapshot) postponed; // Of variables that were volatile or had no value yet.
} VariableSnapshots;

// Shares the present value and notes its version. Gives false if the variable has no value of this
// dtype or is known to change, or if the arena is exhausted.
bool variable_snapshot(Variable *variable, DType dtype, VariableSnapshots *snapshots,
                       Tensor *value);

// Whether no variable has changed since its snapshot. Can mark those that have as volatile.
bool variable_snapshots_are_current(const VariableSnapshots *snapshots, bool mark_volatile);

// Whether a postponed variable has kept one value since the last look, and so is worth compiling in
// after all. It is then no longer volatile.
bool variable_snapshots_have_settled(VariableSnapshots *snapshots);

// Reading and changing variables, and noticing when a change outdates a program.
#include "ops/state/variable.h"

#include "base/lock.h"
#include "base/memory.h"
#include "ops/state/resources.h"
#include "ops/weight.h"

// These three are for a variable that is locked.
static void set_keeping(Variable *variable, bool keeps) {
  Buffer *buffer = variable->value.buffer;
  keeps = keeps && buffer && buffer->weight;
  if (keeps != variable->is_keeper) {
    (keeps ? weight_add_keeper : weight_remove_keeper)(buffer);
    variable->is_keeper = keeps;
  }
}

static Tensor share_value(const Variable *variable) {
  Tensor value = tensor_share(&variable->value);
  weight_wake(value.buffer);
  return value;
}

// A value that was computed or fed becomes a weight when a program first takes it for a constant.
static void make_weight(Variable *variable) {
  if (tensor_is_exclusive(&variable->value) && buffer_is_bulk(variable->value.buffer)) {
    weight_attach(&variable->value);
  }
  set_keeping(variable, true);
}

static void variable_destroy(Object *object) {
  Variable *variable = (Variable *)object;
  set_keeping(variable, false);
  tensor_release(&variable->value);
  pthread_mutex_destroy(&variable->lock);
  memory_free(variable);
}

const ObjectClass variable_class = {"variable", variable_destroy};

Status variable_new(Resources *resources, const char *name, Attrs attrs, Object **made) {
  (void)attrs;
  Variable *variable = object_new(Variable, &variable_class);
  if (!variable) {
    return status_out_of_memory();
  }
  variable->name = name;
  variable->owner = resources;
  pthread_mutex_init(&variable->lock, NULL);
  *made = &variable->object;
  return OK;
}

Status variable_find(Resources *resources, Attrs attrs, const char *node_name,
                     Variable **variable) {
  Object *found = NULL;
  TRY(resources_find(resources, &variable_class, variable_new, attrs, node_name, &found));
  *variable = (Variable *)found;
  return OK;
}

Status variable_from_handle(const Tensor *handle, Variable **variable) {
  return tensor_get_object(handle, &variable_class, variable);
}

Status variable_forward_handle(KernelCall *call) {
  return call->output_count > 0 ? kernel_forward_output(call, 0, call->inputs[0]) : OK;
}

static Status refuse_uninitialized(const Variable *variable, StatusCode code) {
  return status_new(code, "variable '%s' is not initialised", variable->name);
}

static Status check_value(const Variable *variable, DType dtype) {
  if (!variable->value.buffer) {
    return refuse_uninitialized(variable, STATUS_FAILED_PRECONDITION);
  }
  if (variable->value.dtype != dtype) {
    return status_invalid("variable '%s' holds %s, not %s", variable->name,
                          dtype_name(variable->value.dtype), dtype_name(dtype));
  }
  return OK;
}

Status variable_read(Variable *variable, DType dtype, Tensor *value) {
  lock_take(&variable->lock);
  Status status = check_value(variable, dtype);
  if (!failed(status)) {
    *value = share_value(variable);
  }
  lock_release(&variable->lock);
  return status;
}

Tensor variable_peek(Variable *variable) {
  lock_take(&variable->lock);
  Tensor value = share_value(variable);
  lock_release(&variable->lock);
  return value;
}

Tensor variable_describe(Variable *variable) {
  lock_take(&variable->lock);
  const Tensor *value = &variable->value;
  Tensor description =
      value->buffer ? tensor_borrow(value->dtype, &value->shape, NULL) : (Tensor){0};
  lock_release(&variable->lock);
  return description;
}

Status variable_require_value(Variable *variable, StatusCode code) {
  lock_take(&variable->lock);
  bool has_value = variable->value.buffer != NULL;
  lock_release(&variable->lock);
  return has_value ? OK : refuse_uninitialized(variable, code);
}

Status variable_assign(Variable *variable, const Tensor *value) {
  Tensor kept = {0};
  if (value) {
    TRY(tensor_keep(value, &kept));
  }
  lock_take(&variable->lock);
  Tensor replaced = variable->value;
  set_keeping(variable, false);
  variable->value = kept;
  set_keeping(variable, true);
  variable_end_update(variable);
  tensor_release(&replaced);
  return OK;
}

Status variable_refuse_shape(const Variable *variable, const Shape *expected, const Tensor *value) {
  return status_invalid("variable '%s' has shape %s, but the value has shape %s", variable->name,
                        shape_describe(expected).text, shape_describe(&value->shape).text);
}

// For a variable that is locked. It stays so unless `check` or this has failed.
static Status continue_update(Variable *variable, Status check) {
  Status status = check;
  if (!failed(status)) {
    set_keeping(variable, false);
    weight_wake(variable->value.buffer);
    status = tensor_make_exclusive(&variable->value);
  }
  if (failed(status)) {
    lock_release(&variable->lock);
  }
  return status;
}

Status variable_begin_update(Variable *variable, DType dtype) {
  lock_take(&variable->lock);
  return continue_update(variable, check_value(variable, dtype));
}

Status variable_begin_update_of_inputs(Variable *variable, const Tensor *like, KernelCall *call,
                                       uint64_t *readers) {
  lock_take(&variable->lock);
  const Tensor *own = &variable->value;
  Status status = check_value(variable, like->dtype);
  if (!failed(status) && !shape_same(&own->shape, &like->shape)) {
    status = variable_refuse_shape(variable, &own->shape, like);
  }
  for (int i = 0; !failed(status) && i < call->input_count; i++) {
    const Tensor *input = call->inputs[i];
    if (input->buffer == own->buffer && input->data == own->data && input->dtype == own->dtype &&
        shape_same(&input->shape, &own->shape)) {
      *readers |= (uint64_t)1 << i;
      Tensor taken = kernel_take_input(call, i);
      tensor_release(&taken);
    }
  }
  return continue_update(variable, status);
}

Status variable_begin_op(const KernelCall *call, DType dtype, Variable **variable) {
  TRY(variable_from_handle(call->inputs[0], variable));
  TRY(call->output_count == 0 ? variable_require_value(*variable, STATUS_NOT_FOUND) : OK);
  return variable_begin_update(*variable, dtype);
}

bool variable_begin_overwrite(Variable *variable, const Tensor *value) {
  lock_take(&variable->lock);
  const Tensor *own = &variable->value;
  bool fits = own->dtype == value->dtype && dtype_is_plain(own->dtype) &&
              tensor_is_exclusive(own) && shape_same(&own->shape, &value->shape) &&
              own->data != value->data;
  if (!fits) {
    lock_release(&variable->lock);
  }
  return fits;
}

void variable_end_update(Variable *variable) {
  variable->version++;
  if (variable->has_snapshot) {
    variable->has_snapshot = false;
    atomic_fetch_add(&variable->owner->outdating_changes, 1);
  }
  lock_release(&variable->lock);
}

bool variable_snapshot(Variable *variable, DType dtype, VariableSnapshots *snapshots,
                       Tensor *value) {
  lock_take(&variable->lock);
  VariableSnapshot snapshot = {variable, variable->version};
  bool taken = false;
  if (!variable->value.buffer || variable->is_volatile) {
    vector_push(snapshots->arena, &snapshots->postponed, snapshot);
  } else if (variable->value.dtype == dtype) {
    taken = vector_push(snapshots->arena, &snapshots->taken, snapshot);
  }
  if (taken) {
    variable->has_snapshot = true;
    make_weight(variable);
    *value = share_value(variable);
  }
  lock_release(&variable->lock);
  return taken;
}

bool variable_snapshots_are_current(const VariableSnapshots *snapshots, bool mark_volatile) {
  bool all_current = true;
  for (size_t i = 0; i < snapshots->taken.count; i++) {
    Variable *variable = snapshots->taken.items[i].variable;
    lock_take(&variable->lock);
    if (variable->version != snapshots->taken.items[i].version) {
      all_current = false;
      variable->is_volatile |= mark_volatile;
    }
    lock_release(&variable->lock);
  }
  return all_current;
}

bool variable_snapshots_have_settled(VariableSnapshots *snapshots) {
  bool any_settled = false;
  for (size_t i = 0; i < snapshots->postponed.count; i++) {
    VariableSnapshot *snapshot = &snapshots->postponed.items[i];
    Variable *variable = snapshot->variable;
    lock_take(&variable->lock);
    if (variable->value.buffer && variable->version == snapshot->version) {
      any_settled = true;
      variable->is_volatile = false;
    }
    snapshot->version = variable->version;
    lock_release(&variable->lock);
  }
  return any_settled;
}

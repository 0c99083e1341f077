// Running an optimiser's formulas on the tile evaluator, with its variables locked.
#include "ops/state/update_rule.h"

#include <inttypes.h>

#include "codegen/formula.h"
#include "codegen/tile_evaluator.h"
#include "ir/signature.h"
#include "ops/state/variable.h"

// Which input is which.
typedef struct Roles {
  ArgumentSpecs inputs;
  int variable_count;
  int gradient;
  int indices; // Negative in the dense forms.
} Roles;

typedef struct Step {
  int variable;
  void *plan;
} Step;

// The formulas work on whole variables, or in the sparse forms on one row at a time.
typedef struct Update {
  Roles roles;
  DType dtype;
  Shape row_shape;
  Step steps[UPDATE_MAX_STEPS];
  int step_count;
} Update;

static int find_input(ArgumentSpecs inputs, Text name) {
  for (size_t i = 0; i < inputs.count; i++) {
    if (text_is(name, inputs.items[i].name)) {
      return (int)i;
    }
  }
  return -1;
}

static Status find_roles(const OpRecord *record, Roles *roles) {
  const Signature *signature = NULL;
  TRY(record_signature(record, &signature));
  ArgumentSpecs inputs = signature->inputs;
  *roles = (Roles){.inputs = inputs,
                   .gradient = find_input(inputs, text_from("grad")),
                   .indices = find_input(inputs, text_from("indices"))};
  if (roles->gradient < 0) {
    roles->gradient = find_input(inputs, text_from("delta"));
  }
  while (inputs.items[roles->variable_count].is_reference ||
         inputs.items[roles->variable_count].dtype == DTYPE_RESOURCE) {
    roles->variable_count++;
  }
  return OK;
}

double update_scalar(const KernelCall *call, const char *name) {
  int index = find_input(((const Update *)call->state)->roles.inputs, text_from(name));
  return index < 0 ? 0 : tensor_get_real(call->inputs[index], 0);
}

Status update_infer(Inference *inference) {
  Roles roles;
  TRY(find_roles(inference->record, &roles));
  for (int i = roles.variable_count; i < inference->input_count; i++) {
    TRY(i == roles.gradient || i == roles.indices ? OK : infer_require_scalar(inference, i));
  }
  if (roles.indices >= 0) {
    TRY(infer_require_rank_at_least(inference, roles.gradient, 1));
    const Shape *gradient = infer_input(inference, roles.gradient);
    int64_t row_count = shape_has_rank(gradient) ? gradient->dims[0] : DIM_UNKNOWN;
    TRY(infer_require_shape(inference, roles.indices, &SHAPE(row_count)));
  }
  return inference->output_count > 0 ? infer_like_first_input(inference) : OK;
}

static bool is_an_array(const Roles *roles, int input) {
  return input < roles->variable_count || input == roles->gradient;
}

static Status prepare_step(KernelCall *call, const Update *update, const char *text, Step *step) {
  const Roles *roles = &update->roles;
  Text statement = text_from(text);
  step->variable = find_input(roles->inputs, text_trim(text_split(&statement, '=')));
  Formula formula = {.text = statement.data,
                     .operand_count = call->input_count,
                     .attrs = call->attrs,
                     .result_dtype = update->dtype};
  KernelProgram program;
  kernel_program_start(&program);
  const Shape *scalar = &SHAPE_SCALAR;
  const Shape *shapes[FORMULA_MAX_OPERANDS];
  // No formula reads the indices, so their dtype does not matter.
  for (int i = 0; i < call->input_count; i++) {
    formula.operand_names[i] = i == roles->gradient ? "grad" : roles->inputs.items[i].name;
    formula.operands[i] = kernel_add_input(&program, update->dtype, false);
    shapes[i] = is_an_array(roles, i) ? &update->row_shape : scalar;
  }
  NodeId result = 0;
  TRY(formula_build(&program, &formula, &result));
  kernel_add_output(&program, result, false);
  TRY(kernel_program_finish(&program));
  KernelCall inner = *call;
  inner.outputs = &(Tensor){.dtype = update->dtype, .shape = update->row_shape};
  inner.output_count = 1;
  TRY(tile_kernel_prepare(&inner, &program, shapes));
  step->plan = inner.state;
  call->scratch_size = MAX(call->scratch_size, inner.scratch_size);
  return OK;
}

Status update_prepare(KernelCall *call) {
  const UpdateRule *rule = call->record->variant;
  Update *update = kernel_new_state(call, Update);
  TRY(arena_status(call->arena));
  TRY(find_roles(call->record, &update->roles));
  const Tensor *gradient = call->inputs[update->roles.gradient];
  update->dtype = gradient->dtype;
  TRY(shape_append_range(&update->row_shape, &gradient->shape, update->roles.indices >= 0,
                         gradient->shape.rank));
  bool has_work = tensor_element_count(gradient) > 0;
  for (int i = 0; has_work && i < UPDATE_MAX_STEPS && rule->steps[i]; i++) {
    TRY(prepare_step(call, update, rule->steps[i], &update->steps[update->step_count++]));
  }
  return OK;
}

static Status check_shapes(const KernelCall *call, Variable *const *variables) {
  const Roles *roles = &((const Update *)call->state)->roles;
  const Shape *shape = &variables[0]->value.shape;
  for (int i = 1; i < UPDATE_MAX_VARIABLES; i++) {
    if (!shape_same(shape, &variables[i]->value.shape)) {
      return status_invalid("variable '%s' has shape %s, but '%s' has shape %s", variables[0]->name,
                            shape_describe(shape).text, variables[i]->name,
                            shape_describe(&variables[i]->value.shape).text);
    }
  }
  const Shape *gradient = &call->inputs[roles->gradient]->shape;
  Shape expected = *gradient;
  if (roles->indices >= 0) {
    expected.dims[0] = DIM_UNKNOWN;
  }
  if (!shape_compatible(shape, &expected)) {
    return status_invalid("variable '%s' has shape %s, but its gradient has shape %s",
                          variables[0]->name, shape_describe(shape).text,
                          shape_describe(gradient).text);
  }
  return OK;
}

static Status check_indices(const Tensor *indices, const Variable *variable) {
  for (size_t i = 0; i < tensor_element_count(indices); i++) {
    int64_t row = tensor_get_integer(indices, i);
    if (row < 0 || row >= variable->value.shape.dims[0]) {
      return status_invalid("index %" PRId64 " is outside variable '%s', whose shape is %s", row,
                            variable->name, shape_describe(&variable->value.shape).text);
    }
  }
  return OK;
}

// A row that is named twice is updated twice.
static Status update_rows(const KernelCall *call, Variable *const *variables,
                          const Tensor *indices) {
  const Update *update = call->state;
  const Roles *roles = &update->roles;
  Tensor rows[FORMULA_MAX_OPERANDS];
  const Tensor *inputs[FORMULA_MAX_OPERANDS];
  for (int i = 0; i < call->input_count; i++) {
    rows[i] = tensor_borrow(update->dtype, &update->row_shape, NULL);
    inputs[i] = is_an_array(roles, i) ? &rows[i] : call->inputs[i];
  }
  KernelCall inner = *call;
  inner.inputs = inputs;
  inner.output_count = 1;
  size_t row_size = (size_t)shape_element_count(&update->row_shape) * dtype_size(update->dtype);
  size_t count = indices ? tensor_element_count(indices) : 1;
  for (size_t position = 0; position < count; position++) {
    size_t row = indices ? (size_t)tensor_get_integer(indices, position) : 0;
    for (int i = 0; i < roles->variable_count; i++) {
      rows[i].data = (char *)variables[i]->value.data + row * row_size;
    }
    rows[roles->gradient].data = (char *)call->inputs[roles->gradient]->data + position * row_size;
    for (int i = 0; i < update->step_count; i++) {
      inner.state = update->steps[i].plan;
      inner.outputs = &rows[update->steps[i].variable];
      TRY(tile_kernel_run(&inner));
    }
  }
  return OK;
}

static Status update_locked(const KernelCall *call, Variable *const *variables) {
  const Update *update = call->state;
  const UpdateRule *rule = call->record->variant;
  const Tensor *indices = update->roles.indices >= 0 ? call->inputs[update->roles.indices] : NULL;
  TRY(rule->check ? rule->check(call) : OK);
  TRY(check_shapes(call, variables));
  TRY(indices ? check_indices(indices, variables[0]) : OK);
  return update->step_count > 0 ? update_rows(call, variables, indices) : OK;
}

// Locks the variables whose addresses are above `last_locked`, each once and the lowest first, so
// that two updates cannot wait for each other.
static Status lock_and_update(const KernelCall *call, Variable *const *variables,
                              uintptr_t last_locked) {
  const Update *update = call->state;
  Variable *next = NULL;
  for (int i = 0; i < UPDATE_MAX_VARIABLES; i++) {
    uintptr_t address = (uintptr_t)variables[i];
    if (address > last_locked && (!next || address < (uintptr_t)next)) {
      next = variables[i];
    }
  }
  if (!next) {
    return update_locked(call, variables);
  }
  TRY(variable_begin_update(next, update->dtype));
  Status status = lock_and_update(call, variables, (uintptr_t)next);
  variable_end_update(next);
  return status;
}

Status update_run(KernelCall *call) {
  const Update *update = call->state;
  Variable *variables[UPDATE_MAX_VARIABLES];
  // Places beyond the op's last variable repeat it.
  for (int i = 0; i < UPDATE_MAX_VARIABLES; i++) {
    int input = MIN(i, update->roles.variable_count - 1);
    TRY(variable_from_handle(call->inputs[input], &variables[i]));
    if (!update->roles.inputs.items[input].is_reference) {
      TRY(variable_require_value(variables[i], STATUS_INTERNAL));
    }
  }
  TRY(lock_and_update(call, variables, 0));
  return variable_forward_handle(call);
}

// The op that runs a generated kernel in place of several ops.
#include "ops/elementwise/fused.h"

#include "base/memory.h"
#include "codegen/tile_evaluator.h"
#include "ir/inference.h"
#include "ops/device/work.h"

static void fused_program_destroy(Object *object) {
  arena_free(&((FusedProgram *)object)->arena);
  memory_free(object);
}

static const ObjectClass fused_program_class = {"kernel program", fused_program_destroy};

FusedProgram *fused_program_new(void) {
  return object_new(FusedProgram, &fused_program_class);
}

bool fused_program_has_slices(const FusedProgram *fused) {
  for (int i = 0; i < fused->program.input_count; i++) {
    if (fused->slices[i]) {
      return true;
    }
  }
  return false;
}

FusedProgram *fused_program_in(Attrs attrs) {
  Object *object = attrs_get(attrs, "program")->object;
  return object && object->class == &fused_program_class ? (FusedProgram *)object : NULL;
}

static Status infer_part(const FixedSlice *fixed, const Shape *whole, Shape *part) {
  *part = *whole;
  if (fixed && shape_has_rank(whole)) {
    Slice slice;
    TRY(fixed_slice_resolve(fixed, whole, &slice));
    *part = slice.shape;
  }
  return OK;
}

static Status infer_fused(Inference *inference) {
  const FusedProgram *fused = fused_program_in(inference->attrs);
  const KernelProgram *program = fused ? &fused->program : NULL;
  if (!program || program->input_count != inference->input_count ||
      program->output_count != inference->output_count) {
    return status_invalid("the attribute 'program' does not fit the op");
  }
  Shape parts[KERNEL_MAX_INPUTS];
  const Shape *inputs[KERNEL_MAX_INPUTS];
  for (int i = 0; i < inference->input_count; i++) {
    TRY(infer_part(fused->slices[i], infer_input(inference, i), &parts[i]));
    inputs[i] = &parts[i];
  }
  Shape shapes[KERNEL_MAX_NODES];
  TRY(kernel_program_shapes(program, inputs, shapes));
  for (int i = 0; i < inference->output_count; i++) {
    Shape *output = infer_output(inference, i);
    *output = shapes[program->outputs[i]];
    if ((program->per_row_outputs >> i & 1) && output->rank > 0) {
      output->rank--;
    }
  }
  return OK;
}

static Status prepare_fused(KernelCall *call) {
  const FusedProgram *fused = fused_program_in(call->attrs);
  const Shape *inputs[KERNEL_MAX_INPUTS];
  const View *views[KERNEL_MAX_INPUTS] = {0};
  for (int i = 0; i < call->input_count; i++) {
    inputs[i] = &call->inputs[i]->shape;
    if (fused->slices[i]) {
      Slice *slice = arena_new(call->arena, Slice);
      TRY(arena_status(call->arena));
      TRY(fixed_slice_resolve(fused->slices[i], inputs[i], slice));
      inputs[i] = &slice->shape;
      views[i] = &slice->view;
    }
  }
  return fused_program_has_slices(fused)
             ? tile_kernel_prepare_views(call, &fused->program, inputs, views)
             : program_prepare(call, &fused->program, inputs);
}

static bool runs_on_device(const Op *op, const DeviceProperties *device) {
  const FusedProgram *fused = fused_program_in(op->attrs);
  return !fused_program_has_slices(fused) && device_runs_program(device, &fused->program);
}

static const OpRecord records[] = {
    {
        .name = "tenon.fused",
        .inputs = "inputs: Tin",
        .outputs = "outputs: Tout",
        .attributes = "Tin: list(type) >= 0; Tout: list(type) >= 1; program: object",
        .infer = infer_fused,
        .prepare = prepare_fused,
        .run = tile_kernel_run,
        .device = DEVICE_FORM(DRAWN_BY_WORK, .accepts = runs_on_device),
    },
};

REGISTER_OPS(records);

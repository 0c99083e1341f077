// Saying in words what Tenon's own ops hold: formulas and epilogues.
#include <string.h>

#include "codegen/kernel_description.h"
#include "ops/elementwise/fused.h"
#include "ops/epilogue.h"
#include "passes/module_passes.h"

static void describe_epilogue(const EpilogueSpec *spec, TextBuilder *text) {
  const Epilogue *epilogue = &spec->epilogue;
  bool clamps = isfinite(epilogue->lower) || isfinite(epilogue->upper);
  text_append_format(text, "%s%ssum%s%s%s", spec->finish_program ? "x0 = " : "",
                     clamps ? "clamp(" : "", epilogue->scale ? " * scale" : "",
                     epilogue->shift ? " + shift" : "", spec->has_residual ? " + residual" : "");
  if (clamps) {
    text_append_format(text, ", %g, %g)", epilogue->lower, epilogue->upper);
  }
  if (spec->finish_program) {
    text_append(text, text_from("; "));
    kernel_program_describe(&((const FusedProgram *)spec->finish_program)->program, text);
  }
}

static void describe_fused(const FusedProgram *fused, TextBuilder *text) {
  for (int i = 0; i < fused->program.input_count; i++) {
    if (fused->slices[i]) {
      text_append_format(text, "x%d = slice(x%d); ", i, i);
    }
  }
  kernel_program_describe(&fused->program, text);
}

void describe_op_object(const Op *op, const NamedAttr *attr, TextBuilder *description) {
  if ((op_is(op, "tenon.fused") || op_is(op, "tenon.update_variable")) &&
      strcmp(attr->name, "program") == 0) {
    describe_fused((const FusedProgram *)attr->value.object, description);
  } else if (strcmp(attr->name, "epilogue") == 0 && epilogue_spec_find(op->attrs)) {
    describe_epilogue(epilogue_spec_find(op->attrs), description);
  }
}

// The ops that draw classes with the probabilities that rows of logits give.
#include <math.h>

#include "kernels/vector_math.h"
#include "ops/random/source.h"

static Status infer_multinomial(Inference *inference) {
  TRY(random_source_infer(inference));
  Shape logits;
  TRY(infer_input_of_rank(inference, 0, 2, &logits));
  if (logits.dims[1] == 0) {
    return status_invalid("the logits must have at least one class");
  }
  int64_t sample_count = 0;
  TRY(infer_require_scalar(inference, 1));
  TRY(infer_input_as_size(inference, 1, &sample_count));
  *infer_output(inference, 0) = SHAPE(logits.dims[0], sample_count);
  return OK;
}

// The running sums of one row's weights. A logit that is not finite has no weight.
static void accumulate_weights(const Tensor *logits, size_t row, double *sums) {
  size_t class_count = (size_t)logits->shape.dims[1];
  double largest = -INFINITY;
  for (size_t i = 0; i < class_count; i++) {
    sums[i] = tensor_get_real(logits, row * class_count + i);
    largest = isfinite(sums[i]) ? MAX(largest, sums[i]) : largest;
  }
  for (size_t i = 0; i < class_count; i++) {
    sums[i] = isfinite(sums[i]) ? sums[i] - largest : -INFINITY;
  }
  vector_math_find(MATH_EXP, DTYPE_FLOAT64)(sums, sums, NULL, NULL, class_count);
  for (size_t i = 1; i < class_count; i++) {
    sums[i] += sums[i - 1];
  }
}

// Gives `count` if no sum is above `value`, as happens when no class has any weight.
static size_t first_above(const double *sums, size_t count, double value) {
  size_t low = 0;
  while (low < count) {
    size_t middle = low + (count - low) / 2;
    if (sums[middle] > value) {
      count = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

static Status sample_rows(KernelCall *call, Arena *arena) {
  const Tensor *logits = call->inputs[0];
  Tensor *output = &call->outputs[0];
  size_t row_count = (size_t)logits->shape.dims[0];
  size_t class_count = (size_t)logits->shape.dims[1];
  size_t sample_count = (size_t)output->shape.dims[1];
  double *sums = arena_new_array(arena, double, class_count);
  double *fractions = arena_new_array(arena, double, tensor_element_count(output));
  TRY(arena_status(arena));
  Draw draw = {.distribution = DISTRIBUTION_UNIFORM,
               .dtype = DTYPE_FLOAT64,
               .output = fractions,
               .count = tensor_element_count(output)};
  // Each fraction takes two words.
  size_t reserved = 2 * row_count * ROUND_UP(sample_count, PHILOX_BLOCK_WORDS);
  TRY(random_source_take(call, reserved * PHILOX_BLOCKS_PER_NUMBER, &draw.philox));
  draw_all(&draw);
  for (size_t row = 0; row < row_count; row++) {
    accumulate_weights(logits, row, sums);
    for (size_t i = row * sample_count; i < (row + 1) * sample_count; i++) {
      size_t chosen = first_above(sums, class_count, fractions[i] * sums[class_count - 1]);
      tensor_set_integer(output, i, (int64_t)chosen);
    }
  }
  return OK;
}

static Status run_multinomial(KernelCall *call) {
  return tensor_element_count(&call->outputs[0]) > 0 ? kernel_run_with_arena(call, sample_rows)
                                                     : OK;
}

static const OpRecord records[] = {
    {
        .name = "Multinomial",
        .inputs = "logits: T; num_samples: int32",
        .outputs = "output: output_dtype",
        .attributes = STREAM_ATTRIBUTES "T: {floats | integers}; output_dtype: {indices} = int64",
        .traits = OP_READS_STATE,
        .variant = &(const RandomOp){.source = SOURCE_STREAM},
        .infer = infer_multinomial,
        .prepare = random_stream_prepare,
        .run = run_multinomial,
    },
    {
        .name = "StatelessMultinomial",
        .inputs = "logits: T; num_samples: int32; seed: Tseed",
        .outputs = "output: output_dtype",
        .attributes = "T: {floats | integers}; " SEED_ATTRIBUTE "; output_dtype: {indices} = int64",
        .variant = &(const RandomOp){.source = SOURCE_SEED, .first_operand = 2},
        .infer = infer_multinomial,
        .run = run_multinomial,
    },
};

REGISTER_OPS(records);

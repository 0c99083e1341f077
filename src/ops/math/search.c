// Ops that find where values belong in a sorted sequence.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ir/inference.h"
#include "kernels/ordering.h"
#include "ops/widen.h"

static Status infer_bound(Inference *inference) {
  Shape sorted;
  Shape *output = infer_output(inference, 0);
  TRY(infer_input_of_rank(inference, 0, 2, &sorted));
  TRY(infer_input_of_rank(inference, 1, 2, output));
  if (dim_conflicts(sorted.dims[0], output->dims[0])) {
    return status_invalid("there are %" PRId64 " sorted rows, but %" PRId64 " rows of values",
                          sorted.dims[0], output->dims[0]);
  }
  return OK;
}

// `values` is seen as one row for each of those in `sorted`.
typedef struct Search {
  const Tensor *sorted;
  const Tensor *values;
  bool includes_equal;
  Tensor *positions;
} Search;

static void write_positions(Tensor *output, size_t first, const size_t *positions, size_t count) {
  if (output->dtype == DTYPE_INT64) {
    memcpy((int64_t *)output->data + first, positions, count * sizeof(int64_t));
    return;
  }
  for (size_t i = 0; i < count; i++) {
    ((int32_t *)output->data)[first + i] = (int32_t)positions[i];
  }
}

static void search_range(void *context, size_t begin, size_t end, int worker) {
  (void)worker;
  const Search *search = context;
  size_t row_length = tensor_element_count(search->values) / (size_t)search->sorted->shape.dims[0];
  SortedLine line = {.dtype = search->sorted->dtype,
                     .length = (size_t)search->sorted->shape.dims[1],
                     .counts_equal = search->includes_equal};
  size_t size = dtype_size(line.dtype);
  while (begin < end) {
    size_t row = begin / row_length;
    size_t count = MIN(MIN(end, (row + 1) * row_length) - begin, SEARCH_MAX_VALUES);
    size_t positions[SEARCH_MAX_VALUES];
    line.elements = (const char *)search->sorted->data + row * line.length * size;
    const char *values = (const char *)search->values->data + begin * size;
    SIMD_SELECT(ordering_kernels)->search(&line, values, count, positions);
    write_positions(search->positions, begin, positions, count);
    begin += count;
  }
}

static Status run_search(KernelCall *call, const Tensor *sorted, const Tensor *values,
                         bool includes_equal) {
  // About a nanosecond for each step of a search.
  double nanoseconds = log2(2 + (double)sorted->shape.dims[1]);
  Search search = {sorted, values, includes_equal, &call->outputs[0]};
  parallel_for_ranges(call->host->threads, tensor_element_count(values), nanoseconds, search_range,
                      &search);
  return OK;
}

static Status run_lower_bound(KernelCall *call) {
  return run_search(call, call->inputs[0], call->inputs[1], false);
}

static Status run_upper_bound(KernelCall *call) {
  return run_search(call, call->inputs[0], call->inputs[1], true);
}

static Status infer_bucketize(Inference *inference) {
  AttrList boundaries = attrs_get(inference->attrs, "boundaries")->list;
  for (size_t i = 1; i < boundaries.count; i++) {
    if (boundaries.items[i].real < boundaries.items[i - 1].real) {
      return status_invalid("the boundaries must be sorted, but %g follows %g",
                            boundaries.items[i].real, boundaries.items[i - 1].real);
    }
  }
  return infer_like_first_input(inference);
}

// The boundaries are floats, and so integers are compared with them as floats.
static void decompose_bucketize(Builder *builder, Op *op) {
  widen_op(builder, op, DTYPES_INDEX, DTYPE_FLOAT32);
}

static Status prepare_bucketize(KernelCall *call) {
  DType dtype = call->inputs[0]->dtype;
  TRY(require_widened_from(dtype, DTYPES_INDEX));
  AttrList boundaries = attrs_get(call->attrs, "boundaries")->list;
  Tensor *sorted = arena_new_tensor(call->arena, dtype, &SHAPE(1, (int64_t)boundaries.count));
  for (size_t i = 0; sorted && i < boundaries.count; i++) {
    tensor_set_real(sorted, i, (float)boundaries.items[i].real);
  }
  call->state = sorted;
  return arena_status(call->arena);
}

static Status run_bucketize(KernelCall *call) {
  return run_search(call, call->state, call->inputs[0], true);
}

#define BOUND_SIGNATURE                                                                            \
  .inputs = "sorted_inputs: T; values: T", .outputs = "output: out_type",                          \
  .attributes = "T: {reals | complexes, bool, string}; out_type: {indices} = int32",               \
  .infer = infer_bound

static const OpRecord records[] = {
    {.name = "LowerBound", BOUND_SIGNATURE, .run = run_lower_bound},
    {.name = "UpperBound", BOUND_SIGNATURE, .run = run_upper_bound},
    {
        .name = "Bucketize",
        .inputs = "input: T",
        .outputs = "output: int32",
        .attributes = "T: {indices, float32, float64}; boundaries: list(float)",
        .infer = infer_bucketize,
        .prepare = prepare_bucketize,
        .run = run_bucketize,
        .decompose = decompose_bucketize,
    },
};

REGISTER_OPS(records);

// Ops that find where values belong in a sorted sequence.
#include <inttypes.h>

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

static uint64_t key_at(const Tensor *tensor, size_t index, uint64_t nan_key) {
  uint64_t key = 0;
  const char *element = (const char *)tensor->data + index * dtype_size(tensor->dtype);
  ordering_keys(tensor->dtype, element, 1, 1, nan_key, &key);
  return key;
}

// How many elements of a row are below a value, or not above it. A comparison with NaN is false.
static size_t count_before(const Tensor *sorted, size_t row, const Tensor *values, size_t index,
                           bool includes_equal) {
  uint64_t nan_key = includes_equal ? KEY_LOWEST : KEY_HIGHEST;
  uint64_t value = key_at(values, index, ~nan_key);
  size_t length = (size_t)sorted->shape.dims[1];
  size_t low = 0;
  size_t high = length;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    uint64_t element = key_at(sorted, row * length + middle, nan_key);
    bool is_before = element < value || (includes_equal && element == value);
    low = is_before ? middle + 1 : low;
    high = is_before ? high : middle;
  }
  return low;
}

// `values` is seen as one row for each of those in `sorted`.
typedef struct Search {
  const Tensor *sorted;
  const Tensor *values;
  bool includes_equal;
  Tensor *positions;
} Search;

static void search_range(void *context, size_t begin, size_t end, int worker) {
  (void)worker;
  const Search *search = context;
  size_t row_length = tensor_element_count(search->values) / (size_t)search->sorted->shape.dims[0];
  for (size_t i = begin; i < end; i++) {
    size_t position =
        count_before(search->sorted, i / row_length, search->values, i, search->includes_equal);
    tensor_set_integer(search->positions, i, (int64_t)position);
  }
}

static Status run_search(KernelCall *call, const Tensor *sorted, const Tensor *values,
                         bool includes_equal) {
  // A search among a hundred elements.
  const double nanoseconds = 40;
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
  .attributes = "T: {reals}; out_type: {indices} = int32", .infer = infer_bound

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

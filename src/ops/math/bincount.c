// Ops that count how often values fall into bins.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ir/inference.h"
#include "ops/math/accumulate.h"

// The last two operands of every form are the number of bins and the weights. With a `batch` of
// rank 1, the result has a row for each of its items.
static Status infer_bins(Inference *inference, int values_index, const Shape *batch) {
  const Shape *values = infer_input(inference, values_index);
  const Shape *weights = infer_input(inference, inference->input_count - 1);
  if (shape_element_count(weights) > 0 && !shape_compatible(values, weights)) {
    return status_invalid("the weights must be empty or of shape %s, not %s",
                          shape_describe(values).text, shape_describe(weights).text);
  }
  int64_t size = DIM_UNKNOWN;
  TRY(infer_input_as_size(inference, inference->input_count - 2, &size));
  *infer_output(inference, 0) = *batch;
  return shape_has_rank(batch) ? shape_append(infer_output(inference, 0), size) : OK;
}

static Status infer_bincount(Inference *inference) {
  return infer_bins(inference, 0, &SHAPE_SCALAR);
}

static Status infer_dense_bincount(Inference *inference) {
  Shape batch = *infer_input(inference, 0);
  if (batch.rank > 2) {
    return status_invalid("the input must have rank 2 at most, but has shape %s",
                          shape_describe(&batch).text);
  }
  batch.rank -= batch.rank > 0;
  return infer_bins(inference, 0, &batch);
}

static Status infer_sparse_bincount(Inference *inference) {
  Shape indices;
  Shape values;
  Shape dims;
  TRY(infer_input_of_rank(inference, 0, 2, &indices));
  TRY(infer_input_of_rank(inference, 1, 1, &values));
  TRY(infer_input_of_rank(inference, 2, 1, &dims));
  if (dims.dims[0] == 0 || !shape_compatible(&indices, &SHAPE(values.dims[0], dims.dims[0]))) {
    return status_invalid("indices %s, values %s and a dense shape %s are not a sparse tensor",
                          shape_describe(&indices).text, shape_describe(&values).text,
                          shape_describe(&dims).text);
  }
  Shape batch;
  TRY(infer_input_as_shape(inference, 2, 0, &batch));
  batch.rank = shape_has_rank(&batch) ? batch.rank > 1 : RANK_UNKNOWN;
  return infer_bins(inference, 1, &batch);
}

static Status infer_ragged_bincount(Inference *inference) {
  int64_t splits = shape_element_count(infer_input(inference, 0));
  if (splits == 0) {
    return status_invalid("the splits must not be empty");
  }
  return infer_bins(inference, 1, &SHAPE(dim_is_known(splits) ? splits - 1 : DIM_UNKNOWN));
}

// Adds the weights from `first` on, or ones if there are none, to the elements of output 0 that
// `targets` name.
static void add_to_bins(KernelCall *call, const int64_t *targets, size_t count,
                        const Tensor *weights, size_t first) {
  Tensor *bins = &call->outputs[0];
  max_align_t one;
  Tensor source = tensor_borrow(bins->dtype, &SHAPE_SCALAR, &one);
  tensor_set_real(&source, 0, 1);
  bool is_binary = attrs_get(call->attrs, "binary_output")->boolean;
  if (!is_binary && weights && tensor_element_count(weights) > 0) {
    source.shape = SHAPE((int64_t)count);
    source.data = (char *)weights->data + first * dtype_size(bins->dtype);
  }
  Accumulation accumulation = {.combine = is_binary ? NULL : combine_find(COMBINE_ADD, bins->dtype),
                               .target = bins,
                               .source = &source,
                               .width = 1,
                               .step_count = count,
                               .targets = targets};
  accumulate(&accumulation, call->host->threads);
}

// Values past the last bin are left out.
static ALWAYS_INLINE Status find_bins(const void *values, bool is_int32, size_t first, size_t count,
                                      int64_t size, int64_t *targets) {
#pragma GCC unroll 4
  for (size_t i = first; i < first + count; i++) {
    int64_t value = is_int32 ? ((const int32_t *)values)[i] : ((const int64_t *)values)[i];
    if (UNLIKELY(value < 0)) {
      return status_invalid("value %zu is %" PRId64 ", and must not be negative", i, value);
    }
    *targets++ = value < size ? value : -1;
  }
  return OK;
}

// `rows` has the row of the result for each value.
static Status count_values(KernelCall *call, const Tensor *values, const int64_t *rows) {
  const Shape *bins = &call->outputs[0].shape;
  int64_t size = bins->dims[bins->rank - 1];
  size_t total = tensor_element_count(values);
  int64_t targets[1024]; // These stay in the L1 cache.
  for (size_t first = 0; first < total; first += COUNT_OF(targets)) {
    size_t count = MIN(COUNT_OF(targets), total - first);
    TRY(values->dtype == DTYPE_INT32 ? find_bins(values->data, true, first, count, size, targets)
                                     : find_bins(values->data, false, first, count, size, targets));
    for (size_t i = 0; bins->rank > 1 && i < count; i++) {
      targets[i] += targets[i] < 0 ? 0 : rows[first + i] * size;
    }
    add_to_bins(call, targets, count, call->inputs[call->input_count - 1], first);
  }
  return OK;
}

static Status count_dense(KernelCall *call, Arena *arena) {
  const Tensor *values = call->inputs[0];
  size_t count = call->outputs[0].shape.rank > 1 ? tensor_element_count(values) : 0;
  int64_t *rows = arena_new_array(arena, int64_t, count);
  TRY(arena_status(arena));
  for (size_t i = 0; i < count; i++) {
    rows[i] = (int64_t)i / values->shape.dims[1];
  }
  return count_values(call, values, rows);
}

static Status count_sparse(KernelCall *call, Arena *arena) {
  const int64_t *indices = call->inputs[0]->data;
  const int64_t *dims = call->inputs[2]->data;
  size_t rank = tensor_element_count(call->inputs[2]);
  size_t count = tensor_element_count(call->inputs[1]);
  int64_t *rows = arena_new_array(arena, int64_t, count);
  TRY(arena_status(arena));
  for (size_t i = 0; i < count * rank; i++) {
    if (indices[i] < 0 || indices[i] >= dims[i % rank]) {
      return status_invalid("index %" PRId64 " of value %zu is not in [0, %" PRId64 ")", indices[i],
                            i / rank, dims[i % rank]);
    }
    rows[i / rank] = indices[i - i % rank];
  }
  return count_values(call, call->inputs[1], rows);
}

static Status count_ragged(KernelCall *call, Arena *arena) {
  const int64_t *splits = call->inputs[0]->data;
  int64_t row_count = call->outputs[0].shape.dims[0];
  int64_t count = (int64_t)tensor_element_count(call->inputs[1]);
  if (splits[0] != 0 || splits[row_count] != count) {
    return status_invalid("the splits must run from 0 to the number of values, %" PRId64, count);
  }
  int64_t *rows = arena_new_array(arena, int64_t, count);
  TRY(arena_status(arena));
  int64_t row = 0;
  for (int64_t i = 0; i < count; i++) {
    while (i >= splits[row + 1]) {
      row++;
    }
    rows[i] = row;
  }
  return count_values(call, call->inputs[1], rows);
}

static Status infer_histogram(Inference *inference) {
  if (!shape_compatible(infer_input(inference, 1), &SHAPE(2))) {
    return status_invalid("value_range must hold two numbers, but has shape %s",
                          shape_describe(infer_input(inference, 1)).text);
  }
  int64_t size = DIM_UNKNOWN;
  TRY(infer_input_as_size(inference, 2, &size));
  *infer_output(inference, 0) = SHAPE(size);
  return size == 0 ? status_invalid("there must be at least one bin") : OK;
}

// Values outside the range count towards the first or the last bin.
static Status count_histogram(KernelCall *call, Arena *arena) {
  double size = (double)call->outputs[0].shape.dims[0];
  double low = tensor_get_real(call->inputs[1], 0);
  double high = tensor_get_real(call->inputs[1], 1);
  if (!(low < high)) {
    return status_invalid("value_range must rise, but is [%g, %g]", low, high);
  }
  double step = high / size - low / size;
  size_t count = tensor_element_count(call->inputs[0]);
  int64_t *targets = arena_new_array(arena, int64_t, count);
  TRY(arena_status(arena));
  for (size_t i = 0; i < count; i++) {
    double value = tensor_get_real(call->inputs[0], i);
    if (isnan(value)) {
      return status_invalid("value %zu is NaN", i);
    }
    double position = (value - low) / step;
    targets[i] = position > 0 ? (int64_t)MIN(position, size - 1) : 0;
  }
  add_to_bins(call, targets, count, NULL, 0);
  return OK;
}

typedef struct Counter {
  Status (*count)(KernelCall *call, Arena *arena);
} Counter;

static Status run_counter(KernelCall *call) {
  memset(call->outputs[0].data, 0, tensor_byte_size(&call->outputs[0]));
  return kernel_run_with_arena(call, ((const Counter *)call->record->variant)->count);
}

#define COUNTS_WITH(function) .variant = &(const Counter){function}, .run = run_counter
#define BATCHED_SIGNATURE                                                                          \
  .outputs = "output: T", .attributes = "Tidx: {indices}; T: {numbers}; binary_output: bool = "    \
                                        "false"

static const OpRecord records[] = {
    {
        .name = "Bincount",
        .inputs = "arr: int32; size: int32; weights: T",
        .outputs = "bins: T",
        .attributes = "T: {numbers}",
        .infer = infer_bincount,
        COUNTS_WITH(count_dense),
    },
    {
        .name = "DenseBincount",
        .inputs = "input: Tidx; size: Tidx; weights: T",
        BATCHED_SIGNATURE,
        .infer = infer_dense_bincount,
        COUNTS_WITH(count_dense),
    },
    {
        .name = "SparseBincount",
        .inputs = "indices: int64; values: Tidx; dense_shape: int64; size: Tidx; weights: T",
        BATCHED_SIGNATURE,
        .infer = infer_sparse_bincount,
        COUNTS_WITH(count_sparse),
    },
    {
        .name = "RaggedBincount",
        .inputs = "splits: int64; values: Tidx; size: Tidx; weights: T",
        BATCHED_SIGNATURE,
        .infer = infer_ragged_bincount,
        COUNTS_WITH(count_ragged),
    },
    {
        .name = "HistogramFixedWidth",
        .inputs = "values: T; value_range: T; nbins: int32",
        .outputs = "out: dtype",
        .attributes = "T: {reals}; dtype: {indices} = int32",
        .infer = infer_histogram,
        COUNTS_WITH(count_histogram),
    },
};

REGISTER_OPS(records);

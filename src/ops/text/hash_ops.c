// Ops that hash strings to buckets, and rows to fingerprints.
#include <string.h>

#include "ir/inference.h"
#include "ir/kernel.h"
#include "ops/axis.h"
#include "ops/text/hash.h"

typedef struct Divisor {
  uint64_t count;
  uint64_t reciprocal; // Of the count, in units of 2^-64.
} Divisor;

typedef struct Buckets {
  uint64_t key[2];
  size_t period;
  Divisor divisors[]; // One for all elements, or one for each column.
} Buckets;

static Status infer_column_buckets(Inference *inference) {
  AttrList counts = attrs_get(inference->attrs, "num_buckets")->list;
  for (size_t i = 0; i < counts.count; i++) {
    if (counts.items[i].integer < 1) {
      return status_invalid("column %zu has no buckets", i);
    }
  }
  TRY(infer_require_shape(inference, 0, &SHAPE(DIM_UNKNOWN, (int64_t)counts.count)));
  return infer_like_first_input(inference);
}

static Status infer_strong_buckets(Inference *inference) {
  size_t count = attrs_get(inference->attrs, "key")->list.count;
  if (count != 2) {
    return status_invalid("the key must have 2 elements, not %zu", count);
  }
  return infer_like_first_input(inference);
}

static Status prepare_buckets(KernelCall *call) {
  AttrList counts = attr_items(attrs_get(call->attrs, "num_buckets"));
  Buckets *buckets =
      arena_allocate(call->arena, 1, sizeof *buckets + counts.count * sizeof(Divisor));
  if (!buckets) {
    return status_out_of_memory();
  }
  buckets->period = counts.count;
  for (size_t i = 0; i < counts.count; i++) {
    uint64_t count = (uint64_t)counts.items[i].integer;
    buckets->divisors[i] = (Divisor){count, UINT64_MAX / count};
  }
  call->state = buckets;
  return OK;
}

static Status prepare_strong_buckets(KernelCall *call) {
  TRY(prepare_buckets(call));
  Buckets *buckets = call->state;
  for (size_t i = 0; i < COUNT_OF(buckets->key); i++) {
    buckets->key[i] = (uint64_t)attrs_get(call->attrs, "key")->list.items[i].integer;
  }
  return OK;
}

// Quicker than a division. The quotient that the reciprocal gives is too small by one at most.
static uint64_t bucket_of(Divisor divisor, uint64_t hash) {
  uint64_t quotient = (uint64_t)((__uint128_t)hash * divisor.reciprocal >> 64);
  uint64_t rest = hash - quotient * divisor.count;
  return MIN(rest, rest - divisor.count);
}

static void choose_buckets(const Buckets *buckets, uint64_t *restrict hashes, size_t begin,
                           size_t end) {
  if (buckets->period == 1) {
    for (size_t i = begin; i < end; i++) {
      hashes[i] = bucket_of(buckets->divisors[0], hashes[i]);
    }
    return;
  }
  for (size_t i = begin, column = begin % buckets->period; i < end; i++) {
    hashes[i] = bucket_of(buckets->divisors[column], hashes[i]);
    column = column + 1 < buckets->period ? column + 1 : 0;
  }
}

typedef enum Method { MURMUR, FINGERPRINT, KEYED } Method;

typedef struct Hashing {
  const KernelCall *call;
  Method method;
} Hashing;

static void hash_range(void *context, size_t begin, size_t end, int worker) {
  (void)worker;
  const Hashing hashing = *(const Hashing *)context;
  const Buckets *buckets = hashing.call->state;
  const String *strings = hashing.call->inputs[0]->data;
  uint64_t *output = hashing.call->outputs[0].data;
  if (hashing.method == FINGERPRINT) {
    hash_fingerprints(strings + begin, end - begin, output + begin);
  }
  for (size_t i = begin; i < end && hashing.method != FINGERPRINT; i++) {
    Text text = string_text(&strings[i]);
    output[i] = hashing.method == KEYED ? hash_sip(buckets->key, text) : hash_murmur(text);
  }
  choose_buckets(buckets, output, begin, end);
}

static Status fill_buckets(KernelCall *call, Method method) {
  // The fingerprint of a short word.
  const double nanoseconds = 3;
  parallel_for_ranges(call->host->threads, tensor_element_count(call->inputs[0]), nanoseconds,
                      hash_range, &(Hashing){call, method});
  return OK;
}

static Status run_buckets(KernelCall *call) {
  return fill_buckets(call, MURMUR);
}

static Status run_fast_buckets(KernelCall *call) {
  return fill_buckets(call, FINGERPRINT);
}

static Status run_strong_buckets(KernelCall *call) {
  return fill_buckets(call, KEYED);
}

static Status infer_fingerprint(Inference *inference) {
  TRY(infer_require_rank_at_least(inference, 0, 1));
  TRY(infer_require_scalar(inference, 1));
  const Tensor *method = infer_input_value(inference, 1);
  if (method && !text_is(tensor_get_text(method, 0), "farmhash64")) {
    return status_invalid("the method must be 'farmhash64', not '%.*s'",
                          TEXT_ARGUMENTS(tensor_get_text(method, 0)));
  }
  const Shape *data = infer_input(inference, 0);
  *infer_output(inference, 0) =
      SHAPE(shape_has_rank(data) ? data->dims[0] : DIM_UNKNOWN, sizeof(uint64_t));
  return OK;
}

static Status prepare_fingerprint(KernelCall *call) {
  if (call->inputs[0]->dtype == DTYPE_STRING) {
    call->scratch_size = tensor_row_width(call->inputs[0]) * sizeof(uint64_t);
  }
  return OK;
}

static uint64_t fingerprint_row(const KernelCall *call, size_t row) {
  const Tensor *data = call->inputs[0];
  size_t width = tensor_row_width(data);
  if (data->dtype != DTYPE_STRING) {
    size_t size = width * dtype_size(data->dtype);
    return hash_fingerprint((Text){(const char *)data->data + row * size, size});
  }
  uint64_t *parts = call->scratch;
  for (size_t i = 0; i < width; i++) {
    parts[i] = hash_fingerprint(tensor_get_text(data, row * width + i));
  }
  return width == 1 ? parts[0] : hash_fingerprint((Text){call->scratch, width * sizeof *parts});
}

static Status run_fingerprint(KernelCall *call) {
  for (size_t row = 0; row < (size_t)call->inputs[0]->shape.dims[0]; row++) {
    uint64_t fingerprint = fingerprint_row(call, row);
    memcpy((char *)call->outputs[0].data + row * sizeof fingerprint, &fingerprint,
           sizeof fingerprint);
  }
  return OK;
}

static const OpRecord records[] = {
    {
        .name = "StringToHashBucket",
        .inputs = "string_tensor: string",
        .outputs = "output: int64",
        .attributes = "num_buckets: int >= 1",
        .infer = infer_like_first_input,
        .prepare = prepare_buckets,
        .run = run_buckets,
    },
    {
        .name = "StringToHashBucketFast",
        .inputs = "input: string",
        .outputs = "output: int64",
        .attributes = "num_buckets: int >= 1",
        .infer = infer_like_first_input,
        .prepare = prepare_buckets,
        .run = run_fast_buckets,
    },
    {
        // The same for a matrix, with a number of buckets for each column.
        .name = "tenon.hash_columns",
        .inputs = "input: string",
        .outputs = "output: int64",
        .attributes = "num_buckets: list(int)",
        .infer = infer_column_buckets,
        .prepare = prepare_buckets,
        .run = run_fast_buckets,
    },
    {
        .name = "StringToHashBucketStrong",
        .inputs = "input: string",
        .outputs = "output: int64",
        .attributes = "num_buckets: int >= 1; key: list(int)",
        .infer = infer_strong_buckets,
        .prepare = prepare_strong_buckets,
        .run = run_strong_buckets,
    },
    {
        .name = "Fingerprint",
        .inputs = "data: T; method: string",
        .outputs = "fingerprint: uint8",
        .attributes = "T: {numbers, quantized, bool, string}",
        .infer = infer_fingerprint,
        .prepare = prepare_fingerprint,
        .run = run_fingerprint,
    },
};

REGISTER_OPS(records);

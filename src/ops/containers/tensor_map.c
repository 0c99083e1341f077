// The variant that maps tensors to tensors. Maps are small, so they are searched from end to end.
#include "base/memory.h"
#include "ir/inference.h"
#include "ops/containers/sequence.h"
#include "ops/containers/variant.h"

// Keys and values alternate in one sequence, whose dtype is not used.
typedef struct TensorMap {
  Object object;
  Sequence entries;
} TensorMap;

static const VariantClass tensor_map_class;

static void tensor_map_destroy(Object *object) {
  sequence_free(&((TensorMap *)object)->entries);
  memory_free(object);
}

// `source` may be NULL. After a failure, `*copy` is NULL or still to be released.
static Status tensor_map_copy(const TensorMap *source, Object **copy) {
  TensorMap *map = object_new(TensorMap, &tensor_map_class.base);
  *copy = (Object *)map;
  if (!map) {
    return status_out_of_memory();
  }
  return source ? sequence_copy(&source->entries, &map->entries) : OK;
}

// The entry's key, which its value follows; or NULL.
static Tensor *find_entry(const TensorMap *map, const Tensor *key) {
  for (size_t i = 0; i < map->entries.count; i += 2) {
    if (tensor_identical(&map->entries.items[i], key)) {
      return &map->entries.items[i];
    }
  }
  return NULL;
}

static Status put(TensorMap *map, const Tensor *key, const Tensor *value) {
  Tensor *entry = find_entry(map, key);
  if (!entry) {
    TRY(sequence_resize(&map->entries, (int64_t)map->entries.count + 2));
    entry = &map->entries.items[map->entries.count - 2];
    TRY(tensor_keep(key, &entry[0]));
  }
  tensor_release(&entry[1]);
  return tensor_keep(value, &entry[1]);
}

static Status tensor_map_zeros_like(const KernelHost *host, const Object *object, Object **zeros) {
  (void)host;
  (void)object;
  return tensor_map_copy(NULL, zeros);
}

static Status tensor_map_add(const KernelHost *host, const Object *a, const Object *b,
                             Object **sum) {
  TRY(tensor_map_copy((const TensorMap *)a, sum));
  const Sequence *added = &((const TensorMap *)b)->entries;
  for (size_t i = 0; i < added->count; i += 2) {
    const Tensor *entry = find_entry((const TensorMap *)a, &added->items[i]);
    Tensor total = {0};
    Status status = entry ? tensor_add(host, &entry[1], &added->items[i + 1], &total) : OK;
    if (!failed(status)) {
      status = put((TensorMap *)*sum, &added->items[i], entry ? &total : &added->items[i + 1]);
    }
    tensor_release(&total);
    TRY(status);
  }
  return OK;
}

static const VariantClass tensor_map_class = {
    {"tensor map", tensor_map_destroy}, tensor_map_zeros_like, tensor_map_add};

static Status read_map(const KernelCall *call, TensorMap **map) {
  return tensor_get_object(call->inputs[0], &tensor_map_class.base, map);
}

// Makes output 0 a map that the caller may change: like input 0, or empty if there is no input.
static Status change_map(KernelCall *call, TensorMap **map) {
  *map = NULL;
  if (call->input_count > 0) {
    TRY(read_map(call, map));
    if (variant_take_exclusive(call)) {
      return OK;
    }
  }
  TRY(kernel_allocate_output(call, 0, &SHAPE_SCALAR));
  Object **copy = call->outputs[0].data;
  TRY(tensor_map_copy(*map, copy));
  *map = (TensorMap *)*copy;
  return OK;
}

static Status run_empty(KernelCall *call) {
  TensorMap *map = NULL;
  return change_map(call, &map);
}

static Status run_size(KernelCall *call) {
  TensorMap *map = NULL;
  TRY(read_map(call, &map));
  tensor_set_integer(call->outputs, 0, (int64_t)map->entries.count / 2);
  return OK;
}

static Status run_has_key(KernelCall *call) {
  TensorMap *map = NULL;
  TRY(read_map(call, &map));
  tensor_set_integer(call->outputs, 0, find_entry(map, call->inputs[1]) != NULL);
  return OK;
}

static Status run_insert(KernelCall *call) {
  TensorMap *map = NULL;
  TRY(change_map(call, &map));
  return put(map, call->inputs[1], call->inputs[2]);
}

static Status refuse_key(void) {
  return status_invalid("the key is not in the map");
}

static Status run_lookup(KernelCall *call) {
  TensorMap *map = NULL;
  TRY(read_map(call, &map));
  const Tensor *entry = find_entry(map, call->inputs[1]);
  return entry ? kernel_forward_output(call, 0, &entry[1]) : refuse_key();
}

static Status run_erase(KernelCall *call) {
  TensorMap *map = NULL;
  TRY(change_map(call, &map));
  Tensor *entry = find_entry(map, call->inputs[1]);
  if (!entry) {
    return refuse_key();
  }
  tensors_release(entry, 2);
  map->entries.count -= 2;
  entry[0] = map->entries.items[map->entries.count];
  entry[1] = map->entries.items[map->entries.count + 1];
  return OK;
}

#define KEYS_AND_VALUES .attributes = "key_dtype: type; value_dtype: type"

static const OpRecord records[] = {
    {
        .name = "EmptyTensorMap",
        .outputs = "handle: variant",
        .traits = OP_MAKES_RESULTS,
        .infer = infer_scalars,
        .run = run_empty,
    },
    {
        .name = "TensorMapSize",
        .inputs = "input_handle: variant",
        .outputs = "size: int32",
        .infer = infer_scalars,
        .run = run_size,
    },
    {
        .name = "TensorMapHasKey",
        .inputs = "input_handle: variant; key: key_dtype",
        .outputs = "has_key: bool",
        .attributes = "key_dtype: type",
        .infer = infer_scalars,
        .run = run_has_key,
    },
    {
        .name = "TensorMapInsert",
        .inputs = "input_handle: variant; key: key_dtype; value: value_dtype",
        .outputs = "output_handle: variant",
        KEYS_AND_VALUES,
        .traits = OP_MAKES_RESULTS,
        .infer = infer_scalars,
        .run = run_insert,
    },
    {
        .name = "TensorMapLookup",
        .inputs = "input_handle: variant; key: key_dtype",
        .outputs = "value: value_dtype",
        KEYS_AND_VALUES,
        .traits = OP_MAKES_RESULTS,
        .run = run_lookup,
    },
    {
        .name = "TensorMapErase",
        .inputs = "input_handle: variant; key: key_dtype",
        .outputs = "output_handle: variant",
        KEYS_AND_VALUES,
        .traits = OP_MAKES_RESULTS,
        .infer = infer_scalars,
        .run = run_erase,
    },
};

REGISTER_OPS(records);

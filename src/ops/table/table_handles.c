// Ops that make lookup tables, or find them by name.
#include <inttypes.h>

#include "ir/inference.h"
#include "ops/state/resources.h"
#include "ops/table/table.h"

static const TableKind static_table = TABLE_STATIC;
static const TableKind table_of_scalars = TABLE_OF_SCALARS;
static const TableKind table_of_vectors = TABLE_OF_VECTORS;
static const TableKind dense_table = TABLE_DENSE;

static TableKind kind_of(const OpRecord *record) {
  return *(const TableKind *)record->variant;
}

static Shape value_shape_of(const OpRecord *record, Attrs attrs) {
  bool has_shape = kind_of(record) == TABLE_OF_VECTORS || kind_of(record) == TABLE_DENSE;
  return has_shape ? *attrs_get(attrs, "value_shape")->shape : SHAPE_SCALAR;
}

static Status check_dense(Inference *inference) {
  int64_t buckets = attrs_get(inference->attrs, "initial_num_buckets")->integer;
  double load = attrs_get(inference->attrs, "max_load_factor")->real;
  if (buckets < 4 || (buckets & (buckets - 1)) != 0) {
    return status_invalid("initial_num_buckets is %" PRId64 ", and must be a power of 2 from 4 up",
                          buckets);
  }
  if (!(load > 0 && load < 1)) {
    return status_invalid("max_load_factor is %g, and must be between 0 and 1", load);
  }
  if (infer_input(inference, 0)->rank > 1) {
    return status_invalid("the empty key must be a scalar or a vector");
  }
  return infer_require_shape(inference, inference->input_count - 1, infer_input(inference, 0));
}

// The handle's contents describe one value, and the contents of those one key.
static Status infer_handle(Inference *inference) {
  TableKind kind = kind_of(inference->record);
  Shape value_shape = value_shape_of(inference->record, inference->attrs);
  if (!shape_is_known(&value_shape) || value_shape.rank > 1 ||
      (kind == TABLE_OF_VECTORS && value_shape.rank == 0)) {
    return status_invalid("this table cannot hold values of shape %s",
                          shape_describe(&value_shape).text);
  }
  if (kind == TABLE_DENSE) {
    TRY(check_dense(inference));
  }
  Fact *facts = arena_new_array(inference->arena, Fact, 2);
  if (!facts) {
    return status_out_of_memory();
  }
  facts[0] = fact_of_type(attrs_get(inference->attrs, "value_dtype")->dtype, &value_shape);
  facts[1] = fact_of_type(attrs_get(inference->attrs, "key_dtype")->dtype,
                          kind == TABLE_DENSE ? infer_input(inference, 0) : &SHAPE_SCALAR);
  facts[0].contents = &facts[1];
  inference->outputs[0].shape = SHAPE_SCALAR;
  inference->outputs[0].contents = facts;
  return OK;
}

static Status set_up_dense(const KernelCall *call, Table *table) {
  table->bucket_count = attrs_get(call->attrs, "initial_num_buckets")->integer;
  table->max_load_factor = attrs_get(call->attrs, "max_load_factor")->real;
  // The oldest form of the op has no deleted key.
  if (call->input_count > 1 && tensor_identical(call->inputs[0], call->inputs[1])) {
    return status_invalid("the empty key and the deleted key must differ");
  }
  TRY(tensor_copy(call->inputs[0], &table->empty_key));
  return tensor_copy(call->inputs[call->input_count - 1], &table->deleted_key);
}

// An empty table as the op describes it, which the arena holds.
static Status make_table(const KernelCall *call, Arena *arena, Table **made) {
  Table *table = object_new(Table, &table_class);
  if (!table) {
    return status_out_of_memory();
  }
  *made = table;
  pthread_rwlock_init(&table->lock, NULL);
  table->kind = kind_of(call->record);
  table->key_shape = table->kind == TABLE_DENSE ? call->inputs[0]->shape : SHAPE_SCALAR;
  table->value_shape = value_shape_of(call->record, call->attrs);
  TRY(arena_adopt_object(arena, &table->object));
  TRY(shape_check_size(&table->value_shape));
  table->entries = hash_table_empty(attrs_get(call->attrs, "key_dtype")->dtype,
                                    (size_t)shape_element_count(&table->key_shape),
                                    attrs_get(call->attrs, "value_dtype")->dtype,
                                    (size_t)shape_element_count(&table->value_shape));
  return table->kind == TABLE_DENSE ? set_up_dense(call, table) : OK;
}

static Status adopt_candidate(Resources *resources, const char *name, Attrs attrs, Object **made) {
  (void)resources;
  (void)name;
  *made = object_retain(attrs_get(attrs, "candidate")->object);
  return OK;
}

// The table of the op's name. The first op to use that name decides what kind of table it is.
static Status find_table(const KernelCall *call, Arena *arena, Object **found) {
  Table *candidate = NULL;
  TRY(make_table(call, arena, &candidate));
  Attrs naming = ATTRS({"container", *attrs_get(call->attrs, "container")},
                       {"shared_name", *attrs_get(call->attrs, "shared_name")},
                       {"candidate", attr_object(&candidate->object)});
  TRY(resources_find(call->host->resources, &table_class, adopt_candidate, naming, call->node_name,
                     found));
  const Table *table = (const Table *)*found;
  if (!shape_same(&table->key_shape, &candidate->key_shape) ||
      !shape_same(&table->value_shape, &candidate->value_shape)) {
    return status_invalid("a table of this name exists, with keys or values of another shape");
  }
  return table_check_dtypes(table, candidate->entries.keys.dtype, candidate->entries.values.dtype);
}

static Status prepare_named(KernelCall *call) {
  Object *table = NULL;
  TRY(find_table(call, call->arena, &table));
  return resource_prepare_handle(call, table);
}

static Status give_handle(KernelCall *call, Object *table) {
  tensor_release(call->outputs);
  return tensor_from_object(DTYPE_RESOURCE, table, call->outputs);
}

static Status give_named(KernelCall *call, Arena *arena) {
  Object *table = NULL;
  TRY(find_table(call, arena, &table));
  return give_handle(call, table);
}

// A dense table cannot be prepared, since it is made from the values of its inputs.
static Status run_named_dense(KernelCall *call) {
  return kernel_run_with_arena(call, give_named);
}

static Status give_anonymous(KernelCall *call, Arena *arena) {
  Table *table = NULL;
  TRY(make_table(call, arena, &table));
  return give_handle(call, &table->object);
}

static Status run_anonymous(KernelCall *call) {
  return kernel_run_with_arena(call, give_anonymous);
}

#define DTYPES                                                                                     \
  "key_dtype: {indices, string | floats, complexes, bool};"                                        \
  "value_dtype: {float32, float64, indices, bool, string, variant | complexes}"
#define NAMES                                                                                      \
  "container: string = ''; shared_name: string = ''; use_node_name_sharing: bool = false;"
#define VALUE_SHAPE "; value_shape: shape = []"
#define BUCKETS "; initial_num_buckets: int = 131072; max_load_factor: float = 0.8"
#define RESERVED_KEYS "empty_key: key_dtype; deleted_key: key_dtype"
#define HANDLE "table_handle: resource"
#define REFERENCE "table_handle: Ref(string)"

#define NAMED(kind)                                                                                \
  .traits = OP_READS_STATE | OP_MAKES_RESULTS, .variant = &(kind), .infer = infer_handle,          \
  .prepare = prepare_named, .run = resource_run_handle
#define NAMED_DENSE                                                                                \
  .attributes = NAMES DTYPES VALUE_SHAPE BUCKETS, .traits = OP_READS_STATE | OP_MAKES_RESULTS,     \
  .variant = &dense_table, .infer = infer_handle, .run = run_named_dense
// Each run makes a new table, so such an op counts as a write and is never repeated.
#define ANONYMOUS(kind)                                                                            \
  .outputs = HANDLE, .traits = OP_WRITES_STATE | OP_MAKES_RESULTS, .variant = &(kind),             \
  .infer = infer_handle, .run = run_anonymous

static const OpRecord records[] = {
    {.name = "HashTable", .outputs = REFERENCE, .attributes = NAMES DTYPES, NAMED(static_table)},
    {.name = "HashTableV2", .outputs = HANDLE, .attributes = NAMES DTYPES, NAMED(static_table)},
    {.name = "AnonymousHashTable", .attributes = DTYPES, ANONYMOUS(static_table)},
    {
        .name = "MutableHashTable",
        .outputs = REFERENCE,
        .attributes = NAMES DTYPES,
        NAMED(table_of_scalars),
    },
    {
        .name = "MutableHashTableV2",
        .outputs = HANDLE,
        .attributes = NAMES DTYPES,
        NAMED(table_of_scalars),
    },
    {.name = "AnonymousMutableHashTable", .attributes = DTYPES, ANONYMOUS(table_of_scalars)},
    {
        .name = "MutableHashTableOfTensors",
        .outputs = REFERENCE,
        .attributes = NAMES DTYPES VALUE_SHAPE,
        NAMED(table_of_vectors),
    },
    {
        .name = "MutableHashTableOfTensorsV2",
        .outputs = HANDLE,
        .attributes = NAMES DTYPES VALUE_SHAPE,
        NAMED(table_of_vectors),
    },
    {
        .name = "AnonymousMutableHashTableOfTensors",
        .attributes = DTYPES VALUE_SHAPE,
        ANONYMOUS(table_of_vectors),
    },
    {
        .name = "MutableDenseHashTable",
        .inputs = "empty_key: key_dtype",
        .outputs = REFERENCE,
        NAMED_DENSE,
    },
    {.name = "MutableDenseHashTableV2", .inputs = RESERVED_KEYS, .outputs = HANDLE, NAMED_DENSE},
    {
        .name = "AnonymousMutableDenseHashTable",
        .inputs = RESERVED_KEYS,
        .attributes = DTYPES VALUE_SHAPE BUCKETS,
        ANONYMOUS(dense_table),
    },
};

REGISTER_OPS(records);

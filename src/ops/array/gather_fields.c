// The op "tenon.gather_fields": a matrix whose columns come from tables and from other matrices.
//
// Each value has an entry in the attribute "columns". If that is -1, the value is copied whole.
// Otherwise it is a table, and that column of the next operand of indices picks its rows.
#include "ir/inference.h"
#include "ir/kernel.h"
#include "kernels/gather.h"
#include "ops/row_numbers.h"

// So many rows of the output are finished while they are in the first or second cache.
enum { BLOCK_ROWS = 64 };

typedef struct Field {
  int indices; // The operand, or 0 if the value is copied whole.
  size_t column;
  size_t row_size;
} Field;

typedef struct Fields {
  size_t rows;
  size_t row_size;
  size_t count;
  Field items[];
} Fields;

static Status infer_field(const Inference *inference, int value, int indices, int64_t column,
                          Shape *field) {
  TRY(infer_input_of_rank(inference, value, 2, field));
  if (column < 0) {
    return OK;
  }
  const Shape *shape = indices < inference->input_count ? infer_input(inference, indices) : NULL;
  int64_t width = shape && shape->rank > 0 ? shape_product(shape, 1, shape->rank) : DIM_UNKNOWN;
  DType dtype = shape ? inference->inputs[indices]->dtype : DTYPE_INVALID;
  if (column >= width || (dtype != DTYPE_INT32 && dtype != DTYPE_INT64)) {
    return status_invalid("value %d lacks its column of indices", value);
  }
  field->dims[0] = shape->dims[0];
  return OK;
}

static Status infer_fields(Inference *inference) {
  AttrList columns = attrs_get(inference->attrs, "columns")->list;
  int count = (int)attrs_get(inference->attrs, "N")->integer;
  if (columns.count != (size_t)count) {
    return status_invalid("there must be a column for each value");
  }
  Shape *output = infer_output(inference, 0);
  *output = SHAPE(DIM_UNKNOWN, 0);
  for (int i = 0, indices = count; i < count; indices += columns.items[i++].integer >= 0) {
    Shape field;
    TRY(infer_field(inference, i, indices, columns.items[i].integer, &field));
    if (dim_conflicts(field.dims[0], output->dims[0])) {
      return status_invalid("value %d has shape %s, which does not fit those before it", i,
                            shape_describe(&field).text);
    }
    *output =
        SHAPE(dim_merge(output->dims[0], field.dims[0]), dim_add(output->dims[1], field.dims[1]));
  }
  return OK;
}

static Status prepare_fields(KernelCall *call) {
  AttrList columns = attrs_get(call->attrs, "columns")->list;
  Fields *fields = arena_allocate(call->arena, 1, sizeof *fields + columns.count * sizeof(Field));
  TRY(arena_status(call->arena));
  fields->rows = (size_t)call->outputs->shape.dims[0];
  fields->count = columns.count;
  for (size_t i = 0, indices = columns.count; i < columns.count; i++) {
    Field *field = &fields->items[i];
    field->indices = columns.items[i].integer >= 0 ? (int)indices++ : 0;
    field->column = (size_t)columns.items[i].integer;
    field->row_size = (size_t)call->inputs[i]->shape.dims[1] * dtype_size(call->outputs->dtype);
    fields->row_size += field->row_size;
  }
  call->state = fields;
  call->scratch_size = fields->count * fields->rows * sizeof(int64_t);
  return OK;
}

static void gather_range(void *context, size_t begin, size_t end, int worker) {
  (void)worker;
  const KernelCall *call = context;
  const Fields *fields = call->state;
  const GatherKernels *kernels = SIMD_SELECT(gather_kernels);
  for (; begin < end; begin += BLOCK_ROWS) {
    char *target = (char *)call->outputs->data + begin * fields->row_size;
    for (size_t i = 0; i < fields->count; i++) {
      RowPicks picks = {
          .rows = (const int64_t *)call->scratch + i * fields->rows + begin,
          .row_count = MIN(end - begin, BLOCK_ROWS),
          .row_size = fields->items[i].row_size,
          .table_count = 1,
      };
      kernels->gather_apart(target, fields->row_size, call->inputs[i]->data, &picks);
      target += picks.row_size;
    }
  }
}

static Status run_fields(KernelCall *call) {
  const Fields *fields = call->state;
  for (size_t i = 0; i < fields->count; i++) {
    const Field *field = &fields->items[i];
    int64_t *rows = (int64_t *)call->scratch + i * fields->rows;
    if (field->indices > 0) {
      TRY(row_numbers_read_column(call->inputs[field->indices], field->column,
                                  call->inputs[i]->shape.dims[0], rows));
      continue;
    }
    for (size_t row = 0; row < fields->rows; row++) {
      rows[row] = (int64_t)row;
    }
  }
  parallel_for_ranges(call->host->threads, fields->rows,
                      gather_nanoseconds(fields->count, fields->row_size), gather_range, call);
  return tensor_adopt_moved_elements(call->outputs);
}

static const OpRecord records[] = {
    {
        .name = "tenon.gather_fields",
        .inputs = "values: N * T; indices: Tindices",
        .outputs = "output: T",
        .attributes = "N: int >= 1; T: type; Tindices: list(type); columns: list(int)",
        .infer = infer_fields,
        .prepare = prepare_fields,
        .run = run_fields,
    },
};

REGISTER_OPS(records);

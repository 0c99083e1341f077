// The op that reads lines of comma-separated values into one tensor for each column.
#include "ir/inference.h"
#include "ops/text/elements.h"

typedef struct Csv {
  KernelCall *call;
  char delimiter;
  bool has_quotes;
  Text missing_value;
  AttrList selected; // Empty for all columns.
  TextBuilder field;
} Csv;

// These two leave `*position` at the delimiter after the field, or at the end of the line.
static Status read_bare_field(Csv *csv, Text line, size_t *position) {
  size_t begin = *position;
  for (; *position < line.size && line.data[*position] != csv->delimiter; ++*position) {
    char byte = line.data[*position];
    if (byte == '\n' || byte == '\r' || (byte == '"' && csv->has_quotes)) {
      return status_invalid("a field with a quote or a line break in it must be quoted");
    }
  }
  text_append(&csv->field, text_between(line, begin, *position));
  return OK;
}

static Status read_quoted_field(Csv *csv, Text line, size_t *position) {
  for (size_t i = *position + 1; i < line.size; i++) {
    if (line.data[i] == '"') {
      *position = ++i;
      if (i == line.size || line.data[i] == csv->delimiter) {
        return OK;
      }
      if (line.data[i] != '"') {
        return status_invalid("a quote inside a field must be doubled");
      }
    }
    text_append_byte(&csv->field, (uint8_t)line.data[i]);
  }
  return status_invalid("a quoted field has no closing quote");
}

static Status store_field(Csv *csv, int column, size_t row) {
  TRY(arena_status(csv->field.arena));
  Text field = {csv->field.data, csv->field.size};
  Tensor *output = &csv->call->outputs[column];
  if (field.size > 0 && !text_equal(field, csv->missing_value)) {
    return status_wrap(element_parse(field, output, row), "field %d", column);
  }
  const Tensor *fallback = csv->call->inputs[column + 1];
  if (tensor_element_count(fallback) == 0) {
    return status_invalid("field %d is missing and has no default", column);
  }
  return elements_copy(output->dtype, (char *)output->data + row * dtype_size(output->dtype),
                       fallback->data, 1);
}

static Status read_record(Csv *csv, Text line, size_t row) {
  int expected = csv->call->output_count;
  bool selects = csv->selected.count > 0;
  int stored = 0;
  size_t position = 0;
  for (int64_t number = 0; line.size > 0 && position <= line.size; number++, position++) {
    while (position < line.size && (line.data[position] == '\n' || line.data[position] == '\r')) {
      position++;
    }
    if (position == line.size && line.data[position - 1] != csv->delimiter) {
      break;
    }
    csv->field.size = 0;
    bool is_quoted = csv->has_quotes && position < line.size && line.data[position] == '"';
    TRY(is_quoted ? read_quoted_field(csv, line, &position)
                  : read_bare_field(csv, line, &position));
    if (stored == expected) {
      return status_invalid("there are more than %d fields", expected);
    }
    if (!selects || csv->selected.items[stored].integer == number) {
      TRY(store_field(csv, stored++, row));
    }
    if (selects && stored == expected) {
      break;
    }
  }
  return stored == expected ? OK : status_invalid("there are %d fields, not %d", stored, expected);
}

static Status infer_csv(Inference *inference) {
  if (attrs_get(inference->attrs, "field_delim")->string.size != 1) {
    return status_invalid("field_delim must be one character");
  }
  AttrList selected = attrs_get(inference->attrs, "select_cols")->list;
  if (selected.count > 0 && selected.count != (size_t)inference->output_count) {
    return status_invalid("select_cols must have one number for each output");
  }
  for (size_t i = 0; i < selected.count; i++) {
    if (selected.items[i].integer <= (i > 0 ? selected.items[i - 1].integer : -1)) {
      return status_invalid("select_cols must rise, and cannot be negative");
    }
  }
  for (int i = 0; i < inference->output_count; i++) {
    const Shape *fallback = infer_input(inference, i + 1);
    if (fallback->rank > 1 || (fallback->rank == 1 && fallback->dims[0] > 1)) {
      return status_invalid("default %d has shape %s, but can hold at most one value", i,
                            shape_describe(fallback).text);
    }
    *infer_output(inference, i) = *infer_input(inference, 0);
  }
  return OK;
}

static Status read_records(KernelCall *call, Arena *arena) {
  Csv csv = {
      .call = call,
      .delimiter = attrs_get(call->attrs, "field_delim")->string.data[0],
      .has_quotes = attrs_get(call->attrs, "use_quote_delim")->boolean,
      .missing_value = attrs_get(call->attrs, "na_value")->string,
      .selected = attrs_get(call->attrs, "select_cols")->list,
      .field = {.arena = arena},
  };
  size_t count = tensor_element_count(call->inputs[0]);
  for (size_t i = 0; i < count; i++) {
    TRY(status_wrap(read_record(&csv, tensor_get_text(call->inputs[0], i), i), "record %zu", i));
  }
  return OK;
}

static Status run_csv(KernelCall *call) {
  return kernel_run_with_arena(call, read_records);
}

static const OpRecord records[] = {
    {
        .name = "DecodeCSV",
        .inputs = "records: string; record_defaults: OUT_TYPE",
        .outputs = "output: OUT_TYPE",
        .attributes = "OUT_TYPE: list({float32, float64, indices, string}) >= 1;"
                      "field_delim: string = ','; use_quote_delim: bool = true;"
                      "na_value: string = ''; select_cols: list(int) = []",
        .infer = infer_csv,
        .run = run_csv,
    },
};

REGISTER_OPS(records);

// Finding the wanted features in each example, and decoding only those.
#include "ops/text/example.h"

#include <string.h>

#include "base/map.h"
#include "proto/wire.h"

// An Example is a SequenceExample without feature lists. Maps, feature lists and lists of values
// each have one repeated field.
enum {
  EXAMPLE_FEATURES = 1,
  EXAMPLE_FEATURE_LISTS = 2,
  ITEM = 1,
  FEATURE_BYTES = 1,
  FEATURE_FLOATS = 2,
  FEATURE_INTEGERS = 3
};

// The last entry with one key in the present example. Columns may share it.
typedef struct Entry {
  Text value;
  bool is_found;
} Entry;

// `wire_next`, with no call for the fields that make up nearly all of an example: messages and
// strings whose tag and size are one byte each.
static ALWAYS_INLINE bool next_field(Wire *wire, WireField *field) {
  Text rest = wire->rest;
  if (rest.size < 2) {
    return rest.size > 0 && wire_next(wire, field);
  }
  uint8_t tag = (uint8_t)rest.data[0];
  size_t size = (uint8_t)rest.data[1];
  if ((tag & 0x87) != WIRE_BYTES || tag < 8 || size >= 0x80 || size > rest.size - 2) {
    return wire_next(wire, field);
  }
  field->number = tag >> 3;
  field->type = WIRE_BYTES;
  field->bytes = (Text){rest.data + 2, size};
  wire->rest = text_between(rest, 2 + size, rest.size);
  return true;
}

static Status find_entries(Text map, const Map *wanted) {
  Wire wire = wire_open(map);
  for (WireField item; next_field(&wire, &item);) {
    if (item.number != ITEM || item.type != WIRE_BYTES) {
      continue;
    }
    Text parts[WIRE_MAP_VALUE + 1] = {0};
    Wire inner = wire_open(item.bytes);
    for (WireField part; next_field(&inner, &part);) {
      if (part.number <= WIRE_MAP_VALUE) {
        parts[part.number] = part.bytes;
      }
    }
    TRY(wire_status(&inner, "feature"));
    Entry *entry = map_find(wanted, parts[WIRE_MAP_KEY]);
    if (entry) {
      *entry = (Entry){parts[WIRE_MAP_VALUE], true};
    }
  }
  return wire_status(&wire, "map of features");
}

static int64_t value_count(const ExampleColumn *column) {
  return (int64_t)(column->floats.count + column->integers.count + column->texts.count);
}

// One item holds a string, one number, or many packed numbers.
static Status read_item(Arena *arena, ExampleColumn *column, const WireField *item) {
  WireType type = column->dtype == DTYPE_FLOAT32 ? WIRE_FIXED32 : WIRE_VARINT;
  if (item->type != WIRE_BYTES && (item->type != type || column->dtype == DTYPE_STRING)) {
    return status_invalid("a value is not encoded as %s", dtype_name(column->dtype));
  }
  if (column->dtype == DTYPE_STRING) {
    vector_push(arena, &column->texts, item->bytes);
    return OK;
  }
  Wire numbers = wire_open(item->bytes);
  size_t count = item->bytes.size / sizeof(float);
  if (type == WIRE_FIXED32 && count > 0 && vector_reserve(arena, &column->floats, count)) {
    Text packed = wire_take_bytes(&numbers, count * sizeof(float));
    memcpy(column->floats.items + column->floats.count, packed.data, packed.size);
    column->floats.count += count;
  }
  while (numbers.rest.size > 0) {
    int64_t number = (int64_t)wire_take_number(&numbers, type);
    if (type == WIRE_VARINT) {
      vector_push(arena, &column->integers, number);
    }
  }
  return wire_status(&numbers, "list of numbers");
}

static Status read_values(Arena *arena, ExampleColumn *column, const WireField *list) {
  static const DType dtypes[] = {[FEATURE_BYTES] = DTYPE_STRING,
                                 [FEATURE_FLOATS] = DTYPE_FLOAT32,
                                 [FEATURE_INTEGERS] = DTYPE_INT64};
  if (list->number >= COUNT_OF(dtypes) || list->type != WIRE_BYTES) {
    return status_invalid("the values are of an unknown kind");
  }
  if (dtypes[list->number] != column->dtype) {
    return status_invalid("the values are %s, not %s", dtype_name(dtypes[list->number]),
                          dtype_name(column->dtype));
  }
  Wire wire = wire_open(list->bytes);
  for (WireField item; next_field(&wire, &item);) {
    TRY(item.number == ITEM ? read_item(arena, column, &item) : OK);
  }
  return wire_status(&wire, "list of values");
}

static Status read_cell(Arena *arena, ExampleColumn *column, Text feature) {
  Wire wire = wire_open(feature);
  WireField list;
  if (next_field(&wire, &list)) {
    TRY(read_values(arena, column, &list));
  }
  vector_push(arena, &column->cell_splits, value_count(column));
  return wire_status(&wire, "feature");
}

static Status read_row(Arena *arena, ExampleColumn *column, size_t row, Entry entry) {
  // A feature that has no kind of values counts as missing.
  column->is_present[row] = column->is_list ? entry.is_found : entry.value.size > 0;
  if (column->is_list) {
    Wire wire = wire_open(entry.value);
    for (WireField step; next_field(&wire, &step);) {
      TRY(step.number == ITEM ? read_cell(arena, column, step.bytes) : OK);
    }
    TRY(wire_status(&wire, "feature list"));
  } else {
    TRY(read_cell(arena, column, entry.value));
  }
  vector_push(arena, &column->row_splits, (int64_t)column->cell_splits.count - 1);
  return arena_status(arena);
}

typedef struct Parser {
  Arena *arena;
  ExampleColumn *columns;
  size_t count;
  Entry *entries;
  Entry **entry_of_column;
  Map features;
  Map feature_lists;
} Parser;

static Status start_column(Parser *parser, size_t index, size_t row_count) {
  Arena *arena = parser->arena;
  ExampleColumn *column = &parser->columns[index];
  Map *wanted = column->is_list ? &parser->feature_lists : &parser->features;
  Entry *shared = map_find(wanted, column->key);
  parser->entry_of_column[index] = shared ? shared : &parser->entries[index];
  map_put(arena, wanted, column->key, parser->entry_of_column[index]);
  column->is_present = arena_new_array(arena, bool, row_count);
  if (vector_reserve(arena, &column->row_splits, row_count + 1) &&
      vector_reserve(arena, &column->cell_splits, row_count + 1)) {
    column->row_splits.items[column->row_splits.count++] = 0;
    column->cell_splits.items[column->cell_splits.count++] = 0;
  }
  return arena_status(arena);
}

static Status parse_example(Parser *parser, Text example, size_t row) {
  memset(parser->entries, 0, parser->count * sizeof(Entry));
  Wire wire = wire_open(example);
  for (WireField field; next_field(&wire, &field);) {
    if (field.type == WIRE_BYTES && field.number == EXAMPLE_FEATURES) {
      TRY(find_entries(field.bytes, &parser->features));
    } else if (field.type == WIRE_BYTES && field.number == EXAMPLE_FEATURE_LISTS &&
               parser->feature_lists.count > 0) {
      TRY(find_entries(field.bytes, &parser->feature_lists));
    }
  }
  TRY(wire_status(&wire, "message"));
  for (size_t i = 0; i < parser->count; i++) {
    ExampleColumn *column = &parser->columns[i];
    Status status = read_row(parser->arena, column, row, *parser->entry_of_column[i]);
    if (failed(status)) {
      return status_wrap(status, "feature '%.*s'", TEXT_ARGUMENTS(column->key));
    }
  }
  return OK;
}

// Examples are much alike, so the first tells how much room all need. A first one that is far
// larger than another is not believed.
static void reserve_values(Parser *parser, const Tensor *serialized) {
  size_t row_count = tensor_element_count(serialized);
  size_t smallest = SIZE_MAX;
  for (size_t row = 0; row < row_count; row++) {
    smallest = MIN(smallest, tensor_get_text(serialized, row).size);
  }
  if (tensor_get_text(serialized, 0).size / 2 > smallest) {
    return;
  }
  for (size_t i = 0; i < parser->count; i++) {
    ExampleColumn *column = &parser->columns[i];
    vector_reserve(parser->arena, &column->floats, column->floats.count * (row_count - 1));
    vector_reserve(parser->arena, &column->integers, column->integers.count * (row_count - 1));
    vector_reserve(parser->arena, &column->texts, column->texts.count * (row_count - 1));
  }
}

Status example_parse(Arena *arena, const Tensor *serialized, ExampleColumn *columns, size_t count) {
  Parser parser = {
      .arena = arena,
      .columns = columns,
      .count = count,
      .entries = arena_new_array(arena, Entry, count),
      .entry_of_column = arena_new_array(arena, Entry *, count),
  };
  TRY(arena_status(arena));
  size_t row_count = tensor_element_count(serialized);
  for (size_t i = 0; i < count; i++) {
    TRY(start_column(&parser, i, row_count));
  }
  for (size_t row = 0; row < row_count; row++) {
    Status status = parse_example(&parser, tensor_get_text(serialized, row), row);
    TRY(status_wrap(wire_blame_caller(status), "example %zu", row));
    if (row == 0) {
      reserve_values(&parser, serialized);
    }
  }
  return OK;
}

Status example_copy_values(const ExampleColumn *column, int64_t first, int64_t count,
                           Tensor *target, int64_t target_index) {
  if (count > 0 && column->dtype == DTYPE_FLOAT32) {
    memcpy((float *)target->data + target_index, column->floats.items + first,
           (size_t)count * sizeof(float));
  } else if (count > 0 && column->dtype == DTYPE_INT64) {
    memcpy((int64_t *)target->data + target_index, column->integers.items + first,
           (size_t)count * sizeof(int64_t));
  }
  for (int64_t i = 0; column->dtype == DTYPE_STRING && i < count; i++) {
    TRY(element_set_text(target, (size_t)(target_index + i), column->texts.items[first + i]));
  }
  return OK;
}

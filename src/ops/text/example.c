// Finding the wanted features in each example, and decoding only those.
#include "ops/text/example.h"

#include <string.h>

#include "base/map.h"
#include "base/memory.h"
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

// The last entry with one key in one example.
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

// `wanted` gives the entries of each key, one for each example.
static Status find_entries(Text map, const Map *wanted, size_t row) {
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
    Entry *entries = map_find(wanted, parts[WIRE_MAP_KEY]);
    if (entries) {
      entries[row] = (Entry){parts[WIRE_MAP_VALUE], true};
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

// What one thread has to itself.
typedef struct Worker {
  Arena arena;
  Status status;
  char padding[MEMORY_ALIGNMENT]; // Keeps the next worker off these cache lines.
} Worker;

typedef struct Parser {
  const Tensor *serialized;
  size_t row_count;
  ExampleColumn *columns;
  Entry **entries; // Of each column. Those with the same key share theirs.
  Map features;
  Map feature_lists;
  Worker *workers;
  int worker_count;
} Parser;

static Status index_example(const Parser *parser, size_t row) {
  Wire wire = wire_open(tensor_get_text(parser->serialized, row));
  for (WireField field; next_field(&wire, &field);) {
    if (field.type == WIRE_BYTES && field.number == EXAMPLE_FEATURES) {
      TRY(find_entries(field.bytes, &parser->features, row));
    } else if (field.type == WIRE_BYTES && field.number == EXAMPLE_FEATURE_LISTS &&
               parser->feature_lists.count > 0) {
      TRY(find_entries(field.bytes, &parser->feature_lists, row));
    }
  }
  return wire_status(&wire, "message");
}

static void index_examples(void *context, size_t begin, size_t end, int worker) {
  const Parser *parser = context;
  Status *status = &parser->workers[worker].status;
  for (size_t row = begin; row < end && !failed(*status); row++) {
    *status = status_wrap(index_example(parser, row), "example %zu", row);
  }
}

// Examples are much alike, so the first tells how much room all need. No value takes less than a
// byte, which bounds a wrong guess.
static void reserve_values(Arena *arena, ExampleColumn *column, const Entry *entries,
                           size_t row_count) {
  size_t byte_count = 0;
  for (size_t row = 1; row < row_count; row++) {
    byte_count += entries[row].value.size;
  }
  size_t count = MIN((size_t)value_count(column) * (row_count - 1), byte_count);
  vector_reserve(arena, &column->floats, column->dtype == DTYPE_FLOAT32 ? count : 0);
  vector_reserve(arena, &column->integers, column->dtype == DTYPE_INT64 ? count : 0);
  vector_reserve(arena, &column->texts, column->dtype == DTYPE_STRING ? count : 0);
}

static Status read_column(Arena *arena, ExampleColumn *column, const Entry *entries,
                          size_t row_count) {
  column->is_present = arena_new_array(arena, bool, row_count);
  vector_reserve(arena, &column->row_splits, row_count + 1);
  vector_reserve(arena, &column->cell_splits, row_count + 1);
  vector_push(arena, &column->row_splits, 0);
  vector_push(arena, &column->cell_splits, 0);
  TRY(arena_status(arena));
  for (size_t row = 0; row < row_count; row++) {
    Status status = read_row(arena, column, row, entries[row]);
    if (failed(status)) {
      return status_wrap(status, "example %zu: feature '%.*s'", row, TEXT_ARGUMENTS(column->key));
    }
    if (row == 0) {
      reserve_values(arena, column, entries, row_count);
    }
  }
  return arena_status(arena);
}

static void read_columns(void *context, size_t begin, size_t end, int worker_number) {
  const Parser *parser = context;
  Worker *worker = &parser->workers[worker_number];
  for (size_t i = begin; i < end && !failed(worker->status); i++) {
    worker->status =
        read_column(&worker->arena, &parser->columns[i], parser->entries[i], parser->row_count);
  }
}

static Status take_failure(Parser *parser) {
  Status status = OK;
  for (int i = 0; i < parser->worker_count; i++) {
    status = status_first(status, parser->workers[i].status);
    parser->workers[i].status = OK;
  }
  return wire_blame_caller(status);
}

static void free_workers(void *object) {
  Parser *parser = object;
  for (int i = 0; i < parser->worker_count; i++) {
    arena_free(&parser->workers[i].arena);
  }
}

static Status start_parser(Arena *arena, Parser *parser, size_t count) {
  parser->entries = arena_new_array(arena, Entry *, count);
  parser->workers = arena_new_array(arena, Worker, parser->worker_count);
  TRY(arena_status(arena));
  for (size_t i = 0; i < count; i++) {
    const ExampleColumn *column = &parser->columns[i];
    Map *wanted = column->is_list ? &parser->feature_lists : &parser->features;
    Entry *shared = map_find(wanted, column->key);
    parser->entries[i] = shared ? shared : arena_new_array(arena, Entry, parser->row_count);
    if (!parser->entries[i] || !map_put(arena, wanted, column->key, parser->entries[i])) {
      return status_out_of_memory();
    }
  }
  return arena_adopt(arena, parser, free_workers);
}

Status example_parse(Arena *arena, ThreadPool *threads, const Tensor *serialized,
                     ExampleColumn *columns, size_t count) {
  // Measured for each of the two stages, on features of two to four values.
  const double nanoseconds_per_feature = 20;
  Parser *parser = arena_new(arena, Parser);
  TRY(arena_status(arena));
  *parser = (Parser){
      .serialized = serialized,
      .row_count = tensor_element_count(serialized),
      .columns = columns,
      .worker_count = thread_pool_size(threads),
  };
  TRY(start_parser(arena, parser, count));
  parallel_for_ranges(threads, parser->row_count, (double)count * nanoseconds_per_feature,
                      index_examples, parser);
  TRY(take_failure(parser));
  parallel_for_ranges(threads, count, (double)parser->row_count * nanoseconds_per_feature,
                      read_columns, parser);
  return take_failure(parser);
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

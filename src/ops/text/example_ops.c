// The ops that parse examples. They differ in where they take their keys from and in which outputs
// they have, but name those alike, so one kernel finds its way by the signature.
#include <stdio.h>

#include "ir/inference.h"
#include "ir/signature.h"
#include "ops/text/example_layout.h"

typedef struct ParserForm {
  const char *prefix; // Of the names that concern features, as opposed to feature lists.
  int batch_rank;     // RANK_UNKNOWN for a scalar or a vector.
  const char *names;  // The input that names the examples, if there is one.
} ParserForm;

typedef Vector(Feature) Features;

// The arguments of the features, or of the feature lists, that have one layout.
typedef struct Group {
  const Signature *signature;
  Attrs attrs;
  const char *prefix;
  FeatureLayout layout;
  bool is_list;
} Group;

typedef struct Name {
  char text[64];
} Name;

static Name name_in(const Group *group, const char *suffix) {
  static const char *const layouts[] = {
      [FEATURE_DENSE] = "dense", [FEATURE_SPARSE] = "sparse", [FEATURE_RAGGED] = "ragged"};
  Name name;
  snprintf(name.text, sizeof name.text, "%s%s_%s", group->prefix, layouts[group->layout], suffix);
  return name;
}

// The operands or results that an argument stands for; none if there is no such argument.
typedef struct Span {
  int first;
  int count;
  const ArgumentSpec *argument;
} Span;

static Span span_of(ArgumentSpecs arguments, Attrs attrs, const char *name) {
  int first = 0;
  for (size_t i = 0; i < arguments.count; i++) {
    int width = argument_width(&arguments.items[i], attrs);
    if (text_is(text_from(name), arguments.items[i].name)) {
      return (Span){first, width, &arguments.items[i]};
    }
    first += width;
  }
  return (Span){0};
}

static Span inputs_of(const Group *group, const char *suffix) {
  return span_of(group->signature->inputs, group->attrs, name_in(group, suffix).text);
}

static Span outputs_of(const Group *group, const char *suffix) {
  return span_of(group->signature->outputs, group->attrs, name_in(group, suffix).text);
}

static Status check_count(const Group *group, const char *suffix, size_t count) {
  int expected = outputs_of(group, "values").count;
  if (count != (size_t)expected) {
    return status_invalid("%s has %zu items for %d features", name_in(group, suffix).text, count,
                          expected);
  }
  return OK;
}

// Notes where the group's features have one of their parts, if the op has that output.
static Status place_part(const Group *group, const char *suffix, FeaturePart part,
                         Feature *features) {
  Span span = outputs_of(group, suffix);
  TRY(span.argument ? check_count(group, suffix, (size_t)span.count) : OK);
  for (int i = 0; i < span.count; i++) {
    features[i].outputs[part] = span.first + i;
  }
  return OK;
}

static Status describe_dense(const Group *group, Feature *features) {
  AttrList shapes = attrs_get(group->attrs, name_in(group, "shapes").text)->list;
  Span defaults = inputs_of(group, "defaults");
  TRY(check_count(group, "shapes", shapes.count));
  for (size_t i = 0; i < shapes.count; i++) {
    features[i].shape = shapes.items[i].shape;
    features[i].default_input = defaults.first + (int)i;
  }
  return OK;
}

static Status list_group(Arena *arena, const Group *group, Features *all) {
  static const struct {
    const char *suffix;
    FeaturePart part;
  } parts[] = {
      {"values", FEATURE_VALUES},
      {"indices", FEATURE_INDICES},
      {"shapes", FEATURE_SHAPE},
      {"lengths", FEATURE_LENGTHS},
      {"outer_splits", FEATURE_ROW_SPLITS},
      {"inner_splits", FEATURE_CELL_SPLITS},
      {"row_splits", FEATURE_CELL_SPLITS},
  };
  Span values = outputs_of(group, "values");
  if (!values.argument || !vector_reserve(arena, all, (size_t)values.count + 1)) {
    return arena_status(arena);
  }
  Feature *features = all->items + all->count;
  all->count += (size_t)values.count;
  for (size_t i = 0; i < (size_t)values.count; i++) {
    features[i] = (Feature){.layout = group->layout,
                            .is_list = group->is_list,
                            .is_context = !group->is_list && group->prefix[0] != '\0',
                            .number = i};
    for (int part = 0; part < FEATURE_PART_COUNT; part++) {
      features[i].outputs[part] = FEATURE_NO_OUTPUT;
    }
  }
  for (size_t i = 0; i < COUNT_OF(parts); i++) {
    TRY(place_part(group, parts[i].suffix, parts[i].part, features));
  }
  return group->layout == FEATURE_DENSE ? describe_dense(group, features) : OK;
}

enum { LAYOUT_COUNT = FEATURE_RAGGED + 1, GROUP_COUNT = 2 * LAYOUT_COUNT };

typedef struct Parsing {
  Group groups[GROUP_COUNT];
  Features features; // Those of each group in turn.
} Parsing;

static Status list_features(Arena *arena, const OpRecord *record, Attrs attrs, Parsing *parsing) {
  const ParserForm *form = record->variant;
  const Signature *signature = NULL;
  TRY(record_signature(record, &signature));
  for (int i = 0; i < GROUP_COUNT; i++) {
    bool is_list = i >= LAYOUT_COUNT;
    parsing->groups[i] = (Group){signature, attrs, is_list ? "feature_list_" : form->prefix,
                                 (FeatureLayout)(i % LAYOUT_COUNT), is_list};
    TRY(list_group(arena, &parsing->groups[i], &parsing->features));
  }
  return OK;
}

static Status infer_parse(Inference *inference) {
  const ParserForm *form = inference->record->variant;
  Shape batch = *infer_input(inference, 0);
  if (form->batch_rank != RANK_UNKNOWN) {
    TRY(infer_input_of_rank(inference, 0, form->batch_rank, &batch));
  } else if (batch.rank > 1) {
    return status_invalid("the examples must be a scalar or a vector, not of shape %s",
                          shape_describe(&batch).text);
  }
  Parsing parsing = {0};
  TRY(list_features(inference->arena, inference->record, inference->attrs, &parsing));
  const Shape *names = form->names ? infer_input(inference, 1) : &SHAPE_UNRANKED;
  if (shape_is_known(names) && shape_element_count(names) > 0 && shape_is_known(&batch) &&
      shape_element_count(names) != shape_element_count(&batch)) {
    return status_invalid("%s must be empty, or have one name for each example", form->names);
  }
  for (size_t i = 0; i < parsing.features.count; i++) {
    TRY(feature_infer(inference, &parsing.features.items[i], &batch));
  }
  return OK;
}

// The strings of a list attribute, or of the inputs of one name.
typedef struct Strings {
  AttrList listed;
  Span inputs;
} Strings;

typedef struct PreparedParsing {
  Parsing parsing;
  Strings keys[GROUP_COUNT];
  Strings optional_lists; // Or a boolean input, with one element for each dense list.
} PreparedParsing;

static Strings strings_of(const Group *group, const char *suffix) {
  const Attr *attr = attrs_get(group->attrs, name_in(group, suffix).text);
  Span inputs = inputs_of(group, suffix);
  bool is_listed = !inputs.argument && attr->kind == ATTR_LIST;
  return (Strings){is_listed ? attr->list : (AttrList){0}, inputs};
}

static size_t string_count(const KernelCall *call, const Strings *strings) {
  size_t count = strings->listed.count;
  for (int i = 0; i < strings->inputs.count; i++) {
    count += tensor_element_count(call->inputs[strings->inputs.first + i]);
  }
  return count;
}

static Text string_at(const KernelCall *call, const Strings *strings, size_t index) {
  if (strings->listed.count > 0) {
    return strings->listed.items[index].string;
  }
  const Tensor *const *inputs = call->inputs + strings->inputs.first;
  return strings->inputs.count == 1 ? tensor_get_text(inputs[0], index)
                                    : tensor_get_text(inputs[index], 0);
}

static Status check_keys(const KernelCall *call, const Group *group, const Strings *keys) {
  for (int i = 0; i < keys->inputs.count && keys->inputs.argument->count_attr; i++) {
    if (call->inputs[keys->inputs.first + i]->shape.rank != 0) {
      return status_invalid("each of %s must be a scalar", name_in(group, "keys").text);
    }
  }
  bool exists = outputs_of(group, "values").argument != NULL;
  return exists ? check_count(group, "keys", string_count(call, keys)) : OK;
}

static const Tensor *optional_flags(const KernelCall *call, const Strings *optional) {
  const Tensor *input = optional->inputs.count > 0 ? call->inputs[optional->inputs.first] : NULL;
  return input && input->dtype == DTYPE_BOOL ? input : NULL;
}

static Status prepare_parse(KernelCall *call) {
  PreparedParsing *prepared = kernel_new_state(call, PreparedParsing);
  if (!prepared) {
    return status_out_of_memory();
  }
  const Group *groups = prepared->parsing.groups;
  TRY(list_features(call->arena, call->record, call->attrs, &prepared->parsing));
  for (int i = 0; i < GROUP_COUNT; i++) {
    prepared->keys[i] = strings_of(&groups[i], "keys");
    TRY(check_keys(call, &groups[i], &prepared->keys[i]));
  }
  const Group *dense_lists = &groups[LAYOUT_COUNT + FEATURE_DENSE];
  prepared->optional_lists = strings_of(dense_lists, "missing_assumed_empty");
  const Tensor *flags = optional_flags(call, &prepared->optional_lists);
  return flags ? check_count(dense_lists, "missing_assumed_empty", tensor_element_count(flags))
               : OK;
}

static bool is_optional_list(const KernelCall *call, const Strings *optional, size_t number,
                             Text key) {
  const Tensor *flags = optional_flags(call, optional);
  if (flags) {
    return tensor_get_integer(flags, number) != 0;
  }
  for (size_t i = 0; i < string_count(call, optional); i++) {
    if (text_equal(string_at(call, optional, i), key)) {
      return true;
    }
  }
  return false;
}

static Status parse_all(KernelCall *call, Arena *arena) {
  PreparedParsing *prepared = call->state;
  Features *features = &prepared->parsing.features;
  ExampleColumn *columns = arena_new_array(arena, ExampleColumn, features->count);
  TRY(arena_status(arena));
  for (size_t i = 0; i < features->count; i++) {
    Feature *feature = &features->items[i];
    const Strings *keys = &prepared->keys[feature->is_list * LAYOUT_COUNT + feature->layout];
    columns[i].key = string_at(call, keys, feature->number);
    columns[i].dtype = call->outputs[feature->outputs[FEATURE_VALUES]].dtype;
    columns[i].is_list = feature->is_list;
    feature->may_be_missing =
        feature->is_list && feature->layout == FEATURE_DENSE &&
        is_optional_list(call, &prepared->optional_lists, feature->number, columns[i].key);
  }
  TRY(example_parse(arena, call->host->threads, call->inputs[0], columns, features->count));
  for (size_t i = 0; i < features->count; i++) {
    TRY(feature_give(call, &features->items[i], &columns[i]));
  }
  return OK;
}

static Status run_parse(KernelCall *call) {
  return kernel_run_with_arena(call, parse_all);
}

#define PARSER(...)                                                                                \
  .traits = OP_MAKES_RESULTS, .variant = &(const ParserForm){__VA_ARGS__}, .infer = infer_parse,   \
  .prepare = prepare_parse, .run = run_parse

#define DTYPES "list({float32, int64, string}) >= 0"
#define SPLIT_DTYPES "list({indices}) >= 0"
#define SPARSE_OUTPUTS(prefix, count)                                                              \
  prefix "sparse_indices: " count " * int64;" prefix "sparse_values: " prefix                      \
         "sparse_types;" prefix "sparse_shapes: " count " * int64;"

#define EXAMPLE_ATTRIBUTES                                                                         \
  "sparse_types: " DTYPES "; Tdense: " DTYPES "; dense_shapes: list(shape) >= 0"
#define CONTEXT_OUTPUTS                                                                            \
  SPARSE_OUTPUTS("context_", "Ncontext_sparse") "context_dense_values: Tcontext_dense;"
#define LIST_OUTPUTS                                                                               \
  SPARSE_OUTPUTS("feature_list_", "Nfeature_list_sparse")                                          \
  "feature_list_dense_values: feature_list_dense_types"
#define LENGTHS_OUTPUT "; feature_list_dense_lengths: Nfeature_list_dense * int64"
#define SEQUENCE_ATTRIBUTES                                                                        \
  "Ncontext_sparse: int >= 0 = 0; Nfeature_list_sparse: int >= 0 = 0;"                             \
  "Nfeature_list_dense: int >= 0 = 0; context_sparse_types: " DTYPES " = [];"                      \
  "Tcontext_dense: " DTYPES " = []; context_dense_shapes: list(shape) >= 0 = [];"                  \
  "feature_list_sparse_types: " DTYPES " = []; feature_list_dense_types: " DTYPES " = [];"         \
  "feature_list_dense_shapes: list(shape) >= 0 = [];"

static const OpRecord records[] = {
    {
        .name = "ParseExample",
        .inputs = "serialized: string; names: string; sparse_keys: Nsparse * string;"
                  "dense_keys: Ndense * string; dense_defaults: Tdense",
        .outputs = SPARSE_OUTPUTS("", "Nsparse") "dense_values: Tdense",
        .attributes = "Nsparse: int >= 0; Ndense: int >= 0;" EXAMPLE_ATTRIBUTES,
        PARSER("", 1, "names"),
    },
    {
        .name = "ParseExampleV2",
        .inputs = "serialized: string; names: string; sparse_keys: string; dense_keys: string;"
                  "ragged_keys: string; dense_defaults: Tdense",
        .outputs = SPARSE_OUTPUTS("", "num_sparse") "dense_values: Tdense;"
                                                    "ragged_values: ragged_value_types; "
                                                    "ragged_row_splits: ragged_split_types",
        .attributes = "num_sparse: int >= 0; ragged_value_types: " DTYPES ";"
                      "ragged_split_types: " SPLIT_DTYPES ";" EXAMPLE_ATTRIBUTES,
        PARSER("", RANK_UNKNOWN, "names"),
    },
    {
        .name = "ParseSingleExample",
        .inputs = "serialized: string; dense_defaults: Tdense",
        .outputs = SPARSE_OUTPUTS("", "num_sparse") "dense_values: Tdense",
        .attributes = "num_sparse: int >= 0; sparse_keys: list(string) >= 0;"
                      "dense_keys: list(string) >= 0;" EXAMPLE_ATTRIBUTES,
        PARSER("", 0, NULL),
    },
    {
        .name = "ParseSequenceExample",
        .inputs = "serialized: string; debug_name: string; context_dense_defaults: Tcontext_dense",
        .outputs = CONTEXT_OUTPUTS LIST_OUTPUTS LENGTHS_OUTPUT,
        .attributes = SEQUENCE_ATTRIBUTES
        "Ncontext_dense: int >= 0 = 0; feature_list_dense_missing_assumed_empty: list(string) >= 0;"
        "context_sparse_keys: list(string) >= 0; context_dense_keys: list(string) >= 0;"
        "feature_list_sparse_keys: list(string) >= 0; feature_list_dense_keys: list(string) >= 0",
        PARSER("context_", 1, "debug_name"),
    },
    {
        .name = "ParseSequenceExampleV2",
        .inputs = "serialized: string; debug_name: string; context_sparse_keys: string;"
                  "context_dense_keys: string; context_ragged_keys: string;"
                  "feature_list_sparse_keys: string; feature_list_dense_keys: string;"
                  "feature_list_ragged_keys: string;"
                  "feature_list_dense_missing_assumed_empty: bool;"
                  "context_dense_defaults: Tcontext_dense",
        .outputs = CONTEXT_OUTPUTS
        "context_ragged_values: context_ragged_value_types;"
        "context_ragged_row_splits: context_ragged_split_types;" LIST_OUTPUTS LENGTHS_OUTPUT
        "; feature_list_ragged_values: feature_list_ragged_value_types;"
        "feature_list_ragged_outer_splits: feature_list_ragged_split_types;"
        "feature_list_ragged_inner_splits: feature_list_ragged_split_types",
        .attributes = SEQUENCE_ATTRIBUTES "context_ragged_value_types: " DTYPES " = [];"
                                          "context_ragged_split_types: " SPLIT_DTYPES " = [];"
                                          "feature_list_ragged_value_types: " DTYPES " = [];"
                                          "feature_list_ragged_split_types: " SPLIT_DTYPES " = []",
        PARSER("context_", RANK_UNKNOWN, "debug_name"),
    },
    {
        .name = "ParseSingleSequenceExample",
        .inputs = "serialized: string; feature_list_dense_missing_assumed_empty: string;"
                  "context_sparse_keys: Ncontext_sparse * string;"
                  "context_dense_keys: Ncontext_dense * string;"
                  "feature_list_sparse_keys: Nfeature_list_sparse * string;"
                  "feature_list_dense_keys: Nfeature_list_dense * string;"
                  "context_dense_defaults: Tcontext_dense; debug_name: string",
        .outputs = CONTEXT_OUTPUTS LIST_OUTPUTS,
        .attributes = SEQUENCE_ATTRIBUTES "Ncontext_dense: int >= 0 = 0",
        PARSER("context_", 0, NULL),
    },
};

REGISTER_OPS(records);

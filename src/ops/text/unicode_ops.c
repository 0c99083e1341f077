// Ops that convert between encoded strings and the numbers of their characters.
#include <inttypes.h>

#include "ir/inference.h"
#include "ops/text/elements.h"
#include "ops/text/unicode.h"

typedef struct Conversion {
  Encoding input;
  Encoding output;
  bool is_strict;
  bool ignores_errors;
  bool replaces_controls;
  int32_t replacement;
} Conversion;

// An op has only the attributes that it needs.
static Status read_conversion(Attrs attrs, Conversion *conversion) {
  int64_t replacement = attrs_get(attrs, "replacement_char")->integer;
  if (replacement < 0 || replacement > UNICODE_LAST) {
    return status_invalid("replacement_char %" PRId64 " is outside Unicode", replacement);
  }
  *conversion = (Conversion){
      .is_strict = text_is(attrs_get(attrs, "errors")->string, "strict"),
      .ignores_errors = text_is(attrs_get(attrs, "errors")->string, "ignore"),
      .replaces_controls = attrs_get(attrs, "replace_control_characters")->boolean,
      .replacement = (int32_t)replacement,
  };
  const Attr *input = attrs_find(attrs, "input_encoding");
  const Attr *output = attrs_find(attrs, "output_encoding");
  TRY(input && input->kind == ATTR_STRING ? unicode_find_encoding(input->string, &conversion->input)
                                          : OK);
  return output && output->kind == ATTR_STRING
             ? unicode_find_encoding(output->string, &conversion->output)
             : OK;
}

static bool is_unwanted_control(const Conversion *conversion, int32_t character) {
  return conversion->replaces_controls && character < ' ';
}

static Status refuse_malformed(void) {
  return status_invalid("the input is not valid in its encoding");
}

// Writes a character, or deals with UNICODE_MALFORMED.
static Status write_character(const Conversion *conversion, int32_t character,
                              TextBuilder *output) {
  if (character != UNICODE_MALFORMED) {
    unicode_append(output, conversion->output, character);
  } else if (conversion->is_strict) {
    return refuse_malformed();
  } else if (!conversion->ignores_errors) {
    bool is_valid = unicode_is_character(conversion->replacement);
    unicode_append(output, conversion->output,
                   is_valid ? conversion->replacement : UNICODE_REPLACEMENT);
  }
  return OK;
}

static Status transcode(const void *context, Text input, TextBuilder *output) {
  const Conversion *conversion = context;
  Encoding encoding = unicode_take_byte_order(conversion->input, &input);
  while (input.size > 0) {
    int32_t character = unicode_take(encoding, &input);
    bool is_unwanted = is_unwanted_control(conversion, character);
    TRY(write_character(conversion, is_unwanted ? UNICODE_MALFORMED : character, output));
  }
  return OK;
}

static Status run_transcode(KernelCall *call) {
  Conversion conversion;
  TRY(read_conversion(call->attrs, &conversion));
  return elements_map(call, transcode, &conversion);
}

// With room for one character from each byte.
typedef struct Decoded {
  int32_t *characters;
  int64_t *offsets; // NULL if they are not wanted.
  size_t count;
} Decoded;

static void add_character(Decoded *decoded, int32_t character, size_t offset) {
  if (decoded->offsets) {
    decoded->offsets[decoded->count] = (int64_t)offset;
  }
  decoded->characters[decoded->count++] = character;
}

static Status decode(const Conversion *conversion, Text text, Decoded *decoded) {
  if (conversion->input == ENCODING_UTF8 && !conversion->replaces_controls &&
      unicode_is_ascii(text)) {
    for (size_t i = 0; i < text.size; i++) {
      add_character(decoded, (uint8_t)text.data[i], i);
    }
    return OK;
  }
  Text rest = text;
  Encoding encoding = unicode_take_byte_order(conversion->input, &rest);
  // A byte order mark counts as part of the first character.
  for (size_t offset = 0; rest.size > 0; offset = text.size - rest.size) {
    int32_t character = unicode_take(encoding, &rest);
    bool is_malformed = character == UNICODE_MALFORMED;
    if (is_malformed && conversion->is_strict) {
      return refuse_malformed();
    }
    bool is_replaced = is_malformed || is_unwanted_control(conversion, character);
    if (!is_replaced || !conversion->ignores_errors) {
      add_character(decoded, is_replaced ? conversion->replacement : character, offset);
    }
  }
  return OK;
}

static Status infer_decode(Inference *inference) {
  const Shape *input = infer_input(inference, 0);
  int64_t count = shape_has_rank(input) ? shape_element_count(input) : DIM_UNKNOWN;
  for (int i = 0; i < inference->output_count; i++) {
    *infer_output(inference, i) = SHAPE(i == 0 ? dim_add(count, 1) : DIM_UNKNOWN);
  }
  return OK;
}

// Outputs 1 and 2 are filled in place, and then cut to the characters that there are.
static Status run_decode(KernelCall *call) {
  Conversion conversion;
  TRY(read_conversion(call->attrs, &conversion));
  size_t count = tensor_element_count(call->inputs[0]);
  int64_t byte_count = 0;
  for (size_t i = 0; i < count; i++) {
    byte_count += (int64_t)tensor_get_text(call->inputs[0], i).size;
  }
  for (int i = 0; i < call->output_count; i++) {
    TRY(kernel_allocate_output(call, i, &SHAPE(i == 0 ? (int64_t)count + 1 : byte_count)));
  }
  Decoded decoded = {call->outputs[1].data, call->output_count > 2 ? call->outputs[2].data : NULL,
                     0};
  tensor_set_integer(call->outputs, 0, 0);
  for (size_t i = 0; i < count; i++) {
    TRY(decode(&conversion, tensor_get_text(call->inputs[0], i), &decoded));
    tensor_set_integer(call->outputs, i + 1, (int64_t)decoded.count);
  }
  for (int i = 1; i < call->output_count; i++) {
    call->outputs[i].shape.dims[0] = (int64_t)decoded.count;
  }
  return OK;
}

static Status infer_encode(Inference *inference) {
  Shape shape;
  TRY(infer_input_of_rank(inference, 0, 1, &shape));
  TRY(infer_input_of_rank(inference, 1, 1, &shape));
  if (shape.dims[0] == 0) {
    return status_invalid("input_splits cannot be empty");
  }
  *infer_output(inference, 0) =
      SHAPE(dim_is_known(shape.dims[0]) ? shape.dims[0] - 1 : DIM_UNKNOWN);
  return OK;
}

// The numbers that Unicode keeps out of texts for good.
static bool is_noncharacter(int32_t number) {
  return (number >= 0xfdd0 && number <= 0xfdef) || (number & 0xfffe) == 0xfffe;
}

// Where errors are ignored, TensorFlow drops only the numbers that are outside Unicode.
static int32_t character_to_encode(const Conversion *conversion, int32_t number) {
  if (!conversion->ignores_errors) {
    return unicode_is_character(number) && !is_noncharacter(number) ? number : UNICODE_MALFORMED;
  }
  if (number < 0 || number > UNICODE_LAST) {
    return UNICODE_MALFORMED;
  }
  bool can_be_written = unicode_is_character(number) || conversion->output != ENCODING_UTF8;
  return can_be_written ? number : UNICODE_REPLACEMENT;
}

static Status encode_all(KernelCall *call, Arena *arena) {
  Conversion conversion;
  TRY(read_conversion(call->attrs, &conversion));
  const Tensor *splits = call->inputs[1];
  TRY(elements_check_splits(splits, tensor_element_count(call->inputs[0])));
  const int32_t *numbers = call->inputs[0]->data;
  TextBuilder builder = {.arena = arena};
  for (size_t row = 0; row + 1 < tensor_element_count(splits); row++) {
    int64_t end = tensor_get_integer(splits, row + 1);
    for (int64_t i = tensor_get_integer(splits, row); i < end; i++) {
      TRY(write_character(&conversion, character_to_encode(&conversion, numbers[i]), &builder));
    }
    TRY(element_take_built(call->outputs, row, &builder));
  }
  return OK;
}

static Status run_encode(KernelCall *call) {
  return kernel_run_with_arena(call, encode_all);
}

#define ERRORS "errors: {'strict', 'replace', 'ignore'} = 'replace';"
#define REPLACEMENT "replacement_char: int = 65533"
#define CONTROLS "; replace_control_characters: bool = false"
#define INPUT "input_encoding: string;"
#define OUTPUT "output_encoding: {'UTF-8', 'UTF-16-BE', 'UTF-32-BE'};"
#define SPLITS "; Tsplits: {indices} = int64"
#define DECODE                                                                                     \
  .inputs = "input: string", .attributes = INPUT ERRORS REPLACEMENT CONTROLS SPLITS,               \
  .traits = OP_MAKES_RESULTS, .infer = infer_decode, .run = run_decode

static const OpRecord records[] = {
    {.name = "UnicodeDecode", .outputs = "row_splits: Tsplits; char_values: int32", DECODE},
    {
        .name = "UnicodeDecodeWithOffsets",
        .outputs = "row_splits: Tsplits; char_values: int32; char_to_byte_starts: int64",
        DECODE,
    },
    {
        .name = "UnicodeEncode",
        .inputs = "input_values: int32; input_splits: Tsplits",
        .outputs = "output: string",
        .attributes = ERRORS OUTPUT REPLACEMENT SPLITS,
        .infer = infer_encode,
        .run = run_encode,
    },
    {
        .name = "UnicodeTranscode",
        .inputs = "input: string",
        .outputs = "output: string",
        .attributes = INPUT OUTPUT ERRORS REPLACEMENT CONTROLS,
        .infer = infer_like_first_input,
        .run = run_transcode,
    },
};

REGISTER_OPS(records);

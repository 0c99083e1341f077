// Ops on binary data in strings: Base64, and the raw bytes of numbers.
#include <inttypes.h>
#include <string.h>

#include "ir/inference.h"
#include "ops/text/elements.h"

// The alphabet that is safe in URLs.
static const char base64_digits[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

static Status encode_base64(const void *pads, Text input, TextBuilder *output) {
  for (size_t start = 0; start < input.size; start += 3) {
    size_t size = MIN(input.size - start, 3);
    uint8_t bytes[3] = {0};
    memcpy(bytes, input.data + start, size);
    uint32_t bits = (uint32_t)bytes[0] << 16 | (uint32_t)bytes[1] << 8 | bytes[2];
    char group[4] = {'=', '=', '=', '='};
    for (size_t i = 0; i <= size; i++) {
      group[i] = base64_digits[(bits >> (18 - 6 * i)) & 63];
    }
    text_append(output, (Text){group, *(const bool *)pads ? sizeof group : size + 1});
  }
  return OK;
}

static Status run_encode_base64(KernelCall *call) {
  return elements_map(call, encode_base64, &attrs_get(call->attrs, "pad")->boolean);
}

// The context gives each digit's value plus one, and zero for other bytes.
static Status decode_base64(const void *context, Text input, TextBuilder *output) {
  const uint8_t *values = context;
  if (input.size % 4 == 0) {
    input.size -= text_ends_with(input, "==") ? 2 : text_ends_with(input, "=");
  }
  if (input.size % 4 == 1) {
    return status_invalid("Base64 cannot have %zu digits", input.size);
  }
  for (size_t start = 0; start < input.size; start += 4) {
    size_t size = MIN(input.size - start, 4);
    uint32_t bits = 0;
    for (size_t i = 0; i < size; i++) {
      uint32_t value = values[(uint8_t)input.data[start + i]];
      if (value == 0) {
        return status_invalid("byte %zu is not a digit of URL-safe Base64", start + i);
      }
      bits |= (value - 1) << (18 - 6 * i);
    }
    char bytes[3] = {(char)(bits >> 16), (char)(bits >> 8), (char)bits};
    text_append(output, (Text){bytes, size - 1});
  }
  return OK;
}

static Status run_decode_base64(KernelCall *call) {
  uint8_t values[UINT8_MAX + 1] = {0};
  for (uint8_t i = 0; base64_digits[i] != '\0'; i++) {
    values[(uint8_t)base64_digits[i]] = i + 1;
  }
  return elements_map(call, decode_base64, values);
}

static Status infer_rows(Inference *inference, int64_t width) {
  Shape *output = infer_output(inference, 0);
  *output = *infer_input(inference, 0);
  return shape_has_rank(output) ? shape_append(output, width) : OK;
}

static Status count_numbers(int64_t size, DType dtype, int64_t *count) {
  *count = size / (int64_t)dtype_size(dtype);
  if (size % (int64_t)dtype_size(dtype) != 0) {
    return status_invalid("%" PRId64 " bytes are not a whole number of %s", size,
                          dtype_name(dtype));
  }
  return OK;
}

static void swap_bytes(Tensor *tensor) {
  size_t width = dtype_size(tensor->dtype) / (dtype_in(tensor->dtype, DTYPES_COMPLEX) ? 2 : 1);
  char *end = (char *)tensor->data + tensor_byte_size(tensor);
  for (char *number = tensor->data; number < end; number += width) {
    for (size_t i = 0; i < width / 2; i++) {
      char byte = number[i];
      number[i] = number[width - 1 - i];
      number[width - 1 - i] = byte;
    }
  }
}

// Copies each string to a row of the output, cut short or padded with zeros.
static Status run_decode_rows(KernelCall *call) {
  Tensor *output = call->outputs;
  size_t row_size = (size_t)output->shape.dims[output->shape.rank - 1] * dtype_size(output->dtype);
  size_t size = tensor_byte_size(output);
  uint8_t *bytes = output->data;
  for (size_t i = 0; i * row_size < size; i++) {
    Text text = tensor_get_text(call->inputs[0], i);
    size_t copied = MIN(text.size, row_size);
    memcpy(bytes + i * row_size, text.data, copied);
    memset(bytes + i * row_size + copied, 0, row_size - copied);
  }
  for (size_t i = 0; output->dtype == DTYPE_BOOL && i < size; i++) {
    bytes[i] = bytes[i] != 0;
  }
  if (size > 0 && !attrs_get(call->attrs, "little_endian")->boolean) {
    swap_bytes(output);
  }
  return OK;
}

static Status infer_decode_raw(Inference *inference) {
  return infer_rows(inference, DIM_UNKNOWN);
}

static Status run_decode_raw(KernelCall *call) {
  const Tensor *input = call->inputs[0];
  size_t count = tensor_element_count(input);
  size_t size = count > 0 ? tensor_get_text(input, 0).size : 0;
  for (size_t i = 1; i < count; i++) {
    if (tensor_get_text(input, i).size != size) {
      return status_invalid("string %zu has %zu bytes, but the first has %zu", i,
                            tensor_get_text(input, i).size, size);
    }
  }
  int64_t width = 0;
  TRY(count_numbers((int64_t)size, call->outputs[0].dtype, &width));
  Shape shape = input->shape;
  TRY(shape_append(&shape, width));
  TRY(kernel_allocate_output(call, 0, &shape));
  return run_decode_rows(call);
}

static Status infer_decode_padded(Inference *inference) {
  TRY(infer_require_scalar(inference, 1));
  const Tensor *length = infer_input_value(inference, 1);
  int64_t width = DIM_UNKNOWN;
  if (length) {
    TRY(count_numbers(tensor_get_integer(length, 0), inference->outputs[0].dtype, &width));
    if (width <= 0) {
      return status_invalid("fixed_length must be positive");
    }
  }
  return infer_rows(inference, width);
}

static const OpRecord records[] = {
    {
        .name = "EncodeBase64",
        .inputs = "input: string",
        .outputs = "output: string",
        .attributes = "pad: bool = false",
        .infer = infer_like_first_input,
        .run = run_encode_base64,
    },
    {
        .name = "DecodeBase64",
        .inputs = "input: string",
        .outputs = "output: string",
        .infer = infer_like_first_input,
        .run = run_decode_base64,
    },
    {
        .name = "DecodeRaw",
        .inputs = "bytes: string",
        .outputs = "output: out_type",
        .attributes = "out_type: {floats, signed, uint8, uint16, complexes, bool};"
                      "little_endian: bool = true",
        .traits = OP_MAKES_RESULTS,
        .infer = infer_decode_raw,
        .run = run_decode_raw,
    },
    {
        .name = "DecodePaddedRaw",
        .inputs = "input_bytes: string; fixed_length: int32",
        .outputs = "output: out_type",
        .attributes = "out_type: {floats, signed, uint8, uint16}; little_endian: bool = true",
        .infer = infer_decode_padded,
        .run = run_decode_rows,
    },
};

REGISTER_OPS(records);

// The ops that decode image files. The contents decide the format, whatever the op is called.
#include <string.h>

#include "ir/inference.h"
#include "ir/kernel.h"
#include "ops/image/codecs.h"

typedef enum Format {
  FORMAT_JPEG = 1 << 0,
  FORMAT_PNG = 1 << 1,
  FORMAT_BMP = 1 << 2,
  FORMAT_GIF = 1 << 3,
} Format;

typedef struct Decoder {
  unsigned formats;
  const char *expected;
} Decoder;

static const Decoder jpeg_only = {FORMAT_JPEG, "JPEG"};
static const Decoder bmp_only = {FORMAT_BMP, "BMP"};
static const Decoder compressed = {FORMAT_JPEG | FORMAT_PNG | FORMAT_GIF, "JPEG or PNG"};
static const Decoder any_format = {~0U, "JPEG, PNG or BMP"};

static Status check_jpeg_attributes(Attrs attrs) {
  const Attr *ratio = attrs_find(attrs, "ratio");
  if (ratio && ((uint64_t)ratio->integer > 8 || __builtin_popcountll(ratio->integer) != 1)) {
    return status_invalid("ratio must be 1, 2, 4 or 8");
  }
  return OK;
}

static Status infer_decode(Inference *inference) {
  TRY(infer_require_scalar(inference, 0));
  TRY(check_jpeg_attributes(inference->attrs));
  int64_t channels = attrs_get(inference->attrs, "channels")->integer;
  if (channels < 0 || channels == 2 || channels > 4) {
    return status_invalid("channels must be 0, 1, 3 or 4");
  }
  *infer_output(inference, 0) = SHAPE(DIM_UNKNOWN, DIM_UNKNOWN, channels ? channels : DIM_UNKNOWN);
  return inference->input_count > 1 ? infer_require_shape(inference, 1, &SHAPE(4)) : OK;
}

static JpegReading jpeg_reading_of(const KernelCall *call) {
  Attrs attrs = call->attrs;
  JpegReading reading = {.ratio = 1, .upsamples_smoothly = true, .acceptable_fraction = 1};
  if (attrs_find(attrs, "ratio")) {
    reading = (JpegReading){
        .ratio = (int)attrs_get(attrs, "ratio")->integer,
        .upsamples_smoothly = attrs_get(attrs, "fancy_upscaling")->boolean,
        .is_accurate = text_is(attrs_get(attrs, "dct_method")->string, "INTEGER_ACCURATE"),
        .recovers_truncated = attrs_get(attrs, "try_recover_truncated")->boolean,
        .acceptable_fraction = attrs_get(attrs, "acceptable_fraction")->real,
        .window = call->input_count > 1 ? call->inputs[1]->data : NULL,
    };
  }
  reading.channels = attrs_get(attrs, "channels")->integer;
  return reading;
}

// 8 bits become 16 when multiplied by `widening`.
static Status give_picture(KernelCall *call, const Picture *picture, unsigned widening) {
  Tensor *output = &call->outputs[0];
  TRY(kernel_allocate_output(
      call, 0,
      &SHAPE((int64_t)picture->height, (int64_t)picture->width, (int64_t)picture->channels)));
  if (output->dtype == (picture->is_16_bit ? DTYPE_UINT16 : DTYPE_UINT8)) {
    memcpy(output->data, picture->samples, tensor_byte_size(output));
    return OK;
  }
  size_t count = tensor_element_count(output);
  float unit = 1.0F / (float)(widening * UINT8_MAX);
  for (size_t index = 0; index < count; index++) {
    unsigned sample = picture->is_16_bit ? ((const uint16_t *)picture->samples)[index]
                                         : picture->samples[index] * widening;
    if (output->dtype == DTYPE_UINT16) {
      ((uint16_t *)output->data)[index] = sample;
    } else {
      ((float *)output->data)[index] = (float)sample * unit;
    }
  }
  return OK;
}

static Status decode(KernelCall *call, Arena *arena) {
  const Decoder *decoder = call->record->variant;
  Text file = tensor_get_text(call->inputs[0], 0);
  size_t channels = attrs_get(call->attrs, "channels")->integer;
  Picture picture;
  // TensorFlow repeats the byte of a PNG file, and pads that of the others with zeros.
  unsigned widening = 0x100;
  if (decoder->formats & FORMAT_JPEG && text_starts_with(file, "\xff\xd8\xff")) {
    JpegReading reading = jpeg_reading_of(call);
    TRY(jpeg_file_read(arena, file, &reading, &picture));
  } else if (decoder->formats & FORMAT_PNG && text_starts_with(file, "\x89PNG\r\n\x1a\n")) {
    TRY(png_file_read(arena, file, channels, call->outputs[0].dtype != DTYPE_UINT8, &picture));
    widening = 0x101;
  } else if (decoder->formats & FORMAT_BMP && text_starts_with(file, "BM")) {
    TRY(bmp_file_read(arena, file, channels, &picture));
  } else if (decoder->formats & FORMAT_GIF && text_starts_with(file, "GIF8")) {
    return status_unimplemented("Tenon does not decode GIF files");
  } else {
    return status_invalid("the contents are not a %s file", decoder->expected);
  }
  return give_picture(call, &picture, widening);
}

static Status run_decode(KernelCall *call) {
  return kernel_run_with_arena(call, decode);
}

static Status infer_jpeg_shape(Inference *inference) {
  *infer_output(inference, 0) = SHAPE(3);
  return infer_require_scalar(inference, 0);
}

static Status run_jpeg_shape(KernelCall *call) {
  Picture picture;
  TRY(jpeg_file_read(NULL, tensor_get_text(call->inputs[0], 0),
                     &(JpegReading){.wants_only_sizes = true}, &picture));
  tensor_set_integer(&call->outputs[0], 0, (int64_t)picture.height);
  tensor_set_integer(&call->outputs[0], 1, (int64_t)picture.width);
  tensor_set_integer(&call->outputs[0], 2, (int64_t)picture.channels);
  return OK;
}

#define DECODER(op, decoder, more_inputs, dtype, more_attributes)                                  \
  .name = (op), .inputs = "contents: string" more_inputs, .outputs = "image: " dtype,              \
  .attributes = "channels: int = 0" more_attributes, .traits = OP_MAKES_RESULTS,                   \
  .variant = &(decoder), .infer = infer_decode, .run = run_decode
#define JPEG_ATTRIBUTES                                                                            \
  "; ratio: int = 1; fancy_upscaling: bool = true; try_recover_truncated: bool = false; "          \
  "acceptable_fraction: float = 1.0; dct_method: {'', 'INTEGER_FAST', 'INTEGER_ACCURATE'} = ''"

static const OpRecord records[] = {
    {DECODER("DecodeJpeg", compressed, "", "uint8", JPEG_ATTRIBUTES)},
    {DECODER("DecodeAndCropJpeg", jpeg_only, "; crop_window: int32", "uint8", JPEG_ATTRIBUTES)},
    {DECODER("DecodePng", compressed, "", "dtype", "; dtype: {uint8, uint16} = uint8")},
    {DECODER("DecodeBmp", bmp_only, "", "uint8", "")},
    {DECODER("DecodeImage", any_format, "", "dtype",
             "; dtype: {uint8, uint16, float32} = uint8; expand_animations: bool = true")},
    {
        .name = "ExtractJpegShape",
        .inputs = "contents: string",
        .outputs = "image_shape: output_type",
        .attributes = "output_type: {indices} = int32",
        .infer = infer_jpeg_shape,
        .run = run_jpeg_shape,
    },
};

REGISTER_OPS(records);

// Reading and writing WAV files of 16-bit samples.
#include <math.h>
#include <string.h>

#include "ir/inference.h"
#include "ir/kernel.h"

// The structures of the file, which is little-endian like the processors that Tenon runs on.
typedef struct ChunkHeader {
  char name[4];
  uint32_t size;
} ChunkHeader;

typedef struct WavFormat {
  uint16_t encoding;
  uint16_t channels;
  uint32_t sample_rate;
  uint32_t bytes_per_second;
  uint16_t frame_size;
  uint16_t sample_bits;
} WavFormat;

typedef struct WavHeader {
  ChunkHeader file;
  char kind[4];
  ChunkHeader format_header;
  WavFormat format;
  ChunkHeader data_header;
} WavHeader;

enum { ENCODING_PCM = 1, FULL_SCALE = 1 << 15 };

static Status read_format(Text chunk, WavFormat *format) {
  if (chunk.size != sizeof *format && chunk.size != sizeof *format + 2) {
    return status_invalid("the WAV format chunk must have 16 or 18 bytes, not %zu", chunk.size);
  }
  memcpy(format, chunk.data, sizeof *format);
  if (format->encoding != ENCODING_PCM || format->sample_bits != 16) {
    return status_invalid("only 16-bit PCM WAV files can be read, not %d bits in encoding %d",
                          format->sample_bits, format->encoding);
  }
  if (format->channels == 0 || format->frame_size != format->channels * sizeof(int16_t) ||
      format->bytes_per_second != format->frame_size * format->sample_rate) {
    return status_invalid("the sizes in the WAV header do not fit its %d channels",
                          format->channels);
  }
  return OK;
}

static Status read_chunks(Text file, WavFormat *format, Text *samples) {
  size_t position = offsetof(WavHeader, format_header);
  if (file.size < position || !text_starts_with(file, "RIFF") ||
      memcmp(file.data + offsetof(WavHeader, kind), "WAVE", 4) != 0) {
    return status_invalid("the contents are not a WAV file");
  }
  while (position < file.size) {
    ChunkHeader header;
    if (file.size - position < sizeof header) {
      return status_invalid("the WAV file ends within the header of a chunk");
    }
    memcpy(&header, file.data + position, sizeof header);
    position += sizeof header;
    Text chunk = {file.data + position, header.size};
    bool is_format = format->channels == 0 && memcmp(header.name, "fmt ", 4) == 0;
    bool is_data = memcmp(header.name, "data", 4) == 0;
    if ((is_format || is_data) && chunk.size > file.size - position) {
      return status_invalid("the WAV file ends within its chunk '%.4s'", header.name);
    }
    if (is_format) {
      TRY(read_format(chunk, format));
    } else if (is_data && samples->data) {
      return status_invalid("the WAV file has more than one data chunk");
    } else if (is_data) {
      *samples = chunk;
    }
    position += chunk.size;
  }
  return OK;
}

static Status infer_decode(Inference *inference) {
  TRY(infer_require_scalar(inference, 0));
  int64_t samples = attrs_get(inference->attrs, "desired_samples")->integer;
  int64_t channels = attrs_get(inference->attrs, "desired_channels")->integer;
  if (samples < -1 || channels < -1) {
    return status_invalid("desired_samples and desired_channels must be at least -1");
  }
  *infer_output(inference, 0) = SHAPE(samples, channels);
  *infer_output(inference, 1) = SHAPE_SCALAR;
  return OK;
}

// Missing samples are silent, and missing channels repeat the last.
static Status run_decode(KernelCall *call) {
  WavFormat format = {0};
  Text samples = {0};
  TRY(read_chunks(tensor_get_text(call->inputs[0], 0), &format, &samples));
  if (format.frame_size == 0 || !samples.data) {
    return status_invalid("the WAV file lacks a format chunk or a data chunk");
  }
  int64_t stored_frames = (int64_t)(samples.size / format.frame_size);
  int64_t frames = attrs_get(call->attrs, "desired_samples")->integer;
  int64_t channels = attrs_get(call->attrs, "desired_channels")->integer;
  frames = frames < 0 ? stored_frames : frames;
  channels = channels < 0 ? format.channels : channels;
  TRY(kernel_allocate_output(call, 0, &SHAPE(frames, channels)));
  TRY(kernel_allocate_output(call, 1, &SHAPE_SCALAR));
  tensor_set_integer(&call->outputs[1], 0, format.sample_rate);
  float *audio = call->outputs[0].data;
  for (int64_t frame = 0; channels > 0 && frame < frames; frame++) {
    for (int64_t channel = 0; channel < channels; channel++) {
      int16_t sample = 0;
      if (frame < stored_frames) {
        size_t index = frame * format.channels + MIN(channel, format.channels - 1);
        memcpy(&sample, samples.data + index * sizeof sample, sizeof sample);
      }
      *audio++ = (float)sample / FULL_SCALE;
    }
  }
  return OK;
}

static Status infer_encode(Inference *inference) {
  Shape audio;
  TRY(infer_input_of_rank(inference, 0, 2, &audio));
  *infer_output(inference, 0) = SHAPE_SCALAR;
  return infer_require_scalar(inference, 1);
}

static Status run_encode(KernelCall *call) {
  const Tensor *audio = call->inputs[0];
  int64_t channels = audio->shape.dims[1];
  int64_t rate = tensor_get_integer(call->inputs[1], 0);
  size_t count = tensor_element_count(audio);
  size_t size = sizeof(WavHeader) + count * sizeof(int16_t);
  if (rate < 1 || channels < 1 || channels > UINT16_MAX || size > UINT32_MAX) {
    return status_invalid("a WAV file needs a positive sample rate, 1 to 65535 channels and "
                          "less than 4 GiB");
  }
  size_t frame_size = channels * sizeof(int16_t);
  WavHeader header = {
      .file = {"RIFF", size - sizeof(ChunkHeader)},
      .kind = "WAVE",
      .format_header = {"fmt ", sizeof(WavFormat)},
      .format = {ENCODING_PCM, channels, rate, rate * frame_size, frame_size, 16},
      .data_header = {"data", size - sizeof(WavHeader)},
  };
  char *file = NULL;
  TRY(string_allocate(call->outputs[0].data, size, &file));
  memcpy(file, &header, sizeof header);
  for (size_t index = 0; index < count; index++) {
    float level = roundf(((const float *)audio->data)[index] * FULL_SCALE);
    int16_t sample = (int16_t)(isnan(level) ? 0 : fminf(fmaxf(level, INT16_MIN), INT16_MAX));
    memcpy(file + sizeof header + index * sizeof sample, &sample, sizeof sample);
  }
  return OK;
}

static const OpRecord records[] = {
    {
        .name = "DecodeWav",
        .inputs = "contents: string",
        .outputs = "audio: float32; sample_rate: int32",
        .attributes = "desired_channels: int = -1; desired_samples: int = -1",
        .traits = OP_MAKES_RESULTS,
        .infer = infer_decode,
        .run = run_decode,
    },
    {
        .name = "EncodeWav",
        .inputs = "audio: float32; sample_rate: int32",
        .outputs = "contents: string",
        .infer = infer_encode,
        .run = run_encode,
    },
};

REGISTER_OPS(records);

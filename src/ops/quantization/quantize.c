// Converting between floats and the quantised dtypes.
//
// The arithmetic is in floats and in TensorFlow's order, since a last bit can decide a level.
#include <float.h>
#include <math.h>

#include "ops/quantization/channels.h"

typedef enum Mode { MODE_MIN_COMBINED, MODE_MIN_FIRST, MODE_SCALED } Mode;

// What the attributes say of the integers.
typedef struct Coding {
  Mode mode;
  double lowest;
  double highest;
  float lowest_scaled; // The lowest that MODE_SCALED uses.
  bool rounds_to_even;
} Coding;

static Coding coding_of(Attrs attrs) {
  Text mode = attrs_get(attrs, "mode")->string;
  DType dtype = attrs_get(attrs, "T")->dtype;
  double levels = ldexp(1, 8 * (int)dtype_size(dtype));
  double lowest = dtype == DTYPE_QUINT8 || dtype == DTYPE_QUINT16 ? 0 : -levels / 2;
  Coding coding = {
      .mode = text_is(mode, "MIN_FIRST") ? MODE_MIN_FIRST : MODE_MIN_COMBINED,
      .lowest = lowest,
      .highest = lowest + levels - 1,
      .lowest_scaled = (float)(lowest + attrs_get(attrs, "narrow_range")->boolean),
      .rounds_to_even = text_is(attrs_get(attrs, "round_mode")->string, "HALF_TO_EVEN"),
  };
  coding.mode = text_is(mode, "SCALED") ? MODE_SCALED : coding.mode;
  return coding;
}

static Status infer_conversion(Inference *inference) {
  Coding coding = coding_of(inference->attrs);
  Shape range;
  TRY(channels_infer(inference, 0, &range));
  TRY(channels_check_range(inference, 1, &range));
  if (coding.rounds_to_even && coding.mode != MODE_SCALED) {
    return status_invalid("the round mode HALF_TO_EVEN needs the mode SCALED");
  }
  if (coding.mode == MODE_MIN_FIRST && range.rank > 0) {
    return status_unimplemented("the mode MIN_FIRST does not work along an axis");
  }
  *infer_output(inference, 0) = *infer_input(inference, 0);
  // TensorFlow treats an axis of one channel as no axis.
  if (range.rank > 0 && (range.dims[0] == 1 || !dim_is_known(range.dims[0]))) {
    range = range.dims[0] == 1 ? SHAPE_SCALAR : SHAPE_UNRANKED;
  }
  for (int i = 1; i < inference->output_count; i++) {
    *infer_output(inference, i) = range;
  }
  return OK;
}

// A level stands for (level + shift) * step + base.
typedef struct Decoder {
  float shift;
  float step;
  float base;
} Decoder;

static Decoder decoder_for_range(const Coding *coding, float min, float max) {
  float step = (max - min) / (float)(coding->highest - coding->lowest);
  if (coding->mode == MODE_MIN_COMBINED) {
    return (Decoder){.shift = (float)-coding->lowest, .step = step, .base = min};
  }
  if (coding->mode == MODE_MIN_FIRST) {
    float first = min == max ? min : roundf(min / step) * step;
    return (Decoder){.step = step, .base = first - (float)coding->lowest * step};
  }
  step = max / (float)coding->highest;
  return (Decoder){.step = coding->lowest == 0 ? step : fmaxf(min / coding->lowest_scaled, step)};
}

static Status run_dequantize(KernelCall *call) {
  Coding coding = coding_of(call->attrs);
  Channels channels = channels_of(call, 0);
  for (size_t channel = 0; channel < channels.count; channel++) {
    Decoder decoder = decoder_for_range(&coding, (float)tensor_get_real(call->inputs[1], channel),
                                        (float)tensor_get_real(call->inputs[2], channel));
    for (size_t i = 0; i < channels.size; i++) {
      size_t at = channels_element(&channels, channel, i);
      float level = (float)tensor_get_integer(call->inputs[0], at);
      tensor_set_real(&call->outputs[0], at, (level + decoder.shift) * decoder.step + decoder.base);
    }
  }
  return OK;
}

typedef struct Encoder {
  float min;
  float max;
  float scale;
} Encoder;

static float scale_to_reach(float level, float end) {
  return level * end > 0 ? level / end : FLT_MAX;
}

// Widens the range to hold zero and to be no narrower than `narrowest`, relative to its ends.
static Encoder encoder_for_range(const Coding *coding, float min, float max, float narrowest) {
  float width = fmaxf(1, fmaxf(fabsf(min), fabsf(max))) * narrowest;
  min = fminf(min, 0);
  max = fmaxf(fmaxf(max, min + width), 0);
  if (coding->mode != MODE_SCALED) {
    return (Encoder){min, max, (float)((coding->highest - coding->lowest) / (max - min))};
  }
  float highest = (float)coding->highest;
  float scale = fminf(scale_to_reach(coding->lowest_scaled, min), scale_to_reach(highest, max));
  return (Encoder){coding->lowest_scaled / scale, highest / scale, scale};
}

static float encode(const Coding *coding, const Encoder *encoder, float x) {
  float lowest = (float)coding->lowest;
  if (coding->mode == MODE_MIN_FIRST) {
    return roundf(x * encoder->scale) - (roundf(encoder->min * encoder->scale) - lowest);
  }
  x = fmaxf(fminf(x, encoder->max), encoder->min);
  if (coding->mode == MODE_SCALED) {
    return coding->rounds_to_even ? nearbyintf(x * encoder->scale) : roundf(x * encoder->scale);
  }
  float level = (x - encoder->min) * encoder->scale;
  return lowest == 0 ? floorf(level + 0.5F) : roundf(level + lowest);
}

static Status run_quantize(KernelCall *call) {
  Coding coding = coding_of(call->attrs);
  Channels channels = channels_of(call, 0);
  float narrowest = (float)attrs_get(call->attrs, "ensure_minimum_range")->real;
  for (size_t channel = 0; channel < channels.count; channel++) {
    float min = (float)tensor_get_real(call->inputs[1], channel);
    float max = (float)tensor_get_real(call->inputs[2], channel);
    if (max < min) {
      return status_invalid("max_range is %g, which is below min_range, %g", max, min);
    }
    Encoder encoder = encoder_for_range(&coding, min, max, narrowest);
    for (size_t i = 0; i < channels.size; i++) {
      size_t at = channels_element(&channels, channel, i);
      double level = encode(&coding, &encoder, ((const float *)call->inputs[0]->data)[at]);
      tensor_set_real(&call->outputs[0], at, fmin(fmax(level, coding.lowest), coding.highest));
    }
    tensor_set_real(&call->outputs[1], channel, encoder.min);
    tensor_set_real(&call->outputs[2], channel, encoder.max);
  }
  return OK;
}

#define CODING "T: {quantized}; mode: {'MIN_COMBINED', 'MIN_FIRST', 'SCALED'} = 'MIN_COMBINED'; "

static const OpRecord records[] = {
    {
        .name = "Dequantize",
        .inputs = "input: T; min_range: float32; max_range: float32",
        .outputs = "output: dtype",
        .attributes = CODING "narrow_range: bool = false; axis: int = -1; "
                             "dtype: {bfloat16, float32} = float32",
        .infer = infer_conversion,
        .run = run_dequantize,
    },
    {
        .name = "QuantizeV2",
        .inputs = "input: float32; min_range: float32; max_range: float32",
        .outputs = "output: T; output_min: float32; output_max: float32",
        .attributes = CODING "round_mode: {'HALF_AWAY_FROM_ZERO', 'HALF_TO_EVEN'} = "
                             "'HALF_AWAY_FROM_ZERO'; narrow_range: bool = false; axis: int = -1; "
                             "ensure_minimum_range: float = 0.01",
        .infer = infer_conversion,
        .run = run_quantize,
    },
};

REGISTER_OPS(records);

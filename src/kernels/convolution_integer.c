// Convolutions of int32.
#include "kernels/convolution_integer.h"

#include <string.h>

#include "kernels/patches.h"

// Adds what one tap carries between a pixel of the input and one of the output.
static void add_tap(const ConvolutionShape *shape, const uint32_t *source, const uint32_t *weights,
                    uint32_t *target) {
  int64_t channels = shape->window.channels / shape->groups;
  int64_t columns = shape->output_channels / shape->groups;
  for (int64_t channel = 0; channel < shape->window.channels; channel++) {
    const uint32_t *row = weights + channel % channels * shape->output_channels;
    int64_t first = channel / channels * columns;
    for (int64_t column = first; column < first + columns; column++) {
      if (shape->is_transposed) {
        target[channel] += source[column] * row[column];
      } else {
        target[column] += source[channel] * row[column];
      }
    }
  }
}

void convolution_integer_run(const ConvolutionShape *shape, const uint32_t *source,
                             const uint32_t *filter, uint32_t *target) {
  const Window *window = &shape->window;
  size_t outputs = (size_t)(window->batch * window_output_pixels(window));
  size_t inputs = (size_t)(window->batch * window_input_pixels(window));
  size_t pixels = shape->is_transposed ? inputs : outputs;
  memset(target, 0, pixels * convolution_target_channels(shape) * sizeof(uint32_t));
  int64_t tap_size = window->channels / shape->groups * shape->output_channels;
  for (size_t row = 0; row < outputs && tap_size > 0; row++) {
    size_t output = row * (size_t)shape->output_channels;
    for (int64_t tap = 0; tap < window_taps(window); tap++) {
      size_t input = 0;
      if (patches_locate_tap(window, row, tap, &input)) {
        add_tap(shape, source + (shape->is_transposed ? output : input), filter + tap * tap_size,
                target + (shape->is_transposed ? input : output));
      }
    }
  }
}

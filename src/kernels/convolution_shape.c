// Splitting a transposed convolution into phases.
#include "kernels/convolution_shape.h"

#include "kernels/gemm_blocks.h"

// Taps that lie a multiple of this apart reach the same phase.
static size_t tap_period(const WindowAxis *axis) {
  size_t stride = (size_t)axis->stride;
  return stride / greatest_common_divisor(stride, (size_t)axis->dilation);
}

// Where the taps of one axis that start with `first` stand once they have been gathered.
static Span gathered_taps(const WindowAxis *axis, size_t first) {
  return span_part((size_t)axis->size, first, tap_period(axis));
}

// The phases' boxes of taps follow each other in row-major order.
static size_t taps_before(const Window *window, const Span box[WINDOW_MAX_RANK]) {
  size_t before = 0;
  size_t inner_taps = 1;
  for (int index = WINDOW_MAX_RANK - 1; index >= 0; index--) {
    before = box[index].begin * inner_taps + span_size(box[index]) * before;
    inner_taps *= (size_t)window->axes[index].size;
  }
  return before;
}

size_t convolution_packed_tap(const ConvolutionShape *shape, size_t tap) {
  if (!shape->is_transposed) {
    return tap;
  }
  Span box[WINDOW_MAX_RANK];
  size_t within = 0;
  size_t inner_taps = 1;
  for (int index = WINDOW_MAX_RANK - 1; index >= 0; index--) {
    const WindowAxis *axis = &shape->window.axes[index];
    size_t position = tap % (size_t)axis->size;
    tap /= (size_t)axis->size;
    box[index] = gathered_taps(axis, position % tap_period(axis));
    // Later taps read earlier pixels of the source, so they come first.
    within += (span_size(box[index]) - 1 - position / tap_period(axis)) * inner_taps;
    inner_taps *= span_size(box[index]);
  }
  return taps_before(&shape->window, box) + within;
}

static size_t axis_phase_count(const WindowAxis *axis) {
  return (size_t)MIN(axis->stride, axis->input);
}

size_t convolution_phase_count(const ConvolutionShape *shape) {
  size_t count = 1;
  for (int index = 0; shape->is_transposed && index < WINDOW_MAX_RANK; index++) {
    count *= axis_phase_count(&shape->window.axes[index]);
  }
  return count;
}

// The axis that makes positions `start`, `start + stride` and so on of the forward one's input.
static WindowAxis reverse_axis(const WindowAxis *forward, int64_t start, Span *taps) {
  int64_t period = (int64_t)tap_period(forward);
  WindowAxis axis = {
      .input = forward->output,
      .output = DIVIDE_UP(forward->input - start, forward->stride),
      .stride = 1,
      .dilation = forward->dilation * period / forward->stride,
  };
  *taps = (Span){0, 0};
  for (int64_t tap = 0; tap < MIN(period, forward->size); tap++) {
    if ((window_position(forward, 0, tap) - start) % forward->stride == 0) {
      *taps = gathered_taps(forward, (size_t)tap);
      axis.size = (int64_t)span_size(*taps);
      int64_t last_tap = tap + (axis.size - 1) * period;
      axis.pad_before = (window_position(forward, 0, last_tap) - start) / forward->stride;
      break;
    }
  }
  return axis;
}

Phase convolution_phase(const ConvolutionShape *shape, size_t index) {
  Phase phase = {.window = shape->window};
  phase.window.channels = (int64_t)convolution_source_channels(shape);
  Span box[WINDOW_MAX_RANK] = {0};
  size_t stride = convolution_target_channels(shape);
  for (int position = WINDOW_MAX_RANK - 1; position >= 0; position--) {
    const WindowAxis *axis = &shape->window.axes[position];
    phase.target_strides[position] = stride;
    if (shape->is_transposed) {
      size_t start = index % axis_phase_count(axis);
      index /= axis_phase_count(axis);
      phase.window.axes[position] = reverse_axis(axis, (int64_t)start, &box[position]);
      phase.target_offset += start * stride;
      phase.target_strides[position] *= axis_phase_count(axis);
    }
    stride *= (size_t)(shape->is_transposed ? axis->input : axis->output);
  }
  phase.target_image_stride = stride;
  phase.first_tap = taps_before(&shape->window, box);
  return phase;
}

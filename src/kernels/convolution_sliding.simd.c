// Sliding a window along the lines of an image with very few channels.
#include "kernels/convolution_sliding.h"

#include "kernels/epilogue_simd.h"
#include "kernels/patches.h"

enum {
  MOST_SIDE = 5,
  GRADIENT_SIDE = 3,
  // The gradients of so many pixels stay in the L1 cache for the next channel or plane.
  GRADIENT_BLOCK_PIXELS = 256,
};

// Between the inputs of neighbouring taps, in elements.
typedef struct TapStrides {
  size_t plane;
  size_t line;
} TapStrides;

static TapStrides tap_strides(const Window *window) {
  return (TapStrides){patches_pixel_offset(window, 0, window->depth.dilation, 0, 0),
                      patches_pixel_offset(window, 0, 0, window->height.dilation, 0)};
}

static PatchLine before_lines(const Window *window, Span lines) {
  size_t width = (size_t)window->width.output;
  return patches_before_rows(window, (Span){lines.begin * width, lines.end * width});
}

static size_t line_offset(const Window *window, const PatchLine *line) {
  return patches_pixel_offset(window, line->image, line->z * window->depth.stride,
                              line->y * window->height.stride, 0);
}

// One vector of channels of one line of the target.
typedef struct Slide {
  const float *source;
  TapStrides strides;
  size_t planes;
  size_t width;
  const float *filter;
  size_t filter_stride;
  size_t column;
  size_t lanes;
  size_t offset; // In the target.
  size_t pixel_stride;
} Slide;

static ALWAYS_INLINE void add_taps(size_t side, size_t channels, const float *input,
                                   const float *filter, size_t filter_stride, Floats *sums) {
  for (size_t channel = 0; channel < channels; channel++) {
    Floats weights[MOST_SIDE];
    UNROLLED for (size_t tap = 0; tap < side; tap++) {
      weights[tap] = floats_load(filter + (tap * channels + channel) * filter_stride);
    }
    UNROLLED for (size_t x = 0; x < SLIDING_PIXELS + side - 1; x++) {
      Floats value = floats_splat(input[x * channels + channel]);
      UNROLLED for (size_t tap = 0; tap < side; tap++) {
        if (x >= tap && x - tap < SLIDING_PIXELS) {
          sums[x - tap] += value * weights[tap];
        }
      }
    }
  }
}

// The last pixels overlap those before them.
static ALWAYS_INLINE void slide_along(size_t side, size_t channels, Slide slide, Epilogue epilogue,
                                      float *target) {
  for (size_t next = 0; next < slide.width; next += SLIDING_PIXELS) {
    size_t x = MIN(next, slide.width - SLIDING_PIXELS);
    Floats sums[SLIDING_PIXELS] = {0};
    const float *filter = slide.filter;
    for (size_t plane = 0; plane < slide.planes; plane++) {
      const float *input = slide.source + plane * slide.strides.plane + x * channels;
      for (size_t line = 0; line < side; line++, input += slide.strides.line) {
        input = pointer_in_register(input);
        filter = pointer_in_register(filter);
        add_taps(side, channels, input, filter, slide.filter_stride, sums);
        filter += side * channels * slide.filter_stride;
      }
    }
    size_t offset = slide.offset + x * slide.pixel_stride;
    epilogue_apply_to_rows(&epilogue, sums, SLIDING_PIXELS, slide.column, offset,
                           slide.pixel_stride, slide.lanes);
    UNROLLED for (size_t pixel = 0; pixel < SLIDING_PIXELS; pixel++) {
      floats_store_some(target + offset + pixel * slide.pixel_stride, sums[pixel], slide.lanes);
    }
  }
}

static NEVER_INLINE void slide_vector(const FloatConvolution *convolution, const Slide *slide) {
  const Window *window = convolution->window;
  UNROLLED for (size_t channels = 1; channels <= SLIDING_MOST_CHANNELS; channels++) {
    if ((size_t)window->channels == channels && window->width.size == 3) {
      slide_along(3, channels, *slide, convolution->epilogue, convolution->target);
    } else if ((size_t)window->channels == channels) {
      slide_along(MOST_SIDE, channels, *slide, convolution->epilogue, convolution->target);
    }
  }
}

static void convolve_lines(void *context, size_t begin, size_t end, int worker) {
  (void)worker;
  const FloatConvolution *convolution = context;
  const Window *window = convolution->window;
  const Panels *panels = convolution->panels;
  Slide slide = {
      .strides = tap_strides(window),
      .planes = (size_t)window->depth.size,
      .width = (size_t)window->width.output,
      .pixel_stride = panels->columns,
  };
  size_t offset = begin * slide.width * panels->columns;
  for (PatchLine line = before_lines(window, (Span){begin, end}); patches_next_line(window, &line);
       offset += slide.width * panels->columns) {
    slide.source = convolution->source + line_offset(window, &line);
    for (size_t panel = 0; panel < panels->count; panel++) {
      slide.filter_stride = panels_stride(panels, panel);
      for (size_t done = 0; done < slide.filter_stride; done += FLOAT_LANES) {
        slide.filter = convolution->filter + panel * panels->width * panels->depth + done;
        slide.column = panel * panels->width + done;
        slide.lanes = MIN(panels->columns - slide.column, FLOAT_LANES);
        slide.offset = offset + slide.column;
        slide_vector(convolution, &slide);
      }
    }
    if (convolution->epilogue.finish) {
      convolution->epilogue.finish(convolution->epilogue.finish_context,
                                   convolution->target + offset, slide.width, panels->columns,
                                   panels->columns);
    }
  }
}

// One input channel in one plane of the window, and one vector of output channels.
typedef struct TapSums {
  const float *input;
  const float *output_gradient;
  float *target;
  size_t lanes;
} TapSums;

static ALWAYS_INLINE void add_tap_sums(size_t channels, const ConvolutionShape *shape, Span lines,
                                       TapSums taps) {
  const Window *window = &shape->window;
  size_t columns = (size_t)shape->output_channels;
  size_t width = (size_t)window->width.output;
  size_t line_stride = tap_strides(window).line;
  size_t offsets[GRADIENT_BLOCK_PIXELS / SLIDING_PIXELS];
  size_t count = 0;
  for (PatchLine line = before_lines(window, lines); patches_next_line(window, &line);) {
    offsets[count++] = line_offset(window, &line);
  }
  const float *source = taps.output_gradient + lines.begin * width * columns;
  Floats sums[GRADIENT_SIDE][GRADIENT_SIDE] = {0};
  for (size_t line = 0; line < count; line++) {
    const float *input = taps.input + offsets[line];
    for (size_t left = width; left > 0; left--, input += channels, source += columns) {
      Floats gradients = floats_load_some(source, taps.lanes);
      UNROLLED for (size_t y = 0; y < GRADIENT_SIDE; y++) {
        UNROLLED for (size_t x = 0; x < GRADIENT_SIDE; x++) {
          sums[y][x] += input[y * line_stride + x * channels] * gradients;
        }
      }
    }
  }
  UNROLLED for (size_t y = 0; y < GRADIENT_SIDE; y++) {
    UNROLLED for (size_t x = 0; x < GRADIENT_SIDE; x++) {
      float *target = taps.target + (y * GRADIENT_SIDE + x) * channels * columns;
      floats_store_some(target, floats_load_some(target, taps.lanes) + sums[y][x], taps.lanes);
    }
  }
}

static void add_block(const SlidingGradient *gradient, Span lines, size_t plane, size_t channel) {
  const ConvolutionShape *shape = gradient->shape;
  size_t columns = (size_t)shape->output_channels;
  size_t row = plane * GRADIENT_SIDE * GRADIENT_SIDE * (size_t)shape->window.channels + channel;
  for (size_t column = 0; column < columns; column += FLOAT_LANES) {
    TapSums taps = {
        .input = gradient->input + plane * tap_strides(&shape->window).plane + channel,
        .output_gradient = gradient->output_gradient + column,
        .target = gradient->filter_gradient + row * columns + column,
        .lanes = MIN(columns - column, FLOAT_LANES),
    };
    UNROLLED for (size_t channels = 1; channels <= SLIDING_MOST_CHANNELS; channels++) {
      if ((size_t)shape->window.channels == channels) {
        add_tap_sums(channels, shape, lines, taps);
      }
    }
  }
}

static void add_filter_gradient(const SlidingGradient *gradient, Span lines) {
  const Window *window = &gradient->shape->window;
  size_t step = MAX(GRADIENT_BLOCK_PIXELS / (size_t)window->width.output, 1);
  for (size_t line = lines.begin; line < lines.end; line += step) {
    for (size_t plane = 0; plane < (size_t)window->depth.size; plane++) {
      for (size_t channel = 0; channel < (size_t)window->channels; channel++) {
        add_block(gradient, (Span){line, MIN(line + step, lines.end)}, plane, channel);
      }
    }
  }
}

const SlidingKernels SIMD_NAME(sliding_kernels) = {convolve_lines, add_filter_gradient};

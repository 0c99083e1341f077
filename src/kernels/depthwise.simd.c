// The inner loops of the depthwise convolution.
//
// A tile lists the input pixels that it reads, with a pixel of zeros for the padding, so borders
// need no code of their own. It then walks through the channels, one vector at a time.
#include "kernels/depthwise.h"

#include "kernels/epilogue_simd.h"

// A strip is `width` neighbouring taps of a filter row, which share the inputs that they load.
// Outputs are `stride` entries apart in a strip's list of pixels. Both are compile-time constants.
typedef struct Strip {
  int width;
  int stride;
} Strip;

typedef struct Tile {
  const float *const *pixels;
  const float *filter;
  int64_t strip_count;
  size_t channels;
  size_t offset;      // Of its first output.
  size_t pixel_count; // Fewer than DEPTHWISE_TILE only in an image that is so narrow.
} Tile;

static ALWAYS_INLINE int strip_span(Strip strip) {
  return (DEPTHWISE_TILE - 1) * strip.stride + strip.width;
}

static ALWAYS_INLINE void add_strip(Strip strip, const float *const *pixels, const float *filter,
                                    size_t channels, size_t channel, size_t lanes, Floats *sums) {
  Floats weights[7];
  UNROLLED for (int tap = 0; tap < strip.width; tap++) {
    weights[tap] = floats_load_some(filter + (size_t)tap * channels, lanes);
  }
  int span = strip_span(strip);
  UNROLLED for (int column = 0; column < span; column++) {
    Floats input = floats_in_register(floats_load_some(pixels[column] + channel, lanes));
    UNROLLED for (int tap = 0; tap < strip.width; tap++) {
      int output = (column - tap) / strip.stride;
      if (column >= tap && (column - tap) % strip.stride == 0 && output < DEPTHWISE_TILE) {
        sums[output] += input * weights[tap];
      }
    }
  }
}

static ALWAYS_INLINE void convolve_vector(Strip strip, const Tile *tile, size_t channel,
                                          size_t lanes, const Epilogue *epilogue, float *output) {
  Floats sums[DEPTHWISE_TILE] = {0};
  const float *const *pixels = tile->pixels;
  const float *filter = tile->filter + channel;
  for (int64_t index = 0; index < tile->strip_count; index++) {
    add_strip(strip, pixels, filter, tile->channels, channel, lanes, sums);
    pixels += strip_span(strip);
    filter += (size_t)strip.width * tile->channels;
  }
  size_t offset = tile->offset + channel;
  if (epilogue->scale) {
    Floats scale = floats_load(epilogue->scale + channel);
    UNROLLED for (size_t pixel = 0; pixel < DEPTHWISE_TILE; pixel++) {
      sums[pixel] *= scale;
    }
  }
  if (epilogue->shift) {
    Floats shift = floats_load(epilogue->shift + channel);
    UNROLLED for (size_t pixel = 0; pixel < DEPTHWISE_TILE; pixel++) {
      sums[pixel] += shift;
    }
  }
  Epilogue rest = {
      .residual = epilogue->residual, .lower = epilogue->lower, .upper = epilogue->upper};
  UNROLLED for (size_t pixel = 0; pixel < DEPTHWISE_TILE; pixel++) {
    if (pixel < tile->pixel_count) {
      floats_store_some(output + offset, epilogue_apply(&rest, sums[pixel], channel, offset, lanes),
                        lanes);
      offset += tile->channels;
    }
  }
}

// Lists the pixels of each strip of the tile that starts at `column` of output row `y`.
static ALWAYS_INLINE void list_pixels(Strip strip, const Window *window, const float *image,
                                      int64_t y, int64_t column, const float *zeros,
                                      const float **restrict pixels) {
  int span = strip_span(strip);
  int64_t step = window->width.stride / strip.stride;
  for (int64_t row_tap = 0; row_tap < window->height.size; row_tap++) {
    int64_t row = window_position(&window->height, y, row_tap);
    uint64_t limit = window_is_inside(&window->height, row) ? (uint64_t)window->width.input : 0;
    for (int64_t tap = 0; tap < window->width.size; tap += strip.width) {
      int64_t first = window_position(&window->width, column, tap);
      UNROLLED for (int index = 0; index < span; index++) {
        int64_t x = first + index * step;
        *pixels++ = (uint64_t)x < limit ? image + (row * window->width.input + x) * window->channels
                                        : zeros;
      }
    }
  }
}

static ALWAYS_INLINE void convolve_rows(Strip strip, const Depthwise *depthwise, WindowRange rows,
                                        const DepthwiseScratch *scratch) {
  const Window window = *depthwise->window;
  const Epilogue epilogue = depthwise->epilogue;
  float *output = depthwise->output;
  int64_t width = window.width.output;
  Tile tile = {
      .pixels = scratch->pixels,
      .filter = depthwise->filter,
      .strip_count = window_taps(&window) / strip.width,
      .channels = (size_t)window.channels,
      .pixel_count = (size_t)MIN(width, DEPTHWISE_TILE),
  };
  for (int64_t row = rows.begin; row < rows.end; row++) {
    const float *image = depthwise->input + row / window.height.output *
                                                window_input_pixels(&window) * window.channels;
    for (int64_t next = 0; next < width; next += DEPTHWISE_TILE) {
      // The last tile of a row overlaps the one before it.
      int64_t column = MIN(next, width - (int64_t)tile.pixel_count);
      list_pixels(strip, &window, image, row % window.height.output, column, scratch->zeros,
                  scratch->pixels);
      tile.offset = (size_t)((row * width + column) * window.channels);
      size_t channel = 0;
      for (; channel + FLOAT_LANES <= tile.channels; channel += FLOAT_LANES) {
        convolve_vector(strip, &tile, channel, FLOAT_LANES, &epilogue, output);
      }
      if (channel < tile.channels) {
        convolve_vector(strip, &tile, channel, tile.channels - channel, &epilogue, output);
      }
    }
  }
}

static void convolve(const Depthwise *depthwise, WindowRange rows,
                     const DepthwiseScratch *scratch) {
  const WindowAxis *axis = &depthwise->window->width;
  int64_t width = axis->dilation == 1 ? axis->size : 1;
  if (width == 3 && axis->stride == 1) {
    convolve_rows((Strip){3, 1}, depthwise, rows, scratch);
  } else if (width == 3 && axis->stride == 2) {
    convolve_rows((Strip){3, 2}, depthwise, rows, scratch);
  } else if (width == 5 && axis->stride == 1) {
    convolve_rows((Strip){5, 1}, depthwise, rows, scratch);
  } else if (width == 5 && axis->stride == 2) {
    convolve_rows((Strip){5, 2}, depthwise, rows, scratch);
  } else if (width == 7 && axis->stride == 1) {
    convolve_rows((Strip){7, 1}, depthwise, rows, scratch);
  } else if (width == 7 && axis->stride == 2) {
    convolve_rows((Strip){7, 2}, depthwise, rows, scratch);
  } else {
    convolve_rows((Strip){1, 1}, depthwise, rows, scratch);
  }
}

const DepthwiseKernels SIMD_NAME(depthwise_kernels) = {convolve};

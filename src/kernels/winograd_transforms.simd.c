// Winograd's transforms, which evaluate and interpolate polynomials at 0, ±P, ±Q and infinity.
#include "kernels/winograd_transforms.h"

#include "kernels/epilogue_simd.h"

// Points on either side of 1 round better than the usual 1 and 2, at no more operations.
static const float P = 0.625F;
static const float Q = 1.5F;

enum {
  SIDE = WINOGRAD_SIDE,
  OUTPUTS = WINOGRAD_OUTPUTS,
  TAPS = WINOGRAD_TAPS,
  FUSED_TILES = WINOGRAD_FUSED_TILES,
  FUSED_CHANNELS = WINOGRAD_FUSED_CHANNELS,
};

static ALWAYS_INLINE void transform_inputs(const Floats d[SIDE], Floats t[SIDE]) {
  Floats even_p = d[4] - Q * Q * d[2];
  Floats odd_p = d[3] - Q * Q * d[1];
  Floats even_q = d[4] - P * P * d[2];
  Floats odd_q = d[3] - P * P * d[1];
  t[0] = P * P * Q * Q * d[0] + (d[4] - (P * P + Q * Q) * d[2]);
  t[1] = even_p + P * odd_p;
  t[2] = even_p - P * odd_p;
  t[3] = even_q + Q * odd_q;
  t[4] = even_q - Q * odd_q;
  t[5] = P * P * Q * Q * d[1] + (d[5] - (P * P + Q * Q) * d[3]);
}

// The factors that belong to the filter's transform are left to the outputs', where they are free.
static ALWAYS_INLINE Floats transform_taps(const Floats g[TAPS], size_t position) {
  if (position == 0 || position == SIDE - 1) {
    return g[position == 0 ? 0 : TAPS - 1];
  }
  float point = position <= 2 ? P : Q;
  Floats even = g[0] + point * point * g[2];
  return position % 2 == 1 ? even + point * g[1] : even - point * g[1];
}

static ALWAYS_INLINE void transform_sums(const Floats m[SIDE], Floats y[OUTPUTS]) {
  const float at_zero = 1 / (P * P * Q * Q);
  const float at_p = 1 / (2 * P * P * (P * P - Q * Q));
  const float at_q = 1 / (2 * Q * Q * (Q * Q - P * P));
  Floats even_p = m[1] + m[2];
  Floats odd_p = m[1] - m[2];
  Floats even_q = m[3] + m[4];
  Floats odd_q = m[3] - m[4];
  y[0] = at_zero * m[0] + at_p * even_p + at_q * even_q;
  y[1] = at_p * P * odd_p + at_q * Q * odd_q;
  y[2] = at_p * P * P * even_p + at_q * Q * Q * even_q;
  y[3] = m[5] + at_p * P * P * P * odd_p + at_q * Q * Q * Q * odd_q;
}

// The part of a tile that lies in its image.
typedef struct TileView {
  int64_t offset; // Of its first pixel, which may lie outside.
  int64_t line_stride;
  int64_t pixel_stride;
  WindowRange lines;
  WindowRange pixels;
  size_t lanes;
} TileView;

static ALWAYS_INLINE bool view_has(const TileView *view, int64_t line, int64_t pixel) {
  return line >= view->lines.begin && line < view->lines.end && pixel >= view->pixels.begin &&
         pixel < view->pixels.end;
}

static ALWAYS_INLINE bool view_is_whole(const TileView *view, int64_t side) {
  return view_has(view, 0, 0) && view_has(view, side - 1, side - 1) && view->lanes == FLOAT_LANES;
}

static ALWAYS_INLINE void transform_input_vector(const float *source, TileView view, bool is_whole,
                                                 float *target, size_t position_stride) {
  Floats halfway[SIDE][SIDE];
  UNROLLED for (int line = 0; line < SIDE; line++) {
    Floats d[SIDE];
    UNROLLED for (int pixel = 0; pixel < SIDE; pixel++) {
      int64_t offset = view.offset + line * view.line_stride + pixel * view.pixel_stride;
      d[pixel] = is_whole                       ? floats_load(source + offset)
                 : view_has(&view, line, pixel) ? floats_load_first(source + offset, view.lanes)
                                                : (Floats){0};
    }
    transform_inputs(d, halfway[line]);
  }
  UNROLLED for (size_t column = 0; column < SIDE; column++) {
    Floats d[SIDE];
    Floats t[SIDE];
    UNROLLED for (size_t row = 0; row < SIDE; row++) {
      d[row] = halfway[row][column];
    }
    transform_inputs(d, t);
    UNROLLED for (size_t row = 0; row < SIDE; row++) {
      floats_store(target + (row * SIDE + column) * position_stride, t[row]);
    }
  }
}

// Kept apart from their callers, where the compiler would work out the addresses and bounds of both
// kinds of tile for every tile.
static NEVER_INLINE void transform_whole_input(const float *source, const TileView *view,
                                               float *target, size_t position_stride) {
  transform_input_vector(source, *view, true, target, position_stride);
}

static NEVER_INLINE void transform_edge_input(const float *source, const TileView *view,
                                              float *target, size_t position_stride) {
  transform_input_vector(source, *view, false, target, position_stride);
}

static void transform_input(const Window *window, const float *source, const TileRow *tiles,
                            Transformed target) {
  int64_t y = tiles->y - window->height.pad_before;
  int64_t x = tiles->x - window->width.pad_before;
  TileView view = {
      .line_stride = window->width.input * window->channels,
      .pixel_stride = window->channels,
      .lines = {-y, window->height.input - y},
  };
  int64_t line_offset = (tiles->image * window->height.input + y) * view.line_stride;
  for (size_t tile = 0; tile < tiles->count; tile++, x += OUTPUTS) {
    view.pixels = (WindowRange){-x, window->width.input - x};
    for (size_t channel = 0; channel < tiles->channels; channel += FLOAT_LANES) {
      view.offset = line_offset + x * view.pixel_stride + (int64_t)(tiles->first_channel + channel);
      view.lanes = MIN(tiles->channels - channel, FLOAT_LANES);
      float *place = target.data + tile * target.tile_stride + channel;
      if (view_is_whole(&view, SIDE)) {
        transform_whole_input(source, &view, place, target.position_stride);
      } else {
        transform_edge_input(source, &view, place, target.position_stride);
      }
    }
  }
}

// The first half of the filter's transform, for one row of positions.
static ALWAYS_INLINE void transform_tap_columns(const float *taps, size_t tap_stride, size_t row,
                                                Floats halfway[TAPS]) {
  UNROLLED for (size_t x = 0; x < TAPS; x++) {
    Floats g[TAPS];
    UNROLLED for (size_t y = 0; y < TAPS; y++) {
      g[y] = floats_load(taps + (y * TAPS + x) * tap_stride);
    }
    halfway[x] = transform_taps(g, row);
  }
}

static ALWAYS_INLINE void transform_filter_row(const float *taps, size_t tap_stride, size_t count,
                                               size_t row, float *target, size_t position_stride) {
  for (size_t index = 0; index < count; index += FLOAT_LANES) {
    Floats halfway[TAPS];
    transform_tap_columns(taps + index, tap_stride, row, halfway);
    UNROLLED for (size_t column = 0; column < SIDE; column++) {
      floats_store(target + column * position_stride + index, transform_taps(halfway, column));
    }
  }
}

static void transform_filter(FilterPiece taps, size_t count, size_t row, float *target,
                             size_t position_stride) {
  UNROLLED for (size_t constant_row = 0; constant_row < SIDE; constant_row++) {
    if (row == constant_row) {
      transform_filter_row(taps.data, taps.tap_stride, count, constant_row, target,
                           position_stride);
    }
  }
}

// One row of positions, for a group of tiles and a vector of output channels. Meanwhile it
// prefetches a vector's worth of the two `ahead` for each input channel.
static ALWAYS_INLINE void multiply_fused_row(const FusedProduct *product, size_t row, size_t tile,
                                             size_t column, const float *const ahead[2]) {
  const float *taps = product->taps.data + column;
  size_t tap_stride = product->taps.tap_stride;
  size_t stride = product->sums.tile_stride;
  size_t input_stride = product->inputs.position_stride;
  const float *inputs = product->inputs.data + row * SIDE * input_stride + tile * FUSED_CHANNELS;
  const float *next = ahead[0];
  ptrdiff_t next_gap = ahead[1] - ahead[0];
  Floats sums[SIDE][FUSED_TILES] = {0};
  for (size_t left = product->channels; left > 0;
       left--, taps += stride, inputs++, next += FLOAT_LANES) {
    // Stops the compiler from keeping more pointers than x86 has registers.
    __asm__("" : "+r"(inputs), "+r"(taps));
    Floats halfway[TAPS];
    transform_tap_columns(taps, tap_stride, row, halfway);
    UNROLLED for (size_t position = 0; position < SIDE; position++) {
      Floats weights = transform_taps(halfway, position);
      UNROLLED for (size_t index = 0; index < FUSED_TILES; index++) {
        sums[position][index] += inputs[position * input_stride + index * FUSED_CHANNELS] * weights;
      }
    }
    __builtin_prefetch(next, 0, 2);
    __builtin_prefetch(next + next_gap, 0, 2);
  }
  bool adds = product->adds_to_sums;
  size_t sum_stride = product->sums.position_stride;
  float *first = product->sums.data + row * SIDE * sum_stride + tile * stride + column;
  UNROLLED for (size_t position = 0; position < SIDE; position++) {
    UNROLLED for (size_t index = 0; index < FUSED_TILES; index++) {
      float *target = first + position * sum_stride + index * stride;
      floats_store(target,
                   adds ? floats_load(target) + sums[position][index] : sums[position][index]);
    }
  }
}

// The next piece of the filter, in parts that one call above prefetches.
static const float *part_ahead(const FusedProduct *product, size_t part, size_t vectors) {
  return product->ahead.data + part / vectors * product->ahead.tap_stride +
         part % vectors * product->channels * FLOAT_LANES;
}

static void multiply_fused(const FusedProduct *product) {
  size_t vectors = product->sums.tile_stride / FLOAT_LANES;
  UNROLLED for (size_t row = 0; row < SIDE; row++) {
    for (size_t vector = 0; vector < vectors; vector++) {
      size_t part = (row * vectors + vector) * TAPS * TAPS / SIDE;
      const float *ahead[] = {part_ahead(product, part, vectors),
                              part_ahead(product, part + 1, vectors)};
      for (size_t tile = 0; tile < product->tile_count; tile += FUSED_TILES) {
        multiply_fused_row(product, row, tile, vector * FLOAT_LANES, ahead);
      }
    }
  }
}

// Gives the total of the tile's sums, which is finite only if each of them is.
static ALWAYS_INLINE Floats transform_output_vector(const float *source, size_t position_stride,
                                                    TileView view, bool is_whole, size_t channel,
                                                    const Epilogue *epilogue, float *target) {
  Floats halfway[SIDE][OUTPUTS];
  UNROLLED for (size_t column = 0; column < SIDE; column++) {
    Floats m[SIDE];
    UNROLLED for (size_t row = 0; row < SIDE; row++) {
      m[row] = floats_load(source + (row * SIDE + column) * position_stride);
    }
    transform_sums(m, halfway[column]);
  }
  Floats total = {0};
  UNROLLED for (int line = 0; line < OUTPUTS; line++) {
    Floats m[SIDE];
    Floats y[OUTPUTS];
    UNROLLED for (size_t column = 0; column < SIDE; column++) {
      m[column] = halfway[column][line];
    }
    transform_sums(m, y);
    total += (y[0] + y[1]) + (y[2] + y[3]);
    UNROLLED for (int pixel = 0; pixel < OUTPUTS; pixel++) {
      size_t offset = (size_t)(view.offset + line * view.line_stride + pixel * view.pixel_stride);
      if (is_whole || (view.lanes == FLOAT_LANES && view_has(&view, line, pixel))) {
        floats_store(target + offset,
                     epilogue_apply(epilogue, y[pixel], channel, offset, FLOAT_LANES));
      } else if (view_has(&view, line, pixel)) {
        floats_store_first(target + offset,
                           epilogue_apply(epilogue, y[pixel], channel, offset, view.lanes),
                           view.lanes);
      }
    }
  }
  return total;
}

static NEVER_INLINE Floats transform_whole_output(const float *source, size_t position_stride,
                                                  const TileView *view, size_t channel,
                                                  const Epilogue *restrict epilogue,
                                                  float *restrict target) {
  return transform_output_vector(source, position_stride, *view, true, channel, epilogue, target);
}

static NEVER_INLINE Floats transform_edge_output(const float *source, size_t position_stride,
                                                 const TileView *view, size_t channel,
                                                 const Epilogue *restrict epilogue,
                                                 float *restrict target) {
  return transform_output_vector(source, position_stride, *view, false, channel, epilogue, target);
}

static bool transform_output(const Window *window, Transformed source, const TileRow *tiles,
                             const Epilogue *epilogue, float *target, size_t target_channels) {
  TileView view = {
      .line_stride = window->width.output * (int64_t)target_channels,
      .pixel_stride = (int64_t)target_channels,
      .lines = {0, window->height.output - tiles->y},
  };
  int64_t line_offset = (tiles->image * window->height.output + tiles->y) * view.line_stride;
  int64_t x = tiles->x;
  Floats poison = {0};
  for (size_t tile = 0; tile < tiles->count; tile++, x += OUTPUTS) {
    view.pixels = (WindowRange){0, window->width.output - x};
    for (size_t done = 0; done < tiles->channels; done += FLOAT_LANES) {
      size_t channel = tiles->first_channel + done;
      view.offset = line_offset + x * view.pixel_stride + (int64_t)channel;
      view.lanes = MIN(tiles->channels - done, FLOAT_LANES);
      const float *place = source.data + tile * source.tile_stride + done;
      size_t stride = source.position_stride;
      Floats total = view_is_whole(&view, OUTPUTS)
                         ? transform_whole_output(place, stride, &view, channel, epilogue, target)
                         : transform_edge_output(place, stride, &view, channel, epilogue, target);
      poison += total * 0;
    }
  }
  bool is_finite = true;
  for (size_t lane = 0; lane < FLOAT_LANES; lane++) {
    is_finite &= poison[lane] == 0;
  }
  return is_finite;
}

const WinogradTransforms SIMD_NAME(winograd_transforms) = {
    .input = transform_input,
    .filter = transform_filter,
    .output = transform_output,
    .multiply_fused = SIMD_REGISTERS > SIDE *FUSED_TILES ? multiply_fused : NULL,
};

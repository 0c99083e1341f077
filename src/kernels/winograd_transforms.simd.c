// Winograd's transforms, which evaluate and interpolate polynomials at 0, ±P, ±Q and infinity.
#include "kernels/winograd_transforms.h"

#include "kernels/epilogue_simd.h"

// On normal random data, the error is 8e-7 of the outputs' size with these points, and 1.7e-6 with
// the usual 1 and 2.
static const float P = 0.625F;
static const float Q = 1.5F;

// The factors of interpolation.
#define AT_ZERO (1 / (P * P * Q * Q))
#define AT_P (1 / (2 * P * P * (P * P - Q * Q)))
#define AT_Q (1 / (2 * Q * Q * (Q * Q - P * P)))

enum {
  SIDE = WINOGRAD_SIDE,
  MOST_OUTPUTS = 4,
  LEAST_TAPS = 3,
  MOST_TAPS = 5,
  LEAST_OUTPUTS = SIDE + 1 - MOST_TAPS,
  // The pixels of so few tiles stay in the L1 cache between the passes over them.
  VIEW_TILES = 4,
  FUSED_TAPS = 3,
  FUSED_TILES = WINOGRAD_FUSED_TILES,
  FUSED_CHANNELS = WINOGRAD_FUSED_CHANNELS,
};

// The transforms in one dimension. Wherever they are inlined, all but the vectors are constants.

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
static ALWAYS_INLINE Floats transform_taps(const Floats *g, size_t taps, size_t position) {
  if (position == 0 || position == SIDE - 1) {
    return g[position == 0 ? 0 : taps - 1];
  }
  float point = position <= 2 ? P : Q;
  float square = point * point;
  Floats even = g[0] + square * (taps == 3 ? g[2] : g[2] + square * g[4]);
  Floats odd = taps == 3 ? g[1] : g[1] + square * g[3];
  return position % 2 == 1 ? even + point * odd : even - point * odd;
}

// What `transform_sums` leaves out of an output, to be multiplied in once for both dimensions.
static ALWAYS_INLINE float output_factor(int output) {
  return AT_P * (output > 0 ? P : 1) * (output > 1 ? P : 1) * (output > 2 ? P : 1);
}

static ALWAYS_INLINE void transform_sums(const Floats m[SIDE], int outputs,
                                         Floats y[MOST_OUTPUTS]) {
  Floats even_p = m[1] + m[2];
  Floats odd_p = m[1] - m[2];
  Floats even_q = m[3] + m[4];
  Floats odd_q = m[3] - m[4];
  y[0] = even_p + AT_Q / output_factor(0) * even_q + AT_ZERO / output_factor(0) * m[0];
  y[1] = odd_p + AT_Q * Q / output_factor(1) * odd_q;
  y[2] = even_p + AT_Q * Q * Q / output_factor(2) * even_q;
  y[3] = odd_p + AT_Q * Q * Q * Q / output_factor(3) * odd_q;
  y[outputs - 1] += 1 / output_factor(outputs - 1) * m[5];
}

// The transpose of `transform_sums` with its factors. The gradients past the last output are zero.
static ALWAYS_INLINE void transform_output_gradients(const Floats y[MOST_OUTPUTS], int outputs,
                                                     Floats m[SIDE]) {
  Floats even_p = AT_P * (y[0] + P * P * y[2]);
  Floats odd_p = y[1] + P * P * y[3];
  Floats even_q = AT_Q * (y[0] + Q * Q * y[2]);
  Floats odd_q = y[1] + Q * Q * y[3];
  m[0] = AT_ZERO * y[0];
  m[1] = even_p + AT_P * P * odd_p;
  m[2] = even_p - AT_P * P * odd_p;
  m[3] = even_q + AT_Q * Q * odd_q;
  m[4] = even_q - AT_Q * Q * odd_q;
  m[5] = y[outputs - 1];
}

// The transpose of `transform_taps`.
static ALWAYS_INLINE void transform_tap_gradients(const Floats m[SIDE], size_t taps,
                                                  Floats g[MOST_TAPS]) {
  float p = 1;
  float q = 1;
  UNROLLED for (size_t tap = 0; tap < taps; tap++) {
    float sign = tap % 2 == 0 ? 1 : -1;
    g[tap] = p * (m[1] + sign * m[2]) + q * (m[3] + sign * m[4]);
    p *= P;
    q *= Q;
  }
  g[0] += m[0];
  g[taps - 1] += m[SIDE - 1];
}

// One vector of channels of a row of tiles, and the part of it that lies in its image.
typedef struct RowView {
  int64_t offset; // Of its first pixel, which may lie outside.
  int64_t line_stride;
  int64_t pixel_stride;
  WindowRange lines;
  WindowRange pixels;
  size_t channel;
  size_t lanes;
  size_t count;
  Transformed transformed;
} RowView;

static ALWAYS_INLINE bool range_has(WindowRange range, int64_t position) {
  return position >= range.begin && position < range.end;
}

// Whether it has all its lines and lanes.
static ALWAYS_INLINE bool view_is_whole(const RowView *view, int64_t side) {
  return view->lines.begin <= 0 && view->lines.end >= side && view->lanes == FLOAT_LANES;
}

// A tile of inputs has the full side, and one of the outputs' gradients a shorter one.
static ALWAYS_INLINE void transform_line(const Floats d[SIDE], int side, Floats t[SIDE]) {
  if (side == SIDE) {
    transform_inputs(d, t);
  } else {
    transform_output_gradients(d, side, t);
  }
}

// Where to load each line of a view's first column, and how many lanes.
typedef struct Loads {
  bool is_whole;
  int64_t offsets[SIDE];
  size_t lanes[SIDE];
} Loads;

static ALWAYS_INLINE void transform_column(const float *source, const RowView *view, int64_t pixel,
                                           const Loads *loads, int side, Floats t[SIDE]) {
  if (!range_has(view->pixels, pixel)) {
    UNROLLED for (size_t row = 0; row < SIDE; row++) {
      t[row] = (Floats){0};
    }
    return;
  }
  Floats d[SIDE] = {0};
  int64_t column = pixel * view->pixel_stride;
  UNROLLED for (int line = 0; line < side; line++) {
    const float *channels = source + (loads->offsets[line] + column);
    d[line] = floats_in_register(loads->is_whole || SIMD_BYTES == 16
                                     ? floats_load_some(channels, loads->lanes[line])
                                     : floats_load_first(channels, loads->lanes[line]));
  }
  transform_line(d, side, t);
}

// Makes some rows of positions. Tiles are `step` pixels apart, and the columns that two share are
// transformed once.
static ALWAYS_INLINE void transform_rows(const float *source, RowView view, const Loads *loads,
                                         int side, int step, Span rows) {
  Floats halfway[SIDE][SIDE];
  UNROLLED for (int column = 0; column < side - step; column++) {
    transform_column(source, &view, column, loads, side, halfway[column + step]);
  }
  for (size_t tile = 0; tile < view.count; tile++) {
    UNROLLED for (int column = 0; column < side - step; column++) {
      UNROLLED for (size_t row = 0; row < SIDE; row++) {
        halfway[column][row] = halfway[column + step][row];
      }
    }
    UNROLLED for (int column = side - step; column < side; column++) {
      transform_column(source, &view, (int64_t)tile * step + column, loads, side, halfway[column]);
    }
    float *target = view.transformed.data + tile * view.transformed.tile_stride +
                    rows.begin * SIDE * view.transformed.position_stride;
    UNROLLED for (size_t row = rows.begin; row < rows.end; row++) {
      Floats d[SIDE] = {0};
      Floats t[SIDE];
      UNROLLED for (int column = 0; column < side; column++) {
        d[column] = halfway[column][row];
      }
      transform_line(d, side, t);
      UNROLLED for (size_t column = 0; column < SIDE; column++) {
        floats_store(target, t[column]);
        target = (float *)pointer_in_register(target + view.transformed.position_stride);
      }
    }
  }
}

// Half of the rows fit the registers.
static ALWAYS_INLINE void transform_view(const float *source, const RowView *view, int side,
                                         int step, bool is_whole) {
  // Even a load of no lanes is slow where there is no memory, so those go to a line that exists.
  Loads loads = {.is_whole = is_whole};
  UNROLLED for (int line = 0; line < side; line++) {
    bool exists = is_whole || range_has(view->lines, line);
    loads.offsets[line] =
        view->offset + (exists ? line : MAX(view->lines.begin, 0)) * view->line_stride;
    loads.lanes[line] = is_whole ? FLOAT_LANES : exists ? view->lanes : 0;
  }
  transform_rows(source, *view, &loads, side, step, (Span){0, SIDE / 2});
  transform_rows(source, *view, &loads, side, step, (Span){SIDE / 2, SIDE});
}

// Inlined, these would make the compiler work out the addresses of each for every view.
typedef void ViewTransform(const float *source, const RowView *view);
#define DEFINE_VIEW_TRANSFORMS(name, side, step)                                                   \
  static NEVER_INLINE void name##_whole(const float *source, const RowView *view) {                \
    transform_view(source, view, side, step, true);                                                \
  }                                                                                                \
  static NEVER_INLINE void name##_edge(const float *source, const RowView *view) {                 \
    transform_view(source, view, side, step, false);                                               \
  }                                                                                                \
  static ViewTransform *const name[] = {name##_edge, name##_whole};

DEFINE_VIEW_TRANSFORMS(large_inputs, SIDE, MOST_OUTPUTS)
DEFINE_VIEW_TRANSFORMS(small_inputs, SIDE, LEAST_OUTPUTS)
DEFINE_VIEW_TRANSFORMS(large_gradients, MOST_OUTPUTS, MOST_OUTPUTS)
DEFINE_VIEW_TRANSFORMS(small_gradients, LEAST_OUTPUTS, LEAST_OUTPUTS)

static ALWAYS_INLINE void transform_tiles(const Window *window, const float *source,
                                          const TileRow *tiles, Transformed target, int side,
                                          int step, ViewTransform *const transforms[2]) {
  int64_t y = tiles->y - window->height.pad_before;
  int64_t x = tiles->x - window->width.pad_before;
  RowView view = {
      .line_stride = window->width.input * window->channels,
      .pixel_stride = window->channels,
      .transformed = target,
  };
  int64_t line = 0;
  bool has_lines =
      window_is_inside(&window->depth, tiles->z) && y > -side && y < window->height.input;
  if (has_lines) {
    view.lines = (WindowRange){-y, window->height.input - y};
    line = (tiles->image * window->depth.input + tiles->z) * window->height.input + y;
  }
  for (size_t tile = 0; tile < tiles->count; tile += VIEW_TILES, x += (int64_t)VIEW_TILES * step) {
    view.pixels = (WindowRange){-x, has_lines ? window->width.input - x : -x};
    view.count = MIN(tiles->count - tile, VIEW_TILES);
    for (size_t done = 0; done < tiles->channels; done += FLOAT_LANES) {
      view.offset =
          line * view.line_stride + x * view.pixel_stride + (int64_t)(tiles->first_channel + done);
      view.transformed.data = target.data + tile * target.tile_stride + done;
      view.lanes = MIN(tiles->channels - done, FLOAT_LANES);
      transforms[view_is_whole(&view, side)](source, &view);
    }
  }
}

static void transform_input(const Window *window, const float *source, const TileRow *tiles,
                            Transformed target) {
  if (window->width.size == MOST_TAPS) {
    transform_tiles(window, source, tiles, target, SIDE, LEAST_OUTPUTS, small_inputs);
  } else {
    transform_tiles(window, source, tiles, target, SIDE, MOST_OUTPUTS, large_inputs);
  }
}

static void transform_output_gradient(const Window *window, const float *source,
                                      const TileRow *tiles, Transformed target) {
  if (window->width.size == MOST_TAPS) {
    transform_tiles(window, source, tiles, target, LEAST_OUTPUTS, LEAST_OUTPUTS, small_gradients);
  } else {
    transform_tiles(window, source, tiles, target, MOST_OUTPUTS, MOST_OUTPUTS, large_gradients);
  }
}

// The first half of the filter's transform, for one row of positions.
static ALWAYS_INLINE void transform_tap_columns(FilterPiece taps, size_t row, Floats *halfway) {
  UNROLLED for (size_t x = 0; x < taps.side; x++) {
    Floats g[MOST_TAPS];
    UNROLLED for (size_t y = 0; y < taps.side; y++) {
      g[y] = floats_load(taps.data + (y * taps.side + x) * taps.tap_stride);
    }
    halfway[x] = transform_taps(g, taps.side, row);
  }
}

static ALWAYS_INLINE void transform_filter_row(FilterPiece taps, size_t side, size_t count,
                                               size_t row, float *target, size_t position_stride) {
  for (size_t index = 0; index < count; index += FLOAT_LANES) {
    Floats halfway[MOST_TAPS];
    transform_tap_columns((FilterPiece){taps.data + index, taps.tap_stride, side}, row, halfway);
    UNROLLED for (size_t column = 0; column < SIDE; column++) {
      floats_store(target + column * position_stride + index,
                   transform_taps(halfway, side, column));
    }
  }
}

static void transform_filter(FilterPiece taps, size_t count, size_t row, float *target,
                             size_t position_stride) {
  UNROLLED for (size_t constant_row = 0; constant_row < SIDE; constant_row++) {
    if (row == constant_row && taps.side == 3) {
      transform_filter_row(taps, 3, count, constant_row, target, position_stride);
    } else if (row == constant_row) {
      transform_filter_row(taps, MOST_TAPS, count, constant_row, target, position_stride);
    }
  }
}

// One row of positions, for a group of tiles and a vector of output channels. For each input
// channel it also prefetches a vector's worth from each of the two places `ahead`.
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
    Floats halfway[MOST_TAPS];
    transform_tap_columns((FilterPiece){pointer_in_register(taps), tap_stride, FUSED_TAPS}, row,
                          halfway);
    const float *input = inputs;
    UNROLLED for (size_t position = 0; position < SIDE; position++, input += input_stride) {
      input = pointer_in_register(input);
      Floats weights = transform_taps(halfway, FUSED_TAPS, position);
      UNROLLED for (size_t index = 0; index < FUSED_TILES; index++) {
        sums[position][index] += input[index * FUSED_CHANNELS] * weights;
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
      size_t part = (row * vectors + vector) * FUSED_TAPS * FUSED_TAPS / SIDE;
      const float *ahead[] = {part_ahead(product, part, vectors),
                              part_ahead(product, part + 1, vectors)};
      for (size_t tile = 0; tile < product->tile_count; tile += FUSED_TILES) {
        multiply_fused_row(product, row, tile, vector * FLOAT_LANES, ahead);
      }
    }
  }
}

// The first half of a tile's transform.
static ALWAYS_INLINE void transform_sum_columns(const float *sums, size_t position_stride,
                                                int outputs, Floats halfway[SIDE][MOST_OUTPUTS]) {
  UNROLLED for (size_t column = 0; column < SIDE; column++, sums += position_stride) {
    sums = pointer_in_register(sums);
    Floats m[SIDE];
    UNROLLED for (size_t row = 0; row < SIDE; row++) {
      m[row] = floats_in_register(floats_load(sums + row * SIDE * position_stride));
    }
    transform_sums(m, outputs, halfway[column]);
  }
}

// Those of a line's `outputs` that lie in the image, which has `pixels` more.
static ALWAYS_INLINE void store_outputs(const RowView *view, Floats *y, size_t outputs,
                                        size_t pixels, size_t offset, const Epilogue *epilogue,
                                        float *target) {
  size_t stride = (size_t)view->pixel_stride;
  if (pixels >= outputs) {
    epilogue_apply_to_rows(epilogue, y, outputs, view->channel, offset, stride, view->lanes);
    UNROLLED for (size_t pixel = 0; pixel < outputs; pixel++) {
      floats_store_some(target + offset + pixel * stride, y[pixel], view->lanes);
    }
    return;
  }
  UNROLLED for (size_t pixel = 0; pixel < outputs - 1; pixel++, offset += stride) {
    if (pixel < pixels) {
      Floats result = epilogue_apply(epilogue, y[pixel], view->channel, offset, view->lanes);
      floats_store_some(target + offset, result, view->lanes);
    }
  }
}

// Gives zeros if all sums are finite.
static ALWAYS_INLINE Floats transform_output_view(RowView view, int outputs, size_t lanes,
                                                  Epilogue epilogue, float *target) {
  view.lanes = lanes;
  Floats poison = {0};
  for (size_t tile = 0; tile < view.count; tile++) {
    Floats halfway[SIDE][MOST_OUTPUTS];
    transform_sum_columns(view.transformed.data + tile * view.transformed.tile_stride,
                          view.transformed.position_stride, outputs, halfway);
    int64_t x = (int64_t)tile * outputs;
    UNROLLED for (int line = 0; line < outputs; line++) {
      if (line >= view.lines.end) {
        break;
      }
      Floats m[SIDE];
      Floats y[MOST_OUTPUTS];
      UNROLLED for (size_t column = 0; column < SIDE; column++) {
        m[column] = halfway[column][line];
      }
      transform_sums(m, outputs, y);
      UNROLLED for (int pixel = 0; pixel < outputs; pixel++) {
        y[pixel] *= output_factor(line) * output_factor(pixel);
      }
      poison += (outputs == MOST_OUTPUTS ? (y[0] + y[1]) + (y[2] + y[3]) : y[0] + y[1]) * 0;
      store_outputs(&view, y, (size_t)outputs, (size_t)(view.pixels.end - x),
                    (size_t)(view.offset + line * view.line_stride + x * view.pixel_stride),
                    &epilogue, target);
    }
  }
  return poison;
}

static ALWAYS_INLINE bool is_zero(Floats vector) {
  bool is_all_zero = true;
  for (size_t lane = 0; lane < FLOAT_LANES; lane++) {
    is_all_zero &= vector[lane] == 0;
  }
  return is_all_zero;
}

static bool transform_output(const Window *window, Transformed source, const TileRow *tiles,
                             const Epilogue *epilogue, float *target, size_t target_channels) {
  RowView view = {
      .line_stride = window->width.output * (int64_t)target_channels,
      .pixel_stride = (int64_t)target_channels,
      .lines = {0, window->height.output - tiles->y},
      .transformed = source,
  };
  int64_t line =
      (tiles->image * window->depth.output + tiles->z) * window->height.output + tiles->y;
  Floats poison = {0};
  for (size_t tile = 0; tile < tiles->count; tile += VIEW_TILES) {
    int64_t x = tiles->x + (int64_t)tile * winograd_outputs(window->width.size);
    view.pixels = (WindowRange){0, window->width.output - x};
    view.count = MIN(tiles->count - tile, VIEW_TILES);
    for (size_t done = 0; done < tiles->channels; done += FLOAT_LANES) {
      view.channel = tiles->first_channel + done;
      view.offset = line * view.line_stride + x * view.pixel_stride + (int64_t)view.channel;
      view.transformed.data = source.data + tile * source.tile_stride + done;
      size_t lanes = MIN(tiles->channels - done, FLOAT_LANES);
      poison += window->width.size == MOST_TAPS
                    ? transform_output_view(view, LEAST_OUTPUTS, lanes, *epilogue, target)
                : lanes == FLOAT_LANES
                    ? transform_output_view(view, MOST_OUTPUTS, FLOAT_LANES, *epilogue, target)
                    : transform_output_view(view, MOST_OUTPUTS, lanes, *epilogue, target);
    }
  }
  return is_zero(poison);
}

// Gives the total of the taps, which is finite only if each of them is.
static ALWAYS_INLINE Floats transform_weight_gradients(const float *source, size_t position_stride,
                                                       size_t side, float *target,
                                                       size_t tap_stride, size_t lanes) {
  Floats halfway[SIDE][MOST_TAPS];
  UNROLLED for (size_t column = 0; column < SIDE; column++) {
    Floats m[SIDE];
    UNROLLED for (size_t row = 0; row < SIDE; row++) {
      m[row] = floats_load(source + (row * SIDE + column) * position_stride);
    }
    transform_tap_gradients(m, side, halfway[column]);
  }
  Floats total = {0};
  UNROLLED for (size_t y = 0; y < side; y++) {
    Floats m[SIDE];
    Floats g[MOST_TAPS];
    UNROLLED for (size_t column = 0; column < SIDE; column++) {
      m[column] = halfway[column][y];
    }
    transform_tap_gradients(m, side, g);
    UNROLLED for (size_t x = 0; x < side; x++) {
      total += g[x];
      floats_store_some(target + (y * side + x) * tap_stride, g[x], lanes);
    }
  }
  return total;
}

static bool transform_filter_gradient(Transformed source, const FilterBlock *target) {
  Floats poison = {0};
  for (size_t row = 0; row < target->rows; row++) {
    for (size_t column = 0; column < target->columns; column += FLOAT_LANES) {
      const float *sums = source.data + row * source.tile_stride + column;
      float *taps = target->data + row * target->row_stride + column;
      size_t lanes = MIN(target->columns - column, FLOAT_LANES);
      Floats total = target->side == MOST_TAPS
                         ? transform_weight_gradients(sums, source.position_stride, MOST_TAPS, taps,
                                                      target->tap_stride, lanes)
                         : transform_weight_gradients(sums, source.position_stride, LEAST_TAPS,
                                                      taps, target->tap_stride, lanes);
      poison += total * 0;
    }
  }
  return is_zero(poison);
}

const WinogradTransforms SIMD_NAME(winograd_transforms) = {
    .input = transform_input,
    .filter = transform_filter,
    .output = transform_output,
    .multiply_fused = SIMD_REGISTERS > SIDE *FUSED_TILES ? multiply_fused : NULL,
    .output_gradient = transform_output_gradient,
    .filter_gradient = transform_filter_gradient,
};

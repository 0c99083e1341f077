// The loops of a resampling: along the columns of each source row once, and then between rows.
#include "kernels/resample.h"

#include "kernels/simd.h"

static ALWAYS_INLINE void interpolate_some(float *target, const float *a, const float *b,
                                           float fraction, size_t count) {
  Floats start = floats_load_some(a, count);
  floats_store_some(target, start + (floats_load_some(b, count) - start) * fraction, count);
}

static ALWAYS_INLINE void interpolate(float *target, const float *a, const float *b, float fraction,
                                      size_t count) {
  size_t at = 0;
  for (; at + FLOAT_LANES <= count; at += FLOAT_LANES) {
    interpolate_some(target + at, a + at, b + at, fraction, FLOAT_LANES);
  }
  if (at < count) {
    interpolate_some(target + at, a + at, b + at, fraction, count - at);
  }
}

static ALWAYS_INLINE void weigh_pixels(float *target, const float *row, const Tap *taps,
                                       size_t tap_count, size_t channels) {
  for (size_t at = 0; at < channels; at += FLOAT_LANES) {
    size_t count = MIN(FLOAT_LANES, channels - at);
    Floats sum = {0};
    for (size_t tap = 0; tap < tap_count; tap++) {
      sum += floats_load_some(row + taps[tap].index * channels + at, count) * taps[tap].weight;
    }
    floats_store_some(target + at, sum, count);
  }
}

// A few channels are quicker one by one than in a masked vector.
static ALWAYS_INLINE void interpolate_few(float *restrict target, const float *a, const float *b,
                                          float fraction, size_t count) {
  for (size_t at = 0; at < count; at++) {
    target[at] = a[at] + (b[at] - a[at]) * fraction;
  }
}

static ALWAYS_INLINE void resample_pixels(ResampleAxis columns, size_t channels, bool are_few,
                                          const float *row, float *target) {
  for (size_t column = 0; column < columns.size; column++, target += channels) {
    const Tap *taps = resample_axis_taps(&columns, column);
    if (!columns.interpolates || columns.tap_counts[column] == 0) {
      weigh_pixels(target, row, taps, columns.tap_counts[column], channels);
      continue;
    }
    const float *left = row + taps[0].index * channels;
    const float *right = row + taps[1].index * channels;
    if (are_few) {
      interpolate_few(target, left, right, taps[1].weight, channels);
    } else {
      interpolate(target, left, right, taps[1].weight, channels);
    }
  }
}

// Grey and colour pictures get loops of their own.
static void resample_columns(ResampleAxis columns, size_t channels, const float *row,
                             float *target) {
  if (channels == 1) {
    resample_pixels(columns, 1, true, row, target);
  } else if (channels == 3) {
    resample_pixels(columns, 3, true, row, target);
  } else {
    resample_pixels(columns, channels, false, row, target);
  }
}

typedef struct Rows {
  const Resampling *resampling;
  const float *source;
  float *slots;
  size_t slot_stride;
  size_t *numbers;
} Rows;

// Row `number` of the sources, resampled along its columns.
static const float *fetch_row(const Rows *rows, size_t number) {
  const Resampling *resampling = rows->resampling;
  size_t slot = number % resampling->rows.max_taps;
  float *row = rows->slots + slot * rows->slot_stride;
  if (rows->numbers[slot] != number) {
    size_t source_width = resampling->columns.source_size * resampling->channels;
    resample_columns(resampling->columns, resampling->channels,
                     rows->source + number * source_width, row);
    rows->numbers[slot] = number;
  }
  return row;
}

static void add_weighted(float *restrict sums, const float *restrict row, float weight,
                         size_t count) {
  for (size_t at = 0; at < count; at++) {
    sums[at] += row[at] * weight;
  }
}

static void resample(const Resampling *resampling, size_t begin, size_t end, const float *source,
                     float *target, void *scratch) {
  const ResampleAxis *axis = &resampling->rows;
  RowCache cache = resample_row_cache(resampling);
  Rows rows = {resampling, source, scratch, cache.row_stride,
               (size_t *)((char *)scratch + cache.numbers_offset)};
  memset(rows.numbers, 0xff, axis->max_taps * sizeof(size_t));
  size_t width = resampling->columns.size * resampling->channels;
  for (size_t row = begin; row < end; row++) {
    size_t top = row / axis->size * axis->source_size;
    const Tap *taps = resample_axis_taps(axis, row % axis->size);
    size_t tap_count = axis->tap_counts[row % axis->size];
    float *samples = target + row * width;
    if (axis->interpolates && tap_count > 0) {
      const float *above = fetch_row(&rows, top + taps[0].index);
      interpolate(samples, above, fetch_row(&rows, top + taps[1].index), taps[1].weight, width);
      continue;
    }
    memset(samples, 0, width * sizeof(float));
    for (size_t tap = 0; tap < tap_count; tap++) {
      add_weighted(samples, fetch_row(&rows, top + taps[tap].index), taps[tap].weight, width);
    }
  }
}

// The shares are float32 even where the sums are not, as in TensorFlow.
static ALWAYS_INLINE void spread_row(const Resampling *resampling, Tap row, const float *samples,
                                     void *sums, bool is_double) {
  const ResampleAxis *columns = &resampling->columns;
  size_t channels = resampling->channels;
  for (size_t column = 0; column < columns->size; column++, samples += channels) {
    for (size_t index = 0; index < columns->tap_counts[column]; index++) {
      Tap tap = resample_axis_taps(columns, column)[index];
      size_t start = (row.index * columns->source_size + tap.index) * channels;
      for (size_t channel = 0; channel < channels; channel++) {
        float share = samples[channel] * row.weight * tap.weight;
        if (is_double) {
          ((double *)sums)[start + channel] += share;
        } else {
          ((float *)sums)[start + channel] += share;
        }
      }
    }
  }
}

static void spread(const Resampling *resampling, const float *samples, void *sums, bool is_double) {
  const ResampleAxis *rows = &resampling->rows;
  for (size_t row = 0; row < rows->size; row++) {
    for (size_t tap = 0; tap < rows->tap_counts[row]; tap++) {
      spread_row(resampling, resample_axis_taps(rows, row)[tap], samples, sums, is_double);
    }
    samples += resampling->columns.size * resampling->channels;
  }
}

const ResampleKernels SIMD_NAME(resample_kernels) = {resample, spread};

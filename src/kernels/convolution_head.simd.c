// Dot products of each pixel with a few columns of weights.
#include "kernels/convolution_head.h"

#include "kernels/epilogue_simd.h"
#include "kernels/lanes_simd.h"

#define ADD_FOLDED(a, b, distance) (LOWER_RUNS(a, b, distance) + UPPER_RUNS(a, b, distance))

// Halves the number of vectors, which is twice `distance` unless a vector is too short for that.
static ALWAYS_INLINE void fold_sums(Floats *sums, size_t distance) {
  UNROLLED for (size_t index = 0; index < distance % FLOAT_LANES; index++) {
    Floats a = sums[index];
    Floats b = sums[index + distance];
    sums[index] = distance == 8   ? ADD_FOLDED(a, b, 8)
                  : distance == 4 ? ADD_FOLDED(a, b, 4)
                  : distance == 2 ? ADD_FOLDED(a, b, 2)
                                  : ADD_FOLDED(a, b, 1);
  }
}

// Lane i is the total of vector i.
static ALWAYS_INLINE Floats total_each(Floats sums[FLOAT_LANES]) {
  fold_sums(sums, 8);
  fold_sums(sums, 4);
  fold_sums(sums, 2);
  fold_sums(sums, 1);
  return sums[0];
}

// The weights column by column, and the epilogue's numbers for the pixels that fill a vector.
typedef struct Head {
  Floats weights[HEAD_MOST_DEPTH / FLOAT_LANES][HEAD_MOST_COLUMNS];
  float scale[FLOAT_LANES];
  float shift[FLOAT_LANES];
  Epilogue epilogue;
} Head;

static const float *repeat_columns(const float *values, size_t columns, float *repeated) {
  for (size_t lane = 0, column = 0; values && lane < FLOAT_LANES; lane++) {
    repeated[lane] = values[column];
    column = column + 1 < columns ? column + 1 : 0;
  }
  return values ? repeated : NULL;
}

static void arrange_head(const FloatConvolution *convolution, Head *head) {
  const Panels *panels = convolution->panels;
  for (size_t step = 0; step < ROUND_UP(panels->depth, FLOAT_LANES); step++) {
    for (size_t column = 0; column < panels->columns; column++) {
      head->weights[step / FLOAT_LANES][column][step % FLOAT_LANES] =
          step < panels->depth ? convolution->filter[step * FLOAT_LANES + column] : 0;
    }
  }
  head->epilogue = convolution->epilogue;
  head->epilogue.scale = repeat_columns(head->epilogue.scale, panels->columns, head->scale);
  head->epilogue.shift = repeat_columns(head->epilogue.shift, panels->columns, head->shift);
}

static ALWAYS_INLINE void add_products(size_t columns, const float *source, size_t depth,
                                       const Floats *weights, size_t lanes, Floats *sums) {
  UNROLLED for (size_t pixel = 0; pixel < FLOAT_LANES / columns; pixel++) {
    Floats channels = floats_load_some(source, lanes);
    UNROLLED for (size_t column = 0; column < columns; column++) {
      sums[pixel * columns + column] += channels * weights[column];
    }
    source = pointer_in_register(source + depth);
  }
}

// The last pixels overlap those before them.
static ALWAYS_INLINE void convolve_groups(size_t columns, const FloatConvolution *convolution,
                                          const Head *head, Span pixels) {
  size_t depth = convolution->panels->depth;
  size_t group = FLOAT_LANES / columns;
  for (size_t next = pixels.begin; next < pixels.end; next += group) {
    size_t pixel = MIN(next, pixels.end - group);
    const float *source = convolution->source + pixel * depth;
    Floats sums[FLOAT_LANES] = {0};
    size_t vector = 0;
    for (; vector < depth / FLOAT_LANES; vector++, source += FLOAT_LANES) {
      add_products(columns, source, depth, head->weights[vector], FLOAT_LANES, sums);
    }
    if (depth % FLOAT_LANES > 0) {
      add_products(columns, source, depth, head->weights[vector], depth % FLOAT_LANES, sums);
    }
    Floats results =
        epilogue_apply(&head->epilogue, total_each(sums), 0, pixel * columns, group * columns);
    floats_store_some(convolution->target + pixel * columns, results, group * columns);
  }
}

static void convolve_pixels(const FloatConvolution *convolution, Span pixels) {
  Head head;
  arrange_head(convolution, &head);
  size_t columns = convolution->panels->columns;
  UNROLLED for (size_t constant = 1; constant <= HEAD_MOST_COLUMNS; constant++) {
    if (columns == constant) {
      convolve_groups(constant, convolution, &head, pixels);
    }
  }
  if (head.epilogue.finish) {
    head.epilogue.finish(head.epilogue.finish_context, convolution->target + pixels.begin * columns,
                         span_size(pixels), columns, columns);
  }
}

const HeadKernels SIMD_NAME(head_kernels) = {convolve_pixels};

// Register tiles for the products at Winograd's positions.
#include "kernels/winograd_products.h"

#include "kernels/simd.h"

enum {
  // The sums take three quarters of the registers, as in the tiles of any other product.
  MOST_SUMS = SIMD_REGISTERS * 3 / 4,
  MOST_VECTORS = SIMD_REGISTERS / 8,
  MOST_ROWS = 8,
  LEAST_ROWS = WINOGRAD_LEAST_ROWS,
  // With narrow vectors, unrolling only makes the compiler spill sums: a quarter slower on SSE.
  UNROLLED_STEPS = SIMD_BYTES > 16 ? 8 : 1,
  PAIRED_STEPS = 4,
};

// The first three are constants wherever a tile is inlined.
typedef struct Tile {
  size_t rows;
  size_t vectors;
  bool is_transposed;
  size_t stride; // Between the inputs' tiles.
  const float *inputs;
  const float *weights;
  const float **lines; // Where each row of the inputs goes on, unless they are transposed.
  Floats (*sums)[MOST_VECTORS];
} Tile;

// The compiler would otherwise keep the offset of each input, for which it lacks the registers.
static ALWAYS_INLINE void advance_lines(const Tile *tile, size_t steps) {
  UNROLLED for (size_t row = 0; row < tile->rows; row++) {
    tile->lines[row] = pointer_in_register(tile->lines[row] + steps);
  }
}

static ALWAYS_INLINE void add_steps(Tile *tile, size_t count) {
  UNROLLED for (size_t step = 0; step < count; step++) {
    Floats weights[MOST_VECTORS];
    UNROLLED for (size_t v = 0; v < tile->vectors; v++) {
      weights[v] = floats_load(tile->weights + v * FLOAT_LANES);
    }
    UNROLLED for (size_t row = 0; row < tile->rows; row++) {
      float input = tile->is_transposed ? tile->inputs[row] : tile->lines[row][step];
      UNROLLED for (size_t v = 0; v < tile->vectors; v++) {
        tile->sums[row][v] += input * weights[v];
      }
    }
    tile->weights += tile->vectors * FLOAT_LANES;
    if (tile->is_transposed) {
      tile->inputs = pointer_in_register(tile->inputs + tile->stride);
    }
  }
  if (!tile->is_transposed) {
    advance_lines(tile, count);
  }
}

#ifdef __AVX512F__
// A narrow tile takes two steps at once, in neighbouring lanes, so a register holds half a vector
// of columns. It then loads half as many inputs, and leaves out a half that is only padding.
enum { MOST_PAIRED_HALVES = 3, HALF_LANES = FLOAT_LANES / 2, ODD_LANES = 0xAAAA };

static ALWAYS_INLINE Floats swap_neighbours(Floats vector) {
  return _mm512_permute_ps(vector, _MM_SHUFFLE(2, 3, 0, 1));
}

// The two halves of a whole vector take turns with its columns, so that one swap lines them up.
static void arrange_weights(float *weights, size_t depth, size_t columns) {
  size_t halves = DIVIDE_UP(columns, HALF_LANES);
  size_t stride = ROUND_UP(columns, FLOAT_LANES);
  size_t pairs = halves <= MOST_PAIRED_HALVES ? depth / PAIRED_STEPS * PAIRED_STEPS / 2 : 0;
  for (; pairs > 0; pairs--, weights += 2 * stride) {
    Floats first = floats_load(weights);
    Floats second = floats_load(weights + stride);
    Floats lone = __builtin_shufflevector(floats_load(weights + stride - FLOAT_LANES),
                                          floats_load(weights + 2 * stride - FLOAT_LANES), 0, 16, 1,
                                          17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    floats_store(weights, _mm512_mask_blend_ps(ODD_LANES, first, second));
    floats_store(weights + FLOAT_LANES,
                 swap_neighbours(_mm512_mask_blend_ps(ODD_LANES, second, first)));
    if (halves % 2 == 1) {
      floats_store(weights + (halves - 1) * FLOAT_LANES, lone);
    }
  }
}

// Gives the steps left.
static ALWAYS_INLINE size_t add_paired_steps(Tile *tile, size_t halves, size_t left) {
  Floats sums[MOST_ROWS][MOST_PAIRED_HALVES] = {0};
  for (; left >= PAIRED_STEPS; left -= PAIRED_STEPS) {
    UNROLLED for (size_t step = 0; step < PAIRED_STEPS; step += 2) {
      UNROLLED for (size_t row = 0; row < tile->rows; row++) {
        double pair = 0;
        memcpy(&pair, tile->lines[row] + step, sizeof pair);
        UNROLLED for (size_t half = 0; half < halves; half++) {
          sums[row][half] +=
              (Floats)_mm512_set1_pd(pair) * floats_load(tile->weights + half * FLOAT_LANES);
        }
      }
      tile->weights += 2 * tile->vectors * FLOAT_LANES;
    }
    advance_lines(tile, PAIRED_STEPS);
  }
  UNROLLED for (size_t row = 0; row < tile->rows; row++) {
    if (halves > 1) {
      tile->sums[row][0] = sums[row][0] + swap_neighbours(sums[row][1]);
    }
    if (halves % 2 == 1) {
      Floats lone = sums[row][halves - 1] + swap_neighbours(sums[row][halves - 1]);
      tile->sums[row][halves / 2] =
          __builtin_shufflevector(lone, lone, 0, 2, 4, 6, 8, 10, 12, 14, 0, 2, 4, 6, 8, 10, 12, 14);
    }
  }
  return left;
}
#endif

// Gives the steps left.
static ALWAYS_INLINE size_t add_most_steps(Tile *tile, const PositionProducts *products) {
  size_t left = products->depth;
#ifdef __AVX512F__
  size_t halves = 2 * tile->vectors - 1;
  if (!tile->is_transposed && halves <= MOST_PAIRED_HALVES &&
      products->columns <= halves * HALF_LANES) {
    return add_paired_steps(tile, halves, left);
  }
  if (!tile->is_transposed && tile->vectors == 1) {
    return add_paired_steps(tile, 2, left);
  }
#endif
  for (; left >= UNROLLED_STEPS; left -= UNROLLED_STEPS) {
    add_steps(tile, UNROLLED_STEPS);
  }
  return left;
}

static ALWAYS_INLINE void multiply_tile(Tile tile, const PositionProducts *products,
                                        float *target) {
  Floats sums[MOST_ROWS][MOST_VECTORS] = {0};
  const float *lines[MOST_ROWS] = {tile.inputs};
  UNROLLED for (size_t row = 1; row < tile.rows; row++) {
    lines[row] = tile.is_transposed ? NULL : pointer_in_register(lines[row - 1] + tile.stride);
  }
  tile.sums = sums;
  tile.lines = lines;
  for (size_t left = add_most_steps(&tile, products); left > 0; left--) {
    add_steps(&tile, 1);
  }
  if (products->adds_to_sums) {
    UNROLLED for (size_t index = 0; index < tile.rows * tile.vectors; index++) {
      sums[index / tile.vectors][index % tile.vectors] += floats_load(target + index * FLOAT_LANES);
    }
  }
  UNROLLED for (size_t index = 0; index < tile.rows * tile.vectors; index++) {
    floats_store(target + index * FLOAT_LANES, sums[index / tile.vectors][index % tile.vectors]);
  }
}

// Tiles of one height, one below the other.
typedef struct Stack {
  size_t first_row;
  size_t count;
  size_t lines_ahead; // For each.
} Stack;

static ALWAYS_INLINE void multiply_stack(const PositionProducts *products, size_t position,
                                         const Stack *stack, Tile tile) {
  if (tile.rows * tile.vectors > MOST_SUMS || tile.vectors > MOST_VECTORS) {
    return;
  }
  tile.stride = products->inputs.tile_stride;
  size_t row_stride = tile.is_transposed ? 1 : tile.stride;
  tile.inputs = products->inputs.data + position * products->inputs.position_stride +
                stack->first_row * row_stride;
  tile.weights = products->weights.data + position * products->weights.position_stride;
  float *target = products->sums.data + position * products->sums.position_stride +
                  stack->first_row * tile.vectors * FLOAT_LANES;
  for (size_t left = stack->count; left > 0; left--) {
    lookahead_fetch(products->ahead, stack->lines_ahead);
    multiply_tile(tile, products, target);
    tile.inputs += tile.rows * row_stride;
    target += tile.rows * tile.vectors * FLOAT_LANES;
  }
}

typedef void StackProduct(const PositionProducts *products, size_t position, const Stack *stack);

#define DEFINE_STACK(height, width)                                                                \
  static void multiply_##height##_by_##width(const PositionProducts *products, size_t position,    \
                                             const Stack *stack) {                                 \
    if (products->is_transposed) {                                                                 \
      multiply_stack(products, position, stack, (Tile){height, width, .is_transposed = true});     \
    } else {                                                                                       \
      multiply_stack(products, position, stack, (Tile){height, width, .is_transposed = false});    \
    }                                                                                              \
  }
#define NAME_STACK(height, width) multiply_##height##_by_##width,
#define EACH_HEIGHT(DO, width) DO(4, width) DO(5, width) DO(6, width) DO(7, width) DO(8, width)

EACH_HEIGHT(DEFINE_STACK, 1)
EACH_HEIGHT(DEFINE_STACK, 2)
EACH_HEIGHT(DEFINE_STACK, 3)
EACH_HEIGHT(DEFINE_STACK, 4)

static StackProduct *const stack_products[][MOST_ROWS - LEAST_ROWS + 1] = {
    {EACH_HEIGHT(NAME_STACK, 1)},
    {EACH_HEIGHT(NAME_STACK, 2)},
    {EACH_HEIGHT(NAME_STACK, 3)},
    {EACH_HEIGHT(NAME_STACK, 4)},
};

// The tiles are of nearly equal height.
static void multiply(const PositionProducts *products) {
  size_t vectors = products->sums.tile_stride / FLOAT_LANES;
  size_t count = DIVIDE_UP(products->rows, MIN(MOST_SUMS / vectors, MOST_ROWS));
  size_t rows = MAX(products->rows, count * LEAST_ROWS);
  size_t height = rows / count;
  size_t lines = DIVIDE_UP(products->lines_ahead, count);
  Stack taller = {0, rows % count, lines};
  Stack shorter = {taller.count * (height + 1), count - taller.count, lines};
  StackProduct *const *by_height = stack_products[vectors - 1];
  for (size_t position = 0; position < products->position_count; position++) {
    if (taller.count > 0) {
      by_height[height + 1 - LEAST_ROWS](products, position, &taller);
    }
    by_height[height - LEAST_ROWS](products, position, &shorter);
  }
}

const WinogradProducts SIMD_NAME(winograd_products) = {
    .multiply = multiply,
#ifdef __AVX512F__
    .arrange_weights = arrange_weights,
#endif
};

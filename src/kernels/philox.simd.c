// Random numbers, made a tile at a time in loops that the compiler vectorises.
#include "kernels/philox.h"

#include <math.h>

#include "kernels/simd.h"
#include "kernels/vector_math.h"
#include "tensor/half.h"

enum {
  ROUND_COUNT = 10,
  TILE_BLOCKS = 128,
  TILE_WORDS = TILE_BLOCKS * PHILOX_BLOCK_WORDS,
  TRUNCATION = 2
};

// Words turn into numbers in place. The 16-bit floats are held as float32 until they are stored.
typedef union Tile {
  uint32_t words[TILE_WORDS];
  uint64_t pairs[TILE_WORDS / 2];
  float floats[TILE_WORDS];
  double doubles[TILE_WORDS / 2];
} Tile;

// Makes `count` blocks whose counters are `stride` apart.
static void generate_blocks(Philox philox, uint64_t stride, size_t count, Tile *tile) {
  for (size_t block = 0; block < count; block++) {
    uint64_t low = philox.counter[0] + block * stride;
    uint64_t high = philox.counter[1] + (low < philox.counter[0]);
    uint32_t a = (uint32_t)low;
    uint32_t b = (uint32_t)(low >> 32);
    uint32_t c = (uint32_t)high;
    uint32_t d = (uint32_t)(high >> 32);
    UNROLLED
    for (uint32_t round = 0; round < ROUND_COUNT; round++) {
      uint64_t first = (uint64_t)a * 0xD2511F53;
      uint64_t second = (uint64_t)c * 0xCD9E8D57;
      a = (uint32_t)(second >> 32) ^ b ^ ((uint32_t)philox.key + round * 0x9E3779B9);
      b = (uint32_t)second;
      c = (uint32_t)(first >> 32) ^ d ^ ((uint32_t)(philox.key >> 32) + round * 0xBB67AE85);
      d = (uint32_t)first;
    }
    tile->words[block * PHILOX_BLOCK_WORDS] = a;
    tile->words[block * PHILOX_BLOCK_WORDS + 1] = b;
    tile->words[block * PHILOX_BLOCK_WORDS + 2] = c;
    tile->words[block * PHILOX_BLOCK_WORDS + 3] = d;
  }
}

// The low bits of a word are the fraction of a float. Of two words, the first is the high one.
static void make_uniform(Tile *tile, DType dtype, size_t count) {
  if (dtype == DTYPE_FLOAT64) {
    for (size_t i = 0; i < count; i++) {
      uint64_t bits = (tile->pairs[i] << 32 | tile->pairs[i] >> 32) & (((uint64_t)1 << 52) - 1);
      tile->doubles[i] = (double)(int64_t)bits * 0x1p-52;
    }
    return;
  }
  int fraction_bits = dtype == DTYPE_FLOAT32 ? 23 : dtype == DTYPE_FLOAT16 ? 10 : 7;
  uint32_t levels = 1U << fraction_bits;
  float step = 1 / (float)levels;
  for (size_t i = 0; i < count; i++) {
    tile->floats[i] = (float)(int32_t)(tile->words[i] & (levels - 1)) * step;
  }
}

// Box and Muller's method, which turns each pair of uniform numbers into a pair of normal ones.
#define DEFINE_BOX_MULLER(name, Number, dtype, square_root)                                        \
  static void name(Number numbers[], size_t pair_count) {                                          \
    Number logarithms[TILE_WORDS / 2];                                                             \
    Number sines[TILE_WORDS / 2];                                                                  \
    Number cosines[TILE_WORDS / 2];                                                                \
    size_t pair = 0;                                                                               \
    do {                                                                                           \
      logarithms[pair] = MAX(numbers[2 * pair], (Number)1e-7);                                     \
      cosines[pair] = (Number)(2 * M_PI * numbers[2 * pair + 1]);                                  \
    } while (++pair < pair_count);                                                                 \
    vector_math_find(MATH_LOG, dtype)(logarithms, logarithms, NULL, NULL, pair_count);             \
    vector_math_find(MATH_SIN, dtype)(sines, cosines, NULL, NULL, pair_count);                     \
    vector_math_find(MATH_COS, dtype)(cosines, cosines, NULL, NULL, pair_count);                   \
    for (size_t i = 0; i < pair_count; i++) {                                                      \
      Number radius = square_root(-2 * logarithms[i]);                                             \
      numbers[2 * i] = sines[i] * radius;                                                          \
      numbers[2 * i + 1] = cosines[i] * radius;                                                    \
    }                                                                                              \
  }

DEFINE_BOX_MULLER(box_muller_floats, float, DTYPE_FLOAT32, sqrtf)
DEFINE_BOX_MULLER(box_muller_doubles, double, DTYPE_FLOAT64, sqrt)

static void make_normal(Tile *tile, DType dtype, size_t count) {
  if (count < 2) {
    return;
  }
  if (dtype == DTYPE_FLOAT64) {
    make_uniform(tile, DTYPE_FLOAT64, count);
    box_muller_doubles(tile->doubles, count / 2);
  } else {
    make_uniform(tile, DTYPE_FLOAT32, count);
    box_muller_floats(tile->floats, count / 2);
  }
}

// Moves the numbers of one group that are within bounds to `target`, until it is full at `end`.
// Gives the next free place.
static size_t keep_central(DType dtype, const Tile *source, size_t begin, size_t group_size,
                           Tile *target, size_t next, size_t end) {
  for (size_t i = begin; i < begin + group_size && next < end; i++) {
    if (dtype == DTYPE_FLOAT64 && fabs(source->doubles[i]) < TRUNCATION) {
      target->doubles[next++] = source->doubles[i];
    } else if (dtype != DTYPE_FLOAT64 && fabsf(source->floats[i]) < TRUNCATION) {
      target->floats[next++] = source->floats[i];
    }
  }
  return next;
}

// Replaces the outliers of each group from the blocks that follow its first.
static void truncate_groups(Tile *tile, DType dtype, Philox philox, uint64_t stride,
                            size_t group_size, size_t group_count) {
  for (size_t group = 0; group < group_count; group++) {
    size_t begin = group * group_size;
    size_t end = begin + group_size;
    size_t next = keep_central(dtype, tile, begin, group_size, tile, begin, end);
    for (uint64_t block = 1; next < end; block++) {
      Tile spare = {0};
      generate_blocks(philox_skip(philox, group * stride + block), 1, 1, &spare);
      make_normal(&spare, dtype, group_size);
      next = keep_central(dtype, &spare, 0, group_size, tile, next, end);
    }
  }
}

static void reduce_to_range(Tile *tile, const Draw *draw, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (draw->dtype == DTYPE_INT64) {
      tile->pairs[i] = draw->minimum + tile->pairs[i] % draw->range;
    } else {
      tile->words[i] = (uint32_t)draw->minimum + tile->words[i] % (uint32_t)draw->range;
    }
  }
}

static void store_tile(const Tile *tile, const Draw *draw, size_t offset, size_t count) {
  size_t size = dtype_size(draw->dtype);
  if (size != sizeof(uint16_t)) {
    memcpy((char *)draw->output + offset * size, tile, count * size);
    return;
  }
  uint16_t *output = (uint16_t *)draw->output + offset;
  for (size_t i = 0; i < count; i++) {
    output[i] = draw->dtype == DTYPE_FLOAT16 ? float16_from_float(tile->floats[i])
                                             : bfloat16_from_float(tile->floats[i]);
  }
}

static void draw_tile(const Draw *draw, size_t first_group, size_t group_count) {
  size_t group_size = draw_group_size(draw);
  size_t count = group_count * group_size;
  uint64_t stride = draw->distribution == DISTRIBUTION_TRUNCATED_NORMAL
                        ? group_size * PHILOX_BLOCKS_PER_NUMBER / PHILOX_BLOCK_WORDS
                        : 1;
  Philox philox = philox_skip(draw->philox, first_group * stride);
  Tile tile;
  generate_blocks(philox, stride, group_count, &tile);
  switch (draw->distribution) {
  case DISTRIBUTION_UNIFORM:
    make_uniform(&tile, draw->dtype, count);
    break;
  case DISTRIBUTION_NORMAL:
    make_normal(&tile, draw->dtype, count);
    break;
  case DISTRIBUTION_TRUNCATED_NORMAL:
    make_normal(&tile, draw->dtype, count);
    truncate_groups(&tile, draw->dtype, philox, stride, group_size, group_count);
    break;
  case DISTRIBUTION_RANGE:
    reduce_to_range(&tile, draw, count);
    break;
  case DISTRIBUTION_BITS:
    break;
  }
  size_t offset = first_group * group_size;
  store_tile(&tile, draw, offset, MIN(count, draw->count - offset));
}

static void draw_groups(const Draw *draw, size_t begin, size_t end) {
  for (size_t group = begin; group < end; group += TILE_BLOCKS) {
    draw_tile(draw, group, MIN((size_t)TILE_BLOCKS, end - group));
  }
}

const PhiloxKernels SIMD_NAME(philox_kernels) = {draw_groups};

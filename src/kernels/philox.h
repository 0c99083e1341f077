// The Philox 4x32-10 generator of Salmon, Moraes, Dror and Shaw, and distributions drawn from it.
//
// The generator turns a 128-bit counter into a block of four random words, so any part of a stream
// can be made without the parts before it. Words become numbers just as they do in TensorFlow.
#pragma once

#include "kernels/dispatch.h"
#include "tensor/dtype.h"

enum {
  PHILOX_BLOCK_WORDS = 4,
  // A stream moves on by this many blocks for each number drawn, which leaves room for rejections.
  PHILOX_BLOCKS_PER_NUMBER = 256
};

typedef struct Philox {
  uint64_t counter[2]; // The low half first.
  uint64_t key;
} Philox;

static inline Philox philox_skip(Philox philox, uint64_t block_count) {
  philox.counter[0] += block_count;
  philox.counter[1] += philox.counter[0] < block_count;
  return philox;
}

typedef enum Distribution {
  DISTRIBUTION_UNIFORM,          // Floats from 0 up to 1.
  DISTRIBUTION_NORMAL,           // Floats with a mean of 0 and a deviation of 1.
  DISTRIBUTION_TRUNCATED_NORMAL, // Those of them between -2 and 2.
  DISTRIBUTION_BITS,             // Integers of 32 or 64 bits, over their whole range.
  DISTRIBUTION_RANGE,            // The same, from `minimum` up to `minimum + range`.
} Distribution;

// An array to fill from a stream.
typedef struct Draw {
  Philox philox;
  Distribution distribution;
  DType dtype;
  uint64_t minimum;
  uint64_t range;
  void *output;
  size_t count;
} Draw;

// The numbers come in groups, as many as one block gives.
static inline size_t draw_group_size(const Draw *draw) {
  return dtype_size(draw->dtype) == sizeof(uint64_t) ? 2 : 4;
}

typedef struct PhiloxKernels {
  // Fills groups `begin` to `end` - 1. The array's last group may be short.
  void (*draw_groups)(const Draw *draw, size_t begin, size_t end);
} PhiloxKernels;

SIMD_DECLARE(PhiloxKernels, philox_kernels);

static inline void draw_all(const Draw *draw) {
  size_t group_size = draw_group_size(draw);
  SIMD_SELECT(philox_kernels)->draw_groups(draw, 0, DIVIDE_UP(draw->count, group_size));
}

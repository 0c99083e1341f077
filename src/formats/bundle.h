// A checkpoint's index, which says where in its shards each tensor is stored.
#pragma once

#include "async/thread_pool.h"
#include "base/file.h"
#include "base/map.h"
#include "tensor/tensor.h"

typedef struct Bundle {
  Arena *arena;
  const char *prefix;
  const char *index_path;
  Map entries;
  Map open_shards;
  int shard_count;
} Bundle;

// A box within a tensor. A length of SLICE_WHOLE_AXIS is not the same key as the axis's own length.
typedef struct Slice {
  int rank;
  int64_t starts[SHAPE_MAX_RANK];
  int64_t lengths[SHAPE_MAX_RANK];
} Slice;

enum {
  SLICE_WHOLE_AXIS = -1
};

typedef struct StoredTensor {
  Text name;
  DType dtype;
  Shape shape;
  // A tensor is stored either as slices, each an entry of its own,
  const Slice *slices;
  size_t slice_count;
  // or as these bytes.
  const File *shard;
  uint64_t offset;
  uint64_t size;
  uint32_t masked_crc;
} StoredTensor;

// The shards are opened as they are needed, and closed with the arena.
Status bundle_open(Arena *arena, Text prefix, Bundle *bundle);

// Finds a tensor, or one of its `slices`, and checks that its shard can hold it. `slice` may be
// NULL.
Status bundle_find(Bundle *bundle, Text name, const Slice *slice, StoredTensor *stored);

typedef struct BundleRead {
  StoredTensor stored; // Not sliced.
  bool is_wanted;      // If not, it is only checked.
  Tensor tensor;
} BundleRead;

// Reads and checks the tensors. Equal ones may share a buffer. The caller releases them all, even
// after a failure.
Status bundle_read(ThreadPool *threads, BundleRead *const *reads, size_t count);

// A checkpoint's index, which says where in its shards each tensor is stored.
#pragma once

#include "async/thread_pool.h"
#include "base/file.h"
#include "formats/slice.h"
#include "formats/sorted_table.h"
#include "tensor/tensor.h"

typedef struct Bundle {
  Arena *arena;
  const char *prefix;
  const char *index_path;
  SortedTable index;
  Map open_shards;
  int shard_count;
} Bundle;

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

// NULL if the arena is exhausted.
const char *bundle_index_path(Arena *arena, const char *prefix);
const char *bundle_shard_path(Arena *arena, const char *prefix, int number, int count);

// Finds a tensor, or one of its `slices`, and checks that its shard can hold it. `slice` may be
// NULL.
Status bundle_find(Bundle *bundle, Text name, const Slice *slice, StoredTensor *stored);

typedef struct BundleRead {
  StoredTensor stored; // Not sliced.
  Tensor tensor;
} BundleRead;

// Reads and checks the tensors. Equal ones may share a buffer. The caller releases them all, even
// after a failure.
Status bundle_read(ThreadPool *threads, BundleRead *const *reads, size_t count);

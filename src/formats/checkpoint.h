// Reading TensorFlow's checkpoint bundles: PREFIX.index and the shards PREFIX.data-*.
#pragma once

#include "async/thread_pool.h"
#include "tensor/tensor.h"

// Reads `count` tensors, sharing the work among `threads`. `slices` are in the notation of
// RestoreV2, empty for a whole tensor. Every checksum is checked, even where `wanted` is false and
// the tensor is left zeroed. On failure there is nothing to release.
Status checkpoint_read(ThreadPool *threads, Text prefix, size_t count, const String *names,
                       const String *slices, const bool *wanted, Tensor *tensors);

// TensorFlow's checkpoint bundles: PREFIX.index and the shards PREFIX.data-*.
//
// `slices` are in the notation of formats/slice.h, or empty for a whole tensor. Writing and merging
// make the prefix's folder, and wherever they fail or are killed, the checkpoint at `prefix` is
// entirely the old one or entirely the new one.
#pragma once

#include "async/thread_pool.h"
#include "tensor/tensor.h"

// Reads and checks `count` tensors, sharing the work among `threads`. On failure there is nothing
// to release.
Status checkpoint_read(ThreadPool *threads, Text prefix, size_t count, const String *names,
                       const String *slices, Tensor *tensors);

Status checkpoint_write(Text prefix, size_t count, const String *names, const String *slices,
                        const Tensor *const *tensors);

// Joins the checkpoints at `sources` into one, and then removes them. `remove_folders` removes
// their folders too, if those are left empty.
Status checkpoint_merge(Text prefix, size_t count, const String *sources, bool allow_missing,
                        bool remove_folders);

// Products of a few rows with packed weights, as in a recurrent layer or a decoder's step.
//
// Their time is that of loading the weights. Threads share the columns, so each keeps its part of
// the weights in its own cache. The bits of the result do not depend on how they are shared.
#pragma once

#include <stdatomic.h>

#include "kernels/packed_matrices.h"
#include "kernels/panels.h"

typedef struct ThinProduct {
  Panels panels;
  const void *weights;
  Balance *balance;
  size_t rows;
  double nanoseconds;
  bool may_skip_zeros;
  // Each run starts with the panels that the last one ended with, which are still in the cache.
  atomic_bool goes_backwards;
} ThinProduct;

// Gives false if `gemm_run` suits the product better.
bool thin_product_plan(const PackedMatrices *weights, size_t rows, ThinProduct *product);

// `a` and `c` are dense. The rest is as for `gemm_run`.
void thin_product_run(ThinProduct *product, ThreadPool *threads, const float *a, float *c,
                      const Epilogue *epilogue);

// Batched matrix products of integers and complex numbers, as plain loops.
#pragma once

#include "kernels/gemm.h"

// The dtype is int16, int32, int64, complex64 or complex128, and B is not packed. Integers wrap
// around. `conjugates` says for A and for B whether its elements are conjugated first.
void gemm_plain_run(const GemmShape *shape, const bool conjugates[2], ThreadPool *threads,
                    const void *a, const void *b, void *c);

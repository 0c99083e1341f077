// The driver that applies a rewrite to every op.
#pragma once

#include "ir/builder.h"

// Either leaves `op` alone or replaces it through the builder, which stands just before it.
typedef void Rewrite(Builder *builder, Op *op);

// Visits the ops in order, and the regions of each after the op itself. Every op is inferred and,
// if its shape rule accepts it, offered to `rewrite`; the ops that replace it are visited next.
// Ops are erased as soon as they lose their last use, so that large constants do not pile up.
// Arithmetic on constants is in the kernels' floating-point mode.
Status rewrite_region(Region *region, const KernelHost *host, Rewrite *rewrite);

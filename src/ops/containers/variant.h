// What all variants can do. A variant is a value: once others can see it, it never changes.
#pragma once

#include "ir/kernel.h"

// The class of every object in a variant tensor. Gradients need the two functions, each of which
// gives a new object of the same class.
typedef struct VariantClass {
  ObjectClass base;
  Status (*zeros_like)(const KernelHost *host, const Object *object, Object **zeros);
  Status (*add)(const KernelHost *host, const Object *a, const Object *b, Object **sum);
} VariantClass;

// These take variants as well as numbers. After a failure the caller still releases the result.
Status tensor_zeros_like(const KernelHost *host, const Tensor *tensor, Tensor *zeros);
Status tensor_add(const KernelHost *host, const Tensor *a, const Tensor *b, Tensor *sum);

// Hands the reference to `object` over to a scalar output of an OP_MAKES_RESULTS op.
Status variant_give(KernelCall *call, int output, Object *object);

// Makes output 0 the variant that input 0 holds, if nothing else can see it and so it may change.
bool variant_take_exclusive(KernelCall *call);

// Making ops.
//
// A builder's failure is sticky: after one, every function here does nothing and gives NULL, and
// all accept NULL values. So a rewrite reads as a formula, and its driver checks `status` once.
#pragma once

#include "ir/ir.h"
#include "ir/kernel.h"

struct Builder {
  Region *region;
  Op *before; // New ops go here; NULL means at the end.
  const char *location;
  const KernelHost *host; // In rewrites, for work on constants.
  bool is_decomposing;    // In rewrites: one op may become several.
  Status status;
};

typedef struct Values {
  Value *const *items;
  int count;
} Values;

#define VALUES(...)                                                                                \
  ((Values){(Value *const[]){__VA_ARGS__}, (int)COUNT_OF(((Value *const[]){__VA_ARGS__}))})
#define NO_VALUES ((Values){NULL, 0})

// Builds just before `op`, under its location.
Builder builder_before(Op *op, const KernelHost *host);

// The module's arena, for attributes.
Arena *builder_arena(const Builder *builder);

// Records `status` if it is the builder's first failure. Gives whether all is still well.
bool builder_check(Builder *builder, Status status);

// Builds an op that has a record, and infers its results. Attributes that have a default or follow
// from the operands may be left out. The op takes its own references to the attributes' contents.
Op *build_op(Builder *builder, const char *name, Values operands, Attrs attrs);

// The first result of `build_op`.
Value *build(Builder *builder, const char *name, Values operands, Attrs attrs);

// Builds any op exactly as given, with no record, no checks and unranked results.
Op *build_opaque_op(Builder *builder, const char *name, Values operands, Attrs attrs,
                    const DType *result_dtypes, int result_count);

// A copy of `op` and its regions on other operands. The results' facts are not inferred yet.
Op *build_clone(Builder *builder, const Op *op, Values operands);

// Gives `op`, which may be NULL, so many empty regions that take arguments like these.
bool build_empty_regions(Builder *builder, Op *op, int count, Values arguments);

// A copy of a finished region, for an op that is about to be built.
Region *build_region_copy(Builder *builder, Region *source);

// Copies the ops of a finished region, with `arguments` for its own, and gives what it returns.
// Locations get the builder's as a prefix, if it has one.
Values build_inline(Builder *builder, Region *source, Values arguments);

void build_return(Builder *builder, Values values);

// Constants. `build_constant` keeps `tensor` as `tensor_keep` does.
Value *build_constant(Builder *builder, const Tensor *tensor);
Value *build_scalar(Builder *builder, DType dtype, double value);
Value *build_integers(Builder *builder, DType dtype, const int64_t *values, int count);

// An op's operands or results, copied to the arena.
Values builder_operands(Builder *builder, const Op *op);
Values builder_results(Builder *builder, Op *op);

// Hands the uses of each result of `op` to a replacement, and erases it. The replacement of a
// result that has no uses may be NULL.
void builder_replace(Builder *builder, Op *op, Values replacements);

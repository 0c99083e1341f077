// Slices of the tensors in a checkpoint.
#pragma once

#include "base/text.h"
#include "tensor/shape.h"

// A box within a tensor. A length of SLICE_WHOLE_AXIS is not the same key as the axis's own length.
typedef struct Slice {
  int rank;
  int64_t starts[SHAPE_MAX_RANK];
  int64_t lengths[SHAPE_MAX_RANK];
} Slice;

enum { SLICE_WHOLE_AXIS = -1 };

// The notation is the whole shape, then "start,length" or "-" for each axis: "4 6 0,2:-". Gives
// false if it is malformed or the slice lies outside that shape.
bool slice_parse(Text notation, Shape *whole, Slice *slice);

Shape slice_shape(const Slice *slice, const Shape *whole);

// The key of the slice's entry in the index. Running out of memory shows in the arena.
Text slice_key(Arena *arena, Text name, const Slice *slice);

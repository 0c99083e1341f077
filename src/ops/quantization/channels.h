// The channels of a quantised tensor: its slices along the attribute "axis", or all of it for -1.
// Each has a range of its own.
#pragma once

#include "ir/inference.h"
#include "ir/kernel.h"

typedef struct Channels {
  size_t count;
  size_t run;  // How many neighbouring elements belong to one channel.
  size_t size; // How many elements each has in all.
} Channels;

// Checks the axis against operand `input`, and gives the shape that holds one number a channel.
Status channels_infer(const Inference *inference, int input, Shape *range);

// Refuses the operands from `first` on, the two ends of the ranges, unless each holds one number
// for each of `range`.
Status channels_check_range(const Inference *inference, int first, const Shape *range);

Channels channels_of(const KernelCall *call, int input);

// Where element number `i` of a channel lies in the tensor.
static inline size_t channels_element(const Channels *channels, size_t channel, size_t i) {
  if (channels->count == 1) {
    return i;
  }
  return (i / channels->run * channels->count + channel) * channels->run + i % channels->run;
}

// The kernel of every op that only rearranges elements, whatever their dtype.
//
// The op's `prepare` lists moves from views of its inputs to views of its outputs, which
// between them cover the outputs. Its `run` is `moves_run`.
#pragma once

#include "ir/kernel.h"
#include "kernels/view.h"

// Sources other than an input's index.
enum {
  MOVE_FROM_ZERO = -1,   // A scalar of zero bytes, which is also the empty string.
  MOVE_FROM_OUTPUT = -2, // What earlier moves have put in the same output.
};

Status moves_add(KernelCall *call, int output, const View *target, int input, const View *source);

// Moves `source`, a view of `input`, to all of output 0.
Status moves_add_whole(KernelCall *call, int input, const View *source);

// Repeats a scalar over a view of output 0.
Status moves_add_fill(KernelCall *call, const View *target, int input);

// Fills all of `whole`, a view of output 0, except for `kept` positions from `begins` along each
// axis.
Status moves_add_border(KernelCall *call, const View *whole, const int64_t *begins,
                        const int64_t *kept, int input);

// Moves run at the same time, unless this is called after the first is added: then each waits for
// the one before, and may read or overwrite what that wrote.
void moves_keep_order(KernelCall *call);

Status moves_run(KernelCall *call);

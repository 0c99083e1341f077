// Running a program of the kernel IR on the CPU, one cache-sized tile after another.
#pragma once

#include "codegen/kernel_ir.h"
#include "ir/kernel.h"
#include "kernels/epilogue.h"
#include "kernels/view.h"

// A stage with a reduction gives each row to one thread, and keeps a few copies of it. Beyond this
// length they leave the second cache.
enum { TILE_LONG_ROW = 64 << 10 };

// A view with shorter rows is copied first. Read in place, it would fill no vectors.
enum { TILE_SHORTEST_VIEWED_ROW = 16 };

// The `prepare` of a kernel that is a finished program. `input_shapes` are those that the program
// is to see, with as many elements as the call's inputs have. The program is not kept.
Status tile_kernel_prepare(KernelCall *call, const KernelProgram *program,
                           const Shape *const *input_shapes);

// The same, but where an input has a view, the program sees only that part of it. Each view has the
// dimensions of its entry in `input_shapes`.
Status tile_kernel_prepare_views(KernelCall *call, const KernelProgram *program,
                                 const Shape *const *input_shapes, const View *const *input_views);

// The `run` of such a kernel.
Status tile_kernel_run(KernelCall *call);

// Makes a program from one float32 input to one float32 output the `finish` of an epilogue, whose
// context lives in `arena`. Leaves the epilogue alone if the program cannot serve as one.
Status tile_finish_prepare(Arena *arena, const KernelProgram *program, Epilogue *epilogue);

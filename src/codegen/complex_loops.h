// Division, square roots and functions of complex128 arrays, through the C library.
#pragma once

#include "codegen/tile_loops.h"

// NULL if the node is not one of those.
TileLoop *complex_loop_find(const KernelNode *node);

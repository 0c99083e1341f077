// Tensors written out on the command line: 3.5, true, "text", [[1, 2], [3, 4]].
#pragma once

#include "tensor/tensor.h"

// Whether `text` is meant as a literal rather than as the name of a file.
bool literal_is_meant(const char *text);

// The caller releases `tensor`, even after a failure. `arena` is for scratch.
Status literal_parse(Arena *arena, const char *text, DType dtype, Tensor *tensor);

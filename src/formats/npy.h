// NumPy's .npy files.
#pragma once

#include "tensor/tensor.h"

// Reads versions 1 to 3, in either byte order and either axis order. Byte strings and Unicode
// strings both become string tensors, the latter in UTF-8. Pickled object arrays are refused.
Status npy_read(const char *path, Tensor *tensor);

// Replaces the file at once or not at all. NumPy has no bfloat16, so that is widened to float32;
// quantized dtypes become their integers, and strings become byte strings, from whose ends NumPy
// drops zero bytes.
Status npy_write(const char *path, const Tensor *tensor);

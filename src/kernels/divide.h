// Turning sums into means.
#pragma once

#include "tensor/dtype.h"

// Divides `count` numbers in place, of any dtype but float16 and bfloat16. Integers round towards
// zero, and need a positive whole `divisor`.
void divide_elements(DType dtype, void *elements, size_t count, double divisor);

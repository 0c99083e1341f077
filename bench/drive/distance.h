// How far a result is from the recorded one.
#pragma once

#include "library.h"

// max|got - want| / max|want|, or 1 for another dtype, shape, string, integer or pattern of NaN and
// infinities. For float64 it counts a million times, so that one tolerance serves both precisions.
double tensor_distance(const Library *tf, const TF_Tensor *got, const TF_Tensor *want);

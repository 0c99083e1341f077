// The ops of a program that Tenon does not run itself.
#pragma once

#include "base/vector.h"
#include "ir/ir.h"

typedef Vector(const char *) OpNames;

// Each once and in order, as "Op", or "Op(dtype)" if Tenon has the op for other dtypes. Looks into
// nested regions.
Status missing_ops_list(const Region *region, Arena *arena, OpNames *names);

// Readies the fallback for such ops in the region itself, or fails, naming them all, if there is no
// fallback. Those in a nested region wait until it is entered.
Status missing_ops_admit(const Region *region);

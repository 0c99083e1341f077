// Naming the ops of a program that Tenon lacks.
#pragma once

#include "base/vector.h"
#include "ir/ir.h"

typedef Vector(const char *) OpNames;

// Each once and in order, as "Op", or "Op(dtype)" if Tenon has the op for other dtypes. Looks into
// nested regions.
Status missing_ops_list(const Region *region, Arena *arena, OpNames *names);

// Fails, naming all of those, if the region itself holds such an op. One in a nested region is an
// error only if that region is entered.
Status missing_ops_refuse(const Region *region);

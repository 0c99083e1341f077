// The tables of `tenon bench --profile`.
#pragma once

#include "base/arena.h"
#include "tenon.h"

// Prints each step in order and then the totals by op, as means over `run_count` runs.
void profile_report(TenonProfile *profile, size_t run_count, Arena *arena);

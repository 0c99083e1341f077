// The iterations of a counted loop.
#pragma once

#include "ops/control/counted_loop.h"

// The service `iterate`. Afterwards the loop's arguments hold the values that it carries.
Status counted_loop_iterate(const CountedLoop *loop);

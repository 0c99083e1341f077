// What the ops that solve systems of equations share.
#pragma once

#include "ops/linalg/batch.h"

// The shape rule for a system of `matrix` and operand 1. The batches broadcast, or must be equal.
Status infer_system(Inference *inference, const BatchShape *matrix, bool broadcasts);

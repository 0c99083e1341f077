// Verifying the ops that name functions: those exist, and take and give what the op says.
#pragma once

#include "ir/ir.h"

// If and Case.
Status verify_conditional(const Op *op);

Status verify_loop(const Op *op);

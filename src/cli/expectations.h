// `--verify-diagnostics`: comparing a text's errors with those that its comments expect.
#pragma once

#include "ir/ir.h"

// Takes over `outcome`, and succeeds if its diagnostics and the module's comments
// `// expected-error @+1 {{part of the message}}` match one to one.
Status expectations_check(const Module *module, Status outcome, Arena *arena);

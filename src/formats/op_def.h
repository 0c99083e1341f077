// The signatures that a model carries itself, as OpDefs: those of its functions, and those of ops
// that Tenon may lack.
#pragma once

#include "ir/signature.h"

Text op_def_name(Text op_def);

// Whether the op is declared stateful.
bool op_def_is_stateful(Text op_def);

// Whether any input or output is a TF1 reference.
bool signature_has_references(const Signature *signature);

// Keeps the arguments and the attributes' kinds and defaults, and allows any value of each kind.
// The signature borrows from `op_def`.
Status op_def_to_signature(Arena *arena, Text op_def, const Signature **signature);

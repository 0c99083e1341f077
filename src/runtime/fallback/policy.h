// Which ops may reach TensorFlow, and which must.
#pragma once

#include "base/status.h"

// Whether TENON_FALLBACK_FORCE names any op, or this one.
bool policy_forces_any(void);
bool policy_forces(const char *op_name);

// Refuses an op that could reach outside the model, unless TENON_FALLBACK_ALLOW names it.
Status policy_admit(const char *op_name, bool is_stateful);

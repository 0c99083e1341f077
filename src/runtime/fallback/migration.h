// Named resources that live in TensorFlow. They outlast a run, so all programs of a session must
// agree on their side.
#pragma once

#include "ir/ir.h"
#include "runtime/fallback/context.h"

// Whether the op's one result is a resource that the session knows by a name.
bool migration_names_a_resource(const Op *op);

// Whether the resource with this key (`resources_key`) lives in TensorFlow.
bool migration_has_moved(FallbackContext *context, Text key);

// Makes the resource that `op` names live in TensorFlow from now on. A variable or a static table
// that Tenon holds takes its contents along, and any other kind is refused.
Status migration_move(FallbackContext *context, const KernelHost *host, const Op *op, Text key);

// For the end of a run during which resources moved. Fails if a change to a variable came too late
// to go along.
Status migration_check(FallbackContext *context);

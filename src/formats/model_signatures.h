// The signatures of a model: those that it declares, or one that follows from its graph.
#pragma once

#include "formats/saved_model.h"
#include "proto/saved_model.pb-c.h"

// Leaves out the signatures that name tensors which the graph lacks, since TensorFlow loads such
// models too.
Status model_signatures_convert(SavedModel *model, SignatureEntry *const *entries, size_t count);

// From the placeholders to the tensors that nothing consumes.
Status model_signatures_derive(SavedModel *model);

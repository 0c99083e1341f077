// MetaGraphDefs: picking one from a SavedModel, and loading it.
#pragma once

#include "formats/saved_model.h"

// Finds the meta graph with these tags, by the rule of `saved_model_read`.
Status meta_graph_select(Text saved_model, const char *const *tags, int tag_count, Arena *scratch,
                         Text *meta_graph_def);

// Where the files that go with a meta graph are.
typedef struct ModelPaths {
  const char *checkpoint; // The prefix.
  const char *assets;     // The folder.
} ModelPaths;

// Imports `model->meta_graph_def`, which stands in `storage`, and fills in the rest of the model.
// The graph takes over `storage`.
Status meta_graph_load(SavedModel *model, Arena *storage, const ModelPaths *paths);

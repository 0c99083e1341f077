// Giving parsed features as dense, sparse or ragged outputs.
#pragma once

#include "ops/text/example.h"

typedef enum FeatureLayout {
  FEATURE_DENSE,
  FEATURE_SPARSE,
  FEATURE_RAGGED,
} FeatureLayout;

// The outputs that a feature may have.
typedef enum FeaturePart {
  FEATURE_VALUES,
  FEATURE_INDICES,
  FEATURE_SHAPE,
  FEATURE_LENGTHS,
  FEATURE_ROW_SPLITS,
  FEATURE_CELL_SPLITS,
  FEATURE_PART_COUNT,
} FeaturePart;

enum { FEATURE_NO_OUTPUT = -1 };

typedef struct Feature {
  FeatureLayout layout;
  bool is_list;
  bool is_context; // It is not a list, but belongs to a SequenceExample.
  size_t number;   // Among the features of its layout, or among such feature lists.
  int outputs[FEATURE_PART_COUNT];

  // Of a dense one. The first dimension of a feature's shape may be unknown, and is then padded.
  const Shape *shape;
  int default_input;   // Of a feature.
  bool may_be_missing; // Of a feature list.
} Feature;

// Sets the shapes of the feature's outputs, as far as that of the batch tells them.
Status feature_infer(Inference *inference, const Feature *feature, const Shape *batch);

// Makes the feature's outputs. The batch is input 0, a vector or a scalar.
Status feature_give(KernelCall *call, const Feature *feature, const ExampleColumn *column);

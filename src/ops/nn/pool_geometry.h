// The geometry of a pool, which its gradients share.
#pragma once

#include "ir/inference.h"
#include "ops/nn/window.h"

// The `variant` of every pool's record.
typedef struct PoolKind {
  int rank;
  bool averages;
  // If not 0, the operand that holds "ksize", before one that holds "strides".
  int ksize_operand;
  // The window may cover neighbouring channels instead of pixels.
  bool can_pool_channels;
  // For `window_move_channels_last`.
  const char *operand_roles;
} PoolKind;

typedef struct PoolGeometry {
  WindowSpec spec;
  Window window;
  Shape output;
  bool pools_channels;
} PoolGeometry;

// For shape rules and for `prepare`. `image` is the shape of what is pooled.
Status pool_geometry_infer(Inference *inference, const Shape *image, PoolGeometry *geometry);

// Makes a PoolGeometry the call's state.
Status pool_geometry_prepare(KernelCall *call, const Shape *image);

// Leaves the kernels only channels that come last, and no 16-bit floats.
void pool_decompose(Builder *builder, Op *op);

#define POOL_WINDOW "ksize: list(int) >= 4; strides: list(int) >= 4; "
#define POOL_WINDOW_3D                                                                             \
  "ksize: list(int) >= 5; strides: list(int) >= 5; padding: {'SAME', 'VALID'}; "                   \
  "data_format: {'NDHWC', 'NCDHW'} = 'NDHWC'"
#define POOL_PADDING "padding: {'SAME', 'VALID'}; "
#define POOL_EXPLICIT_PADDING                                                                      \
  "padding: {'SAME', 'VALID', 'EXPLICIT'}; explicit_paddings: list(int) = []; "
#define POOL_FORMAT "data_format: {'NHWC', 'NCHW'} = 'NHWC'"
#define POOL_CHANNELS_LAST "data_format: {'NHWC'} = 'NHWC'"

// What the shape rules of convolutions and their gradients share.
#pragma once

#include "ir/inference.h"
#include "kernels/convolution_shape.h"
#include "ops/nn/window.h"

#define CONVOLUTION_2D_ATTRIBUTES                                                                  \
  "strides: list(int); use_cudnn_on_gpu: bool = true; padding: {'SAME', 'VALID', 'EXPLICIT'}; "    \
  "explicit_paddings: list(int) = []; data_format: {'NHWC', 'NCHW'} = 'NHWC'; "                    \
  "dilations: list(int) = [1, 1, 1, 1]"
#define CONVOLUTION_3D_ATTRIBUTES                                                                  \
  "strides: list(int); padding: {'SAME', 'VALID'}; data_format: {'NDHWC', 'NCDHW'} = 'NDHWC'; "    \
  "dilations: list(int) = [1, 1, 1, 1, 1]"

// A record's variant.
typedef struct ConvolutionKind {
  int rank;           // Of the window, or 0 if the length of "strides" says.
  StatusCode refusal; // As for `window_spec_read`.
  bool is_transposed;
} ConvolutionKind;

// A convolution as far as it is known. Dimensions of `shape` may be unknown, `groups` included.
typedef struct ConvolutionGeometry {
  WindowSpec spec;
  ConvolutionShape shape;
  Shape input;
  Shape filter;
  Shape output;
} ConvolutionGeometry;

Status convolution_read_spec(const OpRecord *record, Attrs attrs, WindowSpec *spec);

// Completes a geometry whose `spec` has been read. `output` is the shape of the outputs' gradient,
// which must fit, or NULL. The dtype and `is_transposed` are left to the caller.
Status convolution_resolve(const Shape *input, const Shape *filter, const Shape *output,
                           ConvolutionGeometry *geometry);

// For `prepare`: refuses what only `decompose` can handle, and counts the arithmetic.
Status convolution_begin_preparing(KernelCall *call, const ConvolutionGeometry *geometry);

// The start of every `decompose`: 16-bit floats, and channels that come first. The last two
// arguments are those of `window_move_channels_last`. Gives whether it has replaced the op.
bool convolution_normalize(Builder *builder, Op *op, const char *operands, const char *results);

// Failures that point into a module's text. The message of one has three lines:
//
//   model.mlir:3:10: error: 'tf.Neg' op expected 1 inputs, not 2
//       %0 = "tf.Neg"(%a, %b) : (tensor<f32>, tensor<f32>) -> tensor<f32>
//            ^
#pragma once

#include "ir/ir.h"

// `position` points into the module's source. Success passes through.
Status status_at_position(Status status, const Module *module, const char *position);

// Names the op, and gives its position if it came from text, or else its node.
Status status_at_op(Status status, const Op *op);

#define op_error(op, ...) status_at_op(status_invalid(__VA_ARGS__), (op))

// Whether a failure ends with a caret, and so has lines that belong to its message.
bool status_is_diagnostic(Status status);

// One failure with the lines of both. Either may be success.
Status status_join(Status first, Status second);

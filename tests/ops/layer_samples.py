"""Inputs and wrappers for the tests of layers."""

import numpy as np
import tensorflow as tf

BFLOAT16 = tf.bfloat16.as_numpy_dtype


def normal(rng, *shape, dtype=np.float32):
    values = rng.normal(size=shape)
    if np.issubdtype(dtype, np.complexfloating):
        values = values + 1j * rng.normal(size=shape)
    return values.astype(dtype)


def whole(rng, *shape, dtype=np.float32):
    """Small whole numbers, with many ties, whose sums are exact in every dtype."""
    return rng.integers(0, 4, shape).astype(dtype)


def with_gradients(layer):
    """Also returns the gradients of half the sum of the squared outputs."""

    def function(*inputs):
        output = layer(*inputs)
        return output, tf.gradients(output, inputs, output)

    return function


def to_channels_first(image):
    return np.moveaxis(image, -1, 1)

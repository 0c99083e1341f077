"""A Relu that is only pooled runs within the max pool, and its gradient within the pool's."""

import numpy as np
import pytest
import tensorflow as tf

FUSED = ["tenon.rectified_max_pool", "tenon.rectified_max_pool_gradient"]


def with_special_values(rng, shape):
    """Whole numbers, so that there are ties, among NaN and infinities."""
    values = rng.integers(-3, 3, shape).astype(np.float32)
    is_special = rng.random(shape) < 0.15
    values[is_special] = rng.choice([np.nan, np.inf, -np.inf], is_special.sum())
    return values


def layer_and_gradient(size=2, stride=2, padding="VALID"):
    def function(x, gradient):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.nn.max_pool2d(tf.nn.relu(x), size, stride, padding)
        return y, tape.gradient(y, x, gradient)

    return function


@pytest.mark.parametrize(
    ("shape", "size", "stride", "padding"),
    [
        ((2, 8, 6, 37), 2, 2, "VALID"),
        ((1, 7, 9, 70), 2, 2, "VALID"),
        ((2, 7, 9, 3), 3, 2, "SAME"),
        ((1, 6, 5, 17), 3, 1, [[0, 0], [1, 2], [0, 1], [0, 0]]),
    ],
)
def test_special_values_and_ties(tenon, rng, shape, size, stride, padding):
    x = with_special_values(rng, shape)
    x[0, :4, :4, 0] = np.nan
    x[0, :4, :4, 1] = -1
    gradient = with_special_values(rng, tf.nn.max_pool2d(x, size, stride, padding).shape)
    function = layer_and_gradient(size, stride, padding)
    tenon.check(function, x, gradient)
    assert tenon.steps(function, x, gradient) == FUSED


def test_the_gradient_takes_the_place_of_the_features(tenon, rng):
    layer = layer_and_gradient()
    x, gradient = with_special_values(rng, (2, 4, 6, 19)), with_special_values(rng, (2, 2, 3, 19))
    tenon.check(lambda x, gradient: [2 * each for each in layer(x - 1, gradient)], x, gradient)


def test_a_relu_that_is_seen_elsewhere_stays(tenon, rng):
    def function(x):
        rectified = tf.nn.relu(x)
        return tf.nn.max_pool2d(rectified, 2, 2, "VALID"), rectified

    x = with_special_values(rng, (1, 4, 4, 5))
    tenon.check(function, x)
    assert tenon.steps(function, x) == ["Relu", "MaxPool"]


def test_a_gradient_that_is_seen_before_the_relu_stays(tenon, rng):
    def function(x, gradient):
        with tf.GradientTape() as tape:
            tape.watch(x)
            rectified = tf.nn.relu(x)
            y = tf.nn.max_pool2d(rectified, 2, 2, "VALID")
        return tape.gradient(y, [x, rectified], gradient)

    x, gradient = with_special_values(rng, (1, 4, 4, 5)), with_special_values(rng, (1, 2, 2, 5))
    tenon.check(function, x, gradient)
    assert "MaxPoolGrad" in tenon.steps(function, x, gradient)

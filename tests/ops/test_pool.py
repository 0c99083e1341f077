"""Pools, their gradients, and the other ops that slide a window."""

import numpy as np
import pytest
import tensorflow as tf
from layer_samples import BFLOAT16, normal, to_channels_first, whole, with_gradients

raw = tf.raw_ops
PADS = [[0, 0], [1, 2], [0, 1], [0, 0]]
WINDOW = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 1, 1], "padding": "SAME"}


@pytest.mark.parametrize("pool", [tf.nn.max_pool, tf.nn.avg_pool])
@pytest.mark.parametrize(
    ("shape", "size", "stride", "padding"),
    [
        ((2, 8, 8, 85), 2, 2, "VALID"),
        ((1, 7, 9, 3), 3, 2, "SAME"),
        ((1, 3, 2, 17), 5, 1, "SAME"),
        ((0, 4, 4, 2), 2, 1, "VALID"),
        ((2, 5, 4, 6, 18), 3, 2, "SAME"),
    ],
)
def test_geometry(tenon, rng, pool, shape, size, stride, padding):
    tenon.check(with_gradients(lambda x: pool(x, size, stride, padding)), whole(rng, *shape))


@pytest.mark.parametrize(
    "dtype", [np.float16, BFLOAT16, np.float32, np.float64, np.uint8, np.int64]
)
def test_max_pool_family(tenon, rng, dtype):
    def function(x, gradient):
        y = raw.MaxPoolV2(input=x, **WINDOW)
        originals = {"orig_input": x, "orig_output": y}
        _, argmax = raw.MaxPoolWithArgmax(input=x, **WINDOW)
        return [
            y,
            argmax,
            raw.MaxPoolWithArgmax(input=x, Targmax=tf.int32, include_batch_in_index=True, **WINDOW),
            raw.MaxPoolGradWithArgmax(input=x, grad=y, argmax=argmax, **WINDOW),
            raw.MaxPoolGradV2(grad=y, **originals, **WINDOW),
            raw.MaxPoolGradGrad(grad=gradient, **originals, **WINDOW),
            raw.MaxPool(input=x, ksize=[1, 1, 1, 2], strides=[1, 1, 1, 2], padding="VALID"),
            raw.MaxPool(input=x, ksize=[1, 2, 2, 1], strides=[1, 2, 2, 2], padding="SAME"),
            tf.nn.max_pool2d(x, 3, 2, PADS),
        ]

    tenon.check(function, *whole(rng, 2, 2, 6, 5, 4, dtype=dtype))


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_average_dtypes(tenon, rng, dtype):
    pool = with_gradients(lambda x: raw.AvgPool(value=x, **WINDOW))
    tenon.check(pool, whole(rng, 2, 5, 6, 3, dtype=dtype))


def test_window_from_operands(tenon, rng):
    def function(x, ksize, strides):
        return raw.MaxPoolV2(input=x, ksize=ksize, strides=strides, padding="VALID")

    tenon.check(function, normal(rng, 1, 6, 6, 2), [1, 2, 3, 1], [1, 2, 1, 1])


def test_special_values(tenon, rng):
    x = rng.choice(np.float32([np.nan, np.inf, -np.inf, -np.inf, 1]), (1, 6, 6, 20))
    tenon.check(lambda x: raw.MaxPool(input=x, **WINDOW), x)
    tenon.check(lambda x: raw.MaxPoolWithArgmax(input=x, **WINDOW), x)


def test_zeros_of_a_pad_count(tenon, rng):
    def function(x):
        return tf.nn.max_pool2d(tf.pad(x, PADS), 3, 2, "VALID")

    x = normal(rng, 1, 8, 8, 5) - 2
    tenon.check(function, x)
    assert tenon.steps(function, x) == ["tenon.max_pool_of_zero_padded"]
    tenon.check(lambda x: tf.nn.max_pool2d(tf.pad(x, PADS), 2, 1, "VALID"), x)


@pytest.mark.parametrize("pool", [tf.nn.max_pool, tf.nn.avg_pool])
@pytest.mark.parametrize("layout", ["NCHW", "NCDHW"])
def test_channels_first(tenon, rng, pool, layout):
    x = normal(rng, *(2, 5, 6, 7, 3)[: len(layout)])
    size = [2, 3, 1][: len(layout) - 2]
    y, (dx,) = tenon.check(with_gradients(lambda x: pool(x, size, 2, "SAME")), x)
    layer = with_gradients(lambda x: pool(x, size, 2, "SAME", layout))
    got = tenon.run(layer, to_channels_first(x))
    np.testing.assert_equal(got, (to_channels_first(y), [to_channels_first(dx)]))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: raw.MaxPool(input=x, ksize=[2, 1, 1, 1], strides=[1] * 4, padding="VALID"),
        lambda x: raw.MaxPool(input=x, ksize=[1, 1, 1, 2], strides=[1, 1, 1, 2], padding="VALID"),
        lambda x: raw.AvgPool(value=x, ksize=[1, 6, 6, 1], strides=[1] * 4, padding="VALID"),
        lambda x: raw.AvgPool(value=x[0], **WINDOW),
        lambda x: tf.nn.max_pool2d(x, 2, 1, PADS),
        lambda x: raw.MaxPoolGrad(orig_input=x, orig_output=x, grad=x, **WINDOW),
        lambda x: raw.AvgPoolGrad(orig_input_shape=[1, 4, 4, 3], grad=x, **WINDOW),
        lambda x: tf.nn.dilation2d(x, tf.ones((2, 2, 2)), [1] * 4, "SAME", "NHWC", [1] * 4),
    ],
)
def test_refusals(tenon, rng, function):
    tenon.check_refusal(function, normal(rng, 1, 4, 4, 3))


@pytest.mark.parametrize("pool", [tf.nn.max_pool, tf.nn.avg_pool])
def test_a_long_stride_starts_a_volume_where_it_starts_an_image(tenon, rng, pool):
    # No ties, which the two gradients settle differently.
    x = rng.permutation(192).reshape(1, 12, 8, 2).astype(np.float32)
    y, (dx,) = tenon.check(with_gradients(lambda x: pool(x, 2, 4, "SAME")), x)
    # TensorFlow's plain 3D kernels start further in, against their own gradients.
    got = tenon.run(with_gradients(lambda x: pool(x, [1, 2, 2], 4, "SAME")), x[None])
    np.testing.assert_equal(got, (y[None], [dx[None]]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_pool_of_channels_keeps_special_values(tenon, dtype):
    def pooled(x):
        window = {"ksize": [1, 1, 1, 2], "strides": [1, 1, 1, 2], "padding": "VALID"}
        return raw.MaxPool(input=x, **window), raw.MaxPool(input=tf.nn.relu(x), **window)

    x = np.array([np.nan, 1, 1, -np.inf, -np.inf, -np.inf, 2, np.inf], dtype)
    tenon.check(pooled, np.tile(x, (2, 3, 1, 5)))


def test_patches_that_lie_apart(tenon, rng):
    def function(x):
        return [
            tf.image.extract_patches(x[0], [1, 1, 2, 1], [1, 4, 5, 1], [1, 1, 1, 1], "SAME"),
            tf.extract_volume_patches(x, [1, 1, 1, 2, 1], [1, 3, 4, 5, 1], "SAME"),
        ]

    tenon.check(function, normal(rng, 2, 6, 8, 10, 2))


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_patches(tenon, rng, padding, dtype):
    def function(x):
        return [
            tf.image.extract_patches(x[0], [1, 2, 3, 1], [1, 2, 1, 1], [1, 3, 2, 1], padding),
            tf.extract_volume_patches(x, [1, 2, 2, 3, 1], [1, 1, 2, 2, 1], padding),
        ]

    tenon.check(function, whole(rng, 2, 3, 7, 8, 2, dtype=dtype))


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint8])
def test_dilation(tenon, rng, padding, dtype):
    def function(x, w):
        common = {"input": x, "filter": w, "strides": [1, 2, 1, 1], "rates": [1, 1, 2, 1]}
        y = raw.Dilation2D(padding=padding, **common)
        gradients = (raw.Dilation2DBackpropInput, raw.Dilation2DBackpropFilter)
        return y, [op(out_backprop=y, padding=padding, **common) for op in gradients]

    tenon.check(function, whole(rng, 2, 6, 7, 3, dtype=dtype) + 1, whole(rng, 2, 3, 3, dtype=dtype))

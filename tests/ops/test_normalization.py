"""Fused batch normalisation and local response normalisation."""

import numpy as np
import pytest
import tensorflow as tf
from layer_samples import normal, with_gradients

raw = tf.raw_ops


def batch_norm(op=raw.FusedBatchNormV3, **options):
    """Leaves out the outputs that TensorFlow does not fill."""

    def function(x, scale, offset, mean, variance):
        outputs = op(x=x, scale=scale, offset=offset, mean=mean, variance=variance, **options)
        return outputs[: 5 if options["is_training"] else 3]

    return function


def vectors(rng, channels):
    return np.abs(normal(rng, 4, channels)) + 0.1


@pytest.mark.parametrize("is_training", [False, True])
@pytest.mark.parametrize("layout", ["NHWC", "NCHW", "NDHWC", "NCDHW"])
def test_layouts(tenon, rng, layout, is_training):
    x = normal(rng, *(2, 3, 4, 5, 6)[: len(layout)])
    options = {"data_format": layout, "is_training": is_training, "epsilon": 0.01}

    def gradients(x, scale, _, mean, variance):
        return raw.FusedBatchNormGradV3(
            y_backprop=tf.sin(x),
            x=x,
            scale=scale,
            reserve_space_1=mean,
            reserve_space_2=variance,
            reserve_space_3=0.0,
            **options,
        )

    inputs = [x, *vectors(rng, x.shape[layout.index("C")])]
    tenon.check(batch_norm(exponential_avg_factor=0.25, **options), *inputs)
    # TensorFlow has no kernel for the remaining case.
    if is_training or layout.endswith("C"):
        tenon.check(gradients, *inputs)


def test_earlier_versions(tenon, rng):
    x, (scale, offset, mean, variance) = normal(rng, 2, 3, 3, 4), vectors(rng, 4)
    tenon.check(batch_norm(raw.FusedBatchNorm, is_training=True), x, scale, offset, [], [])
    function = batch_norm(raw.FusedBatchNormV2, is_training=False)
    tenon.check(function, x.astype(np.float16), scale, offset, mean, variance)


@pytest.mark.parametrize("is_training", [False, True])
def test_empty_image_has_no_statistics(tenon, rng, is_training):
    function = batch_norm(is_training=is_training)
    tenon.check(lambda *inputs: function(*inputs)[:3], normal(rng, 0, 3, 3, 4), *vectors(rng, 4))


def test_empty_image_has_zero_gradients(tenon, rng):
    def function(x, scale, offset):
        y = batch_norm(is_training=True)(x, scale, offset, [], [])[0]
        return tf.gradients(y, [x, scale, offset], y)

    tenon.check(function, normal(rng, 0, 3, 3, 4), *vectors(rng, 4)[:2])


def test_constant_statistics_join_the_convolution(tenon, rng):
    w, statistics, x = normal(rng, 3, 3, 4, 1), vectors(rng, 4), normal(rng, 1, 5, 5, 4)

    def function(x):
        y = tf.nn.depthwise_conv2d(x, w, [1] * 4, "SAME")
        return batch_norm(is_training=False)(y, *statistics)[0]

    tenon.check(function, x)
    assert tenon.steps(function, x) == ["tenon.depthwise"]


@pytest.mark.parametrize("wrong", range(4))
def test_one_entry_does_not_broadcast(tenon, rng, wrong):
    inputs = list(vectors(rng, 4))
    inputs[wrong] = inputs[wrong][:1]
    tenon.check_refusal(batch_norm(is_training=False), normal(rng, 1, 2, 2, 4), *inputs)


@pytest.mark.parametrize(("radius", "beta"), [(0, 1.0), (2, 0.75), (20, 0.5)])
def test_local_response(tenon, rng, radius, beta):
    layer = with_gradients(lambda x: tf.nn.lrn(x, radius, 1.5, 0.3, beta))
    tenon.check(layer, normal(rng, 2, 3, 3, 11))


def test_batch_norm_with_extreme_statistics(tenon):
    def normalize(x, scale, mean):
        constants = {"offset": [1.0] * 3, "variance": [1.0] * 3, "is_training": False}
        return tf.raw_ops.FusedBatchNormV3(x=x, scale=scale, mean=mean, **constants).y

    x = [[[[-1.0, 2.0, 100000.5], [3.0, -4.0, 99999.0]]]]
    tenon.check(normalize, x, [float("inf"), 2.0, 3.0], [1.0, float("inf"), 100000.0])


def test_an_image_whose_rank_depends_on_data_is_checked(tenon, rng):
    def function(x, mask, *statistics):
        image = tf.reshape(x, tf.boolean_mask(tf.shape(x), tf.reshape(mask, [4])))
        return batch_norm(is_training=False)(image, *statistics)

    x = normal(rng, 1, 2, 2, 4)
    tenon.check(function, x, np.array([True] * 4), *vectors(rng, 4))
    tenon.check_refusal(function, x, np.array([False] + [True] * 3), *vectors(rng, 4))

"""Reductions, scans, softmax and the losses."""

import ml_dtypes
import numpy as np
import pytest
import tensorflow as tf
from array_samples import int32

raw = tf.raw_ops

AXES = ([], [0], [-1], [1, 2], [0, 2], [3, 0, 1], [0, 1, 2, 3])


def small_numbers(rng, shape, dtype):
    """Whole numbers, whose sums do not depend on the order."""
    numbers = rng.integers(0 if np.dtype(dtype).kind == "u" else -3, 4, size=shape)
    return (numbers * (1 + 1j if np.dtype(dtype).kind == "c" else 1)).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int32", "uint8", "complex64"])
def test_every_pattern_of_axes(tenon, rng, dtype):
    ops = [raw.Sum, raw.Mean, raw.EuclideanNorm]
    ops += [] if dtype == "complex64" else [raw.Min, raw.Max]

    def reduced(x):
        results = [op(input=x, axis=int32(*a), keep_dims=len(a) == 2) for op in ops for a in AXES]
        return [*results, tf.reduce_prod(x, 0), tf.reduce_prod(x, -1)]

    tenon.check(reduced, small_numbers(rng, (3, 7, 2, 5), dtype))


def test_all_and_any(tenon, rng):
    def reduced(x):
        ops = (tf.reduce_all, tf.reduce_any)
        return [op(y, int32(*axes)) for op in ops for y in (x, ~x, x[:0]) for axes in AXES]

    tenon.check(reduced, rng.random((2, 3, 1, 70)) < 0.05)


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_reductions_of_nothing(tenon, dtype):
    ops = (tf.reduce_sum, tf.reduce_mean, tf.reduce_prod, tf.reduce_min, tf.reduce_max)
    tenon.check(lambda x: [op(x, a) for op in ops for a in (0, 1, None)], np.zeros((0, 3), dtype))


def test_extremes_keep_nan(tenon, rng):
    x = rng.normal(size=(40, 70)).astype(np.float32)
    x[np.arange(20), 3 * np.arange(20)] = np.nan
    tenon.check(lambda x: [op(x, a) for op in (tf.reduce_min, tf.reduce_max) for a in (0, 1)], x)


def test_mean_of_small_integers_does_not_wrap(tenon):
    tenon.check(tf.reduce_mean, np.full(300, 100, np.int8))


def test_large_reductions_with_axes_as_data(tenon, rng):
    x = small_numbers(rng, (2, 40, 50, 33), "float32")
    for axes in ([1, 2], [0, 1, 2, 3], [1, 3]):
        tenon.check(tf.reduce_mean, x, int32(*axes))


@pytest.mark.parametrize("axes", [[2], [-3], [1, -1]])
def test_bad_axes(tenon, axes):
    tenon.check_refusal(tf.reduce_sum, np.ones((2, 3), np.float32), int32(*axes))


@pytest.mark.parametrize("dtype", ["float64", "int8", "complex64"])
def test_scans(tenon, rng, dtype):
    def scanned(x):
        ops = [tf.cumsum, tf.math.cumprod]
        ops += [tf.math.cumulative_logsumexp] if dtype == "float64" else []
        flags = [(False, False), (True, False), (True, True)]
        return [op(x, axis, *flag) for op in ops for axis in (0, 1, -1) for flag in flags]

    tenon.check(scanned, small_numbers(rng, (3, 9, 11), dtype))
    tenon.check_refusal(tf.cumsum, np.ones(3, dtype), np.int32(1))


@pytest.mark.parametrize("dtype", ["float32", "float64", ml_dtypes.bfloat16])
def test_softmax(tenon, rng, dtype):
    x = rng.normal(size=(2, 3, 37))
    x[0, 0, 1:] = -np.inf
    x[0, 1] += 1000
    tenon.check(lambda x: [tf.nn.softmax(x), tf.nn.log_softmax(x)], x.astype(dtype))
    tenon.check_refusal(lambda x: raw.Softmax(logits=x), np.ones((), dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_losses(tenon, rng, dtype):
    def losses(x, labels, classes):
        dense = raw.SoftmaxCrossEntropyWithLogits
        return [
            *dense(features=x, labels=labels),
            *dense(features=x[:, :1], labels=labels[:1]),
            *raw.SparseSoftmaxCrossEntropyWithLogits(features=x, labels=classes),
            tf.nn.l2_loss(x),
            raw.BiasAddGrad(out_backprop=x),
            raw.BiasAddGrad(out_backprop=tf.reshape(x, (2, 3, 19)), data_format="NCHW"),
        ]

    x, labels = rng.normal(size=(6, 19)).astype(dtype), rng.random((6, 19)).astype(dtype)
    tenon.check(losses, x, labels, rng.integers(19, size=6))


@pytest.mark.parametrize("labels", [[0, 3], [-1, 0], [0]])
def test_bad_labels(tenon, labels):
    def loss(x, classes):
        return raw.SparseSoftmaxCrossEntropyWithLogits(features=x, labels=classes).loss

    tenon.check_refusal(loss, np.ones((2, 3), np.float32), int32(*labels))


def test_check_numerics(tenon):
    def checked(x):
        return tf.debugging.check_numerics(x, "the loss")

    tenon.check(checked, np.arange(40, dtype=np.float16))
    for bad in (np.nan, np.inf, -np.inf):
        assert "the loss" in tenon.check_refusal(checked, np.array([1, bad], np.float32))


@pytest.mark.parametrize("rows", [1, 3])
def test_a_sum_whose_axes_follow_from_shapes(tenon, rng, rows):
    def undo_broadcast(x, y):
        axes = tf.raw_ops.BroadcastGradientArgs(s0=tf.shape(x), s1=tf.shape(y))[0]
        return tf.exp(tf.reduce_sum(x * y, axes))

    tenon.check(undo_broadcast, *(rng.standard_normal((size, 4), np.float32) for size in [rows, 3]))

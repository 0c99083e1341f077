"""Ops that rank, search and compare elements."""

import numpy as np
import pytest
import tensorflow as tf
from array_samples import int32, numbered

raw = tf.raw_ops

DTYPES = ["float32", "float16", "int64", "uint8"]


def with_ties(rng, shape, dtype):
    return rng.integers(-100, 100, size=shape).astype(dtype)


@pytest.mark.parametrize("dtype", [*DTYPES, "bool"])
def test_arg_extremes_take_the_first(tenon, rng, dtype):
    def found(x):
        return [op(x, axis, tf.int32) for op in (tf.argmax, tf.argmin) for axis in (0, 1, -1)]

    tenon.check(found, with_ties(rng, (3, 2, 700), dtype))


def test_arg_extremes_pass_over_nan(tenon, rng):
    x = rng.normal(size=(4, 500)).astype(np.float32)
    x[:, 1::50] = np.nan
    tenon.check(lambda x: [tf.argmax(x, 1), tf.argmin(x, 1)], x)


@pytest.mark.parametrize("dtype", DTYPES)
def test_top_elements(tenon, rng, dtype):
    def found(x):
        return [
            *[tuple(tf.math.top_k(x, k)) for k in (0, 1, 7, 400, 700)],
            *[tuple(tf.math.top_k(x, k, sorted=False)) for k in (1, 2, 7, 128, 699, 700)],
            *[raw.NthElement(input=x, n=n, reverse=n % 3 == 0) for n in (1, 9, 300, 350, 699)],
        ]

    tenon.check(found, with_ties(rng, (5, 700), dtype), rtol=0)


def test_in_top_k(tenon, rng):
    x = with_ties(rng, (30, 8), "float32") // 50
    x[0, 1] = np.inf
    tenon.check(lambda x, t: tf.math.in_top_k(t, x, 3), x, rng.integers(-1, 9, size=30))


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_searches(tenon, rng, dtype):
    def found(rows, x):
        bounds = [tf.searchsorted(rows, x, side) for side in ("left", "right")]
        return [*bounds, raw.Bucketize(input=x, boundaries=[-50, 0, 0, 7.5])]

    x = with_ties(rng, (2, 300), dtype)
    x[0, 0] = np.nan if dtype == "float32" else 0
    tenon.check(found, np.sort(with_ties(rng, (2, 90), dtype)), x)


@pytest.mark.parametrize("dtype", ["float32", "int64", "string"])
def test_unique_and_difference(tenon, rng, dtype):
    def found(x):
        along = [raw.UniqueWithCountsV2(x=x, axis=[axis]) for axis in (0, -1)]
        flat = tf.reshape(x, [-1])
        others = [tf.unique(flat), tf.unique(flat[:0]), raw.ListDiff(x=flat, y=x[0])]
        return [tuple(results) for results in along + others]

    tenon.check(found, numbered((5,), dtype)[rng.integers(5, size=(60, 2))], rtol=0)


def test_unique_tells_nans_apart_but_not_zeros(tenon):
    tenon.check(lambda x: tuple(tf.unique(x)), np.array([0, np.nan, -0.0, np.nan, 1], np.float32))


@pytest.mark.parametrize(
    ("function", "argument"),
    [
        (tf.argmax, np.int32(2)),
        (lambda x, axis: tf.argmax(x[:0], axis), np.int32(0)),
        (lambda x, k: tf.math.top_k(x, k).values, np.int32(4)),
        (lambda x, k: tf.math.top_k(x, k).values, np.int32(-1)),
        (lambda x, n: raw.NthElement(input=x, n=n), np.int32(3)),
        (lambda x, targets: tf.math.in_top_k(targets, x, 1), int32(0)),
        (lambda x, axis: raw.UniqueV2(x=x, axis=axis).y, int32(2)),
        (lambda x, y: raw.LowerBound(sorted_inputs=x, values=y), np.ones((3, 3), np.float32)),
    ],
)
def test_refusals(tenon, function, argument):
    tenon.check_refusal(function, np.ones((2, 3), np.float32), argument)


@pytest.mark.parametrize("length", [1, 16, 17, 64, 150])
def test_sorting_and_searching_past_one_block(tenon, rng, length):
    def sort_and_search(x, values):
        top = tf.math.top_k(x, length)
        rising = top.values[:, ::-1]
        return [*top, *(tf.searchsorted(rising, values, side) for side in ["left", "right"])]

    arrays = [rng.integers(-20, 20, (3, size)).astype(np.float32) for size in [length, 131]]
    tenon.check(sort_and_search, *arrays)

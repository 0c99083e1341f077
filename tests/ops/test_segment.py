"""Segment reductions and counting."""

import numpy as np
import pytest
import tensorflow as tf
from array_samples import int32, numbered

raw = tf.raw_ops

SORTED_IDS = int32(1, 1, 1, 2, 5, 5)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32", "complex128"])
def test_segments(tenon, rng, dtype):
    names = ["Sum", "Prod"] + ([] if dtype == "complex128" else ["Min", "Max"])

    def reduced(x, ids, unsorted_ids):
        ordered = [getattr(raw, f"Segment{name}") for name in [*names, "Mean"]]
        unordered = [getattr(raw, f"UnsortedSegment{name}") for name in names]
        return [
            *[op(data=x, segment_ids=ids) for op in ordered],
            *[op(data=x, segment_ids=unsorted_ids, num_segments=9) for op in unordered],
            tf.math.segment_sum(x[:0], ids[:0]),
        ]

    x = rng.integers(-3, 4, size=(6, 2, 19)).astype(dtype)
    tenon.check(reduced, x, SORTED_IDS, rng.integers(-1, 8, size=(6, 2)))


def test_segments_large_enough_for_threads(tenon, rng):
    def summed(x, ids):
        return tf.math.unsorted_segment_sum(x, ids, 101)

    tenon.check(summed, numbered((3000, 64)), rng.integers(-1, 101, size=3000), rtol=0)


@pytest.mark.parametrize("name", ["Sum", "Mean", "SqrtN"])
def test_sparse_segments(tenon, name):
    def op(suffix):
        return getattr(raw, f"SparseSegment{name}{suffix}")

    def reduced(x, indices, ids):
        picks = {"indices": indices, "segment_ids": ids}
        return [
            op("")(data=x, **picks),
            op("WithNumSegments")(data=x, num_segments=8, **picks),
            op("Grad")(grad=x, output_dim0=7, **picks),
            *op("GradV2")(grad=x, dense_output_dim0=7, **picks),
        ]

    tenon.check(reduced, numbered((6, 5)), int32(4, 0, 4, 2, 5, 0), SORTED_IDS)


@pytest.mark.parametrize(
    ("function", "ids"),
    [
        (tf.math.segment_sum, [1, 0, 1]),
        (tf.math.segment_sum, [-1, 0, 1]),
        (tf.math.segment_sum, [0, 1]),
        (lambda x, ids: tf.math.unsorted_segment_sum(x, ids, 2), [0, 2, 1]),
        (lambda x, ids: tf.math.unsorted_segment_sum(x, ids, 2), [0, 1]),
        (lambda x, ids: tf.math.unsorted_segment_sum(x, ids, 0), [0, 0, 0]),
        (lambda x, ids: tf.sparse.segment_sum(x, ids, [0, 0]), [0, 3]),
        (lambda x, ids: tf.sparse.segment_sum(x, [0, 1], ids, num_segments=2), [0, 2]),
        (lambda x, ids: raw.Bincount(arr=ids, size=3, weights=x[:, 0]), [0, -1, 1]),
        (lambda x, ids: raw.Bincount(arr=ids, size=3, weights=x[:, 0]), [0, 1]),
        (lambda x, ids: tf.histogram_fixed_width(x, tf.cast(ids, x.dtype)), [1, 1]),
    ],
)
def test_refusals(tenon, function, ids):
    tenon.check_refusal(function, numbered((3, 2)), int32(*ids))


@pytest.mark.parametrize(("weighted", "binary"), [(False, False), (True, False), (False, True)])
def test_bincounts(tenon, rng, weighted, binary):
    def counted(x, weights):
        flat = tf.reshape(x, [-1])
        flat_weights = tf.reshape(weights, [-1])
        options = {"size": 6, "binary_output": binary}
        listed = {"values": flat, "weights": flat_weights, **options}
        return [
            raw.Bincount(arr=x, size=6, weights=weights),
            raw.DenseBincount(input=x, weights=weights, **options),
            raw.DenseBincount(input=flat, weights=flat_weights, **options),
            raw.RaggedBincount(splits=[0, 5, 5, 30], **listed),
            raw.SparseBincount(indices=tf.where(x >= 0), dense_shape=[4, 10], **listed),
        ]

    weights = numbered((3, 10) if weighted else (0,))
    tenon.check(counted, rng.integers(8, size=(3, 10), dtype=np.int32), weights)


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_histogram(tenon, rng, dtype):
    x = (10 * rng.normal(size=(9, 50))).astype(dtype)
    tenon.check(lambda x, ends: tf.histogram_fixed_width(x, ends, 7), x, np.array([-9, 12], dtype))


def test_counting_past_one_block(tenon, rng):
    def count(values, weights):
        return [
            tf.raw_ops.DenseBincount(input=values, size=40, weights=weights),
            tf.raw_ops.Bincount(arr=values, size=40, weights=weights[:0]),
        ]

    tenon.check(count, *rng.integers(0, 50, (2, 3, 683), np.int32))

"""Ops on ragged tensors."""

import numpy as np
import pytest
import tensorflow as tf
from array_samples import int32, numbered

raw = tf.raw_ops

OUTER = np.array([0, 2, 2, 5])
INNER = np.array([0, 1, 4, 4, 6, 7])


def nested(values, outer, inner):
    return tf.RaggedTensor.from_nested_row_splits(values, [outer, inner], validate=False)


def parts(x):
    return x.flat_values, x.nested_row_splits


@pytest.mark.parametrize("dtype", ["float32", "string"])
def test_conversions(tenon, dtype):
    def converted(values, outer, inner):
        x = nested(values, outer, inner)
        by_rows = tf.RaggedTensor.from_value_rowids(
            values, x.values.value_rowids(), 6, validate=False
        )
        sparse = x.to_sparse()
        rows = x._to_variant(batched_input=True)
        return [
            [x.to_tensor(values[1]), x.to_tensor(shape=[4, None, 2, 2]), by_rows.to_tensor()],
            [sparse.indices, sparse.values, sparse.dense_shape],
            parts(tf.gather(x, [[2, 0], [1, 2]])),
            parts(tf.RaggedTensor._from_variant(tf.stack([rows, rows[::-1]]), dtype, 3, 1)),
            raw.RaggedFillEmptyRows(
                value_rowids=outer, values=values[:4, 0], nrows=7, default_value=values[1, 1]
            ),
        ]

    tenon.check(converted, numbered((7, 2), dtype), OUTER, INNER)


def test_gradient_through_variants(tenon):
    def gradient(values, splits):
        x = tf.RaggedTensor.from_row_splits(values, splits, validate=False)
        rows = x._to_variant(batched_input=True)
        whole = tf.RaggedTensor._from_variant(rows, tf.float32, 1, 0)._to_variant()
        a, b = (tf.RaggedTensor._from_variant(whole, tf.float32, 1, 1) for _ in range(2))
        return tf.gradients(a.values * b.values, values)

    tenon.check(gradient, numbered((7,)), INNER)


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32"])
def test_ranges(tenon, dtype):
    def ranges(starts, limit, deltas):
        return raw.RaggedRange(starts=starts, limits=limit, deltas=deltas)

    starts = np.array([0, 9, 9, 5, -7.3]).astype(dtype)
    deltas = np.array([1.1, 2, -3, 1, 4]).astype(dtype)
    tenon.check(ranges, starts, starts[3], deltas, rtol=0)
    tenon.check_refusal(ranges, starts, starts[3], deltas * 0)


@pytest.mark.parametrize("splits", [[0, 3, 2, 4], [0, 5], [-1, 4], []])
def test_bad_splits(tenon, splits):
    def gathered(values, splits):
        return raw.RaggedGather(
            params_nested_splits=[splits],
            params_dense_values=values,
            indices=[0],
            OUTPUT_RAGGED_RANK=1,
        )

    assert "row split" in tenon.check_refusal(gathered, numbered((4,)), int32(*splits))


def test_mapping_over_rows(tenon):
    def mapped(values, splits):
        x = tf.RaggedTensor.from_row_splits(values, splits, validate=False)
        spec = tf.RaggedTensorSpec([None], tf.float32, ragged_rank=0)
        y = tf.map_fn(lambda row: row[1:] ** 2, x, fn_output_signature=spec)
        return parts(y), tf.gradients(y.values, values)

    tenon.check(mapped, numbered((7,)), INNER)

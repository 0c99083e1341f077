"""The fields of a ranking model are hashed together, and gathered straight into their columns."""

import numpy as np
import pytest
import tensorflow as tf


def table(rows, width, dtype=np.float32):
    values = np.random.default_rng(width).normal(size=(rows, width)) * 100
    values = values.astype(dtype)
    if values.dtype.kind == "f":
        values[:3, 0] = [np.nan, -np.inf, -0.0]
    return values


def words(*shape):
    lengths = np.arange(np.prod(shape)) * 7 % 90
    texts = [b" " + bytes(range(33 + n % 5, 33 + length)) for n, length in enumerate(lengths)]
    return np.array(texts, object).reshape(shape)


def indices(*shape, dtype=np.int64):
    return np.random.default_rng(0).integers(0, 7, shape).astype(dtype)


SLICINGS = {
    "columns": lambda x: [x[:, i] for i in range(4)],
    "unstacked": lambda x: tf.unstack(x, 4, 1),
    "split": lambda x: tf.split(x, 2, 1),
    "uneven": lambda x: [*tf.split(x, [1, 3], 1), tf.slice(x, (0, 1), (-1, 2))],
}


@pytest.mark.parametrize("slicing", SLICINGS)
def test_slices_that_are_hashed_alike_are_hashed_at_once(tenon, slicing):
    def function(x):
        parts = SLICINGS[slicing](x)
        return [tf.strings.to_hash_bucket_fast(tf.strings.strip(part), 1009) for part in parts]

    tenon.check(function, words(5, 4))
    steps = tenon.steps(function, words(5, 4))
    assert steps[0] == "StringStrip"
    assert [index for index, step in enumerate(steps) if "hash" in step.lower()] == [1]


@pytest.mark.parametrize("rows", [1, 5, 3001])
@pytest.mark.parametrize("slicing", ["columns", "unstacked"])
def test_each_column_has_its_own_number_of_buckets(tenon, slicing, rows):
    def function(x):
        counts = [1, 7, 2**62 + 1, 1009]
        return list(map(tf.strings.to_hash_bucket_fast, SLICINGS[slicing](x), counts))

    tenon.check(function, words(rows, 4))
    assert "StringToHashBucketFast" not in tenon.steps(function, words(rows, 4))


def test_a_column_that_is_hashed_in_two_ways(tenon):
    def function(x):
        columns = [*SLICINGS["columns"](x), x[:, 1:2]]
        return list(map(tf.strings.to_hash_bucket_fast, columns, [5, 5, 5, 5, 7]))

    tenon.check(function, words(3, 4))


def test_slices_that_are_treated_otherwise_keep_their_ops(tenon):
    def function(x):
        parts = [x[:, i] for i in range(8)]
        counts = [11] * 7 + [13]
        hashes = map(tf.strings.to_hash_bucket_fast, parts, counts)
        return [*hashes, parts[0], tf.strings.to_hash_bucket_strong(x[0], 11, [1, 2])]

    tenon.check(function, words(3, 8))
    assert tenon.steps(function, words(3, 8)).count("StringToHashBucketFast") == 1


def embedded(dtype=np.float32):
    def function(matrix, column, dense):
        matrix = tf.ensure_shape(matrix, (None, 3))
        column = tf.ensure_shape(column, (None, 1))
        parts = [
            tf.gather(table(7, width, dtype), matrix[:, -i]) for i, width in enumerate((16, 1, 37))
        ]
        squeezed = tf.squeeze(tf.gather(table(9, 5, dtype), column), 1)
        return tf.concat([parts[0], dense, *parts[1:], squeezed], -1)

    return function


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.float64])
@pytest.mark.parametrize("rows", [0, 1, 3, 65, 3000])
def test_embeddings_go_straight_to_their_columns(tenon, rows, dtype):
    arrays = indices(rows, 3), indices(rows, 1, dtype=np.int32), table(3000, 2, dtype)[:rows]
    tenon.check(embedded(dtype), *arrays)
    steps = set(tenon.steps(embedded(dtype), *arrays))
    assert rows < 2 or ("tenon.gather_fields" in steps and not steps & {"GatherV2", "StridedSlice"})


@pytest.mark.parametrize("rows", [0, 2, 70])
@pytest.mark.parametrize("axis", [1, -2, 0, 2])
def test_a_stack_of_embeddings(tenon, rows, axis):
    def function(matrix):
        columns = tf.unstack(matrix, 3, 1)
        return tf.stack([tf.gather(table(7, 6) + i, ids) for i, ids in enumerate(columns)], axis)

    tenon.check(function, indices(rows, 3))
    is_joined = "tenon.gather_fields" in tenon.steps(function, indices(rows, 3))
    assert rows == 0 or is_joined == (axis in (1, -2))


def test_tables_of_strings_and_indices_in_other_places(tenon):
    def function(square):
        picks = [square[1], square[::-1, 2], square[:, 1]]
        return tf.concat([tf.gather(words(7, 3), picked) for picked in picks], 1)

    tenon.check(function, indices(4, 4))
    assert "tenon.gather_fields" in tenon.steps(function, indices(4, 4))


@pytest.mark.parametrize("index", [-1, 7])
def test_an_index_outside_its_table(tenon, index):
    matrix = indices(4, 3)
    matrix[2, 1] = index
    message = tenon.check_refusal(embedded(), matrix, indices(4, 1), table(4, 2))
    assert f"element 2 of the indices is {index}" in message


def test_fields_of_different_lengths(tenon):
    tenon.check_refusal(embedded(), indices(4, 3), indices(5, 1), table(4, 2))


def test_rows_that_are_read_as_another_dtype(tenon):
    def function(x):
        fields = [tf.gather(table(7, 3), x[:, i]) for i in range(2)]
        return tf.concat([tf.bitcast(field, tf.int32) for field in fields], 1)

    tenon.check(function, indices(5, 2))

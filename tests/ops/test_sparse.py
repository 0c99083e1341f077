"""Ops on sparse tensors, sets and crosses."""

import numpy as np
import pytest
import tensorflow as tf
from array_samples import int32, numbered

from harness import RefusalError

raw = tf.raw_ops


def sample(rng, shape, dtype="float32"):
    indices = np.argwhere(rng.random(shape) < 0.35)
    return indices, numbered((len(indices),), dtype), np.array(shape)


def parts(*tensors):
    return [(x.indices, x.values, x.dense_shape) for x in tensors]


def on_sparse(function):
    """Makes a function of sparse tensors take their parts."""
    return lambda *flat: function(
        *[tf.SparseTensor(*flat[i : i + 3]) for i in range(0, len(flat), 3)]
    )


@pytest.mark.parametrize("dtype", ["uint8", "complex128", "string"])
def test_layouts(tenon, rng, dtype):
    def moved(x):
        shuffled = tf.SparseTensor(x.indices[::-1], x.values[::-1], x.dense_shape)
        filled, was_empty = tf.sparse.fill_empty_rows(shuffled, x.values[1])
        return [
            tf.sparse.to_dense(x, x.values[1]),
            was_empty,
            parts(filled, tf.sparse.reorder(shuffled), tf.sparse.reshape(x, [2, -1])),
            parts(tf.sparse.slice(x, [1, 0, 1], [5, 9, 1]), tf.sparse.concat(-1, [x, x])),
            parts(*tf.sparse.split(sp_input=x, num_split=4, axis=0)),
        ]

    tenon.check(on_sparse(moved), *sample(rng, (11, 2, 2), dtype))


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_arithmetic(tenon, rng, dtype):
    def combined(a, b):
        dense = numbered((4, 1, 5), dtype)
        return [
            parts(tf.sparse.add(a, b, 9), tf.sparse.maximum(a, b), tf.sparse.minimum(a, b)),
            parts(a * dense, tf.sparse.reduce_max(a, 1, keepdims=True, output_is_sparse=True)),
            tf.sparse.add(a, tf.constant(numbered((4, 3, 5), dtype))),
            [tf.sparse.reduce_sum(a, axes) for axes in (None, [], [-1, 0])],
        ]

    tenon.check(on_sparse(combined), *sample(rng, (4, 3, 5), dtype), *sample(rng, (4, 3, 5), dtype))


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_products(tenon, rng, dtype):
    def multiplied(indices, values, shape, dense):
        return [
            raw.SparseTensorDenseMatMul(
                a_indices=indices, a_values=values, a_shape=shape, b=dense, adjoint_a=a, adjoint_b=b
            )
            for a in (False, True)
            for b in (False, True)
        ]

    indices, values, shape = sample(rng, (19, 19), dtype)
    turn = 1 + 2j if dtype == "complex64" else 1
    tenon.check(multiplied, indices, values * turn, shape, numbered((19, 19), dtype) * turn)


@pytest.mark.parametrize("spacing", [1, 1000])
def test_sorting_and_rows_that_are_full(tenon, rng, spacing):
    def filled(x):
        return parts(tf.sparse.fill_empty_rows(tf.sparse.reorder(x), 0.0)[0])

    indices, values, shape = sample(rng, (4, 9, 7))
    tenon.check(on_sparse(filled), rng.permutation(indices) * spacing, values, shape * spacing)


def test_softmax_and_gradients(tenon, rng):
    def gradient(a, b):
        part = tf.sparse.slice(tf.sparse.add(a, b), [0, 1], [9, 2])
        filled, _ = tf.sparse.fill_empty_rows(part, a.values[0])
        return tf.sparse.softmax(a).values, tf.gradients(filled.values**2, [a.values, b.values])

    tenon.check(on_sparse(gradient), *sample(rng, (9, 4)), *sample(rng, (9, 4)))


@pytest.mark.parametrize("dtype", ["float32", "string"])
def test_serialization(tenon, rng, dtype):
    def packed(x):
        rows = tf.io.serialize_many_sparse(x)
        whole = tf.io.serialize_sparse(x, tf.variant)
        text = tf.io.serialize_tensor(x.values)
        return [
            [rows, text, tf.io.parse_tensor(text, dtype)],
            parts(tf.io.deserialize_many_sparse(rows, dtype)),
            raw.DeserializeSparse(serialized_sparse=[[whole, whole]], dtype=dtype),
        ]

    tenon.check(on_sparse(packed), *sample(rng, (9, 3), dtype))


@pytest.mark.parametrize("dtype", ["int64", "string"])
def test_sets_crosses_and_distances(tenon, rng, dtype):
    def compared(a, b):
        dense = tf.sparse.to_dense(b)
        ragged = tf.ragged.cross([tf.RaggedTensor.from_tensor(dense), a, dense])
        hashed = [
            raw.SparseCrossHashed(
                indices=[a.indices, b.indices],
                values=[a.values, b.values],
                shapes=[a.dense_shape, b.dense_shape],
                dense_inputs=[],
                num_buckets=1000,
                strong_hash=strong,
                salt=[3, 4],
            )
            for strong in (False, True)
        ]
        return [
            [tf.sets.size(a), tf.edit_distance(a, b), ragged.values, ragged.row_splits, hashed],
            parts(tf.sets.union(a, b), tf.sets.intersection(dense, a)),
            parts(tf.sets.difference(a, b, False), tf.sets.difference(dense, dense[::-1])),
            parts(tf.sparse.cross([a, dense], separator="+"), tf.sparse.cross_hashed([a, b], 99)),
        ]

    tenon.check(on_sparse(compared), *sample(rng, (9, 4), dtype), *sample(rng, (9, 3), dtype))


@pytest.mark.parametrize("maxlength", [-1, 0, 3])
def test_counts(tenon, rng, maxlength):
    def counted(values, weights):
        x = tf.sparse.from_dense(values)
        options = {"maxlength": maxlength, "minlength": 7, "binary_output": False}
        return [
            raw.DenseCountSparseOutput(values=values, weights=weights, **options),
            raw.RaggedCountSparseOutput(
                splits=[0, 2, 2, 6], values=values[0], weights=weights[0], **options
            ),
            raw.SparseCountSparseOutput(
                indices=x.indices, values=x.values, dense_shape=x.dense_shape, weights=[], **options
            ),
        ]

    tenon.check(counted, rng.integers(0, 5, size=(3, 6)), numbered((3, 6)))


def test_greedy_decoding(tenon, rng):
    def decoded(scores, lengths):
        return raw.CTCGreedyDecoder(inputs=scores, sequence_length=lengths, merge_repeated=True)

    scores = rng.random((9, 3, 3), np.float32)
    tenon.check(decoded, scores, int32(9, 0, 5))
    tenon.check_refusal(decoded, scores, int32(10, 0, 5))


@pytest.mark.parametrize("indices", [[[0, 0], [3, 0]], [[1, 0], [0, 0]], [[1, 1], [1, 1]]])
@pytest.mark.parametrize("op", [tf.sparse.to_dense, tf.sets.size, tf.io.serialize_many_sparse])
def test_bad_indices(tenon, op, indices):
    message = tenon.check_refusal(on_sparse(op), np.array(indices), int32(1, 2), np.array([3, 3]))
    assert "indices[1" in message


def consumers(i, v, s):
    """Ops that read a sparse matrix. Some take its first column as row splits."""
    pair = {"a_indices": i, "a_values": v, "a_shape": s}
    x = tf.SparseTensor(i, v, s)
    ragged = tf.RaggedTensor.from_row_splits(v, i[:, 0], validate=False)
    dense = tf.ones([4, 4], v.dtype)
    return [
        raw.SparseReshape(input_indices=i, input_shape=s, new_shape=[2, -1]),
        raw.SparseTensorDenseMatMul(**pair, b=dense),
        raw.SparseTensorDenseAdd(**pair, b=dense),
        raw.SparseDenseCwiseDiv(sp_indices=i, sp_values=v, sp_shape=s, dense=dense[0]),
        raw.SparseSlice(indices=i, values=v, shape=s, start=i[0], size=i[1]),
        raw.SparseSplit(split_dim=1, indices=i, values=v, shape=s, num_split=2),
        raw.SparseFillEmptyRows(indices=i, values=v, dense_shape=s, default_value=0),
        raw.RaggedRange(starts=i[0], limits=i[1], deltas=i[2]),
        parts(tf.sparse.concat(0, [x, x]), tf.sparse.add(x, x), tf.sets.union(x, x, False)),
        tf.sparse.to_dense(x, validate_indices=False),
        tf.sparse.reduce_sum(x, 0),
        tf.sets.size(x, False),
        tf.edit_distance(x, x),
        tf.io.serialize_many_sparse(x),
        ragged.to_tensor(),
        parts(ragged.to_sparse()),
    ]


def test_wild_indices_get_an_answer_or_a_refusal(tenon, rng):
    with tf.Graph().as_default() as graph:
        inputs = [tf.compat.v1.placeholder(dtype) for dtype in (tf.int64, tf.int32, tf.int64)]
        fetches = consumers(*inputs)
    session = tenon.session(graph, compare=False)
    codes = set()
    for _ in range(100):
        numbers = np.array([0, 0, 1, 2, 3, 1, 4, 4])
        places = rng.integers(0, 8, size=rng.integers(1, 3))
        numbers[places] = rng.choice([-(2**63), -1, 0, 4, 2**63 - 1], size=len(places))
        arrays = [numbers[:6].reshape(3, 2), int32(1, 2, 3), numbers[6:]]
        for fetch in fetches:
            try:
                session.run(fetch, dict(zip(inputs, arrays, strict=True)))
            except RefusalError as refusal:
                codes.add(refusal.code)
    assert tf.errors.INVALID_ARGUMENT in codes
    assert codes <= {tf.errors.INVALID_ARGUMENT, tf.errors.RESOURCE_EXHAUSTED}


@pytest.mark.parametrize(("width", "merges"), [(3, True), (3, False), (40, False)])
def test_beam_search(tenon, rng, width, merges):
    def decoded(scores, lengths):
        options = {"beam_width": width, "top_paths": 3, "merge_repeated": merges}
        return raw.CTCBeamSearchDecoder(inputs=scores, sequence_length=lengths, **options)

    scores = 2 * rng.normal(size=(20, 4, 6)).astype(np.float32)
    tenon.check(decoded, scores, int32(20, 1, 5, 17))
    tenon.check_refusal(decoded, scores, int32(21, 1, 5, 17))
    tenon.check_refusal(decoded, scores, int32(20, 0, 5, 17))

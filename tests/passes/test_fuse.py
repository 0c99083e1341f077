"""Fusion: that it happens, and that it keeps every result, whatever shapes it meets."""

import itertools

import numpy as np
import pytest
import tensorflow as tf

FUSED = "tenon.fused"


def normal(rng, *shape):
    return rng.normal(size=shape).astype(np.float32)


def layer_norm(x, gain):
    mean, variance = tf.nn.moments(x, -1, keepdims=True)
    return tf.nn.batch_normalization(x, mean, variance, gain, gain, 1e-3)


def layer_norm_without_kept_dims(x, gain):
    centred = x - tf.reduce_mean(x, -1)[..., None]
    deviation = tf.sqrt(tf.reduce_mean(centred**2, -1) + 1e-3)
    return centred / tf.expand_dims(deviation, -1) * gain


def two_outputs(x, gain):
    shared = tf.exp(x * gain)
    return shared + 1, shared * tf.sigmoid(gain)


def softmax(x, gain):
    return tf.nn.softmax(x * gain)


PATTERNS = [layer_norm, layer_norm_without_kept_dims, two_outputs, softmax]


@pytest.mark.parametrize("function", PATTERNS)
def test_a_pattern_is_one_step(tenon, rng, function):
    assert tenon.steps(function, normal(rng, 6, 20), normal(rng, 20)) == [FUSED]


@pytest.mark.parametrize(
    "shape", [(1, 10), (700, 3), (5, 1), (2, 33, 130), (3, 9000), (2, 70000), (0, 4)]
)
def test_rows_of_any_length(tenon, rng, shape):
    arrays = normal(rng, *shape), normal(rng, shape[-1])
    tenon.check(lambda x, gain: [function(x, gain) for function in PATTERNS], *arrays, rtol=1e-4)


def test_rows_without_elements_reduce_to_the_identity(tenon):
    def reductions(x):
        return [reduce(x * 2, -1) + 1 for reduce in (tf.reduce_sum, tf.reduce_mean, tf.reduce_min)]

    tenon.check(reductions, np.zeros((3, 0), np.float32))


def test_long_sums_are_accurate(tenon):
    total = tenon.run(lambda x: tf.reduce_sum(x * x, -1), np.full((1, 60000), 0.1, np.float32))
    np.testing.assert_allclose(total, 60000 * np.float64(np.float32(0.1)) ** 2, rtol=1e-6)


def test_unknown_dimensions_may_turn_out_one(tenon, rng):
    with tf.Graph().as_default() as graph:
        a, b, c = (tf.compat.v1.placeholder(tf.float32, (None, None)) for _ in range(3))
        shared = tf.exp(a)
        fetches = [shared, shared + b, shared * c - tf.reduce_max(shared, -1, keepdims=True)]
    session = tenon.session(graph)
    for shapes in (
        [(4, 5), (4, 5), (4, 5)],
        [(1, 1), (3, 7), (2, 4)],
        [(4, 1), (1, 0), (4, 6)],
        [(1, 5), (900, 5), (1, 1)],
    ):
        arrays = [normal(rng, *shape) for shape in shapes]
        session.run(fetches, dict(zip((a, b, c), arrays, strict=True)))


def test_a_path_through_another_op_makes_no_cycle(tenon, rng):
    def function(x):
        y = tf.tanh(x) + 1
        return y * tf.transpose(y) - tf.reduce_sum(y * y, -1)

    tenon.check(function, normal(rng, 6, 6))


def test_explicit_broadcasts_are_skipped_only_where_that_keeps_the_shape(tenon, rng):
    def function(x, row):
        return tf.where(x > 0, x * tf.broadcast_to(row, tf.shape(x)), tf.zeros_like(x))

    arrays = normal(rng, 300, 70), normal(rng, 70)
    assert tenon.steps(function, *arrays) == [FUSED]
    tenon.check(lambda x, row: (function(x, row), row + tf.ones_like(x)), *arrays)


def test_arrays_larger_than_the_caches(tenon, rng):
    tenon.check(two_outputs, *normal(rng, 2, 1_000_003), rtol=1e-4)


def test_groups_larger_than_one_program_are_split(tenon, rng):
    def function(*inputs):
        results = [inputs[0]]
        for step in range(150):
            results.append(tf.sin(results[-1]) + inputs[step % len(inputs)] * 0.1)
        return results[1:]

    tenon.check(function, *normal(rng, 40, 3), rtol=1e-4)


@pytest.mark.parametrize("activation", [tf.nn.silu, tf.nn.gelu, tf.nn.elu, tf.sigmoid])
def test_an_activation_finishes_the_product_before_it(tenon, rng, activation):
    weights = normal(rng, 16, 150) / 4

    def layer(x):
        return activation(x @ weights + 0.5)

    assert len(tenon.steps(layer, normal(rng, 40, 16))) == 1
    tenon.check(layer, normal(rng, 40, 16), rtol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("columns", [2, 5, 8, 16, 24, 33, 128, 131, 300])
def test_operands_that_are_broadcast_along_rows_or_across_them(tenon, rng, dtype, columns):
    def function(full, column, row):
        results = []
        for x, y, z in itertools.permutations((full, column, row)):
            results += [(x + 2) * (y - 1) + z, (x - y) * z, z - x * y, x * y * z, x / y - z]
            results += [(x + y) * z, tf.math.squared_difference(x, y) + z]
        products = full * row, tf.square(full), (full + column) * full, full * column
        return results + [tf.reduce_sum(product, -1) for product in products]

    shapes = (5, 37, columns), (5, 37, 1), (5, 1, columns)
    arrays = [rng.uniform(0.5, 2, shape).astype(dtype) for shape in shapes]
    for array in arrays:
        array.flat[rng.choice(array.size, 3, replace=False)] = np.nan, np.inf, 0
    tenon.check(function, *arrays, atol=1e-5 if dtype == np.float32 else 1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(), (7,), (40, 1), (30, 70), (3, 2000)])
def test_ops_that_share_one_loop(tenon, rng, dtype, shape):
    def function(x, y, one, column):
        results = [
            tf.sqrt(x) * y,
            x + y + column,
            (column + x) / y,
            (x - one) / y,
            x * column / one,
        ]
        results += [y * tf.cast(x < column, dtype), tf.cast(x > 0, dtype) * one]
        for shift, f in enumerate((tf.exp, tf.math.erf, tf.math.erfc, tf.tanh, tf.sigmoid)):
            u, v, w, t = (x + (shift + part / 4) for part in range(4))
            results += [f(u * 0.5), f(one * v) * y, column * f(w * one), f(t * -0.25) * one]
        return [tf.minimum(result, 1e3) - y for result in results]

    x, y = (np.asarray(rng.normal(size=shape), dtype) for _ in range(2))
    if x.size > 5:
        x.flat[:5] = y.flat[-5:] = np.nan, np.inf, -np.inf, 0, 1e4
    column = rng.normal(size=(*shape[:-1], 1)).astype(dtype)
    tenon.check(function, x, y, dtype(0.7), column, atol=1e-5 if dtype == np.float32 else 1e-12)


def test_reductions_of_one_large_array_are_one_step(tenon, rng):
    def function(x, row):
        products = tf.reverse(tf.reduce_sum(x * row, -1), [0])
        peaks = tf.reduce_max(tf.abs(x - row), -1, keepdims=True)
        return products, peaks, tf.reduce_mean(tf.square(x), -1) + 1

    arrays = normal(rng, 3000, 24), normal(rng, 24)
    assert tenon.steps(function, *arrays) == [FUSED, "ReverseV2"]
    tenon.check(function, *arrays, atol=1e-5)


def test_a_reduction_stays_before_its_user(tenon, rng):
    def function(x):
        sums = tf.reverse(tf.reduce_sum(x * x, -1, keepdims=True), [0])
        return tf.reduce_max(x * sums, -1)

    tenon.check(function, normal(rng, 3000, 24), rtol=1e-4)


def laplacian(x):
    return x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:] - 4 * x[1:-1, 1:-1]


def differences(x):
    return x[..., 1:] - x[..., :-1]


def gated(x):
    value, gate = tf.split(x, 2, -1)
    return value * tf.sigmoid(gate)


def uneven_parts(x):
    first, _, last = tf.split(x, [20, -1, 20], -1)
    return tf.reduce_sum(first * last, -1), tf.reduce_max(last, -1, keepdims=True) - first


def corner(x):
    return tf.exp(tf.slice(x, [1] * x.shape.rank, [-1] * x.shape.rank))


@pytest.mark.parametrize("function", [laplacian, differences, gated, uneven_parts, corner])
def test_slices_are_read_in_place(tenon, rng, function):
    assert set(tenon.steps(function, normal(rng, 9, 48))) == {FUSED}
    for shape in (3, 40), (70, 300), (4, 3000), (6, 5, 42), (3, 40, 3, 44):
        tenon.check(function, normal(rng, *shape), atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_slices_of_any_kind_and_size(tenon, rng, dtype):
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(dtype, (None, None, None))
        y = x + 1
        fetches = [
            y[1:] * y[:-1],
            y[:, 1:, 1:] - y[:, :-1, :1],
            y[::-1] + y[:, ::-1] + y[..., ::-1] + y,
            y[::2, ::2] * y[0, ::2],
            y[..., ::2] * 2,
            y[..., 0] - y[..., -1],
            y[:, None, -1] + y[None, :, 0],
            tf.maximum(y[:, 2:, 2:], y[:, 1:-1, 1:-1]),
        ]
    session = tenon.session(graph)
    for shape in (1, 1, 1), (2, 3, 2), (3, 4, 19), (5, 60, 70), (2, 3, 1500), (40, 2, 17):
        session.run(fetches, {x: rng.integers(-9, 9, shape).astype(dtype)})


def test_a_result_does_not_replace_what_a_slice_has_yet_to_read(tenon, rng):
    def function(x):
        y = tf.transpose(x)
        return tf.transpose(y[::-1] * 2 + y - y[:1])

    tenon.check(function, normal(rng, 300, 200))


# These keep numbers near 1, and are continuous, so that rounding errors stay small.
OPERATIONS = [
    lambda x, y: x + y,
    lambda x, y: x - y,
    lambda x, y: tf.tanh(x) * y,
    lambda x, y: 0.5 - x * tf.sigmoid(y),
    lambda x, y: (x + 0.25) * 0.5,
    lambda x, y: x / (1 + y * y),
    lambda x, y: tf.sqrt(1 + tf.math.squared_difference(x, y)),
    lambda x, y: tf.minimum(tf.maximum(x, -1), y),
    lambda x, y: tf.where(x > y, x, y),
    lambda x, y: tf.nn.leaky_relu(-x),
    lambda x, y: tf.cast(tf.cast(x, tf.float64) * 0.75, x.dtype),
    lambda x, y: tf.reduce_mean(x, -1, keepdims=True),
    lambda x, y: y - tf.reduce_max(x, -1, keepdims=True),
    lambda x, y: tf.cos(tf.reduce_min(x, -1) * 0.5)[..., None],
    lambda x, y: tf.reverse(x, [-1]),
    lambda x, y: tf.pad(x, [(0, 1)] * x.shape.rank)[(slice(1, None),) * x.shape.rank],
    lambda x, y: tf.split(tf.concat([tf.sin(x), x], -1), 2, -1)[1],
    lambda x, y: tf.tanh(tf.reduce_sum(x * y, -1, keepdims=True) / (x * y).shape[-1]),
]


@pytest.mark.parametrize(
    "seed", [*range(24), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(24, 400))]
)
def test_random_programs(tenon, seed):
    rng = np.random.default_rng(seed)
    full = rng.choice([1, 2, 3, 7, 16, 70, 300, 1500], rng.integers(1, 5))
    while np.prod(full) > 40000:
        full[rng.integers(len(full))] = 2
    dtype = np.float32 if seed % 3 else np.float64
    shapes = [np.where(rng.random(len(full)) < 0.7, full, 1) for _ in range(4)]
    arrays = [rng.normal(size=shape[rng.integers(len(full)) :]).astype(dtype) for shape in shapes]

    def program(*inputs):
        choices = np.random.default_rng(seed)
        values = list(inputs)
        for _ in range(16):
            operation = OPERATIONS[choices.integers(len(OPERATIONS))]
            x, y = values[-1 - choices.integers(4)], values[choices.integers(len(values))]
            values.append(operation(x, y))
        return [*values[-3:], values[choices.integers(4, len(values))]]

    tenon.check(program, *arrays, atol=1e-5 if dtype == np.float32 else 1e-12)

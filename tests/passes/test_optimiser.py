"""The passes do their work, and keep TensorFlow's results where that is easy to get wrong."""

import numpy as np
import pytest
import tensorflow as tf


def floats(rng, *shape):
    return rng.normal(size=shape).astype(np.float32)


def spelled_out_norm(x, scale, offset, mean, variance):
    inverse = tf.math.rsqrt(variance + 1e-3) * scale
    return x * inverse + (offset - mean * inverse)


def fused_norm(x, *statistics):
    return tf.compat.v1.nn.fused_batch_norm(x, *statistics, is_training=False)[0]


@pytest.mark.parametrize("norm", [spelled_out_norm, fused_norm])
@pytest.mark.parametrize("convolve", [tf.nn.conv2d, tf.nn.depthwise_conv2d])
def test_a_whole_block_is_one_step(tenon, rng, norm, convolve):
    kernel = floats(rng, 3, 3, 20, 20 if convolve is tf.nn.conv2d else 1)
    bias, scale, offset, mean = floats(rng, 4, 20)
    variance = rng.uniform(0.5, 2, 20).astype(np.float32)

    def block(x):
        padded = tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]])
        y = tf.nn.bias_add(convolve(padded, kernel, [1, 1, 1, 1], "VALID"), bias)
        return tf.nn.relu6(norm(y, scale, offset, mean, variance) + x)

    image = floats(rng, 2, 5, 6, 20)
    tenon.check(block, image, atol=1e-4)
    assert len(tenon.steps(block, image)) == 1


@pytest.mark.parametrize(
    "tail",
    [
        lambda y, c: 3 - (y - c) / c,
        lambda y, c: tf.minimum(tf.maximum(y * c, -0.5), -1.0),
        lambda y, c: tf.clip_by_value(tf.reshape(y, [-1, 2, 3]) + c[:3], -1, 1),
        lambda y, c: tf.nn.relu(tf.reshape(y, [-1, 2, 3]) * c.reshape(2, 3)),
    ],
)
def test_epilogues_absorb(tenon, rng, tail):
    weights, constant = floats(rng, 7, 6), floats(rng, 6)
    x = floats(rng, 4, 7)
    x[0, 0], x[1, 1] = np.nan, np.inf
    tenon.check(lambda x: tail(x @ weights, constant), x, atol=1e-5)
    steps = tenon.steps(lambda x: tail(x @ weights, constant), x)
    assert [step for step in steps if step != "Reshape"] == ["tenon.dense"]


@pytest.mark.parametrize(
    "tail",
    [
        lambda y, c: y * c[:4, None],
        lambda y, c: tf.reshape(y, [-1, 2, 3]) + c[:2, None],
        lambda y, c: tf.reshape(y, [-1, 4]) + c[:4],
        lambda y, c: y + c[None, None],
        lambda y, c: tf.nn.relu(y) * c + c,
        lambda y, c: (y + c, y * c),
        lambda y, c: c / y,
        lambda y, c: 1 / (y * 0 + 0),
        lambda y, c: 1 / (y * (c * 0)),
        lambda y, c: (y + c) * np.float32([np.inf, 0, np.nan, 1, -np.inf, 2]),
        lambda y, c: y / np.float32([0, 1, 2, np.inf, -1, 1]) + c,
        lambda y, c: tf.maximum(y + c, np.nan),
    ],
)
def test_epilogues_leave_what_they_cannot_express(tenon, rng, tail):
    weights, constant = floats(rng, 7, 6), floats(rng, 6)
    x = floats(rng, 4, 7)
    x[1, 1] = np.inf
    tenon.check(lambda x: tail(x @ weights, constant), x, rtol=1e-4)


def test_a_bias_of_the_wrong_width_is_refused_after_a_product(tenon, rng):
    weights = floats(rng, 7, 6)

    def function(x, width):
        return tf.nn.bias_add(tf.reshape(x @ weights, [-1, width]), [1.0])

    tenon.check(function, floats(rng, 4, 7), np.int32(1), atol=1e-5)
    tenon.check_refusal(function, floats(rng, 4, 7), np.int32(3))


@pytest.mark.parametrize("rows", [(1, 4), (4, 1), (4, 4)])
def test_a_residual_may_be_broadcast_or_come_later(tenon, rng, rows):
    weights = floats(rng, 6, 6)

    def function(x, other):
        product = x @ weights
        return tf.nn.relu(product + tf.sin(other) @ weights)

    tenon.check(function, floats(rng, rows[0], 6), floats(rng, rows[1], 6), atol=1e-5)


def test_a_bias_is_not_lost_in_a_residual_that_cancels_the_product(tenon):
    def function(x, residual):
        return tf.math.log(x @ np.eye(4, dtype=np.float32) + residual + 1e-9)

    x = np.float32([[3e38, 1, -2, 0]])
    tenon.check(function, x, -x)


def test_constants_and_shape_arithmetic_leave_no_steps(tenon, rng):
    def function(x):
        shape = tf.raw_ops.Shape(input=x)
        flat = tf.reshape(x, [shape[0], shape[1] * shape[2]])
        return tf.concat([flat, tf.exp(tf.fill([shape[0], 1], 2.0))], 1)

    x = floats(rng, 2, 3, 4)
    tenon.check(function, x)
    assert [step for step in tenon.steps(function, x) if step != "Reshape"] == ["ConcatV2"]


def test_equal_ops_are_merged_and_unequal_ones_are_not(tenon, rng):
    def function(x):
        return tf.concat([tf.transpose(x), tf.transpose(x), tf.reverse(x, [0])], 0)

    x = floats(rng, 3, 3)
    assert sorted(tenon.steps(function, x)) == ["ConcatV2", "ReverseV2", "Transpose"]
    tenon.check(lambda x: (1 / (x * 0.0), 1 / (x * -0.0), tf.reverse(x, [0]), x[:, ::-1]), x)


def test_nested_calls_are_inlined_and_unused_results_pruned(tenon, rng):
    @tf.function
    def inner(x):
        return tf.transpose(x), tf.linalg.expm(x)

    @tf.function
    def outer(x):
        return inner(x)[0]

    x = floats(rng, 3, 3)
    tenon.check(outer, x)
    assert tenon.steps(outer, x) == ["Transpose"]


def test_an_assertion_runs_though_nothing_reads_it(tenon):
    @tf.function
    def checked(x):
        tf.debugging.Assert(x > 0, ["x must be positive:", x])
        return x + 1

    tenon.check(checked, np.int32(1))
    assert "[x must be positive:] [-4]" in tenon.check_refusal(checked, np.int32(-4))


@pytest.mark.parametrize("keeps_row", [False, True])
def test_a_product_of_each_row_leaves_its_loop(tenon, rng, keeps_row):
    weights, start = floats(rng, 5, 5), floats(rng, 2, 5)

    def function(x):
        def step(state, row):
            return tf.tanh(row @ weights + state) + (row if keeps_row else 1)

        return tf.scan(step, x, start)

    x = floats(rng, 4, 2, 5)
    tenon.check(function, x)
    steps = tenon.steps(function, x)
    assert (steps.index("tenon.dense") > steps.index("tenon.scan")) == keeps_row

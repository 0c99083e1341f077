"""Counted loops read and write rows in place of lists, and keep what they carry in place."""

import numpy as np
import pytest
import tensorflow as tf

ops = tf.raw_ops


def rows(*shape):
    values = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    values.flat[1:4] = [np.nan, np.inf, -0.0][: max(values.size - 1, 0)]
    return values


def count(start, limit, step, *state, shapes=None):
    def body(i, *values):
        return (i + 1, *step(i, *values))

    shapes = shapes and (tf.TensorShape(()), *map(tf.TensorShape, shapes))
    return tf.while_loop(lambda i, *_: i < limit, body, (start, *state), shapes)[1:]


def cut(x):
    return ops.TensorListFromTensor(tensor=x, element_shape=-1)


def read(items, i):
    return ops.TensorListGetItem(
        input_handle=items, index=i, element_shape=-1, element_dtype=tf.float32
    )


def reserve(size, shape=-1):
    return ops.TensorListReserve(element_shape=shape, num_elements=size, element_dtype=tf.float32)


def write(items, i, item):
    return ops.TensorListSetItem(input_handle=items, index=i, item=item)


def stack(items):
    return ops.TensorListStack(input_handle=items, element_shape=-1, element_dtype=tf.float32)


def uses_lists(tenon, function, *arrays):
    return any(step.startswith("TensorList") for step in tenon.steps(function, *arrays))


def running_sums(shape=-1):
    def function(x, limit, size):
        items = cut(x)

        def step(i, total, totals, last):
            total = 0.5 * total + read(items, i)
            return total, write(totals, i, total), write(last, 0, -total)

        state = (tf.reduce_sum(x, 0), reserve(size, shape), reserve(2, shape))
        total, totals, last = count(0, limit, step, *state, shapes=[None, (), ()])
        return total, stack(totals), stack(last)

    return function


@pytest.mark.parametrize("shape", [(5,), (5, 3), (5, 2, 1500), (5, 0)])
@pytest.mark.parametrize(("limit", "size"), [(5, 5), (3, 6), (1, 1), (0, 2), (0, 0)])
def test_rows_that_are_not_reached_are_zeros(tenon, shape, limit, size):
    declared = np.array(shape[1:], np.int32)
    arrays = rows(*shape), np.int32(limit), np.int32(size)
    tenon.check(running_sums(declared), *arrays)
    assert not uses_lists(tenon, running_sums(declared), *arrays)


@pytest.mark.parametrize(
    ("shape", "limit", "size"),
    [(-1, 6, 9), (-1, 4, 3), (-1, 2, -1), (-1, 0, 2), ([4], 2, 2)],
    ids=["reading too far", "writing too far", "negative size", "unknown shape", "other shape"],
)
def test_what_lists_refuse(tenon, shape, limit, size):
    tenon.check_refusal(running_sums(shape), rows(5, 3), np.int32(limit), np.int32(size))


def test_a_count_that_starts_later(tenon):
    def function(x):
        items = cut(x)
        _, squares = ops.For(start=2, limit=4, delta=1, input=[items, reserve(5, [3])], body=body)
        return stack(squares)

    @tf.function(input_signature=[tf.TensorSpec((), t) for t in (tf.int32, tf.variant, tf.variant)])
    def step(i, items, squares):
        return items, write(squares, i, tf.square(read(items, i)))

    body = step.get_concrete_function()
    tenon.check(function, rows(5, 3))
    assert not uses_lists(tenon, function, rows(5, 3))


def test_rows_whose_shapes_depend_on_data(tenon):
    def positives(x, row=lambda i: i):
        items = cut(x)

        def step(i, kept):
            item = tf.reshape(read(items, i), (3,))
            return [write(kept, row(i), item[item > 0])]

        return stack(*count(0, 2, step, reserve(2)))

    def shaped(x, **options):
        return positives(tf.ensure_shape(x, (2, 3)), **options)

    uneven = np.float32([[1, 2, -3], [-4, -5, 6]])
    tenon.check(shaped, np.float32([[1, 2, -3], [-4, 5, 6]]))
    tenon.check(lambda x: shaped(x, row=lambda _: 0), uneven)
    tenon.check_refusal(shaped, uneven)


@pytest.mark.parametrize("width", [3, 2000])
@pytest.mark.parametrize("limit", [1, 2, 5])
def test_carried_values_that_are_each_other(tenon, width, limit):
    def function(x, fixed, limit):
        items = cut(x)

        def step(i, a, b, c, d, e, f, olds):
            new = a + b * read(items, i)
            viewed = tf.reshape(tf.reshape(new, (1, -1)) + e, (-1,))
            return b, new, new, read(items, i), viewed, fixed, write(olds, i, c + d + f)

        state = [x[0] + n for n in range(6)]
        *values, olds = count(0, limit, step, *state, reserve(limit), shapes=[None] * 6 + [()])
        return (*values, stack(olds))

    tenon.check(function, rows(5, width), rows(width), np.int32(limit))


STEPS = {
    "first axis": (0, lambda x, i: x[i]),
    "second axis": (1, lambda x, i: x[:, i]),
    "all axes named": (1, lambda x, i: x[:, i, :]),
    "gathered": (1, lambda x, i: tf.gather(x, i, axis=1)),
    "reversed": (1, lambda x, i: x[::-1, i]),
    "shifted": (0, lambda x, i: x[i - 1]),
}


@pytest.mark.parametrize("short", [0, 1])
@pytest.mark.parametrize("name", STEPS)
def test_the_product_of_a_slice_at_the_count_leaves_its_loop(tenon, name, short):
    axis, take = STEPS[name]
    weights = rows(9, 5)[1:5]

    def function(x):
        x = tf.ensure_shape(x, (None, None, 4))

        def step(i, total):
            return [0.5 * total + take(x, i) @ weights]

        limit = tf.shape(x)[axis] - 1 if short else tf.shape(x)[axis]
        return count(0, limit, step, tf.zeros((tf.shape(x)[1 - axis], 5)), shapes=[None])

    tenon.check(function, rows(3, 6, 4), atol=1e-5)
    steps = tenon.steps(function, rows(3, 6, 4))
    is_hoisted = steps.index("tenon.dense") < steps.index("tenon.scan")
    assert is_hoisted == (not short and name not in ("reversed", "shifted"))


def test_a_scan_within_a_scan(tenon):
    def function(x):
        return tf.map_fn(lambda matrix: tf.scan(lambda a, b: 0.5 * a + b, matrix), x)

    tenon.check(function, rows(3, 4, 5))


def test_a_list_that_is_read_elsewhere_stays(tenon):
    def function(x):
        items = cut(x)

        def step(i, sums):
            return [write(sums, i, read(items, 3 - i) + read(sums, 0))]

        return stack(*count(0, 4, step, reserve(4, [3])))

    tenon.check(function, rows(4, 3))
    assert uses_lists(tenon, function, rows(4, 3))


@pytest.mark.parametrize(("shape", "axis"), [((1, 5), 0), ((1, 1, 900), 1), ((2, 1, 5), 1)])
@pytest.mark.parametrize("limit", [3, 300])
def test_a_cache_grows_without_changing_earlier_ones(tenon, shape, axis, limit):
    def function(first, limit):
        def step(i, cache, shared, earlier):
            new = first + tf.reduce_mean(cache, axis, keepdims=True) * tf.cast(i, tf.float32)
            new = tf.tanh(new)
            return tf.concat([cache, new], axis), tf.concat([shared, new], axis), shared

        grows = [None] * len(shape)
        return count(0, limit, step, first, first, first, shapes=[grows] * 3)

    tenon.check(function, rows(*shape), np.int32(limit))


def test_a_bias_after_a_residual_joins_the_product(tenon):
    weights, bias = rows(8, 6)[4:], rows(2, 6)[1]

    def function(x, residual):
        return tf.nn.bias_add(residual + x @ weights, bias)

    tenon.check(function, rows(3, 4)[::-1], rows(3, 6))
    assert tenon.steps(function, rows(3, 4), rows(3, 6)) == ["tenon.dense"]

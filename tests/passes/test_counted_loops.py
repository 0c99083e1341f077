"""Loops that only count become a For or a scan, and no others do."""

import numpy as np
import pytest
import tensorflow as tf

COUNTED = {"For", "tenon.scan"}


def counting(start, limit, x, step=1, **options):
    return tf.while_loop(
        lambda i, _: i < limit,
        lambda i, x: (i + step, x * 0.5 + tf.cast(i, tf.float32)),
        (start, x),
        **options,
    )


def arrays(*integers):
    return [*map(np.int32, integers), np.arange(3, dtype=np.float32)]


@pytest.mark.parametrize(("start", "limit"), [(0, 5), (-3, 2), (4, 4), (7, 2)])
def test_the_count_and_its_last_value(tenon, start, limit):
    tenon.check(counting, *arrays(start, limit))
    assert COUNTED & set(tenon.steps(counting, *arrays(start, limit)))


@pytest.mark.parametrize("most", [0, 3, 9])
def test_the_lower_of_two_bounds_ends_the_loop(tenon, most):
    def bounded(limit, most, x):
        return counting(0, limit, x, maximum_iterations=most)

    tenon.check(bounded, *arrays(5, most))
    assert COUNTED & set(tenon.steps(bounded, *arrays(5, most)))


def test_a_count_that_is_kept_has_each_iterations_value(tenon):
    def keeping(limit):
        def body(i, _, counts):
            return i + 1, i, counts.write(i, i)

        state = (0, -1, tf.TensorArray(tf.int32, limit))
        _, previous, counts = tf.while_loop(lambda i, *_: i < limit, body, state)
        return previous, counts.stack()

    tenon.check(keeping, np.int32(4))


def shrinking_limit(start, limit, x):
    return tf.while_loop(
        lambda i, n, _: i < n, lambda i, n, x: (i + 1, n - 1, x + x), (start, limit, x)
    )


@pytest.mark.parametrize(
    "function",
    [
        shrinking_limit,
        lambda start, limit, x: counting(start, limit, x, step=2),
        lambda start, limit, x: counting(start, limit, x, maximum_iterations=4),
    ],
    ids=["changing limit", "longer step", "counters that start apart"],
)
def test_other_loops_stay(tenon, function):
    tenon.check(function, *arrays(2, 9))
    assert not COUNTED & set(tenon.steps(function, *arrays(2, 9)))

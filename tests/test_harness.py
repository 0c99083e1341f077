"""The harness carries every kind of tensor, and notices a wrong one."""

import numpy as np
import pytest
import tensorflow as tf

from harness import RefusalError, assert_same

DTYPES = [tf.bool, tf.uint8, tf.int64, tf.bfloat16, tf.float16, tf.float64, tf.complex64]


@pytest.mark.parametrize("shape", [(), (2, 0), (2, 3)])
@pytest.mark.parametrize("dtype", DTYPES, ids=lambda dtype: dtype.name)
def test_numbers_make_the_round_trip(tenon, rng, dtype, shape):
    array = rng.integers(0, 9, shape).astype(dtype.as_numpy_dtype)
    assert_same(tenon.check(tf.identity, array), array, rtol=0)


def test_strings_make_the_round_trip(tenon):
    strings = [b"", b"a\0", b"longer than a string that is stored in place"]
    results = tenon.check(lambda x, y: {"x": tf.identity(x), "y": tf.identity(y)}, strings, "é")
    assert results["x"].tolist() == strings
    assert results["y"].item() == "é".encode()


def test_refusals_are_compared(tenon):
    assert tenon.check_refusal(tf.add, [1.0, 2.0], [1.0, 2.0, 3.0])
    with pytest.raises(AssertionError, match="does not refuse"):
        tenon.check_refusal(tf.add, 1.0, 2.0)


def test_a_session_keeps_its_state(tenon):
    with tf.Graph().as_default() as graph:
        total = tf.Variable(1.0)
        step = tf.compat.v1.placeholder(tf.float32, ())
        add = total.assign_add(step, read_value=False)
        value = total.read_value()
    session = tenon.session(graph)
    with pytest.raises(RefusalError):
        session.run(value)
    session.run(targets=total.initializer)
    session.run(feeds={step: 2}, targets=[add])
    assert session.run(value) == 3


def test_steps_are_those_of_the_optimised_plan(tenon):
    assert tenon.steps(lambda x, i: tf.gather(tf.identity(x), i), [1.0, 2.0], [1]) == ["GatherV2"]


@pytest.mark.parametrize(
    ("got", "want"),
    [
        ([1.0001], [1.0]),
        ([1.0, 1.0, 1.1, 1e30], [1.0, 1.0, 1.0, 1e30]),
        (np.nan, 1.0),
        (1.0, np.nan),
        (-np.inf, np.inf),
        (3e38, np.inf),
        (2**30 + 1, 2**30),
        (1 + 1j, 1 - 1j),
        ([1.0], 1.0),
        (1, 1.0),
        ("a", "b"),
    ],
)
def test_a_difference_is_noticed(got, want):
    assert_same(want, want)
    with pytest.raises(AssertionError):
        assert_same(got, want)

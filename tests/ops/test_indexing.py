"""Ops that read and write the parts of tensors and variables that indices pick."""

import numpy as np
import pytest
import tensorflow as tf
from array_samples import MOVED_DTYPES, int32, numbered

from harness import RefusalError

raw = tf.raw_ops


@pytest.mark.parametrize("dtype", MOVED_DTYPES)
def test_picks_of_every_element_size(tenon, dtype):
    def picked(x, indices):
        first, second = x[0, 0, 0], x[0, 0, 1]
        return [
            *[tf.gather(x, indices, axis=axis) for axis in (0, 1, -1)],
            tf.gather(x, indices, axis=2, batch_dims=1),
            tf.gather(x, indices[0, 0], axis=1),
            tf.gather(x, indices[:0]),
            raw.Gather(params=x, indices=indices),
            tf.gather_nd(x, indices),
            tf.gather_nd(x, indices[:, :0]),
            tf.gather_nd(x, indices + 1, bad_indices_policy="IGNORE"),
            tf.tensor_scatter_nd_update(x, indices, x[0, :3]),
            raw.TensorStridedSliceUpdate(
                input=x, begin=[2, 0], end=[0, 4], strides=[-1, 2], value=x[0, 0]
            ),
            tf.dynamic_partition(x, indices[:, 0], 4),
            tf.dynamic_stitch([indices[:, 1], 3], [x, x[0]]),
            raw.OneHot(indices=indices - 1, depth=2, on_value=first, off_value=second, axis=1),
        ]

    indices = np.array([[2, 0], [0, 1], [1, 2]], np.int32)
    tenon.check(picked, numbered((3, 4, 5), dtype), indices, rtol=0)


def test_gathers_large_enough_for_threads(tenon, rng):
    def picked(x, indices):
        return tf.gather(x[0], indices), tf.gather(x, indices, axis=2, batch_dims=1)

    tenon.check(picked, numbered((3, 50, 50)), rng.integers(50, size=(3, 1001)))


@pytest.mark.parametrize("dtype", ["bool", "int64", "float32", "complex64"])
def test_where(tenon, rng, dtype):
    mask = rng.integers(2, size=(3, 1, 7)) * (1j if dtype == "complex64" else 1)
    tenon.check(lambda x: [tf.where(y) for y in (x, x[0, 0], x[:0])], mask.astype(dtype))


@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_scatters_into_tensors(tenon, dtype):
    def scattered(x, indices, updates):
        names = ["Add", "Sub", "Min", "Max"]
        scatters = [getattr(raw, f"TensorScatter{name}") for name in names]
        in_place = [raw.InplaceUpdate, raw.InplaceAdd, raw.InplaceSub]
        return [
            *[scatter(tensor=x, indices=indices, updates=updates) for scatter in scatters],
            *[update(x=raw.DeepCopy(x=x), i=[-1, 4], v=x[:2]) for update in in_place],
            raw.ScatterNdNonAliasingAdd(input=x, indices=indices, updates=updates),
            tf.scatter_nd(indices, updates, [3, 2, 4]),
            tf.scatter_nd(indices, updates, [2, 2, 4], bad_indices_policy="IGNORE"),
        ]

    indices = np.array([[2, 1], [0, 0], [2, 1]], np.int32)
    tenon.check(scattered, numbered((3, 2, 4), dtype), indices, 2 * numbered((3, 4), dtype))


@pytest.mark.parametrize("dtype", ["bool", "string"])
def test_scattering_twice_to_one_place_adds(tenon, dtype):
    tenon.check(lambda x: tf.scatter_nd([[2], [0], [2]], x, [4, 2]), numbered((3, 2), dtype))


def test_an_update_may_come_from_the_tensor_that_it_changes(tenon):
    def updated(x):
        a, b = x[::-1], x[:, ::-1]
        return [
            tf.tensor_scatter_nd_update(a, [[1], [2], [0]], a),
            raw.TensorStridedSliceUpdate(
                input=b, begin=[2], end=[0], strides=[-1], value=b, end_mask=1
            ),
        ]

    tenon.check(updated, numbered((3, 2)))


def test_updates_in_a_loop_leave_the_first_value_alone(tenon):
    def filled(x):
        def step(i, rows, earlier):
            return i + 1, tf.tensor_scatter_nd_add(rows, [[i]], rows[:1] + earlier[:1]), rows

        def lone_step(i, rows):
            return i + 1, tf.tensor_scatter_nd_update(rows, [[i]], x[:1] * 2)

        start = x[::-1]
        return [
            tf.while_loop(lambda i, *_: i < 3, step, [0, start, x]),
            tf.while_loop(lambda i, _: i < 2, lone_step, [0, start]),
            start,
        ]

    tenon.check(filled, numbered((3, 2)))


@pytest.mark.parametrize("use_resource", [True, False])
@pytest.mark.parametrize("dtype", ["int64", "float32", "string"])
def test_updates_of_variables(tenon, dtype, use_resource):
    rows = numbered((3, 3), dtype)[::-1]
    graph = tf.Graph()
    with graph.as_default():
        variable = tf.compat.v1.Variable(numbered((4, 3), dtype), use_resource=use_resource)
        slices = tf.IndexedSlices(tf.constant(rows), int32(3, 0, 2))
        updates = [
            variable.scatter_update(slices),
            variable.scatter_nd_update([[1, 2], [0, 0]], rows[0, :2]),
            variable[::-2, 1:].assign(rows[1, :2]),
        ]
        if dtype != "string":
            names = ["add", "mul", "sub", "div", "max", "min"]
            updates += [getattr(variable, f"scatter_{name}")(slices) for name in names]
            updates += [
                variable.scatter_add(tf.IndexedSlices(tf.constant(rows[0, 0]), int32(1, 1))),
                variable.scatter_nd_add([[1], [1]], rows[:2]),
                variable.scatter_nd_sub([[3], [0]], rows[:2]),
            ]
        reads = [tf.gather(variable, [3, 2, 1, 0]), tf.gather_nd(variable, [[1, 2]])]
    session = tenon.session(graph)
    session.run([], targets=[variable.initializer])
    for update in updates:
        session.run([], targets=[update.op])
        session.run(reads)


def test_a_refused_scatter_leaves_the_variable_alone(tenon):
    graph = tf.Graph()
    with graph.as_default():
        variable = tf.Variable([1.0, 2.0])
        update = variable.scatter_add(tf.IndexedSlices(tf.ones([2]), int32(0, 2)))
        value = variable.read_value()
    session = tenon.session(graph, compare=False)
    session.run([], targets=[variable.initializer])
    with pytest.raises(RefusalError, match=r"2, which is not in \[0, 2\)"):
        session.run([], targets=[update.op])
    assert session.run(value).tolist() == [1, 2]


def divide_by_zero(x):
    zeros = tf.cast(x, tf.int32) * 0
    return tf.Variable(numbered((2, 3), "int32")).scatter_div(tf.IndexedSlices(zeros, int32(0, 1)))


REFUSALS = {
    "gather past the end": lambda x: tf.gather(x, [0, 2]),
    "gather at a negative index": lambda x: tf.gather(x, -1, axis=1),
    "gather with another batch": lambda x: tf.gather(x, [[0]], axis=1, batch_dims=1),
    "gather along too many axes": lambda x: tf.gather_nd(x, [0, 0, 0]),
    "gather past an inner end": lambda x: tf.gather_nd(x, [0, 3]),
    "scatter past the end": lambda x: tf.tensor_scatter_nd_add(x, [[0], [2]], x),
    "scatter a misfit": lambda x: tf.tensor_scatter_nd_update(x, [[0]], x),
    "scatter at a vector of indices": lambda x: tf.scatter_nd([0, 1], x, [2, 3]),
    "scatter into nothing": lambda x: tf.tensor_scatter_nd_add(x[:0], [[0], [0]], x),
    "divide integers by zero": divide_by_zero,
    "assign a misfit": lambda x: tf.Variable(numbered((2, 4)))[:, :2].assign(x),
    "partition past the end": lambda x: tf.dynamic_partition(x, [0, 2], 2),
    "stitch a misfit": lambda x: tf.dynamic_stitch([[0, 1, 2]], [x]),
    "positions in a scalar": lambda x: tf.where(x[0, 0]),
    "negative depth": lambda x: tf.one_hot([0], -tf.size(x)),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_refusals(tenon, name):
    tenon.check_refusal(REFUSALS[name], numbered((2, 3)))

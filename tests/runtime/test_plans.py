"""One session meets many shapes, shapes that depend on data, and failures."""

import numpy as np
import pytest
import tensorflow as tf

from harness import RefusalError

v1 = tf.compat.v1


def test_more_shapes_than_the_cache_holds(tenon, rng):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 2])
        y = tf.reshape(tf.transpose(tf.exp(x)), [2 * tf.shape(x)[0]]) + 1
    session = tenon.session(graph, compare=False)
    for rows in [*range(300), 0, 150, 299]:
        array = rng.normal(size=(rows, 2)).astype(np.float32)
        np.testing.assert_allclose(session.run(y, {x: array}), np.exp(array).T.ravel() + 1, 1e-5)


def test_a_feed_need_not_have_its_declared_shape(tenon):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [2, 3])
        results = tf.raw_ops.Shape(input=x), x + 1
    session = tenon.session(graph, compare=False)
    for shape in [(2, 3), (4, 3), (), (1, 2, 3), (5,), (1, 1, 1, 1), (2, 3)]:
        dims, y = session.run(results, {x: np.zeros(shape, np.float32)})
        assert tuple(dims) == shape
        assert y.shape == shape


def test_shapes_that_depend_on_data(tenon, rng):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [12])
        shape = v1.placeholder(tf.int32, [2])
        kept = tf.boolean_mask(x * 2, x > 0)
        folded = tf.reshape(tf.sin(x), shape)
        results = kept + 1, tf.size(kept), tf.cos(x), tf.matmul(folded, folded, transpose_b=True)
    session = tenon.session(graph)
    for dims in ([3, 4], [3, 4], [12, 1], [2, 6]):
        session.run(results, {x: rng.normal(size=12).astype(np.float32), shape: dims})


def test_a_late_step_follows_the_values_that_it_reads(tenon, rng):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [4, 6])
        shape = v1.placeholder(tf.int32, [2])
        results = tf.reshape(x, shape), x[shape[0] // 2 :], tf.tile(x, shape)
    session = tenon.session(graph)
    for dims in ([2, 12], [2, 12], [4, 6], [4, 6], [2, 12]):
        session.run(results, {x: rng.normal(size=(4, 6)).astype(np.float32), shape: dims})


def test_a_plan_works_after_a_failure(tenon):
    with tf.Graph().as_default() as graph:
        words = v1.placeholder(tf.string, [2])
        index = v1.placeholder(tf.int32, [None])
        picked = tf.gather(tf.concat([words, words], 0), index, name="pick")
    session = tenon.session(graph)
    feeds = {words: [b"a string that does not fit in its cell", b"short"]}
    for _ in range(2):
        with pytest.raises(RefusalError, match="node 'pick'"):
            session.run(picked, feeds | {index: [4]})
        session.run(picked, feeds | {index: [2]})


def test_results_that_are_feeds_constants_views_or_repeats(tenon, rng):
    def function(x):
        y = tf.exp(x)
        constant = tf.constant([1, 2])
        return tf.identity(x), tf.reshape(x, [-1]), y, tf.identity(y), y[None], constant, y + x

    tenon.check(function, rng.normal(size=(2, 3)).astype(np.float32))


def test_an_input_still_needed_is_not_overwritten(tenon, rng):
    def function(x):
        y = tf.transpose(x)
        view = tf.reshape(y, [-1])
        z = tf.transpose(tf.exp(y))
        return tf.transpose(tf.reshape(view, [4, 4]) + z)

    tenon.check(function, rng.normal(size=(4, 4)).astype(np.float32))


def test_all_missing_ops_are_named_at_once_and_only_if_needed(tenon):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [2, 2])
        lacking = tf.raw_ops.CrossReplicaSum(input=x, group_assignment=[[0]])
        lacking = tf.raw_ops.CollectivePermute(input=lacking, source_target_pairs=[[0, 0]])
        fine = x + 1
    session = tenon.session(graph.as_graph_def(), compare=False)
    feeds = {x: np.zeros((2, 2), np.float32)}
    assert (session.run(fine, feeds) == 1).all()
    with pytest.raises(RefusalError, match="CollectivePermute, CrossReplicaSum") as refusal:
        session.run(lacking, feeds)
    assert refusal.value.code == tf.errors.UNIMPLEMENTED


def test_an_unfed_placeholder_is_named(tenon):
    with tf.Graph().as_default() as graph:
        y = v1.placeholder(tf.float32, [None, 3], "features") + 1
    with pytest.raises(RefusalError, match=r"'features'.*float32.*\[\?,3\]"):
        tenon.session(graph).run(y)


def test_denormals_are_flushed_as_in_tensorflow(tenon):
    tiny = np.float32([1e-30, 1e-10])
    assert tenon.check(lambda x: x * 1e-10, tiny)[0] == 0


def test_a_long_chain(tenon):
    with tf.Graph().as_default() as graph:
        y = x = v1.placeholder(tf.int32, [2])
        for _ in range(1000):
            y = tf.raw_ops.ReverseV2(tensor=tf.raw_ops.AddV2(x=y, y=x), axis=[0])
    assert list(tenon.session(graph, compare=False).run(y, {x: [1, 3]})) == [2001, 2003]

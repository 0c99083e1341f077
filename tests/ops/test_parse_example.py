"""Parsing serialised Example and SequenceExample messages."""

import numpy as np
import pytest
import tensorflow as tf

from harness import RefusalError

io = tf.io
ops = tf.raw_ops
train = tf.train


def feature(values):
    if values is None:
        return train.Feature()
    if isinstance(values[0], bytes):
        return train.Feature(bytes_list={"value": values})
    kind = "float_list" if isinstance(values[0], float) else "int64_list"
    return train.Feature(**{kind: {"value": values}})


def example(steps=None, **features):
    message = train.SequenceExample(
        context={"feature": {key: feature(values) for key, values in features.items()}}
    )
    for key, cells in (steps or {}).items():
        message.feature_lists.feature_list[key].feature.extend(map(feature, cells))
    return message.SerializeToString()


EXAMPLES = np.array(
    [
        example({"path": [[1, 2], [3, 4]], "tags": [[b"a"], None, [b"b", b"c"]]}, size=[0.5, 2.0]),
        example(
            {"ragged": [[b"p", b"q"], [b"r"]]},
            ids=[-1, 2**40, 3, 4],
            words=[b"x" * 40, b""],
            unused=[1],
        ),
        b"",
        # Joined messages merge, and the later feature wins.
        example({"path": [[5, 6]]}, ids=[1, 2], words=None) + example(ids=[7, 8]),
    ],
    object,
)

FEATURES = {
    "size": io.FixedLenFeature([1, 2], tf.float32, [[8.0, 9.0]]),
    "words": io.VarLenFeature(tf.string),
    "ids": io.RaggedFeature(tf.int64),
}
LISTS = {
    "path": io.FixedLenSequenceFeature([2], tf.int64, allow_missing=True),
    "tags": io.VarLenFeature(tf.string),
    "ragged": io.RaggedFeature(tf.string, row_splits_dtype=tf.int64),
}


def parts(nest):
    return tf.nest.flatten(nest, expand_composites=True)


@pytest.mark.parametrize("batch", [EXAMPLES, np.tile(EXAMPLES, 500), EXAMPLES[:0], EXAMPLES[1]])
def test_example(tenon, batch):
    padded = {
        "ids": io.FixedLenSequenceFeature([2], tf.int64, True, -5),
        "words": io.FixedLenSequenceFeature([], tf.string, True, "pad"),
    }
    tenon.check(lambda x: parts([io.parse_example(x, f) for f in (FEATURES, padded)]), batch)


def test_sequence_example(tenon):
    tenon.check(lambda x: parts(io.parse_sequence_example(x, FEATURES, LISTS)), EXAMPLES[:3])
    tenon.check(lambda x: parts(io.parse_single_sequence_example(x, FEATURES, LISTS)), EXAMPLES[1])


def test_older_forms(tenon):
    plain = {"sparse_keys": ["ids"], "sparse_types": [tf.int64], "dense_keys": ["size"]}
    plain |= {"dense_defaults": [[1.0, 2.0]], "dense_shapes": [[2]]}
    sequence = {f"context_{name}": value for name, value in plain.items()}
    sequence |= {
        "feature_list_dense_missing_assumed_empty": ["path"],
        "feature_list_sparse_keys": ["tags"],
        "feature_list_sparse_types": [tf.string],
        "feature_list_dense_keys": ["path"],
        "feature_list_dense_types": [tf.int64],
        "feature_list_dense_shapes": [[2]],
    }
    counts = {f"N{a}_{b}": 1 for a in ("context", "feature_list") for b in ("sparse", "dense")}

    def parse(x):
        return parts(
            [
                ops.ParseExample(serialized=x, names=[], **plain),
                ops.ParseSingleExample(serialized=x[1], num_sparse=1, **plain),
                ops.ParseSequenceExample(serialized=x, debug_name=[], **sequence, **counts),
                ops.ParseSingleSequenceExample(serialized=x[0], debug_name="", **sequence),
            ]
        )

    tenon.check(parse, EXAMPLES[:3])


@pytest.mark.parametrize(
    ("serialized", "wanted", "cause"),
    [
        (example(), io.FixedLenFeature([], tf.int64), "'x': it is missing"),
        (example(x=[1, 2]), io.FixedLenFeature([3], tf.int64), "2 values"),
        (example(x=[1, 2, 3]), io.FixedLenSequenceFeature([2], tf.int64, True), "3 values"),
        (example(x=[1.0]), io.VarLenFeature(tf.int64), "float32, not int64"),
        (example(x=[1])[:-1], io.VarLenFeature(tf.int64), "truncated"),
    ],
)
def test_refusals(tenon, serialized, wanted, cause):
    batch = np.array([serialized], object)
    assert cause in tenon.check_refusal(lambda x: parts(io.parse_example(x, {"x": wanted})), batch)


def test_missing_feature_list_is_refused(tenon):
    lists = {"path": io.FixedLenSequenceFeature([2], tf.int64)}
    tenon.check_refusal(lambda x: parts(io.parse_sequence_example(x, None, lists)), EXAMPLES)


def test_damaged_examples_are_parsed_or_refused(tenon, rng):
    with tf.Graph().as_default() as graph:
        batch = tf.compat.v1.placeholder(tf.string, [None])
        results = parts(io.parse_sequence_example(batch, FEATURES, LISTS))
    session = tenon.session(graph, compare=False)
    codes = set()
    for _ in range(300):
        damaged = bytearray(EXAMPLES[rng.integers(2)])
        damaged[rng.integers(len(damaged))] = rng.integers(256)
        try:
            session.run(results, {batch: np.array([bytes(damaged)], object)})
        except RefusalError as refusal:
            codes.add(refusal.code)
    assert codes == {tf.errors.INVALID_ARGUMENT}

"""Ops that query, view, rearrange and fill tensors."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from array_samples import MOVED_DTYPES, int32, numbered

from harness import RefusalError

raw = tf.raw_ops


def rearrangements(x):
    """Every op that only moves elements, on a tensor of shape [2, 4, 6, 4]."""
    paddings = [[0, 0], [1, 2], [3, 0], [0, 1]]
    return [
        tf.transpose(x, [2, 0, 3, 1]),
        tf.concat([x, x[:, :, :0], x[:, :, ::2]], -2),
        raw.Concat(concat_dim=3, values=[x, x]),
        tf.stack([x, x[::-1]], -1),
        tf.unstack(x, axis=1),
        tf.split(x, 3, 2),
        tf.split(x, [1, 0, -1], -1),
        tf.slice(x, [1, 0, 2, 1], [1, -1, 3, 2]),
        x[-1, tf.newaxis, ..., 3:0:-2],
        tf.pad(x, paddings),
        raw.PadV2(input=x, paddings=paddings, constant_values=x[1, 1, 1, 0]),
        tf.pad(x, paddings, "REFLECT"),
        tf.pad(x, paddings, "SYMMETRIC"),
        tf.tile(x, [1, 2, 1, 3]),
        tf.broadcast_to(x[:, :1], [3, 2, 5, 6, 4]),
        tf.fill([3, 11], x[0, 0, 0, 0]),
        raw.ZerosLike(x=x),
        tf.reverse(x, [-1, 1]),
        raw.Reverse(tensor=x, dims=[True, False, True, False]),
        tf.reverse_sequence(x, [0, 3, 6, 1], seq_axis=2, batch_axis=1),
        tf.roll(x, [1, -9, 2], [1, -1, 1]),
        tf.nn.space_to_depth(x, 2),
        tf.nn.depth_to_space(x, 2),
    ]


@pytest.mark.parametrize("dtype", MOVED_DTYPES)
def test_moves_of_every_element_size(tenon, dtype):
    tenon.check(rearrangements, numbered((2, 4, 6, 4), dtype), rtol=0)


def test_moves_large_enough_for_threads(tenon):
    def large(x):
        return [
            tf.concat([x, x[..., :5]], 3),
            tf.split(x, [3, -1], 3),
            tf.transpose(x, [0, 3, 1, 2]),
            tf.pad(x, [[0, 0], [1, 1], [2, 0], [0, 0]]),
            tf.pad(x, [[0, 0], [5, 1], [2, 0], [0, 3]], "REFLECT"),
        ]

    tenon.check(large, numbered((1, 90, 70, 19)), rtol=0)


def test_empty_tensors_scalars_and_high_ranks(tenon):
    def edges(empty, scalar, deep):
        return [
            tf.concat([empty, empty], 1),
            tf.split(empty, 3, 1),
            tf.pad(empty, [[1, 0], [0, 1]]),
            tf.reshape(empty, [-1, 0]),
            tf.reshape(empty, [5, -1]),
            tf.tile(empty, [2, 2]),
            empty[::-1, 1],
            tf.stack([scalar, scalar]),
            raw.Tile(input=scalar, multiples=int32()),
            raw.Pad(input=scalar, paddings=np.zeros((0, 2), np.int32)),
            raw.Transpose(x=scalar, perm=int32()),
            scalar[..., tf.newaxis],
            tf.transpose(deep, [6, 0, 5, 1, 4, 2, 3]),
            tf.tile(deep, [2, 1, 1, 2, 1, 1, 2]),
        ]

    tenon.check(edges, numbered((0, 3)), numbered(()), numbered((2, 3, 1, 2, 2, 3, 2)))


def test_shapes_and_views(tenon):
    def views(x):
        batch, _, length, _ = tf.unstack(raw.Shape(input=x), 4)
        return [
            raw.ShapeN(input=[x, x[0]], out_type=tf.int64),
            raw.Size(input=x),
            raw.Rank(input=x),
            tf.reshape(x, [batch, length, -1, 2]),
            tf.reshape(tf.reshape(x, [-1]), raw.Shape(input=x)),
            tf.squeeze(x),
            tf.squeeze(x, [-3, 1]),
            tf.expand_dims(x, -2),
            tf.ensure_shape(x, [2, None, 3, 4]),
            tf.bitcast(x, tf.uint8),
            tf.bitcast(x[..., :2], tf.int64),
            tf.range(length),
            raw.OnesLike(x=x),
            raw.DeepCopy(x=x),
            raw.Empty(shape=[batch, 2], dtype=tf.int32, init=True),
        ]

    tenon.check(views, numbered((2, 1, 3, 4)))


def test_transposes_of_transposes(tenon):
    def transposes(x):
        orders = list(itertools.permutations(range(3)))
        return [raw.Transpose(x=raw.Transpose(x=x, perm=a), perm=b) for a in orders for b in orders]

    tenon.check(transposes, numbered((2, 1, 3)))


def test_conjugate_transpose(tenon):
    tenon.check(lambda x: raw.ConjugateTranspose(x=x, perm=[1, 0]), numbered((2, 3)) * (1 + 2j))


def random_slice(rng):
    def bound():
        return None if rng.random() < 0.3 else int(rng.integers(-7, 8))

    def entry():
        if rng.random() < 0.25:
            return int(rng.integers(-3, 3))
        return slice(bound(), bound(), int(rng.choice([1, 1, -1, 2, -3, 2**31 - 1])))

    entries = [entry() for _ in range(rng.integers(1, 4))]
    for extra in (Ellipsis, None, None):
        if rng.random() < 0.4:
            entries.insert(rng.integers(len(entries) + 1), extra)
    return tuple(entries)


def test_random_slices_and_their_gradients(tenon, rng):
    slices = [random_slice(rng) for _ in range(60)]

    def sliced(x):
        parts = [x[entries] for entries in slices]
        return parts + [tf.gradients(part, x, part)[0] for part in parts[:20]]

    tenon.check(sliced, numbered((3, 5, 4)))


def test_operands_that_arrive_at_run_time(tenon):
    def moved(x, axis, pair):
        return [
            tf.concat([x, x], axis),
            tf.split(x, 2, axis),
            tf.expand_dims(x, axis),
            tf.transpose(x, 2 - pair),
            tf.tile(x, pair),
            tf.slice(x, pair, pair),
            tf.pad(x, [pair, pair]),
            x[axis:, axis],
        ]

    tenon.check(moved, numbered((3, 4)), np.int32(-1), int32(1, 2))


def test_a_slice_follows_its_index_from_run_to_run(tenon):
    graph = tf.Graph()
    with graph.as_default():
        x = tf.constant(numbered((3, 4, 2)))
        index = tf.compat.v1.placeholder(tf.int32, [])
        parts = [x[:, index], x[index - 2, ..., 1:], tf.slice(x, [1, index, 0], [2, 2, 1])]
    session = tenon.session(graph)
    for part in parts:
        for position in (1, 2, 0):
            session.run(part, {index: position})
        with pytest.raises(RefusalError, match="begin"):
            session.run(part, {index: 5})


@pytest.mark.parametrize(
    ("dtype", "bounds"),
    [
        ("int32", (7, -8, -4)),
        ("int32", (3, 3, 1)),
        ("int64", (-(2**40), 2**40, 2**38 + 1)),
        ("float32", (0.1, 30, 0.1)),
        ("float64", (1, 0, -0.07)),
        ("float16", (0, 40, 0.3)),
    ],
)
def test_range(tenon, dtype, bounds):
    tenon.check(lambda *x: raw.Range(start=x[0], limit=x[1], delta=x[2]), *np.array(bounds, dtype))


def test_lin_space(tenon):
    def spaced(start, stop):
        return [raw.LinSpace(start=start, stop=stop, num=count) for count in (1, 2, 7)]

    tenon.check(spaced, np.float32(-1.5), np.float32(0.3))


@pytest.mark.parametrize("mode", ["REFLECT", "SYMMETRIC"])
def test_mirror_pad_gradient(tenon, mode):
    paddings = [[2, 2], [0, 0], [3, 1]]
    tenon.check(
        lambda x: raw.MirrorPadGrad(input=x, paddings=paddings, mode=mode), numbered((7, 2, 8))
    )


def test_space_and_batch(tenon):
    def dealt(x):
        return [
            tf.space_to_batch(x, [2, 3], [[1, 0], [4, 1]]),
            tf.space_to_batch(x, [7], [[1, 1]]),
            tf.batch_to_space(x, [2, 2], [[3, 0], [1, 2]]),
            tf.batch_to_space(x, [4], [[18, 1]]),
            raw.SpaceToBatch(input=x, paddings=[[0, 1], [2, 0]], block_size=2),
            raw.BatchToSpace(input=x, crops=[[0, 1], [2, 0]], block_size=2),
        ]

    tenon.check(dealt, numbered((4, 5, 4, 2)))


def test_space_and_depth_with_channels_first(tenon):
    # TensorFlow has no such kernels for the CPU.
    x = numbered((2, 4, 6, 3))
    deep = tf.nn.space_to_depth(x, 2).numpy().transpose(0, 3, 1, 2)
    wide = x.transpose(0, 3, 1, 2)
    assert np.array_equal(tenon.run(lambda x: tf.nn.space_to_depth(x, 2, "NCHW"), wide), deep)
    assert np.array_equal(tenon.run(lambda x: tf.nn.depth_to_space(x, 2, "NCHW"), deep), wide)


def test_index_arithmetic(tenon):
    def computed(order, first, second):
        return [
            tf.math.invert_permutation(order),
            raw.ConcatOffset(concat_dim=-1, shape=[first, [2, 1, 9], first]),
            raw.BroadcastArgs(s0=first, s1=second),
            raw.BroadcastGradientArgs(s0=first, s1=second),
            raw.BroadcastGradientArgs(s0=first, s1=first),
            raw.BroadcastGradientArgs(s0=first, s1=[1, 1]),
            raw.DataFormatDimMap(x=order - 2),
            raw.DataFormatVecPermute(x=order, src_format="NCHW", dst_format="WHNC"),
            raw.DataFormatVecPermute(x=[second, second + 1], dst_format="WHNC"),
            tf.unravel_index(order + 2, first),
        ]

    tenon.check(computed, int32(2, 0, 3, 1), int32(2, 1, 3), int32(5, 1))


def test_diagonals(tenon):
    def diagonals(x):
        results = [
            raw.Diag(diagonal=x[0]),
            raw.DiagPart(input=x[0, :, :3]),
            raw.MatrixDiag(diagonal=x),
            raw.MatrixDiagPart(input=x),
            raw.MatrixSetDiag(input=x, diagonal=x[..., 4]),
            raw.MatrixDiagPartV2(input=x, k=[-1, 3], padding_value=-1.0),
            *[tf.linalg.band_part(x, *band) for band in [(0, 0), (-1, 1), (1, -1), (3, 5)]],
        ]
        for k, align in itertools.product([2, (-2, 3), (-2, -1)], ["LEFT_RIGHT", "RIGHT_LEFT"]):
            band = tf.linalg.diag_part(x, k=k, padding_value=-1, align=align)
            results += [
                band,
                tf.linalg.diag(band, k=k, padding_value=-2, align=align),
                tf.linalg.diag(band, k=k, num_rows=3, num_cols=5, align=align),
                tf.linalg.set_diag(x[::-1], band, k=k, align=align),
            ]
        return results

    tenon.check(diagonals, numbered((2, 3, 5)))


REFUSALS = {
    "reshape to another size": lambda x: tf.reshape(x, [5]),
    "reshape with two open dimensions": lambda x: tf.reshape(x, [-1, -1]),
    "reshape behind another": lambda x: tf.reshape(tf.reshape(x, [4, -1]), [-1]),
    "squeeze a long axis": lambda x: tf.expand_dims(tf.squeeze(x, [0]), 0),
    "expand past the end": lambda x: tf.expand_dims(x, 3),
    "ensure another shape": lambda x: tf.ensure_shape(x, [None, 2]),
    "bitcast an odd axis": lambda x: tf.bitcast(x, tf.int64),
    "transpose with a repeated axis": lambda x: tf.transpose(x, [1, 1]),
    "identity transpose of another rank": lambda x: tf.transpose(x, [0, 1, 2]),
    "concatenate a misfit": lambda x: tf.concat([x, tf.zeros([0, 2])], 0),
    "stack a misfit": lambda x: tf.stack([x, x[:1]]),
    "unstack too few": lambda x: tf.unstack(x, 1),
    "split unevenly": lambda x: tf.split(x, 2, 1),
    "split into too much": lambda x: tf.split(x, [4, -1], 1),
    "slice past the end": lambda x: tf.slice(x, [0, 1], [2, 3]),
    "index past the end": lambda x: x[2],
    "whole slice of too many axes": lambda x: x[:, :, :],
    "stride of zero": lambda x: tf.strided_slice(x, [0], [1], [0]),
    "negative padding": lambda x: tf.pad(x, tf.cast(x[:, :2], tf.int32) - 2),
    "zero padding of another rank": lambda x: tf.pad(x, [[0, 0]]),
    "mirror too far": lambda x: tf.pad(x, [[2, 0], [0, 0]], "REFLECT"),
    "tile another rank": lambda x: tf.tile(x, [1]),
    "tile by a scalar": lambda x: tf.tile(x[0], tf.cast(x[0, 0], tf.int32)),
    "broadcast a misfit": lambda x: tf.broadcast_to(x, [2, 4]),
    "range the wrong way": lambda x: tf.range(x[0, 1], x[0, 0], 1.0),
    "reverse an axis twice": lambda x: tf.reverse(x, [1, -1]),
    "reverse too long a sequence": lambda x: tf.reverse_sequence(x, [1, 4], 1, 0),
    "roll a missing axis": lambda x: tf.roll(x, 1, 2),
    "blocks that do not divide": lambda x: tf.space_to_batch(x, [2], [[0, 0]]),
    "crop too much": lambda x: tf.batch_to_space(x, [2], [[4, 3]]),
    "diagonal outside": lambda x: tf.linalg.diag_part(x, k=3),
    "band too wide": lambda x: tf.linalg.band_part(x, 3, 0),
    "invert no permutation": lambda x: tf.math.invert_permutation(tf.cast(x[0], tf.int32)),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_refusals(tenon, name):
    tenon.check_refusal(REFUSALS[name], numbered((2, 3)))


def test_a_fed_shape_is_checked_though_only_one_could_fit(tenon):
    def reshaped(x, dims):
        return tf.reshape(tf.ensure_shape(x, [4]), tf.ensure_shape(dims, [1]))

    assert "[5]" in tenon.check_refusal(reshaped, numbered((4,)), int32(5))


@pytest.mark.parametrize("channels", [2, 3, 4])
def test_unstacking_interleaved_channels(tenon, rng, channels):
    pixels = rng.standard_normal((67, channels), np.float32)
    tenon.check(lambda x: tf.unstack(x, channels, axis=1), pixels)

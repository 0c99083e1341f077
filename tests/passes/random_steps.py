"""The steps of random graphs.

Each takes the graph so far, and gives a function of tensors, its operands, and whether it rounds.
"""

import numpy as np
import tensorflow as tf

raw = tf.raw_ops

FLOATS = [tf.float32, tf.float64, tf.float16, tf.bfloat16]
INTEGERS = [tf.int32, tf.int64, tf.int8, tf.uint8, tf.int16]
NUMBERS = FLOATS + INTEGERS
# TensorFlow sums 16-bit floats with a rounding after each term, or with none, as it sees fit.
WIDE_FLOATS = [tf.float32, tf.float64]
SUMMABLE = [*WIDE_FLOATS, tf.int32, tf.int64]

ACTIVATIONS = [tf.nn.relu, tf.nn.relu6, tf.nn.leaky_relu, tf.tanh, tf.sigmoid, tf.nn.elu]
ACTIVATIONS += [lambda x: x * tf.sigmoid(x), tf.nn.gelu, lambda x: tf.clip_by_value(x, -1, 0.5)]
FUNCTIONS = [tf.exp, tf.math.log, tf.sqrt, tf.math.rsqrt, tf.math.erf, tf.sin, tf.nn.softplus]
FUNCTIONS += [tf.floor, tf.round, tf.math.reciprocal, tf.math.log1p, tf.math.is_nan]
FUNCTIONS += [lambda x, power=power: x**power for power in (0, 1, 2, 3, 0.5, -1, -0.5)]
SIMPLE = [tf.negative, tf.abs, tf.square, tf.sign, tf.identity, tf.zeros_like, tf.ones_like]
ARITHMETIC = [tf.add, tf.subtract, tf.multiply] * 3 + [tf.maximum, tf.minimum]
ARITHMETIC += [tf.math.squared_difference, lambda x, y: raw.Div(x=x, y=y)]
INTEGER_ARITHMETIC = [tf.math.floordiv, tf.math.floormod, tf.bitwise.bitwise_xor]


def some_axis(g, node, extra=0):
    rank = len(node.shape) + extra
    return int(g.choose([-1, g.rng.integers(-rank, rank)]))


def comparison_for(g, x, y):
    """Nudging reveals a near tie to an ordering, but not to a test of equality."""
    equalities = [tf.equal, tf.not_equal] if x.is_exact and y.is_exact else []
    return g.choose([tf.less, tf.greater_equal, *equalities])


def unary(g):
    dtypes, functions = g.choose([(FLOATS, ACTIVATIONS), (FLOATS, FUNCTIONS), (NUMBERS, SIMPLE)])
    return g.choose(functions), [g.pick(dtypes)], True


def binary(g):
    x = g.pick(NUMBERS)
    functions = ARITHMETIC + (INTEGER_ARITHMETIC if x.dtype.is_integer else [tf.math.divide_no_nan])
    return g.choose(functions), [x, g.partner(x)][:: g.choose([1, -1])], True


def compare(g):
    x = g.pick(NUMBERS)
    y = g.partner(x)
    return comparison_for(g, x, y), [x, y], False


def logic(g):
    x = g.pick([tf.bool])
    return g.choose([tf.logical_and, tf.logical_or, lambda x, y: ~x & y]), [x, g.partner(x)], False


def select(g):
    x = g.pick(NUMBERS)
    y = g.partner(x)
    test = comparison_for(g, x, y)
    return lambda x, y: tf.where(test(x, y), x, y + y), [x, y], False


def add_many(g):
    x = g.pick(SUMMABLE)
    others = [g.partner(x, broadcasts=False) for _ in range(g.rng.integers(4))]
    return lambda *terms: tf.add_n(terms), [x, *others], True


def cast(g):
    x = g.pick([*NUMBERS, tf.bool])
    dtype = g.choose([*NUMBERS, tf.float32, tf.float32, tf.bool])
    if x.dtype.is_floating and dtype.is_integer:
        # C leaves a float outside the integer's range undefined.
        return lambda x: tf.cast(tf.where(tf.abs(x) < 100, tf.abs(x), 0), dtype), [x], False
    return lambda x: tf.cast(x, dtype), [x], True


def reduce(g):
    x = g.pick([*SUMMABLE, tf.bool], range(1, 6))
    rank = len(x.shape)
    axes = g.choose([[-1], [-1], None, [axis for axis in range(rank) if g.chance(0.5)]])
    functions = [tf.reduce_sum, tf.reduce_mean]
    # What TensorFlow's extremes make of NaN depends on where in a vector it lies.
    functions += [] if np.isnan(x.value).any() else [tf.reduce_max, tf.reduce_min]
    function = g.choose([tf.reduce_any, tf.reduce_all] if x.dtype == tf.bool else functions)
    keeps = g.chance(0.5)
    return lambda x: function(x, axes, keeps), [x], True


def normalize(g):
    def layer_norm(x):
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + 0.01)

    def center(x):
        return x - tf.expand_dims(tf.reduce_mean(x, -1), -1)

    functions = [layer_norm, center, tf.nn.softmax, tf.nn.log_softmax]
    functions += [lambda x: tf.math.l2_normalize(x, -1), lambda x: tf.cumsum(x, -1)]
    return g.choose(functions), [g.pick(WIDE_FLOATS, range(1, 6))], True


def rearrange(g):
    x = g.pick(ranks=range(1, 5))
    rank, axis, new_axis = len(x.shape), some_axis(g, x), some_axis(g, x, 1)
    order, sizes = g.rng.permutation(rank), g.rng.permutation(x.shape)
    repeats, paddings = g.rng.integers(1, 3, rank), g.rng.integers(0, 3, (rank, 2))
    ones = [i for i, size in enumerate(x.shape) if size == 1]
    functions = [
        lambda x: tf.transpose(x, order),
        lambda x: tf.transpose(tf.transpose(x, order), order),
        lambda x: tf.reshape(x, sizes),
        lambda x: tf.reshape(x, [-1, tf.shape(x)[axis]]),
        lambda x: tf.reshape(x, tf.gather(tf.shape(x), order)),
        lambda x: tf.expand_dims(x, new_axis),
        lambda x: tf.squeeze(x, ones),
        lambda x: tf.reverse(x, [axis]),
        lambda x: tf.tile(x, repeats),
        lambda x: tf.pad(x, paddings),
        lambda x: tf.broadcast_to(x, tf.concat([[2], tf.shape(x)], 0)),
    ]
    return g.choose(functions), [x], False


def take_part(g):
    x = g.pick(ranks=range(1, 6))
    axis = some_axis(g, x)
    size = x.shape[axis]
    bounds = [None, None, 0, 1, -1, 2]
    key = tuple(
        g.choose([0, slice(None), slice(g.choose(bounds), None, g.choose([1, 2, -1]))])
        for _ in x.shape
    )
    indices = g.rng.integers(0, max(size, 1), g.choose([(), (3,), (2, 2)]))
    functions = [
        lambda x: x[key],
        lambda x: x[..., : tf.shape(x)[-1] // 2 + 1],
        lambda x: tf.slice(x, tf.shape(x) // 2, [-1] * len(key)),
        lambda x: tf.gather(x, indices, axis=axis),
        lambda x: tf.split(x, [size // 2, -1], axis)[1],
    ]
    functions += [lambda x: tf.unstack(x, size, axis)[-1]] if size else []
    return g.choose(functions), [x], False


def join(g):
    x = g.pick(ranks=range(1, 5))
    function, axis = g.choose([tf.concat, tf.stack]), some_axis(g, x)
    others = [g.partner(x, broadcasts=False) for _ in range(g.rng.integers(1, 3))]
    return lambda *parts: function(parts, axis), [x, *others], False


def from_shape(g):
    functions = [
        lambda x, _: x * tf.cast(tf.size(x), x.dtype),
        lambda x, y: tf.fill(tf.shape(x), y) + x,
        lambda x, y: tf.broadcast_to(y, tf.shape(x)) * x,
        lambda x, y: x + tf.cast(tf.range(tf.shape(x)[-1]), y.dtype),
        lambda x, _: tf.shape(x)[::-1] * 2,
    ]
    x = g.pick(NUMBERS, range(1, 6))
    return g.choose(functions), [x, g.leaf((), x.dtype)], True


def with_epilogue(g, product, operands, channels):
    """Follows a product with what models put there, so that passes have chains to absorb."""
    dtype, count = operands[0].dtype, len(operands)
    followers = [tf.add, tf.add, tf.multiply, tf.subtract, lambda y, v: v - y, tf.maximum]
    chain = [g.choose(followers) for _ in range(g.rng.integers(3))]
    vectors = [g.leaf(g.choose([(channels,), (channels,), ()]), dtype) for _ in chain]
    activation = g.choose(ACTIVATIONS) if dtype.is_floating and g.chance(0.5) else tf.identity

    def function(*tensors):
        result = product(*tensors[:count])
        for follower, vector in zip(chain, tensors[count:], strict=True):
            result = follower(result, vector)
        return activation(result)

    return function, operands + vectors, True


def product(g):
    x = g.pick(SUMMABLE, range(2, 5))
    flips_a, flips_b = g.chance(0.2), g.chance(0.3)
    depth = x.shape[-2 if flips_a else -1]
    width = g.choose([depth, depth, 1, 5, 16, 40, 70])
    batch = g.choose([(), (), x.shape[:-2]])
    weights = g.leaf(batch + ((width, depth) if flips_b else (depth, width)), x.dtype)
    equation = f"...{'ki' if flips_a else 'ik'},...{'jk' if flips_b else 'kj'}->...ij"
    function = g.choose(
        [lambda a, b: tf.matmul(a, b, flips_a, flips_b)] * 3
        + [lambda a, b: raw.Einsum(inputs=[a, b], equation=equation)]
    )
    return with_epilogue(g, function, [x, weights], width)


def picture(g):
    x = g.pick([tf.float32], [4])
    # TensorFlow's window ops treat empty inputs in ways of their own.
    return x if x.value.size else g.leaf((1, 9, 8, 3), tf.float32)


def convolution(g):
    x = picture(g)
    depth, stride = x.shape[3], g.choose([1, 1, 2])
    window = tuple(min(g.choose([1, 3, 3, 2, 5]), size) for size in x.shape[1:3])
    padding, border = g.choose(["SAME", "VALID"]), g.choose([0, 0, 0, 1])
    is_depthwise = g.chance(0.35)
    width = g.choose([1, 1, 2] if is_depthwise else [depth, depth, 1, 6, 16, 35])
    op = raw.DepthwiseConv2dNative if is_depthwise else raw.Conv2D

    def function(x, weights):
        x = tf.pad(x, [[0, 0], [border, 0], [border, border], [0, 0]]) if border else x
        return op(input=x, filter=weights, strides=[1, stride, stride, 1], padding=padding)

    weights = g.leaf((*window, depth, width), x.dtype)
    return with_epilogue(g, function, [x, weights], width * depth if is_depthwise else width)


def pool(g):
    x = picture(g)
    function = g.choose([tf.nn.avg_pool2d] + [tf.nn.max_pool2d] * bool(np.isfinite(x.value).all()))
    window, stride = g.choose([2, 3]), g.choose([1, 2])
    return lambda x: function(x, window, stride, "SAME"), [x], True


def batch_norm(g):
    def function(x, scale, offset, mean, root):
        statistics = {"mean": mean, "variance": tf.square(root) + 0.1, "is_training": False}
        return raw.FusedBatchNormV3(x=x, scale=scale, offset=offset, **statistics).y

    x = picture(g)
    return function, [x, *(g.leaf(x.shape[3:], x.dtype) for _ in range(4))], True


def as_tf1(function):
    """Builds Switch, Merge and frames in place of If and While."""

    def build(*tensors):
        tf.compat.v1.disable_control_flow_v2()
        try:
            return function(*tensors)
        finally:
            tf.compat.v1.enable_control_flow_v2()

    return build


def choose_by_index(g):
    def function(index, x, y):
        return tf.switch_case(index % 4, [lambda: x, lambda: y, lambda: tf.stack([x, y])])

    x = g.pick(ranks=range(5))
    return function, [g.leaf((), tf.int32), x, g.partner(x, broadcasts=False)], False


def scan(g):
    x, update = g.pick(SUMMABLE, range(1, 5)), g.choose(ARITHMETIC[:-2])

    def function(x):
        # The first row makes sure that there is one.
        rows = tf.concat([tf.ones(tf.concat([[1], tf.shape(x)[1:]], 0), x.dtype), x[:4]], 0)
        return tf.scan(update, rows)

    return as_tf1(function) if g.chance(0.5) else function, [x], True


def scatter(g):
    x = g.pick(SUMMABLE, range(1, 5))
    rows = g.rng.permutation(x.shape[0])[:3, None]
    function = g.choose([tf.tensor_scatter_nd_update, tf.tensor_scatter_nd_add])
    updates = g.leaf((len(rows), *x.shape[1:]), x.dtype)
    return lambda x, updates: function(x, rows, updates), [x, updates], True


def conditional(g):
    x = g.pick(SUMMABLE)
    first, second = g.choose(ARITHMETIC[:-1]), g.choose([*SIMPLE, lambda x: tf.stack([x, x])])

    def function(flag, x, y):
        return tf.cond(flag, lambda: first(x, y), lambda: second(x))

    operands = [g.leaf((), tf.bool), x, g.partner(x)]
    return as_tf1(function) if g.chance(0.5) else function, operands, True


def loop(g):
    x = g.pick(SUMMABLE, range(1, 5))
    update, most = g.choose(ARITHMETIC[:-2]), int(g.rng.integers(4))
    steps = [
        lambda _, x, y: update(x, y),
        lambda i, x, y: tf.cond(tf.equal(i, 1), lambda: -x, lambda: update(x, y)),
        lambda i, x, _: tf.concat([x, x[:1] * tf.cast(i, x.dtype)], 0),
    ]
    step, swaps = g.choose(steps), g.chance(0.3)

    def body(i, x, y):
        return (i + 1, y, update(x, y)) if swaps else (i + 1, step(i, x, y), y)

    def function(start, x, y):
        shapes = [tf.TensorShape(None)] * 3
        return tf.while_loop(lambda i, *_: i < most, body, [start % 2, x, y], shapes)[1]

    operands = [g.leaf((), tf.int32), x, g.partner(x)]
    return as_tf1(function) if g.chance(0.5) else function, operands, True


STEPS = [unary] * 5 + [binary] * 7 + [rearrange, product, convolution, reduce] * 3
STEPS += [cast, take_part, normalize] * 2 + [compare, logic, select, add_many, join, from_shape]
STEPS += [pool, batch_norm, conditional, loop, choose_by_index, scan, scatter]

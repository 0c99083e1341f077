"""Builds a random graph from a seed.

Each step also runs eagerly: on its operands' values, and on copies in which every float that was
rounded on the way is nudged. If the results part, the step is ill-conditioned (a comparison of
nearly equal numbers, say). Right implementations may differ there, so it is not taken.
"""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from random_steps import FLOATS, INTEGERS, STEPS

from harness.compare import RELATIVE_TOLERANCE, as_array, close_elements
from harness.trace import fetchable

DTYPES = [tf.float32] * 8 + [tf.int32] * 2 + FLOATS + INTEGERS + [tf.bool, tf.string]
SIZES = [1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 16, 17, 33]
SPECIAL_VALUES = [np.nan, np.inf, -np.inf, 0.0, 1.0, -1.0]
# These reach the code for several threads, tiles and blocks.
LARGE_SIZES = [1, 2, 3, 12, 20, 31, 64, 65, 130, 257]
NUDGED_COPIES = 3


@dataclass
class Node:
    """A tensor of the graph, with what it holds in the run."""

    tensor: tf.Tensor
    value: np.ndarray
    nudged: list

    @property
    def dtype(self):
        return self.tensor.dtype

    @property
    def shape(self):
        return self.value.shape

    @property
    def is_exact(self):
        return all(other.tobytes() == self.value.tobytes() for other in self.nudged)


class RandomGraph:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.graph = tf.Graph()
        self.feeds, self.nodes, self.initializers, self.recipe = {}, [], [], []
        self._unknown_share = self.choose([0, 0, 0.4, 1])
        self._special_share = self.choose([0, 0, 0.05])
        self._sizes, self._most_elements = self.choose([(SIZES, 20_000)] * 9 + [(LARGE_SIZES, 3e5)])
        self._used = {}  # Holding the nodes stops their ids from being given to others.
        self.nodes.append(self.leaf(self.shape(), self.choose(DTYPES), "fed"))
        for _ in range(self.rng.integers(6, 24)):
            self._take_step(self.choose(STEPS))
        fetched = [n for n in self.nodes if id(n) not in self._used or self.chance(0.1)]
        with self.graph.as_default():
            self.fetches = [fetchable(node.tensor).name for node in fetched]

    def choose(self, options):
        return options[self.rng.integers(len(options))]

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def shape(self, rank=None):
        rank = self.choose([0, 1, 2, 2, 3, 3, 4, 4, 5]) if rank is None else rank
        while True:
            shape = tuple(0 if self.chance(0.01) else self.choose(self._sizes) for _ in range(rank))
            if np.prod(shape) <= self._most_elements / 4:
                return shape

    def pick(self, dtypes=None, ranks=range(6)):
        """A tensor of the graph, most often a recent one, or else a new leaf."""
        dtypes = dtypes or DTYPES
        fitting = [n for n in self.nodes if n.dtype in dtypes and len(n.shape) in ranks]
        if fitting and self.chance(0.9):
            return fitting[-1] if self.chance(0.7) else self.choose(fitting)
        dtype = self.choose([dtype for dtype in DTYPES if dtype in dtypes])
        return self.leaf(self.shape(self.choose(ranks)), dtype)

    def partner(self, node, *, broadcasts=True):
        """A tensor of the same dtype whose shape equals the node's, or broadcasts with it."""
        fitting = [n for n in self.nodes if (n.dtype, n.shape) == (node.dtype, node.shape)]
        if fitting and self.chance(0.35):
            return self.choose(fitting)
        shape = node.shape
        if broadcasts:
            stretched = [self.choose([1, 3]) if size == 1 else size for size in shape]
            squashed = [1 if self.chance(0.5) else size for size in stretched]
            shape = self.choose([(), (), shape[-1:], shape[-1:], shape, tuple(squashed)])
        return self.leaf(shape, node.dtype)

    def leaf(self, shape, dtype, kind=None):
        value = self._sample(shape, dtype)
        kind = kind or self.choose(["fed", "fed", "constant", "constant", "constant", "variable"])
        with self.graph.as_default():
            if kind == "fed":
                declared = [None if self.chance(self._unknown_share) else size for size in shape]
                has_rank = not self.chance(self._unknown_share / 3)
                tensor = tf.compat.v1.placeholder(dtype, declared if has_rank else None)
                self.feeds[tensor.name] = value
            elif kind == "variable":
                variable = tf.Variable(value)
                self.initializers.append(variable.initializer.name)
                tensor = variable.read_value()
            else:
                tensor = tf.constant(value)
        self.recipe.append(f"{tensor.name} = {kind} {dtype.name}{list(shape)}")
        return Node(tensor, value, [value] * NUDGED_COPIES)

    def _sample(self, shape, dtype):
        if dtype == tf.string:
            # Long strings own memory, and short ones do not.
            return np.asarray(
                self.rng.choice(np.array([b"", b"a", b"long" * 9], object), shape), object
            )
        if self.chance(0.15):
            numbers = np.full(shape, self.choose([0, 1, 1, 2, -1, 0.5, 6]))
        elif dtype.is_floating:
            numbers = np.array(self.rng.standard_normal(shape))
            is_special = self.rng.random(shape) < self._special_share
            numbers = np.where(is_special, self.rng.choice(SPECIAL_VALUES, shape), numbers)
        else:
            limit = 1 if dtype == tf.bool else self.choose([3, 10, 2**31])
            numbers = self.rng.integers(-limit, limit, shape)
        numbers = numbers if dtype.is_floating else np.int64(numbers)
        return np.asarray(numbers).astype(dtype.as_numpy_dtype)

    def _nudge(self, value, directions):
        dtype = tf.as_dtype(value.dtype)
        if not dtype.is_floating:
            return value
        doubles = value.astype(np.float64)
        sizes = np.abs(doubles[np.isfinite(doubles) & (doubles != 0)])
        # A sum that cancels keeps the rounding errors of its terms.
        scale = np.abs(doubles) + (np.median(sizes) if sizes.size else 0)
        noise = directions * RELATIVE_TOLERANCE[dtype] / 4
        nudged = np.where(np.isfinite(doubles), doubles + noise * scale, doubles)
        # A zero stays one, but TensorFlow's own loops disagree on its sign after a maximum.
        return np.where(doubles == 0, np.copysign(0, noise), nudged).astype(value.dtype)

    @np.errstate(all="ignore")
    def _take_step(self, step):
        function, operands, rounds = step(self)

        def evaluate(arrays):
            return as_array(function(*map(tf.constant, arrays)))

        try:
            value = evaluate(node.value for node in operands)
            nudged = [evaluate(n.nudged[i] for n in operands) for i in range(NUDGED_COPIES)]
        except (tf.errors.OpError, TypeError):
            # TensorFlow lacks the op for this dtype, or refuses these values.
            return
        if value.size > self._most_elements or not all(is_stable(other, value) for other in nudged):
            return
        with self.graph.as_default():
            tensor = function(*(node.tensor for node in operands))
        if rounds:
            first, second = self.rng.choice([-1, 1], (2, *value.shape))
            nudged = list(map(self._nudge, nudged, [first, -first, second]))
        self.nodes.append(Node(tensor, value, nudged))
        self._used.update({id(node): node for node in operands})
        names = ", ".join(node.tensor.name for node in operands)
        self.recipe.append(f"{tensor.name} = {step.__name__}({names}) {list(value.shape)}")


def tolerance(dtype):
    """For the end of a chain of ops, where the usual tolerance is for one."""
    return 8 * RELATIVE_TOLERANCE.get(tf.as_dtype(dtype), 0)


def is_stable(nudged, value):
    if nudged.shape != value.shape:
        return False
    if not tf.as_dtype(value.dtype).is_floating:
        return np.array_equal(nudged, value)
    return close_elements(nudged, value, tolerance(value.dtype) / 2, None).all()

"""Isotonic regression."""

import numpy as np
import pytest
import tensorflow as tf


@pytest.mark.parametrize("shape", [(12,), (2, 3, 9), (0, 4)])
def test_pools_and_ties(tenon, rng, shape):
    values = (rng.integers(0, 4, shape) - np.arange(shape[-1]) // 2).astype(np.float32)
    tenon.check(lambda x: tf.raw_ops.IsotonicRegression(input=x), values)

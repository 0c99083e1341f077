"""Decides whether Tenon's tensor is TensorFlow's."""

import ml_dtypes
import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context

RELATIVE_TOLERANCE = {
    tf.bfloat16: 1.6e-2,
    tf.float16: 2e-3,
    tf.float32: 1e-5,
    tf.float64: 1e-12,
}


def as_array(value, dtype=None):
    """Converts as TensorFlow does: Python's floats become float32, and text becomes bytes."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind not in "OSU":
        return np.asarray(value, None if dtype is None else dtype.as_numpy_dtype)
    with context.eager_mode():
        tensor = tf.convert_to_tensor(value, dtype)
    return np.asarray(tensor.numpy(), tensor.dtype.as_numpy_dtype)


def as_doubles(array):
    """A complex number becomes its two parts, along a new last axis."""
    if np.iscomplexobj(array):
        array = np.stack([array.real, array.imag], axis=-1)
    return array.astype(np.float64)


@np.errstate(all="ignore")
def close_elements(got, want, rtol, atol):
    if rtol is None:
        rtol = RELATIVE_TOLERANCE[tf.as_dtype(want.dtype).real_dtype]
    smallest_normal = float(ml_dtypes.finfo(want.dtype).tiny)
    is_complex = np.iscomplexobj(want)
    got, want = as_doubles(got), as_doubles(want)
    finite = np.isfinite(want)
    size = np.where(finite, np.abs(want), 0)
    if is_complex:
        size = size.max(axis=-1, keepdims=True)
    if atol is None:
        # A sum that cancels keeps the rounding errors of its terms. The median stands for their
        # size; the maximum would let one huge element excuse every small one.
        atol = rtol * np.median(size[size > 0]) if size.any() else 0
        atol += smallest_normal if rtol > 0 else 0
    near = finite & (np.abs(got - want) <= rtol * size + atol)
    same = near | (got == want) | (np.isnan(got) & np.isnan(want))
    return same.all(axis=-1) if is_complex else same


def assert_same(got, want, rtol=None, atol=None, label="the result"):
    """Requires |got - want| <= rtol * |want| + atol of finite numbers, and equality of the rest."""
    __tracebackhide__ = True
    got, want = as_array(got), as_array(want)
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        raise AssertionError(f"{label} is {got.dtype}{got.shape}, not {want.dtype}{want.shape}")
    is_inexact = tf.as_dtype(want.dtype).real_dtype in RELATIVE_TOLERANCE
    same = close_elements(got, want, rtol, atol) if is_inexact else got == want
    wrong = [tuple(index) for index in np.argwhere(np.logical_not(same))[:8].tolist()]
    if wrong:
        lines = [f"{label} differs in {want.size - np.sum(same)} of {want.size} elements"]
        lines += [f"  {list(index)} is {got[index]!r}, not {want[index]!r}" for index in wrong]
        raise AssertionError("\n".join(lines))

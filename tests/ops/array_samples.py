"""Arrays for the tests of ops that move data."""

import numpy as np

# One of each element size, and the strings, which own memory.
MOVED_DTYPES = ["uint8", "float16", "float32", "int64", "complex128", "string"]


def numbered(shape, dtype="float32"):
    """An array whose elements tell their places apart. Strings are both short and long."""
    numbers = np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape)
    if dtype == "string":
        texts = [b"%d." % number * (1 + 20 * (number % 2)) for number in numbers.flat]
        return np.array(texts, dtype=object).reshape(shape)
    return (numbers % 2039).astype(dtype)


def int32(*values):
    return np.array(values, np.int32)

"""Arrays, graphs and refusals that the tests of the formats share."""

import contextlib

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format

from harness.driver import RefusalError

NUMBER_DTYPES = [
    *(tf.bool, tf.int8, tf.int16, tf.int32, tf.int64, tf.uint8, tf.uint16, tf.uint32, tf.uint64),
    *(tf.float16, tf.bfloat16, tf.float32, tf.float64, tf.complex64, tf.complex128),
]


def sample(rng, dtype, shape):
    """Seeded elements of any dtype, which for integers span the whole range."""
    if dtype == tf.string:
        items = [rng.bytes(rng.integers(200)) for _ in range(np.prod(shape, dtype=int))]
        return np.array(items, dtype=object).reshape(shape)
    if dtype.is_integer:
        return rng.integers(dtype.min, dtype.max, shape, dtype.as_numpy_dtype, endpoint=True)
    numbers = np.asarray(rng.normal(size=shape))
    if dtype.is_complex:
        numbers = numbers + 1j * rng.normal(size=shape)
    return np.asarray(numbers > 0 if dtype.is_bool else numbers).astype(dtype.as_numpy_dtype)


def parse_graph(text):
    return text_format.Parse(text, tf.compat.v1.GraphDef())


def node(name, op, *inputs, **attributes):
    """A node in the text format. Each attribute is the text of an AttrValue."""
    fields = [f"name: '{name}'", f"op: '{op}'", *(f"input: '{source}'" for source in inputs)]
    fields += [f"attr {{ key: '{key}' value {{ {value} }} }}" for key, value in attributes.items()]
    return f"node {{ {' '.join(fields)} }}\n"


@contextlib.contextmanager
def refused(code, *words):
    """Requires a refusal with this status code, whose message has all the words."""
    with pytest.raises(RefusalError) as caught:
        yield
    assert caught.value.code == code, caught.value
    for word in words:
        assert str(word) in caught.value.message


def flip_byte(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x40
    path.write_bytes(data)

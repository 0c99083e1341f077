"""What the tests of the fallback share."""

import contextlib
from pathlib import Path

import tensorflow as tf

from harness import Tenon
from harness.driver import Driver

WHEEL_LIBRARY = Path(tf.__file__).with_name("libtensorflow_cc.so.2").resolve()
FALLBACK_ON = {"TENON_FALLBACK": str(WHEEL_LIBRARY)}


@contextlib.contextmanager
def tenon_with(**variables):
    """Like the `tenon` fixture, in a process with the fallback on and these further variables."""
    driver = Driver(**FALLBACK_ON | variables)
    tenon = Tenon(driver)
    try:
        yield tenon
        tenon.close()
    finally:
        driver.stop()


def sum_of_dataset(x):
    """Needs ops that Tenon will never have."""
    total = tf.zeros([], x.dtype)
    return tf.data.Dataset.from_tensor_slices(x).reduce(total, lambda a, b: a + b)


def save_model(path, function, *specs, **members):
    module = tf.Module()
    for name, member in members.items():
        setattr(module, name, member)
    module.serve = tf.function(function, input_signature=specs, autograph=False)
    tf.saved_model.save(module, str(path), signatures=module.serve)
    return path

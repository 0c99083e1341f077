"""Writes a TensorFlow model as a case: a SavedModel, its inputs, and TensorFlow's outputs.

A case folder holds
  model/          the SavedModel, with one signature, serving_default
  in/KEY.npy      one array for each input of the signature
  out/KEY.npy     what TensorFlow returns on the first call after loading
  tensors.txt     the same tensors for the driver: "in|out NAME DTYPE RANK DIM... FILE" a line
  second/         other inputs, and what the second call after loading returns for them
  stateful        an empty file, present where the outputs depend on earlier calls
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef, TensorInfo

Array = NDArray[Any]
Arrays = dict[str, Array]

# Keeps batch normalisation from blowing up the rounding errors of a nearly constant channel.
VARIANCE_FLOOR = 0.05


@dataclass
class Case:
    save: Callable[[str], object]
    inputs: Arrays


def restore_gain(kernel: keras.Variable, *, is_depthwise: bool) -> None:
    """Scales a convolution's kernel so that, with a ReLU after it, a signal keeps its size."""
    term_count = np.prod(kernel.shape[: 2 if is_depthwise else 3])
    kernel.assign(kernel * float(np.sqrt(2 / term_count) / np.std(kernel.numpy())))


def settle(model: keras.Model, inputs: Array | tf.Tensor) -> None:
    """Gives a freshly initialised model the statistics of a trained one.

    Default initialisers leave biases at zero and let activations die out, which hides wrong
    results and makes arithmetic unrealistically cheap.
    """
    rng = np.random.default_rng(1)
    layers = model._flatten_layers()
    for layer in layers:
        for weight in layer._trainable_variables:
            if weight.name in ("bias", "beta"):
                weight.assign(rng.normal(0, 0.1, weight.shape))
            elif len(weight.shape) == 1:  # The scale of a normalisation or of a residual branch.
                weight.assign(rng.uniform(0.5, 1.0, weight.shape))
        if isinstance(layer, keras.layers.Conv2D | keras.layers.DepthwiseConv2D):
            restore_gain(layer.kernel, is_depthwise=isinstance(layer, keras.layers.DepthwiseConv2D))
        elif isinstance(layer, keras.layers.SeparableConv2D):
            restore_gain(layer.depthwise_kernel, is_depthwise=True)
            restore_gain(layer.pointwise_kernel, is_depthwise=False)
    norms = [layer for layer in layers if isinstance(layer, keras.layers.BatchNormalization)]
    for norm in norms:
        norm.momentum = 0.0
        norm.epsilon += VARIANCE_FLOOR  # So that later layers measure what inference gives them.
    if norms:
        model(inputs, training=True)
    for norm in norms:
        norm.epsilon -= VARIANCE_FLOOR
        norm.moving_variance.assign(norm.moving_variance + VARIANCE_FLOOR)


def specifications(inputs: Arrays) -> list[tf.TensorSpec]:
    """The inputs' types, with the first dimension of each left open."""
    return [
        tf.TensorSpec((None, *array.shape[1:]) if array.ndim else (), tf.as_dtype(array.dtype), key)
        for key, array in inputs.items()
    ]


def from_keras(model: keras.Model, **inputs: Array) -> Case:
    """Wraps a Keras model of one input as `model.export()` does, with one output named y."""
    (example,) = inputs.values()
    settle(model, tf.constant(example))
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint(
        "serving_default", lambda x: {"y": model(x, training=False)}, specifications(inputs)
    )
    return Case(archive.write_out, inputs)


def from_function(module: tf.Module, function: Callable[..., Any], **inputs: Array) -> Case:
    """Wraps a plain function whose state hangs on `module`."""
    module.serve = tf.function(function, input_signature=specifications(inputs))
    return Case(lambda path: tf.saved_model.save(module, path, signatures=module.serve), inputs)


def write_tensor(folder: Path, side: str, key: str, port: TensorInfo, array: Array) -> str:
    """Returns the tensor's line in tensors.txt."""
    (folder / side).mkdir(parents=True, exist_ok=True)
    if port.dtype == tf.string.as_datatype_enum:
        raw = b"".join(struct.pack("<Q", len(item)) + item for item in array.ravel().tolist())
        array = array.astype("S")
    else:
        raw = array.tobytes()
    np.save(folder / side / f"{key}.npy", array)
    (folder / side / f"{key}.bin").write_bytes(raw)
    fields = [side, port.name, port.dtype, array.ndim, *array.shape, f"{side}/{key}.bin"]
    return " ".join(map(str, fields)) + "\n"


def write_call(folder: Path, signature: SignatureDef, inputs: Arrays, outputs: Arrays) -> None:
    sides = [("in", signature.inputs, inputs), ("out", signature.outputs, outputs)]
    lines = [
        write_tensor(folder, side, key, ports[key], array)
        for side, ports, arrays in sides
        for key, array in arrays.items()
    ]
    (folder / "tensors.txt").write_text("".join(lines))


def write_case(folder: Path, case: Case) -> None:
    """Writes tensors.txt last, so a folder that has it is complete."""
    case.save(str(folder / "model"))
    saved = saved_model_pb2.SavedModel.FromString((folder / "model/saved_model.pb").read_bytes())
    signature = saved.meta_graphs[0].signature_def["serving_default"]
    loaded = tf.saved_model.load(str(folder / "model"))

    def call(inputs: Arrays) -> Arrays:
        tensors = {key: tf.constant(array) for key, array in inputs.items()}
        outputs = loaded.signatures["serving_default"](**tensors)
        return {key: np.asarray(tensor.numpy()) for key, tensor in outputs.items()}

    other_inputs = {key: np.roll(array, 1) for key, array in case.inputs.items()}
    first, second, third = call(case.inputs), call(other_inputs), call(case.inputs)
    if not all(np.array_equal(first[key], third[key]) for key in first):
        (folder / "stateful").touch()
    write_call(folder / "second", signature, other_inputs, second)
    write_call(folder, signature, case.inputs, first)

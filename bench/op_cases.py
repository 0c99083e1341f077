"""Writes a small and a large case (see cases.py) for each of the most used ops, alone in a graph.

A case is named OP.small or OP.large, with a hyphen and a word after OP if an op has several.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from cases import Array, write_call

WIDTHS = {"small": 32, "large": 512}

# By case name. Arrays are fed through placeholders, and all else is a constant or an attribute.
Calls = dict[str, dict[str, Any]]


class Samples:
    """Seeded inputs, most of them with `rows` times `width` elements."""

    def __init__(self, width: int) -> None:
        self.rng = np.random.default_rng(1)
        self.width = width
        self.rows = width // 2
        self.count = self.rows * width
        self.x = self.reals(self.rows, width)
        self.y = self.reals(self.rows, width)
        self.positive = np.abs(self.x) + 0.5
        self.mask = self.x > 0
        self.row = self.reals(width)
        self.image = self.reals(1, width // 8, width // 8, 32)
        self.ids = self.integers(self.count // 16, self.count)

    def reals(self, *shape: int) -> Array:
        return self.rng.standard_normal(shape, np.float32)

    def integers(self, limit: int, *shape: int) -> Array:
        return self.rng.integers(0, limit, shape, np.int32)

    def texts(self, word_count: int, count: int) -> Array:
        numbers = self.integers(5000, count, word_count)
        return np.array([b" ".join(b"word%d" % number for number in row) for row in numbers], "O")

    def examples(self) -> Array:
        messages = [tf.train.Example() for _ in range(self.width // 4)]
        for message in messages:
            features = message.features.feature
            features["dense"].float_list.value.extend(self.reals(16))
            features["ids"].int64_list.value.extend(self.integers(10000, 8))
            features["words"].bytes_list.value.extend(self.texts(1, 4))
        return np.array([message.SerializeToString() for message in messages], "O")


def elementwise_calls(s: Samples) -> Calls:
    pair = {"x": s.x, "y": s.y}
    integers = {"x": s.ids, "y": s.ids[::-1] + 1}
    masks = {"x": s.mask, "y": s.y > 0}
    spectrum = s.x + 1j * s.y
    return {
        "Abs": {"x": s.x},
        "AddN": {"inputs": [s.x, s.y, s.positive]},
        "AddV2": pair,
        "Angle": {"input": spectrum},
        "BiasAdd": {"value": s.x, "bias": s.row},
        "BitwiseOr": integers,
        "Cast": {"x": s.ids, "DstT": tf.float32},
        "ComplexAbs": {"x": spectrum},
        "DivNoNan": pair,
        "Equal": pair,
        "Exp": {"x": s.x},
        "Floor": {"x": s.x},
        "FloorDiv": integers,
        "FloorMod": integers,
        "Greater": pair,
        "GreaterEqual": pair,
        "IsFinite": {"x": s.x},
        "Less": pair,
        "LessEqual": pair,
        "Log": {"x": s.positive},
        "Log1p": {"x": s.positive},
        "LogicalAnd": masks,
        "LogicalNot": {"x": s.mask},
        "LogicalOr": masks,
        "Maximum": pair,
        "Minimum": pair,
        "Mul": pair,
        "Neg": {"x": s.x},
        "NotEqual": pair,
        "Pow": {"x": s.positive, "y": s.y},
        "RealDiv": pair,
        "Relu": {"features": s.x},
        "Rsqrt": {"x": s.positive},
        "Select": {"condition": s.mask, **pair},
        "Sigmoid": {"x": s.x},
        "Softplus": {"features": s.x},
        "Sqrt": {"x": s.positive},
        "Square": {"x": s.x},
        "SquaredDifference": pair,
        "Sub": pair,
        "Tanh": {"x": s.x},
    }


def array_calls(s: Samples) -> Calls:
    margins = [[1, 1], [2, 2]]
    blocks = {"block_shape": [2, 2]}
    places = s.integers(s.rows, s.count // 8, 2)
    return {
        "BatchToSpaceND": {"input": np.vstack([s.image] * 4), **blocks, "crops": [[0, 0]] * 2},
        "BroadcastTo": {"input": s.row, "shape": s.x.shape},
        "ConcatV2": {"values": [s.x, s.y], "axis": 1},
        "DepthToSpace": {"input": s.image, "block_size": 2},
        "Fill": {"dims": np.array(s.x.shape), "value": 1.0},
        "GatherNd": {"params": s.x, "indices": places},
        "GatherV2": {"params": s.x, "indices": s.integers(s.rows, s.rows), "axis": 0},
        "MatrixDiag": {"diagonal": s.row},
        "MirrorPad": {"input": s.x, "paddings": margins, "mode": "REFLECT"},
        "Pack": {"values": [s.x, s.y], "axis": 2},
        "Pad": {"input": s.x, "paddings": margins},
        "Range": {"start": 0, "limit": np.array(s.count, np.int32), "delta": 1},
        "ReverseV2": {"tensor": s.x, "axis": [1]},
        "Roll": {"input": s.x, "shift": 3, "axis": 1},
        "ScatterNd": {"indices": places, "updates": s.reals(len(places)), "shape": s.x.shape},
        "Slice": {"input": s.x, "begin": [1, 1], "size": [-1, s.rows]},
        "SpaceToBatchND": {"input": s.image, **blocks, "paddings": [[1, 1]] * 2},
        "Split": {"axis": 1, "value": s.x, "num_split": 4},
        "StridedSlice": {"input": s.x, "begin": [0, 0], "end": s.x.shape, "strides": [1, 2]},
        "Tile": {"input": s.x, "multiples": [1, 2]},
        "Transpose": {"x": s.x, "perm": [1, 0]},
        "Unpack": {"value": s.x.reshape(-1, 4), "num": 4, "axis": 1},
        "Where": {"condition": s.mask},
        "ZerosLike": {"x": s.x},
    }


def reduction_calls(s: Samples) -> Calls:
    segments = s.integers(s.rows // 4, s.rows)
    bags = {"data": s.x, "indices": s.integers(s.rows, s.rows), "segment_ids": np.sort(segments)}
    return {
        "All": {"input": s.x > -4, "axis": 1},
        "Any": {"input": s.x > 4, "axis": 1},
        "ArgMax": {"input": s.x, "dimension": 1},
        "Bincount": {"arr": s.ids, "size": s.count // 16, "weights": s.reals(0)},
        "Bincount-weighted": {"arr": s.ids, "size": s.count // 16, "weights": s.x.ravel()},
        "Cumsum": {"x": s.x, "axis": 1},
        "LogSoftmax": {"logits": s.x},
        "LowerBound": {"sorted_inputs": np.sort(s.x), "values": s.y},
        "Max": {"input": s.x, "axis": 1},
        "Mean": {"input": s.image, "axis": [1, 2]},
        "Min": {"input": s.x, "axis": 0},
        "Prod": {"input": 1 + s.x / 100, "axis": 1},
        "Softmax": {"logits": s.x},
        "SparseSegmentMean": bags,
        "SparseSegmentSum": bags,
        "Sum": {"input": s.x, "axis": 1},
        "TopKV2": {"input": s.x, "k": 5},
        "TopKV2-all": {"input": s.x, "k": s.width},
        "Unique": {"x": s.ids},
        "UnsortedSegmentSum": {"data": s.x, "segment_ids": segments, "num_segments": s.rows},
    }


def layer_calls(s: Samples) -> Calls:
    window = {"strides": [1] * 4, "padding": "SAME"}
    pool = {"ksize": [1, 3, 3, 1], "strides": [1, 2, 2, 1], "padding": "SAME"}
    weights = {"filter": s.reals(3, 3, 32, 32), **window}
    moments = dict.fromkeys(["scale", "offset", "mean", "variance"], s.positive[0, :32])
    heads = s.x.reshape(8, -1, 16)[:, : s.rows]
    photo = s.reals(1, s.width * 15 // 16, s.width * 5 // 4, 3)
    return {
        "AdjustContrastv2": {"images": photo, "contrast_factor": 1.5},
        "AvgPool": {"value": s.image, **pool},
        "BatchMatMulV2": {"x": heads, "y": heads, "adj_y": True},
        "Conv2D": {"input": s.image, **weights},
        "Conv2DBackpropInput": {"input_sizes": s.image.shape, "out_backprop": s.image, **weights},
        "DepthwiseConv2dNative": {"input": s.image, "filter": s.reals(3, 3, 32, 1), **window},
        "Einsum": {"inputs": [s.x, s.y], "equation": "ab,cb->ac"},
        "Einsum-elementwise": {"inputs": [s.x, s.y], "equation": "ab,ab->ab"},
        "FusedBatchNormV3": {"x": s.image, **moments, "is_training": False},
        "MatMul": {"a": s.x, "b": s.y.T},
        "MatMul-int32": {"a": s.ids.reshape(s.rows, -1), "b": s.integers(9, s.width, s.rows)},
        "MaxPool": {"input": s.image, **pool},
        "ResizeBilinear": {"images": photo, "size": [s.width * 7 // 16] * 2},
    }


def signal_calls(s: Samples) -> Calls:
    sound = s.x.reshape(-1, 1) / 5
    spectrum = np.fft.rfft(s.x).astype(np.complex64)
    wav = np.array(tf.audio.encode_wav(sound, 16000).numpy(), "O")
    return {
        "AudioSpectrogram": {"input": sound, "window_size": 480, "stride": 160},
        "DecodeWav": {"contents": wav},
        "IRFFT": {"input": spectrum, "fft_length": [s.width]},
        "Mfcc": {"spectrogram": np.abs(s.reals(1, s.rows, 257)), "sample_rate": 16000},
        "RFFT": {"input": s.x, "fft_length": [s.width]},
    }


def sparse_calls(s: Samples) -> Calls:
    shape = np.array([s.count // 4, 4])
    indices = np.argwhere(s.x.reshape(shape) > 1)
    values = s.reals(len(indices))
    splits = np.searchsorted(indices[:, 0], np.arange(0, shape[0] + 1, 4))
    sparse = {"indices": indices, "values": values, "dense_shape": shape}
    dense = {"sparse_indices": indices, "sparse_values": values, "output_shape": shape}
    return {
        "RaggedTensorToSparse": {"rt_nested_splits": [splits], "rt_dense_values": values},
        "SparseFillEmptyRows": {**sparse, "default_value": 0.0},
        "SparseReshape": {"input_indices": indices, "input_shape": shape, "new_shape": s.x.shape},
        "SparseToDense": {**dense, "default_value": 0.0},
    }


def text_calls(s: Samples) -> Calls:
    words = s.texts(1, 8 * s.width)
    sentences = {"data": words, "data_splits": np.arange(0, len(words) + 1, 16)}
    unpadded = {"left_pad": "", "right_pad": "", "pad_width": 0, "preserve_short_sequences": False}
    features = {
        **{"names": s.texts(1, 0), "sparse_keys": ["ids", "words"], "dense_keys": ["dense"]},
        **{"num_sparse": 2, "sparse_types": [tf.int64, tf.string], "dense_shapes": [[16]]},
        **{"ragged_keys": s.texts(1, 0), "ragged_value_types": [], "ragged_split_types": []},
        "dense_defaults": [s.reals(0)],
    }
    return {
        "ParseExampleV2": {"serialized": s.examples(), **features},
        "ReduceJoin": {"inputs": words.reshape(-1, 16), "reduction_indices": 1},
        "StringNGrams": {**sentences, "separator": " ", "ngram_widths": [2], **unpadded},
        "StringSplit": {"input": s.texts(16, s.rows), "delimiter": " "},
        "StringToHashBucketFast": {"input": words, "num_buckets": 1000},
    }


FAMILIES = [
    elementwise_calls,
    array_calls,
    reduction_calls,
    layer_calls,
    signal_calls,
    sparse_calls,
    text_calls,
]
# The other results of these ops mean nothing outside training.
FIRST_RESULT_ONLY = {"FusedBatchNormV3"}


def write_op_case(folder: Path, op: str, arguments: dict[str, Any]) -> None:
    feeds: dict[tf.Tensor, Array] = {}

    def feed(value: object) -> object:
        if not isinstance(value, np.ndarray):
            return value
        placeholder = tf.compat.v1.placeholder(value.dtype, [None, *value.shape[1:]][: value.ndim])
        feeds[placeholder] = value
        return placeholder

    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        results = getattr(tf.raw_ops, op)(**tf.nest.map_structure(feed, arguments))
        fetches = tf.nest.flatten(results)[: 1 if op in FIRST_RESULT_ONLY else None]
        inputs = {port.op.name: port for port in feeds}
        outputs = {f"result_{index}": port for index, port in enumerate(fetches)}
        signature = tf.compat.v1.saved_model.predict_signature_def(inputs, outputs)
        expected = session.run(outputs, feeds)
    saved = saved_model_pb2.SavedModel(saved_model_schema_version=1)
    saved.meta_graphs.add(
        meta_info_def={"tags": ["serve"]},
        graph_def=graph.as_graph_def(),
        signature_def={"serving_default": signature},
    )
    (folder / "model").mkdir(parents=True, exist_ok=True)
    (folder / "model/saved_model.pb").write_bytes(saved.SerializeToString())
    write_call(folder, signature, {key: feeds[port] for key, port in inputs.items()}, expected)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="cases that are here already are kept")
    cases = parser.parse_args().cases
    for size, width in WIDTHS.items():
        for family in FAMILIES:
            for name, arguments in family(Samples(width)).items():
                folder = cases / f"{name}.{size}"
                if not (folder / "tensors.txt").exists():
                    write_op_case(folder, name.partition("-")[0], arguments)


if __name__ == "__main__":
    main()

"""Constants in each of the forms that a TensorProto has."""

import struct

import pytest
import tensorflow as tf
from format_samples import NUMBER_DTYPES, parse_graph, refused, sample
from tensorflow.core.framework import tensor_pb2

FIELDS = {
    tf.bool: "bool_val",
    tf.int64: "int64_val",
    tf.uint32: "uint32_val",
    tf.uint64: "uint64_val",
    tf.float32: "float_val",
    tf.float64: "double_val",
    tf.string: "string_val",
}


def empty_proto(dtype, shape):
    return tensor_pb2.TensorProto(
        dtype=dtype.as_datatype_enum, tensor_shape=tf.TensorShape(shape).as_proto()
    )


def with_values(dtype, shape, values):
    proto = empty_proto(dtype, shape)
    if dtype.is_complex:
        field = proto.scomplex_val if dtype == tf.complex64 else proto.dcomplex_val
        field.extend(values.view(dtype.real_dtype.as_numpy_dtype).tolist())
    elif dtype in (tf.float16, tf.bfloat16):
        proto.half_val.extend(values.view("uint16").tolist())
    else:
        getattr(proto, FIELDS.get(dtype, "int_val")).extend(values.tolist())
    return proto


def graph_of(protos):
    graph = parse_graph("")
    for index, proto in enumerate(protos):
        constant = graph.node.add(name=f"c{index}", op="Const")
        constant.attr["dtype"].type = proto.dtype
        constant.attr["value"].tensor.CopyFrom(proto)
    return graph


def check(tenon, protos):
    graph = graph_of(protos)
    return tenon.session(graph).run([node.name for node in graph.node], rtol=0)


@pytest.mark.parametrize("dtype", [*NUMBER_DTYPES, tf.string], ids=lambda dtype: dtype.name)
def test_values_are_repeated_or_cut_to_fit_the_shape(tenon, rng, dtype):
    protos = [with_values(dtype, [2, 5], sample(rng, dtype, [count])) for count in (0, 1, 3, 10)]
    protos += [with_values(dtype, shape, sample(rng, dtype, [1])) for shape in ([], [0, 3])]
    check(tenon, [*protos, tf.make_tensor_proto(sample(rng, dtype, [3, 4]))])


def test_strings_may_be_packed_into_the_content(tenon):
    proto = empty_proto(tf.string, [3])
    proto.tensor_content = b"\x02\x00\x81\x01ab" + b"c" * 129
    assert check(tenon, [proto])[0].tolist() == [b"ab", b"", b"c" * 129]


def test_values_need_not_be_packed(tenon, tmp_path):
    packed = b"\x2a\x08" + struct.pack("<2f", 1.5, 2.5)
    unpacked = b"\x2d" + struct.pack("<f", 1.5) + b"\x2d" + struct.pack("<f", 2.5)
    proto = empty_proto(tf.float32, [3])
    proto.float_val.extend([1.5, 2.5])
    graph = graph_of([proto])
    graph.MergeFrom(parse_graph("node { name: 'y' op: 'Identity' input: 'c0' }"))
    graph.node[1].attr["T"].type = proto.dtype
    assert packed in graph.SerializeToString()
    (tmp_path / "frozen.pb").write_bytes(graph.SerializeToString().replace(packed, unpacked))
    assert "1.5, 2.5, 2.5" in tenon.command("run", tmp_path / "frozen.pb").stdout


@pytest.mark.parametrize(
    ("dtype", "shape", "content"),
    [(tf.float32, [2], b"seven b"), (tf.string, [2], b"\x01\x05ab"), (tf.int8, [None], b"a")],
)
def test_content_that_does_not_fit_is_refused(tenon, dtype, shape, content):
    proto = empty_proto(dtype, shape)
    proto.tensor_content = content
    with refused(tf.errors.INVALID_ARGUMENT, "node 'c0'"):
        tenon.session(graph_of([proto]), compare=False).run("c0")

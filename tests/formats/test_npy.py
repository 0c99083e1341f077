""".npy files, on their way through `tenon run` and a graph that changes nothing."""

import numpy as np
import pytest
import tensorflow as tf
from format_samples import NUMBER_DTYPES, sample


def pass_through(tenon, folder, dtypes):
    """Runs the command on the files NAME.npy, and leaves its results in out/NAME_out.npy."""
    with tf.Graph().as_default() as graph:
        for name, dtype in dtypes.items():
            tf.identity(tf.compat.v1.placeholder(dtype, name=name), name=f"{name}_out")
    (folder / "frozen.pb").write_bytes(graph.as_graph_def().SerializeToString())
    inputs = [word for name in dtypes for word in ("--input", f"{name}={name}.npy")]
    return tenon.command("run", "frozen.pb", *inputs, "--output-dir", "out", cwd=folder)


@pytest.mark.parametrize(
    ("version", "byte_order", "axis_order", "shape"),
    [
        ((1, 0), "<", "C", (2, 3)),
        ((2, 0), ">", "C", (5,)),
        ((3, 0), ">", "F", (2, 3, 4)),
        ((1, 0), "<", "C", ()),
        ((1, 0), "<", "F", (3, 0)),
    ],
)
def test_round_trip(tenon, rng, tmp_path, version, byte_order, axis_order, shape):
    dtypes = {dtype.name: dtype for dtype in NUMBER_DTYPES if dtype != tf.bfloat16}
    arrays = {name: sample(rng, dtype, shape) for name, dtype in dtypes.items()}
    arrays["text"] = np.asarray(rng.choice(["", "a\0b", "größe", "日本語🙂"], shape))
    arrays["bytes"] = np.asarray(rng.choice([b"", b"a\0b", b"\xff" * 40], shape))
    for name, array in arrays.items():
        stored = array.astype(array.dtype.newbyteorder(byte_order), order=axis_order)
        with (tmp_path / f"{name}.npy").open("wb") as file:
            np.lib.format.write_array(file, stored, version)
    done = pass_through(tenon, tmp_path, dtypes | {"text": tf.string, "bytes": tf.string})
    assert done.returncode == 0, done.stderr
    for name, array in arrays.items():
        result = np.load(tmp_path / f"out/{name}_out.npy")
        assert result.shape == shape
        if name == "text":
            assert [item.decode() for item in result.flat] == list(array.flat)
        else:
            np.testing.assert_array_equal(result, array, strict=name != "bytes")


@pytest.mark.parametrize(
    ("array", "damage", "words"),
    [
        (np.array([{}]), None, "pickled Python objects"),
        (np.zeros(2, "i4,f4"), None, "records"),
        (np.zeros(2, "datetime64[s]"), None, "no dtype like"),
        (np.array(["\ud800"]), None, "not valid Unicode"),
        (np.zeros(9), lambda data: data[:-1], "truncated"),
        (np.zeros(9), lambda data: data[:20], "truncated"),
        (np.zeros(9), lambda data: data.replace(b"(9,), }     ", b"(999999999,)"), "truncated"),
        (np.zeros(9), lambda data: data.replace(b"(9,)", b"(-9)"), "dimension '-9'"),
        (np.zeros(9), lambda data: data.replace(b"NUMPY\1", b"NUMPY\4"), "version 4"),
        (np.zeros(9), lambda data: b"1,2,3\n", "not a .npy file"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(tenon, tmp_path, array, damage, words):
    path = tmp_path / "x.npy"
    np.save(path, array)
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    message = pass_through(tenon, tmp_path, {"x": tf.float64}).stderr
    assert "x.npy" in message
    assert words in message

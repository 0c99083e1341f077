"""What the tests of MLIR text share."""

import numpy as np
import tensorflow as tf

from harness.compare import assert_same

mlir = tf.mlir.experimental


def opt(tenon, text, *options):
    done = tenon.command("opt", *options, input=text)
    assert done.returncode == 0, done.stderr
    return done.stdout


def normalised(text):
    """The text as TensorFlow prints it. Raises if TensorFlow does not accept it."""
    return mlir.run_pass_pipeline(text, "")


def tensorflow_accepts(text):
    try:
        normalised(text)
    except tf.errors.OpError:
        return False
    return True


def check_printed(tenon, printed):
    """Requires that TensorFlow accepts what Tenon printed, and that it is a fixed point."""
    normalised(printed)
    assert opt(tenon, printed) == printed


def check_round_trip(tenon, text):
    """Requires also that TensorFlow sees no change."""
    printed = opt(tenon, text)
    assert opt(tenon, printed) == printed
    assert normalised(printed) == normalised(text)
    return printed


def run(tenon, path, inputs, *options):
    """Runs a model with the command, and returns its outputs by key."""
    folder = path.with_name(path.name + ".tensors")
    folder.mkdir(exist_ok=True)
    for index, (key, value) in enumerate(inputs.items()):
        np.save(folder / f"{index}.npy", value)
        options = (*options, "--input", f"{key}={folder / f'{index}.npy'}")
    done = tenon.command("run", path, "--output-dir", folder / "out", *options)
    assert done.returncode == 0, done.stderr
    return {file.stem: np.load(file) for file in (folder / "out").iterdir()}


def run_text(tenon, tmp_path, text, inputs, *options):
    path = tmp_path / "module.mlir"
    path.write_text(text)
    return run(tenon, path, inputs, *options)


def run_graph_in_tensorflow(path, inputs, keys):
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(path.read_bytes()), name="")
        if "init" in (op.name for op in graph.get_operations()):
            session.run("init")
        feeds = {f"{key}:0": value for key, value in inputs.items()}
        return session.run({key: f"{key}:0" for key in keys}, feeds)


def assert_outputs(got, want, rtol=1e-4):
    assert got.keys() == want.keys()
    for key, value in want.items():
        assert_same(np.asarray(got[key]), np.asarray(value), rtol=rtol, label=key)

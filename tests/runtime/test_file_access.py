"""A model touches only its own files, the paths that it is fed, and folders that are opened."""

import json

import pytest
import tensorflow as tf

CLOSED = {"TENON_FILE_ACCESS": ""}


def export(folder, function, module=None):
    signature = tf.function(function, input_signature=[tf.TensorSpec([], tf.string, "path")])
    tf.saved_model.save(module or tf.Module(), str(folder / "model"), signatures=signature)
    return folder / "model"


def run(tenon, model, path, env=CLOSED):
    return tenon.command("run", model, "--input", f"path={json.dumps(str(path))}", env=env)


def assert_denied(done):
    assert done.returncode == 1
    assert "TENON_FILE_ACCESS" in done.stderr


@pytest.fixture
def note(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/note").write_text("private words")
    return tmp_path / "notes/note"


def test_a_file_is_read_only_if_fed_or_opened(tenon, tmp_path, note):
    model = export(tmp_path, lambda _path: tf.io.read_file(str(note)))
    assert "private words" in run(tenon, model, note).stdout
    for fed in ("", "/", note.parent, f"{note}s"):
        assert_denied(run(tenon, model, fed))
    for opened in ("*", str(note.parent), f"/elsewhere:{tmp_path}/"):
        assert "private words" in run(tenon, model, "", {"TENON_FILE_ACCESS": opened}).stdout
    assert_denied(run(tenon, model, "", {"TENON_FILE_ACCESS": str(tmp_path / "not")}))


def test_a_path_cannot_climb_out_of_an_open_folder(tenon, tmp_path, note):
    model = export(tmp_path, lambda path: tf.io.read_file(path + "/../notes/note"))
    assert_denied(run(tenon, model, model, {"TENON_FILE_ACCESS": str(model)}))
    assert note.exists()


def test_a_model_reads_its_own_assets(tenon, tmp_path, note):
    module = tf.Module()
    module.asset = tf.saved_model.Asset(str(note))
    model = export(tmp_path, lambda _path: tf.io.read_file(module.asset), module)
    assert "private words" in run(tenon, model, "").stdout


def test_a_checkpoint_is_written_only_where_the_caller_says(tenon, tmp_path):
    def save(path):
        prefix = tf.where(path == "", str(tmp_path / "unasked"), path)
        tf.raw_ops.SaveV2(prefix=prefix, tensor_names=["x"], shape_and_slices=[""], tensors=[1.0])
        return prefix

    model = export(tmp_path, save)
    assert_denied(run(tenon, model, ""))
    assert not list(tmp_path.glob("unasked*"))
    assert run(tenon, model, tmp_path / "asked").returncode == 0
    assert tf.train.load_variable(str(tmp_path / "asked"), "x") == 1

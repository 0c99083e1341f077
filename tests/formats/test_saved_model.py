"""SavedModels of each generation, the other files that hold a model, and their damage."""

import shutil
import zipfile

import keras
import numpy as np
import pytest
import tensorflow as tf
from format_samples import refused
from google.protobuf import text_format
from google.protobuf.message import DecodeError
from tensorflow.core.protobuf import saved_model_pb2

from harness.driver import RefusalError

v1 = tf.compat.v1
X = np.array([[1, 2, 3]], np.float32)
GROUP = {"group_size": 1, "group_key": 1, "instance_key": 1, "shape": [1, 3]}


def export_tf1(folder):
    """Reference variables, one of them partitioned, an asset, and two meta graphs."""
    vocabulary = folder.parent / "words.txt"
    vocabulary.write_text("one\n")
    builder = v1.saved_model.Builder(str(folder))
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 3], name="x")
        partitioner = v1.fixed_size_partitioner(2)
        weights = v1.get_variable("w", [5, 3], partitioner=partitioner, use_resource=False)
        asset = tf.constant(str(vocabulary))
        path = v1.Variable("", collections=[], trainable=False, use_resource=False)
        outputs = {"y": tf.concat([x, weights], 0), "path": path.value(), "size": tf.shape(x)}
        signature = v1.saved_model.predict_signature_def({"x": x}, outputs)
        session.run(v1.global_variables_initializer())
        options = {"assets_collection": [asset], "main_op": path.assign(asset).op}
        builder.add_meta_graph_and_variables(
            session, ["serve"], {"serving_default": signature}, strip_default_attrs=True, **options
        )
        builder.add_meta_graph(["train", "gpu"], {"other": signature})
    builder.save()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tf1") / "model"
    export_tf1(folder)
    return folder


@pytest.fixture
def model(original, tmp_path):
    return shutil.copytree(original, tmp_path / "model")


def rewrite(model, change):
    path = model / "saved_model.pb"
    proto = saved_model_pb2.SavedModel.FromString(path.read_bytes())
    change(proto.meta_graphs[0])
    path.write_bytes(proto.SerializeToString())
    return proto


def check_tf1(tenon, model):
    results = tenon.check_saved_model(model, {"x": X}, rtol=0)
    assert results["path"] == bytes(model / "assets/words.txt")


def use_legacy_init_op(meta_graph):
    collections = meta_graph.collection_def
    collections["legacy_init_op"].CopyFrom(collections["saved_model_main_op"])
    del collections["saved_model_main_op"]


def use_tf2_forms(meta_graph):
    collections, key = meta_graph.collection_def, "__saved_model_init_op"
    main_op = collections["saved_model_main_op"].node_list.value[0]
    meta_graph.signature_def[key].outputs[key].name = main_op
    collections["saved_model_assets"].any_list.value[0].Unpack(meta_graph.asset_file_def.add())
    del collections["saved_model_main_op"], collections["saved_model_assets"]


@pytest.mark.parametrize("change", [lambda _: None, use_legacy_init_op, use_tf2_forms])
def test_tf1_with_each_form_of_init_op_and_assets(tenon, model, change):
    rewrite(model, change)
    check_tf1(tenon, model)


@pytest.mark.parametrize("options", [{}, {"as_one_line": True, "pointy_brackets": True}])
def test_the_text_format(tenon, model, options):
    proto = rewrite(model, lambda _: None)
    (model / "saved_model.pb").unlink()
    (model / "saved_model.pbtxt").write_text(text_format.MessageToString(proto, **options))
    check_tf1(tenon, model)


def test_tags_are_a_set(tenon, model):
    assert list(tenon.saved_model(model, ["gpu", "train"]).signatures) == ["other"]
    with refused(tf.errors.NOT_FOUND, "tags {train}", "{serve} and {train, gpu}"):
        tenon.saved_model(model, ["train"], compare=False)


@pytest.mark.parametrize("name", ["../words.txt", "a/../../words.txt", "/words.txt"])
def test_an_asset_cannot_leave_the_folder(tenon, model, name):
    def climb(meta_graph):
        use_tf2_forms(meta_graph)
        meta_graph.asset_file_def[0].filename = name

    rewrite(model, climb)
    with refused(tf.errors.PERMISSION_DENIED, name):
        tenon.saved_model(model, compare=False)


def test_tf2_with_state_an_asset_and_an_op_that_only_the_model_describes(tenon, tmp_path):
    (tmp_path / "words.txt").write_text("one\n")
    module = tf.Module()
    module.total = tf.Variable([[0.5, 1.5, 2.5]])
    module.words = tf.saved_model.Asset(tmp_path / "words.txt")
    spec = [tf.TensorSpec([1, 3], name="x")]
    add = tf.function(lambda x: {"total": module.total.assign_add(x)}, input_signature=spec)
    exotic = tf.function(
        lambda x: {"y": tf.raw_ops.CollectiveBcastSend(input=x, **GROUP)}, input_signature=spec
    )
    tf.saved_model.save(module, tmp_path / "model", {"add": add, "exotic": exotic})
    session = tenon.saved_model(tmp_path / "model")
    session.call({"x": X}, "add")
    assert session.call({"x": X}, "add")["total"].tolist() == [[2.5, 5.5, 8.5]]
    with refused(tf.errors.UNIMPLEMENTED, "CollectiveBcastSend"):
        tenon.saved_model(tmp_path / "model", compare=False).call({"x": X}, "exotic")


def test_keras_3(tenon, tmp_path):
    network = keras.Sequential([keras.Input([3], name="x"), keras.layers.Dense(4, "relu")])
    network.export(tmp_path / "model", verbose=False)
    tenon.check_saved_model(tmp_path / "model", {"x": X})


def test_sparse_and_ragged_tensors_appear_as_their_components(tenon, model):
    def add_signature(meta_graph):
        outputs = meta_graph.signature_def["serving_default"].outputs
        sparse = outputs["sparse"].coo_sparse
        sparse.values_tensor_name = sparse.indices_tensor_name = "x:0"
        sparse.dense_shape_tensor_name = "x:0"
        outputs["ragged"].composite_tensor.components.extend([outputs["y"], outputs["size"]])

    rewrite(model, add_signature)
    listing = tenon.command("inspect", model / "saved_model.pb").stdout
    keys = [line.split()[1] for line in listing.splitlines() if line.startswith("  output")]
    parts = ["sparse/dense_shape", "sparse/indices", "sparse/values"]
    assert keys == ["path", "ragged/0", "ragged/1", "size", *parts, "y"]


def test_a_tf1_checkpoint_opens_by_its_meta_file(tenon, tmp_path):
    with tf.Graph().as_default(), v1.Session() as session:
        variable = v1.Variable([0, 0], use_resource=False)
        tf.concat([v1.placeholder(tf.int32, [1], "x"), variable], 0, name="y")
        variable.load([7, 8])
        v1.train.Saver().save(session, str(tmp_path / "run"))
    files = set(tmp_path.iterdir())
    done = tenon.command("run", "run.meta", "--input", "x=[6]", cwd=tmp_path)
    assert "6, 7, 8" in done.stdout, done.stderr
    assert set(tmp_path.iterdir()) == files


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: data[: len(data) // 3], "truncated"),
        (lambda data: bytes(len(data)), "damaged"),
        (lambda data: b"", "empty"),
        (lambda data: b"version https://git-lfs.github.com/", "Git LFS"),
        (lambda data: b"<!DOCTYPE html>", "web page"),
    ],
)
def test_a_damaged_graph_file_is_named(tenon, model, damage, words):
    path = model / "saved_model.pb"
    path.write_bytes(damage(path.read_bytes()))
    with refused(tf.errors.DATA_LOSS, path, words):
        tenon.saved_model(model, compare=False)


@pytest.mark.parametrize(
    "name", ["saved_model.pb", "variables.index", "variables.data-00000-of-00001"]
)
def test_a_missing_file_is_named(tenon, model, name):
    next(model.rglob(name)).unlink()
    with refused(tf.errors.NOT_FOUND, model, name):
        tenon.saved_model(model, compare=False)


def test_other_kinds_of_model_get_advice(tenon, tmp_path):
    with zipfile.ZipFile(tmp_path / "model.keras", "w") as archive:
        archive.writestr("config.json", "{}")
    (tmp_path / "model.hdf5").write_bytes(b"\x89HDF\r\n\x1a\n")
    (tmp_path / "model.bin").write_bytes(b"\x1c\0\0\0TFL3")
    for name, kind in [("model.keras", "Keras"), ("model.hdf5", "HDF5"), ("model.bin", "Lite")]:
        with refused(tf.errors.NOT_FOUND, name, kind, ".export(FOLDER)"):
            tenon.saved_model(tmp_path / name, compare=False)
        assert ".export(FOLDER)" in tenon.command("inspect", tmp_path / name).stderr


def test_random_damage_is_refused_or_harmless(tenon, model, rng):
    path = model / "saved_model.pb"
    whole = np.frombuffer(path.read_bytes(), np.uint8)
    refusal_count = 0
    for _ in range(150):
        damaged = whole.copy()
        damaged[rng.integers(whole.size // 2, size=2)] = rng.integers(256, size=2)
        path.write_bytes(damaged.tobytes())
        try:
            tenon.saved_model(model, compare=False)
        except (RefusalError, DecodeError):
            refusal_count += 1
    assert 0 < refusal_count < 150

"""Checkpoints that Tenon writes, as TensorFlow reads them."""

import itertools
import shutil

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from harness import RefusalError
from harness.build import run_program
from harness.compare import assert_same

v1 = tf.compat.v1
raw = tf.raw_ops

# The exit statuses of interrupted_save.c.
SAVED, REFUSED, KILLED, NEVER_INTERRUPTED = 0, 3, 4, 5

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64"
DTYPES = [tf.as_dtype(name) for name in [*DTYPES.split(), "complex64", "complex128"]]


def save(prefix, names, tensors, slices=None):
    return raw.SaveV2(
        prefix=str(prefix),
        tensor_names=names,
        shape_and_slices=slices or [""] * len(names),
        tensors=tensors,
    )


def merge(sources, prefix, **options):
    return raw.MergeV2Checkpoints(
        checkpoint_prefixes=list(map(str, sources)), destination_prefix=str(prefix), **options
    )


def restore(prefix, names, dtypes):
    return raw.RestoreV2(
        prefix=prefix, tensor_names=names, shape_and_slices=[""] * len(names), dtypes=dtypes
    )


def files_in(folder):
    return sorted(path.name for path in folder.iterdir())


def assert_holds(tenon, prefix, arrays):
    dtypes = [tf.as_dtype(array.dtype) for array in arrays.values()]
    results = tenon.check(lambda: restore(str(prefix), list(arrays), dtypes), rtol=0)
    for (name, array), result in zip(arrays.items(), results, strict=True):
        assert_same(result, array, rtol=0, label=name)


def test_every_dtype_and_shape(tenon, rng, tmp_path):
    arrays = {}
    for shape in [(), (0, 3), (5, 7)]:
        numbers = np.asarray(rng.uniform(0, 100, shape))
        arrays |= {f"{t.name}{shape}": numbers.astype(t.as_numpy_dtype) for t in DTYPES}
        texts = [b"\0\xff" * int(size) for size in numbers.flat]
        arrays[f"string{shape}"] = np.array(texts, object).reshape(shape)
    arrays["large"] = rng.standard_normal(700_000).astype(np.float32)
    tenon.run(lambda *tensors: save(tmp_path / "new/c", list(arrays), tensors), *arrays.values())
    assert_holds(tenon, tmp_path / "new/c", arrays)
    assert files_in(tmp_path / "new") == ["c.data-00000-of-00001", "c.index"]
    listed = tf.train.list_variables(str(tmp_path / "new/c"))
    assert listed == sorted((name, list(array.shape)) for name, array in arrays.items())


def test_quantized_dtypes(tenon, tmp_path):
    numbers = np.int8([1, -2, 3])
    tenon.run(lambda x: save(tmp_path / "c", ["q"], [tf.bitcast(x, tf.qint8)]), numbers)
    (stored,) = restore(str(tmp_path / "c"), ["q"], [tf.qint8])
    assert_same(tf.bitcast(stored, tf.int8), numbers)


@pytest.mark.parametrize("first_writer", ["Tenon", "TensorFlow"])
def test_slices_in_shards_are_merged(tenon, rng, tmp_path, first_writer):
    table = rng.standard_normal((200, 6)).astype(np.float32)
    words = np.array([b"a", b"", b"c" * 40], object)
    parts = [tmp_path / "temp/0", tmp_path / "temp/1"]

    def save_first():
        slices = ["200 6 0,130:-", "3 0,1", "3 -"]
        return save(parts[0], ["table", "words", "all"], [table[:130], words[:1], words], slices)

    tenon.run(save_first) if first_writer == "Tenon" else save_first()
    tenon.run(
        lambda: save(
            parts[1],
            ["table", "words", "table"],
            [table[130:, :2], words[1:], table[130:, 2:]],
            ["200 6 130,70:0,2", "3 1,2", "200 6 130,70:2,4"],
        )
    )
    tenon.run(lambda: merge([*parts, tmp_path / "none"], tmp_path / "c", allow_missing_files=True))
    assert_holds(tenon, tmp_path / "c", {"table": table, "all": words})
    # TensorFlow reads a slice of strings only as it was saved.
    arguments = {"prefix": str(tmp_path / "c"), "tensor_names": ["words"], "dtypes": [tf.string]}
    assert_same(raw.RestoreV2(shape_and_slices=["3 1,2"], **arguments)[0], words[1:])
    assert_same(tenon.run(lambda: raw.RestoreV2(shape_and_slices=[""], **arguments))[0], words)
    assert files_in(tmp_path) == ["c.data-00000-of-00002", "c.data-00001-of-00002", "c.index"]


def test_tensorflow_merges_tenons_parts(tenon, tmp_path):
    arrays = {"a": np.int32([1, 2]), "b": np.float64(3)}
    tenon.run(lambda: [save(tmp_path / name, [name], [arrays[name]]) for name in arrays])
    merge([tmp_path / name for name in arrays], tmp_path / "c")
    assert_holds(tenon, tmp_path / "c", arrays)


@pytest.mark.parametrize("names", ["a", "ab", "ba"])
def test_the_destination_may_be_a_source(tenon, tmp_path, names):
    arrays = {name: np.int32([ord(name)]) for name in names}
    for name, array in arrays.items():
        save(tmp_path / name, [name], [array])
    tenon.run(lambda: merge([tmp_path / name for name in names], f"{tmp_path}/./a"))
    assert_holds(tenon, tmp_path / "a", arrays)
    assert len(files_in(tmp_path)) == len(names) + 1


def test_names_of_shards(tenon):
    tenon.check(
        lambda name, shard, count: (
            raw.ShardedFilename(basename=name, shard=shard, num_shards=count),
            raw.ShardedFilespec(basename=name, num_shards=count),
        ),
        b"some/folder/and/a/long/name",
        3,
        123456,
    )


@pytest.mark.parametrize(
    ("names", "slices"),
    [
        (["a", "a"], ["", ""]),
        (["a", "a"], ["4 0,2", "4 0,2"]),
        (["a", "b"], ["", "4 0,3"]),
        (["a", "b"], ["", "rubbish"]),
    ],
)
def test_a_refused_save_changes_nothing(tenon, tmp_path, names, slices):
    save(tmp_path / "c", ["old"], [7])
    tenon.check_refusal(lambda x: save(tmp_path / "other/c", x, [[1, 2], [3, 4]], slices), names)
    with pytest.raises(RefusalError):
        tenon.run(lambda x: save(tmp_path / "c", x, [[1, 2], [3, 4]], slices), names)
    assert_holds(tenon, tmp_path / "c", {"old": np.int32(7)})


def test_too_few_names(tenon, tmp_path):
    tenon.check_refusal(lambda x: save(tmp_path / "c", x, [1, 2], ["", ""]), ["a"])


def test_refused_merges(tenon, tmp_path):
    for name in "ab":
        save(tmp_path / name, ["same"], [1])
    for sources in ["ab", "ax"]:
        paths = [tmp_path / name for name in sources]
        tenon.check_refusal(lambda paths=paths: merge(paths, tmp_path / "c"))
    tenon.check_refusal(lambda: merge([tmp_path / "x"], tmp_path / "c", allow_missing_files=True))
    assert len(files_in(tmp_path)) == 4


def export_tf1(folder):
    with tf.Graph().as_default(), v1.Session() as session:
        partitioner = v1.fixed_size_partitioner(2)
        weights = v1.get_variable("w", initializer=tf.ones([4]), partitioner=partitioner)
        x = v1.placeholder(tf.float32, [])
        with tf.control_dependencies([part.assign_add([x, x]) for part in weights]):
            total = tf.add_n([tf.reduce_sum(part.read_value()) for part in weights])
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(folder), {"x": x}, {"total": total})


def export_tf2(folder):
    module = tf.Module()
    module.weights = tf.Variable(tf.ones([4]))
    module.label = tf.Variable("text")

    @tf.function(input_signature=[tf.TensorSpec([])])
    def add(x):
        return {"total": tf.reduce_sum(module.weights.assign_add(tf.fill([4], x)))}

    tf.saved_model.save(module, str(folder), add)


@pytest.mark.parametrize("export", [export_tf1, export_tf2])
def test_a_saved_model_saves_its_variables(tenon, tmp_path, export):
    folder = tmp_path / "model"
    export(folder)
    files = files_in(folder / "variables")
    model = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    saver = model.meta_graphs[0].saver_def
    prefix = str(folder / "variables/variables")
    session = tenon.saved_model(folder, compare=False)
    session.call({"x": np.float32(2)})
    saved = session.run(saver.save_tensor_name, {saver.filename_tensor_name: prefix})
    assert saved == prefix.encode()
    assert files_in(folder / "variables") == files
    assert tenon.check_saved_model(folder, {"x": np.float32(0)})["total"] == 12
    if export is export_tf2:
        assert_same(tf.saved_model.load(str(folder)).weights, np.float32([3, 3, 3, 3]))


def interrupt(prefix, value, shards, how="kill", step=-1, links="links"):
    return run_program("tests/interrupted_save", prefix, value, shards, how, step, links).returncode


@pytest.mark.parametrize(
    ("old_shards", "new_shards", "how", "links"),
    [
        (0, 0, "kill", "links"),
        (0, 0, "fail", "links"),
        (2, 2, "kill", "links"),
        (2, 2, "fail", "links"),
        (2, 2, "kill", "no-links"),
        (2, 0, "kill", "links"),
        (0, 2, "fail", "no-links"),
    ],
)
def test_an_interrupted_save_leaves_old_or_new(tenon, tmp_path, old_shards, new_shards, how, links):
    graph = tf.Graph()
    with graph.as_default():
        path = v1.placeholder(tf.string, [])
        tensors = restore(path, ["t0", "t1"], [tf.int64] * 2)
    both_libraries = tenon.session(graph)

    def saved_value(prefix):
        first, second = both_libraries.run(tensors, {path: str(prefix)})
        value = len(first)
        assert (first.tolist(), second.tolist()) == ([value] * value, [value + 1] * value)
        return value

    interrupt(tmp_path / "old/c", 10, old_shards)
    history = []
    for step in itertools.count():
        prefix = shutil.copytree(tmp_path / "old", tmp_path / str(step)) / "c"
        outcome = interrupt(prefix, 20, new_shards, how, step, links)
        history.append(saved_value(prefix))
        if outcome == NEVER_INTERRUPTED:
            break
        assert outcome in ([KILLED] if how == "kill" else [SAVED, REFUSED])
        assert outcome != SAVED or history[-1] == 20
        # What is left must in turn survive a save that is cut short.
        interrupt(prefix, 30, new_shards, how, step // 2 + 3, links)
        assert saved_value(prefix) in (history[-1], 30)
    assert how == "fail" or history == sorted(history)
    assert set(history) == {10, 20}
    assert len(files_in(prefix.parent)) == max(new_shards, 1) + 1

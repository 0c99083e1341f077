"""Lookup tables: static, mutable and dense, and vocabularies from files."""

import numpy as np
import pytest
import tensorflow as tf

from harness import RefusalError

ops = tf.raw_ops
lookup = tf.lookup


def samples(numbers, dtype):
    if dtype == tf.string:
        # Some are too long to be stored inside their element.
        return np.array([b"%d" % n * (1 + n % 20) for n in numbers], object)
    return np.asarray(numbers).astype(dtype.as_numpy_dtype)


def static_table(keys, values, default):
    return lookup.StaticHashTable(lookup.KeyValueTensorInitializer(keys, values), default)


@pytest.mark.parametrize(
    ("key", "value"),
    [(tf.string, tf.int64), (tf.int64, tf.string), (tf.int32, tf.float32), (tf.string, tf.bool)],
)
def test_static_table(tenon, rng, key, value):
    def find(queries):
        values = samples(np.arange(300) % 7, value)
        table = static_table(samples(range(300), key), values, tf.constant(values[1], value))
        return table.lookup(queries), table.lookup(queries[:0]), table.size()

    tenon.check(find, samples(rng.integers(0, 600, 6000), key).reshape(3, -1))


def test_vocabulary_with_buckets_for_unknown_words(tenon):
    def find(words):
        pairs = lookup.KeyValueTensorInitializer(["a", "b"], tf.range(2, dtype=tf.int64))
        return lookup.StaticVocabularyTable(pairs, 5).lookup(words)

    tenon.check(find, [b"b", b"", b"other", b"a"])


@pytest.mark.parametrize("kind", ["scalars", "vectors", "dense"])
@pytest.mark.parametrize("dtype", [tf.int64, tf.string])
def test_random_insertions_and_removals(tenon, rng, kind, dtype):
    default = np.full([] if kind == "scalars" else [2], -1, np.float32)
    with tf.Graph().as_default() as graph:
        if kind == "dense":
            empty, deleted = (tf.constant(key) for key in samples([998, 999], dtype))
            table = lookup.experimental.DenseHashTable(
                dtype, tf.float32, default, empty, deleted, 4
            )
        else:
            table = lookup.experimental.MutableHashTable(dtype, tf.float32, default)
        keys = tf.compat.v1.placeholder(dtype, [None])
        values = tf.compat.v1.placeholder(tf.float32, [None, *default.shape])
        insert, remove = table.insert(keys, values), table.remove(keys)
        state = [table.lookup(samples(range(200), dtype)), table.size()]
    # TensorFlow's dense table may hold a key twice after a removal, so there only the dict judges.
    session = tenon.session(graph, compare=kind != "dense")
    expected = {}
    for step in range(30):
        picks = rng.integers(0, 200, 40)
        chosen = samples(picks, dtype)
        numbers = rng.random((40, *default.shape), np.float32)
        session.run([], {keys: chosen, values: numbers}, [remove if step % 3 == 2 else insert])
        expected.update(zip(picks, numbers, strict=True))
        if step % 3 == 2:
            expected = {key: value for key, value in expected.items() if key not in picks}
        found, size = session.run(state)
        np.testing.assert_array_equal(found, [expected.get(key, default) for key in range(200)])
        assert size == len(expected)


def test_anonymous_tables_are_separate_and_take_a_default_for_each_key(tenon):
    def find(keys):
        first, second = (
            ops.AnonymousMutableHashTable(key_dtype=tf.int64, value_dtype=tf.int64)
            for _ in range(2)
        )
        insert = ops.LookupTableInsertV2(table_handle=first, keys=keys[:1], values=keys[1:2])
        with tf.control_dependencies([insert]):
            return [
                ops.LookupTableFindV2(table_handle=table, keys=keys, default_value=-keys)
                for table in (first, second)
            ]

    tenon.check(find, np.array([3, 4, 5]))


@pytest.mark.parametrize("dtype", [tf.int64, tf.string])
@pytest.mark.parametrize("key_shape", [[], [2]])
def test_dense_table_is_exported_as_tensorflow_lays_it_out(tenon, dtype, key_shape):
    width = int(np.prod(key_shape))
    rows = samples(np.arange(22 * width) * 8, dtype).reshape(22, *key_shape)

    def copy_table(keys):
        source, copy = (
            ops.MutableDenseHashTableV2(
                empty_key=tf.constant(rows[0], dtype),
                deleted_key=tf.constant(rows[1], dtype),
                value_dtype=tf.int64,
                initial_num_buckets=4,
            )
            for _ in range(2)
        )
        insert = ops.LookupTableInsertV2(table_handle=source, keys=keys, values=np.arange(20))
        with tf.control_dependencies([insert]):
            saved = ops.LookupTableExportV2(table_handle=source, Tkeys=dtype, Tvalues=tf.int64)
        restore = ops.LookupTableImportV2(table_handle=copy, keys=saved[0], values=saved[1])
        with tf.control_dependencies([restore]):
            found = ops.LookupTableFindV2(table_handle=copy, keys=keys, default_value=np.int64(-1))
            return *saved, found, ops.LookupTableSizeV2(table_handle=copy)

    tenon.check(copy_table, rows[2:])


def test_tf1_table_and_its_export(tenon):
    def export(keys, values):
        table = ops.HashTable(key_dtype=tf.int64, value_dtype=tf.string)
        fill = ops.InitializeTable(table_handle=table, keys=keys, values=values)
        with tf.control_dependencies([fill]):
            saved = ops.LookupTableExport(table_handle=table, Tkeys=tf.int64, Tvalues=tf.string)
            found = ops.LookupTableFind(table_handle=table, keys=keys + 1, default_value="none")
        return tf.gather(saved.values, tf.argsort(saved.keys)), found

    tenon.check(export, np.array([7, 2, 3]), [b"x", b"y", b"z"])


def handle():
    return ops.HashTableV2(key_dtype=tf.int64, value_dtype=tf.int64)


def dense_handle(**attributes):
    return ops.MutableDenseHashTableV2(
        empty_key=np.int64(1), deleted_key=np.int64(-1), value_dtype=tf.int64, **attributes
    )


@pytest.mark.parametrize(
    "function",
    [
        lambda x: ops.LookupTableFindV2(table_handle=handle(), keys=x, default_value=x[0]),
        lambda x: ops.LookupTableInsertV2(table_handle=handle(), keys=x, values=x),
        lambda x: ops.InitializeTableV2(table_handle=handle(), keys=x * 0, values=x),
        lambda x: ops.InitializeTableV2(table_handle=handle(), keys=x, values=x[1:]),
        lambda x: ops.InitializeTableV2(table_handle=handle(), keys=x[:0], values=x[:0]),
        lambda x: ops.InitializeTableV2(table_handle=dense_handle(), keys=x + 5, values=x),
        lambda x: ops.LookupTableInsertV2(table_handle=dense_handle(), keys=x, values=x),
        lambda x: ops.LookupTableRemoveV2(
            table_handle=dense_handle(initial_num_buckets=12), keys=x + 5
        ),
    ],
)
def test_refusals(tenon, function):
    tenon.check_refusal(function, np.array([1, 2]))


def open_vocabulary(tenon, path, value_dtype=tf.int64, key_index=-2, value_index=-1, **attributes):
    with tf.Graph().as_default() as graph:
        table = ops.HashTableV2(key_dtype=tf.string, value_dtype=value_dtype)
        fill = ops.InitializeTableFromTextFileV2(
            table_handle=table,
            filename=str(path),
            key_index=key_index,
            value_index=value_index,
            **attributes,
        )
        found = ops.LookupTableFindV2(
            table_handle=table, keys=["a", "b", "c", "c d"], default_value=tf.zeros([], value_dtype)
        )
    session = tenon.session(graph)
    session.run([], {}, [fill])
    session.run([], {}, [fill])
    return session.run(found)


COLUMNS = {"key_index": 0, "value_index": 1, "delimiter": ","}


@pytest.mark.parametrize(
    ("contents", "options"),
    [
        (b"b\r\na\r\nc d", {}),
        (b"b\na\r\n\r", {"offset": 3}),
        (b"c\nb\na\n", {"vocab_size": 2}),
        (b"a,5\nb, -6 ,x\n", {**COLUMNS, "offset": 2}),
        (b"a,5\nb,6\n", {**COLUMNS, "offset": 2, "value_dtype": tf.int32}),
        (b"a,0.5\nb,1e3\n", {**COLUMNS, "value_dtype": tf.float32}),
        (b"a,\nb,y\n", {**COLUMNS, "value_dtype": tf.string}),
    ],
)
def test_vocabulary_file(tenon, tmp_path, contents, options):
    (tmp_path / "words").write_bytes(contents)
    open_vocabulary(tenon, tmp_path / "words", **options)


@pytest.mark.parametrize(
    ("contents", "options", "cause"),
    [
        (b"a\n\nb\n", {}, "line 2: the line is empty"),
        (b"a\nb\na\n", {}, "key 'a' has two different values"),
        (b"a\n", {"vocab_size": 2}, "vocab_size is 2"),
        (b"a\n", COLUMNS, "no column 1"),
        (b"a,x\n", COLUMNS, "'x' is not a valid int64"),
        (b"", {}, "no entries"),
        (None, {}, "words"),
    ],
)
def test_bad_vocabulary_file(tenon, tmp_path, contents, options, cause):
    if contents is not None:
        (tmp_path / "words").write_bytes(contents)
    with pytest.raises(RefusalError, match=cause):
        open_vocabulary(tenon, tmp_path / "words", **options)


def test_saved_model_with_an_asset_and_saved_tables(tenon, tmp_path):
    (tmp_path / "words.txt").write_bytes(b"red\r\ngreen\r\nblue")
    module = tf.Module()
    words = lookup.TextFileInitializer(str(tmp_path / "words.txt"), tf.string, -2, tf.int64, -1)
    module.words = lookup.StaticVocabularyTable(words, 3)
    module.mutable = lookup.experimental.MutableHashTable(tf.string, tf.float32, 0.0)
    module.dense = lookup.experimental.DenseHashTable(tf.string, tf.float32, 0.0, "<a>", "<b>", 8)
    for table in (module.mutable, module.dense):
        table.insert(["red", "pink"], [0.5, 2.0])

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "x")])
    def serve(x):
        return {name: getattr(module, name).lookup(x) for name in ("words", "mutable", "dense")}

    tf.saved_model.save(module, str(tmp_path / "model"), signatures=serve)
    (tmp_path / "words.txt").unlink()
    results = tenon.check_saved_model(tmp_path / "model", {"x": [b"blue", b"pink", b"red"]})
    assert results["dense"].tolist() == [0, 2, 0.5]

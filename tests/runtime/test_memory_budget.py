"""Values are computed again to keep a run within a memory budget, and the results stay the same."""

import re

import numpy as np
import pytest
import tensorflow as tf

from harness import assert_same
from rematerialisation import LAYERS, write_training_step

ROWS, WIDTH = 256, 32
UNITS = {"B": 1, "KiB": 2**10, "MiB": 2**20}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("budget")
    np.save(folder / "x.npy", np.random.default_rng(0).normal(size=(ROWS, WIDTH)))
    write_training_step(folder / "deep", LAYERS["tanh"], WIDTH)
    return folder


def planned_peak(tenon, model, *options):
    listing = tenon.command("inspect", model, "--shape", f"x={ROWS},{WIDTH}", *options).stdout
    number, unit = re.search(
        rf"  planned peak for x \[{ROWS},{WIDTH}\]: (\S+) (\w+)", listing
    ).groups()
    return float(number) * UNITS[unit]


def run(tenon, folder, model, *options):
    done = tenon.command("run", model, "-i", folder / "x.npy", "-o", folder / "out", *options)
    assert done.returncode == 0, done.stderr
    return {path.stem: np.load(path) for path in (folder / "out").iterdir()}


def assert_identical(got, want):
    assert got.keys() == want.keys()
    for key in want:
        assert_same(got[key], want[key], rtol=0, atol=0, label=key)


def least_peak(tenon, folder, model):
    done = tenon.command("run", model, "-i", folder / "x.npy", "--memory-budget", "1K")
    assert (done.returncode, done.stdout) == (1, "")
    return int(re.search(r"memory budget of 1024 bytes.* no lower than (\d+)", done.stderr)[1])


def count_products(tenon, model, *options):
    """On one thread, since the scratch memory of each other one takes a share of a small budget."""
    words = ["--shape", f"x={ROWS},{WIDTH}", "--threads", 1, "--seconds", 0, "--profile", *options]
    return tenon.command("bench", model, *words).stdout.split("\n\n")[1].count(" MatMul ")


def test_half_the_peak_of_32_layers_costs_less_than_a_forward_pass(tenon, folder):
    model = folder / "deep"
    peak = planned_peak(tenon, model, "--threads", 1)
    assert peak > 32 * ROWS * WIDTH * 4
    budget = ("--memory-budget", int(peak / 2))
    assert planned_peak(tenon, model, *budget) <= peak / 2
    assert 95 == count_products(tenon, model) < count_products(tenon, model, *budget) < 95 + 32
    results = run(tenon, folder, model, *budget)
    assert_identical(results, run(tenon, folder, model))
    expected = tenon.check_saved_model(
        model, {"x": np.float32(np.load(folder / "x.npy"))}, rtol=1e-4
    )
    assert_identical(results, expected)


def folded(x, z):
    """Has views, and an op with two results."""
    left, right = tf.split(tf.reshape(z, [-1, 2, WIDTH // 2]), 2, axis=1)
    return tf.reshape(tf.tanh(tf.concat([right, left * right], 1)), tf.shape(x))


@pytest.mark.parametrize(
    "layer",
    [LAYERS["residual"], folded, lambda x, z: tf.nn.dropout(tf.tanh(z), 0.25, seed=1)],
    ids=["residual", "folded", "dropout"],
)
def test_the_least_peak_that_a_refusal_names_fits(tenon, folder, tmp_path, layer):
    write_training_step(tmp_path, layer, WIDTH, depth=8)
    least = least_peak(tenon, folder, tmp_path)
    assert least < 0.9 * planned_peak(tenon, tmp_path, "--threads", 1)
    results = run(tenon, folder, tmp_path, "--memory-budget", least)
    assert_identical(results, run(tenon, folder, tmp_path))


def test_a_compiled_file_keeps_its_budget_unless_given_another(tenon, folder, tmp_path):
    path = tmp_path / "deep.tnn"
    done = tenon.command("compile", folder / "deep", "-o", path, "--memory-budget", "512K")
    assert done.returncode == 0, done.stderr
    assert planned_peak(tenon, path) <= 2**19 < planned_peak(tenon, path, "--memory-budget", "1G")
    assert_identical(run(tenon, folder, path), run(tenon, folder, folder / "deep"))


def test_compile_refuses_a_budget_that_fixed_shapes_cannot_meet(tenon, tmp_path):
    square = tf.function(lambda x: {"y": x @ x}, input_signature=[tf.TensorSpec([64, 64])])
    tf.saved_model.save(tf.Module(), str(tmp_path), square.get_concrete_function())
    done = tenon.command("compile", tmp_path, "-o", tmp_path / "m.tnn", "--memory-budget", "8K")
    assert (done.returncode, (tmp_path / "m.tnn").exists()) == (1, False)
    assert re.search("signature 'serving_default'.*does not fit the memory budget", done.stderr)


def test_a_loop_and_what_is_around_it_share_the_budget(tenon, folder, tmp_path):
    weights = np.float32(np.random.default_rng(0).normal(size=(12, WIDTH, WIDTH))) / WIDTH**0.5

    def there_and_back(h, depth):
        kept = [h]
        for matrix in weights[:depth]:
            kept.append(tf.tanh(kept[-1] @ matrix))
        h = kept.pop()
        for earlier in reversed(kept):
            h = (h * earlier) @ weights[0]
        return h

    def function(x):
        def body(i, h):
            return i + 1, h + there_and_back(h, 12)

        return tf.while_loop(lambda i, _: i < 2, body, (0, there_and_back(x, 3)))[1]

    spec = tf.TensorSpec([None, WIDTH], name="x")
    tf.saved_model.save(
        tf.Module(), tmp_path, tf.function(function, autograph=False).get_concrete_function(spec)
    )
    peak = planned_peak(tenon, tmp_path, "--threads", 1)
    assert peak > 12 * ROWS * WIDTH * 4
    least = least_peak(tenon, folder, tmp_path)
    assert least < 0.8 * peak
    for budget in (least, int(least + peak) // 2):
        results = run(tenon, folder, tmp_path, "--memory-budget", budget)
        assert_identical(results, run(tenon, folder, tmp_path))
    refused = tenon.command("run", tmp_path, "-i", folder / "x.npy", "--memory-budget", least - 1)
    assert f"no lower than {least}" in refused.stderr

"""Random graphs give the same results in TensorFlow and in Tenon, optimised or not."""

import numpy as np
import pytest
import tensorflow as tf
from random_graphs import RandomGraph, tolerance

from harness.build import ROOT
from harness.compare import assert_same
from harness.driver import Driver, RefusalError
from harness.session import reference_session

SEEDS_IN_A_TEST = 20
QUICK_TESTS, ALL_TESTS = 16, 250


@pytest.fixture(scope="module")
def drivers(driver):
    unoptimised = Driver(TENON_OPTIMIZE="off")
    yield {"Optimised": driver, "Unoptimised": unoptimised}
    unoptimised.stop()


def check_seed(drivers, seed):
    made = RandomGraph(seed)
    with reference_session(made.graph, flushes_denormals=True) as reference:
        reference.run(made.initializers)
        expected = reference.run(made.fetches, made.feeds)
    for mode, driver in drivers.items():
        try:
            session = driver.import_graph(made.graph.as_graph_def())
            if made.initializers:
                driver.run(session, {}, [], made.initializers)
            # The second run meets the memory that the first one left.
            for _ in range(2):
                results = driver.run(session, made.feeds, made.fetches, [])
                for name, got, want in zip(made.fetches, results, expected, strict=True):
                    assert_same(got, want, tolerance(got.dtype), label=name)
        except (AssertionError, RefusalError) as failure:
            report = [f"{mode}, with seed {seed}: {failure}", *made.recipe]
            raise AssertionError("\n".join(report)) from None


@pytest.mark.parametrize(
    "batch",
    [pytest.param(i, marks=[pytest.mark.slow] * (i >= QUICK_TESTS)) for i in range(ALL_TESTS)],
)
def test_random_graphs(drivers, batch):
    for seed in range(batch * SEEDS_IN_A_TEST, (batch + 1) * SEEDS_IN_A_TEST):
        check_seed(drivers, seed)
    for driver in drivers.values():
        driver.close_sessions()


def test_the_setting_turns_the_passes_off(tenon, monkeypatch):
    def layer(x):
        return tf.exp(tf.nn.relu(x @ tf.ones([4, 4]) + tf.sqrt(2.0)))

    x = np.ones((3, 4), np.float32)
    assert len(tenon.steps(layer, x)) == 1
    monkeypatch.setenv("TENON_OPTIMIZE", "off")
    assert {"MatMul", "AddV2", "Relu", "Exp"} <= set(tenon.steps(layer, x))


def test_a_misspelled_setting_is_refused(tenon):
    done = tenon.command("bench", ROOT / "examples/digits/model", env={"TENON_OPTIMIZE": "no"})
    assert done.returncode == 1
    assert "TENON_OPTIMIZE is 'no'" in done.stderr

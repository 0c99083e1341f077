"""An assignment runs the elementwise work before it, in the variable's own memory."""

import numpy as np
import pytest
import tensorflow as tf

from harness import RefusalError
from harness.steps import steps_in

v1 = tf.compat.v1
SHAPE = (37, 129)


def variable_graph(rng, step, dtype=np.float32):
    with tf.Graph().as_default() as graph:
        graph.variable = v1.Variable(rng.normal(size=SHAPE).astype(dtype), use_resource=True)
        graph.x = v1.placeholder(dtype, SHAPE)
        graph.results = tf.nest.map_structure(tf.identity, step(graph.variable, graph.x))
    return graph


def keep_a_read(variable, x):
    before = variable.read_value()
    return before, variable.assign_add((x - before) * 0.1)


def read_a_row(variable, x):
    return variable.assign_sub(x * variable.read_value()[0])


def read_before_another_change(variable, x):
    before = variable.read_value()
    with tf.control_dependencies([before]):
        first = variable.assign_add(x)
    with tf.control_dependencies([first.op]):
        return variable.assign_sub(before * 0.5)


STEPS = {
    "descent": lambda variable, x: variable.assign_sub(0.1 * x),
    "momentum": lambda variable, x: variable.assign(0.9 * variable + x),
    "average": lambda variable, x: variable.assign_add((x * x - variable) * 0.1),
    "square": lambda variable, x: variable.assign_add(variable * variable * 0.01),
    "kept_read": keep_a_read,
    "row": read_a_row,
    "stale_read": read_before_another_change,
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", STEPS)
def test_steps_match_tensorflow(tenon, rng, name, dtype):
    graph = variable_graph(rng, STEPS[name], dtype)
    session = tenon.session(graph)
    session.run(targets=graph.variable.initializer)
    for _ in range(3):
        x = rng.normal(size=SHAPE).astype(dtype)
        x[1, :3] = np.nan, np.inf, -np.inf
        session.run(graph.results, {graph.x: x})


@pytest.mark.parametrize("name", ["descent", "momentum", "average"])
def test_one_step_is_left(tenon, tmp_path, name):
    module = tf.Module()
    module.variable = tf.Variable(tf.ones(SHAPE))

    @tf.function(input_signature=[tf.TensorSpec(SHAPE)])
    def serve(x):
        return {"first": STEPS[name](module.variable, x)[0, 0]}

    tf.saved_model.save(module, tmp_path, serve)
    profile = tenon.command("bench", tmp_path, "--profile", "--seconds", "0").stdout
    steps = [op for op, _ in steps_in(profile) if op not in ("VarHandleOp", "ReadVariableOp")]
    assert steps == ["tenon.update_variable", "StridedSlice"]


def test_an_uninitialised_variable_is_refused(tenon, rng):
    graph = variable_graph(rng, STEPS["descent"])
    with pytest.raises(RefusalError, match="not initialised"):
        tenon.session(graph).run(graph.results, {graph.x: np.ones(SHAPE, np.float32)})

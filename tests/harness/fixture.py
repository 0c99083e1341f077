"""The object behind the `tenon` fixture."""

import contextlib

import tensorflow as tf

from harness.build import run_program
from harness.compare import assert_same
from harness.driver import RefusalError
from harness.session import Session, expect_refusal, reference_session, refusal_of
from harness.steps import profiled_steps
from harness.trace import Trace


def run_in_tensorflow(trace):
    with reference_session(trace.graph) as session:
        session.run(trace.initializers)
        return session.run((trace.fetches, trace.targets), trace.feeds)[0]


class Tenon:
    def __init__(self, driver):
        self._driver = driver
        self._references = contextlib.ExitStack()

    def check(self, function, *arrays, rtol=None, atol=None):
        """Requires TensorFlow's results in three forms of the graph, and returns Tenon's."""
        __tracebackhide__ = True
        trace = Trace(function, arrays)
        expected = run_in_tensorflow(trace)
        forms = {"static shapes": (trace.graph_def, trace.feeds)}
        if arrays:
            forms["unknown shapes"] = (trace.with_unknown_shapes(), trace.feeds)
            forms["constant inputs"] = (trace.with_constant_inputs(), {})
        for form, (graph_def, feeds) in forms.items():
            try:
                results = self._run(trace, graph_def, feeds)
            except (RefusalError, AssertionError) as failure:
                raise AssertionError(f"With {form}: {failure}") from None
            for name, got, want in zip(trace.fetches, results, expected, strict=True):
                assert_same(got, want, rtol, atol, label=f"With {form}, {name}")
        return trace.in_nest(results)

    def check_refusal(self, function, *arrays):
        """Requires the status code with which TensorFlow refuses, and returns Tenon's message."""
        __tracebackhide__ = True
        trace = Trace(function, arrays, known_shapes=False)
        try:
            run_in_tensorflow(trace)
        except tf.errors.OpError as error:
            expected = refusal_of(error)
        else:
            raise AssertionError("TensorFlow does not refuse this.")
        refusal = expect_refusal(expected, lambda: self._run(trace, trace.graph_def, trace.feeds))
        return refusal.message

    def run(self, function, *arrays):
        """Returns Tenon's results alone, for what TensorFlow cannot judge."""
        trace = Trace(function, arrays)
        return trace.in_nest(self._run(trace, trace.graph_def, trace.feeds))

    def session(self, graph, *, compare=True):
        """Opens a Session on a tf.Graph or a GraphDef."""
        is_graph = isinstance(graph, tf.Graph)
        number = self._driver.import_graph(graph.as_graph_def() if is_graph else graph)
        if not compare:
            return Session(self._driver, number)
        reference = self._open_reference(graph if is_graph else tf.Graph())
        if not is_graph:
            with reference.graph.as_default():
                tf.import_graph_def(graph, name="")
        return Session(self._driver, number, reference)

    def saved_model(self, path, tags=("serve",), *, compare=True):
        """Opens a Session on a SavedModel."""
        number, meta_graph = self._driver.load_saved_model(path, tags)
        reference = None
        if compare:
            reference = self._open_reference(tf.Graph())
            tf.compat.v1.saved_model.load(reference, tags, str(path))
        return Session(self._driver, number, reference, meta_graph.signature_def)

    def check_saved_model(
        self, path, inputs, signature="serving_default", tags=("serve",), *, rtol=None, atol=None
    ):
        """Requires TensorFlow's results of one call, and returns Tenon's by key."""
        __tracebackhide__ = True
        return self.saved_model(path, tags).call(inputs, signature, rtol=rtol, atol=atol)

    def command(self, *arguments, **options):
        """Runs the `tenon` command, and returns its CompletedProcess with the output as text."""
        return run_program("tenon", *arguments, **options)

    def steps(self, function, *arrays):
        """Returns the op of each step of the optimised plan, in order."""
        return profiled_steps(Trace(function, arrays))

    def close(self):
        self._references.close()
        self._driver.close_sessions()

    def _open_reference(self, graph):
        reference = reference_session(graph)
        self._references.callback(reference.close)
        return reference

    def _run(self, trace, graph_def, feeds):
        session = self._driver.import_graph(graph_def)
        if trace.initializers:
            self._driver.run(session, {}, [], trace.initializers)
        return self._driver.run(session, feeds, trace.fetches, trace.targets)

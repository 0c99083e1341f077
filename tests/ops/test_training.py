"""The optimiser ops, counters, temporary variables, and whole training steps."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from harness import RefusalError

v1 = tf.compat.v1
raw = tf.raw_ops

RULES = """GradientDescent Momentum KerasMomentum Adam AdamWithAmsgrad AdaMax Adagrad AdagradV2
    Adadelta RMSProp CenteredRMSProp Ftrl FtrlV2 ProximalGradientDescent ProximalAdagrad"""
FORMS = ["Apply", "ResourceApply", "SparseApply", "ResourceSparseApply"]
OPS = [form + rule for rule in RULES.split() for form in FORMS if hasattr(raw, form + rule)]

SCALARS = {"lr": 0.3, "alpha": 0.2, "momentum": 0.8, "rho": 0.7, "epsilon": 0.01, "l1": 0.6}
SCALARS |= {"l2": 0.15, "l2_shrinkage": 0.05, "lr_power": -0.4, "beta1": 0.75, "beta2": 0.9}
SCALARS |= {"beta1_power": 0.5, "beta2_power": 0.65}
# The others are sums of squares, and start large enough for every root to be real.
SIGNED_VARIABLES = {"var", "m", "mg", "mom", "linear"}


class Training:
    """One optimiser op on new variables, in both libraries."""

    def __init__(self, tenon, rng, name, dtype=tf.float32, shape=(5, 19), **attributes):
        self.rng, self.dtype, self.shape = rng, dtype, shape
        self.variables, self.inputs = [], {}
        graph = tf.Graph()
        with graph.as_default():
            operands = {a.name: self._operand(a) for a in op_def_registry.get(name).input_arg}
            self.update = getattr(raw, name)(**operands, **attributes)
            self.values = [variable.read_value() for variable in self.variables]
        self.session = tenon.session(graph)

    def initialize(self):
        self.session.run(targets=[variable.initializer for variable in self.variables])
        return self

    def step(self, rtol=None, **overrides):
        rows = (4,) if "indices" in self.inputs else self.shape[:1]
        gradient = self._sample(rows + self.shape[1:])
        values = SCALARS | {"grad": gradient, "delta": gradient, "indices": [3, 0, 4, 1]}
        values |= overrides
        feeds = {x: np.asarray(values[name]) for name, x in self.inputs.items()}
        if isinstance(self.update, tf.Operation):
            self.session.run((), feeds, self.update)
        else:
            self.session.run(self.update, feeds, rtol=rtol)
        return self.session.run(self.values, rtol=rtol)

    def _sample(self, shape):
        real, imaginary = self.rng.uniform(-1, 1, (2, *shape))
        numbers = real + 0.3j * imaginary if self.dtype.is_complex else real
        return np.asarray(numbers, self.dtype.as_numpy_dtype)

    def _operand(self, argument):
        if argument.type_attr and not argument.is_ref:
            dtype = tf.int64 if argument.name == "indices" else self.dtype
            return self.inputs.setdefault(argument.name, v1.placeholder(dtype))
        start = tf.constant(self._sample(self.shape))
        start += 0 if argument.name in SIGNED_VARIABLES else 4
        variable = v1.Variable(start, use_resource=not argument.is_ref)
        self.variables.append(variable)
        return variable if argument.is_ref else variable.handle


@pytest.mark.parametrize("name", OPS)
def test_each_op_with_each_flag(tenon, rng, name):
    flags = [a for a in op_def_registry.get(name).attr if a.type == "bool"]
    flipped = {a.name: not a.default_value.b for a in flags if a.name != "use_locking"}
    for attributes in [{}, flipped] if flipped else [{}]:
        training = Training(tenon, rng, name, **attributes).initialize()
        training.step()
        training.step(l1=0, lr_power=-0.5)
        training.step(indices=[2, 2, 0, 2])


@pytest.mark.parametrize("name", ["ResourceApplyAdam", "ResourceSparseApplyAdadelta"])
@pytest.mark.parametrize("dtype", [tf.float16, tf.bfloat16, tf.float64, tf.complex64])
def test_dtypes(tenon, rng, name, dtype):
    Training(tenon, rng, name, dtype).initialize().step()


@pytest.mark.parametrize("shape", [(), (0, 3), (1,), (300, 1001)])
def test_shapes(tenon, rng, shape):
    Training(tenon, rng, "ResourceApplyAdam", shape=shape).initialize().step()


def test_rows_of_one_element_and_no_rows(tenon, rng):
    training = Training(tenon, rng, "ResourceSparseApplyFtrl", shape=(5,)).initialize()
    training.step()
    training.step(grad=np.zeros(0), indices=np.zeros(0))


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("ResourceApplyAdam", {"lr": [0.1, 0.2]}),
        ("ApplyMomentum", {"grad": np.zeros((5, 1))}),
        ("SparseApplyFtrl", {"lr": 0}),
        ("ResourceSparseApplyFtrlV2", {"lr_power": 1}),
        ("ApplyProximalAdagrad", {"l2": -1}),
        ("ResourceSparseApplyMomentum", {"indices": [-1, 0, 1, 2]}),
        ("ResourceSparseApplyAdagrad", {"indices": [0, 1]}),
        ("SparseApplyRMSProp", {"indices": [0, 1, 2, 5]}),
    ],
)
def test_refusals_leave_the_variables_alone(tenon, rng, name, overrides):
    training = Training(tenon, rng, name).initialize()
    with pytest.raises(RefusalError):
        training.step(**overrides)
    training.session.run(training.values, rtol=0)


def test_dense_ftrl_takes_any_scalars(tenon, rng):
    training = Training(tenon, rng, "ResourceApplyFtrlV2").initialize()
    training.step(lr=-0.5, l1=-0.1, l2=-0.1, l2_shrinkage=-0.1, lr_power=0.5)


@pytest.mark.parametrize("name", [form + "Momentum" for form in FORMS])
def test_uninitialised_variables(tenon, rng, name):
    with pytest.raises(RefusalError):
        Training(tenon, rng, name).step()


@pytest.mark.parametrize(
    "use",
    [
        lambda v: raw.AssignAddVariableOp(resource=v, value=[1.0]),
        lambda v: raw.ResourceScatterAdd(resource=v, indices=[0], updates=[1.0]),
        lambda v: raw.ResourceScatterNdAdd(ref=v, indices=[[0]], updates=[1.0]),
        lambda v: raw.ResourceStridedSliceAssign(
            ref=v, begin=[0], end=[1], strides=[1], value=[1.0]
        ),
        lambda v: raw.VariableShape(input=v),
    ],
)
def test_other_uses_of_a_variable_that_does_not_exist(tenon, use):
    tenon.check_refusal(lambda: use(raw.VarHandleOp(dtype=tf.float32, shape=[1], shared_name="v")))


def test_one_variable_in_several_roles(tenon):
    def update(start):
        variable = tf.Variable([1.0, 2.0, 3.0])
        before = variable.read_value()
        handle = variable.handle
        with tf.control_dependencies([before]):
            step = raw.ResourceApplyAdagrad(var=handle, accum=handle, lr=0.5, grad=before + start)
        with tf.control_dependencies([step]):
            return before + start, variable.read_value()

    before, after = tenon.run(update, np.float32(0))
    summed = before + before**2
    np.testing.assert_allclose(after, summed - 0.5 * before / np.sqrt(summed), rtol=1e-6)
    assert before.tolist() == [1, 2, 3]


@pytest.mark.parametrize("is_resource", [False, True])
def test_counting_up_to_a_limit(tenon, is_resource):
    graph = tf.Graph()
    with graph.as_default():
        counter = v1.Variable(np.int64(3), use_resource=is_resource)
        count = v1.count_up_to(counter, 5)
    session = tenon.session(graph)
    with pytest.raises(RefusalError):
        session.run(count)
    session.run(targets=counter.initializer)
    assert [session.run(count), session.run(count)] == [3, 4]
    with pytest.raises(RefusalError, match="limit of 5"):
        session.run(count)


def test_temporary_variables(tenon):
    def accumulate(x, name):
        variable = raw.TemporaryVariable(shape=[2], dtype=tf.float32, var_name=name)
        variable = raw.AssignAdd(ref=raw.Assign(ref=variable, value=x), value=x * x)
        return raw.DestroyTemporaryVariable(ref=variable, var_name=name)

    tenon.check(lambda x: [accumulate(x, "a"), accumulate(-x, "b")], [2.0, 5.0])


@pytest.mark.parametrize("is_resource", [False, True])
@pytest.mark.parametrize("optimizer", [v1.train.AdamOptimizer, v1.train.AdagradOptimizer])
def test_tf1_minimize(tenon, rng, optimizer, is_resource):
    graph = tf.Graph()
    with graph.as_default():
        table, weights = (
            v1.Variable(np.float32(rng.standard_normal(shape)), use_resource=is_resource)
            for shape in [(9, 4), (4, 3)]
        )
        words, labels = v1.placeholder(tf.int32, [None]), v1.placeholder(tf.int32, [None])
        logits = tf.tanh(tf.gather(table, words)) @ weights
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        train = optimizer(0.1).minimize(loss, v1.train.create_global_step())
        initialize = v1.global_variables_initializer()
        state = [variable.read_value() for variable in v1.global_variables()]
    session = tenon.session(graph)
    session.run(targets=initialize)
    feeds = {words: [1, 4, 4, 8, 0], labels: [0, 2, 2, 1, 1]}
    losses = []
    for _ in range(5):
        losses.append(float(session.run(loss, feeds)))
        session.run((), feeds, train)
        session.run(state)
    assert losses == sorted(set(losses), reverse=True)


def test_a_keras_training_step_is_seen_by_the_other_signature(tenon, rng, tmp_path):
    keras.utils.set_random_seed(0)
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((6, 6, 2)),
            layers.Conv2D(4, 3, use_bias=False),
            layers.BatchNormalization(momentum=0.5),
            layers.ReLU(),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dense(3),
        ]
    )
    optimizer = keras.optimizers.Adam(0.02, epsilon=1e-3)
    optimizer.build(model.trainable_variables)

    def train(x, y):
        with tf.GradientTape() as tape:
            logits = model(x, training=True)
            loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)(y, logits)
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return {"loss": loss}

    pictures = tf.TensorSpec([None, 6, 6, 2], name="x")
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serve", lambda x: {"logits": model(x)}, [pictures])
    archive.add_endpoint("train", train, [pictures, tf.TensorSpec([None], tf.int32, name="y")])
    archive.write_out(str(tmp_path), verbose=False)

    session = tenon.saved_model(tmp_path)
    x, y = np.float32(rng.standard_normal((8, 6, 6, 2))), np.int32(rng.integers(0, 3, 8))
    logits, losses = [], []
    for _ in range(5):
        logits.append(session.call({"x": x}, "serve")["logits"].tobytes())
        losses.append(session.call({"x": x, "y": y}, "train")["loss"])
    assert len(set(logits)) == 5
    assert losses[-1] < losses[0]

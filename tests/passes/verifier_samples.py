"""Small functions in the tf dialect, valid and invalid, for each op with a verifier of its own."""

import itertools
import random

VARIANT = "!tf_type.variant"
MOST_PER_OP = 60


def tensor(shape, dtype="f32"):
    """`shape` reads as in MLIR: "2x?", "*", or "" for a scalar."""
    return f"tensor<{shape}x{dtype}>" if shape else f"tensor<{dtype}>"


def tensors(shapes, dtype="f32"):
    return [tensor(shape, dtype) for shape in shapes]


def listed(items):
    return ", ".join(items)


def constant(values):
    """An operand of `function` that is an int32 vector with these elements."""
    return tensor(str(len(values)), "i32"), values


def function(op, operands, results, attributes="", name="main"):
    """A function of one op. Each operand is an argument's type, or a `constant`."""
    arguments, lines, types = [], [], []
    for index, operand in enumerate(operands):
        kind, values = operand if isinstance(operand, tuple) else (operand, None)
        types.append(kind)
        if values is None:
            arguments.append(f"%x{index}: {kind}")
        else:
            lines.append(
                f'%x{index} = "tf.Const"() {{value = dense<{values}> : {kind}}} : () -> {kind}'
            )
    inputs = listed(f"%x{index}" for index in range(len(operands)))
    outputs = listed(f"%y{index}" for index in range(len(results)))
    lines.append(
        f'{outputs} = "{op}"({inputs}) {{{attributes}}} : ({listed(types)}) -> ({listed(results)})'
    )
    lines.append(f"func.return {outputs} : {listed(results)}")
    body = "".join(f"  {line}\n" for line in lines)
    return f"func.func @{name}({listed(arguments)}) -> ({listed(results)}) {{\n{body}}}\n"


def one_result(op, *choices):
    """Every combination of operands, with the last choice as the result."""
    return [function(op, types[:-1], types[-1:]) for types in itertools.product(*choices)]


def reshape():
    shapes = [
        constant(dims) for dims in ([3, 2], [-1, 2], [-1, -1], [4, -1], [7], [-2, 3], [0, -1])
    ]
    shapes += tensors(["2", "?", "*", "2x1", ""], "i32")
    return one_result(
        "tf.Reshape", tensors(["2x3", "?x3", "*"]), shapes, tensors(["3x2", "?x?", "6", "2x3", "*"])
    )


def shape():
    results = [
        *tensors(["2", "3", "0", "?", "*", "", "1x2"], "i32"),
        tensor("2", "i64"),
        tensor("2"),
    ]
    return one_result("tf.Shape", tensors(["2x3", "?x?", "", "*"]), results)


def softmax():
    kinds = [*tensors(["", "3", "?x3", "2x4", "*"]), tensor("3", "i32"), tensor("3", "f16")]
    return one_result("tf.Softmax", kinds, kinds)


def transpose():
    orders = [constant(axes) for axes in ([1, 0], [0, 1], [-1, 0], [2, 0], [0, 0], [1, 0, 2])]
    orders += tensors(["2", "3", "?", "*", "2x1"], "i32")
    return one_result(
        "tf.Transpose", tensors(["2x3", "?x3", "*"]), orders, tensors(["3x2", "?x?", "3x2x1", "*"])
    )


def broadcast_to():
    shapes = [constant([2, 3]), constant([3]), *tensors(["2", "?", "*", "2x1"], "i32")]
    return one_result(
        "tf.BroadcastTo", tensors(["3", "2", "1x3", "*"]), shapes, tensors(["2x3", "?x?", "3", "*"])
    )


def bitcast():
    kinds = (
        tensors(["2", "", "*"]) + tensors(["2", "3"], "i32") + tensors(["2", "2x4", "2x?"], "i8")
    )
    kinds += [*tensors(["", "2"], "complex<f32>"), tensor("", "f64")]
    return one_result("tf.Bitcast", kinds, kinds)


def fused_batch_norm():
    valid = [tensor("1x2x2x3"), *tensors(["3"] * 4)]
    cases = [valid]
    for position in range(5):
        for other in [
            *tensors(["*", "?", "4", "", "1x3", "?x?x?x?", "1x2x2x2x3"]),
            tensor("3", "i32"),
        ]:
            cases.append([*valid[:position], other, *valid[position + 1 :]])
    return [
        function("tf.FusedBatchNorm", operands, tensors(["*"] * 5), "is_training = false")
        for operands in cases
    ]


def fake_quant_with_arguments():
    return [
        function(
            "tf.FakeQuantWithMinMaxArgs",
            [tensor("8")],
            [result],
            f"min = {low} : f32, max = 1.0 : f32, num_bits = {bits} : i64",
        )
        for low in (-1.0, 0.5, 1.0, 2.0)
        for bits in (1, 2, 16, 17)
        for result in tensors(["8", "7"])
    ]


def fake_quant_with_variables():
    ends = [*tensors(["", "1", "*"]), tensor("", "i32")]
    return [
        function(
            "tf.FakeQuantWithMinMaxVars",
            [tensor("8"), low, high],
            [tensor("8")],
            f"num_bits = {bits} : i64",
        )
        for low, high, bits in itertools.product(ends, ends, (1, 8, 17))
    ]


def random_uniform():
    shapes = [constant([2, 3]), *tensors(["2", "?", "*", "", "2x1"], "i32"), tensor("2")]
    return one_result("tf.RandomUniform", shapes, [*tensors(["2x3", "?", "*"]), tensor("*", "i32")])


def new_list(op):
    handles = [
        tensor("", VARIANT + subtypes)
        for subtypes in ("<tensor<*xf32>>", "<tensor<?x?xi32>>", "", "<tensor<f32>, tensor<f32>>")
    ]
    return one_result(
        op, tensors(["", "2", "*", "2x1"], "i32"), tensors(["", "1", "*"], "i32"), handles
    )


# Each type is cast-compatible with some of the others in its group.
SIMILAR_TYPES = [
    [*tensors(["2", "?", "*", "3", "2x2"]), tensor("2", "i32")],
    [tensor("", VARIANT + held) for held in ("", "<tensor<2xf32>>", "<tensor<3xi32>>")],
    [
        tensor("", "!tf_type.resource" + held)
        for held in ("", "<tensor<2xf32>>", "<tensor<?xf32>>", "<tensor<3xf32>>", "<tensor<2xi32>>")
    ],
]


def type_lists(generator, count):
    """Lists of types that mostly agree, in length too."""
    group = generator.choice([SIMILAR_TYPES[0], *SIMILAR_TYPES])
    return [
        [generator.choice(group if generator.random() < 0.3 else group[:2])]
        * (2 if generator.random() < 0.04 else 1)
        for _ in range(count)
    ]


def callee(generator, name, arguments, results):
    """Now and then under another name, so that it is missing."""
    return function("tf.Other", arguments, results, name=name + "_" * (generator.random() < 0.04))


def conditional(generator):
    operands, results, *branches = type_lists(generator, 6)
    attributes = "then_branch = @yes, else_branch = @no, is_stateless = false"
    return (
        function("tf.If", [tensor("", "i1"), *operands], results, attributes)
        + callee(generator, "yes", *branches[:2])
        + callee(generator, "no", *branches[2:])
    )


def loop(generator):
    operands, results, tested, *body = type_lists(generator, 5)
    attributes = "cond = @test, body = @step, is_stateless = false"
    attributes += ", shape_invariant" * (generator.random() < 0.3)
    answers = [tensor("", "i1")] * (2 if generator.random() < 0.05 else 1)
    return (
        function("tf.While", operands, results, attributes)
        + callee(generator, "test", tested, answers)
        + callee(generator, "step", *body)
    )


def samples(most_per_op=MOST_PER_OP):
    """The texts of modules, by op."""
    generator = random.Random(0)
    every = {
        "If": [conditional(generator) for _ in range(most_per_op)],
        "While": [loop(generator) for _ in range(most_per_op)],
        "Reshape": reshape(),
        "Shape": shape(),
        "Softmax": softmax(),
        "Transpose": transpose(),
        "BroadcastTo": broadcast_to(),
        "Bitcast": bitcast(),
        "FusedBatchNorm": fused_batch_norm(),
        "FakeQuantWithMinMaxArgs": fake_quant_with_arguments(),
        "FakeQuantWithMinMaxVars": fake_quant_with_variables(),
        "RandomUniform": random_uniform(),
        "EmptyTensorList": new_list("tf.EmptyTensorList"),
        "TensorListReserve": new_list("tf.TensorListReserve"),
    }
    return {
        op: generator.sample(texts, min(len(texts), most_per_op)) for op, texts in every.items()
    }

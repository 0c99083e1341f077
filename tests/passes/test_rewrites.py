"""Through `tenon opt`, each rewrite fires, and each guard holds one back.

A case is written as an expression. `a`, `b` and `c` are arguments and a number is a constant, all
of the case's type unless one follows them: `Less(a, b):2xi1`. An op's result has the type of its
first operand unless one follows it. tests/unit/test_patterns.c checks that results are kept.
"""

import ast
import re
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf

OP = re.compile(r'(%[\w#]+)(?::\d+)? = "tf\.(\w+)"\(([^)]*)\)')
FLOATS, COMPLEXES, INTEGERS = "2xf32", "2xcomplex<f32>", "2xi32"
COMPARISONS = {
    "Less": "GreaterEqual",
    "LessEqual": "Greater",
    "Greater": "LessEqual",
    "GreaterEqual": "Less",
}


class Function:
    """Writes expressions as a function in the tf dialect."""

    def __init__(self, expressions, kind):
        self.kind, self.arguments, self.lines, self.known = kind, {}, [], {}
        # `Op(x):TYPE` becomes `Op(x)["TYPE"]`, which Python can parse.
        source = re.sub(r":([\w?*<>!.]+)", r'["\1"]', expressions)
        self.results = [self.emit(node) for node in ast.parse(f"[{source}]").body[0].value.elts]

    def emit(self, node, kind=None):
        """Gives the value's name and type. Equal expressions are one value."""
        if isinstance(node, ast.Subscript):
            return self.emit(node.value, node.slice.value)
        if isinstance(node, ast.Name):
            return f"%{node.id}", self.arguments.setdefault(node.id, kind or self.kind)
        key = ast.dump(node), kind
        if key not in self.known:
            self.known[key] = self.emit_op(node, kind)
        return self.known[key]

    def emit_op(self, node, kind):
        if isinstance(node, ast.Call):
            op, operands = node.func.id, [self.emit(operand) for operand in node.args]
            kind = kind or operands[0][1]
            attributes = ", ".join(f"{item.arg} = {item.value.value}" for item in node.keywords)
        else:
            op, operands, kind = "Const", [], kind or self.kind.removeprefix("2x")
            attributes = f"value = dense<{ast.literal_eval(node)}> : tensor<{kind}>"
        name = f"%{len(self.lines)}"
        names, kinds = self.listed(operands)
        start, result = ("", "") if kind == "none" else (f"{name} = ", f"tensor<{kind}>")
        self.lines.append(f'{start}"tf.{op}"({names}) {{{attributes}}} : ({kinds}) -> ({result})')
        return name, kind

    @staticmethod
    def listed(values):
        return ", ".join(name for name, _ in values), ", ".join(f"tensor<{k}>" for _, k in values)

    def __str__(self):
        arguments = ", ".join(f"%{n}: tensor<{k}>" for n, k in sorted(self.arguments.items()))
        names, kinds = self.listed([value for value in self.results if value[1] != "none"])
        end = f"func.return {names} : {kinds}" if names else "func.return"
        return "\n".join([f"func.func @main({arguments}) -> ({kinds}) {{", *self.lines, end, "}"])


def optimised(tenon, expressions, kind, passes="canonicalize"):
    done = tenon.command("opt", "-", "--passes", passes, input=str(Function(expressions, kind)))
    assert done.returncode == 0, done.stderr
    return done.stdout


def as_expressions(text):
    """What a printed function returns, without types and attributes."""
    meanings = {f"%arg{index}": name for index, name in enumerate("abc")}
    for name, op, operands in OP.findall(text):
        inner = ", ".join(meanings[operand] for operand in re.findall(r"%\w+", operands))
        meanings[name] = "Const" if op == "Const" else f"{op}({inner})"
    returned = re.search(r"return([^:\n]*)", text).group(1)
    return ", ".join(meanings[name] for name in re.findall(r"%\w+", returned))


def ops_in(text):
    return Counter(re.findall(r'"(\w+\.[\w.]+)"\(', text))


FIRED = [
    ("Add(a, b)", FLOATS, "AddV2(a, b)"),
    ("Add(Neg(a), b)", INTEGERS, "Sub(b, a)"),
    ("AddV2(a, Neg(b))", COMPLEXES, "Sub(a, b)"),
    ("Sub(a, Neg(b))", FLOATS, "AddV2(a, b)"),
    ("Mul(1.0, a):2xf32, Mul(b, 1.0), RealDiv(c, 1.0)", FLOATS, "a, b, c"),
    ("Pow(a, 1), Pow(b, 2)", INTEGERS, "a, Square(b)"),
    ("Div(a, b)", COMPLEXES, "RealDiv(a, b)"),
    ("Div(a, Sqrt(b))", FLOATS, "Mul(a, Rsqrt(b))"),
    ("RealDiv(a, Sqrt(b))", "2xf64", "Mul(a, Rsqrt(b))"),
    ("Xdivy(a, Sqrt(b))", FLOATS, "MulNoNan(Rsqrt(b), a)"),
    ("Square(Sub(a, b))", FLOATS, "SquaredDifference(a, b)"),
    ("Square(Sub(a, b))", INTEGERS, "SquaredDifference(a, b)"),
    ("Log(Softmax(a))", FLOATS, "LogSoftmax(a)"),
    ("Neg(Neg(a)), Reciprocal(Reciprocal(b)), Inv(Inv(c))", FLOATS, "a, b, c"),
    ("Conj(Conj(a))", COMPLEXES, "a"),
    ("Invert(Invert(a))", INTEGERS, "a"),
    ("LogicalNot(LogicalNot(a))", "2xi1", "a"),
    ("LogicalNot(Equal(a, b):2xi1)", FLOATS, "NotEqual(a, b)"),
    ("LogicalNot(NotEqual(a, b):2xi1)", FLOATS, "Equal(a, b)"),
    *[(f"LogicalNot({op}(a, b):2xi1)", INTEGERS, f"{to}(a, b)") for op, to in COMPARISONS.items()],
    ("LogicalNot(Less(Cast(a):2xf32, 0.5:f32):2xi1)", INTEGERS, "GreaterEqual(Cast(a), Const)"),
    ("LogicalNot(Less(Cast(a):2xi32, b:2xi32):2xi1)", FLOATS, "GreaterEqual(Cast(a), b)"),
    ("Cast(a), Bitcast(b), Identity(c)", FLOATS, "a, b, c"),
    ("Cast(a):?xf32", FLOATS, "a"),
    ("Bitcast(Bitcast(a):2xi32):2x4xi8", FLOATS, "Bitcast(a)"),
    ("Bitcast(Bitcast(a):2x4xi8):2x4xui8", FLOATS, "Bitcast(a)"),
    ("Bitcast(Bitcast(a):2x4xi8):2xi32", FLOATS, "Bitcast(a)"),
    ("Bitcast(Bitcast(a):2xi32):2xf32", FLOATS, "a"),
    ("LeakyRelu(a, alpha='1.0 : f32')", FLOATS, "a"),
    ("Pad(a, 0:1x2xi32), PadV2(b, 0:1x2xi32, 5.0)", FLOATS, "a, b"),
    ("PadV2(a, 1:1x2xi32, 0.0):4xf32", FLOATS, "Pad(a, Const)"),
    ("Sum(a, 1:i32, keep_dims='true')", "2x1xf32", "a"),
]

HELD_BACK = {
    "strings": ("Add(a, b)", "2x!tf_type.string"),
    "integer division": ("Div(a, b)", INTEGERS),
    "a one that broadcasts": ("Mul(a, 1.0:3x2xf32):3x2xf32", FLOATS),
    "a complex one": ("Mul(a, '(1.0, 0.0)')", COMPLEXES),
    "a cube, which takes more ops": ("Pow(a, 3.0)", FLOATS),
    "truncation": ("TruncateDiv(a, Sqrt(b))", FLOATS),
    "a complex root": ("RealDiv(a, Sqrt(b)), Xdivy(b, Sqrt(a))", COMPLEXES),
    "a shared root": ("RealDiv(a, Sqrt(c)), Xdivy(b, Sqrt(c))", FLOATS),
    "a complex difference": ("Square(Sub(a, b))", COMPLEXES),
    "a narrow difference": ("Square(Sub(a, b))", "2xi8"),
    "a shared difference": ("Square(Sub(a, b)), Sub(a, b)", FLOATS),
    "integer reciprocals": ("Reciprocal(Reciprocal(a))", INTEGERS),
    "complex reciprocals": ("Reciprocal(Reciprocal(a))", COMPLEXES),
    **{f"NaN in {op}": (f"LogicalNot({op}(a, b):2xi1)", FLOATS) for op in COMPARISONS},
    "NaN on the left": ("LogicalNot(Less(a, 1.0):2xi1)", FLOATS),
    "a constant NaN": ("LogicalNot(Less(Cast(a):2xf32, '0x7FC00000':f32):2xi1)", INTEGERS),
    "another dtype": ("Cast(a):2xi32, Bitcast(a):2xi32", FLOATS),
    "a refined shape": ("Cast(a):2xf32, Bitcast(a):?xf32, Neg(Neg(a)):2xf32", "*xf32"),
    "another width": ("Bitcast(Bitcast(a):2x2xi32):2x2x4xi8", "2xi64"),
    "a last dimension that may be refused": ("Bitcast(Bitcast(a):2xi32):2x4xui8", "2x?xi8"),
    "another slope": ("LeakyRelu(a, alpha='0.5 : f32')", FLOATS),
    "a real reduction": ("Sum(a, 0:i32, keep_dims='true'):1xf32", FLOATS),
    "axes that may be refused": ("Sum(a, b:i32, keep_dims='true')", "1xf32"),
    "padding with a negative zero": ("PadV2(a, 1:1x2xi32, -0.0):4xf32", FLOATS),
    "a padding that may be refused": ("Pad(a, b:1x2xi32), PadV2(a, 0:1x2xi32, c:*xf32)", FLOATS),
    "what a gradient needs": ("StopGradient(a)", FLOATS),
    "a shape that is not static": ("Shape(a):1xi32", "?xf32"),
    "an assertion that may fail": ("Assert(a, a):none, Assert('false', a):none", "i1"),
    "ops that decompose": ("Softmax(a), ZerosLike(b:?xf32), FakeQuantWithMinMaxArgs(a)", FLOATS),
    "a view that takes two ops": ("Transpose(a, [1, 0]:2xi32):1x?xf32", "?x1xf32"),
}


@pytest.mark.parametrize(("expressions", "kind", "expected"), FIRED)
def test_a_rewrite_fires(tenon, expressions, kind, expected):
    assert as_expressions(optimised(tenon, expressions, kind)) == expected


@pytest.mark.parametrize("reason", HELD_BACK)
def test_a_guard_holds_a_rewrite_back(tenon, reason):
    expressions, kind = HELD_BACK[reason]
    assert ops_in(optimised(tenon, expressions, kind)) == ops_in(str(Function(expressions, kind)))


def test_ops_that_do_nothing_are_dropped(tenon):
    assert not ops_in(optimised(tenon, "Assert('true', a):none, NoOp():none", "i1"))


def test_a_negated_equality_keeps_its_attribute(tenon):
    expression = "LogicalNot(Equal(a, b, incompatible_shape_error='false'):*xi1)"
    text = optimised(tenon, expression, "?xf32")
    assert re.search(r"tf.NotEqual.*incompatible_shape_error = false", text)


def test_a_new_op_keeps_the_device(tenon):
    text = optimised(tenon, """Add(a, b, device='"/gpu"')""", FLOATS)
    assert re.search(r'tf.AddV2.*device = "/gpu"', text)


def test_a_conditional_stays_for_what_its_functions_may_do(tenon):
    text = """
    func.func @main(%a: tensor<i1>) {
      "tf.If"(%a, %a) {then_branch = @check, else_branch = @check, is_stateless = false}
          : (tensor<i1>, tensor<i1>) -> ()
      return
    }
    func.func private @check(%a: tensor<i1>) {
      "tf.Assert"(%a, %a) : (tensor<i1>, tensor<i1>) -> ()
      return
    }
    """
    assert '"tf.If"' in tenon.command("opt", "-", "--passes", "canonicalize", input=text).stdout


def test_a_new_op_takes_over_a_refined_shape(tenon):
    text = optimised(tenon, "Log(Softmax(a)):2x3xf32", "*xf32")
    assert re.search(r"tf.LogSoftmax.*-> tensor<2x3xf32>", text)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("Shape(a:2x3xf32):2xi32", "dense<[2, 3]> : tensor<2xi32>"),
        ("Rank(a:?x?xf32):i32", "dense<2> : tensor<i32>"),
        ("LeakyRelu(-4.0, alpha='0.5 : f32')", "dense<-2.000000e+00> : tensor<f32>"),
        ("TruncateDiv(7.0, Sqrt(4.0))", "dense<3.000000e+00> : tensor<f32>"),
        ("Softmax([1.0, 1.0]:2xf32)", "dense<5.000000e-01> : tensor<2xf32>"),
        ("Mul('1.0e-30', '1.0e-10')", "dense<0.000000e+00> : tensor<f32>"),
    ],
)
def test_constants_fold(tenon, expression, value):
    text = optimised(tenon, expression, FLOATS)
    assert ops_in(text) == {"tf.Const": 1}
    assert value in text


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("Identity([1, 2]:2xi32):*xi32", "2xi32"),
        ("Range(0:i32, 5:i32, 2:i32):*xi32", "3xi32"),
        ("Rank(a:*xf32):*xi32", "i32"),
        ("Reshape(a, [-1, 2]:2xi32):*xf32", "3x2xf32"),
        ("Transpose(a, [1, 0]:2xi32):*xf32", "3x2xf32"),
    ],
)
def test_result_types_are_inferred(tenon, expression, result):
    text = optimised(tenon, expression, "2x3xf32", "shape-inference")
    assert re.search(rf"return %\w+ : tensor<{result}>", text)


def test_decomposing_spells_ops_out(tenon):
    text = optimised(tenon, "Pow(StopGradient(a), 3.0)", FLOATS, "decompose")
    assert as_expressions(text) == "Mul(Square(a), a)"
    assert as_expressions(optimised(tenon, "Pow(a, 3.0)", "2xf16", "decompose")) == "Pow(a, Const)"
    ops = ops_in(optimised(tenon, "Softmax(a)", FLOATS, "decompose"))
    assert "tf.Softmax" not in ops
    assert ops["tf.Exp"] == 1


def test_the_log_of_a_softmax_is_finite_when_a_model_runs(tenon):
    result = tenon.run(lambda x: tf.math.log(tf.nn.softmax(x)), np.float32([0, -200]))
    assert result.tolist() == [0, -200]

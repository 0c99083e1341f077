"""The tfr dialect in `tenon opt`: its text, its verifier, and what its functions expand to."""

import re

import pytest

TENSOR = "!tfr.tensor"
UNARY = f"({TENSOR}) -> {TENSOR}"
BINARY = f"({TENSOR}, {TENSOR}) -> {TENSOR}"

EVERY_FORM = f"""
tfr.func @tf__blend_(!tfr.tensor_list<N,T>,f32{{tfr.name="w",tfr.type="float"}})
    -> (!tfr.tensor<T>) attributes {{N,T,w}}
tfr.func @tf__all(%x: {TENSOR}, %list: !tfr.tensor_list, %n: i32{{tfr.name="n",tfr.default=-2}},
                  %w: f32 {{tfr.name = "w"}}) -> (!tfr.tensor_list) {{
  %zero = arith.constant 0 : index
  %one = constant 1 : index
  %kind = tfr.constant [f32, "a", 3] -> !tfr.attr
  %dtype = tfr.get_element_type %x -> !tfr.attr
  %same = tfr.equal %kind, %dtype {{note}} -> i1
  %shape = tfr.get_shape %x -> !shape.shape
  %rank = shape.rank %shape : !shape.shape -> !shape.size
  %size = shape.get_extent %shape, %zero: !shape.shape, index -> !shape.size
  %axes = shape.size_to_index %rank : !shape.size
  %length = tfr.get_length %list -> index
  %a = arith.addi %n, %n : i32
  %b = subi %a, %n : i32
  %c = arith.muli %a, %b : i32
  %end = arith.index_cast %c : i32 to index
  %less = cmpi "ult", %a, %b : i32
  %sum = arith.addf %w, %w : f32
  %more = arith.cmpf ogt, %sum, %w : f32
  %built = "tfr.constant_tensor"(%w) : (f32) -> tensor<f32>
  %loose = tfr.cast(%built) : (tensor<f32>) -> {TENSOR}
  scf.if %less {{
  }}
  scf.for %j = %a to %b step %c : i32 {{
    scf.yield
  }}
  %r:2 = scf.for %i = %zero to %length step %one iter_args(%p=%x, %q = %loose)
      -> ({TENSOR}, {TENSOR}) {{
    %item = tfr.get_element %list[%i] : (!tfr.tensor_list, index) -> {TENSOR}
    %next = scf.if %same -> {TENSOR} {{
      scf.yield %item : {TENSOR}
    }} else {{
      %s = tfr.call @tf__add(%p, %item) : ({TENSOR}, {TENSOR}) -> ({TENSOR}) loc("ops.py":3:4)
      scf.yield %s : {TENSOR}
    }}
    scf.yield %q, %next : {TENSOR}, {TENSOR}
  }}
  %out = "tfr.build_list"(%r#0, %r#1) : ({TENSOR}, {TENSOR}) -> !tfr.tensor_list
  tfr.return %out : !tfr.tensor_list
}}
"""


@pytest.fixture
def opt(tenon, tmp_path):
    def command(text, *words):
        (tmp_path / "in.mlir").write_text(text)
        return tenon.command("opt", "in.mlir", *words, cwd=tmp_path)

    return command


def module(body, arguments="", attributes="", operand="tensor<2x?xf32>", result="tensor<*xf32>"):
    """A use of the op MyOp, and a definition that takes %x and returns %y. `body` is on line 7."""
    return f"""func.func @main(%x: {operand}) -> {result} {{
  %0 = "tf.MyOp"(%x) {{{attributes}}} : ({operand}) -> {result} loc("layer/mine")
  return %0 : {result}
}}
tfr.func @tf__my_op(%x: {TENSOR}{arguments}) -> {TENSOR} {{
  %zero = arith.constant 0 : index %one = arith.constant 1 : index
  {body}
  tfr.return %y : {TENSOR}
}}
"""


@pytest.fixture
def expand(opt):
    """Gives the text of the function `main` with its composites expanded."""

    def expanded(text, name="expand-composites"):
        done = opt(text, "--passes", name)
        assert done.returncode == 0, done.stderr
        return done.stdout.split("tfr.func")[0]

    return expanded


def ops_in(text):
    return re.findall(r'"tf\.(\w+)"', text)


def test_printing_is_a_fixed_point(opt):
    first = opt(EVERY_FORM)
    assert first.returncode == 0, first.stderr
    assert opt(first.stdout).stdout == first.stdout
    generic = set(re.findall(r'"(\w+\.\w+)"\(', first.stdout))
    assert generic == {"tfr.cast", "tfr.constant_tensor", "tfr.build_list"}
    assert "arith.cmpi ult, " in first.stdout
    assert "iter_args(%arg6 = %arg0, %arg7 = " in first.stdout


@pytest.mark.parametrize(
    "op",
    [
        '%0 = "arith.addi"(%a) : (i32) -> i32',
        '%0 = "arith.cmpi"(%a, %a) {predicate = 40 : i64} : (i32, i32) -> i1',
        '%0 = "tfr.constant"() : () -> !tfr.attr',
        '"scf.for"(%a) : (i32) -> ()',
        '"scf.if"(%a, %a) : (i32, i32) -> ()',
    ],
)
def test_an_op_that_its_form_cannot_show_stays_generic(opt, op):
    assert op in opt(f"func.func @f(%a: i32) {{\n{op}\nreturn\n}}").stdout.replace("%arg0", "%a")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%n = tfr.get_length %x -> index", "operand #0 cannot be of type '!tfr.tensor'"),
        (f'%c = "tfr.cast"() : () -> {TENSOR}', "has too few operands"),
        (f'%l = "tfr.build_list"(%x) : ({TENSOR}) -> !tfr.attr', "operand #0 cannot be"),
        ("%b = arith.cmpi less, %one, %one : index", "expected a predicate"),
        ("%b = arith.addi %one, %one : i32", "is said to be 'i32'"),
        ("scf.if %one {}", "operand #0 cannot be of type 'index'"),
        ("%t = arith.constant true %r = scf.if %t -> i1 { scf.yield %t : i1 }", "an 'else'"),
        ("%r = scf.for %i = %one to %one step %one iter_args(%a = %one) -> index {}", "yield"),
        ("scf.for %i = %one until %one {}", "expected 'to'"),
        (f"tfr.return %x : {TENSOR}", "must be the last op"),
    ],
)
def test_faulty_functions_are_refused_where_they_stand(opt, body, message):
    done = opt(module(f"{body}\n%y = tfr.call @tf__neg(%x) : {UNARY}"))
    assert done.returncode == 1
    assert re.match(r"in\.mlir:7:\d+: error: .*" + re.escape(message), done.stderr), done.stderr


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("@tf__a_(i32)", "argument #0 is an attribute, and requires a 'tfr.name'"),
        ("@tf__a_() -> i32", "result #0 cannot be of type 'i32'"),
        (f"@tf__a() -> {TENSOR} {{ tfr.return }}", "must end with a 'tfr.return' of its results"),
    ],
)
def test_faulty_signatures_are_refused(opt, function, message):
    assert f"in.mlir:1:1: error: 'tfr.func' op {message}" in opt(f"tfr.func {function}").stderr


CHOICE = f"""%relu = tfr.constant "relu" -> !tfr.attr
  %is_relu = tfr.equal %act, %relu -> i1
  %y = scf.if %is_relu -> {TENSOR} {{
    %r = tfr.call @tf__relu(%x) : {UNARY}
    scf.yield %r : {TENSOR}
  }} else {{
    %r = tfr.call @tf__tanh(%x) : {UNARY}
    scf.yield %r : {TENSOR}
  }}"""
ACT = ', %act: !tfr.attr {tfr.name = "act", tfr.default = "relu"}'


@pytest.mark.parametrize("name", ["expand-composites", "decompose"])
def test_an_attribute_or_its_default_picks_the_branch(expand, name):
    assert ops_in(expand(module(CHOICE, ACT), name)) == ["Relu"]
    assert ops_in(expand(module(CHOICE, ACT, 'act = "tanh"'), name)) == ["Tanh"]


def repeated(end):
    return f"""%y = scf.for %i = %zero to {end} step %one iter_args(%a = %x) -> {TENSOR} {{
    %b = tfr.call @tf__sin(%a) : {UNARY}
    scf.yield %b : {TENSOR}
  }}"""


COUNT = ', %n: index {tfr.name = "n"}'


@pytest.mark.parametrize("count", [-1, 0, 3, 5000])
def test_loops_are_unrolled(expand, count):
    assert ops_in(expand(module(repeated("%n"), COUNT, f"n = {count}"))) == ["Sin"] * count


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("%a = arith.constant 100 : i8 %v = arith.muli %a, %a : i8", "16> : tensor<i8>"),
        ("%v = arith.subi %zero, %one : index", "-1> : tensor<i64>"),
        (
            "%a = arith.constant 1.5 : f32 %v = arith.mulf %a, %a : f32",
            "2.250000e+00> : tensor<f32>",
        ),
        ("%a = arith.constant -1 : index %v = arith.cmpi slt, %a, %one : index", "true>"),
        ("%a = arith.constant -1 : index %v = arith.cmpi ult, %a, %one : index", "false>"),
        ("%v = arith.cmpi sge, %one, %one : index", "true>"),
        ("%v = arith.cmpi ne, %one, %one : index", "false>"),
        ("%a = arith.constant 0x7FC00000 : f32 %v = arith.cmpf oeq, %a, %a : f32", "false>"),
        ("%a = arith.constant 0x7FC00000 : f32 %v = arith.cmpf ule, %a, %a : f32", "true>"),
        ("%a = arith.constant 2.0 : f32 %v = arith.cmpf one, %a, %a : f32", "false>"),
        ('%v = tfr.constant ["a", "b"] -> !tfr.attr', '["a", "b"]>'),
        (
            "%s = tfr.get_shape %x -> !shape.shape %r = shape.rank %s : !shape.shape -> index "
            "%e = shape.get_extent %s, %zero : !shape.shape, index -> index "
            '%v = "tfr.build_list"(%r, %e, %one) : (index, index, index) -> !tfr.attr',
            "[2, 2, 1]>",
        ),
    ],
)
def test_attributes_are_worked_out(expand, lines, expected):
    of_type = "i1" if "cmp" in lines else lines.split()[-1]
    body = f"""{lines}
  %t = "tfr.constant_tensor"(%v) : ({of_type}) -> {TENSOR}
  %y = tfr.call @tf__identity(%x) : {UNARY}"""
    assert f"dense<{expected}" in expand(module(body))


def test_literals_take_the_dtype_of_their_use(expand):
    body = f"""%half = arith.constant 0.5 : f32
  %a = tfr.call @tf__mul(%half, %x) : (f32, {TENSOR}) -> {TENSOR}
  %two = arith.constant 2 : i64
  %parts = tfr.call @tf__split(%zero, %a, %two) : (index, {TENSOR}, i64) -> !tfr.tensor_list
  %y = tfr.get_element %parts[%one] : (!tfr.tensor_list, index) -> {TENSOR}"""
    text = expand(module(body, operand="tensor<4xf16>", result="tensor<2xf16>"))
    assert '"tf.Mul"(%1, %arg0) : (tensor<f16>, tensor<4xf16>)' in text
    assert ": (tensor<i32>, tensor<4xf16>) -> (tensor<2xf16>, tensor<2xf16>)" in text


def test_attributes_reach_ops_by_position_and_by_name(expand):
    body = f"""%yes = arith.constant true
  %a = tfr.call @tf__mat_mul(%x, %x, %yes) {{grad_b = true}} : ({TENSOR}, {TENSOR}, i1) -> {TENSOR}
  %dtype = tfr.get_element_type %x -> !tfr.attr
  %c = tfr.call @tf__const(%one, %dtype) : (index, !tfr.attr) -> {TENSOR}
  %y = tfr.call @tf__add_v2(%a, %c) : {BINARY}"""
    text = expand(module(body))
    assert all(part in text for part in ["transpose_a = true", "grad_b = true", "1.000000e+00"])


def test_a_declared_op_that_tenon_lacks_is_raised_with_its_types(expand):
    body = f"""%l = "tfr.build_list"(%x, %x) : ({TENSOR}, {TENSOR}) -> !tfr.tensor_list
  %parts = tfr.call @tf__mix(%l) : (!tfr.tensor_list) -> !tfr.tensor_list
  %y = tfr.get_element %parts[%one] : (!tfr.tensor_list, index) -> {TENSOR}"""
    declaration = (
        'tfr.func @tf__mix_(!tfr.tensor_list<N, T>, i64 {tfr.name = "M", tfr.default = 3})'
        " -> !tfr.tensor_list<M, i32_>"
    )
    text = expand(module(body, result="tensor<7xi32>") + declaration)
    assert ops_in(text) == ["Mix", "EnsureShape"]
    assert "-> (tensor<*xi32>, tensor<*xi32>, tensor<*xi32>)" in text
    assert all(attribute in text for attribute in ["M = 3", "N = 2", "T = f32"])


def test_an_op_in_an_island_is_replaced_even_if_tenon_has_it(expand):
    text = f"""func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {{
  %0 = tf_executor.graph {{
    %y, %control = tf_executor.island wraps "tf.Relu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
    tf_executor.fetch %y : tensor<2xf32>
  }}
  return %0 : tensor<2xf32>
}}
tfr.func @tf__relu(%x: {TENSOR}) -> {TENSOR} {{
  %zero = arith.constant 0 : i32
  %y = tfr.call @tf__maximum(%x, %zero) : ({TENSOR}, i32) -> {TENSOR}
  tfr.return %y : {TENSOR}
}}"""
    assert ops_in(expand(text, "decompose")) == ["Const", "Maximum"]


def test_composites_use_others_from_several_files(opt, tmp_path):
    (tmp_path / "a.mlir").write_text(f"""tfr.func @tf__inner(%x: {TENSOR}) -> {TENSOR} {{
  %y = tfr.call @twice(%x) : {UNARY}
  tfr.return %y : {TENSOR}
}}""")
    (tmp_path / "b.mlir").write_text(f"""tfr.func @twice(%x: {TENSOR}) -> {TENSOR} {{
  %t = "tfr.cast"(%x) : ({TENSOR}) -> tensor<*xf32>
  %two = arith.constant dense<2.0> : tensor<f32>
  %y = "tf.Mul"(%t, %two) : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
  tfr.return %y : tensor<*xf32>
}}""")
    text = module(f"%y = tfr.call @tf__inner(%x) : {UNARY}")
    done = opt(text, "--passes", "decompose", "--ops", "a.mlir", "--ops", "b.mlir")
    assert ops_in(done.stdout) == ["Const", "Mul"], done.stderr
    twice = opt(text, "--ops", "a.mlir", "--ops", "a.mlir")
    assert "a.mlir:1:1: error: 'tfr.func' op defines Inner, as a.mlir does already" in twice.stderr


EXTENT = """%s = tfr.get_shape %x -> !shape.shape %e = shape.get_extent %s, %one : !shape.shape, \
index -> index"""
LIST = f'%l = "tfr.build_list"(%x) : ({TENSOR}) -> !tfr.tensor_list'
HUGE = "%n = arith.constant 9223372036854775807 : index"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"%y = tfr.call @tf__my_op(%x) : {UNARY}", "nested past the limit of 100"),
        (f"{HUGE} {repeated('%n')}".replace("\n", ""), "the limit of 250000 steps"),
        (f"{HUGE} scf.for %i = %zero to %n step %one {{}}", "the limit of 250000 steps"),
        pytest.param(
            f'%n = arith.constant 2000 : index %s = tfr.constant "{"a" * 10**6}" -> !tfr.attr '
            "scf.for %i = %zero to %n step %one { %same = tfr.equal %s, %s -> i1 }",
            "the limit of 250000 steps",
            id="long string",
        ),
        ("scf.for %i = %zero to %one step %zero {}", "the step of a loop must be positive"),
        (f"%y = tfr.call @tf__nothing(%x) : {UNARY}", "Nothing is neither defined, nor declared"),
        (f"%y = tfr.call @tf__mul(%x) : {UNARY}", "Mul takes 2 arguments, not 1"),
        (f"%y = tfr.call @tf__cast(%x) : {UNARY}", "attribute 'DstT' of Cast: it is missing"),
        (f"%y = tfr.call @tf__unpack(%x) : {UNARY}", "result 0 of Unpack is a list of tensors"),
        (f"%y = tfr.call @tf__add_n(%x) : {UNARY}", "expected a list of tensors"),
        (
            '%y = tfr.call @tf__conv2_d(%x, %x) {strides = [1, 1, 1, 1], padding = "SAME"}'
            f" : {BINARY}",
            "rank",
        ),
        (
            f"{HUGE} %l = tfr.call @tf__split(%n, %x, %one) : (index, {TENSOR}, index) -> "
            "!tfr.tensor_list",
            "does not fit in int32",
        ),
        (
            f"{LIST} %y = tfr.get_element %l[%one] : (!tfr.tensor_list, index) -> {TENSOR}",
            "a list of 1 tensors has no element 1",
        ),
        (EXTENT, "the dimension is not known when compiling"),
        (f'%t = "tfr.cast"(%x) : ({TENSOR}) -> tensor<*xi32>', "expected int32, not float32"),
        (f'%t = "tfr.cast"(%x) : ({TENSOR}) -> tensor<3x3xf32>', "not the shape [2,?]"),
        ('"other.op"() : () -> ()', "cannot evaluate 'other.op'"),
    ],
)
def test_failures_point_at_the_op_and_name_the_node(opt, body, message):
    ending = "" if "%y" in body else f"\n%y = tfr.call @tf__neg(%x) : {UNARY}"
    done = opt(module(body + ending), "--passes", "decompose")
    assert (done.returncode, done.stdout) == (1, "")
    first = r"in\.mlir:7:\d+: error: node 'layer/mine' \(MyOp\): .*" + re.escape(message)
    assert re.match(first, done.stderr), done.stderr
    assert "in.mlir:2:8: error: 'tf.MyOp' op cannot be decomposed" in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "attribute 'n' of MyOp: it is missing"),
        ({"attributes": 'n = "3"'}, "a value of kind string cannot be of type 'index'"),
        ({"attributes": "n = 1", "result": "tensor<*xi32>"}, "result 0: expected int32"),
    ],
)
def test_a_node_must_fit_the_definition(opt, options, message):
    done = opt(module(repeated("%n"), COUNT, **options), "--passes", "decompose")
    assert done.stderr.startswith("in.mlir:5:1: error: node 'layer/mine' (MyOp): ")
    assert message in done.stderr

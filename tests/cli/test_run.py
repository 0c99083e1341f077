"""`tenon run`: literals, files, conversions, and what it prints and writes."""

from urllib.parse import unquote

import numpy as np
import pytest

from harness.sample_models import HOSTILE_KEYS


@pytest.fixture
def run(tenon, models, tmp_path):
    """Runs a signature of the assorted model. One named after a dtype returns its input."""

    def command(signature, *words):
        model = models / "assorted"
        return tenon.command(
            "run", model, "-s", signature, *words, cwd=tmp_path, env={"LC_ALL": "C.UTF-8"}
        )

    return command


def assert_refused(done, message):
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


@pytest.mark.parametrize(
    ("dtype", "literal", "printed"),
    [
        ("float32", "3.5", "[]\n3.5"),
        ("float32", " [ [1, 2], [3e2, -4], ] ", "[2,2]\n[[1, 2],\n [300, -4]]"),
        ("float32", "[0.1,nan,-inf,16777217]", "[4]\n[0.1, nan, -inf, 16777216]"),
        ("float64", "0.30000000000000004", "[]\n0.30000000000000004"),
        ("float16", "0.5", "[]\n0.5"),
        ("complex64", "2", "[]\n2+0j"),
        ("int32", "[[],[]]", "[2,0]\n[]"),
        ("int32", "[010,2.0]", "[2]\n[10, 2]"),
        ("int64", "-9223372036854775807", "[]\n-9223372036854775807"),
        ("uint64", "18446744073709551615", "[]\n18446744073709551615"),
        ("bool", "[true,False,1]", "[3]\n[true, false, true]"),
        ("string", '"a=b, [c].npy"', '[]\n"a=b, [c].npy"'),
        ("string", r"""['', "é\"\\\n\x00\xff\x1b"]""", '[2]\n["", ' r'"é\"\\\n\x00\xff\x1b"]'),
    ],
)
def test_literals_are_typed_by_the_signature(run, dtype, literal, printed):
    assert run(dtype, "--input", f"x={literal}").stdout == f"y: {dtype} {printed}\n"


@pytest.mark.parametrize(
    ("dtype", "literal", "message"),
    [
        ("int32", "", "expected a value"),
        ("int32", "[1,2", "expected ',' or ']' at the end"),
        ("int32", "[1 2]", "expected ',' or ']' before '2]'"),
        ("int32", "[1]]", "expected the end"),
        ("int32", "[[1],[2,3]]", "differ in length or depth"),
        ("int32", "[[],1]", "differ in length or depth"),
        ("int32", "[" * 10000, "rank"),
        ("int32", "1.5", "int32 cannot hold 1.5"),
        ("int32", "nan", "int32 cannot hold nan"),
        ("int32", '"1"', "expected a value of dtype int32"),
        ("int32", "1,2", "neither a file nor a literal"),
        ("uint8", "-1", "uint8 cannot hold -1"),
        ("int64", "9223372036854775808", "int64 cannot hold 9223372036854775808"),
        ("bool", "2", "bool cannot hold 2"),
        ("float32", "1e39", "float32 cannot hold 1e+39"),
        ("string", "hello", """a literal such as '"text"'"""),
        ("string", "3", "expected a string in quotes"),
        ("string", '"open\\"', "lacks its closing quote"),
        ("string", '"\\q"', "the escape '\\q'"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_literals_are_explained(run, dtype, literal, message):
    done = run(dtype, "--input", f"x={literal}")
    assert_refused(done, message)
    assert done.stderr.startswith("tenon: input 'x': ")


@pytest.mark.parametrize(
    ("dtype", "array"),
    [
        ("float32", np.array([[0.1, np.inf], [np.nan, 1e20]])),
        ("float32", np.array([1 << 24, -(1 << 40)])),
        ("float32", np.arange(6, dtype=">f4").reshape(2, 3).T),
        ("float32", np.zeros([0, 3])),
        ("int32", np.array([-(2**31), 2**31 - 1])),
        ("int32", np.array(3.0)),
        ("uint8", np.array([True, False])),
        ("complex64", np.array([1 + 0.1j])),
    ],
)
def test_files_are_converted(run, tmp_path, dtype, array):
    np.save(tmp_path / "x.npy", array)
    assert run(dtype, "-i", "x.npy", "-o", "new/folder").returncode == 0
    result = np.load(tmp_path / "new/folder/y.npy")
    np.testing.assert_array_equal(result, array.astype(dtype), strict=True)


@pytest.mark.parametrize(
    ("dtype", "array", "message"),
    [
        ("int32", np.array([0, 2**31]), "int32 cannot hold 2147483648"),
        ("int32", np.array([0.5]), "int32 cannot hold 0.5"),
        ("float32", np.array([2**24 + 1]), "float32 cannot hold 16777217"),
        ("float32", np.array([1e300]), "float32 cannot hold 1e+300"),
        ("float32", np.array([1j]), "has dtype complex128, but must have float32"),
        ("float32", np.array(["1"]), "has dtype string, but must have float32"),
        ("string", np.array([1]), "has dtype int64, but must have string"),
    ],
)
def test_conversions_that_lose_values_are_refused(run, tmp_path, dtype, array, message):
    np.save(tmp_path / "x.npy", array)
    assert_refused(run(dtype, "-i", "x=x.npy", "-o", "out"), message)
    assert not (tmp_path / "out").exists()


def test_strings_come_from_files_and_go_to_them(run, tmp_path):
    np.save(tmp_path / "words.npy", np.array(["é", "word"]))
    run("twice", "-i", "words=words.npy", "-o", ".")
    assert list(np.load(tmp_path / "twice.npy")) == ["é".encode(), b"word"] * 2


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (["c=[1]"], "no input 'c'; it has a, b"),
        (["a=[1]"], "missing input 'b' (int32 [?])"),
        (["a=[1]", "a=[2]"], "input 'a' is given more than once"),
        (["a=[1]", "b=2"], "input 'b' has shape [], but must have [?]"),
        (["[1]"], "needs KEY="),
        (["a=absent.npy"], "absent.npy"),
    ],
)
def test_inputs_must_fit_the_signature(run, inputs, message):
    assert_refused(run("pair", *(f"--input={value}" for value in inputs)), message)


def test_large_outputs_are_abridged(run, tmp_path):
    np.save(tmp_path / "x.npy", np.arange(2000).reshape(2, 1000))
    assert run("int64", "-i", "x.npy").stdout.splitlines()[1:] == [
        "[[0, 1, 2, ..., 997, 998, 999],",
        " [1000, 1001, 1002, ..., 1997, 1998, 1999]]",
    ]


def test_output_keys_stay_inside_the_folder(run, tmp_path):
    assert run("hostile\x1b[2J", "-i", "[0]", "-o", "out").returncode == 0
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.parent for path in files} == {tmp_path / "out"}
    saved = {unquote(path.stem): np.load(path)[0] for path in files}
    assert saved == {key: index for index, key in enumerate(HOSTILE_KEYS)}


def test_an_output_folder_that_is_a_file_is_left_alone(run, tmp_path):
    (tmp_path / "out").write_text("precious")
    assert_refused(run("int32", "-i", "1", "-o", "out"), "cannot make the folder 'out'")
    assert (tmp_path / "out").read_text() == "precious"

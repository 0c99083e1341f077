"""Tenon's verifier agrees with TensorFlow's, apart from what docs/rewrites.md lists."""

import re

import pytest
import tensorflow as tf
from verifier_samples import function, samples, tensor

SAMPLES = samples()

# What only Tenon refuses, by what the function's text and then Tenon's message hold.
STRICTER = {
    "Reshape": "cannot be reshaped",
    "Shape": "inferred to be 'tensor<0x",
    "Transpose": r"appears twice|(?s:\*x.*(out of range|perm has|inferred to be))",
    "BroadcastTo": "cannot be broadcast|must have rank 1|inferred to be",
    "Bitcast": r"complex|\?x|\*x",
    "FusedBatchNorm": r"must have the shape \[3\], not \[4\]",
    "RandomUniform": "inferred to be",
}


def tensorflow_accepts(text):
    try:
        tf.mlir.experimental.run_pass_pipeline(text, "")
    except tf.errors.OpError:
        return False
    return True


def errors_in_tenon(tenon, texts):
    """The first error in each text, or None. One process reads them all."""
    whole = "// -----\n".join(texts)
    owners = [index for index, text in enumerate(texts) for _ in range(text.count("\n") + 1)]
    done = tenon.command("opt", "-", "--split-input-file", input=whole)
    errors = [None] * len(texts)
    for line, message in reversed(re.findall(r":(\d+):\d+: error: (.*)", done.stderr)):
        errors[owners[int(line) - 1]] = message
    assert done.returncode == any(errors), done.stderr
    return errors


@pytest.mark.parametrize("op", SAMPLES)
def test_the_verifiers_agree(tenon, op):
    texts = SAMPLES[op]
    errors = errors_in_tenon(tenon, texts)
    assert None in errors
    assert any(errors)
    differences = []
    for text, error in zip(texts, errors, strict=True):
        is_listed = error and op in STRICTER and re.search(STRICTER[op], text + error)
        if not is_listed and tensorflow_accepts(text) != (error is None):
            differences.append(f"{text}Tenon says: {error}")
    assert not differences, "\n\n".join(differences)


def test_a_dtype_that_is_defined_but_not_run_is_valid(tenon):
    pairs, words = tensor("2", "complex<f32>"), tensor("2", "!tf_type.string")
    valid = [
        function("tf.ClipByValue", [pairs] * 3, [pairs]),
        function("tf.ApproximateEqual", [pairs] * 2, [tensor("2", "i1")]),
        function("tf.Cast", [words], [tensor("2")]),
    ]
    invalid = function("tf.ClipByValue", [words] * 3, [words])
    *errors, refusal = errors_in_tenon(tenon, [*valid, invalid])
    assert all(map(tensorflow_accepts, valid))
    assert errors == [None] * len(valid)
    assert not tensorflow_accepts(invalid)
    assert "does not take string" in refusal

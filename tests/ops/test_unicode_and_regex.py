"""Encodings, the case of letters, and regular expressions."""

import itertools
import unicodedata

import numpy as np
import pytest
import tensorflow as tf

from harness import RefusalError

ops = tf.raw_ops
strings = tf.strings


def encoded(*texts):
    return np.array([text if isinstance(text, bytes) else text.encode() for text in texts], object)


def test_case_of_all_letters(tenon):
    # The libraries know different versions of Unicode, so the letters are those of an old one.
    known = unicodedata.ucd_3_2_0
    letters = [chr(n) for n in range(1, 0x1F000) if known.category(chr(n))[0] in "LMNS"]
    cased = [letter for letter in letters if letter.swapcase() != letter or letter.istitle()]
    words = encoded(*cased, "ΟΔΟΣ ΣΑΣ. Σ Δ'Σ ΔΣ'Δ", "Straße 東京", b"A\xffb\xe2\x82", "")
    tenon.check(
        lambda x: [
            change(x, encoding)
            for change in (strings.lower, strings.upper)
            for encoding in ("", "utf-8")
        ],
        words,
    )


@pytest.mark.parametrize(
    "encoding", ["UTF-8", "utf-16-be", "UTF-16LE", "UTF-16", "UTF-32-BE", "ISO-8859-1", "US-ASCII"]
)
def test_decoding_of_valid_and_malformed_text(tenon, rng, encoding):
    awkward = np.frombuffer(b"\0\0\1\tA\x80\x90\xa0\xbf\xc0\xc2\xd8\xdc\xe0\xed\xf0\xf4", np.uint8)
    noise = [rng.choice(awkward, size % 9).tobytes() for size in range(150)]

    def convert(x):
        results = []
        for errors, controls in itertools.product(["replace", "ignore"], [False, True]):
            options = {"input": x, "input_encoding": encoding, "errors": errors}
            options |= {"replace_control_characters": controls, "replacement_char": 63}
            results += ops.UnicodeDecodeWithOffsets(**options)
            results.append(ops.UnicodeTranscode(output_encoding="UTF-8", **options))
        return results

    tenon.check(convert, encoded("aé東🙂\n".encode(encoding, "replace"), *noise))


def test_encoding(tenon):
    def encode(x):
        return [
            ops.UnicodeEncode(
                input_values=x, input_splits=[0, 4, 4, 10], output_encoding=encoding, errors=errors
            )
            for encoding in ("UTF-8", "UTF-16-BE", "UTF-32-BE")
            for errors in ("replace", "ignore")
        ]

    tenon.check(
        encode, np.int32([0, 233, 0x6771, 0x1F642, -1, 0xD800, 0x110000, 0xFFFF, 0xFDD0, 65])
    )


TEXTS = encoded(
    "",
    "abc",
    "abc\n",
    "a\nb",
    "Hello, wörld! 12-3",
    "a\vb c\td",
    "αβγ、東京",
    "a{,2}[:]",
    b"a\xffb",
)
PATTERNS = [
    r"",
    r"a*",
    r"c$",
    r"(?m)^|$",
    r".*",
    r"(?s).+?",
    r"\s+",
    r"[^\s]+|\v",
    r"[\S]\b",
    r"(\w+)|(\d)",
    r"[\d-x]",
    r"(?i)HELLO.*",
    r"(?P<first>a)(b)?",
    r"a|abc",
    r"\p{Greek}+|\p{Han}|\PL",
    r"[[:punct:]]",
    r"[:a:]",
    r"a{,2}|l{2}",
    r"\141\x62\x{63}",
    r"\Q[:]\E",
    r"""[!"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\']""",
]


def test_patterns(tenon):
    def apply(x):
        return [
            (
                strings.regex_full_match(x, pattern),
                strings.regex_replace(x, pattern, r"<\0\\>"),
                strings.regex_replace(x, pattern, r"\2\1", replace_global=False),
                strings.regex_replace(x, pattern, r"x\ny"),
            )
            for pattern in PATTERNS
        ]

    tenon.check(apply, TEXTS)


def test_pattern_that_changes_between_runs(tenon):
    with tf.Graph().as_default() as graph:
        pattern = tf.compat.v1.placeholder(tf.string, [])
        results = (
            strings.regex_replace(TEXTS, pattern, "_"),
            strings.regex_full_match(TEXTS, pattern),
        )
    session = tenon.session(graph)
    for text in [b"a", b"abc", b"a", b".*"]:
        session.run(results, {pattern: np.array(text, object)})


@pytest.mark.parametrize(
    "pattern", [r"(a)\1", r"a(?=b)", r"(?<!a)b", r"(?>a)", r"a++", r"a{1001}", r"\Z", r"(a", r"[a"]
)
def test_patterns_that_re2_refuses(tenon, pattern):
    assert pattern in tenon.check_refusal(lambda x: strings.regex_full_match(x, pattern), TEXTS)


def test_endless_backtracking_is_refused(tenon):
    with pytest.raises(RefusalError, match="backtracking"):
        tenon.run(lambda x: strings.regex_full_match(x, r"(a|aa)+\d"), ["a" * 80])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: strings.unicode_transcode(x, "UTF-8", "UTF-8", errors="strict"),
        lambda x: strings.unicode_transcode(x, "no such", "UTF-8"),
        lambda x: strings.lower(x, "latin-1"),
        lambda x: ops.UnicodeEncode(
            input_values=strings.length(x), input_splits=[0, 2], output_encoding="UTF-8"
        ),
    ],
)
def test_refusals(tenon, function):
    tenon.check_refusal(function, TEXTS)

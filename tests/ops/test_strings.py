"""Hashing, splitting, joining, cutting, printing and decoding strings."""

import itertools

import numpy as np
import pytest
import tensorflow as tf

ops = tf.raw_ops
strings = tf.strings

PHRASES = np.array(
    [
        b"",
        b" ",
        b"a b  c",
        b" \ta,b,,c, ",
        b",,",
        "né à 東京 🙂".encode(),
        b"long word " * 5,
        b"x\0y",
    ],
    object,
)


def random_bytes(rng, sizes):
    return np.array([rng.bytes(size) for size in sizes], object)


def test_hashes_of_every_length(tenon, rng):
    def hashes(x):
        return (
            strings.to_hash_bucket(x, 2**63 - 1),
            strings.to_hash_bucket_fast(x, 1000003),
            strings.to_hash_bucket_strong(x, 2**63 - 1, key=[-5, 2**40]),
            tf.fingerprint(x),
            tf.fingerprint(tf.reshape(x, [-1, 3])),
            tf.fingerprint(tf.reshape(strings.length(x), [2, -1])),
        )

    tenon.check(hashes, random_bytes(rng, range(270)))


def test_split(tenon):
    def split(x):
        return [
            tuple(ops.StringSplit(input=x, delimiter=delimiter, skip_empty=skips))
            for delimiter, skips in itertools.product(["", " ", " ,"], [False, True])
        ] + [
            tuple(ops.StringSplitV2(input=x, sep=separator, maxsplit=most))
            for separator, most in itertools.product(["", ",", ",,"], [-1, 0, 1, 3])
        ]

    tenon.check(split, PHRASES)
    tenon.check(split, PHRASES[:0])


def test_join(tenon):
    def join(x):
        return [
            strings.join([x, "+", x], "/"),
            strings.reduce_join(x[:0], 0),
            strings.unsorted_segment_join(x, [[2, 0], [2, 2]], 4, "/"),
            *(strings.reduce_join(x, axes, separator="/") for axes in ([0], [2, 0], [0, -1], None)),
            strings.reduce_join(x, 1, keepdims=True),
        ]

    tenon.check(join, PHRASES.reshape(2, 2, 2))


@pytest.mark.parametrize("unit", ["BYTE", "UTF8_CHAR"])
def test_parts(tenon, unit):
    def parts(x):
        return [
            strings.length(x, unit),
            strings.strip(x),
            strings.substr(x, 1, -1, unit),
            strings.substr(x, [[0], [2], [-1], [-2]], [[1], [5], [0], [9]], unit),
        ]

    tenon.check(parts, PHRASES[2:])


def ngrams(tokens, splits, widths=(2,), pad_width=0, preserves=False):
    return tuple(
        ops.StringNGrams(
            data=tokens,
            data_splits=splits,
            separator="|",
            ngram_widths=widths,
            left_pad="<",
            right_pad=">",
            pad_width=pad_width,
            preserve_short_sequences=preserves,
        )
    )


def test_ngrams(tenon):
    def forms(tokens, splits):
        choices = itertools.product([[1, 3], [6]], [-1, 0, 1], [False, True])
        return [ngrams(tokens, splits, *choice) for choice in choices]

    tenon.check(forms, PHRASES, np.array([0, 0, 1, 3, 8]))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.complex64])
def test_reals_as_strings(tenon, dtype):
    styles = [{}, {"precision": 2, "width": 9, "fill": "0"}, {"scientific": True}]
    styles += [{"shortest": True, "fill": "+"}]
    numbers = np.array([0, -1.5, 1e-4, 12345.678, np.inf, np.nan], dtype)
    tenon.check(lambda x: [strings.as_string(x, **style) for style in styles], numbers)


@pytest.mark.parametrize(
    "values",
    [np.int64([-(2**63), 0, 7]), np.uint64([2**64 - 1]), np.array([True, False]), PHRASES[:6]],
)
def test_others_as_strings(tenon, values):
    styles = [{}, {"width": 6}, {"width": 6, "fill": "0"}, {"width": 6, "fill": "-"}]
    tenon.check(lambda x: [strings.as_string(x, **style) for style in styles], values)


@pytest.mark.parametrize(
    ("dtype", "texts"),
    [
        (tf.float32, ["1.5", " -2e3 ", "+.5", "5.", "INF", "-inf", "nan", "1e99", "0x1F"]),
        (tf.float32, ["7.038531e-26", "infinity", "1e-40", "0." + "3" * 40]),
        (tf.float64, ["0.1", "1e308", "1e-400"]),
        (tf.int32, ["-2147483648", " 12 ", "007"]),
        (tf.uint64, ["18446744073709551615"]),
    ],
)
def test_to_number(tenon, dtype, texts):
    tenon.check(lambda x: strings.to_number(x, dtype), texts, rtol=0)


@pytest.mark.parametrize(
    "values",
    [
        np.arange(120).reshape(3, 5, 8),
        np.float32([0.1, 1 / 3, 1e10, -np.inf, 123456789]),
        np.float64([0.1, 1 / 3, 1e100]),
        np.float16([0.1, 3]),
        np.array([True, False]),
        np.int8([-3, 65]),
        np.zeros((2, 0)),
        np.zeros(0, bool),
        np.float32(2.5),
        np.array([b"a\n\"'\\\x01", "é".encode()], object),
    ],
)
def test_format(tenon, values):
    tenon.check(
        lambda x: [strings.format("<{}> {}", (x, x), summarize=shown) for shown in (-1, 0, 1, 3)],
        values,
    )


def test_base64(tenon, rng):
    def there_and_back(x):
        encoded = [tf.io.encode_base64(x, pad) for pad in (False, True)]
        return encoded + [tf.io.decode_base64(text) for text in encoded]

    tenon.check(there_and_back, random_bytes(rng, range(40)))


@pytest.mark.parametrize("little_endian", [False, True])
def test_raw_numbers(tenon, little_endian):
    def decode(x):
        return [
            tf.io.decode_raw(x, dtype, little_endian, fixed_length)
            for dtype in (tf.uint8, tf.int16, tf.float64)
            for fixed_length in (None, 8, 24)
        ] + [tf.io.decode_raw(x, tf.complex64, little_endian), tf.io.decode_raw(x[:0], tf.int32)]

    tenon.check(decode, [b"0123456789abcdef", b"ABCDEFGHIJKLMNOP"], rtol=0)


def test_csv(tenon):
    def decode(x):
        return (
            tf.io.decode_csv(x, [[7], [0.5], ["none"]], na_value="?"),
            tf.io.decode_csv(x, [np.int64([1]), [""]], na_value="?", select_cols=[0, 2]),
            tf.io.decode_csv(x[:3], [[""]], field_delim=";", use_quote_delim=False),
        )

    tenon.check(decode, ["1,2.5,x", ",,", '?," 3","a,""b"""', '4,5,"two\nlines"', '5,6,""'])


@pytest.mark.parametrize(
    ("function", "texts"),
    [
        (lambda x: strings.to_number(x), [""]),
        (lambda x: strings.to_number(x), ["1,5"]),
        (lambda x: strings.to_number(x, tf.int32), ["2147483648"]),
        (lambda x: strings.to_number(x, tf.uint32), ["-1"]),
        (lambda x: strings.substr(x, 3, 1), ["ab"]),
        (lambda x: strings.substr(x, -2, 1, "UTF8_CHAR"), ["é".encode()]),
        (lambda x: strings.join([x, x[1:]]), ["a", "b"]),
        (lambda x: strings.reduce_join(x, 1), ["a"]),
        (lambda x: strings.reduce_join(x, [0, 0]), ["a"]),
        (lambda x: strings.unsorted_segment_join(x, [2], 2), ["a"]),
        (lambda x: ops.StringSplit(input=x, delimiter=" ").values, "scalar"),
        (lambda x: ngrams(x, [0, 2]), ["a"]),
        (lambda x: tf.io.decode_base64(x), ["a+b/"]),
        (lambda x: tf.io.decode_base64(x), ["abcde"]),
        (lambda x: tf.io.decode_raw(x, tf.int16), ["abc"]),
        (lambda x: tf.io.decode_raw(x, tf.uint8), ["a", "bc"]),
        (lambda x: tf.io.decode_csv(x, [[0], [0]]), ["1"]),
        (lambda x: tf.io.decode_csv(x, [[0]]), ["1,2"]),
        (lambda x: tf.io.decode_csv(x, [[""]]), ['"open']),
        (lambda x: tf.io.decode_csv(x, [[""]]), ["line\r\n"]),
        (lambda x: tf.io.decode_csv(x, [[0], []]), ["1,"]),
    ],
)
def test_refusals(tenon, function, texts):
    tenon.check_refusal(function, texts)

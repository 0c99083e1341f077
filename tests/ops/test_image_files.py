"""Decoding and encoding JPEG, PNG and BMP files."""

import contextlib
import struct
import zlib

import numpy as np
import pytest
import tensorflow as tf

from harness.driver import RefusalError

raw = tf.raw_ops


def picture(rng, channels=3, dtype="uint8"):
    return rng.integers(np.iinfo(dtype).max, size=(37, 50, channels), dtype=dtype)


def scalar(file):
    return np.array(file, object)


def jpeg(rng, channels=3, **options):
    return tf.io.encode_jpeg(picture(rng, channels), **options).numpy()


def png(rng, color_type=2, depth=8, extra=()):
    def chunk(name, data):
        return (
            struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        )

    row_size = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[color_type] * depth
    rows = b"".join(b"\0" + rng.bytes(row_size) for _ in range(5))
    header = struct.pack(">IIBBBBB", 8, 5, depth, color_type, 0, 0, 0)
    chunks = [(b"IHDR", header), *extra, (b"IDAT", zlib.compress(rows)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*parts) for parts in chunks)


def bmp(rng, bits=24, height=4):
    rows = rng.bytes(abs(height) * ((5 * bits + 31) // 32 * 4))
    header = struct.pack("<IIIIiiHH24x", 54 + len(rows), 0, 54, 40, 5, height, 1, bits)
    return b"BM" + header + rows


def in_all_forms(file, channel_counts):
    return [
        raw.DecodeImage(contents=file, channels=channels, dtype=dtype)
        for channels in channel_counts
        for dtype in (tf.uint8, tf.uint16, tf.float32)
    ]


@pytest.mark.parametrize(
    "options", [{}, {"channels": 1}, {"progressive": True}, {"chroma_downsampling": False}]
)
def test_decoding_jpeg(tenon, rng, options):
    def decoded(file):
        return [
            *in_all_forms(file, (0, 1, 3)),
            *[tf.io.decode_jpeg(file, ratio=ratio) for ratio in (2, 8)],
            tf.io.decode_jpeg(file, fancy_upscaling=False, dct_method="INTEGER_ACCURATE"),
            tf.io.decode_and_crop_jpeg(file, [19, 21, 11, 11]),
            tf.io.decode_png(file),
            tf.io.extract_jpeg_shape(file),
        ]

    tenon.check(decoded, scalar(jpeg(rng, **options)), rtol=0)


@pytest.mark.parametrize("options", [{"try_recover_truncated": True}, {"acceptable_fraction": 0.2}])
@pytest.mark.parametrize("cut", [1, 2, 700])
def test_truncated_jpeg_keeps_its_first_rows(tenon, rng, options, cut):
    file = jpeg(rng)
    recovered = tenon.run(lambda file: tf.io.decode_jpeg(file, **options), scalar(file[:-cut]))
    whole = tf.io.decode_jpeg(file)
    assert recovered.shape == whole.shape
    np.testing.assert_array_equal(recovered[:14], whole[:14])


PALETTE = (b"PLTE", bytes(range(0, 240, 5)))


@pytest.mark.parametrize(
    "kind",
    [
        (0, 1),
        (0, 16),
        (0, 2, [(b"tRNS", b"\0\1")]),
        (2, 8),
        (3, 4, [PALETTE]),
        (3, 4, [PALETTE, (b"tRNS", b"\x10\x80")]),
        (4, 8),
        (6, 16),
    ],
)
def test_decoding_png(tenon, rng, kind):
    def decoded(file):
        return [*in_all_forms(file, (0, 1, 3, 4)), tf.io.decode_jpeg(file)]

    tenon.check(decoded, scalar(png(rng, *kind)), rtol=0)


@pytest.mark.parametrize(("bits", "height"), [(8, 4), (24, -4), (32, 4)])
def test_decoding_bmp(tenon, rng, bits, height):
    def decoded(file):
        # TensorFlow crashes on a BMP file if the dtype is not uint8.
        return [raw.DecodeImage(contents=file), *[tf.io.decode_bmp(file, n) for n in (0, 3, 4)]]

    tenon.check(decoded, scalar(bmp(rng, bits, height)), rtol=0)


def test_encoding_jpeg(tenon, rng):
    def encoded(x):
        return [
            tf.io.encode_jpeg(x),
            tf.io.encode_jpeg(x[..., :1], quality=20, optimize_size=True, xmp_metadata="<x/>"),
            tf.io.encode_jpeg(x, progressive=True, chroma_downsampling=False, density_unit="cm"),
            raw.EncodeJpegVariableQuality(images=x, quality=60),
        ]

    tenon.check(encoded, picture(rng))


@pytest.mark.parametrize(("channels", "dtype"), [(1, "uint8"), (2, "uint16"), (4, "uint8")])
def test_encoding_png(tenon, rng, channels, dtype):
    batch = np.stack([picture(rng, channels, dtype) for _ in range(2)])
    for file, image in zip(tenon.run(tf.io.encode_png, batch), batch, strict=True):
        np.testing.assert_array_equal(tf.io.decode_png(file, dtype=dtype), image)


@pytest.mark.parametrize(
    ("function", "make"),
    [
        (tf.io.decode_jpeg, lambda rng: b""),
        (tf.io.decode_jpeg, lambda rng: jpeg(rng)[:100]),
        (tf.io.decode_jpeg, lambda rng: jpeg(rng)[:-300]),
        (tf.io.decode_jpeg, lambda rng: jpeg(rng, progressive=True)[:-300]),
        (tf.io.decode_jpeg, bmp),
        (lambda file: tf.io.decode_png(file, channels=4), jpeg),
        (lambda file: tf.io.decode_and_crop_jpeg(file, [30, 0, 8, 8]), jpeg),
        (lambda file: tf.io.decode_and_crop_jpeg(file, [0, 0, 1, 1]), png),
        (tf.io.extract_jpeg_shape, png),
        (tf.io.decode_png, lambda rng: png(rng)[:-20]),
        (tf.io.decode_png, lambda rng: png(rng)[:-4]),
        (tf.io.decode_bmp, png),
        (tf.io.decode_bmp, lambda rng: bmp(rng)[:-9]),
        (tf.io.decode_bmp, lambda rng: bmp(rng, 16)),
        (lambda file: tf.io.decode_bmp(file, channels=1), bmp),
    ],
)
def test_refusals(tenon, rng, function, make):
    tenon.check_refusal(function, scalar(make(rng)))


@pytest.mark.parametrize("make", [jpeg, png, bmp])
def test_damaged_files_neither_crash_nor_leak(tenon, rng, make):
    with tf.Graph().as_default() as graph:
        contents = tf.compat.v1.placeholder(tf.string, [])
        shape = tf.shape(raw.DecodeImage(contents=contents))
    session = tenon.session(graph, compare=False)
    file = make(rng)
    decoded = 0
    for position in range(min(len(file), 700)):
        damaged = file[:position] + rng.bytes(1) + file[position + 1 :]
        with contextlib.suppress(RefusalError):
            decoded += session.run(shape, {contents: scalar(damaged)}).size == 3
    assert decoded < min(len(file), 700)

"""Fourier transforms, WAV files and the features of speech models."""

import numpy as np
import pytest
import tensorflow as tf

raw = tf.raw_ops
signal = tf.signal


def noise(rng, shape, dtype="float32"):
    values = rng.normal(size=shape)
    return (values + 1j * rng.normal(size=shape) if "complex" in dtype else values).astype(dtype)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_transforms_of_any_length(tenon, rng, dtype):
    def transformed(x):
        lengths = (0, 1, 2, 7, 17, 60, 128, 143, 1009)
        lines = [op(x[0, :, :n]) for op in (signal.fft, signal.ifft) for n in lengths]
        others = (signal.fft2d, signal.ifft2d, signal.fft3d, signal.ifft3d)
        return [*lines, signal.fft(x[0, 0, :512]), *[op(x[..., :6]) for op in others]]

    tenon.check(transformed, noise(rng, (3, 19, 1009), dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_real_transforms_crop_and_pad(tenon, rng, dtype):
    def transformed(x, y):
        spectrum = tf.complex(x, y)
        return [
            *[signal.rfft(x, [n]) for n in (1, 9, 20, 37, 64)],
            *[signal.irfft(spectrum, [n]) for n in (1, 9, 20, 37, 64)],
            signal.rfft2d(x, [3, 8]),
            signal.irfft2d(spectrum, [3, 8]),
            signal.rfft3d(x, [2, 4, 7]),
            signal.irfft3d(spectrum, [2, 4, 7]),
        ]

    tenon.check(transformed, *noise(rng, (2, 3, 5, 20), dtype))


def test_a_long_prime_length(tenon, rng):
    x = noise(rng, 100_003, "complex128")
    np.testing.assert_allclose(tenon.run(signal.fft, x), np.fft.fft(x), atol=1e-9)


@pytest.mark.parametrize("length", [[9], [-1], [4, 4]])
def test_real_transforms_refuse_lengths(tenon, length):
    tenon.check_refusal(
        lambda x, n: raw.RFFT(input=x, fft_length=n), np.ones(8, np.float32), np.int32(length)
    )


def test_spectrograms(tenon, rng):
    def spectrograms(x):
        settings = [(2, 50, False), (64, 7, True), (100, 160, False), (2000, 1, True)]
        return [
            raw.AudioSpectrogram(input=x, window_size=size, stride=stride, magnitude_squared=square)
            for size, stride, square in settings
        ]

    tenon.check(spectrograms, noise(rng, (1000, 2)))


@pytest.mark.parametrize("rate", [4000, 8000, 16000, 44100])
def test_cepstra(tenon, rng, rate):
    def cepstra(x, rate):
        few = {"filterbank_channel_count": 5, "dct_coefficient_count": 5}
        return [
            raw.Mfcc(spectrogram=x, sample_rate=rate),
            raw.Mfcc(spectrogram=x, sample_rate=rate, lower_frequency_limit=300, **few),
        ]

    tenon.check(cepstra, noise(rng, (2, 3, 257)) ** 2, np.int32(rate))


def test_wav_files_go_both_ways(tenon, rng):
    def round_trip(x):
        file = tf.audio.encode_wav(x, 8000)
        wishes = [(-1, -1), (1, 10), (4, 70)]
        return [file, *[tuple(tf.audio.decode_wav(file, *wish)) for wish in wishes]]

    tenon.check(round_trip, noise(rng, (50, 2)), rtol=0)


def decode_wav(file):
    return tuple(tf.audio.decode_wav(file))


def test_wav_files_with_other_chunks_and_damage(tenon, rng):
    file = tf.audio.encode_wav(noise(rng, (9, 1)), 8000).numpy()
    extra = b"\x04\0\0\0abcd"
    padded = file[:12] + b"JUNK" + extra + file[12:36] + b"LIST" + extra + file[36:]
    tenon.check(decode_wav, np.array(padded, object), rtol=0)
    changed = [file[:at] + b"\x07" + file[at + 1 :] for at in (0, 8, 16, 20, 22, 28, 32, 34, 36)]
    for damaged in [*changed, *[file[:size] for size in (0, 11, 30, 36, 40, 50)], file + file[36:]]:
        tenon.check_refusal(decode_wav, np.array(damaged, object))


@pytest.mark.parametrize("length", [2, 6, 34, 64])
def test_real_transforms_of_whole_blocks(tenon, rng, length):
    def there_and_back(x):
        spectra = tf.raw_ops.RFFT(input=x, fft_length=[length])
        return spectra, tf.raw_ops.IRFFT(input=spectra, fft_length=[length])

    tenon.check(there_and_back, rng.standard_normal((19, length + 1), np.float32))

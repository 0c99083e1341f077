"""Quantisation, real and imitated."""

import numpy as np
import pytest
import tensorflow as tf

raw = tf.raw_ops

# The third range is unset, and the fourth leaves zero out.
MIN = np.array([-1.3, -0.2, 0, 0.4], np.float32)
MAX = np.array([0.9, 2.1, 0, 1.5], np.float32)


@pytest.fixture
def values(rng):
    return rng.normal(size=(3, 4, 25, 4)).astype(np.float32)


@pytest.mark.parametrize("levels", [{}, {"num_bits": 3, "narrow_range": True}])
def test_fake_quant(tenon, values, levels):
    def imitated(x, low, high):
        results = []
        forms = [("Args", -1.1, 0.7), ("VarsPerChannel", low, high)]
        for form, min_, max_ in forms + [("Vars", low[i], high[i]) for i in (0, 2)]:
            name = f"FakeQuantWithMinMax{form}"
            arguments = {"inputs": x, "min": min_, "max": max_, **levels}
            results.append(getattr(raw, name)(**arguments))
            results.append(getattr(raw, f"{name}Gradient")(gradients=x * x, **arguments))
        return tf.nest.flatten(results)

    tenon.check(imitated, values, MIN, MAX)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_quantize_and_dequantize(tenon, values, dtype):
    def rounded(x, low, high):
        whole = {"input": x, "input_min": low[0], "input_max": high[0]}
        channels = {"input": x, "input_min": low, "input_max": high, "axis": 1}
        return [
            raw.QuantizeAndDequantizeV2(**whole),
            raw.QuantizeAndDequantizeV2(**whole, range_given=True, signed_input=False),
            raw.QuantizeAndDequantizeV3(**channels, num_bits=4, narrow_range=True),
            raw.QuantizeAndDequantizeV4(**channels, round_mode="HALF_UP"),
            *raw.QuantizeAndDequantizeV4Grad(gradients=x, **channels),
        ]

    tenon.check(rounded, values.astype(dtype), MIN.astype(dtype), MAX.astype(dtype))


@pytest.mark.parametrize("mode", ["HALF_UP", "HALF_TO_EVEN"])
def test_ties(tenon, mode):
    def rounded(x):
        return raw.QuantizeAndDequantizeV4(
            input=x, input_min=-128.0, input_max=127.0, range_given=True, round_mode=mode
        )

    tenon.check(rounded, np.arange(-130, 130, 0.25, dtype=np.float32), rtol=0)


@pytest.mark.parametrize("dtype", [tf.quint8, tf.qint8, tf.qint16])
def test_quantize_then_dequantize(tenon, values, dtype):
    def converted(x, low, high):
        def there_and_back(min_, max_, **options):
            coded = raw.QuantizeV2(input=x, min_range=min_, max_range=max_, T=dtype, **options)
            ends = {"min_range": coded.output_min, "max_range": coded.output_max}
            return [raw.Dequantize(input=coded.output, **ends, **options), *ends.values()]

        modes = ("MIN_COMBINED", "SCALED", "MIN_FIRST")
        return [
            *[there_and_back(low[0], high[0], mode=mode) for mode in modes],
            *[
                there_and_back(low, high, mode=mode, axis=1, narrow_range=True)
                for mode in modes[:2]
            ],
        ]

    tenon.check(converted, values, MIN, MAX)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, low: raw.FakeQuantWithMinMaxArgs(inputs=x, min=1, max=0),
        lambda x, low: raw.FakeQuantWithMinMaxArgs(inputs=x, num_bits=17),
        lambda x, low: raw.FakeQuantWithMinMaxVars(inputs=x, min=low, max=low),
        lambda x, low: raw.FakeQuantWithMinMaxVarsPerChannel(inputs=x, min=low[1:], max=low[1:]),
        lambda x, low: raw.QuantizeAndDequantizeV3(
            input=x, input_min=low[1], input_max=low[0], num_bits=8
        ),
        lambda x, low: raw.QuantizeV2(input=x, min_range=low[1], max_range=low[0], T=tf.qint8)[1],
        lambda x, low: raw.QuantizeV2(input=x, min_range=low, max_range=low, T=tf.qint8, axis=0)[1],
    ],
)
def test_refusals(tenon, values, function):
    tenon.check_refusal(function, values, MIN)


@pytest.mark.parametrize(("low", "high"), [(0, 2), (0, 6), (-1, 1), (-0.7, 3.3)])
def test_values_halfway_between_levels(tenon, low, high):
    def function(x, low_end, high_end):
        ends = {"min": low_end[None], "max": high_end[None]}
        return [
            raw.FakeQuantWithMinMaxArgs(inputs=x, min=low, max=high),
            raw.FakeQuantWithMinMaxVars(inputs=x, min=low_end, max=high_end),
            raw.FakeQuantWithMinMaxVarsPerChannel(inputs=x[:, None], **ends),
        ]

    halves = np.arange(-255, 511) * (high - low) / 510
    tenon.check(function, np.float32(halves), np.float32(low), np.float32(high))


def test_a_single_channel_has_a_scalar_range(tenon):
    def function(x, low, high):
        return raw.QuantizeV2(input=x, min_range=low, max_range=high, T=tf.qint8, axis=1)[1:]

    tenon.check(function, MIN[:, None], MIN[:1], MAX[:1])

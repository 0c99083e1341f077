"""The fused LSTM and GRU ops."""

import numpy as np
import pytest
import tensorflow as tf
from layer_samples import normal

raw = tf.raw_ops
LSTM_INPUTS = ("x", "cs_prev", "h_prev", "w", "wci", "wcf", "wco", "b")
GRU_INPUTS = ("x", "h_prev", "w_ru", "w_c", "b_ru", "b_c")


def cell(op, names, **options):
    return lambda *inputs: op(**dict(zip(names, inputs, strict=True)), **options)


def lstm_inputs(rng, *steps):
    shapes = [(*steps, 3, 4), (3, 5), (3, 5), (9, 20), (5,), (5,), (5,), (20,)]
    return [normal(rng, *shape) for shape in shapes]


@pytest.mark.parametrize(
    "options", [{}, {"use_peephole": True, "cell_clip": 0.4}, {"cell_clip": -1.0}]
)
def test_lstm(tenon, rng, options):
    tenon.check(cell(raw.LSTMBlockCell, LSTM_INPUTS, forget_bias=2, **options), *lstm_inputs(rng))
    for op in (raw.BlockLSTM, raw.BlockLSTMV2):
        tenon.check(cell(op, LSTM_INPUTS, seq_len_max=4, **options), *lstm_inputs(rng, 4))


def test_states_past_the_length_are_zero(tenon, rng):
    def function(*inputs):
        outputs = cell(raw.BlockLSTM, LSTM_INPUTS, seq_len_max=2)(*inputs)
        return outputs.cs, outputs.h

    tenon.check(function, *lstm_inputs(rng, 4))


def test_gru(tenon, rng):
    shapes = [(3, 4), (3, 5), (9, 10), (9, 5), (10,), (5,)]
    tenon.check(cell(raw.GRUBlockCell, GRU_INPUTS), *(normal(rng, *shape) for shape in shapes))


@pytest.mark.parametrize("wrong", [1, 2, 3, 7])
def test_lstm_refuses_shapes(tenon, rng, wrong):
    inputs = lstm_inputs(rng, 4)
    inputs[wrong] = np.delete(inputs[wrong], 0, 0)
    tenon.check_refusal(cell(raw.BlockLSTM, LSTM_INPUTS, seq_len_max=4), *inputs)

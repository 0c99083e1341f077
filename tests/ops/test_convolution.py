"""Convolutions and their gradients."""

import numpy as np
import pytest
import tensorflow as tf
from layer_samples import normal, with_gradients

from harness import RefusalError

raw = tf.raw_ops


def signed_whole(rng, *shape, dtype=np.float32):
    """Whole numbers so near zero that the sums of gradients are exact in every dtype too."""
    return rng.integers(-2, 3, shape).astype(dtype)


@pytest.mark.parametrize(
    ("size", "strides", "padding"),
    [
        ((1, 1), 1, "VALID"),
        ((1, 1), 2, "SAME"),
        ((3, 3), 1, "SAME"),
        ((4, 2), (3, 2), "SAME"),
        ((2, 5), (1, 2), [[0, 0], [3, 0], [1, 6], [0, 0]]),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_two_dimensions_with_gradients(tenon, rng, size, strides, padding, dtype):
    function = with_gradients(lambda x, w: tf.nn.conv2d(x, w, strides, padding))
    tenon.check(
        function, normal(rng, 2, 7, 9, 3, dtype=dtype), normal(rng, *size, 3, 5, dtype=dtype)
    )


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_three_dimensions_with_gradients(tenon, rng, padding):
    function = with_gradients(lambda x, w: tf.nn.conv3d(x, w, [1, 2, 1, 3, 1], padding))
    tenon.check(function, normal(rng, 2, 5, 4, 7, 2), normal(rng, 3, 2, 2, 2, 3))


def test_one_dimension_with_gradients(tenon, rng):
    function = with_gradients(lambda x, w: tf.nn.conv1d(x, w, 2, "SAME"))
    tenon.check(function, normal(rng, 2, 70, 3), normal(rng, 5, 3, 4))


@pytest.mark.parametrize("dtype", [np.float16, tf.bfloat16.as_numpy_dtype])
def test_narrow_floats(tenon, rng, dtype):
    function = with_gradients(lambda x, w: tf.nn.conv2d(x, w, 1, "SAME"))
    tenon.check(
        function,
        signed_whole(rng, 1, 3, 3, 1, dtype=dtype),
        signed_whole(rng, 2, 2, 1, 2, dtype=dtype),
    )


def test_integers_wrap_around(tenon, rng):
    def function(x, w):
        y = tf.nn.conv2d(x, w, 2, "SAME")
        return y, tf.nn.conv2d_transpose(y, w, [1, 5, 6, 2], 2)

    x, w = (rng.integers(-(2**31), 2**31, s, np.int32) for s in [(1, 5, 6, 2), (3, 2, 2, 3)])
    tenon.check(function, x, w)


@pytest.mark.parametrize(("filter_channels", "dilation"), [(6, 3), (2, 1), (2, 2), (1, 1)])
def test_groups_and_dilations(tenon, rng, filter_channels, dilation):
    tenon.check(
        lambda x, w: tf.nn.conv2d(x, w, 1, "SAME", dilations=dilation),
        normal(rng, 2, 8, 9, 6),
        normal(rng, 3, 2, filter_channels, 12),
    )


def test_dilated_gradients_equal_those_of_a_filter_with_holes(tenon, rng):
    x, w = signed_whole(rng, 1, 8, 9, 2), signed_whole(rng, 2, 3, 2, 3)
    with_holes = np.zeros((3, 5, 2, 3), np.float32)
    with_holes[::2, ::2] = w
    dilated = with_gradients(lambda x, w: tf.nn.conv2d(x, w, 1, "SAME", dilations=2))
    plain = with_gradients(lambda x, w: tf.nn.conv2d(x, w, 1, "SAME"))
    _, (input_gradient, filter_gradient) = tenon.run(dilated, x, w)
    _, expected = tf.function(plain)(x, with_holes)
    np.testing.assert_array_equal(input_gradient, expected[0])
    np.testing.assert_array_equal(filter_gradient, expected[1][::2, ::2])


@pytest.mark.parametrize("rank", [2, 3])
def test_channels_first(tenon, rng, rank):
    def convolve(data_format):
        return with_gradients(lambda x, w: tf.nn.convolution(x, w, 2, "SAME", data_format))

    axes = "DHW"[-rank:]
    x, w = signed_whole(rng, 2, *(4, 5, 6)[:rank], 3), signed_whole(rng, *(2, 3, 2)[:rank], 3, 4)
    y, gradients = tenon.run(convolve(f"NC{axes}"), np.moveaxis(x, -1, 1), w)
    expected_y, expected = tf.function(convolve(f"N{axes}C"))(x, w)
    np.testing.assert_array_equal(np.moveaxis(y, 1, -1), expected_y)
    np.testing.assert_array_equal(np.moveaxis(gradients[0], 1, -1), expected[0])
    np.testing.assert_array_equal(gradients[1], expected[1])


@pytest.mark.parametrize("batch", [(), (2,), (2, 3)])
def test_general_op(tenon, rng, batch):
    w = normal(rng, 2, 3, 2, 4)
    tenon.check(
        lambda x: raw.Conv(
            input=x, filter=w, strides=[1, 2, 1, 1], padding="SAME", batch_dims=len(batch)
        ),
        normal(rng, *batch, 5, 6, 2),
    )


def test_general_op_with_channels_first(tenon, rng):
    def convolve(x, strides, data_format):
        return raw.Conv(input=x, filter=w, strides=strides, padding="SAME", data_format=data_format)

    x, w = signed_whole(rng, 2, 5, 6, 3), signed_whole(rng, 2, 3, 3, 4)
    y = tenon.run(lambda x: convolve(x, [1, 1, 2, 1], "CHANNELS_FIRST"), np.moveaxis(x, -1, 1))
    np.testing.assert_array_equal(np.moveaxis(y, 1, -1), convolve(x, [1, 2, 1, 1], "CHANNELS_LAST"))


@pytest.mark.parametrize("strides", [1, 2])
def test_constant_filters_with_padding_and_epilogues(tenon, rng, strides):
    w, bias = normal(rng, 3, 3, 20, 20) / 13, normal(rng, 20)

    def function(x):
        padded = tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]])
        y = tf.nn.relu6(tf.nn.conv2d(padded, w, strides, "VALID") * bias + bias)
        return tf.nn.conv2d_transpose(y, w, [1, 22, 25, 20], strides) + bias + x

    tenon.check(function, normal(rng, 1, 22, 25, 20))


@pytest.mark.parametrize("special", [np.inf, np.nan])
@pytest.mark.parametrize("place", ["input", "filter"])
def test_special_values_reach_only_the_outputs_that_read_them(tenon, rng, special, place):
    def function(x, w):
        return tf.nn.conv2d(x, w, 1, "SAME"), tf.nn.conv2d_transpose(x, w, [1, 20, 20, 16], 1)

    arrays = {"input": normal(rng, 1, 20, 20, 16), "filter": normal(rng, 3, 3, 16, 16)}
    arrays[place][0, 2, 5, 7] = special
    tenon.check(function, *arrays.values())


def test_input_sizes_of_height_and_width(tenon, rng):
    tenon.check(
        lambda w, y: raw.Conv2DBackpropInput(
            input_sizes=[5, 6], filter=w, out_backprop=y, strides=[1, 2, 2, 1], padding="SAME"
        ),
        normal(rng, 3, 3, 2, 4),
        normal(rng, 2, 3, 3, 4),
    )


@pytest.mark.parametrize(
    ("input_shape", "filter_shape"),
    [((0, 4, 4, 2), (2, 2, 2, 3)), ((1, 4, 4, 2), (2, 2, 2, 0))],
)
def test_empty_tensors(tenon, rng, input_shape, filter_shape):
    function = with_gradients(lambda x, w: tf.nn.conv2d(x, w, 1, "SAME"))
    tenon.check(function, normal(rng, *input_shape), normal(rng, *filter_shape))


def test_images_without_pixels_give_a_zero_filter_gradient(tenon, rng):
    """TensorFlow leaves this gradient uninitialised, so it cannot judge."""
    function = with_gradients(lambda x, w: tf.nn.conv2d(x, w, 1, "SAME"))
    _, (_, gradient) = tenon.run(function, normal(rng, 1, 0, 4, 2), normal(rng, 2, 2, 2, 3))
    np.testing.assert_array_equal(gradient, np.zeros((2, 2, 2, 3)))


def test_an_empty_input_with_padding(tenon, rng):
    padding = [[0, 0], [2, 2], [0, 0], [0, 0]]
    x, w = normal(rng, 1, 0, 4, 2), normal(rng, 2, 2, 2, 3)
    tenon.check(lambda x, w: tf.nn.conv2d(x, w, 1, padding), x, w)


@pytest.mark.parametrize(
    ("input_shape", "filter_shape", "cause"),
    [
        ((4, 4, 2), (2, 2, 2, 3), "rank 4"),
        ((1, 4, 4, 2), (2, 2, 3), "rank 4"),
        ((1, 4, 4, 4), (2, 2, 3, 3), "multiple"),
        ((1, 4, 4, 4), (2, 2, 2, 3), "groups"),
        ((1, 4, 4, 2), (0, 2, 2, 3), "elements"),
        ((1, 4, 4, 0), (2, 2, 0, 3), "channel"),
        ((1, 2, 4, 2), (5, 2, 2, 3), "does not fit"),
    ],
)
def test_shapes_that_do_not_fit(tenon, rng, input_shape, filter_shape, cause):
    message = tenon.check_refusal(
        lambda x, w: raw.Conv2D(input=x, filter=w, strides=[1, 1, 1, 1], padding="VALID"),
        normal(rng, *input_shape),
        normal(rng, *filter_shape),
    )
    assert cause in message


@pytest.mark.parametrize("sizes", [[1, 9, 4, 2], [2, 4, 4, 2], [1, -4, 4, 2], [4, 4, 2]])
def test_input_sizes_that_do_not_fit(tenon, rng, sizes):
    tenon.check_refusal(
        lambda sizes, w, y: raw.Conv2DBackpropInput(
            input_sizes=sizes, filter=w, out_backprop=y, strides=[1, 1, 1, 1], padding="VALID"
        ),
        np.array(sizes, np.int32),
        normal(rng, 2, 2, 2, 3),
        normal(rng, 1, 3, 3, 3),
    )


def after_concatenation(kernel):
    return lambda *parts: tf.nn.convolution(tf.concat(parts, -1), kernel, padding="SAME")


# The larger images run by Winograd's method, which reads the parts where they lie.
@pytest.mark.parametrize("channels", [(16, 32), (5, 21, 1, 40), (1, 1), (70, 0, 90), (3,) * 5])
@pytest.mark.parametrize("size", [(2, 3), (21, 18), (3, 12, 13)])
def test_a_source_in_parts(tenon, rng, channels, size):
    kernel = normal(rng, *[3] * len(size), sum(channels), 36)
    parts = [normal(rng, 2, *size, count) for count in channels]
    tenon.check(after_concatenation(kernel), *parts, rtol=5e-5)
    parts[-1].flat[7] = np.inf
    tenon.check(after_concatenation(kernel), *parts, rtol=5e-5)


def test_parts_are_not_concatenated_but_must_fit(tenon, rng):
    function = after_concatenation(normal(rng, 3, 3, 12, 8))
    part = normal(rng, 1, 6, 6, 6)
    assert tenon.steps(function, part, part) == ["tenon.convolution"]
    tenon.check_refusal(function, part, part[:, 1:])


@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (1, 2)])
def test_one_output_channel(tenon, rng, stride, dilation):
    kernel = normal(rng, 3, 5, 19, 1)
    image = normal(rng, 2, 14, 17, 19)
    tenon.check(lambda x: tf.nn.conv2d(x, kernel, stride, "SAME", dilations=dilation), image)


@pytest.mark.parametrize(
    ("size", "stride", "sides", "padding"),
    [
        (2, 2, (6, 10), "VALID"),
        (3, 3, (9, 15), "SAME"),
        (2, 2, (7, 11), "VALID"),
        (2, 2, (5, 9), "SAME"),
    ],
)
def test_transposed_windows_side_by_side(tenon, rng, size, stride, sides, padding):
    kernel, bias = normal(rng, size, size, 5, 7), normal(rng, 5)
    kernel[0, 1, 2, 3] = np.inf

    def function(x):
        shape = tf.stack([tf.shape(x)[0], *sides, 5])
        return tf.nn.relu(tf.nn.conv2d_transpose(x, kernel, shape, stride, padding) + bias)

    x = normal(rng, 2, 3, 5, 7)
    tenon.check(function, x)
    assert tenon.steps(function, x)[0] == "tenon.transposed_convolution"
    assert ("Reshape" in tenon.steps(function, x)) == (sides[1] == 5 * stride)


def test_transposed_windows_side_by_side_check_their_batch(tenon, rng):
    with tf.Graph().as_default() as graph:
        batch = tf.compat.v1.placeholder(tf.int32, ())
        x = tf.compat.v1.placeholder(tf.float32, (2, 3, 5, 7))
        y = tf.nn.conv2d_transpose(x, normal(rng, 2, 2, 5, 7), [batch, 6, 10, 5], 2, "VALID")
    with pytest.raises(RefusalError, match="INVALID_ARGUMENT"):
        tenon.session(graph).run(y, {x: normal(rng, 2, 3, 5, 7), batch: 3})

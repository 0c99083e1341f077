"""Ops that resize, crop, recolour and annotate images."""

import numpy as np
import pytest
import tensorflow as tf

raw = tf.raw_ops

GRIDS = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
SIZES = [(1, 1), (3, 20), (7, 9), (16, 4)]
KERNELS = [
    "lanczos1",
    "lanczos3",
    "lanczos5",
    "gaussian",
    "box",
    "triangle",
    "keyscubic",
    "mitchellcubic",
]


def images(rng, channels=3, dtype="float32"):
    return rng.uniform(0, 255, size=(2, 7, 9, channels)).astype(dtype)


def boxes(rng, *shape):
    return rng.uniform(-0.2, 1.2, size=(*shape, 4)).astype(np.float32)


@pytest.mark.parametrize(("channels", "dtype"), [(1, "uint8"), (3, "float64"), (35, "float32")])
def test_resizing(tenon, rng, channels, dtype):
    def resized(x):
        ops = (raw.ResizeBilinear, raw.ResizeBicubic, raw.ResizeNearestNeighbor)
        results = [
            op(images=x, size=size, **grid) for op in ops for size in SIZES for grid in GRIDS
        ]
        return results + [
            raw.ResizeArea(images=x, size=size, **grid) for size in SIZES for grid in GRIDS[:2]
        ]

    tenon.check(resized, images(rng, channels, dtype))


def test_bilinear_resizing_keeps_flat_areas_flat(tenon):
    flat = np.full((1, 50, 60, 3), 255, np.float32)
    tenon.check(lambda x: tf.image.resize(x, (211, 197)), flat, rtol=0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_gradients_of_resizing(tenon, rng, dtype):
    def gradients(g, x):
        results = []
        for grid in GRIDS:
            for op in (raw.ResizeBilinearGrad, raw.ResizeBicubicGrad):
                results.append(op(grads=g, original_image=x, **grid))
            results.append(raw.ResizeNearestNeighborGrad(grads=x, size=(3, 14), **grid))
        return results

    tenon.check(gradients, images(rng), np.ones((2, 4, 13, 3), dtype), rtol=1e-5)


def test_scaling_and_translating(tenon, rng):
    def scaled(x, scale, translation):
        results = []
        for kernel in KERNELS:
            for antialias in (False, True):
                how = {"scale": scale, "translation": translation}
                how |= {"kernel_type": kernel, "antialias": antialias}
                y = raw.ScaleAndTranslate(images=x, size=(5, 20), **how)
                results += [y, raw.ScaleAndTranslateGrad(grads=y, original_image=x, **how)]
        return results

    tenon.check(scaled, images(rng), np.float32([0.4, 1.9]), np.float32([0.7, -1.3]))


@pytest.mark.parametrize("size", [(1, 1), (5, 6)])
def test_cropping_and_its_gradients(tenon, rng, size):
    def cropped(x, edges, numbers):
        where = {"boxes": edges, "box_ind": numbers}
        results = []
        for method in ("nearest", "bilinear"):
            y = raw.CropAndResize(
                image=x, crop_size=size, method=method, extrapolation_value=-3, **where
            )
            back = {"image_size": tf.shape(x), "T": x.dtype, "method": method}
            results += [y, raw.CropAndResizeGradImage(grads=y, **back, **where)]
        return [*results, raw.CropAndResizeGradBoxes(grads=y, image=x, **where)]

    tenon.check(cropped, images(rng), boxes(rng, 9), rng.integers(2, size=9, dtype=np.int32))


def test_glimpses(tenon, rng):
    def glimpses(x, offsets):
        plain = {"input": x, "size": (4, 3), "uniform_noise": False, "noise": "zero"}
        return [
            op(offsets=offsets * (1 if unit else 5), centered=centered, normalized=unit, **plain)
            for op in (raw.ExtractGlimpse, raw.ExtractGlimpseV2)
            for centered in (False, True)
            for unit in (False, True)
        ]

    tenon.check(glimpses, images(rng), np.float32([[0.3, 0.9], [-0.5, 0.1]]), rtol=0)


@pytest.mark.parametrize("noise", ["uniform", "gaussian"])
def test_the_noise_of_a_glimpse_resembles_its_image(tenon, rng, noise):
    def glimpse(x):
        far = [[9.0, 9.0]] * 2
        return raw.ExtractGlimpse(
            input=x, size=(30, 30), offsets=far, uniform_noise=False, noise=noise
        )

    x = images(rng)
    y = tenon.run(glimpse, x)
    assert x.min() <= y.min() < y.max() <= x.max()
    np.testing.assert_allclose([y.mean(), y.std()], [x.mean(), x.std()], rtol=0.15)


def test_suppression(tenon, rng):
    def picked(edges, scores, overlaps):
        common = {"boxes": edges, "scores": scores, "max_output_size": 40, "iou_threshold": 0.3}
        later = common | {"score_threshold": 0.2, "pad_to_max_output_size": True}
        return [
            raw.NonMaxSuppression(**common),
            raw.NonMaxSuppressionV2(**common),
            raw.NonMaxSuppressionV3(**common, score_threshold=0.5),
            *raw.NonMaxSuppressionV4(**later),
            *raw.NonMaxSuppressionV5(**later, soft_nms_sigma=0.0),
            *raw.NonMaxSuppressionV5(**later, soft_nms_sigma=0.4),
            tf.image.non_max_suppression_overlaps(overlaps, scores, 9, 0.7),
        ]

    scores = rng.random(80, np.float32).round(1)
    tenon.check(picked, boxes(rng, 80), scores, rng.random((80, 80), np.float32))


@pytest.mark.parametrize("boxes_per_anchor", [1, 3])
def test_combined_suppression(tenon, rng, boxes_per_anchor):
    def picked(edges, scores):
        settings = [(4, 7, 0.4, 0.1, False, True), (5, 30, 0.2, 0.8, True, False)]
        return [tuple(tf.image.combined_non_max_suppression(edges, scores, *s)) for s in settings]

    tenon.check(picked, boxes(rng, 2, 20, boxes_per_anchor), rng.random((2, 20, 3), np.float32))


def test_colors(tenon, rng):
    def recolored(x):
        return [
            tf.image.rgb_to_hsv(x),
            tf.image.hsv_to_rgb(x),
            *[raw.AdjustHue(images=x - 0.2, delta=delta) for delta in (-0.7, 0.2)],
            *[raw.AdjustSaturation(images=x, scale=scale) for scale in (0.3, 4.0)],
            raw.AdjustContrastv2(images=x, contrast_factor=1.7),
        ]

    tenon.check(recolored, images(rng) // 32 / 7)


def test_saturation_agrees_to_the_last_bit(tenon, rng):
    x = rng.random((2, 9, 11, 3), np.float32)
    tenon.check(tf.image.adjust_saturation, x, np.float32(0.4133), rtol=0)


@pytest.mark.parametrize("size", [(1, 1), (1, 2), (8, 8), (7, 13), (19, 37), (61, 53)])
def test_contrast_is_rounded_as_in_libtensorflow(tenon, rng, size):
    """The Python package is built without fused multiplication, so it gives the means alone."""
    x = rng.random((99, *size, 3), np.float32)
    factor = np.float32(1.2606)
    mean = tf.image.adjust_contrast(x, 0).numpy()
    expected = np.float32(np.float64(x - mean) * factor + mean)
    np.testing.assert_array_equal(tenon.run(tf.image.adjust_contrast, x, factor), expected)


def test_drawing_boxes(tenon, rng):
    def drawn(x, edges, colors):
        return [
            raw.DrawBoundingBoxes(images=x, boxes=edges),
            raw.DrawBoundingBoxesV2(images=x, boxes=edges, colors=colors),
        ]

    x = rng.random((2, 40, 50, 4), np.float32)
    tenon.check(drawn, x, boxes(rng, 2, 40), boxes(rng, 3), rtol=0)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_projective_transforms(tenon, rng, dtype):
    def projected(x, transforms):
        common = {"images": x, "output_shape": (12, 11)}
        return [
            raw.ImageProjectiveTransformV3(
                transforms=transforms, fill_value=9, interpolation=how, fill_mode=mode, **common
            )
            for how in ("NEAREST", "BILINEAR")
            for mode in ("CONSTANT", "REFLECT", "WRAP", "NEAREST")
        ] + [
            raw.ImageProjectiveTransformV2(
                transforms=transforms[:1], interpolation="NEAREST", **common
            )
        ]

    transforms = np.float32([[0.9, 0.4, -2, -0.4, 0.9, 1, 0, 0], [4, 1, -25, 2, -3, 3, 0.01, 0.02]])
    tenon.check(projected, images(rng, 3, dtype), transforms)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_fractional_pooling(tenon, rng, dtype):
    def pooled(x):
        return [
            pool(x, [1, 1.5, 2.2, 1], pseudo_random=shifts, overlapping=overlaps, seed=3)
            for pool in (tf.nn.fractional_max_pool, tf.nn.fractional_avg_pool)
            for shifts in (False, True)
            for overlaps in (False, True)
        ]

    tenon.check(pooled, rng.uniform(0, 99, (2, 17, 23, 3)).astype(dtype))


@pytest.mark.parametrize("overlapping", [False, True])
def test_gradients_of_fractional_pooling(tenon, rng, overlapping):
    def gradients(x, pooled, rows, columns):
        cells = {"row_pooling_sequence": rows, "col_pooling_sequence": columns}
        cells |= {"out_backprop": pooled + 1, "overlapping": overlapping}
        return [
            raw.FractionalAvgPoolGrad(orig_input_tensor_shape=tf.shape(x, tf.int64), **cells),
            raw.FractionalMaxPoolGrad(orig_input=x, orig_output=pooled, **cells),
        ]

    x = images(rng) // 40
    forward = tf.nn.fractional_max_pool(x, [1, 1.5, 2.2, 1], overlapping=overlapping, seed=1)
    tenon.check(gradients, x, *[result.numpy() for result in forward])


def crop(x, edges=((0, 0, 1, 1),), numbers=(0,)):
    return tf.image.crop_and_resize(x, edges, numbers, (2, 2))


def suppress(x, limit=1, threshold=0.5):
    return tf.image.non_max_suppression(x[0, :, :4, 0], x[0, :, 0, 0], limit, threshold)


@pytest.mark.parametrize(
    ("function", "argument"),
    [
        (lambda x, size: raw.ResizeBilinear(images=x, size=size), np.int32([0, 2])),
        (lambda x, size: raw.ResizeArea(images=x, size=size), np.int32([2, 2, 2])),
        (lambda x, size: raw.ResizeNearestNeighbor(images=x[:, :0], size=size), np.int32([2, 2])),
        (lambda x, size: raw.ResizeBicubic(images=x[..., :0], size=size), np.int32([2, 2])),
        (lambda x, numbers: crop(x, numbers=numbers), np.int32([2])),
        (lambda x, numbers: crop(x, numbers=numbers), np.int32([0, 0])),
        (crop, np.float32([[0, 0, 1, np.inf]])),
        (suppress, np.int32(-1)),
        (lambda x, threshold: suppress(x, threshold=threshold), np.float32(1.5)),
        (lambda x, count: tf.image.hsv_to_rgb(x[..., :count]), np.int32(2)),
        (lambda x, count: raw.AdjustHue(images=x[..., :count], delta=0.1), np.int32(2)),
        (lambda x, count: tf.image.rgb_to_hsv(x[..., :count]), np.int32(2)),
        (lambda x, factor: raw.AdjustContrastv2(images=x, contrast_factor=factor), np.float32([1])),
    ],
)
def test_refusals(tenon, rng, function, argument):
    tenon.check_refusal(function, images(rng), argument)

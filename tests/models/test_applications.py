"""The smallest member of every family in keras.applications is right, at batch 1 and batch 3."""

import keras
import numpy as np
import pytest

from cases import settle
from harness import ROOT, assert_same

pytestmark = pytest.mark.slow

# Exporting takes minutes in all, so the models and TensorFlow's answers are kept.
CACHE = ROOT / f"build/applications/keras-{keras.__version__}"

# Each with its side in pixels and its brightest value: some take bytes, and rescale them first.
APPLICATIONS = {
    "ConvNeXtTiny": (224, 255),
    "DenseNet121": (224, 1),
    "EfficientNetB0": (224, 255),
    "EfficientNetV2B0": (224, 255),
    "InceptionResNetV2": (299, 1),
    "InceptionV3": (299, 1),
    "MobileNet": (224, 1),
    "MobileNetV2": (224, 1),
    "MobileNetV3Small": (224, 255),
    "NASNetMobile": (224, 1),
    "ResNet50": (224, 1),
    "ResNet50V2": (224, 1),
    "VGG16": (224, 1),
    "Xception": (299, 1),
}


def export(name, folder):
    keras.utils.set_random_seed(0)
    side, brightest = APPLICATIONS[name]
    shape = (side, side, 3)
    # Logits, because a softmax over a thousand classes hides errors.
    model = getattr(keras.applications, name)(
        weights=None, input_shape=shape, classifier_activation=None
    )
    images = np.random.default_rng(0).uniform(0, brightest, (3, *shape))
    # Noise alone would look the same in every image once it has been pooled.
    images = (images * np.reshape([1, 0.5, 0.25], (3, 1, 1, 1))).astype(np.float32)
    settle(model, images)
    model.export(folder / "model", verbose=False)
    np.savez(folder / "call.npz", images=images, logits=model(images, training=False))


@pytest.fixture(params=APPLICATIONS)
def application(request):
    folder = CACHE / request.param
    if not (folder / "call.npz").exists():
        export(request.param, folder)
    return folder


def test_application(tenon, application):
    with np.load(application / "call.npz") as call:
        images, logits = call["images"], call["logits"]
    # TensorFlow itself is 1.4e-4 deviations from the float64 result on InceptionV3.
    tolerance = 5e-4 * logits.std()
    assert np.abs(logits[0] - logits[1]).max() > 1000 * tolerance, "The input hardly matters."
    session = tenon.saved_model(application / "model", compare=False)
    (key,) = session.signatures["serving_default"].inputs
    for batch in (1, 3):
        (got,) = session.call({key: images[:batch]}).values()
        assert_same(got, logits[:batch], rtol=1e-4, atol=tolerance, label=f"batch {batch}")

"""Trains a small convolutional network on digits that it draws itself, and exports it to model/."""

import itertools
from pathlib import Path

import keras
import numpy as np
from keras import layers
from numpy.typing import NDArray

Array = NDArray[np.float64]

SIDE = 12

# The ways to write each digit: strokes through points "xy" of a grid, 00 top left to 48.
STYLES = [
    ["10 30 42 46 38 18 06 02 10", "20 42 46 28 06 02 20"],
    ["20 28", "02 20 28", "02 20 28, 08 48"],
    ["01 10 30 41 43 08 48", "02 20 42 16 08 48"],
    ["01 10 30 41 43 24 45 47 38 18 07", "00 40 23 44 47 38 08"],
    ["38 30 05 45", "00 04 44, 40 48", "10 05 45, 33 38"],
    ["40 00 04 33 45 47 38 08", "40 10 03 34 45 47 38 18 07"],
    ["40 20 03 07 18 38 47 45 34 14 05", "30 04 07 18 38 47 45 34 04"],
    ["00 40 18", "00 40 28", "00 40 18, 14 44"],
    ["10 30 41 43 05 07 18 38 47 45 03 01 10", "14 03 01 10 30 41 43 34 14 05 07 18 38 47 45 34"],
    ["43 34 14 03 01 10 30 41 46 28 08", "44 14 03 01 10 30 41 48"],
]


def distance_to_segment(pixels: Array, start: Array, end: Array) -> Array:
    along = np.clip((pixels - start) @ (end - start) / np.sum((end - start) ** 2), 0, 1)
    distance: Array = np.linalg.norm(pixels - start - along[..., None] * (end - start), axis=-1)
    return distance


def draw(digit: int, rng: np.random.Generator) -> Array:
    """Draws with a random style, size, slant, place, pen and unsteady hand."""
    rows, columns = np.indices((SIDE, SIDE)) - (SIDE - 1) / 2
    pixels = np.stack([columns, rows], axis=-1) + rng.uniform(-1.5, 1.5, 2)
    transform = np.diag(rng.uniform([1.1, 0.85], [2.1, 1.25])) + rng.normal(0, 0.12, (2, 2))
    distance = np.full((SIDE, SIDE), np.inf)
    for stroke in rng.choice(STYLES[digit]).split(","):
        grid = np.array([[int(x) - 2, int(y) - 4] for x, y in stroke.split()])
        points = (grid + rng.normal(0, 0.2, grid.shape)) @ transform
        for start, end in itertools.pairwise(points):
            distance = np.minimum(distance, distance_to_segment(pixels, start, end))
    return (distance < rng.uniform(0.5, 1.1)).astype(np.float64)


def make_network() -> keras.Model:
    return keras.Sequential(
        [
            keras.Input((SIDE, SIDE, 1), name="picture"),
            layers.Conv2D(16, 3, padding="same", activation="relu"),
            layers.MaxPooling2D(),
            layers.Conv2D(32, 3, padding="same", activation="relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dense(10, activation="softmax"),
        ]
    )


def main() -> None:
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    digits = rng.integers(0, 10, 20_000)
    pictures = np.stack([draw(digit, rng) for digit in digits])[..., None]

    model = make_network()
    model.compile(
        keras.optimizers.Adam(3e-3), "sparse_categorical_crossentropy", metrics=["accuracy"]
    )
    model.fit(pictures, digits, batch_size=64, epochs=5, validation_split=0.1, verbose=2)
    model.export(Path(__file__).parent / "model", verbose=False)


if __name__ == "__main__":
    main()

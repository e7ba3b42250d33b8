"""The network of the thesis's section 2.1: its start, its outputs, and a check of its gradients."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .data import CLASSES, Images
from .kernel import Singles, train_batches

_DIRECTIONS, _DIFFERENCE = 6, 1e-5
# A step this long keeps the gradient clear of the rounding of the weights that it is subtracted from.
_LONG_STEP = 2.0**20


class NeuralNetwork(NamedTuple):
    """The weights and biases of a sigmoid network with one hidden layer."""

    first: Singles
    first_biases: Singles
    second: Singles
    second_biases: Singles

    @classmethod
    def random(cls, pixels: int, hidden: int, rng: np.random.Generator) -> NeuralNetwork:
        """Start every weight and bias at N(0, 1), as Nielsen does."""
        shapes = (hidden, pixels), (hidden,), (CLASSES, hidden), (CLASSES,)
        return cls(*(rng.standard_normal(shape, dtype=np.float32) for shape in shapes))

    def train(
        self, inputs: Singles, labels: NDArray[np.uint8], kept: Singles, bounds: NDArray[np.int64], rate: float
    ) -> None:
        """Take one step for each batch, in place; see `train_batches`."""
        buffers = np.empty_like(kept), np.empty_like(kept), np.empty((len(inputs), CLASSES), np.float32)
        train_batches(tuple(self), inputs, labels, kept, bounds, np.float32(rate), buffers)

    def scores(self, inputs: NDArray[np.floating], kept: Singles | float) -> NDArray[np.floating]:
        """Return what enters the output units, with the hidden units multiplied by `kept`."""
        hidden = kept * expit(inputs @ self.first.T + self.first_biases)
        return np.asarray(hidden @ self.second.T + self.second_biases)


def brightness(images: Images) -> Singles:
    """Return the pixels on a scale from 0 to 1."""
    return np.multiply(images.pixels, np.float32(1 / 255), dtype=np.float32)


def mask(shape: tuple[int, ...], keep: float, rng: np.random.Generator) -> Singles:
    """Return independent entries that are 1 with probability `keep`, and otherwise 0."""
    if keep == 1:
        return np.ones(shape, np.float32)
    # Comparing raw random words saves turning each of them into a float.
    size = math.prod(shape)
    words = rng.bit_generator.random_raw(-(-size // 2)).view(np.uint32)[:size]
    return (words < int(keep * 2**32)).astype(np.float32).reshape(shape)


def gradient_error(images: Images, hidden: int, rng: np.random.Generator) -> float:
    """Return the largest relative gap between a compiled step on these images and central differences of the cost.

    Each of the four arrays of parameters is tried along random directions, in float64, with hidden units dropped.
    """
    inputs, kept = brightness(images), mask((len(images), hidden), 0.8, rng)
    # Small weights keep the units away from saturation, where float32 has no digits left for their slope.
    start = NeuralNetwork(*(array / np.float32(10) for array in NeuralNetwork.random(inputs.shape[1], hidden, rng)))
    stepped = NeuralNetwork(*(array.copy() for array in start))
    stepped.train(inputs, images.labels, kept, np.array([0, len(images)]), _LONG_STEP)

    def cost(name: str, change: NDArray[np.floating]) -> float:
        moved = start._replace(**{name: getattr(start, name) + change})
        outputs = expit(moved.scores(inputs.astype(np.float64), kept))
        return float(np.sum((outputs - np.eye(CLASSES)[images.labels]) ** 2) / 2)

    gaps = []
    for name, before, after in zip(NeuralNetwork._fields, start, stepped, strict=True):
        changes = _DIFFERENCE * rng.standard_normal((_DIRECTIONS, *before.shape))
        differences = np.array([cost(name, change) - cost(name, -change) for change in changes]) / 2
        predicted = changes.reshape(_DIRECTIONS, -1) @ (before - after).ravel() / _LONG_STEP
        gaps.append(np.linalg.norm(differences - predicted) / (np.linalg.norm(differences) or 1))
    return float(np.max(gaps))

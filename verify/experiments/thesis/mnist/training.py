"""Training one network, and its accuracy after each epoch."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from numeric.parallel import stop_flag

from .data import Images, LabelledImages
from .network import NeuralNetwork, brightness, mask

Testing = Literal["rescaled", "not rescaled", "masks left on"]
"""What stands for a mask when accuracy is measured: its mean, 1, or a fresh mask."""
TESTINGS: tuple[Testing, ...] = get_args(Testing)

# This many images as floats fit into the processor's cache.
_CHUNK = 250


@dataclass(frozen=True)
class TrainingMethod:
    """A way to train the network: which layers it drops units of, and how it draws its batches."""

    name: str
    keep_inputs: float = 1
    keep_hidden: float = 1
    bernoulli_batches: bool = False

    @property
    def testings(self) -> tuple[Testing, ...]:
        return TESTINGS if min(self.keep_inputs, self.keep_hidden) < 1 else TESTINGS[:1]


@dataclass(frozen=True)
class TrainingSettings:
    """The size of the network and the length of its training, which all methods share."""

    hidden: int
    epochs: int
    batch_size: int
    rate: float
    """The step size for the mean gradient of a batch."""
    seed: int


@dataclass(frozen=True)
class TrainingHistory:
    """The accuracy of one trained network after each epoch, for each way of testing it."""

    method: TrainingMethod
    train: dict[Testing, list[float]]
    test: dict[Testing, list[float]]
    seconds: float
    """Processor time spent on training, without the measuring of accuracy."""


def train(digits: LabelledImages, setting: TrainingSettings, method: TrainingMethod) -> TrainingHistory:
    """Train from a start that depends on the seed alone, so that all methods share it."""
    rng, testing_rng = np.random.default_rng(setting.seed).spawn(2)
    network = NeuralNetwork.random(digits.train.pixels.shape[1], setting.hidden, rng)
    curves: list[dict[Testing, list[float]]] = [{testing: [] for testing in method.testings} for _ in range(2)]
    seconds = 0.0
    for _ in range(setting.epochs):
        started = time.thread_time()
        run_epoch(network, digits.train, setting, method, rng)
        seconds += time.thread_time() - started
        for curve, images in zip(curves, (digits.train, digits.test), strict=True):
            for testing, share in accuracies(network, images, method, testing_rng).items():
                curve[testing].append(share)
    return TrainingHistory(method, curves[0], curves[1], seconds)


def run_epoch(
    network: NeuralNetwork, images: Images, setting: TrainingSettings, method: TrainingMethod, rng: np.random.Generator
) -> None:
    """Take one epoch's steps. Each image weighs rate / batch_size, whatever the size of its batch."""
    rows, bounds = (bernoulli_batches if method.bernoulli_batches else shuffled_batches)(
        len(images), setting.batch_size, rng
    )
    batches = max(1, _CHUNK // setting.batch_size)
    for first in _starts(len(bounds) - 1, batches):
        edges = bounds[first : first + batches + 1]
        chunk = images[rows[edges[0] : edges[-1]]]
        inputs = brightness(chunk)
        if method.keep_inputs < 1:
            inputs *= mask(inputs.shape, method.keep_inputs, rng)
        kept = mask((len(chunk), setting.hidden), method.keep_hidden, rng)
        network.train(inputs, chunk.labels, kept, edges - edges[0], setting.rate / setting.batch_size)


def shuffled_batches(count: int, size: int, rng: np.random.Generator) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return an epoch's rows in the order of their use, and where each batch begins and ends among them."""
    return rng.permutation(count), np.append(np.arange(0, count, size), count)


def bernoulli_batches(count: int, size: int, rng: np.random.Generator) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the same for as many batches that each keep every row independently, with probability size / count."""
    steps = math.ceil(count / size)
    places = steps * count
    chosen = np.sort(rng.choice(places, rng.binomial(places, size / count), replace=False))
    return chosen % count, np.searchsorted(chosen, count * np.arange(steps + 1))


def accuracies(
    network: NeuralNetwork, images: Images, method: TrainingMethod, rng: np.random.Generator
) -> dict[Testing, float]:
    """Return the share of images whose largest output is at their label, for each way of testing."""
    right = dict.fromkeys(method.testings, 0)
    for first in _starts(len(images), _CHUNK):
        chunk = images[first : first + _CHUNK]
        inputs = brightness(chunk)
        for testing in right:
            if testing == "masks left on":
                kept = mask((len(chunk), len(network.first)), method.keep_hidden, rng)
                scores = network.scores(inputs * mask(inputs.shape, method.keep_inputs, rng), kept)
            elif testing == "rescaled":
                scores = network._replace(first=network.first * method.keep_inputs).scores(inputs, method.keep_hidden)
            else:
                scores = network.scores(inputs, 1.0)
            right[testing] += int(np.sum(scores.argmax(axis=1) == chunk.labels))
    return {testing: count / len(images) for testing, count in right.items()}


def _starts(count: int, stride: int) -> Iterator[int]:
    for start in range(0, count, stride):
        if stop_flag()[0]:
            raise KeyboardInterrupt
        yield start

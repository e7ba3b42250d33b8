"""Backpropagation for a sigmoid network with one hidden layer and the quadratic cost, compiled."""

from __future__ import annotations

import numba
import numpy as np
from numpy.typing import NDArray

from numeric.simulation.kernels.compiling import Kernel, kernel

Singles = NDArray[np.float32]

_ZERO, _ONE = np.float32(0), np.float32(1)


def _vectorised(function: Kernel) -> Kernel:
    # Sums may be reordered, which lets them use vector instructions. Numba's stubs lack the option _nrt.
    compiler = numba.njit(fastmath={"reassoc", "contract"}, error_model="numpy", _nrt=False)  # type: ignore[call-overload]
    compiled: Kernel = compiler(function)
    return compiled


@_vectorised
def _forward(weights: Singles, biases: Singles, inputs: Singles, outputs: Singles) -> None:
    """Take two rows for each pass over the weights. An odd last row is paired with itself."""
    for unit in range(len(weights)):
        for row in range(0, len(inputs), 2):
            other = min(row + 1, len(inputs) - 1)
            total = other_total = _ZERO
            for column in range(weights.shape[1]):
                total += weights[unit, column] * inputs[row, column]
                other_total += weights[unit, column] * inputs[other, column]
            outputs[row, unit] = _ONE / (_ONE + np.exp(-total - biases[unit]))
            outputs[other, unit] = _ONE / (_ONE + np.exp(-other_total - biases[unit]))


@_vectorised
def _step(weights: Singles, biases: Singles, inputs: Singles, errors: Singles, rate: np.float32) -> None:
    for unit in range(len(weights)):
        for row in range(0, len(inputs), 2):
            other = min(row + 1, len(inputs) - 1)
            change, other_change = rate * errors[row, unit], rate * errors[other, unit] if other > row else _ZERO
            biases[unit] -= change + other_change
            for column in range(weights.shape[1]):
                weights[unit, column] -= change * inputs[row, column] + other_change * inputs[other, column]


@kernel
def train_batches(
    parameters: tuple[Singles, Singles, Singles, Singles],
    inputs: Singles,
    labels: NDArray[np.uint8],
    kept: Singles,
    bounds: NDArray[np.int64],
    rate: np.float32,
    buffers: tuple[Singles, Singles, Singles],
) -> None:
    """For each batch, subtract `rate` times the gradient of its summed cost |output - one-hot label|^2 / 2.

    Batch i has the rows from bounds[i] up to bounds[i + 1]. `kept` is the 0/1 mask of the hidden units, row by row.
    """
    first, first_biases, second, second_biases = parameters
    hidden, hidden_errors, output_errors = buffers
    for batch in range(len(bounds) - 1):
        start, stop = bounds[batch], bounds[batch + 1]
        _forward(first, first_biases, inputs[start:stop], hidden[start:stop])
        for row in range(start, stop):
            for unit in range(len(first)):
                hidden[row, unit] *= kept[row, unit]
        _forward(second, second_biases, hidden[start:stop], output_errors[start:stop])
        for row in range(start, stop):
            for digit in range(len(second)):
                output = output_errors[row, digit]
                output_errors[row, digit] = (output - np.float32(digit == labels[row])) * output * (_ONE - output)
            for unit in range(len(first)):
                total = _ZERO
                for digit in range(len(second)):
                    total += second[digit, unit] * output_errors[row, digit]
                # A dropped unit is 0 here, and so is its error.
                hidden_errors[row, unit] = total * hidden[row, unit] * (_ONE - hidden[row, unit])
        _step(second, second_biases, hidden[start:stop], output_errors[start:stop], rate)
        _step(first, first_biases, inputs[start:stop], hidden_errors[start:stop], rate)

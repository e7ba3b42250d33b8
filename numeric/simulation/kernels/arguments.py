"""What the stepping loop is given: a built-in scheme as arrays, and memory to work in."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from symbolic.model import Floats

from .gathered import Indices
from .vectors import Words


class GradientMethod(IntEnum):
    """A way to compute the gradient of one step for a tile of runs."""

    FULL = 0
    """From X^T X."""
    COORDINATE = 1
    """One entry, from X^T X."""
    MASKED_ROWS = 2
    """From all rows, with the residuals of dropped ones set to zero."""
    KEPT_ROWS = 3
    """Run by run, from the rows that a Bernoulli mask keeps."""
    SMALL_BATCH = 4
    """From the runs' batches, copied side by side."""
    BATCH = 5
    """Run by run, from its batch."""
    ROW_BY_ROW = 6
    """From each row of X in turn, copied to the runs that keep it so that its entries can be dropped."""
    GAUSSIAN_ROWS = 7
    """From fresh Gaussian rows."""


class SchemeArrays(NamedTuple):
    """A built-in scheme and its data, as the arrays that the stepping loop reads.

    An array that depends on the step has a row for each, and repeats when it runs out. What does not apply is empty.
    """

    method: int
    table: Floats
    """[X, y], padded; or for Gaussian rows R / sqrt(n), where X = QR."""
    gram: Floats
    row_probabilities: Floats
    column_probabilities: Floats
    input_probabilities: Floats
    """Of keeping each entry of a row of X, for PACK rows in a line."""
    masks_prediction: bool
    """Whether the column mask also applies to beta, and not only to the gradient."""
    batches: Floats
    """The rows of the epoch that are used up, and the length and the weight of the batch."""
    cumulative: Floats
    guide: NDArray[np.intp]
    weights: Floats
    """These three give the law and the weight of the single row or column that is chosen."""
    alphas: Floats
    wrappers: Floats
    """The decay inside the momentum, the momentum, whether it is Nesterov's, and the decay outside."""
    averaging: Floats


class Tiles(NamedTuple):
    """What differs between the runs of a block from the start. Each array has a tile for each, or one for all."""

    starts: Floats
    targets: Floats
    noises: Floats
    residuals: Floats
    responses: Floats
    """What a method needs of y if it does not go through the rows of X. With X^T X, that is -X^T y.

    For Gaussian rows it is Q^T y followed by the norm of the rest of y, over sqrt(n).
    """


class Buffers(NamedTuple):
    """The memory in which the stepping loop works on one block of runs."""

    streams: Words
    words: Words
    row_bits: Words
    column_bits: Words
    input_bits: Words
    beta: Floats
    velocity: Floats
    average: Floats
    point: Floats
    """Where the gradient is taken, if a mask makes that differ from beta."""
    gradient: Floats
    scratch: Floats
    normals: Floats
    whitened: Floats
    """The point and the gradient in coordinates in which Gaussian rows are standard."""
    picked: Indices
    counts: Indices
    orders: Indices
    scales: Floats
    points: Floats
    sums: Floats

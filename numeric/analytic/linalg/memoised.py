"""A costly linear map of symmetric matrices that remembers its images on the subspace of its arguments so far."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .arrays import Array, congruent, largest, pack, packed_size, unpack
from .krylov import orthogonalised

_MAX_DIMENSION = 128
_MAX_ENTRIES = 2**26


class MemoisedMap:
    """A linear map that is applied only to the part of an argument that is new, and not at all if that is negligible.

    The second moments along a run lie in a subspace of a few dozen dimensions, however many steps it has and whatever
    its step sizes. An argument J is measured as `whitening` J `whitening`ᵀ, on which alone the image may depend.
    """

    def __init__(self, function: Callable[[Array], Array], whitening: Array, size: int, tolerance: float) -> None:
        self._function, self._size, self._tolerance = function, size, tolerance
        # The rows are orthogonal. Mostly each has one entry, and whitening is a selection with weights.
        whitening = whitening[whitening.any(axis=1)]
        self._whitening, self._inverse = whitening, whitening.T / np.square(whitening).sum(axis=1)
        rows, columns = whitening.nonzero()
        self._selection = None
        if len(rows) == len(whitening):
            weights = whitening[rows, columns]
            self._selection = pack(columns[:, None] * whitening.shape[1] + columns), pack(np.outer(weights, weights))
        lengths = packed_size(len(whitening)), packed_size(size)
        dimension = min(_MAX_DIMENSION, _MAX_ENTRIES // sum(lengths) + 1)
        self._basis, self._images = (np.empty((dimension, length)) for length in lengths)
        self._used = 0

    def __call__(self, joint: Array) -> Array:
        if self._selection:
            vector = joint.take(self._selection[0]) * self._selection[1]
        else:
            vector = pack(congruent(self._whitening, joint))
        if not 0 < (scale := largest(vector)) < np.inf:
            return self._function(joint)
        vector /= scale
        along = self._basis[: self._used] @ vector
        new = vector - along @ self._basis[: self._used]
        if new @ new > self._tolerance**2 * (vector @ vector):
            if self._used == len(self._basis):
                self._used, new = 0, vector
            self._learn(orthogonalised(new, self._basis[: self._used])[0])
            along = self._basis[: self._used] @ vector
        return unpack(along @ self._images[: self._used] * scale, self._size)

    def _learn(self, vector: Array) -> None:
        vector = vector / np.linalg.norm(vector)
        image = self._function(congruent(self._inverse, unpack(vector, len(self._whitening))))
        self._basis[self._used], self._images[self._used] = vector, pack(image)
        self._used += 1

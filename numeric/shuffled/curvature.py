"""The mean Hessian of a penalised least-squares loss, in its eigenbasis."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from symbolic.model import Floats


@dataclass(frozen=True)
class Curvature:
    """The nonzero eigenvalues of XᵀX + diag(penalty), in falling order, and their eigenvectors as columns."""

    values: Floats
    vectors: Floats

    @classmethod
    def of(cls, factor: Floats, kernel: Floats, penalty: Floats) -> Curvature:
        """Decompose it for factorᵀ factor = XᵀX, given orthonormal columns that span the kernel of X.

        Small eigenvalues keep their digits however the columns are scaled.

        >>> Curvature.of(np.diag([1e-12, 2]), np.empty((2, 0)), np.array([0, 5])).values
        array([9.e+00, 1.e-24])
        """
        if penalty.any():
            factor = np.vstack([factor, np.diag(np.sqrt(penalty))[penalty > 0]])
            held, still_open = linalg.svd(kernel[penalty > 0])[1:]
            kernel = kernel @ still_open[np.count_nonzero(held > 1e-13) :].T
        basis = _complement(kernel)
        # Jacobi's method: a bidiagonal SVD finds small singular values only relative to the largest.
        values, _, vectors, scales, *_ = linalg.lapack.dgejsv(factor @ basis, joba=0, jobu=3, jobv=0)
        return cls((values * (scales[0] / scales[1])) ** 2, basis @ vectors)

    def solve(self, gradient: Floats) -> Floats:
        """Return the shortest vector that the Hessian maps to `gradient`."""
        return self.vectors @ (gradient @ self.vectors / self.values)


def _complement(kernel: Floats) -> Floats:
    """Return orthonormal columns at right angles to `kernel`, which mix only coordinates that it involves."""
    size, nullity = kernel.shape
    if not nullity:
        return np.eye(size)
    order = linalg.qr(kernel.T, mode="r", pivoting=True)[1]
    return np.asarray(linalg.qr(kernel[order])[0][np.argsort(order), nullity:])

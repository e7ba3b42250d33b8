"""Comparison of results with exact matrices."""

import mpmath
import numpy as np
import sympy as sp

X, Y = [[1, 0], [1, 1], [1, 2]], [1, 2, 2]


def assert_close(value, exact, tolerance=1e-10):
    """Each entry must be within `tolerance` of the exact one, relative to the largest."""
    exact = np.array(exact, dtype=float).reshape(np.shape(value))
    np.testing.assert_allclose(value, exact, rtol=0, atol=tolerance * np.abs(exact).max(initial=0))


def assert_digits(value, exact, digits):
    """Each entry must have that many digits of the exact one."""
    with mpmath.workdps(digits + 30):
        for ours, theirs in zip(mpmath.matrix(value), sp.Matrix(exact), strict=True):
            truth = mpmath.mpf(theirs.p) / theirs.q
            assert abs(ours - truth) <= abs(truth) * mpmath.mpf(10) ** -digits

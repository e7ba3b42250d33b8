"""Gradient descent on a SymPy function, and its picture."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike
from sympy.core.function import AppliedUndef

import reports
from symbolic.model import Floats, InputError, exact_number

Ending = Literal[
    "local minimum", "local maximum", "saddle", "stationary point", "still moving", "diverged", "undefined"
]

_FAR = 1e100
_SETTLED = 1e-6
_GRID = 120


@dataclass(frozen=True)
class Landscape:
    """A function to minimise, as a formula in real variables, with its derivatives."""

    function: sp.Expr
    variables: Sequence[sp.Symbol]

    @classmethod
    def read(cls, function: object) -> Landscape:
        """Take the variables in the order of their names, and as real numbers."""
        if not isinstance(function, sp.Expr) or function.is_Matrix or not function.free_symbols:
            raise InputError(f"function must be a formula with at least one variable, such as 'x^2'; got {function}.")
        if function.has(AppliedUndef, sp.I):
            raise InputError(f"function must be real and fully defined; got {function}.")
        real = {symbol: sp.Symbol(str(symbol), real=True) for symbol in function.free_symbols}
        variables = sorted(set(real.values()), key=lambda symbol: _natural_order(symbol.name))
        return cls(exact_number(function, "function").xreplace(real), variables)

    @cached_property
    def gradient(self) -> sp.Matrix:
        return sp.Matrix([self.function.diff(variable) for variable in self.variables])

    @cached_property
    def hessian(self) -> sp.Matrix:
        return self.gradient.jacobian(self.variables)

    def value(self, points: ArrayLike) -> Floats:
        """Return the function at `points`, whose first axis runs over the variables."""
        return np.asarray(self._value(points)[0])

    def slope(self, points: ArrayLike) -> Floats:
        """Return the gradient, in the shape of `points`."""
        return self._slope(points)

    def descend(self, start: ArrayLike, alpha: float, steps: int) -> Floats:
        """Return the iterates, with k along a new first axis. It stops once every start has left the range of floats.

        >>> Landscape.read(sp.Symbol("x") ** 2).descend([8], 0.25, 3).ravel()
        array([8., 4., 2., 1.])
        """
        path = [np.asarray(start, dtype=float)]
        while len(path) <= steps and (np.abs(path[-1]).max(axis=0) < _FAR).any():
            with np.errstate(all="ignore"):
                path.append(path[-1] - alpha * self.slope(path[-1]))
        return np.array(path)

    def ending(self, path: Floats) -> Ending:
        """Tell where one path ended. A stationary point is told by the signs of the Hessian's eigenvalues."""
        end = path[-1]
        if np.abs(end).max() >= _FAR:
            return "diverged"
        if not (np.isfinite(end).all() and np.isfinite(self.value(end))):
            return "undefined"
        smooth = self.hessian.replace(sp.DiracDelta, lambda *_: sp.S.Zero)
        hessian = self._numeric(list(smooth))(end).reshape(smooth.shape)
        curvatures = np.linalg.eigvalsh(np.nan_to_num(hessian))
        # A small gradient alone is no sign of rest: it may be a plateau. Newton's step tells the distance that is left.
        flattest, steepest = np.abs(curvatures).min(), np.abs(curvatures).max()
        degenerate = flattest <= 1e-12 * steepest
        if not np.linalg.norm(self.slope(end)) <= _SETTLED * (steepest if degenerate else flattest) * max(
            1, np.linalg.norm(end)
        ):
            return "still moving"
        if degenerate or not self._curvature_persists(smooth, end, hessian, flattest):
            return "stationary point"
        return "local minimum" if curvatures[0] > 0 else "local maximum" if curvatures[-1] < 0 else "saddle"

    def _curvature_persists(self, smooth: sp.Matrix, end: Floats, hessian: Floats, flattest: float) -> bool:
        """Near an inflection such as that of x^3, the curvature vanishes as fast as the point is approached."""
        there = self._numeric(list(smooth))(end - np.linalg.solve(hessian, self.slope(end))).reshape(smooth.shape)
        return bool(np.linalg.norm(there - hessian) < 0.1 * flattest)

    def picture(self, title: str, paths: Sequence[tuple[str, Floats]], frame: Floats | None = None) -> reports.Panel:
        """Draw labelled paths on the graph of one variable or on the level lines of two; of more, draw coordinates."""
        names = [variable.name for variable in self.variables]
        if len(names) > 2:
            lines = [
                reports.Line(np.arange(len(path)), path[:, i], name)
                for _, path in paths
                for i, name in enumerate(names[:7])
            ]
            return reports.Panel(title, reports.Label("step $k$"), "coordinate", lines)
        low, high = _frame([path for _, path in paths]) if frame is None else frame
        axes = np.linspace(low, high, _GRID).T
        layers: list[reports.Layer] = [
            reports.Line(axes[0], self.value(axes), "", "grey")
            if len(names) == 1
            else reports.Contours(axes[0], axes[1], self.value(np.meshgrid(*axes)))
        ]
        for (label, path), colour in zip(paths, reports.COLOURS, strict=False):
            height = self.value(path.T) if len(names) == 1 else path[:, 1]
            layers += [
                reports.Line(path[:, 0], height, label, colour),
                reports.Points(path[:40, 0], height[:40], "", colour),
            ]
        return reports.Panel(title, _label(names[0]), _label(names[1]) if len(names) > 1 else "value", layers)

    @cached_property
    def _value(self) -> Callable[[ArrayLike], Floats]:
        return self._numeric([self.function])

    @cached_property
    def _slope(self) -> Callable[[ArrayLike], Floats]:
        return self._numeric(list(self.gradient))

    def _numeric(self, formulas: Sequence[object]) -> Callable[[ArrayLike], Floats]:
        try:
            # With dummify, no name that a user chose reaches the generated code.
            compiled = sp.lambdify(self.variables, formulas, ["scipy", "numpy"], dummify=True, cse=True)
        except (NotImplementedError, ValueError):
            raise InputError(
                f"{self.function} or a derivative of it has no numeric form. Use a smooth function."
            ) from None

        def evaluate(points: ArrayLike) -> Floats:
            coordinates = np.asarray(points, dtype=float)
            with np.errstate(all="ignore"):
                values = np.array(np.broadcast_arrays(coordinates[0], *compiled(*coordinates))[1:], dtype=complex)
            return np.where(values.imag == 0, values.real, np.nan)

        return evaluate


def _natural_order(name: str) -> tuple[str, int]:
    stem = name.rstrip("0123456789")
    return stem, int(name[len(stem) :] or -1)


def _label(name: str) -> str:
    return reports.Label(rf"$\{name}$") if name in ("theta_0", "theta_1") else name


def _frame(paths: Sequence[Floats]) -> Floats:
    """Return the lower and the upper corner of a box around the paths."""
    points = np.vstack(paths)
    points = points[np.isfinite(points).all(axis=1)]
    low, high = points.min(axis=0), points.max(axis=0)
    margin = 0.2 * (np.max(high - low) or 1)
    return np.array([low - margin, high + margin])

"""The first step size at which a repeated step is no longer stable."""

from __future__ import annotations

import numpy as np
import sympy as sp
from flint import acb_poly, arb, ctx, fmpq

from symbolic.exact.linalg.algebraic import RealRoot, positive_roots
from symbolic.exact.linalg.determinants import singular_at
from symbolic.exact.linalg.elimination import determinant
from symbolic.exact.linalg.matrix import Matrix
from symbolic.model import LimitError, NoExactAnswerError, PrecisionError, midpoint_fraction

from . import balls
from .balls import ONE, ZERO, DomainError, Real
from .linalg import spectra
from .linalg.tensors import Positions, SparseArray
from .long_run import RepeatedStep, blocks_in_order
from .problem import to_sympy
from .step.random_matrices import RandomAlgebra, fixed
from .step.reading import selection
from .work import CALL

_SMALL_DETERMINANT, _LARGE_DETERMINANT = 10, 40
"""The most rows with several symbols or where bisection serves too, and the most in alpha alone."""
_MOST_DOUBLINGS, _COARSE_HALVINGS = 200, 20


class ThresholdFinder(RepeatedStep):
    """A repeated step at every step size."""

    @property
    def fills_in_step(self) -> bool:
        """Whether the step size is no mere factor in the rule, as under an inverse, so that it cannot be varied."""
        return self._rule.traced.alpha in self._rule.filled_in

    def threshold(self) -> Real:
        """Return the first step size that is not stable."""
        rule = self._rule
        if rule.shuffle or self.fills_in_step:
            raise NoExactAnswerError("The threshold of this scheme can be certified on small rational designs only.")
        lumped = self._from_identity
        classes = self._of_state(lumped, 1)
        step = self._dynamics.step(rule, None, projected=self._projected)
        parts = {weight: part.block(classes, classes) for weight, part in lumped.lumping.map_of(step).items()}
        blocks = blocks_in_order(len(classes), np.hstack([part.places for part in parts.values()]))
        is_rational = all(part.is_rational for part in parts.values())
        if self._has_no_windows() and (
            not is_rational or not self._rule.scheme.is_rational or max(map(len, blocks)) > _SMALL_DETERMINANT
        ):
            return balls.between(*self._bracket(min(ctx.prec // 3, 100)))
        if not is_rational or max(map(len, blocks)) > (
            _LARGE_DETERMINANT if self._rule.scheme.is_rational else _SMALL_DETERMINANT
        ):
            raise LimitError("its threshold needs a determinant that is too large")
        # The spectral radius of a positive map is an eigenvalue, so stability can only end where id - S is singular.
        roots = [root for block in blocks if (root := self._first_root(parts, block)) is not None]
        if not roots:
            raise DomainError("its threshold is infinite")
        first = balls.least(roots)
        return first if first > 0 and self.is_stable(midpoint_fraction(arb(first).lower()) / 2) else ZERO

    def _has_no_windows(self) -> bool:
        """Return whether a step is I - alpha H. Then Y - S(Y) is concave in alpha, so stability ends once."""
        step, alpha = self._rule.step(), self._rule.traced.alpha
        algebra, unit = RandomAlgebra(self._budget), fixed(selection(range(step.size), step.size), -sp.S.One)
        changes = (term for _, matrix in step.branches for term in algebra.sum(matrix, unit))
        return all(alpha not in (term.weight / alpha).free_symbols for term in changes)

    def bounded(self) -> Real:
        """Return a ball from 0 to an unstable step size. Below a stable one there may still be an unstable window."""
        return balls.between(ZERO, self._bracket(_COARSE_HALVINGS)[1])

    def _bracket(self, halvings: int) -> tuple[fmpq, fmpq]:
        """Return a stable step size and an unstable one just above it."""
        curvature = arb(spectra.squared_norm(self._dynamics.problem.X.ravel()))
        low = high = fmpq(2) ** -int(float(curvature.log_base(2).mid())) if curvature > 0 else ONE
        for _ in range(_MOST_DOUBLINGS):
            if not self._is_certainly(True, low):
                low /= 3
            elif not self._is_certainly(False, high):
                low, high = high if self._is_certainly(True, high) else low, 3 * high
            else:
                break
        else:
            raise PrecisionError("intervals cannot find its threshold")
        for _ in range(halvings):
            try:
                middle = (low + high) / 2
                low, high = (middle, high) if self.is_stable(middle) else (low, middle)
            except PrecisionError:
                break
        return low, high

    def _is_certainly(self, stable: bool, alpha: fmpq) -> bool:
        try:
            return self.is_stable(alpha) == stable
        except PrecisionError:
            return False

    def _first_root(self, parts: dict[sp.Expr, SparseArray], block: Positions) -> Real | None:
        """Return the first positive step size at which a diagonal block of id - S is singular, or 0 if it always is."""
        alpha = self._rule.traced.alpha
        known = {name: value for name, value in self._values.items() if name != alpha and isinstance(value, fmpq)}
        rationals = dict(zip(known, to_sympy(np.array(list(known.values())), "", {}), strict=True))
        self._budget.spend(50 * CALL * len(parts) + 3 * len(block) ** 4)
        gap = Matrix.identity(len(block))
        for weight, part in parts.items():
            gap -= Matrix.of(to_sympy(part.block(block, block).dense(), "", {})) * Matrix.of(weight.xreplace(rationals))
        gap = gap.reduced()
        if set(gap.ring.generators) <= {alpha}:
            if not (polynomial := singular_at(gap)):
                return ZERO
            root = next(iter(positive_roots(polynomial)), None)
            return None if root is None else real_number(root)
        top = sp.numer(determinant(gap).to_sympy()[0])
        factors = [factor for factor, _ in sp.factor_list(top)[1] if factor != alpha and factor.has(alpha)]
        found = [root for factor in factors for root in self._positive_roots(sp.Poly(factor, alpha))]
        return balls.least(found) if found else None if top else ZERO

    def _positive_roots(self, polynomial: sp.Poly) -> list[Real]:
        coefficients = [
            balls.from_sympy(coefficient, self._values) for coefficient in reversed(polynomial.all_coeffs())
        ]
        try:
            roots = acb_poly(coefficients).roots(
                tol=max(2.0 ** -(ctx.prec // 3), 1e-30, *(1e3 * float(arb(one).rad()) for one in coefficients))
            )
        except ValueError:
            raise PrecisionError("intervals cannot separate the roots that give its threshold") from None
        real = [root for root in roots if root.imag.contains(0) and not root.real < 0]
        # A root is real if no other can be its conjugate.
        if any(not root.real > 0 or sum(root.conjugate().overlaps(other) for other in roots) > 1 for root in real):
            raise PrecisionError("intervals cannot separate the roots that give its threshold")
        return [root.real for root in real]


def real_number(root: RealRoot) -> Real:
    """Return a finite root as a fraction if it is one, or else as a ball."""
    return root.ball() if root.rational is None else balls.from_sympy(root.rational, {})

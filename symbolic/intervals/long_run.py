"""Stability, the threshold and the fixed point of the second moment, when one step or epoch is repeated."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import sympy as sp
from flint import acb_poly, arb, ctx, fmpq
from sympy.utilities.iterables import strongly_connected_components

from symbolic.exact.linalg.algebraic import RealRoot, positive_roots
from symbolic.exact.linalg.determinants import singular_at
from symbolic.exact.linalg.elimination import determinant
from symbolic.exact.linalg.matrix import Matrix
from symbolic.model import LimitError, NoExactAnswerError, PrecisionError, UnstableStepError, midpoint_fraction

from . import balls, matrices, spectra
from .balls import ONE, ZERO, DomainError, Real, Values
from .dynamics import Dynamics
from .matrices import Reals
from .operators import evaluated
from .problem import to_sympy
from .random_matrices import RandomAlgebra, fixed
from .rules import selection
from .tensors import Places, SparseArray
from .walk import LumpedSteps
from .work import CALL, IN_FLINT, WorkBudget

_SMALL_DETERMINANT, _LARGE_DETERMINANT = 10, 40
"""The most rows with several symbols or where bisection serves too, and the most in alpha alone."""
_LARGEST_EXACT_SYSTEM = 24
_MOST_DOUBLINGS = 200


class LongRun:
    """What becomes of the second moment of the iterates under a constant scheme."""

    def __init__(self, dynamics: Dynamics) -> None:
        if not dynamics.is_constant:
            raise NoExactAnswerError("A scheme or a step size that changes with k has no exact limit or threshold.")
        self._dynamics, self._budget = dynamics, dynamics.budget
        self._rule, self._values = dynamics.rule_at(0)
        self._projected = dynamics.target.resting is not None
        if self._projected and not dynamics.leaves_resting(self._rule, "from"):
            raise NoExactAnswerError("The masks scatter a direction that the mean step leaves as it is.")

    def _from(self, diagonal_block: Reals, first: int) -> LumpedSteps:
        block, size = SparseArray.of(diagonal_block), self._dynamics.size
        start = SparseArray((size, size), block.places + first, block.values)
        return LumpedSteps(self._dynamics, start, [self._rule], self._projected)

    @cached_property
    def _from_identity(self) -> LumpedSteps:
        """The identity lies inside the cone of second moments, so no start grows faster than it does."""
        return self._from(matrices.identity(self._dynamics.state_size), 0)

    def _of_state(self, lumped: LumpedSteps, axis: int) -> Places:
        """Return the classes whose row (0), or whose column too (1), belongs to the state."""
        return np.flatnonzero(lumped.lumping.representatives[axis] < self._dynamics.state_size)

    def _state_block(self, lumped: LumpedSteps, classes: Places, found: Reals) -> Reals:
        values, rows = matrices.zeros(lumped.lumping.count), np.arange(self._dynamics.state_size)
        values[classes] = found
        return lumped.lumping.spread(values).block(rows, rows).dense()

    def is_stable(self, alpha: Real | None = None) -> bool:
        """Return whether the second moment converges from every start, at this step size or the problem's."""
        lumped, values = self._from_identity, self._at(alpha)
        classes = self._of_state(lumped, 1)
        try:
            solution = _settled(
                lumped.cycle(self._rule, values).block(classes, classes), lumped.start[classes], self._budget
            )
        except DomainError:
            return False
        # A positive map S has spectral radius below 1 exactly if Y - S(Y) = I has a positive definite solution.
        Y = self._state_block(lumped, classes, solution)
        self._budget.spend(len(Y) ** 2 if matrices.is_diagonal(Y) else len(Y) ** 3)
        if (is_definite := spectra.is_positive_definite(Y)) is None:
            raise PrecisionError("its step cannot be told from the threshold")
        return is_definite

    def _at(self, alpha: Real | None) -> Values:
        return self._values if alpha is None else {**self._values, self._rule.traced.alpha: alpha}

    @cached_property
    def second_moment(self) -> Reals:
        """The fixed point of the second moment of the state's error, stable or not."""
        dynamics = self._dynamics
        if self._projected and not dynamics.leaves_resting(self._rule, "into"):
            raise NoExactAnswerError("Its design is singular, and its scheme moves along the kernel.")
        lumped = self._from(dynamics.sources.spread, dynamics.state_size)
        cycle, classes = lumped.cycle(self._rule, self._values), self._of_state(lumped, 0)
        source = matrices.product(
            cycle.block(classes, given := np.flatnonzero(~matrices.is_zero(lumped.start))).dense(), lumped.start[given]
        )
        try:
            return self._state_block(lumped, classes, _settled(cycle.block(classes, classes), source, self._budget))
        except DomainError:
            raise UnstableStepError(
                "id - S_lin is singular at this step size, so there is no single fixed point."
            ) from None

    @cached_property
    def lagged(self) -> Reals:
        """The sum over j >= 0 of the covariance of two states j steps apart, which is E[M]^j times that of one."""
        if self._rule.shuffle:
            raise NoExactAnswerError("The average of shuffled iterates need not approach the target.")
        step, rows = (
            self._dynamics.step(self._rule, None, projected=self._projected),
            np.arange(self._dynamics.state_size),
        )
        mean = evaluated(step.mean, (step.size,) * 2, self._values, self._budget).block(rows, rows).dense()
        self._budget.spend(len(rows) ** 3 / 2)
        return matrices.solve(matrices.identity(len(rows)) - mean, self.second_moment)

    def threshold(self) -> Real:
        """Return the first step size that is not stable."""
        rule, alpha = self._rule, self._rule.traced.alpha
        if rule.shuffle or alpha in rule.filled_in:
            raise NoExactAnswerError("The threshold of this scheme can be certified on small rational designs only.")
        lumped = self._from_identity
        classes = self._of_state(lumped, 1)
        step = self._dynamics.step(rule, None, projected=self._projected)
        parts = {weight: part.block(classes, classes) for weight, part in lumped.lumping.map_of(step).items()}
        blocks = _blocks(len(classes), np.hstack([part.places for part in parts.values()]))
        is_rational = all(part.is_rational for part in parts.values())
        if self._has_no_windows() and (
            not is_rational or not self._rule.scheme.is_rational or max(map(len, blocks)) > _SMALL_DETERMINANT
        ):
            return self._bisected()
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

    def _bisected(self) -> Real:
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
        for _ in range(min(ctx.prec // 3, 100)):
            try:
                middle = (low + high) / 2
                low, high = (middle, high) if self.is_stable(middle) else (low, middle)
            except PrecisionError:
                break
        return balls.between(low, high)

    def _is_certainly(self, stable: bool, alpha: fmpq) -> bool:
        try:
            return self.is_stable(alpha) == stable
        except PrecisionError:
            return False

    def _first_root(self, parts: dict[sp.Expr, SparseArray], block: Places) -> Real | None:
        """Return the first positive step size at which a diagonal block of id - S is singular, or 0 if it always is."""
        alpha = self._rule.traced.alpha
        known = {name: value for name, value in self._values.items() if name != alpha and isinstance(value, fmpq)}
        rationals = dict(zip(known, to_sympy(np.array(list(known.values())), "", {}), strict=True))
        self._budget.spend(50 * CALL * len(parts) + len(block) ** 4 * CALL / IN_FLINT)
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


def _blocks(size: int, places: Places) -> list[Places]:
    """Return the classes in groups, each of which depends only on itself and on earlier ones."""
    groups = strongly_connected_components((range(size), list(zip(*places.tolist(), strict=True))))
    return [np.array(group) for group in groups]


def _settled(cycle: SparseArray, source: Reals, budget: WorkBudget) -> Reals:
    """Return the x with x = cycle x + source."""
    found, by_row = matrices.zeros(len(source)), np.argsort(cycle.places[0], kind="stable")
    ends = np.searchsorted(cycle.places[0, by_row], np.arange(len(source) + 1))
    rank = np.full(len(source), -1)
    for block in _blocks(len(source), cycle.places):
        own = np.concatenate([by_row[ends[row] : ends[row + 1]] for row in block])
        budget.spend(5 * CALL + 3 * len(own) + len(block) ** 3 / 4)
        rank[block] = np.arange(len(block))
        (rows, columns), values = cycle.places[:, own], cycle.values[own]
        right, inside = source[block], np.isin(columns, block)
        np.add.at(right, rank[rows[~inside]], values[~inside] * found[columns[~inside]])
        gap = matrices.identity(len(block))
        gap[rank[rows[inside]], rank[columns[inside]]] -= values[inside]
        # Exact solutions of large systems are too long to be kept anyway.
        gap = gap * arb(ONE) if len(block) > _LARGEST_EXACT_SYSTEM else gap
        found[block] = matrices.mapped(balls.tidied, matrices.solve(gap, right[:, None])[:, 0])
    return found

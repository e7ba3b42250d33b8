"""Whether the second moment converges, and the first step size at which it does not."""

from __future__ import annotations

import math
from functools import cached_property
from itertools import pairwise

import sympy as sp

from symbolic.model import (
    InputError,
    NoExactAnswerError,
    Numbers,
    Scheme,
    StepTracer,
    changes_with_k,
    positive_number,
    read_scheme,
    unaveraged,
)

from .closed_form import characteristic_factors
from .expansion import expand_start
from .inputs import ExactInputs
from .limits import MAX_CLOSED_FORM_STATE, MAX_THRESHOLD_STATE, check_count
from .linalg.algebraic import INFINITY, ZERO, RealRoot, positive_roots
from .linalg.determinants import may_vanish, norm, singular_at, vanishes_at
from .linalg.elimination import determinant, is_positive_definite, kernel, left_inverse, solve_uniquely
from .linalg.matrix import Matrix
from .linalg.symmetric import congruence, packed, unpacked
from .steps import StepTransitions
from .transition import Transition

ALPHA = sp.Dummy("alpha", positive=True)
_EIGENVALUE = sp.Dummy("x")


def is_stable(X: object, scheme: Scheme, alpha: object) -> bool:
    """Return whether the second moment converges from every start, decided exactly.

    >>> from symbolic import Minibatch
    >>> is_stable([[1]], Minibatch("1/4"), "1.999"), is_stable([[1]], Minibatch("1/4"), 2)
    (True, False)
    """
    stability = Stability.read(X, scheme)
    stable = stability.holds(stability.cycle(positive_number(alpha, "alpha")))
    if stable is None:
        raise InputError("is_stable needs numbers in X, the scheme and alpha; got symbols. Substitute values for them.")
    return stable


def threshold(X: object, scheme: Scheme) -> RealRoot:
    """Return the mean-square threshold: the first step size at which A -> E[M A M^T] has spectral radius 1.

    M is the matrix of one step, or of one epoch under shuffling. Directions that no step changes are left out.

    >>> from symbolic import Minibatch
    >>> threshold([[1], [2]], Minibatch("1/2"))
    10/21
    """
    return Stability.read(X, scheme).threshold()


def repeated_scheme(scheme: object) -> Scheme:
    """Return the scheme whose steps repeat for ever: for an average, that of the iterates."""
    if not isinstance(scheme, Scheme) or changes_with_k(unaveraged(scheme)):
        raise NoExactAnswerError(
            "A scheme or a step size that changes with k has no exact limit or threshold. "
            "Use second_moment(k), or numeric.simulate."
        )
    return unaveraged(scheme)


class Stability:
    """The stability of one scheme on one design, at any step size."""

    def __init__(self, design: Numbers, scheme: Scheme, trace: StepTracer) -> None:
        self._design, self._scheme, self._trace = design, scheme, trace

    @classmethod
    def read(cls, X: object, scheme: Scheme) -> Stability:
        design = Numbers.read(X, "X", 2)
        return cls(design, repeated_scheme(read_scheme(scheme, design)), StepTracer(*design.shape))

    @cached_property
    def _inputs(self) -> ExactInputs:
        return ExactInputs.without_data(self._design, self._trace)

    def cycle(self, alpha: sp.Expr) -> Transition:
        """Return the transition of one step or epoch."""
        return StepTransitions(self._inputs, self._scheme, alpha).cycle

    @cached_property
    def _general(self) -> Transition:
        return self.cycle(ALPHA)

    def holds(self, cycle: Transition) -> bool | None:
        """Return whether repeating `cycle` is stable, or None if that depends on symbols."""
        if cycle.second_map.has_symbols:
            return None
        resting = _resting(cycle)
        if not self._is_kernel(resting):
            return False
        gap = _gap(cycle, resting)
        # A positive map S has spectral radius below 1 exactly if Y - S(Y) = I has a positive definite solution.
        Y = solve_uniquely(gap, packed(Matrix.identity(cycle.mean_map.rows - resting.columns)))
        return Y is not None and is_positive_definite(unpacked(Y))

    def threshold(self) -> RealRoot:
        """Return the first step size that is not stable."""
        size = expand_start(self._inputs, self._scheme).rows
        check_count(size, MAX_THRESHOLD_STATE, "entries in the state for an exact threshold", "numeric.max_step")
        gap = _gap(self._general, _resting(self._general))
        if any(generator.free_symbols for generator in gap.ring.generators if generator != ALPHA):
            raise InputError("A threshold needs numbers in X and the scheme; got symbols. Substitute values for them.")
        # The spectral radius of a positive map is an eigenvalue, so stability can only end where the gap is singular.
        first = self._first_singular(gap)
        return first if first != ZERO and self._holds_between(ZERO, first) else ZERO

    def _holds_between(self, low: RealRoot, high: RealRoot) -> bool:
        return bool(self.holds(self.cycle(low.fraction_below(high))))

    def _first_singular(self, gap: Matrix) -> RealRoot:
        """Return the first positive step size at which the gap is singular, or 0 if it always is."""
        if set(gap.ring.generators) <= {ALPHA}:
            polynomial = singular_at(gap)
            return next(iter(positive_roots(polynomial)), INFINITY) if polynomial else ZERO
        exact = determinant(gap).reduced()
        if exact.is_zero:
            return ZERO
        # The norm also has the roots of the conjugate problems, such as that with -sqrt(2) for sqrt(2).
        for root, following in pairwise([*positive_roots(norm(exact, ALPHA)), INFINITY]):
            if may_vanish(exact, ALPHA, root) and (
                not self._holds_between(root, following) or vanishes_at(exact, ALPHA, root)
            ):
                return root
        return INFINITY

    def rate(self, cycle: Transition) -> sp.Expr:
        """Return the spectral radius of what `cycle` does to second moments, without the directions in the kernel."""
        check_count(cycle.mean_map.rows, MAX_THRESHOLD_STATE, "entries in the state for an exact rate")
        resting = _resting(cycle)
        gap = _gap(cycle, resting if self._is_kernel(resting) else resting[:, :0])
        return _largest_real_eigenvalue((Matrix.identity(gap.rows) - gap).reduced())

    def _is_kernel(self, resting: Matrix) -> bool:
        """A direction that rests at this step size alone is on the edge of stability, not in the kernel."""
        return not resting.columns or bool(resting.columns == _resting(self._general).columns)


def _largest_real_eigenvalue(S: Matrix) -> sp.Expr:
    """Return the spectral radius of a positive map, which is one of its eigenvalues."""
    if S.has_symbols:
        check_count(S.rows, math.comb(MAX_CLOSED_FORM_STATE + 1, 2), "second moments for a rate with symbols")
        factors = [factor for factor, _ in characteristic_factors([S])]
        if any(factor.degree() > 1 for factor in factors):
            raise NoExactAnswerError("The rate is a root of a polynomial in the symbols. Substitute values for them.")
        return sp.Max(*(sp.cancel(-factor.TC() / factor.LC()) for factor in factors))
    shifted = Matrix.identity(S.rows) * Matrix.of(_EIGENVALUE) - S
    if not S.ring.generators:
        roots = reversed(positive_roots(singular_at(shifted)) if S.rows else [])
        return sp.sympify(next(roots, ZERO))
    exact = determinant(shifted).reduced()
    candidates = (
        root for root in positive_roots(norm(exact, _EIGENVALUE))[::-1] if may_vanish(exact, _EIGENVALUE, root)
    )
    return sp.sympify(next((root for root in candidates if vanishes_at(exact, _EIGENVALUE, root)), ZERO))


def _resting(cycle: Transition) -> Matrix:
    """Return a basis of the directions that the mean step leaves as they are."""
    return kernel(Matrix.identity(cycle.mean_map.rows) - cycle.mean_map)


def _gap(cycle: Transition, resting: Matrix) -> Matrix:
    """Return id - S for S(A) = E[M A M^T], on the state modulo the resting directions."""
    S = cycle.second_map
    if resting.columns:
        spread = packed(resting @ resting.T)
        if not (S @ spread - spread).is_zero:
            raise NoExactAnswerError(
                "The masks scatter a direction that the mean step leaves as it is, so there is no limit or threshold "
                "on the range. Use second_moment(k), or numeric.simulate."
            )
        moving = kernel(resting.T)
        S = congruence(moving.T) @ S @ congruence(left_inverse(moving).T)
    return (Matrix.identity(S.rows) - S).reduced()

"""Exact fourth moments of the error, by going through the draws of one step. They set tolerances and nothing else."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from symbolic.model import Floats, Problem, RunningAverage, Scheme, as_float

from . import quartics
from .linear_form import MAX_VARIABLES, LinearForm
from .outcomes import UnaffordableError, Used

MAX_OPERATIONS = 4 * 10**9
"""About a second's worth."""
_OVERHEAD_OF_MAP, _OVERHEAD_OF_STEP = 10**7, 10**6
_COST_OF_MEMORY = 300
"""What each entry of a map counts for, which keeps all the maps within about 300 MB."""
_PERTURBED_COPIES, _PERTURBATION = 2, 2e-14
"""Rounding can outlast a decaying error, as along a kernel. Randomly perturbed copies of the recursion measure it."""
_USELESS_ERROR = 0.1


@dataclass(frozen=True)
class FourthMoments:
    """The exact fourth moments of the error at one step, from which the variance of a sample moment follows.

    Each array is stacked on an estimate of its rounding error. It is None if that is too large, or the cost too high.
    """

    errors: Floats | None = None
    """E[(e_a e_b)^2]."""
    cross: Floats | None = None
    """E[(e_a r_b)^2], for the residual r."""


def fourth_moments(problem: Problem, steps: Sequence[int]) -> list[FourthMoments]:
    """Return the fourth moments at these ascending steps; they are all None if they cost too much."""
    try:
        with np.errstate(all="ignore"):
            recursion = _Recursion(problem)
            readers = list(recursion.readers())
            return [
                FourthMoments(*(_with_rounding_error(*np.moveaxis(reader @ copies, -1, 0)) for reader in readers))
                for copies in recursion.moments(steps)
            ]
    except UnaffordableError:
        return [FourthMoments()] * len(steps)


def _with_rounding_error(values: Floats, *perturbed: Floats) -> Floats | None:
    if not np.isfinite(values).all():
        return np.stack([np.full(values.shape, np.inf), np.zeros(values.shape)])
    error = np.max([np.abs(copy - values) for copy in perturbed], axis=0)
    return None if error.max() > _USELESS_ERROR * values.max() else np.stack([values, error])


class _Recursion:
    """The linear recursion that the fourth moments of the vector u of `LinearForm` follow."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._form, self._rng = problem, LinearForm(problem), np.random.default_rng(0)
        self._monomials, self._operations = quartics.monomials(self._form.size), 0
        self._latest: tuple[Scheme, sp.Expr] | None = None
        self._known: dict[Used, dict[Used, Floats]] = {}

    def moments(self, steps: Sequence[int]) -> Iterator[Floats]:
        """Yield the fourth moments of u at these steps as a first column, beside those of the perturbed copies."""
        first = quartics.moment_map(self._form.first[None], np.ones(1), self._monomials)
        start = self._with_perturbed_copies(first @ quartics.standard_normal(self._form.first.shape[1])[:, None])
        if not self._problem.varies and list(steady := self._maps(*self._problem.step(0), Used())) == [Used()]:
            found = _by_squaring(steady[Used()], start, steps)
        else:
            found = self._step_by_step(start, steps)
        return (copies[..., 0].T for copies in found)

    def readers(self) -> Iterator[Floats]:
        """Yield the maps from the moments of u to those of `FourthMoments`."""
        n, d = self._problem.n, self._problem.d
        # With more rows y is given, and then the residual is not random.
        for others in (range(d), range(d, d + n)) if n < MAX_VARIABLES else (range(d),):
            wanted = np.array([(a, a, b, b) for a in range(d) for b in others])
            yield quartics.moment_map(self._form.outputs[None], np.ones(1), wanted).reshape(d, len(others), -1)

    def _step_by_step(self, start: Floats, steps: Sequence[int]) -> Iterator[Floats]:
        self._spend(
            steps[-1] * (_OVERHEAD_OF_MAP if self._problem.scheduled else _OVERHEAD_OF_STEP + 2 * start.size**2)
        )
        parts = {Used(): start}
        for done, wanted in itertools.pairwise([0, *steps]):
            for k in range(done, wanted):
                before, parts = parts, defaultdict(lambda: np.zeros(start.shape))
                scheme, alpha = self._problem.step(k)
                rows, columns = self._scalings(scheme)
                for used, part in before.items():
                    for now_used, matrix in self._maps(scheme, alpha, used).items():
                        parts[now_used] += rows * (matrix @ (columns * part))
            yield np.sum(list(parts.values()), axis=0)

    def _scalings(self, scheme: Scheme) -> tuple[Floats | float, Floats | float]:
        """Return factors for the rows and the columns of the map, so that all steps of an average can share one.

        A step of weight w scales the old average by (1 - w) / w, takes the step of weight 1/2, and scales by 2w.
        """
        if type(scheme) is not RunningAverage:
            return 1, 1
        weight = as_float(scheme.weight, "weight")
        powers = (self._monomials < self._problem.d).sum(axis=1, keepdims=True)
        return (2 * weight) ** powers, (1 / weight - 1) ** powers

    def _maps(self, scheme: Scheme, alpha: sp.Expr, used: Used) -> dict[Used, Floats]:
        """Return the map of the moments in one step, split by the state that it leaves a shuffled epoch in."""
        rule = scheme
        if type(scheme) is RunningAverage:
            rule, scheme = scheme.scheme, replace(scheme, weight=sp.S.Half)
        # A user's rule need be neither hashable nor comparable, so it is known by its identity.
        if self._latest is None or rule is not self._latest[0] or alpha != self._latest[1]:
            self._latest, self._known = (rule, alpha), {}
        if used not in self._known:
            maps: dict[Used, Floats] = {}
            size, moments = self._form.size, len(self._monomials)
            for group, matrices in self._form.steps(scheme, alpha, used):
                per_outcome = moments * size**4 // 2 + 50 * size * self._problem.n * self._problem.d
                self._spend(_OVERHEAD_OF_MAP + _COST_OF_MEMORY * moments**2 + len(group.probabilities) * per_outcome)
                part = quartics.moment_map(matrices(), group.probabilities, self._monomials)
                maps[group.used] = maps.get(group.used, 0) + part
            self._known[used] = {now_used: self._with_perturbed_copies(matrix) for now_used, matrix in maps.items()}
        return self._known[used]

    def _with_perturbed_copies(self, matrix: Floats) -> Floats:
        copies = matrix * (1 + _PERTURBATION * self._rng.standard_normal((_PERTURBED_COPIES, *matrix.shape)))
        return np.concatenate([matrix[None], copies])

    def _spend(self, operations: int) -> None:
        self._operations += operations
        if self._operations > MAX_OPERATIONS:
            raise UnaffordableError


def _by_squaring(matrix: Floats, vector: Floats, steps: Sequence[int]) -> Iterator[Floats]:
    squares = [matrix]
    for done, wanted in itertools.pairwise([0, *steps]):
        gap = wanted - done
        while len(squares) < gap.bit_length():
            squares.append(squares[-1] @ squares[-1])
        for bit, square in enumerate(squares):
            vector = square @ vector if gap >> bit & 1 else vector
        yield vector

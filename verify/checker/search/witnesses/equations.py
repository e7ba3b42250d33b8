"""Candidates that meet the equations among the hypotheses exactly, such as G = I, which rounded floats never do."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import cast

import numpy as np
from flint import fmpq

from symbolic.intervals.balls import as_fraction
from symbolic.intervals.linalg.matrices import is_rational, mapped
from symbolic.intervals.work import WorkBudget
from symbolic.model import PrecisionError, working_precision
from verify.checker.evaluation.exact import ExactReader, InstanceError, UndefinedTermError
from verify.checker.evaluation.instance import Fractions, Instance
from verify.checker.language.terms import Term, subterms
from verify.checker.language.tracing import TracedClaim

from .candidates import INTERPOLANT, Candidate, CodedArray, as_instance
from .repairs import BY_AXES, Repair

_MOST_REPAIRS = 5
_BITS = 512
"""Fractions stay fractions up to some multiple of the precision."""
_COST_OF_AN_ENTRY = 30
"""Of a repair, which calculates with Python's fractions."""


def equations_among(hypotheses: Sequence[Term]) -> list[Term]:
    """Return the hypotheses that are equations, other than those such as n = d, which hold in floats exactly."""
    return [one for one in hypotheses if one.op == "==" and not all(side.whole for side in one.args)]


def names_in(terms: Sequence[Term]) -> set[str]:
    """Return the names of the variables that the terms hold."""
    return {term.name for term in subterms(terms) if term.op == "variable"}


def with_interpolant(candidate: Candidate, equations: Sequence[Term]) -> Candidate:
    """Return the candidate with a w for which y = Xw, if an equation holds y and it has one up to rounding."""
    X, y = candidate.get("X"), candidate.get("y")
    if not (isinstance(X, CodedArray) and isinstance(y, CodedArray) and "y" in names_in(equations)):
        return candidate
    solution = np.asarray(np.linalg.lstsq(X.floats, y.floats)[0], dtype=np.float64)
    if np.linalg.norm(X.floats @ solution - y.floats) > 1e-7 * np.linalg.norm(y.floats):
        return candidate
    solution[np.abs(solution) < 1e-13 * np.abs(solution).max()] = 0
    return {**candidate, INTERPOLANT: CodedArray.of(solution)}


def interpolated(candidate: Candidate) -> Candidate:
    """Return the candidate with y = Xw, if it has a w."""
    X, solution = candidate.get("X"), candidate.get(INTERPOLANT)
    if not (isinstance(X, CodedArray) and isinstance(solution, CodedArray)):
        return candidate
    # Whole numbers over a common denominator multiply far faster than Python's fractions.
    (rows, row_unit), (column, column_unit) = _over_one_denominator(X), _over_one_denominator(solution)
    return {**candidate, "y": CodedArray.of(rows @ column).scaled(row_unit * column_unit)}


def _over_one_denominator(array: CodedArray) -> tuple[Fractions, Fraction]:
    bottom = int(np.lcm.reduce(np.array([number.denominator for number in array.present], dtype=object)))
    tops = [number.numerator * bottom // number.denominator for number in array.numbers]
    return np.array(tops, dtype=object)[array.codes], Fraction(1, bottom)


class EquationSolver:
    """Repairs candidates, one equation after another. It tries first what has helped before."""

    def __init__(self, equations: Sequence[Term], traced: TracedClaim, budget: WorkBudget) -> None:
        self.equations, self._variables, self._budget = list(equations), traced.variables, budget
        sizes = names_in([size for term in subterms(self.equations) for size in term.shape])
        self._size_guards = [
            guard
            for guard in traced.guards
            if guard.op == "==" and all(side.whole for side in guard.args) and names_in([guard]) & sizes
        ]
        self.names = names_in(self.equations)
        self._helped: dict[Term, tuple[str, Repair]] = {}

    def fits(self, candidate: Candidate) -> bool:
        """Return whether the equations are this candidate's. Python may have written them out for other sizes."""
        return not (self._size_guards and self._unmet(candidate, self._size_guards))

    def solved(self, candidate: Candidate, quickly: bool = False) -> Candidate:
        """Return the candidate, repaired as far as that goes; if `quickly`, only in the ways that have helped."""
        with working_precision(_BITS):
            unmet = self._unmet(candidate, self.equations) if self.fits(candidate) else []
            for _ in range(_MOST_REPAIRS + len(unmet)):
                best = self._best_repair(candidate, unmet, quickly) if unmet else None
                if best is None:
                    break
                candidate, unmet = best
        return candidate

    def _best_repair(
        self, candidate: Candidate, unmet: list[Term], quickly: bool
    ) -> tuple[Candidate, list[Term]] | None:
        equation, best = unmet[0], None
        known = [self._helped[equation]] if equation in self._helped else []
        for name, repair in (
            known if quickly and known else dict.fromkeys([*known, *self._options(candidate, equation)])
        ):
            repaired = self._repaired(candidate, equation, name, repair)
            if repaired is None or self._unmet(repaired, [equation]):
                continue
            left = self._unmet(repaired, self.equations)
            if best is None or len(left) < len(best[1]):
                best, self._helped[equation] = (repaired, left), (name, repair)
            if set(left) <= set(unmet):
                break
        return best

    def _options(self, candidate: Candidate, equation: Term) -> Iterator[tuple[str, Repair]]:
        """Numbers give way before vectors, and vectors before matrices."""
        names = sorted(names_in([equation]), key=lambda name: (len(self._variables[name].axes), name != "alpha", name))
        for name in names:
            domain = self._variables[name]
            if domain.kind not in ("integer", "mask") and name in candidate:
                yield from ((name, repair) for repair in BY_AXES[len(domain.axes)])

    def _repaired(self, candidate: Candidate, equation: Term, name: str, repair: Repair) -> Candidate | None:
        instance = as_instance(candidate)
        value = np.asarray(instance[name])
        if not self._budget.allows(cost := _COST_OF_AN_ENTRY * value.size * min(value.shape, default=1)):
            return None
        self._budget.spend(cost)
        try:
            found = repair(value, partial(self._sides, instance, equation, name))
        except UndefinedTermError:
            return None
        if found is None or not (array := CodedArray.of(found)).is_of_kind(self._variables[name].kind):
            return None
        if name == "y":
            return {other: one for other, one in candidate.items() if other != INTERPOLANT} | {name: array}
        return interpolated({**candidate, name: array})

    def _sides(self, instance: Instance, equation: Term, name: str, value: Fractions) -> tuple[Fractions, Fractions]:
        reader = ExactReader({**instance, name: value}, budget=self._budget)
        sides = [reader.array(side) for side in equation.args]
        if not all(map(is_rational, sides)) and not sides[0].ndim:
            sides = [np.array(reader.square(side)) for side in equation.args]
        if not all(map(is_rational, sides)):
            raise UndefinedTermError(PrecisionError("its equation is irrational"))
        left, right = (mapped(lambda entry: as_fraction(cast(fmpq, entry)), side.ravel()) for side in sides)
        return left, right

    def _unmet(self, candidate: Candidate, equations: Sequence[Term]) -> list[Term]:
        reader = ExactReader(as_instance(candidate), budget=self._budget)

        def is_met(equation: Term) -> bool:
            try:
                return bool(reader.truth(equation))
            except (UndefinedTermError, InstanceError):
                return False

        return [equation for equation in equations if not is_met(equation)]

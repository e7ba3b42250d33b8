"""From a suspect in floats to a certified instance in fractions that is as simple as greedy changes make it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any, NoReturn

import numpy as np
from flint import fmpq
from numpy.typing import NDArray
from scipy.linalg import diagsvd

from verify.checker.evaluation.balls import simplest_between
from verify.checker.evaluation.exact import ExactArithmetic
from verify.checker.evaluation.floats import FloatArithmetic
from verify.checker.evaluation.outcome import Evaluation, certify, evaluate
from verify.checker.language.claim import Claim
from verify.checker.language.errors import UndefinedError
from verify.checker.evaluation.instance import SOLUTION, START_FACTOR, Axes, Domain, Instance

from .edge import step_scale
from .equations import settled

TOLERANCES = (1e-1, 1e-2, 1e-3, 1e-5, 1e-8, 1e-12, 0)
ATTEMPTS = 1200
EDGE_COST = 4
COEFFICIENTS = ("beta0", "beta_star", SOLUTION, START_FACTOR)
PLAIN_NUMBERS = tuple(map(Fraction, ("0", "1", "-1", "2", "-2", "3", "1/2", "1/4", "3/4", "1/10", "9/10")))


def simple_near(number: Any, tolerance: float) -> Fraction:
    """Return the simplest fraction within a relative tolerance.

    >>> simple_near(0.6666, 0.01)
    Fraction(2, 3)
    """
    exact = Fraction(number)
    if not exact or not tolerance:
        return exact
    centre, radius = fmpq(*exact.as_integer_ratio()), fmpq(*abs(exact * Fraction(tolerance)).as_integer_ratio())
    found = simplest_between(centre - radius, centre + radius)
    return Fraction(int(found.p), int(found.q))


def _refuse(_: Instance, name: str, __: Domain) -> NoReturn:
    raise UndefinedError(f"it has no value for {name}")


def rounded(instance: Instance, tolerance: float) -> Instance:
    """Return the variables that the claim uses, in fractions."""
    values = {}
    for name, value in instance.used().items():
        kind = instance.domains[name].kind
        near = np.frompyfunc(lambda entry, kind=kind: _entry_near(entry, kind, tolerance), 1, 1)
        values[name] = np.asarray(near(value), dtype=object)
    return replace(instance.changed(), values=values, draw=_refuse)


def exactly(claim: Claim, instance: Instance, tolerance: float) -> Instance:
    """Return the instance in fractions that still meet the equations among the hypotheses, if there are such."""
    return settled(claim, rounded(instance, tolerance), ExactArithmetic())


def _entry_near(entry: Any, kind: str, tolerance: float) -> Fraction:
    if kind == "probability" and entry > 0.5:
        return 1 - simple_near(1 - entry, tolerance)
    return simple_near(entry, 0 if kind in ("integer", "mask") else tolerance)


def certified(claim: Claim, suspect: Instance) -> tuple[Instance, Evaluation]:
    """Return the coarsest rounding of a suspect that breaks the claim exactly, or else the finest one."""
    shrinker = _Shrinker(claim, suspect)
    for tolerance in TOLERANCES[:-1]:
        for instance in shrinker.with_steps(rounded(suspect, tolerance), shrinker.reach(suspect), tolerance):
            if shrinker.breaks(instance) and (found := certify(claim, instance)).broken is not None:
                return instance, found
    instance = exactly(claim, suspect, TOLERANCES[-1])
    return instance, certify(claim, instance)


def diagonalised(suspect: Instance) -> Instance:
    """Return the suspect in the axes of its singular vectors, where norms and eigenvalues of X are rational."""
    if "X" not in suspect.domains:
        return suspect
    left, values, right = np.linalg.svd(suspect.values["X"])
    turns: dict[Axes, Any] = {("n",): left.T, ("d",): right}
    turned = {
        name: turns[domain.axes] @ suspect.values[name]
        for name, domain in suspect.domains.items()
        if domain.kind == "real" and domain.axes in turns
    }
    return suspect.changed(X=diagsvd(values, len(left), len(right)), **turned)


def shrink(claim: Claim, instance: Instance) -> Iterator[Instance]:
    """Yield instances that seem to break the claim, the simplest first, and last the one given."""
    shrinker, history = _Shrinker(claim, instance), [instance]
    improved = True
    while improved and shrinker.attempts < ATTEMPTS:
        improved = False
        for simplify in (_smaller, _explicit_response, _rescaled, _plainer_variables, _plainer_entries):
            while (simpler := shrinker.first_simpler(history[-1], simplify(history[-1]))) is not None:
                history.append(simpler)
                improved = True
    return reversed(history)


class _Shrinker:
    def __init__(self, claim: Claim, start: Instance) -> None:
        self.claim, self.arithmetic, self.attempts = claim, FloatArithmetic(), 0
        # A clear violation convinces more than a tie in a strict inequality, so it is never traded for one.
        self._is_clear = evaluate(claim, start, self.arithmetic).broken is not None
        self._seen: set[str] = set()

    def breaks(self, instance: Instance) -> bool:
        self.attempts += 1
        if not all(instance.domains[name].contains(value) for name, value in instance.used().items()):
            return False
        found = evaluate(self.claim, instance, self.arithmetic)
        if found.broken is not None or self._is_clear:
            return found.broken is not None
        return found.doubtful and certify(self.claim, instance).broken is not None

    def reach(self, instance: Instance) -> float | None:
        """Return alpha as a share of the edge, which is worth keeping when the design changes."""
        if "alpha" not in instance.domains:
            return None
        return float(instance.values["alpha"]) / step_scale(self.claim, instance, self.arithmetic).unit

    def with_steps(self, instance: Instance, reach: float | None, tolerance: float) -> Iterator[Instance]:
        instance = settled(self.claim, instance, ExactArithmetic())
        yield instance
        if reach is not None and all(name != "alpha" for name, _ in instance.repairs):
            self.attempts += EDGE_COST
            step = reach * step_scale(self.claim, instance, self.arithmetic).unit
            yield instance.changed(alpha=np.array(simple_near(step * (1 - tolerance), tolerance)))

    def first_simpler(self, current: Instance, proposals: Iterator[Instance]) -> Instance | None:
        reach, bar = self.reach(current), _complexity(current)
        for proposal in proposals:
            if self.attempts >= ATTEMPTS:
                break
            key = repr([value.tolist() for value in proposal.values.values()])
            if key in self._seen or _complexity(proposal) >= bar:
                continue
            self._seen.add(key)
            moves_edge = any(not np.array_equal(proposal.values.get(name), current.values.get(name)) for name in "Xp")  # type: ignore[arg-type]
            for instance in self.with_steps(proposal, reach if moves_edge else None, 0.05):
                if _complexity(instance) < bar and self.breaks(instance):
                    return instance
        return None


def _complexity(instance: Instance) -> tuple[int, bool, float]:
    """Fewer entries first, then an explicit y, then fewer digits; a step to take by hand costs more than a digit."""
    digits = 0.0
    for name, value in instance.used().items():
        for entry in map(Fraction, value.flat):
            cost = math.log2(abs(entry.numerator) + 1) + math.log2(entry.denominator) + 0.1 * (entry < 0)
            digits += cost * (4 if instance.domains[name].kind == "integer" or name == START_FACTOR else 1)
    return sum(instance.sizes.values()), SOLUTION in instance.domains, digits


def _smaller(instance: Instance) -> Iterator[Instance]:
    """Leave out one row, one column, or one of each."""
    places = [[(axis, index)] for axis, size in instance.sizes.items() if size > 1 for index in range(size)]
    pairs = [[*row, *column] for row in places for column in places if (row[0][0], column[0][0]) == ("n", "d")]
    for removal in places + pairs:
        smaller = instance.changed()
        for axis, index in removal:
            smaller.sizes[axis] -= 1
            for name, domain in instance.domains.items():
                for position in (position for position, own in enumerate(domain.axes) if own == axis):
                    smaller.values[name] = np.delete(smaller.values[name], index, axis=position)
        yield smaller


def _explicit_response(instance: Instance) -> Iterator[Instance]:
    if SOLUTION in instance.domains:
        explicit = instance.changed(y=instance.values["X"] @ instance.values[SOLUTION])
        explicit.interpolates, explicit.domains["y"] = False, Domain("real", ("n",))
        del explicit.domains[SOLUTION], explicit.values[SOLUTION]
        yield explicit


def _rescaled(instance: Instance) -> Iterator[Instance]:
    """Change the units of X or of y, which leaves the iterates as they were."""
    values = instance.used()

    def scaled(factors: dict[str, Fraction]) -> Instance:
        return instance.changed(
            **{name: np.asarray(values[name] * factors[name]) for name in factors if name in values}
        )

    def units(*names: str) -> set[Fraction]:
        sizes = sorted({abs(entry) for name in names if name in values for entry in values[name].flat} - {0})
        return {size / multiple for size in sizes[:1] + sizes[-1:] for multiple in (1, 2, 10)}

    changes = [{"X": 1 / unit, "y": 1 / unit, "alpha": unit**2} for unit in sorted(units("X"))]
    changes += [{"X": 1 / unit, "alpha": unit**2} | dict.fromkeys(COEFFICIENTS, unit) for unit in sorted(units("X"))]
    changes += [dict.fromkeys(("y", *COEFFICIENTS), 1 / unit) for unit in sorted(units("y", *COEFFICIENTS))]
    for factors in changes:
        yield from (rounded(scaled(factors), tolerance) for tolerance in (0.1, 0.01, 0))


def _plainer_variables(instance: Instance) -> Iterator[Instance]:
    """Change a whole variable at once."""
    values = instance.used()
    for name, value in values.items():
        domain = instance.domains[name]
        if domain.kind == "integer":
            steps = [domain.low, domain.low + 1, *(int(value) - (int(value) >> halvings) for halvings in range(1, 10))]
            yield from (instance.changed(**{name: np.array(Fraction(step))}) for step in [*steps, int(value) - 1])
        elif value.ndim:
            largest = max(abs(value).max(), Fraction(1, 10**30))
            grids = (_on_grid(value / largest, cells) for cells in (1, 2, 3, 5, 10, 30, 100))
            options = [
                0 * value,
                *(grid * unit for grid in grids for unit in (1, simple_near(largest, 0.1) / (abs(grid).max() or 1))),
            ]
            yield from (instance.changed(**{name: option}) for option in options)
    if {"alpha", "k"} <= values.keys():
        for k in (1, 2, 3, 5, 10, 20, 50, 60, 100, 200):
            step = simple_near(values["alpha"] * values["k"] / k, 0.03)
            yield instance.changed(k=np.array(Fraction(k)), alpha=np.array(step))
    if {"X", "y", "beta0"} <= values.keys():
        yield instance.changed(y=values["y"] - values["X"] @ values["beta0"], beta0=0 * values["beta0"])
    for other in ("beta_star", SOLUTION):
        if {"beta0", other} <= set(values):
            yield instance.changed(beta0=values["beta0"] - values[other], **{other: 0 * values[other]})


def _on_grid(value: NDArray[Any], cells: int) -> NDArray[Any]:
    return np.asarray(np.frompyfunc(lambda entry: Fraction(round(entry * cells)), 1, 1)(value))


def _plainer_entries(instance: Instance) -> Iterator[Instance]:
    for name, value in instance.used().items():
        kind = instance.domains[name].kind
        for place in np.ndindex(value.shape) if kind != "integer" else ():
            entry: Any = value[place]
            nearby = [_entry_near(entry, kind, tolerance) for tolerance in (0.5, 0.2, 0.05, 0.01, 1e-3, 1e-5)]
            plain = PLAIN_NUMBERS if not value.ndim else PLAIN_NUMBERS[:3]
            for option in (*plain, Fraction(round(entry)), *nearby):
                changed = value.copy()
                changed[place] = option
                yield instance.changed(**{name: changed})

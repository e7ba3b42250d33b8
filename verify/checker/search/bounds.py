"""Hypotheses that can be solved for one number, such as alpha p |G| < 1. The search then draws it within its bounds."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from symbolic.model import Floats
from verify.checker.evaluation.floats import FloatReader
from verify.checker.evaluation.floats.assessment import conditions
from verify.checker.evaluation.floats.reader import EmptyAxisError
from verify.checker.evaluation.floats.structure import variables_in
from verify.checker.language.terms import ONE, Term, number
from verify.checker.language.tracing import TracedClaim

_HOMOGENEOUS = ("norm", "trace", "T", "diag", "abs", "min_eigenvalue", "max_eigenvalue", "spectral_radius")
_OPPOSITE: dict[str, str] = {"<": "<=", "<=": "<"}
_DEEPEST = 40


@dataclass(frozen=True)
class _Binomial:
    """slope * variable ** power + rest. None stands for zero."""

    slope: Term | None
    power: Fraction
    rest: Term | None


@dataclass(frozen=True)
class ScalarBound:
    """A hypothesis as slope * variable ** power + rest <= 0, or < 0, or == 0."""

    hypothesis: Term
    op: str
    slope: Term
    power: Fraction
    rest: Term | None

    def narrowed(self, reader: FloatReader, low: Floats, high: Floats, is_whole: bool) -> tuple[Floats, Floats]:
        """Return the range that it leaves of a range. Where it leaves none, the ends cross."""
        try:
            slope = reader.value(self.slope).floats
            edge = 0 * slope if self.rest is None else reader.value(Term("/", (self.rest, self.slope))).floats * -1
        except EmptyAxisError:
            return low, high
        edge = edge if self.power == 1 else np.maximum(edge, 0) ** float(1 / self.power)
        edge, slope = (np.broadcast_to(part, reader.effort.rows)[: len(low)] for part in (edge, slope))
        is_upper, above, below = (slope > 0) == (self.power > 0), edge, edge
        if is_whole:
            slack = (1e-13 if self.op == "<" else -1e-13) * (1 + np.abs(edge))
            above, below = np.ceil(edge + slack), np.floor(edge - slack)
        is_equation = self.op == "=="
        low = np.where(~is_upper | is_equation, np.fmax(low, above), low)
        return low, np.where(is_upper | is_equation, np.fmin(high, below), high)


def scalar_bounds(traced: TracedClaim, shared: Collection[str]) -> dict[str, list[ScalarBound]]:
    """Return the numbers in the order in which they get their values, each with the hypotheses that it ends."""
    numbers = [name for name, domain in traced.variables.items() if not domain.axes and name not in shared]
    numbers.sort(key=lambda name: (traced.variables[name].kind != "integer", name == "alpha", name != "p"))
    bounds: dict[str, list[ScalarBound]] = {name: [] for name in numbers}
    for hypothesis in conditions(traced):
        op: str = hypothesis.op
        sides = hypothesis.args
        if op == "not" and sides[0].op in _OPPOSITE:
            op, sides = _OPPOSITE[sides[0].op], sides[0].args[::-1]
        name = next((name for name in reversed(numbers) if name in variables_in(hypothesis)), None)
        if name is None or op not in ("<", "<=", "==") or sides[0].shape:
            continue
        is_positive = traced.variables[name].kind in ("positive", "probability")
        found = _binomial(Term("-", sides), name, is_positive, _DEEPEST)
        if found and found.slope is not None and found.power and (is_positive or found.power == 1):
            bounds[name].append(ScalarBound(hypothesis, op, found.slope, found.power, found.rest))
    return bounds


def _binomial(term: Term, name: str, is_positive: bool, depth: int) -> _Binomial | None:
    if name not in variables_in(term):
        return _Binomial(None, Fraction(0), term)
    if term.op == "variable":
        return _Binomial(ONE, Fraction(1), None)
    if not depth or term.op not in ("+", "-", "neg", "*", "/", "@", "power", "sqrt", *_HOMOGENEOUS):
        return None
    found = [_binomial(part, name, is_positive, depth - 1) for part in term.args]
    parts = [part for part in found if part is not None]
    if len(parts) < len(found):
        return None

    def rebuilt(*args: Term | None) -> Term | None:
        given = tuple(part for part in args if part is not None)
        if len(given) == len(args):
            return Term(term.op, given, term.shape)
        if term.op not in ("+", "-") or not given:
            return None
        return Term("neg", given, term.shape) if term.op == "-" and args[0] is None else given[0]

    first, last = parts[0], parts[-1]
    if term.op in ("+", "-", "neg"):
        powers = {part.power for part in parts if part.slope is not None}
        slope, rest = rebuilt(*(part.slope for part in parts)), rebuilt(*(part.rest for part in parts))
        return _Binomial(slope, powers.pop(), rest) if len(powers) == 1 else None
    if term.op in ("*", "/", "@") and last.slope is None:
        return _Binomial(rebuilt(first.slope, last.rest), first.power, rebuilt(first.rest, last.rest))
    if term.op in ("*", "@") and first.slope is None:
        return _Binomial(rebuilt(first.rest, last.slope), last.power, rebuilt(first.rest, last.rest))
    if not is_positive or any(part.slope is not None and part.rest is not None for part in parts):
        return None
    if term.op in ("*", "/", "@"):
        power = first.power + (-last.power if term.op == "/" else last.power)
        return _Binomial(rebuilt(first.slope or first.rest, last.slope), power, None)
    exponent = term.args[1].value if term.op == "power" else Fraction(1, 2) if term.op == "sqrt" else Fraction(1)
    if exponent is None:
        return None
    return _Binomial(
        rebuilt(first.slope, *([number(exponent)] if term.op == "power" else [])), first.power * exponent, None
    )

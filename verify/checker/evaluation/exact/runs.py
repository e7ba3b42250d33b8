"""From the terms of schemes, schedules and runs to their moments."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cache, partial
from typing import TypeVar

import numpy as np
import sympy as sp
from flint import arb, fmpq

from symbolic.intervals.balls import DomainError, Real, sign
from symbolic.intervals.linalg.matrices import Reals, is_rational, is_zero, mapped
from symbolic.intervals.problem import IntervalProblem, ValuedScheme, to_sympy
from symbolic.intervals.results import CertifiedMoments, without_data
from symbolic.intervals.work import CALL, WorkBudget
from symbolic.model import InputError, NoExactAnswerError, PrecisionError, Scheme, exact_number, midpoint_fraction
from verify.checker.language.templates import SchemeTemplate
from verify.checker.language.terms import RunArguments, Term

from .operations import whole
from .rounded import enclosure

Read = Callable[[Term, dict[Term, Reals]], Reals]
"""Gives the value of a term, with these values for the index of a schedule."""

Step = TypeVar("Step")

_READING_A_SCHEME = 100 * CALL


class ExactRuns:
    """Answers the questions that one instance of a claim asks about its runs. Each run is set up once."""

    def __init__(self, rounded: dict[float, None], budget: WorkBudget) -> None:
        self._rounded, self._budget = rounded, budget
        self._runs: dict[tuple[Term, Hashable], CertifiedMoments] = {}

    @property
    def remarks(self) -> list[str]:
        """Sentences on what more digits would not make any sharper."""
        return list({remark: None for run in self._runs.values() for remark in run.remarks})

    def moment(self, term: Term, arguments: list[Reals], scope: Hashable, read: Read) -> Reals:
        """Return a moment or a threshold. `scope` tells apart the values of the bound variables in its run."""
        if term.op == "threshold":
            X = read(term.args[0], {})
            if term.args[1].op != "scheme":
                raise NoExactAnswerError("A scheme that changes with k has no threshold.")
            scheme = _Schemes(self._rounded, self._budget, read, X).of(term.args[1], {})
            run = self._runs[term, scope] = CertifiedMoments(without_data(X, scheme), self._budget)
            return np.array(run.threshold())
        key = term.args[0], scope
        if key not in self._runs:
            self._runs[key] = CertifiedMoments(self._problem(RunArguments.of(term.args[0]), read), self._budget)
        if not arguments or term.op == "operator":
            return self._runs[key].moment(term.op, *arguments)
        if (k := whole(arguments[0])) < 0:
            raise DomainError(f"it asks for step {k}")
        return self._runs[key].moment(term.op, k)

    def _problem(self, run: RunArguments, read: Read) -> IntervalProblem:
        X = read(run.X, {})
        spread = None if run.start_covariance is None else read(run.start_covariance, {})
        schemes = _Schemes(self._rounded, self._budget, read, X)

        def step_size(term: Term, at: dict[Term, Reals]) -> Real:
            return _checked(read(term, at).item(), "a step size", may_be_zero=term is not run.alpha)

        return IntervalProblem(
            X,
            read(run.response, {}),
            schemes.of(run.scheme, {}) if run.scheme.op == "scheme" else cache(partial(_at, run.scheme, schemes.of)),
            cache(partial(_at, run.alpha, step_size))
            if run.alpha.op in ("schedule", "steps")
            else step_size(run.alpha, {}),
            read(run.beta0, {}),
            None if run.sigma is None else _checked(read(run.sigma, {}).item(), "a noise level", may_be_zero=True),
            None if spread is None or is_zero(spread).all() else spread,
        )


def _at(schedule: Term, read: Callable[[Term, dict[Term, Reals]], Step], k: int) -> Step:
    if schedule.op == "steps":
        return read(schedule.args[k], {})
    return read(schedule.args[1], {schedule.args[0]: np.array(fmpq(k))})


def _checked(number: Real, role: str, may_be_zero: bool) -> Real:
    if number > 0 or (may_be_zero and number >= 0):
        return number
    if sign(number) is None:
        raise PrecisionError(f"it has {role} that intervals cannot tell from zero")
    raise DomainError(f"it has {role} that is {'negative' if may_be_zero else 'not positive'}")


class _Schemes:
    """Fills in schemes on one design. Settings that are balls or change with k stay symbols, so steps share a trace."""

    def __init__(self, rounded: dict[float, None], budget: WorkBudget, read: Read, X: Reals) -> None:
        self._rounded, self._budget, self._read, self._X = rounded, budget, read, X
        self._ready: dict[Hashable, ValuedScheme] = {}

    def of(self, term: Term, at: dict[Term, Reals]) -> ValuedScheme:
        template, numbers = SchemeTemplate.of(term), [self._read(part, at) for part in term.args]
        values: dict[sp.Basic, Real] = {}
        settings = []
        for place, (part, number) in enumerate(zip(term.args, numbers, strict=True)):
            if part.free.isdisjoint(at) or part.whole or part.shape:
                settings.append(_setting(number, f"setting {place}", values))
            else:
                settings.append(sp.Symbol(f"setting {place}", real=True))
                values[settings[-1]] = number.item()
        if values:
            self._check_ranges(template, numbers)
        key = template, tuple(settings)
        if key not in self._ready:
            self._budget.spend(_READING_A_SCHEME)
            given = sp.Tuple(*settings).atoms(sp.Rational)
            self._ready[key] = ValuedScheme.on_design(
                template.filled(settings), {}, self._X, partial(self._enclosed, given)
            )
        ready = self._ready[key]
        return replace(ready, values={**ready.values, **values})

    def _enclosed(self, given: set[sp.Rational], number: float) -> arb | None:
        if exact_number(number, "A number") in given:
            return None
        self._rounded[number] = None
        return enclosure(number)

    def _check_ranges(self, template: SchemeTemplate, numbers: list[Reals]) -> None:
        """Raise what the scheme raises for a setting outside its range, which a symbol would hide."""

        def filled(end: Callable[[arb], arb]) -> Scheme:
            self._budget.spend(20 * CALL)
            ends = (
                mapped(lambda one: one if isinstance(one, fmpq) else midpoint_fraction(end(one)), part)
                for part in numbers
            )
            return template.filled([_setting(part, "", {}) for part in ends])

        if all(map(is_rational, numbers)):
            filled(arb.mid)
            return
        errors = []
        for end in (arb.lower, arb.upper):
            try:
                filled(end)
            except InputError as error:
                errors.append(error)
        if errors:
            raise errors[0] if errors[1:] else PrecisionError("it has a setting on the edge of its range")


def _setting(number: Reals, name: str, values: dict[sp.Basic, Real]) -> sp.Basic:
    entries = to_sympy(number, name, values)
    return sp.ImmutableMatrix(entries) if number.ndim else entries.item()

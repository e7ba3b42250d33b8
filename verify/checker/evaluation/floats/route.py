"""Moments from the unchecked numeric route, one instance at a time, for what the batched ones do not take."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import sympy as sp

import numeric
from numeric.analytic.results import Moments
from numeric.batched import linalg
from numeric.batched.effort import TooCostlyError
from numeric.batched.moments import BatchedScheme
from numeric.batched.scaled import Scaled, added
from numeric.batched.schedules import StepSizes
from symbolic.model import (
    Averaged,
    Floats,
    InputError,
    LimitError,
    LinearModel,
    PrecisionError,
    RandomStart,
    Scheme,
    UnstableStepError,
    changes_with_k,
    exact_number,
    layers,
    substituted,
    unaveraged,
)
from verify.checker.language.terms import RunArguments, Term

from . import functions as f
from .batch import SAFETY, FloatBatch, MissingKind
from .binders import LONG_LOOP, PartReader

NO_LIMIT = "it asks for a limit that does not exist"
ROUTE_ERROR, THRESHOLD_ERROR = 1e-13, 1e-10
_BEYOND_THE_BOUNDS = 0.75
"""Of their distance, from their middle. Half would do if the claim were linear in E|e|."""
_SET_UP, _EACH_STEP = 3000, 1000
"""The work of a problem, and of each step where they differ."""


class BatchReader(PartReader, Protocol):
    """A reader of terms with the batch that it reads them on."""

    batch: FloatBatch


@dataclass(frozen=True)
class RunValues:
    """The arguments of a run on each row. `response` is beta_star where there is a `sigma`, and otherwise y."""

    X: Floats
    response: Floats
    beta0: Floats
    sigma: Floats | None
    covariance: Floats | None
    scheme: BatchedScheme | Callable[[int], BatchedScheme]
    alpha: Floats | StepSizes

    def problem(self, row: int) -> tuple[Floats, object, object, object, object]:
        """Return the arguments of `numeric.moments` on one row."""
        y = self.response[row] if self.sigma is None else LinearModel(self.response[row], float(self.sigma[row]))
        is_random = self.covariance is not None and self.covariance[row].any()
        start = (
            RandomStart(self.beta0[row], self.covariance[row]) if self.covariance is not None and is_random else None
        )
        alpha = self.alpha
        step = (lambda k: float(alpha(k)[row])) if callable(alpha) else float(alpha[row])
        return self.X[row], y, _filled(self.scheme, row), step, start or self.beta0[row]


def _filled(scheme: BatchedScheme | Callable[[int], BatchedScheme], row: int) -> Scheme | Callable[[int], object]:
    if callable(scheme):
        return lambda k: _filled(scheme(k), row)
    values: dict[sp.Basic, sp.Basic] = {}
    for symbol, value in scheme.values.items():
        entries = sp.ImmutableMatrix(
            [[exact_number(entry, "A setting") for entry in line] for line in value[row].tolist()]
        )
        values[symbol] = entries if symbol.is_Matrix else entries[0, 0]
    return substituted(scheme.scheme, values) if values else scheme.scheme


def _row_by_row(
    reader: BatchReader, term: Term, lead: tuple[int, ...], find: Callable[[tuple[int, ...]], tuple[Floats, float]]
) -> Floats:
    """Return what `find` gives on each instance. The perturbed copies get it with the error that it states."""
    batch, shape = reader.batch, reader.shape(term)
    values, errors = np.full((*lead, batch.count, *shape), np.nan), np.zeros((*lead, batch.count))
    for place in np.ndindex(errors.shape):
        row = np.arange(batch.count) == place[-1]
        try:
            values[place], errors[place] = find(place)
        except UnstableStepError:
            reader.note(row, term, NO_LIMIT, "unstable")
        except InputError as error:
            if isinstance(error, TooCostlyError):
                raise
            kind: MissingKind = "skipped" if isinstance(error, LimitError | PrecisionError) else "rejected"
            reader.note(row, term, str(error), kind)
    values, errors = (np.take(part, batch.origins, axis=len(lead)) for part in (values, errors))
    found = reader.effort.blurred(values, errors / 2, len(shape))
    return (found + found.mT) / 2 if len(shape) == 2 and term.op != "cross_moment" else found


def _work(X: Floats, scheme: object) -> float:
    n, d = X.shape
    depth = len(layers(scheme)) if isinstance(scheme, Scheme) else 1
    return float(_SET_UP * depth + 30 * n * d + 0.5 * (depth * d) ** 4)


def route_thresholds(
    reader: BatchReader, term: Term, X: Floats, scheme: BatchedScheme | Callable[[int], BatchedScheme]
) -> Floats:
    """Return the threshold on each row."""

    def find(place: tuple[int, ...]) -> tuple[Floats, float]:
        if not np.isfinite(X[place]).all():
            return np.array(np.nan), 0
        rule = _filled(scheme, place[0])
        reader.effort.spend(0, units=8 * _work(X[place], rule))
        step = numeric.max_step(X[place], rule, checked=False)
        return np.array(step if step < math.inf else np.nan), THRESHOLD_ERROR * step

    return _row_by_row(reader, term, (), find)


class RouteRun:
    """One run on the numeric route. If all rows share its arguments, they share its moments."""

    def __init__(self, values: RunValues, is_shared: bool = False) -> None:
        self.values, self._is_shared = values, is_shared
        self._solved: dict[int, tuple[Moments, tuple[float, float, float]]] = {}
        self._found: dict[tuple[int, str, float], tuple[Floats, float]] = {}

    def moment(self, reader: BatchReader, term: Term, argument: Scaled | None) -> Scaled:
        """Return the moment that the term asks for."""
        if term.op == "expected_norm":
            size = RunArguments.of(term.args[0]).X.shape[1]
            parts = Term("mean", term.args, (size,)), Term("second_moment", term.args, (size, size))
            return bracketed(reader, *(self.moment(reader, part, argument) for part in parts))
        given = np.zeros(1) if argument is None else argument.mantissa
        axes = 0 if argument is None else argument.axes
        lead = given.shape[: given.ndim - axes - 1]
        given = np.broadcast_to(given, (*lead, reader.effort.rows, *given.shape[given.ndim - axes :]))

        def find(place: tuple[int, ...]) -> tuple[Floats, float]:
            row = 0 if self._is_shared else place[-1]
            if not all(np.isfinite(part).all() for part in (given[place], self.values.X[row], self.values.beta0[row])):
                return np.array(np.nan), 0
            if axes:
                return self._computed(reader, term, row, given[place])
            if (key := (row, term.op, float(given[place]))) not in self._found:
                self._found[key] = self._computed(reader, term, row, *([] if argument is None else [int(given[place])]))
            return self._found[key]

        return Scaled(
            _row_by_row(reader, term, lead, find), len(term.shape), None if argument is None else argument.exponent
        )

    def _computed(self, reader: BatchReader, term: Term, row: int, *arguments: int | Floats) -> tuple[Floats, float]:
        if not callable(self.values.alpha) and not np.isfinite(self.values.alpha[row]):
            return np.array(np.nan), 0
        if row not in self._solved:
            problem = self.values.problem(row)
            self._solved[row] = numeric.moments(*problem, checked=False), self._scales(row)
        moments, (condition, coefficients, response) = self._solved[row]
        k = arguments[0] if arguments and isinstance(arguments[0], int) else 0
        scheme = moments.problem.scheme
        varies = moments.problem.scheduled or not isinstance(scheme, Scheme) or changes_with_k(unaveraged(scheme))
        if not self._is_shared:
            if (varies or isinstance(scheme, Averaged)) and np.isnan(reader.effort.loop(np.array(k))):
                raise LimitError(LONG_LOOP)
            reader.effort.spend(0, units=_work(self.values.X[row], scheme) + _EACH_STEP * k * varies)
        found = getattr(moments, term.op)
        value = np.asarray(found(*arguments) if callable(found) else found, dtype=float)
        size, relative = float(np.abs(value).max()), ROUTE_ERROR * (condition + k / 10)
        if term.op in ("mean", "target", "cross_moment"):
            return value, relative * (size + coefficients * (response if term.op == "cross_moment" else 1))
        if term.op == "operator":
            return value, ROUTE_ERROR * (size + float(np.abs(arguments[0]).max()))
        relative *= 10 * condition if term.op in ("fixed_point", "limit", "scaled_limit") else 1
        return value, relative * (size + coefficients * (math.sqrt(size) + relative * coefficients))

    def _scales(self, row: int) -> tuple[float, float, float]:
        """Return the condition number of X, the size of the coefficients, and the size of the response."""
        given, values = self.values, np.linalg.svdvals(self.values.X[row])
        least = values[values > linalg.NEGLIGIBLE * values[0]].min(initial=values[0] or 1)
        response = np.abs(given.response[row]).max()
        response = response if given.sigma is None else values[0] * response + given.sigma[row]
        return max(1, values[0] / least), np.abs(given.beta0[row]).max() + response / least, response


def bracketed(reader: BatchReader, mean: Scaled, second: Scaled) -> Scaled:
    """Return the middle of the bounds on E|e|. The perturbed copies lie so far off that its error covers both."""
    root = f.power(second.mapped(lambda entries: np.abs(linalg.diagonal(entries).sum(axis=-1)), 0), np.full(1, 0.5))
    rows = np.arange(reader.effort.rows)
    offset = np.where(rows < reader.effort.first_perturbed, 0, (1 - 2 * (rows % 2)) * _BEYOND_THE_BOUNDS / SAFETY)
    return added(f.multiplied(Scaled(0.5 + offset, 0), root), f.multiplied(Scaled(0.5 - offset, 0), f.length(mean)))

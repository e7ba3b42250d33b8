"""The moments that a claim asks for: batched where that is possible, and else from the numeric route row by row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import sympy as sp

from numeric.batched import linalg
from numeric.batched.effort import NotBatchedError, TooCostlyError
from numeric.batched.formulas import FormulaValues
from numeric.batched.linalg import Flags
from numeric.batched.moments import BatchedData, BatchedMoments, BatchedScheme, thresholds
from numeric.batched.scaled import Scaled, added
from numeric.batched.schedules import StepSizes
from symbolic.model import Floats, InputError, LimitError, is_built_in, layers, substituted
from verify.checker.language.templates import SchemeTemplate
from verify.checker.language.terms import ONE, RunArguments, Term

from . import functions as f
from .binders import LONG_LOOP
from .route import NO_LIMIT, BatchReader, RouteRun, RunValues, bracketed, route_thresholds
from .structure import run_of, variables_in

_SLACK = 1e-12
_RANGES = {"p": (1e-300, 1 + _SLACK), "p_rows": (1e-300, 1 + _SLACK), "momentum": (0, 1 - 1e-16), "decay": (0, np.inf)}


class FloatRuns:
    """The runs of one batch, each set up once."""

    def __init__(self) -> None:
        self._values: dict[Term, RunValues] = {}
        self._batched: dict[Term, BatchedMoments] = {}
        self._alike: dict[Term, BatchedMoments] = {}
        self._routes: dict[Term, RouteRun] = {}

    def forget(self, name: str) -> None:
        """Forget the runs that depend on a variable."""
        for known in (self._values, self._batched, self._alike, self._routes):
            for run in [run for run in known if name in variables_in(run)]:
                del known[run]

    def for_index(self) -> FloatRuns:
        """Return where to set up a run that depends on an index, which is another run for each value of that."""
        return type(self)()

    def value(self, reader: BatchReader, term: Term) -> Scaled:
        """Return a moment or a threshold."""
        runs = self.for_index() if any(part.free for part in term.args[: 1 + (term.op == "threshold")]) else self
        try:
            found = runs.threshold(reader, term) if term.op == "threshold" else runs.moment(reader, term)
        except LimitError as error:
            raise TooCostlyError(str(error)) from error
        except InputError as error:
            reader.note(np.ones(1, dtype=bool), term, str(error), "rejected")
            return Scaled(np.full((1, *reader.shape(term)), np.nan), len(term.shape))
        reader.effort.perturbed((found := found.mapped(np.copy)).mantissa, found.axes)
        return found

    def distance(self, reader: BatchReader, moment: Term, limit: Term) -> Scaled | None:
        """Return the one term less the other, if they are a second moment and its limit and that can be done better."""
        if (
            moment.op != "second_moment"
            or limit.op not in ("fixed_point", "limit")
            or moment.args[0] is not limit.args[0]
        ):
            return None
        has_no_limit, k = np.isnan(reader.value(limit).largest), reader.value(moment.args[1]).floats
        if moment.args[0] not in self._batched:
            return None
        try:
            return f.without(
                self._batched[moment.args[0]].second_beyond_fixed_point(np.where(k < 2**52, k, np.nan)), has_no_limit
            )
        except NotBatchedError:
            return None

    def cancelled(self, left: Term, right: Term) -> Flags | None:
        """Return where the moments take y - X target or beta0 - target for zero, if the terms are these."""
        target = right.args[1] if right.op == "@" else right
        if target.op != "target" or (moments := self._batched.get(run := run_of(target))) is None:
            return None
        given = RunArguments.of(run)
        if right is target and left is given.beta0:
            return np.asarray(~moments.first_error[..., 0].any(axis=1))
        is_residual = right.args[0] is given.X and left is given.response and given.sigma is None
        return np.asarray(~moments.centre.residual[..., 0].any(axis=1)) if is_residual else None

    def threshold(self, reader: BatchReader, term: Term) -> Scaled:
        X, scheme = _on_all_rows(reader, term.args[0]), _schemes(reader, term.args[1])
        try:
            if callable(scheme):
                raise NotBatchedError
            return _if_steady(reader, Scaled(thresholds(X, scheme, reader.effort), 0))
        except NotBatchedError:
            return Scaled(route_thresholds(reader, term, X, scheme), 0)

    def moment(self, reader: BatchReader, term: Term) -> Scaled:
        run, argument = run_of(term), reader.value(term.args[1]) if term.args[1:] else None
        if term.op == "operator" and argument is not None:
            is_skew = ~f.is_symmetric(argument.mantissa)
            reader.note(is_skew, term, "operator needs a symmetric matrix", "rejected")
            argument = f.without(argument.mapped(lambda entries: (entries + entries.mT) / 2), is_skew)
        elif argument is not None:
            reader.note(argument.floats < 0, term, "k must be a whole number, at least 0", "rejected")
            argument = Scaled(np.where((argument.floats >= 0) & (argument.floats < 2**52), argument.floats, np.nan), 0)
        if run not in self._values:
            self._values[run] = _run_values(reader, run)
        return self.of_run(reader, term, run, argument)

    def of_run(self, reader: BatchReader, term: Term, run: Term, argument: Scaled | None) -> Scaled:
        """Return a moment of a run whose arguments have been read."""
        try:
            return _moment(reader, self._batched_moments(reader, run), term, argument)
        except NotBatchedError:
            return self._routes.setdefault(run, RouteRun(self._values[run])).moment(reader, term, argument)

    def _batched_moments(self, reader: BatchReader, run: Term) -> BatchedMoments:
        if run not in self._batched:
            values, any_step = self._values[run], replace(RunArguments.of(run), alpha=ONE).term
            like = self._alike.get(any_step)
            data = like.data if like else _data(reader, values)
            self._batched[run] = self._alike[any_step] = BatchedMoments(
                data, values.scheme, values.alpha, reader.effort, like
            )
        return self._batched[run]


def _if_steady(reader: BatchReader, value: Scaled) -> Scaled:
    """Drop a solution that its copies move by much: once rounding has taken over, they no longer show how far."""
    batch = reader.batch
    own, copies = batch.copies_of(value.mantissa)
    is_lost = np.zeros(batch.effort.rows, dtype=bool)
    if batch.checked:
        is_lost[: batch.checked] = (
            Scaled(copies - own, value.axes).largest > 0.02 * Scaled(own, value.axes).largest
        ).any(axis=0)
    return f.without(value, is_lost)


def _on_all_rows(reader: BatchReader, term: Term) -> Floats:
    value = reader.value(term).floats
    return np.broadcast_to(value, (reader.effort.rows, *value.shape[value.ndim - len(term.shape) :]))


def _run_values(reader: BatchReader, run: Term) -> RunValues:
    given = RunArguments.of(run)
    sigma, covariance = (
        None if one is None else _on_all_rows(reader, one) for one in (given.sigma, given.start_covariance)
    )
    if sigma is not None:
        reader.note(sigma < 0, run, "sigma must be zero or positive", "rejected")
        sigma = np.where(sigma < 0, np.nan, sigma)
    X, response, beta0 = (_on_all_rows(reader, one) for one in (given.X, given.response, given.beta0))
    return RunValues(X, response, beta0, sigma, covariance, _schemes(reader, given.scheme), _steps(reader, given.alpha))


def _data(reader: BatchReader, values: RunValues) -> BatchedData:
    X, start, (rows, n, d) = values.X, values.beta0[..., None], values.X.shape
    response = values.response[..., None]
    if values.sigma is not None:
        reader.effort.spend(5, 3 * rows * n * n)
        response = np.concatenate([X @ response, values.sigma[:, None, None] * np.eye(n)], axis=2)
        start = np.concatenate([start, np.zeros((rows, d, n))], axis=2)
    if values.covariance is not None and values.covariance.any():
        spreads, axes = linalg.symmetric_eigenvectors(values.covariance, reader.effort)
        start = np.concatenate([start, axes * np.sqrt(np.abs(spreads))[:, None]], axis=2)
        response = np.concatenate([response, np.zeros((rows, n, d))], axis=2)
    return BatchedData(X, response, start)


def _steps(reader: BatchReader, alpha: Term) -> Floats | StepSizes:
    def checked(steps: Floats, may_be_zero: bool) -> Floats:
        is_refused = steps < 0 if may_be_zero else steps <= 0
        reader.note(is_refused, alpha, "alpha must be positive", "rejected")
        return np.asarray(np.where(is_refused, np.nan, steps) + np.zeros(reader.effort.rows))

    def listed(steps: Floats) -> Floats:
        sizes = np.stack(np.broadcast_arrays(*(reader.value(one).floats for one in alpha.args)))
        return checked(sizes[np.minimum(steps[:, 0].astype(int), len(sizes) - 1)], True)

    def scheduled(steps: Floats) -> Floats:
        return checked(
            reader.inside({alpha.args[0]: Scaled(steps, 0)}, 1).value(alpha.args[1]).floats + 0 * steps, True
        )

    if alpha.op in ("steps", "schedule"):
        return StepSizes(listed if alpha.op == "steps" else scheduled)
    return checked(reader.value(alpha).floats, False)


def _schemes(reader: BatchReader, scheme: Term) -> BatchedScheme | Callable[[int], BatchedScheme]:
    if scheme.op == "steps":
        return lambda k: _scheme(reader, scheme.args[min(k, len(scheme.args) - 1)])
    if scheme.op == "schedule":
        return lambda k: _scheme(reader.inside({scheme.args[0]: Scaled(np.full(1, float(k)), 0)}), scheme.args[1])
    return _scheme(reader, scheme)


def _scheme(reader: BatchReader, term: Term) -> BatchedScheme:
    template, effort = SchemeTemplate.of(term), reader.effort
    given = dict(zip(template.symbols, term.args, strict=True))
    wholes = {symbol: sp.Integer(reader.uniform(setting)) for symbol, setting in given.items() if setting.whole}
    effort.spend(20 + 100 * bool(wholes))
    scheme = substituted(template.scheme, wholes) if wholes else template.scheme
    values = {
        symbol: f.spread(_on_all_rows(reader, setting), 2 - len(setting.shape))
        for symbol, setting in given.items()
        if not setting.whole
    }
    is_outside = np.zeros(effort.rows, dtype=bool)
    for layer in layers(scheme) if values and is_built_in(scheme) else []:
        for name in _RANGES.keys() & vars(layer).keys():
            setting, (low, high) = FormulaValues(values, effort).setting(getattr(layer, name)), _RANGES[name]
            is_outside |= ((setting < low) | (setting > high)).any(axis=-1)
    reader.note(is_outside, term, "a setting of the scheme is out of its range", "rejected")
    masked = {symbol: np.where(is_outside[:, None, None], np.nan, value) for symbol, value in values.items()}
    return BatchedScheme(scheme, masked, term)


def _moment(reader: BatchReader, moments: BatchedMoments, term: Term, argument: Scaled | None) -> Scaled:
    target, spread = moments.target, moments.target[..., 1:]
    if argument is None:
        if term.op in ("target", "target_covariance"):
            return Scaled(target[..., 0], 1) if term.op == "target" else Scaled(spread @ spread.mT, 2)
        second, is_unstable = moments.scaled_limit if term.op == "scaled_limit" else moments.fixed_point
        return _if_steady(
            reader, Scaled(second, 2) if term.op == "fixed_point" else _if_stable(reader, term, second, is_unstable)
        )
    if term.op == "operator":
        return argument.mapped(moments.operator)
    k = argument.mantissa
    mean = moments.second_moment(k) if term.op == "second_moment" else moments.mean(k)
    if moments.is_scheduled:
        reader.note(k > reader.effort.longest_count, term, LONG_LOOP, "skipped")
    if term.op == "second_moment":
        return mean
    first = mean.mapped(lambda columns: columns[..., 0], axes=1)
    if term.op == "mean":
        return first
    if term.op == "cross_moment":
        reader.effort.products(reader.effort.rows, target.shape[1], target.shape[2], moments.centre.residual.shape[1])
        return mean.mapped(lambda columns: columns @ moments.centre.residual.mT)
    if term.op == "expected_norm":
        exact = moments.expected_norm(k)
        return f.chosen(np.isnan(exact), bracketed(reader, first, moments.second_moment(k)), Scaled(exact, 0))
    mixed = mean.mapped(lambda columns: columns[..., 1:] @ spread.mT + spread @ columns[..., 1:].mT)
    square = first.times(first, lambda one, other: -one[..., None] * other[..., None, :], 2)
    raw = moments.second_moment(k).mapped(np.copy)
    reader.effort.perturbed(raw.mantissa, 2)
    return added(raw, square, mixed, Scaled(spread @ spread.mT, 2))


def _if_stable(reader: BatchReader, term: Term, limit: Floats, is_unstable: Flags) -> Scaled:
    reader.note(is_unstable, term, NO_LIMIT, "unstable")
    return f.without(Scaled(limit, 2), is_unstable)

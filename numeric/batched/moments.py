"""The moments of a batch of runs, at any step and in the long run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from symbolic.model import (
    Averaged,
    FixedBatch,
    Floats,
    GradientDescent,
    InputError,
    OnePass,
    Scheme,
    innermost,
    unaveraged,
)

from .builtin import BuiltInRule, has_closed_form
from .effort import BatchEffort, NotBatchedError
from .epochs import epoch_increments, equal_rows
from .evolution import Evolution, lifted_start
from .formulas import FormulaValues, SettingValues
from .linalg import Flags, difference, identity, singular_values, solved, triangle
from .long_run import MAX_LIFTED, first_unstable, large_fixed_point, linear_threshold, refuse_large, stability
from .noise import ErrorMoments
from .rules import BatchedRule, Centre
from .scaled import Scaled
from .schedules import StepSizes, quadratic_product, stepwise
from .step import BatchedStep
from .user_rule import UserRule

MAX_PATHS = 4096
_MAX_MULTIPLIED = 4
"""The largest state whose lifted steps are multiplied together under a schedule."""


@dataclass(frozen=True)
class BatchedScheme:
    """A scheme with symbols among its settings, and their values on each row. Traces are kept for each `owner`."""

    scheme: Scheme
    values: SettingValues
    owner: object = None

    def rule(self, X: Floats, effort: BatchEffort) -> BatchedRule:
        """Return its rule on these designs, without an average."""
        scheme = unaveraged(self.scheme)
        if isinstance(sampling := innermost(scheme), FixedBatch | OnePass) and not isinstance(sampling.size, int):
            raise InputError("The batch size must be a whole number, such as c.integer('b', 1, c.n).")
        if has_closed_form(scheme):
            return BuiltInRule(scheme, FormulaValues(self.values, effort), X, effort)
        return UserRule(scheme, self.values, X, effort, self.owner)

    @property
    def average_from(self) -> int | None:
        return self.scheme.start if type(self.scheme) is Averaged else None


@dataclass(frozen=True)
class BatchedData:
    """Designs, with responses and starts as matrices: the mean, then a column for each independent unit of noise."""

    X: Floats
    response: Floats
    start: Floats


class BatchedMoments:
    """The moments of e_k = beta_k - target for a batch of runs. A mean has a column for each input.

    What cannot be calculated on a row is NaN there. NotBatchedError says that the numeric route has to do it.

    >>> from symbolic import Minibatch
    >>> data = BatchedData(np.ones((1, 2, 1)), np.array([[[1.0], [-1.0]]]), np.zeros((1, 1, 1)))
    >>> BatchedMoments(data, BatchedScheme(Minibatch(0.5), {}), np.array([0.25]), BatchEffort(1, 1)).fixed_point[0] * 13
    array([[[1.]]])
    """

    def __init__(
        self,
        data: BatchedData,
        scheme: BatchedScheme | Callable[[int], BatchedScheme],
        alpha: Floats | StepSizes,
        effort: BatchEffort,
        like: BatchedMoments | None = None,
    ) -> None:
        """`like` differs at most in its step size, and lends what does not depend on that."""
        self.data, self._scheme, self._alpha, self._effort = data, scheme, alpha, effort
        self._first = scheme(0) if callable(scheme) else scheme
        self._rule: BatchedRule = like._rule if like else self._first.rule(data.X, effort)
        self._columns, self.is_scheduled = data.X.shape[2], callable(scheme) or callable(alpha)
        self.centre: Centre = like.centre if like and isinstance(self._rule, BuiltInRule) else self._centre()

    def _centre(self) -> Centre:
        data, alpha = self.data, np.ones(len(self.data.X)) if callable(self._alpha) else self._alpha
        if not callable(self._scheme):
            return self._rule.centre(data.response, data.start, alpha)
        fit = BatchedScheme(GradientDescent(), {}).rule(data.X, self._effort).centre(data.response, data.start, alpha)
        state = np.zeros(self._rule.initial(data.start).shape)
        state[:, : self._columns] = fit.state
        return Centre(state, fit.response, fit.residual, is_stationary=False)

    @property
    def target(self) -> Floats:
        return self.centre.state[:, : self._columns]

    @property
    def first_error(self) -> Floats:
        return self._start[:, : self._columns]

    @cached_property
    def _start(self) -> Floats:
        error = difference(self._rule.initial(self.data.start), self.centre.state, self._effort)
        is_averaged = self._first.average_from is not None
        return np.concatenate([error, error[:, : self._columns]], axis=1) if is_averaged else error

    @cached_property
    def _steps(self) -> Callable[[Floats], BatchedStep]:
        return self._rule.steps(self.centre)

    @cached_property
    def _unentered(self) -> Floats | None:
        """The kernel on the rows where the error stays out of it. Rounding errors in it would never decay."""
        kernel, strays = self.centre.kernel, self.centre.strays
        return kernel if kernel is None or strays is None else kernel * ~strays[:, None, None]

    def _constant_alpha(self) -> Floats:
        if callable(self._alpha) or callable(self._scheme):
            raise NotBatchedError
        return self._alpha

    def _prepared(self, step: BatchedStep, restarts: bool = False) -> BatchedStep:
        step = step.on_range(self._unentered)
        return step if self._first.average_from is None else step.with_sum(self._columns, restarts)

    def _epoch(self, alpha: Floats, prepare: Callable[[BatchedStep], BatchedStep]) -> list[Floats]:
        rule, data = self._rule, self.data
        assert isinstance(rule, BuiltInRule)
        assert rule.shuffle is not None
        refuse_large(self._start.shape[1])
        unperturbed = slice(self._effort.first_perturbed)
        groups = equal_rows(np.concatenate([data.X[unperturbed], data.response[unperturbed]], axis=2))
        factor = identity(data.response)

        def lifted(weights: Floats) -> Floats:
            return prepare(rule.given_rows(weights, self.centre, alpha)).lifted(factor)

        return epoch_increments(rule.shuffle, groups, lifted, self._effort)

    @cached_property
    def _evolution(self) -> Evolution:
        alpha, average_from = self._constant_alpha(), self._first.average_from or 0
        if self._rule.shuffle is None:
            phases = [self._prepared(self._steps(alpha), restarts) for restarts in (True, False)[not average_from :]]
            return Evolution.of_steps(phases, average_from, self._start, self._effort)
        if average_from:
            raise NotBatchedError
        return Evolution.of_epoch(self._epoch(alpha, self._prepared), self._start, self._effort)

    def _step_at(self, k: int) -> BatchedStep:
        alpha = self._alpha(k) if callable(self._alpha) else self._alpha
        scheme = self._scheme(k) if callable(self._scheme) else self._scheme
        rule = scheme.rule(self.data.X, self._effort) if callable(self._scheme) else self._rule
        if rule.shuffle or scheme.average_from != self._first.average_from:
            raise NotBatchedError
        step = (self._steps if rule is self._rule else rule.steps(self.centre))(alpha)
        if step.size != self.centre.state.shape[1]:
            raise NotBatchedError
        return self._prepared(step, restarts=k < (scheme.average_from or 0))

    def _scheduled(self, k: Floats, of_mean: bool) -> Scaled:
        alpha, start, effort, free = self._alpha, self._start, self._effort, triangle(self._start.shape[1])
        is_quadratic = isinstance(self._rule, BuiltInRule) and not (callable(self._scheme) or self._rule.shuffle)
        is_short = start.shape[1] <= (MAX_LIFTED if of_mean else _MAX_MULTIPLIED) and k.ndim == 1
        if not (is_quadratic and is_short and callable(alpha)) or self._first.average_from:
            return stepwise(self._step_at, start, k, effort, of_mean)

        def step(size: Floats) -> BatchedStep:
            return self._prepared(self._steps(size))

        if of_mean or not step(alpha(0)).noises:
            mean = quadratic_product(lambda size: step(size).drift, alpha, start, k, effort)
            return mean if of_mean else mean.times(mean, lambda left, right: left @ right.mT, 2)
        factor, first = lifted_start(start, has_shift=False)
        # Where nothing feeds the second moment, the mean and the constant would only set its scale.
        is_forced = np.asarray(step(alpha(0) + alpha(1)).lifted(factor)[:, : len(free), len(free) :].any(axis=(1, 2)))
        is_kept = (is_forced[:, None] | (np.arange(first.shape[1]) < len(free)))[..., None]
        state = quadratic_product(
            lambda size: np.where(is_kept, step(size).lifted(factor), -identity(first.mT)),
            alpha,
            first * is_kept,
            k,
            effort,
        )
        return state.mapped(lambda z: free.unpacked(z[..., : len(free), 0]))

    def _reported(self, state: Scaled, k: Floats, order: int) -> Scaled:
        """Return the part of a moment of the state that is about beta, or about its average."""
        d, average_from = self._columns, self._first.average_from
        part = slice(d) if average_from is None else slice(-d, None)
        divisor = 1 if average_from is None else np.maximum(1, k + 1 - average_from)[..., None, None] ** order
        return state.mapped(lambda entries: entries[..., part, part if order == 2 else slice(None)] / divisor).tidied()

    def mean(self, k: Floats) -> Scaled:
        """Return E[e_k w^T]. Here and below, k may have axes before that of the rows."""
        return self._reported(self._scheduled(k, of_mean=True) if self.is_scheduled else self._evolution.mean(k), k, 1)

    def second_moment(self, k: Floats) -> Scaled:
        """Return E[e_k e_k^T]."""
        state = self._scheduled(k, of_mean=False) if self.is_scheduled else self._evolution.second(k)
        return self._reported(state, k, 2)

    def second_beyond_fixed_point(self, k: Floats) -> Scaled:
        """Return the second moment less its fixed point, with all its digits at a late step."""
        is_plain = not (self.is_scheduled or self._rule.shuffle) and self._first.average_from is None
        if not is_plain or self._start.shape[1] > MAX_LIFTED or self._evolution.phases[0].shift is not None:
            raise NotBatchedError
        return self._reported(self._evolution.second_beyond(self._stationary[0], k), k, 2)

    def expected_norm(self, k: Floats) -> Floats:
        """Return E|e_k| by a sum over all paths, or NaN where these are many."""
        result = np.full(np.broadcast_shapes(k.shape, self.data.X.shape[:1]), np.nan)
        if self.data.response.shape[-1] > 1 or self.is_scheduled or self._first.average_from is not None:
            return result
        try:
            step, probabilities = self._rule.outcomes(self.centre, self._constant_alpha())
        except NotBatchedError:
            return result
        assert step.shift is not None
        errors, weights = self._start, np.ones((len(self._start), 1))
        for steps in range(MAX_PATHS.bit_length()):
            norms = np.linalg.norm(errors[:, : self._columns], axis=1)
            result = np.where(k == steps, np.vecdot(weights, norms), result)
            if not (k > steps).any() or weights.shape[1] * len(step.drift) > min(
                MAX_PATHS, 16 * self._effort.max_steps
            ):
                break
            self._effort.spend(15, 8 * len(step.drift) * errors.size)
            moved = self._effort.perturbed(step.drift @ errors + step.shift, 2)
            errors = np.concatenate(list(errors + moved), axis=-1)
            weights = (probabilities[:, :, None] * weights[:, None, :]).reshape(len(errors), -1)
        return result

    def _plain_step(self) -> BatchedStep:
        if self._rule.shuffle or self._start.shape[1] != self._columns:
            raise NotBatchedError
        return self._steps(self._constant_alpha())

    def operator(self, matrix: Floats) -> Floats:
        """Return S_lin(matrix)."""
        return matrix + self._effort.perturbed(self._plain_step().second_increment(ErrorMoments(matrix)), 2)

    @cached_property
    def _stationary(self) -> tuple[Floats, Flags]:
        """The fixed point of the second moment of the iterates' state, and the rows on which it is no limit."""
        alpha, effort, size = self._constant_alpha(), self._effort, self.centre.state.shape[1]
        free, kernel = triangle(size), self.centre.kernel
        if self._rule.shuffle:
            increment = effort.perturbed(self._epoch(alpha, lambda step: step.on_range(kernel))[-1], 2)
            second = solved(-increment[:, :-1, :-1], increment[:, :-1, -1:], effort)[:, : len(free), 0]
            return free.unpacked(second), stability(increment[:, : len(free), : len(free)], size, effort) <= 0
        step = replace(self._steps(alpha), shift=None).on_range(kernel)
        source = step.scatter(ErrorMoments(one=np.ones((1, 1, 1))))
        if size > MAX_LIFTED:
            second, is_unstable = large_fixed_point(step, source)
        else:
            increment = effort.perturbed(step.second_matrix.copy(), 2)
            second = free.unpacked(solved(-increment, free.packed(source)[..., None], effort)[..., 0])
            is_unstable = stability(increment, size, effort) <= 0
        if self.centre.strays is not None:
            second[self.centre.strays] = np.nan
        return second, is_unstable

    @property
    def fixed_point(self) -> tuple[Floats, Flags]:
        """The fixed point of the second moment, and the rows on which it is no limit."""
        if self._first.average_from is not None and self._rule.shuffle:
            raise NotBatchedError
        second, is_unstable = self._stationary
        second = second[:, : self._columns, : self._columns]
        return second if self._first.average_from is None else 0 * second, is_unstable

    @property
    def scaled_limit(self) -> tuple[Floats, Flags]:
        """The limit of k times the second moment of an average, and the rows on which there is none."""
        if self._first.average_from is None or self._rule.shuffle:
            raise NotBatchedError
        second, is_unstable = self._stationary
        lagged = solved(-self._steps(self._constant_alpha()).on_range(self.centre.kernel).drift, second, self._effort)
        return (lagged + lagged.mT - second)[:, : self._columns, : self._columns], is_unstable

    def threshold(self) -> Floats:
        """Return the first step size at which the second moment does not converge."""
        effort, kernel, size = self._effort, self.centre.kernel, self.centre.state.shape[1]
        unit, free = self._constant_alpha(), len(triangle(size))
        if self._rule.is_linear_in_alpha:
            return unit * linear_threshold(self._steps(unit).on_range(kernel), kernel)
        refuse_large(size)

        def margin(alpha: Floats) -> Floats:
            if self._rule.shuffle:
                increment = self._epoch(alpha, lambda step: step.on_range(kernel))[-1][:, :free, :free]
            else:
                increment = self._steps(alpha).on_range(kernel).second_matrix
            effort.spend(40)
            return stability(increment, size, effort)

        return first_unstable(margin, unit) + 0 * self.centre.state[:, 0, 0]


def thresholds(X: Floats, scheme: BatchedScheme, effort: BatchEffort) -> Floats:
    """Return the step size below which the second moment converges, for each design."""
    rows, n, d = X.shape
    largest = singular_values(X, effort)[:, 0]
    data = BatchedData(X, np.zeros((rows, n, 1)), np.zeros((rows, d, 1)))
    found = BatchedMoments(data, scheme, 1 / np.where(largest == 0, 1, largest) ** 2, effort).threshold()
    return np.where(np.isfinite(found), found, np.nan)

"""Checked answers about one problem: its engines, one per precision, and what is known of their accuracy."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypedDict, Unpack

from numpy.linalg import LinAlgError

from symbolic.model import LimitError, Problem, UnstableStepError

from .engine import Engine
from .linalg.arithmetic import Arithmetic
from .linalg.arrays import Array, Scalar
from .linalg.design import Design
from .models import Model, model_of
from .precision import PLAIN, Precision
from .solvers.long_run import AMPLE_MARGIN

Query = Callable[[Engine], Array]

_NEAR_THRESHOLD = 1e-4
_QUICK_WITH_MORE_BITS = 5e6
"""A limit of this many operations takes about two seconds in all at 128 and 192 bits."""
_LEAST_TRUSTED_STEP, _LAST_TRUSTED_STEP = 20, 10**5
"""Before these steps a second run costs less than the test of stability. After them, rounding errors add up."""


class AnswerOptions(TypedDict, total=False):
    """The keyword arguments of `Precision.answer`."""

    is_moment: bool
    sign_only: bool
    trusted: Callable[[], bool]
    negligible: Callable[[], float]
    large_tolerance: float
    too_near_threshold: Callable[[], bool]


class Answers:
    """The answers about one problem, each computed by one engine per arithmetic and checked by comparing them.

    `like` holds answers about the same data, whose decompositions of X are shared. Engines keep their work so far,
    so answers that share anything take turns among threads.
    """

    def __init__(self, problem: Problem, digits: object, checked: bool, like: Answers | None = None) -> None:
        self.problem = problem
        self._design: Design = like._design if like else Design(problem.X, exact=digits is not None)
        self._models: dict[Arithmetic, Model] = like._models if like else {}
        self._lock: threading.RLock = like._lock if like else threading.RLock()
        self._engines: dict[Arithmetic, Engine] = {}
        self._remembered: dict[str, Array] = {}
        self.precision = Precision(self._design, digits, checked)

    def __reduce__(self) -> tuple[type[Answers], tuple[Problem, int | None, bool]]:
        return Answers, (self.problem, self.precision.digits, self.precision.checked)

    def engine(self, arithmetic: Arithmetic = PLAIN) -> Engine:
        if arithmetic not in self._engines:
            with arithmetic.active():
                model = model_of(arithmetic, self._design, self.problem, self._models.get(arithmetic))
                self._engines[arithmetic] = Engine(arithmetic, self._design, self.problem, model)
            self._models[arithmetic] = model
        return self._engines[arithmetic]

    def of(self, what: str, question: Query, **options: Unpack[AnswerOptions]) -> Array:
        """Return the answer to a question; the options are those of Precision.answer."""
        with self._lock:
            return self.precision.answer(what, lambda arithmetic: question(self.engine(arithmetic)), **options)

    def remembered(self, what: str, answer: Callable[[], Array]) -> Array:
        """Return a copy of an answer that is computed only once."""
        with self._lock:
            if what not in self._remembered:
                self._remembered[what] = answer()
            value = self._remembered[what]
        return value.copy() if hasattr(value, "copy") else value

    def of_mean(self, what: str, question: Query) -> Array:
        return self.of(what, question, negligible=lambda: self.engine().rounding_of_target)

    def of_moment(self, what: str, question: Query, **options: Unpack[AnswerOptions]) -> Array:
        options |= {"is_moment": True, "negligible": lambda: self.engine().rounding_of_target ** 2}
        return self.of(what, question, **options)

    def of_loss(self, what: str, question: Query, **options: Unpack[AnswerOptions]) -> Scalar:
        options["negligible"] = lambda: self.engine().rounding_of_loss
        return self.of(what, question, **options)

    def not_unique(self, checked: Callable[[], object], question: Callable[[Engine], tuple[Array, ...]]) -> list[Array]:
        """Return arrays that cannot be compared between runs, at the precision that a `checked` answer needs."""
        with self._lock:
            checked()
            with self.precision.last.active():
                arrays = question(self.engine(self.precision.last))
            return [None if array is None else self.precision.export(array) for array in arrays]

    def target(self, **options: Unpack[AnswerOptions]) -> Array:
        options["trusted"] = self.is_well_posed
        return self.of("The target", lambda engine: engine.coordinates.target[:, 0], **options)

    @property
    def margin(self) -> Scalar:
        """A number that is positive exactly if the step is stable."""
        return self.remembered("margin", self._margin)

    def _margin(self) -> Scalar:
        return self.of(
            "The distance to the threshold",
            lambda engine: engine.long_run.margin,
            sign_only=True,
            too_near_threshold=self.is_too_near_threshold,
            trusted=lambda: self.is_well_conditioned() and abs(self.engine().long_run.margin) > 1e-6,
        )

    def is_well_conditioned(self) -> bool:
        return self.engine().is_well_conditioned

    def is_well_posed(self) -> bool:
        return self.engine().is_well_posed

    def is_too_near_threshold(self) -> bool:
        """Return whether alpha is very close to the threshold, and a solve with more bits would take seconds."""
        with suppress(ArithmeticError, LinAlgError, LimitError, UnstableStepError):
            long_run, reading = self.engine().long_run, 60 * self._design.n * self._design.d
            if long_run.solving_cost + reading > _QUICK_WITH_MORE_BITS and abs(long_run.margin) < _NEAR_THRESHOLD:
                alpha = self.engine().dynamics.alpha(0)
                return bool(abs(1 - alpha * long_run.inverse_threshold(of_mean=False)) < _NEAR_THRESHOLD)
        return False

    def is_safely_stable(self) -> bool:
        return self.is_well_posed() and self.margin >= AMPLE_MARGIN

    def is_safe_step(self, k: int) -> bool:
        """Return whether step k is known to be accurate in float64: rounding errors start small and do not grow."""
        engine = self.engine()
        if engine.dynamics.scheduled or not _LEAST_TRUSTED_STEP <= k <= _LAST_TRUSTED_STEP:
            return False
        return engine.is_above_rounding(k) and bool(engine.long_run.margin >= AMPLE_MARGIN)

"""Checked answers about one problem: its engines, one per precision, and what is known of their accuracy."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

from symbolic.model import Problem

from .engine import Engine
from .linalg.arithmetic import Arithmetic
from .linalg.design import Design
from .models import Model, model_of
from .precision import PLAIN, Precision
from .solvers.long_run import AMPLE_MARGIN

Query = Callable[[Engine], Any]


class Answers:
    """The answers about one problem, each computed by one engine per arithmetic and checked by comparing them.

    `like` holds answers about the same data, whose decompositions of X are shared.
    """

    def __init__(self, problem: Problem, digits: object, checked: bool, like: Answers | None = None) -> None:
        self.problem = problem
        self._design: Design = like._design if like else Design(problem.X, exact=digits is not None)
        self._models: dict[Arithmetic, Model] = like._models if like else {}
        self._engines: dict[Arithmetic, Engine] = {}
        self.precision = Precision(self._design, digits, checked)

    def engine(self, arithmetic: Arithmetic = PLAIN) -> Engine:
        if arithmetic not in self._engines:
            with arithmetic.active():
                model = model_of(arithmetic, self._design, self.problem, self._models.get(arithmetic))
                self._engines[arithmetic] = Engine(arithmetic, self._design, self.problem, model)
            self._models[arithmetic] = model
        return self._engines[arithmetic]

    def of(self, what: str, question: Query, **options: Any) -> Any:
        """Return the answer to a question; the options are those of Precision.answer."""
        return self.precision.answer(what, lambda arithmetic: question(self.engine(arithmetic)), **options)

    def of_mean(self, what: str, question: Query) -> Any:
        return self.of(what, question, negligible=lambda: self.engine().rounding_of_target)

    def of_moment(self, what: str, question: Query, **options: Any) -> Any:
        return self.of(
            what, question, is_moment=True, negligible=lambda: self.engine().rounding_of_target ** 2, **options
        )

    def of_loss(self, what: str, question: Query, **options: Any) -> Any:
        return self.of(what, question, negligible=lambda: self.engine().rounding_of_loss, **options)

    def at_last_precision(self, question: Callable[[Engine], tuple[Any, ...]]) -> list[Any]:
        """Return arrays that are not unique, and so cannot be compared, at the precision of the latest answer."""
        with self.precision.last.active():
            arrays = question(self.engine(self.precision.last))
        return [None if array is None else self.precision.export(array) for array in arrays]

    def target(self) -> Any:
        return self.of("The target", lambda engine: engine.coordinates.target[:, 0], trusted=self.is_well_posed)

    @cached_property
    def margin(self) -> Any:
        """A number that is positive exactly if the step is stable."""
        return self.of(
            "The distance to the threshold",
            lambda engine: engine.long_run.margin,
            sign_only=True,
            trusted=lambda: self.is_well_conditioned() and abs(self.engine().long_run.margin) > 1e-6,
        )

    def is_well_conditioned(self) -> bool:
        return self.engine().is_well_conditioned

    def is_well_posed(self) -> bool:
        return self.engine().is_well_posed

    def is_safely_stable(self) -> bool:
        return self.is_well_posed() and self.margin >= AMPLE_MARGIN

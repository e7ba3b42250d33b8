"""One way through a claim that branches or loops in Python, as terms, with the branches taken as its guards."""

from __future__ import annotations

import numpy as np

from numeric.batched.effort import TooCostlyError
from verify.checker.evaluation.floats import FloatReader
from verify.checker.evaluation.floats.assessment import conditions
from verify.checker.evaluation.floats.comparisons import truth
from verify.checker.evaluation.floats.reader import EmptyAxisError
from verify.checker.language.claim import Claim
from verify.checker.language.domains import Domain
from verify.checker.language.errors import UndefinedError
from verify.checker.language.terms import Term, number
from verify.checker.language.tracing import TracedClaim, trace

from .ranges import SearchRanges
from .sizes import SizeChooser
from .space import InstanceSpace

_ROWS, _MAX_WORK = 24, 2e5
_WORK_PER_TERM = 40
_LONGEST_LOOP = 2000


class NoSizesError(Exception):
    """No sizes within the ranges meet the hypotheses and the branches so far."""


class BranchChooser:
    """Answers Python's questions as a random instance would that agrees with all earlier answers."""

    def __init__(
        self, known: TracedClaim | None, n: int, d: int, ranges: SearchRanges, max_steps: int, rng: np.random.Generator
    ) -> None:
        """`known` holds the hypotheses, if they do not branch themselves."""
        self._wish, self._ranges, self._max_steps, self._rng = (n, d), ranges, max_steps, rng
        self._known = known or TracedClaim({}, (), ())
        self._conditions = list(self._known.hypotheses)
        self._reader: FloatReader | None = None
        self._agrees = np.ones(_ROWS, dtype=bool)
        self.work = 0.0

    def path(self, claim: Claim) -> TracedClaim:
        """Return the claim as it is along one path."""
        try:
            traced = trace(claim, self._answer)
        except EmptyAxisError:
            raise UndefinedError("a vector or a slice in it would be empty") from None
        self.work += _WORK_PER_TERM * len(traced.places)
        return traced

    def _draw(self, variables: dict[str, Domain], question: Term) -> FloatReader:
        so_far = TracedClaim({**self._known.variables, **variables}, tuple(self._conditions), (question,))
        sizes = SizeChooser(so_far, self._ranges).near(*self._wish, self._rng)
        if sizes is None:
            raise NoSizesError
        self._wish = sizes.get("n", self._wish[0]), sizes.get("d", self._wish[1])
        is_small = max(sizes.values(), default=1) <= 8
        space = InstanceSpace(so_far, sizes, "entries" if is_small else "patterns", self._ranges, self._max_steps)
        space.max_count = min(space.max_count, self._max_steps) if question.whole else space.max_count
        rows = _ROWS if is_small else 3
        reader = space.reader(space.draw(self._rng, rows), 0, max_work=_MAX_WORK)
        scores = [truth(reader, one).score for one in conditions(so_far) if one.op != "==" or one.args[0].whole]
        self._agrees = np.all([np.ones(rows), *(score <= 0 for score in scores)], axis=0)
        self.work += space.work + reader.effort.work + 1000
        return reader

    def _answer(self, question: Term, variables: dict[str, Domain]) -> bool | int:
        if question.op == "and":
            # It is asked about the hypotheses, which the search then has to meet.
            self._conditions.append(question)
            self._reader = None
            return True
        with np.errstate(all="ignore"):
            if self._reader is None or not variables.keys() <= self._reader.variables.keys() or question.whole:
                self._reader = self._draw(variables, question)
            self.work += 100
            rows = len(self._agrees)
            if question.whole:
                answers = np.broadcast_to(self._reader.value(question).floats, rows)
            else:
                score = truth(self._reader, question).score
                answers = np.where(
                    np.isnan(score), np.nan, (score < 0) | ((score == 0) & (question.op not in ("<", "!=")))
                )
        row = np.argmax(2 * ~np.isnan(answers) + self._agrees)
        if np.isnan(answers[row]):
            raise UndefinedError("a branch in it has no value")
        if abs(answers[row]) > _LONGEST_LOOP:
            raise TooCostlyError("Python would have to count too far")
        self._agrees &= answers == answers[row]
        answer = int(answers[row])
        taken = (
            Term("==", (question, number(answer)))
            if question.whole
            else question
            if answer
            else Term("not", (question,))
        )
        self._conditions.append(taken)
        return answer if question.whole else bool(answer)

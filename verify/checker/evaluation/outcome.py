"""A claim evaluated on one instance, in fractions and intervals."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from symbolic.intervals.work import WorkBudget
from symbolic.model import LimitError, NoExactAnswerError, PrecisionError, working_precision
from verify.checker.language.claim import Claim
from verify.checker.language.domains import Domain
from verify.checker.language.errors import UndefinedError
from verify.checker.language.terms import COMPARATORS, CONNECTIVES, Term
from verify.checker.language.tracing import BranchesError, TracedClaim, trace

from .exact import ExactReader, InstanceError, UndefinedTermError
from .exact.comparisons import STRICT
from .exact.rounded import advice
from .instance import exact_instance

PRECISIONS = (128, 1024, 8192)
"""The bits of interval arithmetic, tried in turn."""
_SETTING_UP, _TRACING = 2000, 15_000
"""What these cost, in operations."""


@dataclass(frozen=True)
class Evaluation:
    """What is certain about a claim on one instance."""

    reader: ExactReader
    """It holds the instance, and the value of every term that was needed."""
    bits: int
    traced: TracedClaim | None = None
    """None if the claim branches in Python, and could not be followed on this instance."""
    met: bool | None = None
    """Whether the hypotheses hold; None if intervals cannot tell, or they have no value here."""
    truths: tuple[bool | None, ...] = ()
    """Whether each statement holds, where the hypotheses may; None if that is not known."""
    error: UndefinedTermError | None = None
    """Why the hypotheses or a statement have no value on this instance."""
    invalid: str | None = None
    """Why the values are no instance of the claim: one is missing, or outside its domain."""
    is_tie: bool = False
    """Whether the broken statement, or if there is none then any, compares sides that agree."""
    ratio: float | None = None
    """The largest lhs/rhs among the inequalities between numbers."""
    is_settled: bool = True
    """False if more digits might yet show a violation, other than at a tie that the statement allows."""

    @property
    def broken(self) -> Term | None:
        """A statement that certainly fails, although the hypotheses are certainly met."""
        if self.traced is None or not self.met or False not in self.truths:
            return None
        return self.traced.statements[self.truths.index(False)]

    @property
    def holds(self) -> bool:
        """Whether the hypotheses and all statements certainly hold."""
        return bool(self.met and self.truths and all(self.truths))

    @property
    def doubt(self) -> str | None:
        """Why the instance is neither a witness nor dismissed, as the end of a sentence and perhaps some advice."""
        if self.is_settled:
            return None
        cause = (
            str(self.error).rstrip(".") if self.error and not self.error.is_certain else "intervals cannot settle it"
        )
        return " ".join([f"{cause}.", *self.reader.runs.remarks, *map(advice, list(self.reader.rounded)[:3])])


def certify(claim: Claim | TracedClaim, values: Mapping[str, object], budget: WorkBudget | None = None) -> Evaluation:
    """Evaluate a claim exactly or in intervals, with more bits where the first are too few.

    A mistake in the claim raises ClaimError. An instance on which it has no value is recorded, not raised.

    >>> certify(Claim("Squares grow", statement=lambda c: c.p**2 >= c.p), {"p": "1/2"}).ratio
    2.0
    """
    instance, budget, claim = exact_instance(values), budget or WorkBudget(), traced_if_possible(claim)
    best = None
    for bits in PRECISIONS:
        before = budget.spent
        with working_precision(bits):
            found = _evaluated(claim, Evaluation(ExactReader(instance, budget=budget), bits))
        reason = found.error and found.error.reason
        if isinstance(reason, LimitError | NoExactAnswerError):
            return found if best is None or found.broken else best
        best = found
        is_open = not found.is_settled or (found.met and found.broken is None and None in found.truths and not reason)
        # More bits do not narrow what a rounded float or a mere bound leaves open.
        is_blunt = bits > PRECISIONS[0] and bool(found.reader.rounded or found.reader.runs.remarks)
        is_harmless = found.is_settled and (bits > PRECISIONS[0] or budget.spent - before > budget.limit / 10)
        if not is_open or is_blunt or is_harmless:
            break
    assert best is not None
    return best


def traced_if_possible(claim: Claim | TracedClaim) -> Claim | TracedClaim:
    """Return the claim as terms, unless it branches in Python and so has to be traced on each instance."""
    try:
        return claim if isinstance(claim, TracedClaim) else trace(claim)
    except BranchesError:
        return claim


def _evaluated(claim: Claim | TracedClaim, found: Evaluation) -> Evaluation:
    reader = found.reader

    def oracle(term: Term, variables: dict[str, Domain]) -> bool | int:
        reader.admit(variables)
        answer = reader.truth(term) if term.op in (*COMPARATORS, *CONNECTIVES) else reader.integer(term)
        if answer is None:
            raise UndefinedTermError(PrecisionError("it depends on a comparison that intervals cannot settle"))
        return answer

    try:
        reader.budget.spend(_SETTING_UP if isinstance(claim, TracedClaim) else _TRACING)
        traced = claim if isinstance(claim, TracedClaim) else trace(claim, oracle)
        reader.places, found = traced.places, replace(found, traced=traced)
        reader.admit(traced.variables)
        found = replace(found, met=reader.truth(Term("and", (*traced.guards, *traced.hypotheses))))
        return found if found.met is False or not traced.statements else _judged(found, traced.statements)
    except InstanceError as error:
        return replace(found, met=False, invalid=str(error))
    except LimitError as error:
        return replace(found, error=UndefinedTermError(error), is_settled=False)
    except UndefinedTermError as error:
        return replace(found, error=error, is_settled=error.is_certain)
    except UndefinedError as error:
        return replace(found, error=UndefinedTermError(InstanceError(str(error))))


def _judged(found: Evaluation, statements: tuple[Term, ...]) -> Evaluation:
    reader = found.reader
    truths: list[bool | None] = []
    errors, comparisons, is_open = [], {}, False
    for statement in statements:
        try:
            truths.append(reader.truth(statement))
        except UndefinedTermError as error:
            truths.append(None)
            errors.append(error)
            is_open |= not error.is_certain
            continue
        if statement.op in COMPARATORS:
            comparisons[statement] = reader.comparison(statement)
        is_allowed_tie = statement in comparisons and comparisons[statement].is_tie and statement.op not in STRICT
        is_open |= truths[-1] is None and not is_allowed_tie
    failing = [statement for statement, truth in zip(statements, truths, strict=True) if truth is False]
    return replace(
        found,
        truths=tuple(truths),
        error=min(errors, key=lambda error: error.is_certain, default=None),
        is_tie=any(comparisons[one].is_tie for one in failing[:1] or statements if one in comparisons),
        ratio=max((one.ratio for one in comparisons.values() if one.ratio is not None), default=None),
        is_settled=bool(found.met) if failing else not is_open,
    )

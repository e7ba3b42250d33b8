"""A claim evaluated on one instance."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import ctx

from symbolic.model import InputError
from verify.checker.evaluation.arithmetic import STRICT, ClaimArithmetic
from verify.checker.language.claim import Claim
from verify.checker.language.context import Context
from verify.checker.language.errors import ClaimError, EmptyRangeError, located
from verify.checker.evaluation.instance import Instance
from verify.checker.language.values import Relation, Truth, lift

from .concrete import ConcreteArithmetic
from .exact import ExactArithmetic

if TYPE_CHECKING:
    from verify.checker.language.claim import Conditions

PRECISIONS = (256, 4096)
"""The bits of interval arithmetic, tried in turn."""
_NO_VALUE = (ArithmeticError, IndexError, InputError, np.linalg.LinAlgError)


@dataclass(frozen=True)
class Evaluation:
    hypotheses: list[Relation]
    met: bool | None
    """Whether the hypotheses hold; None if exact arithmetic cannot tell, or they have no value here."""
    statements: list[Relation]
    error: Exception | None = None
    """Why the hypotheses or the statement have no value on this instance."""

    @property
    def broken(self) -> Relation | None:
        """A statement that fails although the hypotheses are met."""
        failing = (relation for relation in self.statements if relation.judgement.holds is False)
        return next(failing, None) if self.met else None

    @property
    def doubtful(self) -> bool:
        """Whether a statement may fail for all that this arithmetic can see, beyond a harmless tie."""
        return any(
            relation.judgement.holds is None and (relation.operator in STRICT or relation.judgement.blurred)
            for relation in self.statements
        )

    @property
    def ratio(self) -> float | None:
        """The largest of the smaller side over the larger one."""
        ratios = (relation.judgement.ratio for relation in self.statements)
        return max((ratio for ratio in ratios if ratio is not None), default=None)


def relations(conditions: Conditions, context: Context, arithmetic: ClaimArithmetic) -> list[Relation]:
    """Return the comparisons that a claim's function makes."""
    returned: Any = conditions(context)
    is_several = isinstance(returned, Iterable) and not hasattr(returned, "shape")
    found = []
    for part in returned if is_several else [returned]:
        if not isinstance(part, Relation | bool):
            raise ClaimError(f"{_place(conditions)}The function must return comparisons such as a <= b; got {part!r}.")
        if isinstance(part, bool):
            part = Truth("<=", lift(arithmetic, 0), lift(arithmetic, 1 if part else -1))
        found.append(part)
    return found


def _place(function: Any) -> str:
    code = getattr(function, "__code__", None)
    return f"{Path(code.co_filename).name}, line {code.co_firstlineno}: " if code else ""


def evaluate(
    claim: Claim,
    instance: Instance | Mapping[str, Any],
    arithmetic: ConcreteArithmetic,
    *,
    statement: bool | None = None,
) -> Evaluation:
    """Evaluate the hypotheses, and the statement if they are met; `statement` forces it on or off.

    A mistake in the claim raises ClaimError. An instance on which the claim has no value is recorded, not raised.
    """
    context = Context(claim, arithmetic.on(instance if isinstance(instance, Instance) else Instance.of(instance)))
    hypotheses: list[Relation] = []
    met = None
    try:
        with np.errstate(all="ignore"):
            hypotheses = relations(claim.hypotheses, context, arithmetic)
            met = _all_hold(hypotheses, is_exact=isinstance(arithmetic, ExactArithmetic))
            if not (met if statement is None else statement):
                return Evaluation(hypotheses, met, [])
            statements = relations(claim.statement, context, arithmetic)
            if not [relation.judgement for relation in statements]:
                raise EmptyRangeError("it makes no comparison")
            return Evaluation(hypotheses, met, statements)
    except EmptyRangeError:
        return Evaluation(hypotheses, False, [])
    except Exception as error:
        if isinstance(error, _NO_VALUE) and not isinstance(error, ClaimError):
            return Evaluation(hypotheses if met is not None else [], met, [], error)
        raise ClaimError(located(error, claim.files)) from error


def _all_hold(hypotheses: list[Relation], is_exact: bool) -> bool | None:
    outcomes = {relation.judgement.holds if is_exact else bool(relation) for relation in hypotheses}
    return False if False in outcomes else None if None in outcomes else True


def certify(claim: Claim, instance: Instance | Mapping[str, Any]) -> Evaluation:
    """Evaluate in exact and interval arithmetic, with more bits if the first are too few."""
    for bits in PRECISIONS:
        with ctx.workprec(bits):
            found = evaluate(claim, instance, ExactArithmetic())
        if found.met is False or found.broken is not None or (found.met and not found.error and not found.doubtful):
            break
    return found

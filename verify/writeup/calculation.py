"""The values that a reader needs to check a counterexample by hand."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from symbolic.model import working_precision
from verify.checker.evaluation.exact import UndefinedTermError
from verify.checker.evaluation.instance import Written
from verify.checker.evaluation.outcome import Evaluation, certify
from verify.checker.language.claim import Claim
from verify.checker.language.context import Context
from verify.checker.language.presentation import Notation
from verify.checker.language.terms import COMPARATORS, MOMENTS, Term, subterms
from verify.checker.language.tracing import trace
from verify.checker.language.values import Value
from verify.checker.search.witnesses import Witness
from verify.checker.search.witnesses.sides import compared_sides

MOST_ENTRIES, MOST_VALUES, LARGEST_VALUE = 40, 10, 9
"""Past these, a witness, a list of values or an array is too large to follow by hand."""


@dataclass(frozen=True)
class Calculation:
    """Formulas in LaTeX, each with its value on a witness."""

    hypotheses: Sequence[tuple[str, Written]]
    """The sides that the hypotheses compare."""
    statement: Sequence[tuple[str, Written]]
    """The moments and the named terms of the statement that fails, each after those that it needs."""


def calculation(claim: Claim, witness: Witness) -> Calculation | None:
    """Return the values on the way to a violation, unless the witness is too large to check by hand."""
    if sum(np.size(np.array(value)) for value in witness.values.values()) > MOST_ENTRIES:
        return None
    found = certify(claim, witness.values)
    if (traced := found.traced) is None or found.broken is None:
        return None
    show, hypotheses = Notation(traced), subterms(traced.hypotheses)
    sides = [side for term in hypotheses if term.op in COMPARATORS for side in term.args if side.args]
    parts = [term for term in subterms([found.broken]) if term.op in (*MOMENTS, "threshold") or term in traced.names]

    def listed(terms: list[Term]) -> list[tuple[str, Written]]:
        values = {show(term).latex: _value(found, term) for term in terms if not term.free}
        return [(latex, value) for latex, value in values.items() if value is not None][-MOST_VALUES:]

    return Calculation(listed(sides), listed([part for part in parts if part not in sides]))


def values_on(
    claim: Claim, witness: Witness, formulas: Mapping[str, Callable[[Context], Value]]
) -> dict[str, Written | None]:
    """Return the values of further formulas on a witness of the claim, in fractions where they are short."""
    terms: dict[str, Term] = {}

    def record(c: Context) -> bool:
        terms.update({name: formula(c).term for name, formula in formulas.items()})
        return True

    trace(replace(claim, statement=record))
    found = certify(claim, witness.values)
    return {name: _value(found, term) for name, term in terms.items()}


def _value(found: Evaluation, term: Term) -> Written | None:
    with working_precision(found.bits), suppress(UndefinedTermError):
        if found.reader.array(term).size <= LARGEST_VALUE:
            return compared_sides(found.reader, Term("==", (term, term))).lhs
    return None

"""An instance on which a statement fails, in a form that anyone can replay."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from fractions import Fraction

import numpy as np
from flint import arb

from symbolic.intervals.work import MAX_WORK, WorkBudget
from symbolic.model import working_precision
from verify.checker.evaluation.exact import UndefinedTermError
from verify.checker.evaluation.instance import Instance, Written, domain_of, exact_instance, listed, written
from verify.checker.evaluation.outcome import Evaluation, certify, traced_if_possible
from verify.checker.language.claim import Claim
from verify.checker.language.presentation import Notation
from verify.checker.language.printing import Shown
from verify.checker.language.terms import COMPARATORS, FALSE, Term
from verify.checker.language.tracing import TracedClaim

from .moves import DEFAULTS
from .sides import ComparedSides, compared_sides

_MOST_PARTS = 6
_SMALL_ARRAY = 144


@dataclass(frozen=True, repr=False)
class Witness:
    """The statement asserts `lhs relation rhs` on `values`, and that is false. Fractions are strings."""

    values: dict[str, Written]
    """Every variable of the claim."""
    lhs: Written
    relation: str
    """A comparison, or a connective such as "iff", whose sides are then comparisons of numbers as text."""
    rhs: Written
    between: str | None = None
    """A fraction that lies strictly between sides that are shown rounded, with "≈"."""
    formula: Shown | None = None
    """The statement that fails."""
    parts: tuple[ComparedSides, ...] = ()
    """The comparison that fails, or those that a failing connective joins."""
    omitted: tuple[str, ...] = ()
    """The variables that play no part, which are 0, 1 or 1/2, and the sizes that the others show."""
    is_tie: bool = False
    """Whether it only ties a strict inequality."""

    @property
    def essential(self) -> dict[str, Written]:
        """The values that the violation depends on."""
        return {name: value for name, value in self.values.items() if name not in self.omitted}

    def as_json(self) -> dict[str, object]:
        violation = {"lhs": self.lhs, "relation": self.relation, "rhs": self.rhs, "between": self.between}
        more = {"formula": self.formula and self.formula.text, "parts": list(map(asdict, self.parts))}
        return {**self.values, "violation": {**violation, **more, "omitted": list(self.omitted)}}

    def __repr__(self) -> str:
        start = f"At {listed(self.essential)} it asserts" if self.essential else "It asserts"
        if self.relation in COMPARATORS and self.parts:
            return f"{start} {self.parts[0]} ({self.formula})."
        facts = " and ".join(f"{part} {'holds' if part.holds else 'fails'}" for part in self.parts)
        return f"{start} {self.formula}, but {facts}." if facts else f"{start} what is false."


def replayed(claim: Claim | TracedClaim, instance: Mapping[str, object]) -> Witness | None:
    """Write the instance out, read it back, and return it as a witness if it still breaks the claim exactly."""
    claim = traced_if_possible(claim)
    values = exact_instance(instance)
    traced = claim if isinstance(claim, TracedClaim) else certify(claim, values).traced
    if traced is None:
        return None
    budget = WorkBudget()
    found = certify(claim, json.loads(json.dumps(written(values, traced.variables))), budget)
    if found.traced is None or (statement := found.broken) is None:
        return None
    variables, read = found.traced.variables, found.reader
    needed = {
        name: value
        for name, value in read.instance.items()
        if name in read.used or (name in variables and variables[name].kind != "masks")
    }
    guards = found.traced.guards[-_MOST_PARTS:]
    with working_precision(found.bits):
        # Python's own `not`, `and` and `or` leave only a False, and the branches that led to it.
        failing = _failing(found, Term("not", (Term("and", guards),)) if statement is FALSE and guards else statement)
        comparisons = list(dict.fromkeys(_comparisons(found, failing)))[:_MOST_PARTS]
        parts = {one: compared_sides(read, one) for one in comparisons}
    if failing in parts:
        lhs, relation, rhs, between = parts[failing].lhs, failing.op, parts[failing].rhs, parts[failing].between
    else:
        sides = [_with_numbers(side, parts) for side in failing.args] or ["false"]
        relation, rhs, between = failing.op, sides[-1], None
        lhs = f" {failing.op} ".join(sides[:-1])
    omitted = _playing_no_part(claim, found, needed, comparisons, is_cheap=budget.spent < MAX_WORK / 20)
    formula = Notation(found.traced)(failing)
    return Witness(
        written(needed, variables), lhs, relation, rhs, between, formula, tuple(parts.values()), omitted, found.is_tie
    )


def _truth(found: Evaluation, proposition: Term) -> bool | None:
    try:
        return found.reader.truth(proposition)
    except UndefinedTermError:
        return None


def _failing(found: Evaluation, proposition: Term) -> Term:
    """Return the smallest part of a false proposition that says why it is false."""
    match proposition.op, proposition.args:
        case "and", parts:
            return _failing(found, next(part for part in parts if _truth(found, part) is False))
        case "not", (inner,) if inner.op == "not":
            return _failing(found, inner.args[0])
        case "not", (inner,) if inner.op == "and" and len(inner.args) == 1:
            return _failing(found, Term("not", inner.args))
        case "not", (inner,) if inner.op in ("<", "<="):
            return Term("<=" if inner.op == "<" else "<", inner.args[::-1])
        case "not", (inner,) if inner.op in ("==", "!="):
            return Term("!=" if inner.op == "==" else "==", inner.args)
    return proposition


def _comparisons(found: Evaluation, proposition: Term) -> Iterator[Term]:
    waiting = [proposition]
    while waiting:
        if (part := waiting.pop()).op not in COMPARATORS:
            waiting += reversed(part.args)
        elif _truth(found, part) is not None:
            yield part


def _with_numbers(proposition: Term, parts: Mapping[Term, ComparedSides], depth: int = 0) -> str:
    if proposition.op in COMPARATORS or depth > _MOST_PARTS:
        return str(parts.get(proposition, "…"))
    inner = [_with_numbers(part, parts, depth + 1) for part in proposition.args]
    if proposition.op == "not":
        return f"not ({inner[0]})"
    return f"({f' {proposition.op} '.join(inner)})" if inner else str(proposition is not FALSE).lower()


def _playing_no_part(
    claim: Claim | TracedClaim, found: Evaluation, instance: Instance, comparisons: list[Term], is_cheap: bool
) -> tuple[str, ...]:
    """Return the variables at their default value that the sides do not change with, and the sizes that show."""
    assert found.traced is not None
    variables, omitted, changed = found.traced.variables, list[str](), dict[str, object]()

    def leaves_sides(name: str, is_mask: bool) -> bool:
        value = np.asarray(instance[name])
        offsets = np.array([Fraction(1, 3 + 2 * place) for place in range(value.size)]).reshape(value.shape)
        changed[name] = 1 - value if is_mask else np.asarray(value - offsets / 7)
        # Those that are left out already stay changed, as two zeros may hide each other in a product.
        other = certify(claim, {**instance, **{one: changed[one] for one in changed if one in (name, *omitted)}})
        if other.broken is not found.broken:
            return False
        with working_precision(found.bits):
            sides = [side for comparison in comparisons for side in comparison.args]
            if any(_truth(other, comparison) is None for comparison in comparisons):
                return False
            pairs = (zip(found.reader.array(side).flat, other.reader.array(side).flat, strict=True) for side in sides)
            return all(
                one == two or (isinstance(one, arb) and one.overlaps(arb(two))) for pair in pairs for one, two in pair
            )

    for name, value in instance.items():
        domain = domain_of(name, variables)
        is_default = domain is not None and domain.kind in DEFAULTS and np.all(value == DEFAULTS[domain.kind])
        is_tested = is_default and is_cheap and np.size(value) <= _SMALL_ARRAY and len(instance) < 40
        if (name not in found.reader.used and (is_default or isinstance(value, int))) or (
            is_tested and leaves_sides(name, domain is not None and domain.kind == "mask")
        ):
            omitted.append(name)
    shown = {axis for name in instance.keys() - set(omitted) if name in variables for axis in variables[name].axes}
    needed = {term.name for one in comparisons for side in one.args for term in side.shape if term.op == "variable"}
    sizes = {axis.name for axis in shown if axis.op == "variable"}
    return tuple(name for name in written(instance, variables) if name in sizes or name in set(omitted) - needed)

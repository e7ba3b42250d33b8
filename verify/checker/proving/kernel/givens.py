"""What a proof of a statement may start from: the variables' ranges, the hypotheses, and that both have a value."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from verify.checker.language.domains import Domain, K, linear_form, whole_variable
from verify.checker.language.terms import (
    COMPARATORS,
    CONNECTIVES,
    MOMENTS,
    ONE,
    ZERO,
    RunArguments,
    Term,
    conjuncts,
    replaced,
    subterms,
)
from verify.checker.language.tracing import TracedClaim

from . import syntax as s
from .letters import Letters
from .proofs import ProofError
from .runs import RunReader, at_step


@dataclass(frozen=True)
class Givens:
    """The propositions that hold wherever a statement is asserted, and the statement."""

    ranges: tuple[Term, ...]
    values: tuple[Term, ...]
    """What follows from the statement and the hypotheses having a value."""
    hypotheses: tuple[Term, ...]
    goal: Term

    @property
    def all(self) -> tuple[Term, ...]:
        return (*self.ranges, *self.values, *self.hypotheses)

    @classmethod
    def of(cls, claim: TracedClaim, statement: Term) -> Givens:
        """Return them for one statement, with each hypothesis such as n == d put in."""
        if claim.guards:
            raise ProofError("A claim that branches in Python has no single term.")
        ranges = [one for name, domain in claim.variables.items() for one in _range(name, domain)]
        hypotheses = conjuncts(map(s.opened, claim.hypotheses))
        for place in range(len(hypotheses)):
            sides = hypotheses[place].args if hypotheses[place].op == "==" else ()
            for variable, value in (sides, sides[::-1]) if sides else ():
                if variable.op == "variable" and variable.whole and value.whole and not s.mentions(value, variable):
                    ranges, hypotheses, [statement] = (
                        [replaced(one, {variable: value}) for one in part] for part in (ranges, hypotheses, [statement])
                    )
                    break
        goal, reader = s.opened(statement), RunReader(Letters(), claim.variables)
        # A connective may have a value where one of its parts has none.
        evaluated = _evaluated([one for one in (*hypotheses, goal) if one.op in COMPARATORS], claim.variables)
        values = dict.fromkeys(one for term in evaluated for one in _has_value(term, reader))
        return cls(tuple(ranges), tuple(values), tuple(hypotheses), goal)

    def context(self, claim: TracedClaim) -> RunReader:
        """Return the knowledge that a proof starts with."""
        context = RunReader(Letters(), claim.variables).assuming(Term("and", self.all))
        counters = [
            whole_variable(name) for name, one in claim.variables.items() if one.kind == "integer" and not one.is_size
        ]
        # A batch size is no step.
        settings = subterms(term for term in subterms([self.goal]) if term.op == "scheme")
        counters = [one for one in counters if one is K or one not in settings]
        context.time = K if K in counters or not counters else counters[0]
        return aligned(context, [self.goal])


def aligned(context: RunReader, statements: list[Term]) -> RunReader:
    """Put the letters of sequences and of powers at the earliest step that the statements need and that exists."""
    terms = subterms(statements)
    steps = [
        term.args[-2 if term.op in ("sum", "iterate") else -1]
        for term in terms
        if term.op in (*MOMENTS, "sum", "iterate", "random") and len(term.args) > 1
    ]
    origins = []
    for group in (steps, [term.args[1] for term in terms if term.op == "power"]):
        forms = [form for form in map(linear_form, group) if form.get(context.time or ONE, 0) > 0]
        least = int(min([0, *(form.get(ONE, 0) // form[context.time or ONE] for form in forms)]))
        while least and not context.is_evident(context.number(s.shifted(context.time or ONE, least))):
            least += 1
        origins.append(least)
    return context.with_origins(origins[0], origins[1])


def _range(name: str, domain: Domain) -> Iterator[Term]:
    variable = whole_variable(name) if domain.kind == "integer" else Term("variable", shape=domain.axes, data=name)
    if domain.kind == "integer":
        yield from (
            s.at_most(low, variable) for low in (ONE if domain.is_size else None, domain.low) if low is not None
        )
        yield from [] if domain.high is None else [s.at_most(variable, domain.high)]
    elif domain.kind in ("positive", "probability") and len(domain.axes) < 2:
        listing = Term("diag", (variable,), domain.axes * 2) if domain.axes else variable
        yield s.nonnegative(listing, strict=True)
        yield from [s.at_most(listing, s.like_identity(listing), strict=True)] if domain.kind == "probability" else []
    yield from (s.at_most(ONE, axis) for axis in domain.axes if axis.args)


def _evaluated(comparisons: list[Term], domains: Mapping[str, Domain]) -> list[Term]:
    """Return the closed terms that must have a value for the comparisons to have one, the innermost first."""
    seen: dict[Term, None] = {}
    stack = list(comparisons)
    while stack:
        if (term := stack.pop()) not in seen:
            seen[term] = None
            count = term.args[-2] if term.op in ("sum", "iterate") else None
            may_be_empty = count is not None and not (count.op == "variable" and domains[count.name].is_size)
            stack += [at_step(term, ZERO)] if term.op == "schedule" else term.args[:-1] if may_be_empty else term.args
    order = {term: place for place, term in enumerate(subterms(list(seen)))}
    return sorted((term for term in seen if not term.free and term.op not in CONNECTIVES), key=order.__getitem__)


def _has_value(term: Term, reader: RunReader) -> Iterator[Term]:
    args = term.args
    if term.op in ("identity", "entries", "range", "min_over", "max_over"):
        sizes = args[1:2] if term.op.endswith("over") else term.shape
        yield from (s.at_most(ONE, size) for size in sizes if size.args)
    match term.op:
        case "/" | "//" | "%" if args[1].value is None:
            yield Term("!=", (args[1], ZERO))
        case "power" if args[1].value is not None and args[1].value.denominator == 2:
            yield Term("has_value", (s.applied("sqrt", args[0]),))
        case "entries":
            for pick, size in zip(args[1:], args[0].shape, strict=True):
                if pick.op == "range":
                    yield from (s.nonnegative(pick.args[0]), s.at_most(pick.args[1], size))
                else:
                    yield from (s.at_most(s.shifted(pick, 1), size), s.nonnegative(s.add(pick, size)))
        case "run" | "threshold":
            X, scheme = args if term.op == "threshold" else (RunArguments.of(term).X, RunArguments.of(term).scheme)
            with suppress(ProofError):
                yield from reader.ranges(X, scheme) if scheme.op == "scheme" else []
            if term.op == "run" and (alpha := RunArguments.of(term).alpha).op not in ("schedule", "steps"):
                yield s.nonnegative(alpha, strict=True)
        case op if op in MOMENTS and len(args) > 1 and args[1].whole:
            yield s.nonnegative(args[1])
    if term.op == "power" and args[1].value is not None and args[1].value < 0:
        yield Term("has_value", (s.applied("inverse", args[0]),)) if term.shape else Term("!=", (args[0], ZERO))
    if term.op in _FROM_TARGET:
        yield Term("has_value", args[:1])
    # That a limit exists is part of what a claim asserts.
    if term.op in _PARTIAL and not any(part.op in ("limit", "scaled_limit") for part in subterms([term])):
        yield Term("has_value", (term,))


_FROM_TARGET = ("target", "target_covariance", "mean", "second_moment", "cross_moment", "expected_norm", "fixed_point")
"""The moments that show a run to have a target. A user's rule without one still has a covariance and an operator."""
_PARTIAL = (
    "threshold", "inverse", "sqrt", "log", "exp", "power", "%", "entries", "array", "kronecker", "eigenvalues",
    "min_eigenvalue", "max_eigenvalue", "spectral_radius",
    *(op for op in MOMENTS if op not in ("limit", "scaled_limit")),
)  # fmt: skip

"""The equations that a printed proof quotes from the update rule, spelt from their normal forms."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import product

from flint import fmpq

from symbolic.algebra.normal_form.scalars import Laurent
from verify.checker.language.domains import linear_form
from verify.checker.language.terms import MOMENTS, ONE, Term, subterms

from .kernel import syntax as s
from .kernel.letters import SCALAR
from .kernel.proofs import ProofError
from .kernel.runs import RunReader
from .sums import quadratic_forms
from .tactics.spelling import Speller

LONGEST_FORMULA = 14
"""An equation is written out if it has at most so many terms."""


def _is_ahead(term: Term) -> bool:
    """Return whether a term holds a moment that the update rule leads to."""
    return any(
        part.op == "transfer"
        or (
            part.op in (*MOMENTS, "random")
            and len(part.args) > 1
            and part.args[1].whole
            and linear_form(part.args[1]).get(ONE, 0) > 0
        )
        for part in subterms([term])
    )


def one_step(context: RunReader, spell: Speller, goal: Term) -> Iterator[Term]:
    """Yield what the update rule gives for each quantity of a goal that lies a step ahead."""
    seen = set()
    for term in subterms([goal]):
        is_quoted = (
            term.op in ("transfer", "mean")
            or (term.op == "trace" and not any(part.op in ("transfer", "sum") for part in subterms([term])))
            or (term.op in MOMENTS and bool(goal.args[0].shape))
        )
        if term.free or not (is_quoted or term.op == "norm") or not _is_ahead(term):
            continue
        with suppress(ProofError):
            value = context.read(term)
            if value.key in seen and value.shape == SCALAR:
                continue
            seen.add(value.key)
            if not is_quoted:
                yield from [] if value.form else [s.equal(term.args[0], s.zero(term.args[0]))]
            elif value.shape != SCALAR:
                yield from [s.equal(term, spell.form(value, term))] if len(value.form.terms) <= LONGEST_FORMULA else []
            elif len(forms := quadratic_forms(context, value.number)) <= LONGEST_FORMULA:
                yield s.equal(term, spell.collected(value.number, forms))


def vanishing(context: RunReader, goal: Term) -> Iterator[Term]:
    """Yield M = 0 for each norm in a goal of a moment M that is zero without any step."""
    for term in subterms([goal]):
        if term.op == "norm" and term.args[0].op in MOMENTS and not (term.free or _is_ahead(term)):
            with suppress(ProofError):
                yield from [] if context.read(term).form else [s.equal(term.args[0], s.zero(term.args[0]))]


def same_norms(context: RunReader, goal: Term, statements: list[Term]) -> Iterator[Term]:
    """Yield each equation by which a matrix under a norm in the goal is one that the statements spell otherwise."""
    ours, theirs = (
        [term.args[0] for term in subterms(side) if term.op == "norm" and not term.free]
        for side in ([goal], statements)
    )
    for one, other in product(ours, theirs):
        if one not in theirs and _is_ahead(one) and context.read(one).key == context.read(other).key:
            yield s.equal(one, other)


def balanced(context: RunReader, spell: Speller, equation: Term) -> Term | None:
    """Return an equation without the factor that its terms share and without a minus sign, unless it is long."""
    value = context.gap(equation).value
    if len(value.form.terms) > LONGEST_FORMULA:
        return None
    [(first, _), *_] = sorted(value.form, key=lambda term: (len(term[0]), term[0]))
    everything = Laurent((monomial, fmpq(1)) for _, weight in value.form for monomial, _ in weight)
    left = spell.form(value.scaled((everything.content * min(value.form.terms[first])[1]) ** -1), equation.args[0])
    subtracted: list[Term] = []
    while left.op == "-":
        left, last = left.args
        subtracted.insert(0, last)
    return s.equal(left, s.add(*subtracted) if subtracted else s.zero(left))


def fixed_point(context: RunReader, spell: Speller, equation: Term) -> Term | None:
    """Return the equation of a limit as A = S_lin(A) + a constant, if the state is beta alone."""
    limit, following = equation.args
    with suppress(ProofError):
        image = s.transfer(limit.args[0].args[0], limit)
        constant = context.normal(context.read(following) - context.read(image))
        if len(constant.form.terms) <= LONGEST_FORMULA:
            return s.equal(limit, s.add(image, spell.form(constant, limit)) if constant.form else image)
    return balanced(context, spell, equation)

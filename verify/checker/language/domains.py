"""Where the variables of a claim live, and what that shows of its whole numbers at first sight."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from .terms import ONE, ZERO, Term, number

Kind = Literal["real", "positive", "probability", "integer", "mask", "masks"]
"""A mask is a diagonal of zeros and ones, and "masks" is a sequence of them."""

START_FACTOR = "beta0_factor"
"""The variable L for which Cov(beta_0) = L L^T."""


@dataclass(frozen=True)
class Domain:
    """The values that a variable ranges over. A mask has one axis, that of its diagonal."""

    kind: Kind
    axes: tuple[Term, ...] = ()
    low: Term | None = None
    high: Term | None = None
    """The ends of an integer's range, both included. They may hold other integers; without `high` it has no end."""
    is_size: bool = False
    """Whether this integer is the length of an axis, and so at least 1 whatever `low` is."""


def whole_variable(name: str) -> Term:
    """Return the integer or size of this name."""
    return Term("variable", data=name, whole=True)


N, D, K = map(whole_variable, "ndk")


def linear_form(term: Term) -> dict[Term, Fraction]:
    """Return the weight of each part of a sum, with the constant under ONE."""
    if term.value is not None:
        return {ONE: term.value} if term.value else {}
    weights: list[Fraction | int]
    match term.op, term.args:
        case (("+" | "-" | "neg") as op, parts):
            weights = [-1] if op == "neg" else [1, 1 if op == "+" else -1]
        case "*", (left, right) if left.value is not None:
            parts, weights = (right,), [left.value]
        case "*", (left, right) if right.value is not None:
            parts, weights = (left,), [right.value]
        case _:
            return {term: Fraction(1)}
    total: dict[Term, Fraction] = {}
    for part, weight in zip(parts, weights, strict=True):
        for atom, inner in linear_form(part).items():
            total[atom] = total.get(atom, Fraction(0)) + weight * inner
    return {atom: weight for atom, weight in total.items() if weight}


def whole_sum(*parts: tuple[int, Term]) -> Term:
    """Return the sum of weight * whole term, in the one spelling that sizes are compared in.

    >>> whole_sum((1, ONE), (1, N), (-1, number(2)))
    -(n, 1)
    """
    total = ZERO
    for weight, part in parts:
        total = Term("+", (total, Term("*", (number(weight), part))))
    form = sorted(linear_form(total).items(), key=lambda pair: (pair[1] < 0, pair[0] is ONE, repr(pair[0])))
    spelt = None
    for atom, size in form:
        part = number(abs(size))
        part = part if atom is ONE else atom if abs(size) == 1 else Term("*", (part, atom), whole=True)
        if spelt is None:
            spelt = part if size > 0 else number(size) if atom is ONE else Term("neg", (part,), whole=True)
        else:
            spelt = Term("+" if size > 0 else "-", (spelt, part), whole=True)
    return spelt or ZERO


def whole_product(left: Term, right: Term) -> Term:
    """Return the product of two sizes, in one spelling."""
    return whole_sum((1, Term("*", tuple(sorted((left, right), key=repr)), whole=True)))


def least_value(term: Term, domains: Mapping[str, Domain]) -> float:
    """Return a lower bound on a whole term, from the ranges of its variables alone.

    >>> batch = whole_variable("b")
    >>> domains = {"n": Domain("integer", is_size=True), "b": Domain("integer", low=ONE, high=N)}
    >>> least_value(whole_sum((1, N), (-1, batch)), domains)
    0.0
    """
    form = linear_form(term)
    # A range holds only variables that were declared before it.
    for name in reversed(list(domains)):
        weight, domain = form.get(whole_variable(name), 0), domains[name]
        end = domain.low if weight > 0 else domain.high
        if weight > 0 and domain.is_size and (end is None or (end.value is not None and end.value < 1)):
            end = ONE
        if weight and end is not None:
            form.pop(whole_variable(name))
            for atom, inner in linear_form(end).items():
                form[atom] = form.get(atom, Fraction(0)) + weight * inner
    constant = float(form.pop(ONE, 0))
    rest_is_natural = all(weight > 0 and _is_natural(atom, domains) for atom, weight in form.items() if weight)
    return constant if rest_is_natural else -math.inf


def _is_natural(atom: Term, domains: Mapping[str, Domain]) -> bool:
    if atom.op in ("*", "//", "%", "power", "min", "max"):
        return all(least_value(part, domains) >= 0 for part in atom.args)
    return atom.op in ("bound", "abs")

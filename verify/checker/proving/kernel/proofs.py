"""Proofs as plain data. Anyone may build one; it means nothing until the kernel has replayed it."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

from verify.checker.language.terms import Term
from verify.checker.language.tracing import TracedClaim


class ProofError(ValueError):
    """What was given is no proof of this claim."""


@dataclass(frozen=True)
class Known:
    """A hypothesis, the range of a variable, or something that was shown earlier."""

    proposition: Term


@dataclass(frozen=True)
class Fact:
    """An instance of one of the kernel's facts. A premise that is given no proof must hold at first sight."""

    name: str
    arguments: tuple[Term, ...]
    premises: tuple[Argument, ...] = ()
    part: int | None = None
    """Which part of the conclusion, if that has several."""


@dataclass(frozen=True)
class Lemma:
    """The statement of another claim, at these values of its variables. The premises show all that it assumes."""

    claim: TracedClaim
    proof: Argument
    values: tuple[tuple[Term, Term], ...]
    premises: tuple[Argument, ...]
    title: str = ""


@dataclass(frozen=True)
class ForEveryStep:
    """A statement at the step `at`, shown for every value of `variable` from `first` on.

    With a `base` this is induction: `proof` leads from one value to the next. Nothing else is known of the variable.
    """

    variable: Term
    first: int
    statement: Term
    base: Argument | None
    proof: Argument
    at: Term


@dataclass(frozen=True)
class BelowThreshold:
    """bound <= threshold, since each step size below the bound is stable. With `strict`, the bound is too."""

    bound: Term
    threshold: Term
    strict: bool
    proof: Argument


Reason = Known | Fact | Lemma | ForEveryStep | BelowThreshold
"""What yields a proposition of its own accord."""


@dataclass(frozen=True)
class Certificate:
    """The goal's gap, times the positive `multiplier`, is a sum of products of what is known to be nonnegative."""

    summands: tuple[tuple[Fraction, tuple[Reason, ...]], ...] = ()
    multiplier: tuple[Reason, ...] = ()


@dataclass(frozen=True)
class Have:
    """Show `statement`, and use it in the `rest`. An equation with a `pattern` replaces that term from then on."""

    statement: Term
    proof: Argument
    rest: Argument
    pattern: Term | None = None


@dataclass(frozen=True)
class Cases:
    """Show the goal under each alternative that the reason yields."""

    alternatives: Reason
    branches: tuple[Argument, ...]


@dataclass(frozen=True)
class Each:
    """Show each part of an `and`."""

    parts: tuple[Argument, ...]


Argument = Reason | Certificate | Have | Cases | Each
"""What shows a given goal."""

"""What is known at one point of a proof: propositions, the signs that they show, and the equations in use."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Self

from symbolic.algebra.normal_form.forms import Summand
from symbolic.algebra.normal_form.networks import Network
from symbolic.algebra.normal_form.rewriting import Replacement
from symbolic.algebra.normal_form.scalars import Laurent, LaurentForm
from verify.checker.language.domains import Domain
from verify.checker.language.terms import Term, conjuncts

from .letters import SCALAR, Letters, ShapedForm
from .proofs import ProofError
from .syntax import mentions, opened

Sign = Literal[">=", ">", "==", "!="]
MAX_ROUNDS = 30
_NEVER_NEGATIVE = ("norm", "abs", "sqrt", "exp", "expected_norm", "spectral_radius")


class SignNeededError(ProofError):
    """A term has a value only where this number has this sign, and that has not been shown."""

    def __init__(self, number: Laurent, sign: Sign) -> None:
        super().__init__(f"A term is used where it may have no value: a number must first be shown to be {sign} 0.")
        self.number, self.sign = number, sign


@dataclass(frozen=True, eq=False)
class Gap:
    """A comparison as `value sign 0`. For a matrix, >= and > are the semidefinite and the definite order."""

    value: ShapedForm
    sign: Sign


class Knowledge(ABC):
    """The propositions in force, and the normal form under their equations. Adding one gives a new object."""

    def __init__(self, letters: Letters, domains: Mapping[str, Domain]) -> None:
        self.letters, self.domains = letters, domains
        self.entries: tuple[tuple[Term, Term | None], ...] = ()
        """Each proposition in order, with the term that it replaces if it is an equation in use."""
        self.known: frozenset[Term] = frozenset()
        self._replacements: tuple[Replacement, ...] = ()
        self._values: dict[int, Laurent] = {}
        self._forget()

    def _forget(self) -> None:
        self.cache: dict[Hashable, ShapedForm] = {}
        self._rewritten: dict[Network, list[Summand] | None] = {}
        self._unread = [proposition for proposition, _ in self.entries]
        self._bounds: list[tuple[Laurent, bool]] = []
        self._nonzero: set[int] = set()
        self._nonnegative: set[int] = set()

    @abstractmethod
    def read(self, term: Term) -> ShapedForm:
        """Return the normal form of a term, or raise ProofError unless it is known to have a value."""

    def assuming(self, proposition: Term) -> Self:
        """Return this knowledge with one more proposition."""
        parts, twin = conjuncts([opened(proposition)]), copy.copy(self)
        for name in ("cache", "_unread", "_bounds", "_nonzero", "_nonnegative"):
            setattr(twin, name, copy.copy(getattr(self, name)))
        twin.entries, twin.known = (*self.entries, *((part, None) for part in parts)), self.known.union(parts)
        twin._unread += parts
        return twin

    def replacing(self, equation: Term, pattern: Term) -> Self:
        """Return this knowledge with an equation, by which one of its terms is replaced wherever it occurs."""
        gap, leading = self.gap(equation), self.read(pattern)
        if gap.sign != "==" or len(leading.form.terms) != 1 or leading.shape != gap.value.shape:
            raise ProofError("Only one term of an equation can be replaced.")
        [(network, weight)] = leading.form
        twin = self.assuming(equation)
        twin.entries = (*self.entries, (equation, pattern))
        if leading.shape == SCALAR:
            twin._values = self._values | self._solved(gap.value.number, weight)
        else:
            slope = self.reciprocal(gap.value.form.terms.get(network, Laurent()))
            rest = LaurentForm((other, -part * slope) for other, part in gap.value.form if other != network)
            if (replacement := Replacement.of(network, rest, leading.shape)) is None:
                raise ProofError("This term of the equation cannot be replaced.")
            twin._replacements = (*self._replacements, replacement)
        twin._forget()
        return twin

    def _solved(self, gap: Laurent, pattern: Laurent) -> dict[int, Laurent]:
        unknown = min(pattern.unknowns, default=-1)
        numerator, _ = self.letters.cleared(gap)
        rest = Laurent(term for term in numerator if unknown not in dict(term[0]))
        slope = (numerator - rest) * Laurent.unknown(unknown, -1)
        if pattern != Laurent.unknown(unknown) or unknown in slope.unknowns:
            raise ProofError("An equation between numbers replaces an unknown in which it is linear.")
        return {unknown: -rest * self.reciprocal(slope)}

    def without(self, variable: Term) -> Self:
        """Return what is known that does not speak of a variable."""
        kept = [entry for entry in self.entries if not any(part and mentions(part, variable) for part in entry)]
        if len(kept) == len(self.entries):
            return self
        twin = copy.copy(self)
        if any(pattern is not None and (proposition, pattern) not in kept for proposition, pattern in self.entries):
            twin.entries, twin.known, twin._replacements, twin._values = (), frozenset(), (), {}
            twin._forget()
            for proposition, pattern in kept:
                with suppress(ProofError):
                    twin = twin.assuming(proposition) if pattern is None else twin.replacing(proposition, pattern)
        else:
            twin.entries, twin.known = tuple(kept), frozenset(proposition for proposition, _ in kept)
            twin._forget()
        return twin

    def gap(self, comparison: Term) -> Gap:
        """Return a comparison as the sign of its right side less its left."""
        signs: dict[str, Sign] = {"<": ">", "<=": ">=", "<<": ">=", "==": "==", "!=": "!="}
        if comparison.op not in signs:
            raise ProofError("A comparison is needed here.")
        if comparison not in self.cache:
            value = self.read(comparison.args[1]) - self.read(comparison.args[0])
            if comparison.op not in ("==", "!=") and value.shape != SCALAR:
                value = (value + value.T).scaled(Laurent.of(2) ** -1)
            self.cache[comparison] = self.normal(value)
        return Gap(self.cache[comparison], signs[comparison.op])

    def normal(self, value: ShapedForm) -> ShapedForm:
        """Return a form with the equations applied, and its coefficients in lowest terms."""
        form = self.letters.absorbed(value.form)
        for _ in range(MAX_ROUNDS):
            steps = [(self._replaced(network), network, weight) for network, weight in form]
            if all(terms is None for terms, _, _ in steps):
                break
            spread = ((terms if terms is not None else [(old, 1)], weight) for terms, old, weight in steps)
            form = self.letters.absorbed(LaurentForm((new, w * part) for terms, w in spread for new, part in terms))
        weights = [(network, self.simplified(weight)) for network, weight in form]
        is_same = all(weight is form.terms[network] for network, weight in weights)
        return ShapedForm(form if is_same else LaurentForm(weights), value.shape)

    def _replaced(self, network: Network) -> list[Summand] | None:
        if network not in self._rewritten:
            options = (terms for replacement in self._replacements for terms in replacement.applied(network))
            self._rewritten[network] = next((one for one in options if network not in LaurentForm(one).terms), None)
        return self._rewritten[network]

    def simplified(self, number: Laurent) -> Laurent:
        """Return a number with the equations applied, in lowest terms."""
        for _ in range(MAX_ROUNDS):
            values = {unknown: value for unknown in number.unknowns if (value := self._value(unknown)) is not None}
            if not values:
                break
            for unknown, value in values.items():
                # An unknown with a negative power is first taken out, and then divided by.
                least = min(0, dict(next(iter(number.content.terms))).get(unknown, 0)) if number else 0
                number = (number * Laurent.unknown(unknown, -least)).substituted({unknown: value})
                number = number * self.reciprocal(value) ** -least if least else number
        return self.letters.lowest(number)

    def _value(self, unknown: int) -> Laurent | None:
        meaning = self.letters.unknowns[unknown]
        if unknown in self._values or isinstance(meaning, Term):
            return self._values.get(unknown)
        if isinstance(meaning, Laurent):
            return None if all(self._value(inner) is None for inner in meaning.unknowns) else self.simplified(meaning)
        terms = self._replaced(meaning)
        return None if terms is None else ShapedForm(self.letters.absorbed(LaurentForm(terms))).number

    def is_zero(self, value: ShapedForm) -> bool:
        """Return whether a form is zero under the equations."""
        return not self.normal(value).form

    def reciprocal(self, number: Laurent) -> Laurent:
        """Return one over a number, each factor of which must be known not to be zero."""
        if not self.letters.lowest(number):
            raise ProofError("A term divides by zero.")
        fraction, exponents = self.letters.factored(number)
        for unknown in (unknown for unknown, exponent in exponents.items() if exponent > 0):
            factor = self.letters.sums.get(unknown, Laurent.unknown(unknown))
            if not any(unknown in self._nonzero or self._shows(factor, True, True) for _ in self._reading()):
                raise SignNeededError(factor, "!=")
            self._nonzero.add(unknown)
        return self.letters.product(fraction**-1, {unknown: -exponent for unknown, exponent in exponents.items()})

    def is_evident(self, number: Laurent, strict: bool = False) -> bool:
        """Return whether a number is nonnegative, or positive, term by term or beyond one known bound."""
        return any(self._shows(number, strict, False) for _ in self._reading())

    def demand(self, number: Laurent, strict: bool = False) -> None:
        """Refuse to go on unless a number is evidently nonnegative, or positive."""
        if not self.is_evident(number, strict):
            raise SignNeededError(number, ">" if strict else ">=")

    def _shows(self, number: Laurent, strict: bool, or_negative: bool) -> bool:
        for signed in (number, -number) if or_negative else (number,):
            for bound, is_strict in [(Laurent(), False), *self._bounds]:
                if not bound or not bound.terms.keys().isdisjoint(signed.terms):
                    rest = signed - bound
                    is_plain = all(c > 0 and all(e % 2 == 0 or self._is_plus(u) for u, e in m) for m, c in rest)
                    if is_plain and (is_strict or not strict or any(self._is_positive(m) for m, _ in rest)):
                        return True
        return False

    def _is_plus(self, unknown: int) -> bool:
        meaning = self.letters.unknowns[unknown]
        if isinstance(meaning, Laurent):
            return self._shows(meaning, False, False)
        return unknown in self._nonnegative or (isinstance(meaning, Term) and meaning.op in _NEVER_NEGATIVE)

    def _is_positive(self, monomial: tuple[tuple[int, int], ...]) -> bool:
        return all(exponent < 0 or unknown in self._nonzero for unknown, exponent in monomial)

    def _reading(self) -> Iterator[None]:
        """Pause before and after reading the propositions that have not been read for their signs."""
        yield
        if self._unread:
            while self._unread:
                with suppress(ProofError):
                    self._note(self._unread.pop(0))
            yield

    def _note(self, proposition: Term) -> None:
        if proposition.op not in ("<", "<=", "!=") or proposition.args[0].shape:
            return
        gap = self.gap(proposition)
        number = gap.value.number
        if number and gap.sign != ">=":
            self._nonzero.update(self.letters.factored(number)[1])
        if number and gap.sign != "!=":
            self._bounds.append((number, gap.sign == ">"))
            (unknown, *others), least = sorted(number.unknowns) or [-1], -number.terms.get((), 0)
            if not others and least >= 0 and (number + Laurent.of(least)) == Laurent.unknown(unknown):
                self._nonnegative.add(unknown)
                self._nonzero.update([unknown] if least else [])

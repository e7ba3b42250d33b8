"""From normal forms back to terms, which is how tactics say what they have found."""

from __future__ import annotations

from collections import Counter
from fractions import Fraction

import sympy as sp
from flint import fmpq

from symbolic.algebra.normal_form.networks import Atom, Network, labels_of, renamed
from symbolic.algebra.normal_form.scalars import Laurent, PowerProduct
from symbolic.algebra.printing.writing import write_network
from verify.checker.language.terms import ZERO, RunArguments, Term, number
from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.letters import SCALAR, Letters, ShapedForm, Sizes
from verify.checker.proving.kernel.translation import translated

_ORDER = ("alpha", "gamma ", "p")


def fraction(value: fmpq) -> Fraction:
    """Return one of FLINT's fractions as Python's."""
    return Fraction(int(value.p), int(value.q))


def signed_sum(terms: list[tuple[bool, Term]]) -> Term:
    """Return the sum of terms, of which those marked are subtracted, starting from one that is added."""
    (is_negative, total), *rest = sorted(terms, key=lambda term: term[0])
    total = s.negative(total) if is_negative else total
    for is_negative, term in rest:
        total = (s.subtract if is_negative else s.add)(total, term)
    return total


def raised(term: Term, exponent: int) -> Term:
    """Return a power of an unknown. That of a root is a product, since the square of a root reads as its argument."""
    return (
        s.times(*[term] * exponent) if exponent == 1 or term.op in ("norm", "sqrt", "abs") else s.power(term, exponent)
    )


def moment_of(left: Term, right: Term) -> Term:
    """Return E[u v^T] in the words of a claim, where it has any."""
    if left.data == 0 and len(left.args) == 2 and left.args[1] is not s.INFINITY:
        if right is left:
            return Term("second_moment", left.args, left.shape[:1] * 2)
        if right is s.CONSTANT:
            return Term("mean", left.args, left.shape[:1])
    if left.data == "target" and right is s.CONSTANT:
        return Term("target", left.args, RunArguments.of(left.args[0]).beta0.shape)
    return s.gram(left, right)


class Speller:
    """Spells the unknowns, networks and forms of one claim."""

    def __init__(self, letters: Letters) -> None:
        self.letters = letters
        self._networks: dict[tuple[Network, Sizes, bool], Term] = {}
        self._helpers: dict[Term, Atom] = {}

    def unknown(self, unknown: int) -> Term:
        """Return the term of a scalar unknown."""
        meaning = self.letters.unknowns[unknown]
        if isinstance(meaning, Laurent):
            return self.expanded(meaning)
        if not isinstance(meaning, Term):
            return self.network(meaning, SCALAR)
        if isinstance(meaning.data, Laurent):
            return s.applied(meaning.op, self.expanded(meaning.data))
        return s.scalar("trace", s.matrix(meaning)) if meaning.shape else meaning

    def _rank(self, unknown: int) -> tuple[int, int]:
        meaning = self.letters.unknowns[unknown]
        if isinstance(meaning, Term) and meaning.op == "variable":
            return (_ORDER.index(meaning.name) if meaning.name in _ORDER else len(_ORDER)), unknown
        return 4 + [Laurent, Term, tuple].index(type(meaning)), unknown

    def _quotient(self, size: fmpq, factors: list[tuple[Term, int]]) -> Term:
        above, below = (
            [raised(term, abs(exponent)) for term, exponent in factors if exponent * side > 0] for side in (1, -1)
        )
        if below:
            return s.divided(s.times(int(size.p), *above), s.times(int(size.q), *below))
        return s.times(fraction(size), *above)

    def monomial(self, monomial: PowerProduct, size: fmpq | None = None) -> Term:
        """Return a product of powers of unknowns, times a positive fraction."""
        factors = [
            (self.unknown(unknown), exponent)
            for unknown, exponent in sorted(monomial, key=lambda pair: self._rank(pair[0]))
        ]
        return self._quotient(size or fmpq(1), factors)

    def expanded(self, value: Laurent) -> Term:
        """Return a polynomial term by term."""
        terms = sorted(value, key=lambda term: (sum(exponent for _, exponent in term[0]), term[0]))
        return (
            signed_sum([(weight < 0, self.monomial(monomial, abs(weight))) for monomial, weight in terms])
            if value
            else ZERO
        )

    def signed(self, value: Laurent) -> tuple[bool, Term]:
        """Return whether a number that is not zero is written with a minus, and the product of its factors."""
        constant, exponents = self.letters.factored(value)
        size, factors = constant.constant or fmpq(1), []
        for unknown in sorted(exponents, key=self._rank):
            if (total := self.letters.sums.get(unknown)) is not None and self._is_backwards(total):
                size *= (-1) ** (exponents[unknown] % 2)
                factors.append((self.expanded(-total), exponents[unknown]))
            else:
                factors.append((self.unknown(unknown), exponents[unknown]))
        return size < 0, self._quotient(abs(size), factors)

    def _is_backwards(self, total: Laurent) -> bool:
        """Return whether a sum reads better negated: 1 − p, but n − 1."""
        meanings = [self.letters.unknowns[unknown] for unknown in total.unknowns]
        if all(isinstance(meaning, Term) and meaning.whole for meaning in meanings):
            return bool(max(total)[1] < 0)
        return bool(min(total, key=lambda term: (sum(exponent for _, exponent in term[0]), term[0]))[1] < 0)

    def number(self, value: Laurent) -> Term:
        """Return a number as the product of its factors."""
        if (constant := value.constant) is not None:
            return number(fraction(constant))
        return signed_sum([self.signed(value)])

    def collected(self, value: Laurent, unknowns: set[int]) -> Term:
        """Return a number as a polynomial in some unknowns, whose coefficients are factored."""
        groups: dict[PowerProduct, Laurent] = {}
        for monomial, weight in value:
            key = tuple(pair for pair in monomial if pair[0] in unknowns)
            groups[key] = groups.get(key, Laurent()) + Laurent(
                [(tuple(pair for pair in monomial if pair not in key), weight)]
            )
        parts = [(self.signed(weight), key) for key, weight in sorted(groups.items()) if self.letters.lowest(weight)]
        return (
            signed_sum([(minus, s.times(weight, self.monomial(key))) for (minus, weight), key in parts])
            if parts
            else ZERO
        )

    def form(self, value: ShapedForm, like: Term) -> Term:
        """Return a form with the shape of `like`."""
        if not value.form:
            return s.zero(like)
        if value.shape == SCALAR and not value.form.terms.keys() - {()}:
            return self.number(value.number)
        terms = [
            (self.signed(weight), self.network(network, value.shape))
            for network, weight in sorted(value.form, key=lambda term: (len(term[0]), term[0]))
        ]
        return signed_sum([(minus, s.times(weight, word)) for (minus, weight), word in terms])

    def network(self, network: Network, shape: Sizes, as_moments: bool = True) -> Term:
        """Return a network as a product. With `as_moments`, each pair of random vectors is their moment."""
        key = (network, shape, as_moments)
        if key not in self._networks:
            network = self._without_indices(self._paired(network) if as_moments else network)
            terms = self.letters.terms | {atom: term for term, atom in self._helpers.items()}
            meanings = {atom.matrix: terms[atom] for atom, _ in network if atom in terms}
            for symbol in sp.Tuple(*shape, *(size for matrix in meanings for size in matrix.shape)).free_symbols:
                meanings[symbol] = self.unknown(int(symbol.name[1:]))
            scalars, word = write_network(network, shape)
            parts = [translated(part, meanings) for part in [*scalars, word]]
            if shape == SCALAR:
                parts = [s.scalar("trace", part) if part.shape else part for part in parts if part.op != "identity"]
            self._networks[key] = s.times(*parts)
        return self._networks[key]

    def _helper(self, term: Term, shape: Sizes, symmetric: bool = False) -> Atom:
        if term not in self._helpers:
            self._helpers[term] = Atom(sp.MatrixSymbol(f"h{len(self._helpers):03}", *shape), symmetric=symmetric)
        return self._helpers[term]

    def _paired(self, network: Network) -> Network:
        random = [
            factor
            for factor in network
            if factor[0] in self.letters.terms and self.letters.terms[factor[0]].op == "random"
        ]
        rest = [factor for factor in network if factor not in random]
        for label in dict.fromkeys(labels[-1] for _, labels in random):
            pair = sorted(
                (factor for factor in random if factor[1][-1] == label),
                key=lambda factor: -len(self.letters.terms[factor[0]].args),
            )
            if len(pair) != 2 or label[0] != "#":
                rest += pair
                continue
            (left, ends), (right, others) = pair
            term = moment_of(self.letters.terms[left], self.letters.terms[right])
            labels = (*ends[:-1], *others[:-1])
            rest.append((self._helper(term, (left.matrix.rows, right.matrix.rows), left == right), labels))
        return tuple(rest)

    def _without_indices(self, network: Network) -> Network:
        """Return the network with unit vectors in place of its given indices."""
        for place, (label, count) in enumerate(Counter(one for one in labels_of(network) if one[0] == "=").items()):
            index, length = self.letters.indices[label]
            size = self.letters.memory["size", length]
            vector = (self._helper(s.unit_vector(index, length), (size, sp.S.One)), (f"#given {place}",))
            network = (*renamed(network, {label: f"#given {place}"}), *[vector] * min(count, 2))
        return network

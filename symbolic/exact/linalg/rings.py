"""Polynomials with whole coefficients, in whatever a problem holds besides fractions."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from typing import Any

import sympy as sp
from flint import fmpz, fmpz_mpoly_ctx

from symbolic.exact.limits import FEWER_SYMBOLS, MAX_SYMBOLS, MAX_TERMS, check_count

from .conversion import expanded, times
from .zero_test import is_variable, is_zero, sign

Element = Any
"""An fmpz in the ring without generators, and an fmpz_mpoly in any other."""
Generator = Any
"""A symbol, another expression such as sqrt(2), or an int that numbers one of the engine's own unknowns."""


class Ring:
    """The polynomials in some generators. Arithmetic treats them as unrelated; `vanishes` knows what they stand for."""

    def __init__(self, generators: tuple[Generator, ...]) -> None:
        self.generators = generators
        self.places = {generator: place for place, generator in enumerate(generators)}
        self.context: Any = fmpz_mpoly_ctx.get(("x", len(generators)), "lex")
        self.constant: Callable[[Element], Element] = self.context.constant if generators else fmpz
        self.zero: Element = self.constant(0)
        self.one: Element = self.constant(1)
        self.is_free = all(isinstance(generator, int) or is_variable(generator) for generator in generators)

    def joined(self, other: Ring) -> Ring:
        """Return a ring that holds both."""
        if other is self or other.places.keys() <= self.places.keys():
            return self
        if self.places.keys() <= other.places.keys():
            return other
        return ring_of(tuple(self.places | other.places))

    def adopt(self, elements: Iterable[Element], source: Ring) -> list[Element]:
        """Return elements of `source`, which use only generators that this ring has, as elements of this ring."""
        if not source.generators:
            return [self.constant(element) if element else self.zero for element in elements]
        if not self.generators:
            return [element.leading_coefficient() for element in elements]
        if self.context is source.context:
            # project_to_context ignores its mapping within one context.
            images = [self.context.gen(self.places[generator]) for generator in source.generators]
            return [element.compose(*images) for element in elements]
        moves = {old: self.places[generator] for generator, old in source.places.items() if generator in self.places}
        return [element.project_to_context(self.context, moves) if element else self.zero for element in elements]

    def work(self, terms: int, other_terms: int, bits: int) -> int:
        """Return about how many operations a product of two elements takes."""
        return terms * other_terms * (1 + bits // 64 + len(self.generators) // 8)

    def fraction(self, expression: sp.Expr) -> tuple[Element, Element]:
        """Return a numerator and a denominator of an expression in this ring's generators."""
        if expression.is_Rational:
            return self.constant(expression.p), self.constant(expression.q)
        if parts := expression.args if expression.is_Add else _factors(expression):
            top, bottom = self.fraction(parts[0])
            for above, below in map(self.fraction, parts[1:]):
                top, bottom = (top * below + above * bottom if expression.is_Add else top * above), bottom * below
                common = top.gcd(bottom)
                top, bottom = top / common, bottom / common
            return top, bottom
        base, power = _whole_power(expression)
        top, bottom = (self.context.gen(self.places[base]), self.one) if base in self.places else self.fraction(base)
        if abs(power) > 2:
            terms = math.comb(max(len(top), len(bottom), 2) - 1 + abs(power), abs(power))
            check_count(terms, MAX_TERMS, "terms for a power in the input", FEWER_SYMBOLS)
        return (top**power, bottom**power) if power > 0 else (bottom**-power, top**-power)

    def expression(self, element: Element) -> sp.Expr:
        """Return an element as a SymPy expression."""
        if not self.generators:
            return sp.Integer(int(element))
        if self.is_free:
            return expanded(element, self.generators)
        return sp.Add(
            *[
                sp.Mul(int(factor), *[base ** int(power) for base, power in zip(self.generators, powers, strict=True)])
                for powers, factor in element.terms()
            ]
        )

    def quotients(self, tops: Iterable[Element], bottom: Element) -> list[sp.Expr]:
        """Return each of `tops` over `bottom` as a SymPy expression in lowest terms."""
        unit = -1 if (bottom.leading_coefficient() if self.generators else bottom) < 0 else 1
        reciprocals: list[tuple[Element, sp.Expr]] = []
        quotients = []
        for top in tops:
            common = top.gcd(bottom) * unit
            if not self.generators:
                quotients.append(sp.Rational.from_coprime_ints(int(top / common), int(bottom / common)))
            elif self.vanishes(top):
                quotients.append(sp.S.Zero)
            else:
                # Most entries share a denominator, and writing it out costs as much as a numerator.
                reciprocal = next((known for cancelled, known in reciprocals if cancelled == common), None)
                if reciprocal is None:
                    reciprocals.append((common, reciprocal := self._reciprocal(bottom / common)))
                quotient = times(self.expression(top / common), reciprocal)
                quotients.append(sp.expand(quotient) if reciprocal.is_number and not self.is_free else quotient)
        return quotients

    def _reciprocal(self, element: Element) -> sp.Expr:
        value = self.expression(element)
        if self.is_free and value.is_Add:
            return sp.Pow(value, -1, evaluate=False)
        return sp.radsimp(1 / value, max_terms=8) if not self.is_free and value.is_number else 1 / value

    @cached_property
    def relations(self) -> dict[int, Element]:
        """The minimal polynomial of each generator that is an algebraic number, by the generator's place."""
        return {
            place: sum(int(factor) * self.context.gen(place) ** power for (power,), factor in polynomial.terms())
            for generator, place in self.places.items()
            if not isinstance(generator, int) and generator.is_number and generator.is_algebraic
            for polynomial in [sp.minimal_polynomial(generator, polys=True)]
        }

    def simplified(self, element: Element) -> Element:
        """Return an element of equal value, with sqrt(2)^2 written as 2 and the like."""
        for relation in self.relations.values():
            element %= relation
        return element

    def vanishes(self, element: Element) -> bool:
        """Return whether an element is zero, for all values of its symbols."""
        if self.is_free or not element:
            return not element
        element = self.simplified(element)
        return not element if self._simplifies_fully else is_zero(sp.expand(self.expression(element)))

    @cached_property
    def _simplifies_fully(self) -> bool:
        """Square roots of different primes have no relations between them."""
        return all(is_variable(generator) or len(_primes_under_root(generator)) == 1 for generator in self.generators)

    def is_positive(self, element: Element) -> bool:
        """Return whether an element without symbols is positive."""
        if not self.generators:
            return bool(element > 0)
        return not self.vanishes(element) and sign(self.expression(element)) > 0


@lru_cache(maxsize=256)
def ring_of(generators: tuple[Generator, ...]) -> Ring:
    """Return the ring in these generators."""
    return Ring(generators)


INTEGERS = ring_of(())


def ring_for(expressions: Iterable[sp.Expr]) -> Ring:
    """Return a ring in which each expression is a quotient of two elements."""
    found = {generator for expression in expressions for generator in _generators(expression)}
    check_count(len(found), MAX_SYMBOLS, "symbols and irrational numbers")
    return ring_of(tuple(sp.ordered(found))) if found else INTEGERS


def _generators(expression: sp.Expr) -> set[sp.Expr]:
    if expression.is_Rational:
        return set()
    if parts := expression.args if expression.is_Add else _factors(expression):
        return set().union(*map(_generators, parts))
    base, power = _whole_power(expression)
    return {base} if power == 1 else _generators(base)


def _whole_power(expression: sp.Expr) -> tuple[sp.Expr, int]:
    if expression.is_Pow and expression.exp.is_Rational:
        return expression.base ** sp.Rational(1, expression.exp.q), expression.exp.p
    return expression, 1


def _factors(expression: sp.Expr) -> tuple[sp.Expr, ...]:
    """Return the factors of a product. A square root such as sqrt(6) is one: sqrt(2) sqrt(3)."""
    if expression.is_Mul:
        return tuple(expression.args)
    primes = _primes_under_root(expression)
    return tuple(map(sp.sqrt, primes)) if len(primes) > 1 else ()


def _primes_under_root(expression: sp.Expr) -> list[int]:
    if expression.is_Pow and expression.exp is sp.S.Half and expression.base.is_Integer and expression.base < 2**64:
        return list(sp.factorint(int(expression.base), multiple=True))
    return []

"""Masks with a probability for each entry, against the sum over all their draws."""

import itertools

import pytest
import sympy as sp

from symbolic import Bernoulli, expectation

W, V = sp.MatrixSymbol("W", 3, 3), sp.MatrixSymbol("V", 3, 3)
A = sp.ImmutableMatrix([[1, -2, 3], [5, 0, 7], [2, 4, sp.Symbol("a")]])


def draws(probabilities):
    for kept in itertools.product((0, 1), repeat=3):
        yield (
            sp.ImmutableMatrix.diag(*kept),
            sp.prod(p if on else 1 - p for p, on in zip(probabilities, kept, strict=True)),
        )


@pytest.mark.parametrize(
    "formula",
    [lambda W, V: W * A, lambda W, V: W * A * W * A.T * W * A * W, lambda W, V: W * A * V * A * W * V + V * A * V],
)
@pytest.mark.parametrize("second", [[sp.Rational(1, 5), 1, sp.Rational(3, 7)], [sp.Symbol("q"), sp.S.Half, 1]])
def test_an_explicit_product_equals_enumeration(formula, second):
    first = [sp.Rational(1, 3), sp.Rational(3, 4), sp.Rational(2, 5)]
    terms = (u * v * formula(w, z) for (w, u), (z, v) in itertools.product(draws(first), draws(second)))
    mean = expectation(formula(W, V), {W: Bernoulli(3, first), V: Bernoulli(3, second)})
    assert mean == sum(terms, sp.zeros(3)).expand()

"""Seeded random expressions, each built twice: in SymPy, and as a function of NumPy arrays of fractions."""

import itertools
import math
import random
from fractions import Fraction

import numpy as np
import sympy as sp

from symbolic.model import Bernoulli, Diag, Mask
from tests.enumeration import outcomes

n, d, p, q = sp.symbols("n d p q", positive=True)
NUMBERS = {n: sp.Integer(3), d: sp.Integer(2), p: sp.Rational(1, 3), q: sp.Rational(2, 5)}
MASKS = [Mask(n, p), Mask(d, q, "W"), Mask(n, q, "V")]
SIZES = (n, n, d, 1)


class Builder:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.values = {}

    def symbol(self, rows, columns):
        symbol = sp.MatrixSymbol(f"{self.rng.choice('AB')}_{rows}{columns}", rows, columns)
        shape = [int(NUMBERS.get(size, size)) for size in (rows, columns)]
        entries = [self.rng.choice((-3, -2, -1, 1, 2, 3)) for _ in range(math.prod(shape))]
        self.values.setdefault(symbol, np.array(entries, dtype=object).reshape(shape))
        return symbol, lambda masks: self.values[symbol]

    def masked(self, rows, columns):
        matrix, value = self.symbol(rows, columns)
        if rows == 1:
            return matrix, value
        mask = MASKS[1] if rows == d else self.rng.choice([MASKS[0]] * 4 + [MASKS[2]])
        return mask * matrix, lambda masks: masks[mask] @ value(masks)

    def matrix(self, rows, columns, leaves):
        if leaves == 1:
            return self.rng.choice([self.masked] * 5 + [self.symbol])(rows, columns)
        kind = self.rng.choice(["product"] * 6 + ["sum", "hadamard", "transpose", "trace", "diag"])
        split, inner = self.rng.randint(1, leaves - 1), self.rng.choice(SIZES)
        if kind == "transpose":
            a, f = self.matrix(columns, rows, leaves)
            return sp.Transpose(a), lambda masks: f(masks).T
        shapes = {"product": ((rows, inner), (inner, columns)), "trace": ((inner, inner), (rows, columns))}
        shapes["diag"] = ((rows, rows), (rows, columns))
        first, second = shapes.get(kind, ((rows, columns), (rows, columns)))
        (a, f), (b, g) = self.matrix(*first, split), self.matrix(*second, leaves - split)
        match kind:
            case "product":
                return sp.MatMul(a, b), lambda masks: f(masks) @ g(masks)
            case "sum":
                return sp.MatAdd(a, sp.MatMul(-2, b)), lambda masks: f(masks) - 2 * g(masks)
            case "hadamard":
                return sp.HadamardProduct(a, b), lambda masks: f(masks) * g(masks)
            case "trace":
                return sp.MatMul(sp.Trace(a), b), lambda masks: f(masks).trace() * g(masks)
        return sp.MatMul(Diag(a), b), lambda masks: np.diag(f(masks).diagonal()) @ g(masks)

    def expression(self, leaves):
        return self.matrix(self.rng.choice(SIZES), self.rng.choice(SIZES), leaves)

    @property
    def assignment(self):
        return NUMBERS | {symbol: sp.ImmutableMatrix(value) for symbol, value in self.values.items()}


def enumerated(expression, function):
    """Return the mean of the function over every draw of the masks in the expression."""
    masks = [mask for mask in MASKS if expression.has(mask)]
    laws = [Bernoulli(int(NUMBERS[mask.rows]), NUMBERS[mask.p]) for mask in masks]
    total = Fraction(0)
    for joint in itertools.product(*map(outcomes, laws)):
        draws = {mask: np.diag(draw) for mask, (_, draw) in zip(masks, joint, strict=True)}
        total = total + math.prod(chance for chance, _ in joint) * function(draws)
    return sp.ImmutableMatrix(total)

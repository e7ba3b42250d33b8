"""Expectations, proofs and derivations. Every side starts from empty caches."""

import functools
import itertools

import sympy as sp
from sympy.core.cache import clear_cache

from symbolic import DropoutMinibatch, Mask, derive, expectation, recursions, same
from symbolic.algebra import averaging
from symbolic.algebra.normal_form import networks
from symbolic.derivations import DERIVATIONS, catalogue

from .case import Case

n, p, q = sp.symbols("n p q", positive=True)


def afresh(function, *arguments, **options):
    def run():
        clear_cache()
        for cached in (networks.canonical, averaging._weight, catalogue._derived):
            cached.cache_clear()
        return function(*arguments, **options)

    return run


def ours(A, B, C):
    D = Mask(A.rows, p)
    return expectation(sp.MatMul(D, A, D, B, D, C, D))


def expanded_entries(A, B, C):
    """Multiply out each entry, and put p for each power of an entry of the mask."""
    kept = sp.symbols(f"d:{A.rows}")
    D = sp.diag(*kept)
    means = {entry**power: p for entry in kept for power in range(1, 5)}
    return (D * A * D * B * D * C * D).applyfunc(lambda entry: sp.expand_mul(entry).xreplace(means))


def index_formula(A, B, C):
    """Use the answer for this one product, worked out by hand: p to the number of distinct indices."""
    a, b, c = A.tolist(), B.tolist(), C.tolist()
    pairs = list(itertools.product(range(A.rows), repeat=2))

    def entry(i, j):
        return sp.Add(*(sp.Mul(p ** len({i, k, l, j}), a[i][k], b[k][l], c[l][j]) for k, l in pairs))

    return sp.Matrix(A.rows, A.rows, lambda i, j: entry(int(i), int(j)))


def explicit_case(size, name, peer, speed_up=None):
    matrices = [sp.ImmutableMatrix(size, size, sp.symbols(f"{letter}:{size * size}")) for letter in "abc"]
    return Case(
        f"E[DADBDCD], explicit {size}×{size} symbols",
        afresh(ours, *matrices),
        {name: afresh(peer, *matrices)},
        agree=lambda answer, theirs: answer == theirs,
        speed_up=speed_up,
    )


def transposed_mean(product):
    return same(expectation(product).T, expectation(product.T))


def cases():
    yield explicit_case(8, "SymPy entry by entry", expanded_entries, speed_up=20)
    yield explicit_case(8, "an index formula derived by hand", index_formula)
    yield explicit_case(13, "an index formula derived by hand", index_formula)
    D = Mask(n, p)
    for copies in (4, 6, 8):
        factors = [sp.MatrixSymbol(f"A{at}", n, n) for at in range(copies - 1)]
        product = functools.reduce(lambda left, factor: left * factor * D, factors, D)
        yield Case(f"`expectation` at symbolic size, {copies} copies of a mask", afresh(expectation, product))
        if copies == 6:
            yield Case("two such expectations and `same` on them", afresh(transposed_mean, product))
    yield Case(f"`derive`, all {len(DERIVATIONS)} derivations", afresh(lambda: [derive(id) for id in DERIVATIONS]))
    scheme = DropoutMinibatch(p, q)
    yield Case("`recursions`, dropout with minibatches, over the noise", afresh(recursions, scheme, over_noise=True))

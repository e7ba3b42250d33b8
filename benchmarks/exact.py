"""The exact route: limits in alpha and p beside SymPy's DomainMatrix, and instances in fractions."""

from functools import cache, partial

import numpy as np
import sympy as sp
from sympy.polys.matrices import DomainMatrix

import symbolic
from benchmarks.case import Case
from symbolic.exact import threshold
from symbolic.exact.linalg.elimination import solve_uniquely
from symbolic.exact.linalg.matrix import Matrix

ALPHA, P = sp.symbols("alpha p", positive=True)


def instance(n, d, seed=0):
    rng = np.random.default_rng([n, d, seed])
    return sp.Matrix(rng.integers(-5, 6, (n, d))), sp.Matrix(rng.integers(-5, 6, n))


def our_limit(n, d):
    return free_entries(symbolic.moments(*instance(n, d), symbolic.Minibatch(P), ALPHA).limit())


def free_entries(A):
    return [A[i, j] for i in range(A.rows) for j in range(i, A.rows)]


@cache
def system(n, d):
    """Return (id - S_lin) / (alpha p) and S_0 / (alpha p) on the free entries, over the integer polynomials.

    The right side is multiplied by `scale` to make it whole. The peers are given all this for free.
    """
    X, y = instance(n, d)
    G, rows = X.T * X, [X[i, :].T for i in range(n)]
    residuals = y - X * G.solve(X.T * y)
    denominator = sp.ilcm(*[r.q for r in residuals])
    unknowns = sp.Matrix(d, d, lambda i, j: sp.Symbol(f"a_{min(i, j)}_{max(i, j)}"))
    noise = sum((x * x.T * unknowns * x * x.T for x in rows), sp.zeros(d))
    gap = G * unknowns + unknowns * G - ALPHA * (P * G * unknowns * G + (1 - P) * noise)
    source = sum(((r * denominator) ** 2 * x * x.T for r, x in zip(residuals, rows, strict=True)), sp.zeros(d))
    left = sp.Matrix(free_entries(gap)).jacobian(free_entries(unknowns))
    right = ALPHA * (1 - P) * sp.Matrix(free_entries(source))
    return *(DomainMatrix.from_Matrix(side).convert_to(sp.ZZ[ALPHA, P]) for side in (left, right)), denominator**2


def their_solve(n, d, method):
    left, right, _ = system(n, d)
    return left.solve_den(right, method=method)


def their_limit(n, d, method):
    """Solve, cancel and return SymPy expressions, as `limit` does."""
    numerators, denominator = their_solve(n, d, method)
    ring, bottom = numerators.domain, denominator * system(n, d)[2]
    fractions = (top.cancel(bottom) for top in numerators.to_list_flat())
    return [ring.to_sympy(above) / ring.to_sympy(below) for above, below in fractions]


def same_formulas(ours, theirs):
    point = {ALPHA: sp.Rational(3, 1009), P: sp.Rational(5, 13)}
    return all(a.xreplace(point) == b.xreplace(point) for a, b in zip(ours, theirs, strict=True))


def same_solutions(ours, theirs):
    numerators, denominator = theirs
    return same_formulas(ours.to_sympy(), numerators.to_Matrix() / numerators.domain.to_sympy(denominator))


def peers(function):
    return {f"DomainMatrix ({method})": partial(function, 6, 4, method) for method in ("rref", "charpoly")}


def small_instances(instances, k):
    return [
        symbolic.moments(X, y, symbolic.Minibatch(sp.Rational(index + 1, 101)), "1/200").second_moment(k)
        for index, (X, y) in enumerate(instances)
    ]


def cases():
    solve = partial(solve_uniquely, *(Matrix.of(side.to_Matrix().tolist()) for side in system(6, 4)[:2]))
    small, tall = [instance(5, 4, seed) for seed in range(100)], instance(50, 3)[0]
    model, both = symbolic.LinearModel([1, 2, 3]), symbolic.DropoutMinibatch("1/2", "1/3")
    return [
        Case(
            "symbolic limit in α and p, 6×4",
            partial(our_limit, 6, 4),
            peers(their_limit),
            same_formulas,
            speed_up=5,
            seconds=2,
        ),
        Case("its linear system alone", solve, peers(their_solve), same_solutions, speed_up=5),
        Case("symbolic limit in α and p, 8×6", partial(our_limit, 8, 6), seconds=5),
        Case("exact A₃₀₀ of 100 instances, 5×4", partial(small_instances, small, 300)),
        Case("exact limit over the noise, two masks, 50×3", lambda: symbolic.moments(tall, model, both, 1e-3).limit()),
        Case("exact threshold, 12×8", lambda: threshold(instance(12, 8)[0], symbolic.Minibatch("1/3"))),
    ]

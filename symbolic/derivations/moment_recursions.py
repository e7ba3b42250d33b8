"""The recursions for the mean, the second moment and the cross moment of the error, for every size.

With the target as origin, a step is e ← E[M] e + ξ. The noise ξ is the step minus its mean over the masks, so it has
mean zero whatever e and y are, and all that is left to work out is E[ξ ξᵀ].
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from symbolic.algebra import Symmetric, text
from symbolic.algebra.averaging import RandomReader
from symbolic.algebra.normal_form.vectors import VectorMoments, jacobian, with_moments
from symbolic.algebra.printing.collecting import collected
from symbolic.algebra.products import product, split, total
from symbolic.model import NoExactAnswerError, Normal, Scheme

from .affine import AffineStep, X, alpha, d, n, sigma, written, y
from .equations import Equation
from .norms import DesignNormaliser, rewritten

BlockMatrix = list[list[sp.MatrixExpr]]

r, beta_star = sp.MatrixSymbol("r", n, 1), sp.MatrixSymbol("beta_star", d, 1)


@dataclass(frozen=True)
class Symbols:
    """The SymPy symbols in which `recursions` writes the moments of the error e_k = beta_k - target.

    r = y - X target, mu = E[e_k], A = E[e_k e_kᵀ], B = E[e_k rᵀ] and C = E[e_k targetᵀ].
    Given y, B = mu rᵀ and C does not occur. If the state has several parts, e_k stacks them and these are block
    matrices.
    """

    mu: sp.MatrixExpr
    A: sp.MatrixExpr
    B: sp.MatrixExpr
    C: sp.MatrixExpr
    target: sp.MatrixExpr
    r: sp.MatrixSymbol = r
    X: sp.MatrixSymbol = X
    y: sp.MatrixSymbol = y
    beta_star: sp.MatrixSymbol = beta_star
    n: sp.Symbol = n
    d: sp.Symbol = d
    alpha: sp.Symbol = alpha
    sigma: sp.Symbol = sigma


@dataclass(frozen=True)
class Recursions:
    """The equations that give the moments of a scheme's error at step k + 1 from those at step k, for every size."""

    mean: Equation
    second_moment: Equation
    cross_moment: Equation
    target_moment: Equation | None
    """The recursion for C, where the second moment needs it."""
    target: sp.MatrixExpr | None
    """The target in terms of X and y, or None if the mean step has no single fixed point."""
    symbols: Symbols
    over_noise: bool

    @property
    def setting(self) -> str:
        """What is random, in words."""
        return "Over the masks and the noise" if self.over_noise else "Over the masks, given y"

    def _equations(self) -> list[Equation]:
        target = None if self.target is None else Equation(self.symbols.target, self.target)
        equations = (target, self.mean, self.cross_moment, self.target_moment, self.second_moment)
        return [equation for equation in equations if equation is not None]

    def __repr__(self) -> str:
        return "\n".join([f"{self.setting}:", *(f"  {text(equation)}" for equation in self._equations())])

    def _repr_latex_(self) -> str:
        lines = [rf"\text{{{self.setting}:}}", *(equation.latex for equation in self._equations())]
        return r"$\begin{aligned} &" + r" \\ &".join(lines) + r"\end{aligned}$"


def recursions(scheme: Scheme, *, over_noise: bool = False) -> Recursions:
    """Return the recursions of a scheme for every n and d, derived from its `update` and the laws of its masks.

    They are given y, or else over the noise of y = X beta_star + N(0, sigma^2 I). The target's own equation, which is
    Xᵀr = 0 for least squares, is used wherever it leaves fewer terms.

    >>> from symbolic import Minibatch
    >>> recursions(Minibatch(sp.Symbol("p", positive=True))).mean
    μ_{k+1} = (I − α p 𝕏) μ_k
    """
    step = AffineStep(scheme)
    now, then = StepSymbols(step, "k"), StepSymbols(step, "{k+1}")
    targets = step.fixed_point
    # A part whose target is zero, as a velocity's mostly is, needs no letter for it.
    origins = [
        targets[at] if targets and isinstance(targets[at], sp.ZeroMatrix) else letter
        for at, letter in enumerate(now.targets)
    ]
    noise = step.noise([e + origin for e, origin in zip(now.errors, origins, strict=True)], r + X * now.targets[0])
    equation = step.target_equation(origins, r + X * now.targets[0], r)
    moments = moments_over_noise(step, now) if over_noise else now.moments_given_y()
    M = step.mean_matrix
    second = _times(M, now.A, [[_transposed(block) for block in column] for column in zip(*M, strict=True)])
    for (i, first), (j, other) in itertools.product(enumerate(noise), repeat=2):
        spread = step.mean_of(first * other.transposed())
        if equation is not None:
            spread = min(spread, rewritten(spread, equation), key=lambda form: len(form.terms))
        spread = with_moments(spread, moments)
        second[i][j] = _sum([second[i][j], collected(written(spread, step.sizes[i], step.sizes[j]), sigma)])
    uses_c = _joined(second).has(*(block for row in now.C for block in row))
    return Recursions(
        mean=Equation(_joined(then.mu), _joined(_times(M, now.mu))),
        second_moment=Equation(_joined(then.A), _joined(second)),
        cross_moment=Equation(_joined(then.B), _joined(_times(M, now.B))),
        target_moment=Equation(_joined(then.C), _joined(_times(M, now.C))) if uses_c else None,
        target=None if targets is None else _joined([[target] for target in targets]),
        symbols=Symbols(*map(_joined, (now.mu, now.A, now.B, now.C, [[target] for target in now.targets]))),
        over_noise=over_noise,
    )


class StepSymbols:
    """The symbols for the error and its moments at one step k, with a block for each part of the state."""

    def __init__(self, step: AffineStep, k: str) -> None:
        sizes = step.sizes

        def name(stem: str, *parts: int) -> str:
            return stem if len(sizes) == 1 else f"{stem}^({','.join(map(str, parts))})"

        def second(i: int, j: int) -> sp.MatrixExpr:
            if i == j:
                return Symmetric(name(f"A_{k}", i, i), sizes[i])
            return sp.MatrixSymbol(name(f"A_{k}", i, j), sizes[i], sizes[j]) if i < j else second(j, i).T

        parts = list(enumerate(sizes))
        self.errors = [sp.MatrixSymbol(name(f"e_{k}", i), size, 1) for i, size in parts]
        self.targets = [sp.MatrixSymbol(name("betahat", i), size, 1) for i, size in parts]
        self.mu = [[sp.MatrixSymbol(name(f"mu_{k}", i), size, 1)] for i, size in parts]
        self.A = [[second(i, j) for j, _ in parts] for i, _ in parts]
        self.B = [[sp.MatrixSymbol(name(f"B_{k}", i), size, n)] for i, size in parts]
        self.C = [[sp.MatrixSymbol(name(f"C_{k}", i, j), rows, columns) for j, columns in parts] for i, rows in parts]

    def of_errors(self) -> dict[tuple[sp.MatrixSymbol, ...], sp.MatrixExpr]:
        """Return the letters for E[e], E[e eᵀ] and E[e rᵀ]."""
        table: dict[tuple[sp.MatrixSymbol, ...], sp.MatrixExpr] = {}
        for i, error in enumerate(self.errors):
            table |= {(error,): self.mu[i][0], (error, r): self.B[i][0]}
            table |= {(error, other): self.A[i][j] for j, other in enumerate(self.errors)}
        return table

    def moments_given_y(self) -> VectorMoments:
        """Return the moments of the errors and of r, which is fixed."""
        return _as_forms(self.of_errors() | {(r,): r, (r, r): product(r, r.T)})


def moments_over_noise(step: AffineStep, letters: StepSymbols) -> VectorMoments:
    """Return the moments of the errors, of r and of the targets, which are linear in y."""
    if not step.is_linear_in_y or step.fixed_point is None:
        raise NoExactAnswerError(
            f"Over the noise, the step of {step.name} must be linear in the state and y, with a single target. "
            "Use the recursions given y, or symbolic.moments on a concrete design."
        )
    maps = {letter: _applied_to_y(target) for letter, target in zip(letters.targets, step.fixed_point, strict=True)}
    maps[r] = sp.MatAdd(sp.Identity(n), product(sp.S.NegativeOne, X, maps[letters.targets[0]]))
    response = sp.MatAdd(product(X, beta_star, beta_star.T, X.T), product(sigma**2, sp.Identity(n)))
    table = letters.of_errors()
    for i, error in enumerate(letters.errors):
        table |= {(error, target): letters.C[i][j] for j, target in enumerate(letters.targets)}
    for (first, left), (second, right) in itertools.combinations_with_replacement(maps.items(), 2):
        table[first, second] = _shortest(product(left, response, sp.Transpose(right)))
    return _as_forms(table)


def _applied_to_y(target: sp.MatrixExpr) -> sp.MatrixExpr:
    """Return the matrix T of a column T y, with its inverses as they were written."""
    # With y counted as random, the reader opens just the parts that hold it.
    form = RandomReader({y: Normal(n, 1)}).read(target)
    return written(jacobian(form, y), target.rows, n)


def _shortest(moment: sp.MatrixExpr) -> sp.MatrixExpr:
    """Return a product multiplied out if that leaves few terms, as it does for a projection."""
    form = DesignNormaliser(X).normal(moment)
    return collected(written(form, *moment.shape)) if len(form.terms) <= 2 else moment


def _as_forms(table: dict[tuple[sp.MatrixSymbol, ...], sp.MatrixExpr]) -> VectorMoments:
    return {key: RandomReader().read(moment) for key, moment in table.items()}


def _transposed(block: sp.MatrixExpr) -> sp.MatrixExpr:
    normaliser = DesignNormaliser(X)
    form = normaliser.read(block)
    symmetric = block.rows == block.cols and not (form - form.transposed()).simplified()
    return block if symmetric else written(form.transposed(), block.cols, block.rows)


def _sum(terms: Sequence[sp.MatrixExpr]) -> sp.MatrixExpr:
    parts = [part for term in terms for part in (term.args if isinstance(term, sp.MatAdd) else [term])]
    kept = [part for part in parts if not any(isinstance(m, sp.ZeroMatrix) for m in split(part)[1])]
    return total(kept) if kept else sp.ZeroMatrix(*terms[0].shape)


def _times(*factors: BlockMatrix) -> BlockMatrix:
    """Return a product of block matrices, each block a sum of products that are not multiplied out."""

    def block(i: int, j: int) -> sp.MatrixExpr:
        paths = ((i, *inner, j) for inner in itertools.product(*(range(len(factor)) for factor in factors[1:])))
        return _sum([product(*(f[a][b] for f, a, b in zip(factors, path, path[1:], strict=False))) for path in paths])

    return [[block(i, j) for j in range(len(factors[-1][0]))] for i in range(len(factors[0]))]


def _joined(blocks: BlockMatrix) -> sp.MatrixExpr:
    return blocks[0][0] if len(blocks) == 1 else sp.BlockMatrix(blocks)

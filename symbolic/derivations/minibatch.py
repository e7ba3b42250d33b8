"""The derivations of section 4 of the thesis, where D masks the rows."""

from __future__ import annotations

import sympy as sp

from symbolic.algebra import expectation
from symbolic.algebra.expressions import Covariance, Expected
from symbolic.algebra.products import product, split
from symbolic.model import Diag, Mask, Minibatch

from .affine import AffineStep, X, alpha, d, n, y
from .chains import Derivation, Meaning
from .letters import beta_k, beta_next, contraction_of, minus, multiplied_out, outer, p, plus, squared_norm, step_of
from .losses import beta
from .moment_recursions import StepSymbols, moments_over_noise, r, recursions

SCHEME, D, I = Minibatch(p), Mask(n, p), sp.Identity(n)
target, error = sp.MatrixSymbol("betabar", d, 1), sp.MatrixSymbol("e_k", d, 1)
centred = minus(D, product(p, I))


def mean_loss() -> Derivation:
    """The averaged loss of section 4.2."""
    residual = minus(y, product(X, beta))
    loss, row = squared_norm(product(D, residual)), sp.Transpose(residual)
    return Meaning().chain(
        "The loss averaged over the minibatch, given $y$",
        Expected(loss),
        (Expected(product(row, D, residual)), "A mask is symmetric, and $D^2 = D$."),
        (product(row, Expected(D), residual), "Only $D$ is random."),
        (expectation(loss), "The mean of $D$ is $pI$. So the minimiser is that of least squares."),
    )


def decomposition() -> Derivation:
    """Equation (11)."""
    deviation, residual = minus(beta_k, target), minus(y, product(X, target))
    return _of_one_step().chain(
        "One minibatch step, as a contraction of the error plus noise",
        minus(beta_next, target),
        (minus(step_of(SCHEME, D, beta_k), target), "This is the update (10)."),
        (
            plus(deviation, product(alpha, X.T, D, minus(residual, product(X, deviation)))),
            "Write the iterate as its error plus the target.",
        ),
        (_split_step(deviation, residual), "Collect the terms that hold the error."),
    )


def conditional_mean() -> Derivation:
    """Equation (12)."""
    deviation, residual = minus(beta_k, target), minus(y, product(X, target))
    contracted = product(expectation(contraction_of(SCHEME, D)), deviation)
    return _of_one_step().chain(
        "The mean of one minibatch step over its mask",
        Expected(minus(beta_next, target), beta_k, y),
        (Expected(_split_step(deviation, residual), beta_k, y), "Split the step as in (11)."),
        (
            plus(contracted, expectation(product(alpha, X.T, D, residual))),
            "The new mask is independent of the iterate and of $y$, and its mean is $pI$.",
        ),
        (contracted, "The target solves the normal equations, so the last term is zero."),
    )


def covariance() -> Derivation:
    """Lemma 4.4, corrected."""
    A, u, v = sp.MatrixSymbol("A", d, n), sp.MatrixSymbol("u", n, 1), sp.MatrixSymbol("v", n, 1)
    square = outer(minus(v, u))
    variance, _ = split(expectation(product(centred, centred)))
    return Meaning().chain(
        "The covariance of a masked difference, for fixed $A$, $u$ and $v$",
        Covariance(minus(product(A, D, v), product(A, D, u))),
        (product(A, Covariance(product(D, minus(v, u))), A.T), "$A$ is fixed, and both terms have the same mask."),
        (product(A, Expected(product(centred, square, centred)), A.T), "The mean of $D$ is $pI$."),
        (
            product(variance, A, Diag(square), A.T),
            "The entries of $D$ are independent with variance $p(1 - p)$, so only the diagonal remains.",
        ),
        (
            product(variance, A, Diag(plus(outer(u), -u * v.T, -v * u.T, outer(v))), A.T),
            "Multiply out. The mixed terms have minus signs.",
        ),
    )


def mean_recursion() -> Derivation:
    """The recursion behind Theorem 4.3."""
    derived = recursions(SCHEME)
    meaning = Meaning(
        {derived.mean.lhs: Expected(_next_error())},
        {r: minus(y, product(X, derived.target))},
        StepSymbols(AffineStep(SCHEME), "k").moments_given_y(),
    )
    contraction, mu = contraction_of(SCHEME, D), derived.symbols.mu
    return meaning.chain(
        "The mean of the error $e_k$ under minibatches, given $y$, with the residual $r$ of least squares",
        derived.mean.lhs,
        (Expected(_split_step(error, r)), "Split the step as in (11)."),
        (
            plus(product(Expected(contraction), mu), product(alpha, X.T, Expected(D), r)),
            "The new mask is independent of $e_k$.",
        ),
        (plus(derived.mean.rhs, expectation(product(alpha, X.T, D, r))), "The mean of $D$ is $pI$."),
        (derived.mean.rhs, "The residual is orthogonal to the columns of $X$."),
    )


def cross_recursion() -> Derivation:
    """The recursion for B_k in the proof of Theorem 4.5."""
    derived = recursions(SCHEME, over_noise=True)
    equation, contraction, B = derived.cross_moment, contraction_of(SCHEME, D), derived.symbols.B
    return _over_noise(equation.lhs, product(_next_error(), r.T)).chain(
        "The cross moment $B_k$ of the error $e_k$ and the residual $r$, over the masks and the noise",
        equation.lhs,
        (Expected(product(_split_step(error, r), r.T)), "Split the step as in (11)."),
        (
            plus(product(Expected(contraction), B), product(alpha, X.T, Expected(D), Expected(outer(r)))),
            "The new mask is independent of $e_k$ and $r$.",
        ),
        (plus(equation.rhs, product(alpha * p, Expected(product(X.T, outer(r))))), "The mean of $D$ is $pI$."),
        (equation.rhs, "The residual is orthogonal to the columns of $X$ for every $y$, so this holds given $y$ too."),
    )


def second_recursion() -> Derivation:
    """The recursion for A_k in the proof of Theorem 4.5, corrected."""
    derived = recursions(SCHEME, over_noise=True)
    equation, A, B = derived.second_moment, derived.symbols.A, derived.symbols.B
    mean, misfit = expectation(contraction_of(SCHEME, D)), minus(r, product(X, error))
    variance, _ = split(expectation(product(centred, centred)))

    def with_noise(weight: sp.Expr, noise: sp.MatrixExpr) -> sp.MatrixExpr:
        return plus(product(mean, A, mean), product(alpha**2 * weight, X.T, noise, X))

    return _over_noise(equation.lhs, outer(_next_error())).chain(
        "The second moment $A_k$ of the error $e_k$, over the masks and the noise, with the residual $r$",
        equation.lhs,
        (
            Expected(outer(plus(product(mean, error), product(alpha, X.T, centred, misfit)))),
            "By (11) and (12), a step is its mean plus a term in $D - pI$.",
        ),
        (
            with_noise(sp.S.One, Expected(product(centred, outer(misfit), centred))),
            "The mixed terms vanish, because $D - pI$ has mean zero and is independent of $e_k$ and $r$.",
        ),
        (
            with_noise(variance, Diag(Expected(outer(misfit)))),
            "The entries of $D$ are independent with variance $p(1 - p)$, so only the diagonal remains.",
        ),
        (
            with_noise(variance, Diag(plus(product(X, A, X.T), -2 * X * B, Expected(outer(r))))),
            "Multiply out. The two mixed terms have the same diagonal. Up to here, every step holds given $y$ too.",
        ),
        (equation.rhs, "The residual is the projection of the noise away from the columns of $X$."),
    )


def _split_step(deviation: sp.MatrixExpr, residual: sp.MatrixExpr) -> sp.MatrixExpr:
    return plus(product(contraction_of(SCHEME, D), deviation), product(alpha, X.T, D, residual))


def _next_error() -> sp.MatrixExpr:
    """Return e_{k+1} from the update rule, in terms of e_k and r."""
    return multiplied_out(minus(step_of(SCHEME, D, error + target), target).xreplace({y: r + X * target}))


def _of_one_step() -> Meaning:
    return Meaning({beta_next: step_of(SCHEME, D, beta_k)}, {target: recursions(SCHEME).target})


def _over_noise(moment: sp.MatrixExpr, of: sp.MatrixExpr) -> Meaning:
    step, derived = AffineStep(SCHEME), recursions(SCHEME)
    B = derived.symbols.B
    # The projection leaves r as it is, and with it B_k = E[e_k rᵀ].
    projected = product(B, minus(I, product(X, sp.Inverse(product(X.T, X)), X.T)))
    return Meaning({moment: Expected(of)}, {B: projected}, moments_over_noise(step, StepSymbols(step, "k")))

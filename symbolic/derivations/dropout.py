"""The derivations of section 3 of the thesis, where D masks the columns."""

from __future__ import annotations

import sympy as sp

from symbolic.algebra import expectation, off_diagonal, rescaled
from symbolic.algebra.expressions import Expected, Gradient
from symbolic.algebra.products import product
from symbolic.model import Diag, Dropout, Mask

from .affine import AffineStep, X, alpha, d, y
from .chains import Derivation, Meaning
from .equations import Equation
from .letters import G, beta_k, beta_next, contraction_of, minus, multiplied_out, p, plus, squared_norm, step_of
from .losses import beta
from .moment_recursions import StepSymbols, recursions

SCHEME, D, I = Dropout(p), Mask(d, p), sp.Identity(d)
G_p, G_bar = rescaled(G, p), off_diagonal(G)
target = sp.MatrixSymbol("betatilde", d, 1)
residual = minus(y, product(X, D, beta))
loss = squared_norm(residual)


def expanded_loss() -> Derivation:
    """Equation (5)."""
    return Meaning().chain(
        "The loss under one dropout mask",
        loss,
        (product(minus(y.T, product(X, D, beta).T), residual), "A diagonal mask is symmetric."),
        (loss.expand(), "Multiply out."),
        (multiplied_out(loss), "The two mixed terms are numbers and transposes of each other, so they are equal."),
    )


def masked_matrix() -> Derivation:
    """Equation (6)."""
    A = sp.MatrixSymbol("A", d, d)
    (law,) = SCHEME.masks(*X.shape).values()
    apart, together = law.moment({(0, 0): 1, (1, 1): 1}), law.moment({(0, 0): 2})
    off, on = product(D, off_diagonal(A), D), product(D, Diag(A), D)
    return Meaning().chain(
        "The mean of a fixed matrix between two copies of a mask",
        Expected(product(D, A, D)),
        (plus(Expected(off), Expected(on)), "Split $A$ into the entries off its diagonal and those on it."),
        (plus(Expected(off), Expected(multiplied_out(on))), "Diagonal matrices commute, and $D^2 = D$."),
        (
            plus(product(apart, off_diagonal(A)), product(together, Diag(A))),
            "An entry off the diagonal needs two independent entries of $D$ to be 1; one on the diagonal needs one.",
        ),
        (expectation(product(D, A, D)), "This is the definition of $A_p$."),
    )


def mean_loss() -> Derivation:
    """Equation (7), corrected."""

    def in_terms_of(first: sp.MatrixExpr, second: sp.MatrixExpr) -> sp.MatrixExpr:
        return plus(squared_norm(y), product(sp.Integer(-2), y.T, X, first, beta), product(beta.T, second, beta))

    return Meaning().chain(
        "The loss averaged over the dropout mask, given $y$",
        Expected(loss),
        (Expected(multiplied_out(loss)), "Expand the square, as in (5)."),
        (in_terms_of(Expected(D), Expected(product(D, G, D))), "Only $D$ is random."),
        (in_terms_of(expectation(D), product(p, G_p)), "The mean of $D$ is $pI$, and (6) gives the last term."),
        (multiplied_out(expectation(loss)), "Write out the last term. It brings a second factor $p$, hence $p^2$."),
    )


def minimiser() -> Derivation:
    """Equation (8)."""
    meaning, averaged, solution = Meaning(), multiplied_out(expectation(loss)), _target()
    return meaning.chain(
        "The minimiser of the averaged loss, given $y$, if $p < 1$ and $X$ has no zero column",
        Gradient(Expected(loss), beta),
        (Gradient(averaged, beta), "Insert the averaged loss (7), with $p^2$ in its third term."),
        (meaning.carried_out(Gradient(averaged, beta)), "Differentiate term by term."),
        (product(2 * p, minus(product(G_p, beta), product(X.T, y))), "Collect the terms."),
        (
            product(2 * p, G_p, minus(beta, solution)),
            "The matrix in front is positive semidefinite plus a positive diagonal. So the loss is strictly convex, "
            "and least where the bracket is zero.",
        ),
        result=Equation(target, solution),
    )


def decomposition() -> Derivation:
    """The error of one step, as in section 3.4."""
    stepped = step_of(SCHEME, D, beta_k)
    contracted = product(contraction_of(SCHEME, D), minus(beta_k, target))
    return Meaning({beta_next: stepped}, {target: _target()}).chain(
        "One dropout step, as a contraction of the error plus noise",
        minus(beta_next, target),
        (minus(stepped, target), "This is the update (3)."),
        (
            plus(contracted, product(alpha, D, minus(product(X.T, y), product(G, D, target)))),
            "Write the iterate as its error plus the target.",
        ),
        (
            plus(contracted, product(alpha, D, minus(G_p, product(G, D)), target)),
            "The target solves the equations of (8).",
        ),
        (plus(contracted, _noise()), "The diagonal part cancels, because $D(I - D) = 0$."),
    )


def mean_recursion() -> Derivation:
    """The recursion behind Theorem 3.2."""
    letters, mean = StepSymbols(AffineStep(SCHEME), "k"), recursions(SCHEME).mean
    (error,), mu, contraction = letters.errors, letters.mu[0][0], contraction_of(SCHEME, D)
    definitions = {mean.lhs: Expected(minus(step_of(SCHEME, D, error + target), target))}
    noise = product(D, G_bar, minus(product(p, I), D))
    return Meaning(definitions, {target: _target()}, letters.moments_given_y()).chain(
        "The mean of the error $e_k$ under dropout, given $y$",
        mean.lhs,
        (Expected(plus(product(contraction, error), _noise())), "Split the step as in section 3.4."),
        (
            plus(product(Expected(contraction), mu), product(alpha, Expected(noise), target)),
            "The new mask is independent of $e_k$.",
        ),
        (
            product(Expected(contraction), mu),
            "A matrix with zero diagonal only meets pairs of independent entries of $D$, and $pI - D$ has mean zero.",
        ),
        (mean.rhs, "Apply (6)."),
    )


def _noise() -> sp.MatrixExpr:
    return product(alpha, D, G_bar, minus(product(p, I), D), target)


def _target() -> sp.MatrixExpr:
    return recursions(SCHEME).target

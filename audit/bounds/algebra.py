"""Inequalities of matrices and numbers, with no iteration."""

from verify import Claim

from .notation import L, longest_row, mu


def other(c):
    return c.real("B", "n", "d")


def square(c):
    return c.real("B", "d", "d")


def vector(c):
    return c.real("v", "d")


BOUNDS = [
    # It is the sum of d eigenvalues between 0 and L, one of which is L.
    Claim(
        "The trace of a Gram matrix, from both sides",
        id="trace-and-norm",
        statement=lambda c: [L(c) <= c.trace(c.G), c.trace(c.G) <= c.d * L(c)],
    ),
    # X X^T << L I, and Diag keeps the order.
    Claim("No row is longer than the design", id="longest-row", statement=lambda c: longest_row(c) <= c.norm(c.X) ** 2),
    # G >> mu I, and Diag keeps the order.
    Claim(
        "Dropout does not lower the least eigenvalue",
        id="dropout-conditioning",
        statement=lambda c: c.min_eigenvalue(c.p * c.G + (1 - c.p) * c.diag(c.G)) >= mu(c),
    ),
    # Cauchy-Schwarz on the sum of d columns.
    Claim("A Gram matrix against its diagonal", id="diagonal-dominates", statement=lambda c: c.G << c.d * c.diag(c.G)),
    # Its eigenvalues are the reciprocals.
    Claim(
        "The inverse of a Gram matrix",
        id="inverse-order",
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.inverse(c.G) << c.I / mu(c),
    ),
    # The difference is symmetric and idempotent.
    Claim(
        "The hat matrix is at most the identity",
        id="hat-matrix",
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.X @ c.inverse(c.G) @ c.X.T << c.identity("n"),
    ),
    # (t X - B)^T (t X - B) >> 0.
    Claim(
        "Young's inequality for matrices",
        id="matrix-young",
        statement=lambda c: (
            c.X.T @ other(c) + other(c).T @ c.X << c.positive("t") * c.G + other(c).T @ other(c) / c.positive("t")
        ),
    ),
    # G << L I, under a congruence and the trace.
    Claim(
        "The Frobenius norm of a product",
        id="frobenius-product",
        statement=lambda c: c.trace(square(c).T @ c.G @ square(c)) <= L(c) * c.trace(square(c).T @ square(c)),
    ),
    # Add the two bounds M << max_eigenvalue(M) I.
    Claim(
        "The top eigenvalue of a sum",
        id="weyl",
        hypotheses=lambda c: square(c) == square(c).T,
        statement=lambda c: c.max_eigenvalue(c.G + square(c)) <= L(c) + c.max_eigenvalue(square(c)),
    ),
    # The triangle inequality and submultiplicativity.
    Claim(
        "The norm of a perturbed Gram matrix",
        id="perturbed-design",
        statement=lambda c: (
            c.norm((c.X + other(c)).T @ (c.X + other(c)) - c.G)
            <= c.norm(other(c)) * (2 * c.norm(c.X) + c.norm(other(c)))
        ),
    ),
    # The discriminant of |X (u + t v)|^2 is not positive.
    Claim(
        "Cauchy-Schwarz in the inner product of G",
        id="cauchy-schwarz",
        statement=lambda c: (
            (c.beta0 @ c.G @ vector(c)) ** 2 <= (c.beta0 @ c.G @ c.beta0) * (vector(c) @ c.G @ vector(c))
        ),
    ),
    # (L I - G) (G - mu I) >> 0.
    Claim(
        "The gradient is strongly monotone and cocoercive",
        id="cocoercivity",
        statement=lambda c: (
            c.norm(c.G @ vector(c)) ** 2 + mu(c) * L(c) * (vector(c) @ vector(c))
            <= (mu(c) + L(c)) * (vector(c) @ c.G @ vector(c))
        ),
    ),
    # It is p^2 G + p (1 - p) Diag G.
    Claim(
        "The mean of a masked Gram matrix, from both sides",
        id="masked-gram",
        statement=lambda c: [
            c.p**2 * c.G << c.expect(lambda D: D @ c.G @ D, "d"),
            c.expect(lambda D: D @ c.G @ D, "d") << c.p * L(c) * c.I,
        ],
    ),
    # Schur's product theorem, for L I - G and G.
    Claim(
        "The Hadamard square of a Gram matrix",
        id="schur-product",
        statement=lambda c: c.hadamard(c.G, c.G) << L(c) * c.diag(c.G),
    ),
    # Take the norm of B v = z v for an eigenvector v.
    Claim(
        "The spectral radius is at most the norm",
        id="spectral-radius",
        statement=lambda c: c.spectral_radius(square(c)) <= c.norm(square(c)),
    ),
    # It adds v v^T to G.
    Claim(
        "A further row does not lower the least eigenvalue",
        id="added-row",
        statement=lambda c: (
            c.min_eigenvalue(c.stack(c.X, vector(c), axis=0).T @ c.stack(c.X, vector(c), axis=0)) >= mu(c)
        ),
    ),
    # The trace is their sum.
    Claim(
        "The least eigenvalue is at most their mean",
        id="least-eigenvalue",
        statement=lambda c: c.d * c.eigenvalues(c.G)[0] <= c.trace(c.G),
    ),
    # (sqrt(G) - I)^2 >> 0.
    Claim("The root of a Gram matrix", id="root-of-gram", statement=lambda c: 2 * c.sqrt(c.G) << c.I + c.G),
    # Induct on k.
    Claim(
        "Bernoulli's inequality, from both sides",
        id="bernoulli",
        statement=lambda c: [(1 - c.p) ** c.k >= 1 - c.k * c.p, (1 - c.p) ** c.k <= 1 / (1 + c.k * c.p)],
    ),
    # It is (1 - p^k) / (1 - p).
    Claim("A geometric sum", id="geometric-sum", statement=lambda c: c.sum(lambda j: c.p**j, c.k) <= 1 / (1 - c.p)),
    # Induct on k.
    Claim(
        "The sum of inverse squares",
        id="inverse-squares",
        hypotheses=lambda c: c.k >= 1,
        statement=lambda c: c.sum(lambda j: 1 / (j + 1) ** 2, c.k) <= 2 - 1 / c.k,
    ),
    # (sqrt(a) - sqrt(t))^2 >= 0.
    Claim(
        "The arithmetic and geometric means",
        id="arithmetic-geometric",
        statement=lambda c: 2 * c.sqrt(c.alpha * c.positive("t")) <= c.alpha + c.positive("t"),
    ),
    # It is concave, so log x <= x - 1; apply this to 1/x too.
    Claim(
        "The logarithm, from both sides",
        id="logarithm",
        statement=lambda c: [c.log(1 + c.alpha) <= c.alpha, c.log(1 + c.alpha) >= c.alpha / (1 + c.alpha)],
    ),
    # floor(x) > x - 1, and both sides are whole.
    Claim("Half of the steps, rounded down", id="half-the-steps", statement=lambda c: 2 * c.floor(c.k / 2) >= c.k - 1),
]

"""The quantities and update rules that the bounds share.

In the sketches G = X^T X has the extreme eigenvalues mu and L, N = Diag(X X^T) has the largest entry l, a is the step
size, e the error, r the residual, S = r^T N r, f = |X e|^2 / 2, and H the random matrix with e' = e - a H e + noise.
"""

from dataclasses import dataclass

from symbolic import Bernoulli, Normal, Scheme, SingleColumn, SingleRow

KACZMARZ = SingleRow("norm", "norm")
IMPORTANCE_SAMPLING = SingleRow("norm", "unbiased")
COORDINATE_DESCENT = SingleColumn("norm", "norm")


def mse(run, k):
    return run.trace(run.second_moment(k))


def start(c):
    return c.norm(c.beta0 - c.target) ** 2


def mu(c):
    return c.min_eigenvalue(c.G)


def L(c):
    return c.norm(c.G)


def longest_row(c):
    return c.norm(c.diag(c.X @ c.X.T))


def gradient_noise(c):
    return c.residual @ c.diag(c.X @ c.X.T) @ c.residual


def smoothness(c):
    return c.p * L(c) + (1 - c.p) * longest_row(c)


def batch(c):
    return c.integer("b", 1, c.n)


def mean_contracts(c, rate):
    return c.norm(c.mean(c.k)) <= rate**c.k * c.norm(c.beta0 - c.target)


@dataclass(frozen=True)
class NoisyGradient(Scheme):
    """Gradient descent with normal noise of deviation `s` in each entry of the gradient."""

    s: object

    def masks(self, n, d):
        return {"z": Normal(d, 1, self.s)}

    def update(self, state, X, y, alpha, masks):
        (beta,) = state
        return (beta + alpha * (X.T @ (y - X @ beta) + masks["z"]),)


@dataclass(frozen=True)
class LabelNoise(Scheme):
    """Gradient descent with fresh standard normal noise on each label."""

    def masks(self, n, d):
        return {"z": Normal(n, 1)}

    def update(self, state, X, y, alpha, masks):
        (beta,) = state
        return (beta + alpha * X.T @ (y + masks["z"] - X @ beta),)


@dataclass(frozen=True)
class Extragradient(Scheme):
    """A step along the gradient at the point that a gradient step would reach."""

    def masks(self, n, d):
        return {}

    def update(self, state, X, y, alpha, masks):
        (beta,) = state
        ahead = beta + alpha * X.T @ (y - X @ beta)
        return (beta + alpha * X.T @ (y - X @ ahead),)


@dataclass(frozen=True)
class UnbiasedMinibatch(Scheme):
    """Minibatches whose gradient is divided by the probability p of keeping a row."""

    p: object

    def masks(self, n, d):
        return {"W": Bernoulli(n, self.p)}

    def update(self, state, X, y, alpha, masks):
        (beta,) = state
        return (beta + alpha / self.p * X.T @ masks["W"] @ (y - X @ beta),)


def noisy_gradient(c):
    return NoisyGradient(c.positive("s"))

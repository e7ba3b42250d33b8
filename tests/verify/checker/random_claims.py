"""Small well-formed claims with every kind of node, each determined by a seed, and instances for them."""

import random
from fractions import Fraction

import numpy as np

from symbolic import (
    Averaged,
    Dropout,
    FixedBatch,
    GradientDescent,
    Minibatch,
    Momentum,
    ShuffledEpochs,
    SimplifiedDropout,
    SingleRow,
    WeightDecay,
)
from verify import Claim


class Writer:
    """Writes random expressions of a given type in one context. `bound` holds what enclosing binders offer."""

    def __init__(self, c, seed):
        self.c, self.rng = c, random.Random(seed)
        self.bound = {"whole": [], "vector": [], "matrix": []}

    def pick(self, depth, leaves, *inner):
        return self.rng.choice(inner if depth > 0 and self.rng.random() < 0.85 else leaves)()

    def binding(self, body, *kinds):
        """Return a function that writes the same body on every call, as tracing may call it again."""
        seed = self.rng.random()

        def function(*values):
            inner = Writer(self.c, seed)
            inner.bound = {kind: list(known) for kind, known in self.bound.items()}
            for kind, value in zip(kinds, values, strict=True):
                inner.bound[kind] += [value, value]
            return body(inner)

        return function

    def leaves(self, kind, *own):
        return [*own, *(lambda value=value: value for value in self.bound[kind])]

    def step(self):
        return self.rng.choice([0, 1, self.c.k, self.c.k + 1, *self.bound["whole"]])

    def whole(self, depth):
        c, w = self.c, lambda: self.whole(depth - 1)
        return self.pick(
            depth,
            self.leaves("whole", lambda: c.k, lambda: c.n, lambda: c.d, lambda: c.array(self.rng.randint(-2, 3))),
            lambda: w() + w(),
            lambda: w() - w(),
            lambda: w() * w(),
            lambda: w() // 2,
            lambda: w() % (c.d + 1),
            lambda: c.floor(c.real("x") + "1/7"),
            lambda: c.ceil(c.alpha * w() + "1/11"),
        )

    def number(self, depth):
        c, rng = self.c, self.rng
        x, v, A, S = (
            lambda kind=kind: kind(depth - 1) for kind in (self.number, self.vector, self.matrix, self.definite)
        )
        over = self.binding(lambda inner: inner.number(depth - 1), "whole")
        return self.pick(
            depth,
            [
                lambda: c.alpha,
                lambda: c.p,
                lambda: c.real("x"),
                lambda: self.whole(1),
                lambda: c.array(rng.choice([0.5, 3, 1 / 3])),
            ],
            lambda: x() + x(),
            lambda: x() - x(),
            lambda: x() * x(),
            lambda: x() / x(),
            lambda: -x(),
            lambda: abs(x()),
            lambda: x() ** rng.choice([2, 3.0, -1, c.k, c.p]),
            lambda: rng.choice([c.sqrt, c.log])(abs(x()) + c.p),
            lambda: c.exp(-abs(x())),
            lambda: rng.choice([c.min, c.max])(x(), x()),
            lambda: v() @ v(),
            lambda: c.norm(rng.choice([v, A])()),
            lambda: c.trace(A()),
            lambda: c.spectral_radius(rng.choice([A, S])()),
            lambda: rng.choice([c.min_eigenvalue, c.max_eigenvalue])(S()),
            lambda: v()[rng.choice([0, -1, c.d - 1])],
            lambda: c.norm(c.stack(c.X, v())[1:]),
            lambda: c.trace(c.kronecker(A(), [[1, x()], [2, 3]])),
            lambda: c.norm(c.stack(v(), x())),
            lambda: c.sum(over, rng.choice([c.k, c.n])),
            lambda: rng.choice([c.min, c.max])(over, c.k + 1),
            lambda: self.run().excess_loss(self.step()),
            lambda: self.run(noisy=False).expected_norm(rng.choice([0, 1, 2])),
            lambda: c.norm(self.run().cross_moment(self.step())),
            lambda: c.threshold(self.scheme()),
        )

    def vector(self, depth):
        c = self.c
        x, v, A = (lambda kind=kind: kind(depth - 1) for kind in (self.number, self.vector, self.matrix))
        return self.pick(
            depth,
            self.leaves("vector", lambda: c.beta0, lambda: c.real("v", "d"), lambda: c.X.T @ c.y),
            lambda: v() + v(),
            lambda: x() * v(),
            lambda: A() @ v(),
            lambda: v() @ A(),
            lambda: c.hadamard(v(), v()),
            lambda: A()[:, 0],
            lambda: c.eigenvalues(self.definite(depth - 1)),
            lambda: c.pseudo_inverse(c.X) @ c.y,
            lambda: c.iterate(self.binding(lambda inner: inner.vector(depth - 1), "vector", "whole"), v(), c.k),
            lambda: self.run().mean(self.step()),
            lambda: self.run().target,
        )

    def matrix(self, depth):
        c, rng = self.c, self.rng
        x, v, A, S = (
            lambda kind=kind: kind(depth - 1) for kind in (self.number, self.vector, self.matrix, self.definite)
        )
        return self.pick(
            depth,
            self.leaves(
                "matrix",
                lambda: c.G,
                lambda: c.I,
                lambda: c.real("A", "d", "d"),
                lambda: c.mask("M", "d"),
                lambda: c.mask("D", "d", self.step()),
            ),
            lambda: A() - A(),
            lambda: A() @ A(),
            lambda: A() / (abs(x()) + 1),
            lambda: A().T,
            lambda: A() ** rng.choice([2, c.k]),
            lambda: c.inverse(rng.choice([A, S])()),
            lambda: c.diag(rng.choice([A, v])()),
            lambda: c.outer(v(), v()),
            lambda: c.hadamard(A(), A()),
            lambda: c.start_covariance + S(),
            lambda: c.expect(self.binding(lambda inner: inner.matrix(depth - 1), "matrix"), "d"),
            lambda: getattr(self.run(), rng.choice(["second_moment", "covariance"]))(self.step()),
            lambda: self.run().target_covariance,
            lambda: getattr(c.moments(self.scheme(), c.p / (4 + c.trace(c.G))), rng.choice(["limit", "fixed_point"]))(),
            lambda: c.moments(Averaged(Minibatch(c.p)), c.p / (4 + c.trace(c.G))).scaled_limit(),
            lambda: c.moments(rng.choice([Minibatch, Dropout])).operator(c.G),
        )

    def definite(self, depth):
        c, rng = self.c, self.rng
        S = lambda: self.definite(depth - 1)  # noqa: E731
        return self.pick(
            depth,
            [lambda: c.G + c.I, lambda: c.alpha * c.I],
            lambda: (A := self.matrix(depth - 1)) @ A.T + c.p * c.I,
            lambda: S() + S(),
            lambda: c.sqrt(S()),
            lambda: c.exp(-(c.G / (1 + c.trace(c.G)))),
            lambda: c.log(S() + c.I),
            lambda: S() ** rng.choice([c.p, -0.5]),
        )

    def scheme(self):
        c = self.c
        return self.rng.choice(
            [
                GradientDescent,
                lambda: Minibatch(c.p),
                lambda: Dropout(c.sqrt(c.p)),
                lambda: SimplifiedDropout(c.p),
                lambda: FixedBatch(c.integer("b", 1, c.n)),
                SingleRow,
                lambda: ShuffledEpochs(1),
                lambda: Momentum(Minibatch("1/2"), c.p),
                lambda: WeightDecay(Minibatch(c.p), c.alpha),
            ]
        )()

    def run(self, noisy=True):
        c, rng = self.c, self.rng
        scheme = rng.choice(
            [self.scheme] * 3 + [lambda: Averaged(self.scheme(), 1), lambda: lambda k: Minibatch(c.p / (k + 1))]
        )()
        alpha = rng.choice(
            [c.alpha, c.alpha, c.sqrt(c.alpha), lambda k: c.alpha / c.sqrt(k + 1), lambda k: c.alpha if k < 1 else c.p]
        )
        return c.moments(scheme, alpha, **({"sigma": c.p} if noisy and rng.random() < 0.2 else {}))

    def proposition(self, depth):
        c, rng = self.c, self.rng
        x, P = lambda: self.number(depth), lambda: self.proposition(depth - 1)
        same = self.binding(lambda inner: inner.number(depth))
        comparisons = [
            lambda: x() < x(),
            lambda: x() <= x(),
            lambda: x() != x(),
            lambda: self.vector(depth) == self.vector(depth - 1),
            lambda: self.matrix(depth) << self.definite(depth),
            # These are often true, which gives the prover something to do.
            lambda: same() <= same() + rng.choice([abs, lambda y: y * y, lambda y: y])(self.number(1)),
            lambda: self.definite(depth) >> 0,
            lambda: (
                c.norm((A := self.matrix(depth - 1)) @ (v := self.vector(1)))
                <= rng.choice([1, c.p]) * c.norm(A) * c.norm(v)
            ),
        ]
        joined = [lambda: ~(P() & P()), lambda: P() | P(), lambda: P() == P(), lambda: c.implies(P(), P())]
        return rng.choice(comparisons + joined * (depth > 1))()


def random_claim(seed):
    hypotheses = [lambda c: [], lambda c: c.full_rank, lambda c: c.alpha * c.norm(c.G) <= 4][seed % 3]
    return Claim(
        f"Seed {seed}",
        hypotheses=hypotheses,
        statement=lambda c: Writer(c, seed).proposition(2 + seed % 2),
        random_start=seed % 7 == 0,
    )


def random_instance(seed):
    """Return values that floats hold exactly. The design is now and then singular or wide."""
    rng = np.random.default_rng(seed)
    n, d = int(rng.integers(1, 4)), int(rng.integers(1, 3))

    def eighths(*shape, low=-12, high=13):
        return (
            rng.integers(low, high, shape).astype(object) * Fraction(1, 8)
            if shape
            else Fraction(int(rng.integers(low, high)), 8)
        )

    values = {"n": n, "d": d, "k": int(rng.integers(4)), "b": int(rng.integers(1, n + 1))}
    values |= {"X": eighths(n, d), "y": eighths(n), "A": eighths(d, d), "beta0_factor": eighths(d, d), "x": eighths()}
    values |= {name: eighths(d) for name in ("beta0", "beta_star", "v")}
    values |= {"alpha": eighths(low=1, high=9), "p": eighths(low=1, high=8)}
    return values | {"M": rng.integers(2, size=d), "D": rng.integers(2, size=(3, d))}

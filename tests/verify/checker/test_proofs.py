"""The arithmetic that proves. No search runs here, so nothing else can hide a false proof or a missed one."""

import pytest
import sympy as sp
from verify.checker.proving.identities import prove, prove_small
from verify.checker.proving.induction import SymbolicMoments

from symbolic import GradientDescent, Minibatch, WeightDecay
from symbolic.algebra.evaluation import evaluate
from symbolic.model import LinearModel, RandomStart
from tests.enumeration import enumerate_moments
from verify import Claim

RIDGE = WeightDecay(GradientDescent(), 2)


def claim_that(statement, **fields):
    return Claim("A claim", statement=statement, **fields)


def A(c):
    return c.real("A", "d", "d")


@pytest.mark.parametrize(
    "sides",
    [
        lambda c: ((1 - c.p) * (1 + c.p) / c.alpha, c.alpha**-1 - c.p**2 / c.alpha),
        lambda c: (c.y @ c.X, c.X.T @ c.y),
        lambda c: (c.norm(c.y) ** 2, c.trace(c.outer(c.y, c.y))),
        lambda c: (c.outer(c.y, c.beta0) @ c.beta0, c.y * (c.beta0 @ c.beta0)),
        lambda c: (c.hadamard(A(c), c.I), c.diag(A(c))),
        lambda c: (c.inverse(A(c)) @ A(c) ** 2, A(c)),
        lambda c: (c.trace(c.identity("n")) + c.trace(c.identity(2)), c.n + 2),
        lambda c: (c.mask("W", "n") @ c.mask("W", "n"), c.mask("W", "n")),
        lambda c: (c.expect(lambda D: D @ c.y, "n", "1/4"), 0.25 * c.y),
    ],
)
def test_an_identity_is_proved_and_its_neighbours_are_not(sides):
    def changed(change):
        return prove(claim_that(lambda c: change(*sides(c))))

    proof = changed(lambda left, right: left == right)
    assert proof.scope.startswith("for every size")
    assert not proof.is_generic
    assert changed(lambda left, right: left == -right) is None
    assert changed(lambda left, right: [left == right, left == 2 * right]) is None
    assert changed(lambda left, right: [left == right, left != right]) is None


@pytest.mark.parametrize(
    "statement",
    [
        lambda c: [],
        lambda c: False,
        lambda c: c.p < c.p,
        lambda c: c.n == c.d,
        lambda c: A(c) == A(c).T,
        lambda c: c.beta0 @ A(c) == A(c) @ c.beta0,
        lambda c: c.mask("W", "d") == c.mask("V", "d"),
        lambda c: c.mask("W", "d") == c.expect(lambda D: c.mask("W", "d") @ D, "d"),
        lambda c: c.expect(lambda D: c.expect(lambda W: D @ W, "d"), "d") == c.p * c.I,
        lambda c: (c.real("x") ** 2) ** 0.5 == c.real("x"),
        lambda c: c.norm(c.real("x") * c.y) == c.real("x") * c.norm(c.y),
        lambda c: c.X[0] == c.X[0, 0],
        lambda c: c.norm(c.X) ** 2 == c.trace(c.G),
        lambda c: c.p == (c.p if c.p < 0.5 else 0),
        lambda c: c.mean(c.k) == c.mean(c.k + 1),
        lambda c: c.mean(c.k) == c.mean(c.k - 1),
        lambda c: c.mean(c.k) == c.mean(0),
        lambda c: c.mean(c.k) == c.mean(2 * c.k),
        lambda c: c.mean(c.k) == c.moments(alpha=2 * c.alpha).mean(c.k),
        lambda c: c.cross_moment(c.k) == 0,
    ],
)
def test_a_false_statement_has_no_proof_of_either_kind(statement):
    claim = claim_that(statement, scheme=GradientDescent)
    assert (prove(claim), prove_small(claim)) == (None, None)


def test_a_proof_about_moments_leaves_singular_designs_open():
    def statement(c):
        return c.mean(c.k + 2) == (c.I - c.alpha * c.p * c.G) ** 2 @ c.mean(c.k)

    proof = prove(claim_that(statement, scheme=Minibatch))
    assert proof.is_generic
    assert "target is unique" in proof.scope


@pytest.mark.parametrize(("scheme", "vanishes"), [(Minibatch, True), (RIDGE, False)])
def test_a_cross_moment_over_the_noise_is_zero_only_where_induction_shows_it(scheme, vanishes):
    assert bool(prove(claim_that(lambda c: c.cross_moment(c.k) == 0, scheme=scheme, noise=True))) == vanishes


def test_moments_given_y_have_their_shapes_and_relations():
    def statement(c):
        M = c.I - c.alpha * c.G
        return [
            c.second_moment(c.k + 1) == M @ c.second_moment(c.k) @ M,
            c.cross_moment(c.k) == c.outer(c.mean(c.k), c.residual),
        ]

    assert prove(claim_that(statement, scheme=GradientDescent))


def test_entries_are_proved_at_small_sizes_only():
    claim = claim_that(lambda c: (c.X @ c.beta0)[1] == sum(c.X[1, j] * c.beta0[j] for j in range(c.d)))
    assert prove(claim) is None
    assert prove_small(claim).is_generic
    assert prove_small(claim_that(lambda c: c.y[0] == c.y[1])) is None


@pytest.mark.parametrize(("sigma", "spread"), [(None, None), (3, [[5, 2], [2, 1]])], ids=["given", "random"])
@pytest.mark.parametrize("k", [0, 1])
def test_the_formulas_of_an_induction_have_the_values_of_the_enumeration(k, sigma, spread):
    n, d = sp.symbols("n d", integer=True, positive=True)
    X, y, start, scheme = (
        [[1, 0], [1, 1], [1, 2]],
        [2, 3] if sigma else [1, 2, 2],
        [1, -1],
        RIDGE if sigma else Minibatch("1/3"),
    )
    design, response = sp.MatrixSymbol("design", n, d), sp.MatrixSymbol("response", d if sigma else n, 1)
    beta0, covariance = sp.MatrixSymbol("start", d, 1), sp.MatrixSymbol("spread", d, d)
    values = {design: X, response: y, beta0: start, covariance: spread or sp.zeros(2)}
    values = {symbol: sp.ImmutableMatrix(value) for symbol, value in values.items()} | {n: 3, d: 2}
    step = sp.Rational(1, 10)
    found = SymbolicMoments(design, response, sigma, scheme, step, beta0, spread and covariance, run=0)
    given = (LinearModel(y, sigma), RandomStart(start, spread)) if sigma else (y, start)
    expected = enumerate_moments(X, given[0], scheme, step, k, given[1])
    for name in ("mean", "second_moment", "cross_moment"):
        assert evaluate(getattr(found, name)(k), values) == getattr(expected, name)


def test_the_start_is_known_at_every_size_and_at_small_ones():
    claim = claim_that(lambda c: c.mean(0) + c.target == c.beta0, scheme=GradientDescent)
    assert prove(claim)
    assert prove_small(claim)

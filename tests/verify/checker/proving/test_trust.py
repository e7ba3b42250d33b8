"""What stands between a proof and the word "proved"."""

import subprocess
import sys

import pytest

from symbolic import GradientDescent, Minibatch, WeightDecay
from verify import Claim, replay
from verify.checker.proving.kernel.proofs import ProofError
from verify.checker.proving.prover import prove

UNTRUSTED = (
    "verify.checker.proving.tactics", "verify.checker.proving.prover", "verify.checker.proving.exposition",
    "verify.checker.proving.notation", "verify.checker.search", "verify.checker.evaluation", "numeric", "reports",
    "highspy", "scipy.optimize",
)  # fmt: skip


def claim_that(statement, **fields):
    return Claim("A claim", statement=statement, **fields)


def A(c):
    return c.real("A", "d", "d")


def test_the_kernel_loads_no_tactic_solver_search_or_printer_of_proofs():
    code = "import sys, verify.checker.proving.kernel.replay; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "verify.checker.proving.kernel.facts" in loaded
    assert not [name for name in loaded if name.startswith(UNTRUSTED)]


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
        lambda c: ((c.X @ c.beta0)[1], c.sum(lambda j: c.X[1, j] * c.beta0[j], c.d)),
        lambda c: (c.mean(0) + c.target, c.beta0),
        lambda c: (c.mean(c.k + 2), (c.I - c.alpha * c.p * c.G) ** 2 @ c.mean(c.k)),
        lambda c: (c.cross_moment(c.k), c.outer(c.mean(c.k), c.residual)),
    ],
)
def test_the_proof_of_an_identity_is_none_of_its_neighbours(sides):
    def changed(change):
        return claim_that(lambda c: change(*sides(c)), scheme=Minibatch)

    true = changed(lambda left, right: left == right)
    replay(true, proof := prove(true).proof)
    for change in (lambda a, b: a == -b, lambda a, b: a == 2 * b, lambda a, b: a != b, lambda a, b: [a == b, a == -b]):
        with pytest.raises(ProofError):
            replay(changed(change), proof)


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
        lambda c: c.mask("W", "d", 0) == c.mask("W", "d", 1),
        lambda c: c.mask("W", "d") == c.expect(lambda D: c.mask("W", "d") @ D, "d"),
        lambda c: c.expect(lambda D: c.expect(lambda W: D @ W, "d"), "d") == c.p * c.I,
        lambda c: (c.real("x") ** 2) ** 0.5 == c.real("x"),
        lambda c: c.norm(c.real("x") * c.y) == c.real("x") * c.norm(c.y),
        lambda c: c.y[0] == c.y[1],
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
def test_a_false_statement_has_no_proof(statement):
    assert prove(claim_that(statement, scheme=GradientDescent), quick=True).proof is None


@pytest.mark.parametrize(("scheme", "vanishes"), [(Minibatch, True), (WeightDecay(GradientDescent(), 2), False)])
def test_a_cross_moment_over_the_noise_is_zero_only_for_least_squares(scheme, vanishes):
    claim = claim_that(lambda c: c.cross_moment(c.k) == 0, scheme=scheme, noise=True, hypotheses=lambda c: c.full_rank)
    assert bool(prove(claim, quick=not vanishes).proof) == vanishes

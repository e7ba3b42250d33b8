"""Verdicts on small claims whose truth is known."""

import math
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from verify.checker.search.witness import replayed

from symbolic import FixedBatch, GradientDescent, Minibatch, Momentum
from tests.enumeration import DropConnect
from verify import Claim, ClaimError, assert_holds, check
from verify.checker import verdicts
from verify.checker.evaluation.instance import Instance
from verify.checker.evaluation.outcome import certify
from verify.checker.proving import identities as proofs

BUDGET = 150


def verdict_on(statement, instances=BUDGET, **fields):
    return check(Claim("A claim", statement=statement, **fields), instances)


def A(c):
    return c.real("A", "d", "d")


def B(c):
    return c.real("B", "d", "d")


@pytest.mark.parametrize(
    "statement",
    [
        lambda c: c.norm(A(c) @ B(c)) <= c.norm(A(c)) * c.norm(B(c)),
        lambda c: c.norm(c.G) == c.norm(c.X) ** 2,
        lambda c: c.exp(c.p) >= 1 + c.p,
        lambda c: c.log(c.alpha) <= c.alpha - 1,
        lambda c: c.sqrt(c.alpha * c.p) <= (c.alpha + c.p) / 2,
        lambda c: c.G << c.norm(c.G) * c.I,
        lambda c: c.G >> 0,
        lambda c: c.norm(c.X @ c.pseudo_inverse(c.X) @ c.y) <= c.norm(c.y),
        lambda c: 0 < c.p < 1,
        lambda c: (c.p < 0.5) or (c.p**2 >= 0.25),
        lambda c: c.max(abs(entry) for entry in c.y) <= c.norm(c.y),
        lambda c: c.spectral_radius(A(c)) <= c.norm(A(c)),
        lambda c: c.p / 3 == (1 / 3) * c.p,
        lambda c: 0.1**c.k > 0,
        lambda c: c.max(*c.y) >= c.min(*c.y),
        lambda c: ([1] * c.n @ c.y) ** 2 <= c.n * (c.y @ c.y),
        lambda c: c.X @ c.pseudo_inverse(c.X) << c.identity(c.n),
        lambda c: (c.p < 0.3) == (c.p**2 < 0.09),
    ],
)
def test_a_true_statement_is_supported_even_where_it_ties_or_rounds(statement):
    assert verdict_on(statement).verdict == "supported"


@pytest.mark.parametrize(
    "statement",
    [
        lambda c: A(c) @ B(c) == B(c) @ A(c),
        lambda c: c.norm(A(c)) <= c.spectral_radius(A(c)),
        lambda c: c.norm(c.G) < c.trace(c.G),
        lambda c: c.exp(c.p) <= 1 + c.p + c.p**2 / 2,
        lambda c: c.G << c.diag(c.G),
        lambda c: c.p != c.array("1/2"),
        lambda c: 0.3 < c.p < 1,
        lambda c: c.n >= c.d,
        lambda c: c.d < 3,
        lambda c: (c.p < 0.3) != (c.p**2 < 0.09),
    ],
)
def test_a_false_statement_is_refuted_by_a_witness_that_replays(statement):
    claim = Claim("A claim", statement=statement)
    verdict = check(claim, BUDGET)
    assert verdict.verdict == "refuted"
    assert certify(claim, verdict.witness.values).broken is not None


def test_a_witness_is_small_enough_to_check_by_hand():
    witness = verdict_on(lambda c: A(c) @ B(c) == B(c) @ A(c)).witness
    left, right = (np.array(witness.values[name], dtype=int) for name in "AB")
    assert left.shape == (2, 2)
    assert np.abs([left, right]).max() == 1
    assert (left @ right != right @ left).any()


def test_two_irrational_sides_are_separated_by_a_fraction():
    witness = verdict_on(lambda c: c.sqrt(3 * c.p) <= c.sqrt(2 * c.p)).witness
    p = Fraction(witness.values["p"])
    assert 2 * p < Fraction(witness.between) ** 2 < 3 * p


def test_an_identity_is_proved_for_every_size():
    verdict = verdict_on(lambda c: c.trace(A(c) @ B(c)) == c.trace(B(c) @ A(c)))
    assert verdict.verdict == "proved"
    assert "for every size" in verdict.reason


def test_a_fixed_draw_is_not_averaged_with_the_mask_of_an_expectation():
    def statement(c):
        return c.expect(lambda D: c.mask("W", "d") @ D, "d") == c.p * c.mask("W", "d")

    assert verdict_on(statement).verdict == "proved"
    nested = verdict_on(lambda c: c.expect(lambda D: D @ c.expect(lambda W: D @ W, "d"), "d") == c.p**2 * c.I, 20)
    assert nested.verdict == "proved"


def test_a_proof_for_small_sizes_says_so_and_yields_to_a_larger_witness():
    proved = verdict_on(lambda c: c.trace(c.G) == sum(c.G[j, j] for j in range(c.d)))
    assert proved.verdict == "proved"
    assert "3×2 only" in proved.reason
    assert verdict_on(lambda c: c.trace(c.G) == sum(c.G[j, j] for j in range(c.min(c.d, 2)))).verdict == "refuted"


def test_a_proof_that_assumes_a_unique_target_yields_to_a_singular_witness():
    verdict = verdict_on(lambda c: c.target == c.moments(beta0=0 * c.beta0).target, scheme=Minibatch)
    assert verdict.verdict == "refuted"
    X = np.array([[float(Fraction(entry)) for entry in row] for row in verdict.witness.values["X"]])
    assert np.linalg.matrix_rank(X) < X.shape[1]


def test_a_proof_beside_a_witness_is_a_fault_of_the_checker(monkeypatch):
    monkeypatch.setattr(verdicts, "prove", lambda claim: proofs.Proof("for every size", is_generic=False))
    with pytest.raises(verdicts.DisagreementError):
        verdict_on(lambda c: c.p == 2 * c.p)


def test_hypotheses_that_nothing_meets_decide_nothing():
    verdict = verdict_on(lambda c: c.p == c.p, hypotheses=lambda c: c.norm(c.X) < 0)
    assert (verdict.verdict, verdict.met) == ("undecided", 0)


def test_a_limit_that_does_not_exist_is_no_support():
    verdict = verdict_on(lambda c: c.limit() >> 0, scheme=Minibatch, hypotheses=lambda c: c.full_rank)
    assert verdict.verdict == "undecided"
    assert "c.threshold()" in verdict.reason


def test_instances_without_a_value_are_counted():
    verdict = verdict_on(lambda c: c.inverse(c.G) >> 0)
    assert verdict.verdict == "supported"
    assert 0 < sum(verdict.undefined.values()) < verdict.met
    assert "singular" in verdict.reason


def test_an_irrational_step_can_be_certified():
    def halves(c):
        run = c.moments(GradientDescent(), c.sqrt(2) / c.norm(c.G))
        return c.norm(run.mean(c.k)) <= c.norm(run.mean(0)) / 2**c.k

    assert verdict_on(halves, hypotheses=lambda c: c.full_rank).verdict == "refuted"


def test_an_irrational_parameter_is_certified_on_a_diagonal_design():
    def statement(c):
        top, bottom = c.norm(c.X), c.sqrt(c.min_eigenvalue(c.G))
        return c.threshold(Momentum(GradientDescent(), ((top - bottom) / (top + bottom)) ** 2)) <= 3 / top**2

    assert verdict_on(statement, 300, hypotheses=lambda c: c.full_rank).verdict == "refuted"


def test_too_many_irrational_steps_are_refused_at_once():
    claim = Claim(
        "A claim", statement=lambda c: c.moments(Minibatch, lambda k: 1 / c.sqrt(k + 2)).second_moment(c.k) == 0
    )
    found = certify(claim, {"X": [[1]], "y": [1], "beta0": [0], "p": "1/2", "k": 100})
    assert "irrational numbers" in str(found.error)


@pytest.mark.parametrize(
    "run", [lambda c: c.moments(Minibatch(1 / 3), 1), lambda c: c.moments(GradientDescent, lambda k: 1 / (k + 3))]
)
def test_the_rounding_of_a_python_float_refutes_nothing(run):
    values = {"X": [[1]], "y": [0], "beta0": [3]}
    assert certify(Claim("True", statement=lambda c: run(c).mean(1)[0] <= 2), values).broken is None
    assert certify(Claim("False", statement=lambda c: run(c).mean(1)[0] <= 1.999999), values).broken is not None


def test_a_proof_with_an_inverse_says_that_it_must_exist():
    assert "where its inverses exist" in verdict_on(lambda c: c.inverse(c.G) @ c.G == c.I).reason


def test_a_branch_on_a_shape_is_not_proved_for_every_size():
    assert proofs.prove(Claim("False", statement=lambda c: (2 * c.G if c.X.shape[1] == 5 else c.G) == c.G)) is None


def test_a_plain_false_is_not_shown_as_numbers():
    assert str(verdict_on(lambda c: not c.p < 1).witness) == "At p = 1/2 it asserts False == True."


def test_a_ratio_that_only_rounds_to_one_says_so():
    assert verdict_on(lambda c: c.p < 1.00001 * c.p, 20).reason.endswith("just under 1.")


def test_thresholds_of_several_schemes_are_compared_over_an_integer():
    def mean_gradient_threshold(c, size):
        return size * c.threshold(FixedBatch(size))

    def grows(c):
        size = c.integer("b", 1, c.n - 1)
        return mean_gradient_threshold(c, size) <= mean_gradient_threshold(c, size + 1)

    def summed_grows(c):
        size = c.integer("b", 1, c.n - 1)
        return c.threshold(FixedBatch(size)) <= c.threshold(FixedBatch(size + 1))

    assert verdict_on(grows, 60, hypotheses=lambda c: c.full_rank).verdict == "supported"
    assert verdict_on(summed_grows, hypotheses=lambda c: c.full_rank).verdict == "refuted"


def test_a_users_rule_needs_no_more_code():
    verdict = verdict_on(
        lambda c: c.limit() == 0,
        30,
        scheme=DropConnect,
        hypotheses=lambda c: [c.full_rank, c.alpha < c.threshold()],
    )
    assert verdict.verdict == "refuted"


def test_the_verdict_depends_on_the_seed_and_not_on_the_executor():
    claim = Claim("A claim", statement=lambda c: c.norm(c.G) <= c.trace(c.G) + 1)
    with ThreadPoolExecutor(3) as pool:
        assert check(claim, BUDGET, seed=3, executor=pool) == check(claim, BUDGET, seed=3)
    assert check(claim, BUDGET, seed=4) != check(claim, BUDGET, seed=3)


def test_assert_holds_fails_with_the_witness():
    assert assert_holds(Claim("True", statement=lambda c: c.p**2 < c.p), 20).verdict == "supported"
    with pytest.raises(AssertionError, match="False is refuted: At p = 1/2"):
        assert_holds(Claim("False", statement=lambda c: c.p**2 > c.p), 20)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        (lambda c: c.nrom(c.X) <= 1, "nrom"),
        (lambda c: math.sqrt(c.p) <= 1, "c.sqrt"),
        (lambda c: np.linalg.norm(c.X) <= 1, "c.norm"),
        (lambda c: c.G * c.G == c.G, "ambiguous"),
        (lambda c: c.norm(1 - c.G) >= 0, r"a \* c.I"),
        (lambda c: c.G <= c.G, "A << B"),
        (lambda c: c.X @ c.X == c.X @ c.X, "Cannot multiply"),
        (lambda c: c.mean(c.k) == 0, "no scheme"),
        (lambda c: c.real("A", c.d + 1) == 0, "in quotes"),
        (lambda c: c.moments(FixedBatch).mean(1) == 0, "batch size"),
        (lambda c: c.moments(Minibatch).mean(-1) == 0, "k must be"),
        (lambda c: c.norm(c.X), "must return comparisons"),
        (lambda c: None, "must return comparisons"),
    ],
)
def test_a_mistake_is_reported_with_its_line(statement, cause):
    with pytest.raises(ClaimError, match=rf"test_verdicts.py, line {statement.__code__.co_firstlineno}: .*{cause}"):
        verdict_on(statement)


def test_a_moment_that_cancels_at_the_meant_probability_is_not_refuted_by_its_rounding():
    def statement(c):
        return c.norm(c.moments(Minibatch(1 / 3), 3, X=[[1]], y=[1], beta0=[c.real("b")]).mean(1)) + 1 <= 1

    assert verdict_on(statement).verdict == "supported"


def test_sides_that_nearly_tie_are_shown_with_enough_digits():
    claim = Claim("A claim", statement=lambda c: c.sqrt(2 + c.alpha) <= c.sqrt(2))
    witness = replayed(claim, Instance.of({"alpha": "1e-30"}))
    assert witness.lhs != witness.rhs

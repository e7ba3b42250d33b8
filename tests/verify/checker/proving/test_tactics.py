"""Each tactic proves a bound that needs it, and the prover gives up in order on what is too large."""

import pytest

from audit.bounds import TUNING
from tests.verify.checker.random_claims import random_claim
from verify import Claim, replay
from verify.checker.proving.prover import prove

BOUNDS = {claim.id: claim for claim in TUNING}
NEEDS = {
    "a full batch apart from a smaller one": "batch-interpolation",
    "the denominators of a limit's equation": "batch-limit",
    "a run that draws nothing": "descent-lemma",
    "a potential of higher degree": "descent-gradient-norm",
    "the change of a velocity": "heavy-ball-energy",
    "a potential in powers": "geometric-sum",
    "a trace that the hypotheses fix": "row-unit-length",
    "an expected norm": "kaczmarz-expected-norm",
    "a bound on an inverse": "least-squares-variance",
    "an inverse in an update rule": "proximal-rate",
    "the target's equation as a fact": "ridge-shrinks",
    "a sum of fourth powers": "minibatch-threshold-above",
    "a rational rate": "schedule-descent",
    "an average over k + 1 iterates": "averaged-loss",
}


@pytest.mark.parametrize("claim_id", NEEDS.values(), ids=NEEDS.keys())
def test_a_bound_is_proved_and_replays(claim_id):
    attempt = prove(BOUNDS[claim_id])
    assert attempt.proof, attempt.obstacle
    replay(BOUNDS[claim_id], attempt.proof)


def cyclic_sum(c):
    x = [c.positive(f"x{i}") for i in range(24)]
    return sum(x[i - 2] / (x[i - 1] + x[i]) for i in range(24)) >= 12


@pytest.mark.parametrize(
    "claim",
    [Claim("A cyclic sum", statement=cyclic_sum), random_claim(17), random_claim(265)],
    ids=["many denominators", "nested inverses", "many traces"],
)
def test_the_prover_gives_up_with_a_reason(claim):
    attempt = prove(claim, quick=True)
    assert attempt.proof is None
    assert attempt.obstacle.startswith("No proof was found")

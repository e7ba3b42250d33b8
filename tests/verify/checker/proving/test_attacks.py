"""A seeded part of `python -m audit.proofs`."""

import random
from functools import cache

import pytest

from audit.attacks import facts, neighbours, readings, steps
from audit.bounds import TUNING
from tests.verify.checker.random_claims import random_claim, random_instance
from verify.checker.language.tracing import trace
from verify.checker.proving.kernel.facts import FACTS
from verify.checker.proving.prover import prove

SEEDS = range(100, 112)
PROVED = ["row-interpolation", "row-limit", "kaczmarz-threshold", "row-loss-sum"]


@pytest.mark.parametrize("name", FACTS)
def test_a_fact_leads_from_true_premises_to_a_true_conclusion(name):
    found = facts.attack(name, most=150)
    assert not found.faults
    # The premise of a contradiction is the one that no instance may meet.
    assert found.is_usable == bool(found.met) == (name != "contradiction")


def test_the_attack_on_the_facts_finds_a_false_one(monkeypatch):
    true = FACTS["trace_of_product"]

    def without_symmetry(F, H):
        premises, conclusion = true.infer(F, H)
        return premises[:2], conclusion

    monkeypatch.setitem(FACTS, "trace_of_product", type(true)(true.kinds, without_symmetry))
    assert facts.attack("trace_of_product", most=150).faults


@pytest.mark.parametrize("name", readings.SCHEMES)
def test_the_moments_of_a_scheme_are_read_as_their_exact_values(name):
    is_random = name in ("minibatch", "heavy ball")
    found = readings.of_scheme(name, 1, brief=name != "minibatch", noise=is_random, random_start=is_random)
    assert found.count >= 2
    assert not found.faults


def test_random_terms_are_read_as_their_exact_values():
    found = sum(
        (readings.compared(trace(random_claim(seed)), [random_instance(seed)], whole=True) for seed in SEEDS),
        readings.Comparisons(),
    )
    assert found.count > 100
    assert not found.faults


@cache
def proved(claim_id):
    claim = next(claim for claim in TUNING if claim.id == claim_id)
    return claim, prove(claim).proof


@pytest.mark.parametrize("claim_id", PROVED)
def test_every_conclusion_in_a_proof_is_true(claim_id):
    proof = proved(claim_id)[1]
    found = steps.attack(proof.claim, proof.arguments, instances=1)
    assert found.rules.total() >= 10
    assert not found.faults


@pytest.mark.parametrize("claim_id", PROVED)
def test_a_proof_is_none_of_a_false_neighbour_even_when_it_is_damaged(claim_id):
    claim, proof = proved(claim_id)
    false = [neighbour for _, neighbour in neighbours.false_neighbours(claim, proof.claim, instances=0)]
    assert false
    damaged = random.Random(0).sample(list(steps.damaged(proof.arguments[0])), len(false))
    for neighbour, other in zip(false, damaged, strict=True):
        assert not steps.is_accepted(neighbour, proof.arguments)
        assert not steps.is_accepted(neighbour, [other])


def test_the_prover_fails_on_false_neighbours():
    claim, proof = proved("kaczmarz-threshold")
    false = dict(neighbours.false_neighbours(claim, proof.claim, instances=0))
    assert prove(claim, false["a constant moved"], quick=True).proof is None

"""All readers of a term agree, on random small claims. SGD_VERIFY_CLAIMS=2000 makes the run longer."""

import os
import pickle
from dataclasses import replace
from functools import cache
from typing import get_args

import numpy as np
import pytest
from flint import arb

from symbolic.intervals import balls, results
from symbolic.model import working_precision
from tests.verify.checker.random_claims import random_claim, random_instance
from verify.checker.evaluation.exact import ExactReader, UndefinedTermError
from verify.checker.evaluation.floats import FloatBatch, FloatReader, assess_instances
from verify.checker.evaluation.floats.assessment import float_instance
from verify.checker.evaluation.outcome import certify
from verify.checker.language.presentation import present
from verify.checker.language.printing import shown
from verify.checker.language.terms import COMPARATORS, Operation, ProofOperation, subterms
from verify.checker.language.tracing import BranchesError, trace
from verify.checker.proving.prover import prove

SEEDS = range(int(os.environ.get("SGD_VERIFY_CLAIMS", 40)))


def instances(seed, count=2):
    return [random_instance(1000 * seed + place) for place in range(count)]


@cache
def traced_on(seed):
    """Return the claim as terms; one that branches is traced on its first instance."""
    try:
        return trace(random_claim(seed))
    except BranchesError:
        return certify(random_claim(seed), instances(seed)[0]).traced


def exact_sides(seed):
    """Yield each instance, each side of a comparison that has a value there, and that value."""
    if traced := traced_on(seed):
        sides = {side: None for term in subterms(traced.statements) if term.op in COMPARATORS for side in term.args}
        for values in instances(seed):
            reader = ExactReader(values)
            for side in sides if certify(replace(traced, hypotheses=(), statements=()), values).met else ():
                try:
                    with working_precision(128):
                        found = reader.array(side)
                except UndefinedTermError:
                    continue
                yield values, side, found


def test_the_claims_hold_every_kind_of_node():
    seen = {term.op for seed in range(300) if (traced := traced_on(seed)) for term in subterms(traced.statements)}
    assert seen == set(get_args(Operation)) - set(get_args(ProofOperation))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_claim_prints_and_its_terms_pickle(seed):
    text = present(traced := traced_on(seed) or trace(random_claim(0)))
    assert all(formula.text and formula.latex.count("{") == formula.latex.count("}") for formula in text.statements)
    copy = pickle.loads(pickle.dumps(traced))
    assert (copy.hypotheses, copy.statements) == (traced.hypotheses, traced.statements)


@pytest.mark.parametrize("seed", SEEDS)
def test_fractions_intervals_and_floats_give_the_same_values(seed, monkeypatch):
    for values, side, exact in list(exact_sides(seed)):
        with monkeypatch.context() as patch, working_precision(90):
            # Every sum and product becomes a ball, and no moment comes from the exact route if intervals have it.
            patch.setattr(balls, "_FRACTION_LENGTH", 0.1)
            patch.setattr(results, "_QUICK_WORK", 0)
            try:
                enclosed = ExactReader(values).array(side)
                assert all(arb(one).overlaps(arb(other)) for one, other in zip(exact.flat, enclosed.flat, strict=True))
            except UndefinedTermError as error:
                assert not error.is_certain  # noqa: PT017
        variables = traced_on(seed).variables
        batch = FloatBatch({name: one[None] for name, one in float_instance(values, variables).items()}, 1, 1, 2)
        with np.errstate(all="ignore"):
            rows = FloatReader(batch, variables).value(side).floats.reshape(-1, exact.size)
        # The perturbed copies show how well floats know the value.
        floats, error = rows[0], 4 * np.abs(rows - rows[0]).max()
        centres, radii = (np.array([float(part(arb(one))) for one in exact.flat]) for part in (arb.mid, arb.rad))
        # Where floats have no value they say so, and the search leaves the instance out.
        is_near = np.abs(floats - centres) <= radii + error + 1e-9 * (1 + np.abs(centres).max())
        assert (is_near | ~np.isfinite(floats + error) | ~np.isfinite(centres)).all(), shown(side)


@pytest.mark.parametrize("seed", SEEDS)
def test_floats_and_certificates_agree_on_what_holds(seed):
    if traced := traced_on(seed):
        seen = assess_instances(traced, instances(seed))
        for place, values in enumerate(instances(seed)):
            found = certify(traced, values)
            assert not (found.holds and seen.violated[place])
            assert not (found.broken and seen.holds[place] and not found.is_tie)
            assert not (found.met and seen.unmet[place])
            assert not (found.error and found.error.is_certain and (seen.violated[place] or seen.holds[place]))


def test_nothing_that_is_proved_is_false_on_an_instance():
    proved = [seed for seed in SEEDS if prove(random_claim(seed), quick=True).proof]
    assert len(proved) > len(SEEDS) / 20
    for seed in proved:
        assert not any(certify(traced_on(seed), values).broken for values in instances(seed, 5)), seed

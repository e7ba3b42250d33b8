"""How much does the prover prove, and can it be made to prove what is false?

Run as `python -m audit.proofs [PART ...]`, with parts from PARTS. The shares that it proves are only counted.
"""

import random
import sys
from collections import Counter
from functools import cache

from tests.verify.checker.random_claims import random_claim, random_instance
from verify.checker.language.tracing import BranchesError, trace
from verify.checker.proving.kernel.facts import FACTS
from verify.checker.proving.prover import prove
from verify.claims import catalogue

from .attacks import facts, neighbours, readings, steps
from .bounds import TUNING, blind, mixed

RANDOM_CLAIMS, DAMAGES_PER_PROOF = 400, 6


def with_variations(claim):
    yield claim
    for other in (*claim.related, *filter(None, [claim.correction])):
        yield from with_variations(other)


def built_in():
    return [claim for entry in catalogue.entries() for claim in with_variations(entry.load())]


def random_claims():
    for seed in range(RANDOM_CLAIMS):
        try:
            yield seed, (claim := random_claim(seed)), trace(claim)
        except BranchesError:
            continue


@cache
def proved():
    """Return the tuning bounds and the built-in claims that have a proof, each with it."""
    return [(claim, proof) for claim in (*TUNING, *built_in()) if (proof := prove(claim).proof)]


def reported(summary, faults):
    print(summary, *(f"  FAULT: {str(fault)[:400]}" for fault in faults), sep="\n", flush=True)
    return len(faults)


def shares():
    for name, claims, with_hints in (("tuning", TUNING, mixed.HINTED), ("blind", blind.BOUNDS, blind.HINTED)):
        unaided = {claim.id for claim in claims if prove(claim).proof}
        hinted = {key for key, claim in with_hints.items() if key not in unaided and prove(claim).proof}
        missed = [claim.id for claim in claims if claim.id not in unaided | hinted]
        print(f"Of {len(claims)} {name} bounds, {len(unaided)} are proved unaided, {len(unaided | hinted)} with hints.")
        print("  Not proved:", *missed, flush=True)
    return 0


def attacked_facts():
    found = {name: facts.attack(name, seeds=12, most=600) for name in FACTS}
    idle = [f"{name} was never applied" for name, one in found.items() if not one.is_usable and name != "contradiction"]
    summary = f"{len(found)} facts were applied {sum(one.met for one in found.values()):,} times with true premises."
    return reported(summary, [*idle, *(fault for one in found.values() for fault in one.faults)])


def attacked_readings():
    settings = {}, {"noise": True, "random_start": True}
    of_schemes = (readings.of_scheme(name, 4, **setting) for name in readings.SCHEMES for setting in settings)
    moments = sum(of_schemes, readings.Comparisons())
    of_claims = (readings.compared(traced, [random_instance(seed)], whole=True) for seed, _, traced in random_claims())
    terms = sum(of_claims, readings.Comparisons())
    summary = (
        f"{moments.count:,} moments of {len(readings.SCHEMES)} schemes and {terms.count:,} random terms were compared."
    )
    return reported(summary, (moments + terms).faults)


def attacked_steps():
    found = [steps.attack(proof.claim, proof.arguments) for _, proof in proved()]
    rules = sum((one.rules for one in found), Counter())
    reached = sum(bool(one.rules) for one in found)
    summary = f"{rules.total():,} conclusions in {reached} of {len(found)} proofs were evaluated: {dict(rules)}."
    return reported(summary, [fault for one in found for fault in one.faults])


def attacked_neighbours():
    changes, faults = Counter(), []
    for claim, proof in proved():
        for change, false in neighbours.false_neighbours(claim, proof.claim):
            changes[change] += 1
            if steps.is_accepted(false, proof.arguments) or prove(claim, false, quick=True).proof:
                faults.append(f"{claim.id}, with {change}")
    return reported(
        f"{changes.total()} false neighbours of {len(proved())} claims were tried: {dict(changes)}.", faults
    )


def attacked_random_claims():
    proofs = [(claim, traced, prove(claim, traced, quick=True).proof) for _, claim, traced in random_claims()]
    faults = [claim.title for claim, traced, proof in proofs if proof and neighbours.is_refuted(claim, traced, 60)]
    return reported(f"{sum(bool(proof) for *_, proof in proofs)} of {len(proofs)} random claims were proved.", faults)


def attacked_by_damage():
    """A damaged proof may still be a proof, as where a term of a sum is zero. Then each of its steps must be true."""
    tried, accepted, faults = 0, 0, []
    for claim, proof in proved():
        first, *rest = proof.arguments
        copies = list(steps.damaged(first))
        for copy in random.Random(0).sample(copies, min(DAMAGES_PER_PROOF, len(copies))):
            tried += 1
            if steps.is_accepted(proof.claim, [copy, *rest]):
                accepted += 1
                faults += [(claim.id, fault) for fault in steps.attack(proof.claim, [copy, *rest], 1).faults]
    return reported(f"Of {tried} damaged proofs, {tried - accepted} were rejected; the rest were attacked.", faults)


PARTS = {
    "shares": shares,
    "facts": attacked_facts,
    "readings": attacked_readings,
    "steps": attacked_steps,
    "neighbours": attacked_neighbours,
    "random": attacked_random_claims,
    "damage": attacked_by_damage,
}

if __name__ == "__main__":
    sys.exit(int(bool(sum(PARTS[name]() for name in sys.argv[1:] or PARTS))))

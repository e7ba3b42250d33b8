"""The verdict on one statement, by proof, by search and by certificate."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from numeric.parallel import ordered_map
from symbolic.model import LimitError, UnstableStepError, whole_number

from .disagreement import DisagreementError
from .evaluation.outcome import Evaluation, certify
from .language.claim import Claim
from .language.errors import ClaimError, located
from .evaluation.instance import Instance
from .proving.identities import prove, prove_small
from .search.climbing import Round, SearchTally, run_round
from .search.equations import is_unmet_equation
from .search.shrinking import certified, diagonalised, exactly, shrink
from .search.witness import Witness, listed, replayed, written

DEFAULT_INSTANCES = 3000
MAX_INSTANCES = 10**7
ROUND = 100
FIRST_ROUND = 200
ROUNDS_PAST_A_TIE = 3
"""A tie refutes a strict inequality, but a clear violation convinces more and is worth a short wait."""
ATTEMPTS_IN_DOUBT = 6
"""How many suspects are examined once exact arithmetic has failed to settle one."""
SIMPLEST = 10
CROSS_CHECK = 60
"""How many instances are searched after a proof for every size, as a check on the proof."""
UNSOLVED = (
    "The search cannot solve an equation among the hypotheses, so it met them only by luck. "
    "Build the equation into the claim instead, as with c.moments(X=..., alpha=...)."
)

Word = Literal["proved", "refuted", "supported", "undecided"]


@dataclass(frozen=True)
class Verdict:
    verdict: Word
    reason: str
    """The scope of a proof, what the search saw, or why nothing is decided."""
    witness: Witness | None = None
    tried: int = 0
    met: int = 0
    """How many of the instances tried met the hypotheses."""
    undefined: Mapping[str, int] = field(default_factory=dict)
    """How many of those could not be evaluated, by reason."""
    ratio: float | None = None
    """The largest lhs/rhs that the search saw, recomputed exactly."""
    tightest: dict[str, Any] | None = None

    @property
    def holds(self) -> bool:
        return self.verdict in ("proved", "supported")

    def __bool__(self) -> bool:
        return self.holds

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "witness": self.witness and self.witness.as_json()}

    def __repr__(self) -> str:
        return f"{self.verdict}: {self.witness or self.reason}"


def check(claim: Claim, instances: int = DEFAULT_INSTANCES, seed: int = 0, executor: Executor | None = None) -> Verdict:
    """Return the verdict on the claim as it stands, from a search of up to `instances` instances.

    The verdict depends on the seed alone, not on the executor.

    >>> check(Claim("Squares grow", statement=lambda c: c.p**2 >= c.p))
    refuted: At p = 1/2 it asserts 1/2 <= 1/4.
    """
    if not isinstance(claim, Claim):
        raise ClaimError(f"check needs a verify.Claim; got {claim!r}.")
    instances, seed = whole_number(instances, "instances", minimum=1), whole_number(seed, "seed")
    if instances > MAX_INSTANCES:
        raise LimitError(f"instances is {instances:,}, past the limit of {MAX_INSTANCES:,}. Use several seeds instead.")
    proof = prove(claim)
    if proof and not proof.is_generic:
        searched = _search(claim, min(instances, CROSS_CHECK), seed, executor, is_proved=True)
        if searched.witness:
            raise DisagreementError(f"{claim.title!r} has a proof and a witness. {searched.witness}")
    if not proof or proof.is_generic or not searched.holds:
        searched = _search(claim, instances, seed, executor, is_proved=bool(proof))
    if searched.holds and (proof := proof or prove_small(claim)):
        return replace(searched, verdict="proved", reason=f"Both sides reduce to the same formula {proof.scope}.")
    return searched


def assert_holds(claim: Claim, instances: int = DEFAULT_INSTANCES, seed: int = 0) -> Verdict:
    """Fail a test unless the claim is proved or supported."""
    __tracebackhide__ = True
    verdict = check(claim, instances, seed)
    if not verdict.holds:
        raise AssertionError(f"{claim.title} is {verdict}")
    return verdict


def _rounds(claim: Claim, instances: int, seed: int) -> list[Round]:
    first = min(FIRST_ROUND, -(-instances // 4))
    # A small budget goes to many short rounds, so that it still sees many sizes.
    length = min(ROUND, max(5, instances // 12))
    sizes = [first, *(min(length, instances - start) for start in range(first, instances, length))]
    return [Round(claim, seed, index, size) for index, size in enumerate(sizes)]


def _search(claim: Claim, instances: int, seed: int, executor: Executor | None, is_proved: bool) -> Verdict:
    total, doubt, attempts = SearchTally(), None, ATTEMPTS_IN_DOUBT
    tie, patience = None, ROUNDS_PAST_A_TIE
    # Rounds hold the interpreter's lock, so more threads would only slow the first of them.
    workers = 1 if executor is None else None
    rounds = ordered_map(
        run_round, _rounds(claim, instances, seed), workers=workers, executor=executor, label="Searching"
    )
    with closing(rounds):
        for findings in rounds:
            total.add(findings)
            if findings.violation:
                witness, doubt = _examined(claim, findings.violation, doubt)
                if witness:
                    return _refuted(witness, total)
                attempts -= doubt is not None
            tie = tie or next(filter(None, (_witness_near(claim, suspect) for suspect in findings.ties)), None)
            patience -= tie is not None
            if patience < 0 or not attempts:
                break
    if tie:
        return _refuted(tie, total)
    _raise_if_always_rejected(total)
    if doubt := doubt or _obstacle(claim, total) or (UNSOLVED if total.solved == {False} and not is_proved else None):
        return _verdict("undecided", doubt, total)
    return _supported(claim, total)


def _witness_near(claim: Claim, suspect: Instance) -> Witness | None:
    instance, found = certified(claim, suspect)
    return None if found.broken is None else _witness(claim, instance)


def _examined(claim: Claim, suspect: Instance, doubt: str | None) -> tuple[Witness | None, str | None]:
    """Return a witness near the suspect, or a doubt if exact arithmetic can neither confirm nor dismiss it."""
    instance, found = certified(claim, suspect)
    if found.broken is not None:
        return _witness(claim, instance), f"It fails at {_plain(instance)}, but not on replay. Is the claim random?"
    cause = _unsettled(claim, found)
    witness = _witness_near(claim, diagonalised(suspect)) if cause else None
    if witness or doubt or not cause:
        return witness, doubt
    # Smaller numbers are often rational where these are not.
    simplest = list(shrink(claim, instance))[:SIMPLEST]
    witness = next(filter(None, (replayed(claim, simpler) for simpler in simplest)), None)
    return witness, f"Floats suggest that it fails at {_plain(simplest[0])}, but in exact arithmetic: {cause}."


def _unsettled(claim: Claim, found: Evaluation) -> str | None:
    """Return why exact arithmetic does not dismiss a suspect."""
    if found.met is False:
        failing = [relation for relation in found.hypotheses if relation.judgement.holds is False]
        return "no fractions meet its equations" if failing and all(map(is_unmet_equation, failing)) else None
    if found.error:
        return located(found.error, claim.files).rstrip(".")
    return "intervals cannot settle it" if found.met is None or found.doubtful else None


def _plain(instance: Instance) -> str:
    return listed(written(instance))


def _witness(claim: Claim, instance: Instance) -> Witness | None:
    return next(filter(None, (replayed(claim, simpler) for simpler in shrink(claim, instance))), None)


def _refuted(witness: Witness, total: SearchTally) -> Verdict:
    return _verdict("refuted", "A witness meets the hypotheses and breaks the statement.", total, witness=witness)


def _verdict(word: Word, reason: str, total: SearchTally, **details: Any) -> Verdict:
    return Verdict(word, reason, tried=total.tried, met=total.met, undefined=dict(total.undefined), **details)


def _raise_if_always_rejected(total: SearchTally) -> None:
    """An argument that no instance makes valid is a mistake in the claim."""
    if total.undefined.total() == total.met and total.rejected.total() >= (total.met or total.tried):
        raise ClaimError(total.rejected.most_common(1)[0][0])


def _obstacle(claim: Claim, total: SearchTally) -> str | None:
    """Return why a search without a witness is still no support."""
    if not total.met:
        causes = "".join(
            f" On {count:,} they had no value: {why}." for why, count in total.undefined_hypotheses.most_common(1)
        )
        return f"None of {total.tried:,} instances met the hypotheses.{causes}"
    if total.unstable:
        for tolerance in (0.1, 1e-3, 1e-9):
            instance = exactly(claim, total.unstable, tolerance)
            found = certify(claim, instance)
            if found.met and isinstance(found.error, UnstableStepError):
                return (
                    f"The hypotheses allow {_plain(instance)}, where the limit does not exist. "
                    "Add the hypothesis c.alpha < c.threshold()."
                )
    if 2 * total.undefined.total() > total.met:
        return f"Of {total.met:,} instances that met the hypotheses, {_undefined(total)}"
    return None


def _undefined(total: SearchTally) -> str:
    [(reason, _)] = total.undefined.most_common(1)
    return f"{total.undefined.total():,} could not be evaluated; most often: {reason.rstrip('.')}."


def _supported(claim: Claim, total: SearchTally) -> Verdict:
    reason = f"No witness among {total.met:,} instances that met the hypotheses, of {total.tried:,} tried."
    ratio = tightest = None
    for instance in (exactly(claim, total.tightest, tolerance) for tolerance in (1e-7, 1e-13) if total.tightest):
        found = certify(claim, instance)
        if found.broken is not None and (witness := _witness(claim, instance)):
            return _refuted(witness, total)
        if found.ratio is not None:
            ratio, tightest = found.ratio, written(instance)
            break
    if total.undefined:
        reason += f" Of those, {_undefined(total)}"
    if not total.separated:
        reason += " The sides were equal on all of them, up to rounding."
    elif ratio is not None:
        shown = f"{ratio:.4g}"
        reason += f" The largest lhs/rhs was {'just under 1' if shown == '1' and ratio < 1 - 1e-12 else shown}."
    return _verdict("supported", reason, total, ratio=ratio, tightest=tightest)

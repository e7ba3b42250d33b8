"""The verdict on one statement, by proof, by search and by certificate."""

from __future__ import annotations

import traceback
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from symbolic.model import InputError, LimitError, whole_number

from .disagreement import DisagreementError
from .evaluation.instance import Written, written
from .language.claim import Claim
from .language.errors import ClaimError, located
from .language.presentation import ClaimText, present
from .language.tracing import BranchesError, TracedClaim, trace
from .proving.proof import Proof
from .proving.prover import prove
from .search import summary
from .search.ranges import SearchRanges
from .search.searching import WitnessSearch
from .search.witnesses import Witness, examine

DEFAULT_INSTANCES = 3000
MAX_INSTANCES = 10**7
UNSOLVED = (
    "The search cannot solve an equation among the hypotheses, so it met them only by luck. "
    "Build the equation into the claim instead, as with c.moments(X=..., alpha=...)."
)
_LEAST_RESOLVED_SHARE = 0.05
_LARGEST_TIGHTEST = 200
"""The most numbers in an instance that is written out as the tightest."""

Word = Literal["proved", "refuted", "supported", "undecided"]


@dataclass(frozen=True)
class Verdict:
    """What `check` found of a claim: proved, refuted, supported or undecided, and on what evidence."""

    verdict: Word
    reason: str
    """A summary of the proof, what the search saw, or why nothing is decided."""
    witness: Witness | None = None
    tried: int = 0
    met: int = 0
    """How many of the instances tried met the hypotheses."""
    undefined: Mapping[str, int] = field(default_factory=dict)
    """How many of those could not be evaluated or resolved, by reason."""
    ratio: float | None = None
    """The largest lhs/rhs that the search saw away from trivial ties. It is exact where there is a `tightest`."""
    tightest: dict[str, Written] | None = None
    proof: Proof | None = field(default=None, compare=False)
    obstacle: str = ""
    """Why a claim that is not refuted has no proof."""
    resolved: int = 0
    """How many of the instances that met the hypotheses count, because their sides could be compared."""
    reach: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """The least and the greatest n, d, k and other integers among those."""
    skipped: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """For each reason to leave out whole sizes, the least of them."""
    checked: ClaimText = field(default_factory=ClaimText, compare=False)
    """The claim in print, as it was checked."""

    @property
    def holds(self) -> bool:
        return self.verdict in ("proved", "supported")

    def __bool__(self) -> bool:
        return self.holds

    def as_json(self) -> dict[str, object]:
        plain = {name: value for name, value in vars(self).items() if name != "checked"}
        return plain | {
            "witness": self.witness and self.witness.as_json(),
            "proof": self.proof and self.proof.as_json(),
        }

    @property
    def _headline(self) -> str:
        return f"{self.verdict}: {self.witness or self.reason}"

    def __repr__(self) -> str:
        lines = self._headline, self.checked.text, self.obstacle and f"  No proof: {self.obstacle}"
        return "\n".join(filter(None, lines))

    def _repr_markdown_(self) -> str:
        remark = " ".join(filter(None, [self.checked.remark, self.obstacle and f"No proof: {self.obstacle}"]))
        return replace(self.checked, remark=remark).markdown(self._headline)


def check(
    claim: Claim,
    instances: int = DEFAULT_INSTANCES,
    seed: int = 0,
    executor: Executor | None = None,
    *,
    ranges: SearchRanges | None = None,
) -> Verdict:
    """Return the verdict on the claim as it stands.

    `instances` is the budget of the search, in units of about a millisecond of work, each of which buys many
    instances. The verdict depends on the seed alone, not on the executor or on the speed of the machine.

    >>> check(Claim("Squares grow", statement=lambda c: c.p**2 >= c.p)).witness.values
    {'p': '1/2'}
    """
    if not isinstance(claim, Claim):
        raise ClaimError(f"check needs a verify.Claim; got {claim!r}.")
    instances, seed = read_budget(instances), whole_number(seed, "seed")
    traced = traced_or_branching(claim)
    with mistakes_located(claim):
        search = WitnessSearch(claim, traced, read_ranges(ranges), seed, executor)
        search.glance(instances)
        attempt, obstacle = None, ""
        if isinstance(traced, BranchesError):
            obstacle = f"{traced}, so it is searched along one path at a time. c.sum, c.max, & and | need no branch."
        elif search.witness is None:
            # Whoever gives a hint expects a proof, so that gets the full budget before the search does.
            attempt = prove(claim, traced, quick=not (claim.using or claim.invariant))
        # After a proof, the search goes on only to show that the hypotheses can be met.
        for stage in (search.open, search.widen):
            if attempt is None or attempt.proof is None or not search.tally.resolved:
                stage(instances)
        if isinstance(traced, TracedClaim) and attempt and not (attempt.proof or attempt.is_final or search.witness):
            attempt = prove(claim, traced)
        verdict = concluded(claim, search, attempt.proof if attempt else None)
    obstacle = attempt.obstacle if attempt else obstacle
    checked = replace(present(traced if isinstance(traced, TracedClaim) else claim), remark="")
    return replace(verdict, checked=checked, obstacle="" if verdict.witness else obstacle)


def assert_holds(claim: Claim, instances: int = DEFAULT_INSTANCES, seed: int = 0) -> Verdict:
    """Fail a test unless the claim is proved or supported."""
    __tracebackhide__ = True
    verdict = check(claim, instances, seed)
    if not verdict.holds:
        raise AssertionError(f"{claim.title} is {verdict}")
    return verdict


def assert_proved(claim: Claim, instances: int = DEFAULT_INSTANCES, seed: int = 0) -> Verdict:
    """Fail a test unless the claim is proved."""
    __tracebackhide__ = True
    verdict = check(claim, instances, seed)
    if verdict.verdict != "proved":
        raise AssertionError(f"{claim.title} is not proved, but {verdict}")
    return verdict


def read_budget(instances: object) -> int:
    """Return the budget of a search, after checking it."""
    count = whole_number(instances, "instances", minimum=1)
    if count > MAX_INSTANCES:
        raise LimitError(f"instances is {count:,}, past the limit of {MAX_INSTANCES:,}. Use several seeds instead.")
    return count


def read_ranges(ranges: object) -> SearchRanges:
    """Return the ranges of a search, after checking them."""
    if not isinstance(ranges, SearchRanges | None):
        raise InputError(f"ranges must be like verify.SearchRanges(d=128); got {ranges!r}.")
    return ranges or SearchRanges()


def traced_or_branching(claim: Claim) -> TracedClaim | BranchesError:
    """Return the claim as terms, or the error that says where Python branches in it."""
    try:
        return trace(claim)
    except BranchesError as branches:
        return branches


@contextmanager
def mistakes_located(claim: Claim) -> Iterator[None]:
    """Report an error in a user's own rule as a mistake in the claim. Any other is a fault of ours, and passes."""
    try:
        yield
    except (ClaimError, DisagreementError):
        raise
    except Exception as error:
        *_, last = traceback.extract_tb(error.__traceback__)
        if last.filename not in claim.files:
            raise
        raise ClaimError(located(error, claim.files)) from error


def concluded(claim: Claim, search: WitnessSearch, proof: Proof | None) -> Verdict:
    """Return the verdict that a finished search and a proof, if there is one, come to."""
    tally, reasons = search.tally, Counter[str]()
    for gap, count in tally.gaps.items():
        reasons[gap.reason] += count
    reach = {name: (tally.least[name], tally.greatest[name]) for name in tally.least}
    counted = Verdict(
        "undecided",
        "",
        None,
        tally.tried,
        tally.met,
        dict(reasons),
        resolved=tally.resolved,
        reach=reach,
        skipped=tally.skipped,
    )
    if search.witness is None and proof is not None and (tally.resolved or tally.tied):
        return replace(counted, verdict="proved", reason=proof.summary, proof=proof)
    if search.witness is None and (hindrance := _hindrance(search)):
        return replace(counted, reason=hindrance)
    ratio, tightest = (None, None) if search.witness else _tightest(search)
    if search.witness is None:
        sentences = summary.reach(tally), *summary.omissions(tally), *summary.tightness(tally, ratio)
        return replace(counted, verdict="supported", reason=" ".join(sentences), ratio=ratio, tightest=tightest)
    if proof is not None:
        raise DisagreementError(f"{claim.title!r} has a proof and a witness. {search.witness}")
    reason = "A witness meets the hypotheses and breaks the statement."
    return replace(counted, verdict="refuted", reason=reason, witness=search.witness)


def _hindrance(search: WitnessSearch) -> str | None:
    """Return why a search without a witness is still no support."""
    tally = search.tally
    _raise_if_always_rejected(search)
    if search.doubts or (search.tie_doubts and 2 * tally.tied > tally.met):
        return [*search.doubts, *search.tie_doubts][0]
    remarks = summary.omissions(tally)
    if tally.solved == {False} and tally.blind_sizes <= tally.seen_sizes:
        return UNSOLVED
    if not tally.met:
        return " ".join([f"None of {tally.tried:,} instances met the hypotheses.", *remarks])
    for gap, instance in tally.examples.items():
        if gap.kind == "unstable" and (unstable := examine(search.subject, instance).unstable):
            return unstable
    without_value = sum(count for gap, count in tally.gaps.items() if gap.kind != "skipped")
    if 2 * without_value > tally.met or tally.resolved < _LEAST_RESOLVED_SHARE * tally.met:
        failed = f"{tally.gaps.total():,} could not be evaluated; most often: {summary.most_often(tally.gaps)}"
        return f"Of {tally.met:,} instances that met the hypotheses, {failed}."
    if tally.blind_sizes > tally.seen_sizes or tally.hypothesis_gaps.total() > 3 * tally.met:
        return " ".join(["At most sizes the claim could not be evaluated.", summary.reach(tally), *remarks])
    return None


def _raise_if_always_rejected(search: WitnessSearch) -> None:
    """An argument that no instance makes valid is a mistake in the claim."""
    tally = search.tally
    gaps = tally.gaps if tally.met else tally.hypothesis_gaps
    rejected = Counter({gap: count for gap, count in gaps.items() if gap.kind == "rejected"})
    if rejected and not tally.resolved and 10 * rejected.total() >= 9 * (tally.met or tally.tried):
        raise ClaimError(rejected.most_common(1)[0][0].reason)


def _tightest(search: WitnessSearch) -> tuple[float | None, dict[str, Written] | None]:
    """Return the largest lhs/rhs on simple fractions near the tightest instance, and those."""
    tally = search.tally
    if sum(map(np.size, (tally.tightest or {}).values())) > _LARGEST_TIGHTEST:
        return tally.ratio, None
    for tolerance in (1e-2, 1e-4, 1e-7, 1e-13) if tally.tightest else ():
        assert tally.tightest is not None
        found = search.evaluated(tally.tightest, tolerance)
        if found.broken is not None:
            search.witness = examine(search.subject, found.reader.instance).witness
        ratio = tally.ratio if found.ratio is None and tolerance < 1e-6 else found.ratio
        if found.met and found.traced and ratio is not None and ratio >= tally.ratio * (1 - 1e-4):
            return ratio, written(found.reader.instance, found.traced.variables)
    return None, None

"""The best constant of a claim, between a value that is refuted and one that is proved or supported."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction

from flint import fmpq

from symbolic.intervals.balls import simplest_between
from symbolic.model import InputError, exact_number, whole_number

from .language.claim import Claim
from .language.errors import ClaimError
from .language.tracing import TracedClaim
from .proving.proof import Proof
from .proving.prover import prove
from .search.ranges import SearchRanges
from .search.searching import WitnessSearch
from .search.witnesses import Witness, examine
from .verdicts import DEFAULT_INSTANCES, concluded, mistakes_located, read_budget, read_ranges, traced_or_branching

TOLERANCE = Fraction(1, 100)
_SHARES = (0.08, 0.3, 1.0)
"""Of the budget, for each search that narrows the bracket. It rises whenever the full search overturns the result."""
_NEAR_ZERO = Fraction(1, 10_000)
_PROOFS = 3


@dataclass(frozen=True)
class BestConstant:
    """A bracket on the best constant of a claim. Each end is the last value of its kind, or None if there is none."""

    proved: Fraction | None = None
    supported: Fraction | None = None
    """The best value at which the full search found no witness. It equals `proved` where the prover gets as far."""
    refuted: Fraction | None = None
    witness: Witness | None = None
    """For `refuted`."""
    proof: Proof | None = field(default=None, compare=False)
    """For `proved`."""
    remark: str = ""
    """Why the bracket is wider than 1%, or lacks an end."""

    def as_json(self) -> dict[str, object]:
        ends = {
            name: None if (end := getattr(self, name)) is None else str(end)
            for name in ("proved", "supported", "refuted")
        }
        return {**ends, "witness": self.witness and self.witness.as_json(), "remark": self.remark}

    def __repr__(self) -> str:
        ends = {
            "proved": self.proved,
            "supported": None if self.supported == self.proved else self.supported,
            "refuted": self.refuted,
        }
        found = ", ".join(f"{word} at {_shown(end)}" for word, end in ends.items() if end is not None)
        return " ".join(filter(None, [found and f"{found}.", self.remark, str(self.witness or "")]))


def _shown(value: Fraction) -> str:
    return str(value) if value.denominator < 10 else f"{value} ≈ {float(value):.4g}"


def sharpen(
    claim_with: Callable[[Fraction], Claim],
    low: float | Fraction | str,
    high: float | Fraction | str,
    *,
    instances: int = DEFAULT_INSTANCES,
    seed: int = 0,
    ranges: SearchRanges | None = None,
) -> BestConstant:
    """Return the best constant between `low` and `high`, to 1%, for a claim that holds on one side of it.

    >>> best = sharpen(lambda C: Claim("Variance", statement=lambda c: c.p * (1 - c.p) <= C), 0, 1, instances=300)
    >>> best.supported, best.refuted < best.supported
    (Fraction(1, 4), True)
    """
    if isinstance(claim_with, Claim) or not callable(claim_with):
        raise ClaimError("sharpen needs a function from the constant to a claim, as in lambda C: Claim(...).")
    first, last = _fraction(low, "low"), _fraction(high, "high")
    if not first < last:
        raise InputError(f"low must be below high; got {low} and {high}.")
    bracket = _Bracket(claim_with, read_budget(instances), whole_number(seed, "seed"), read_ranges(ranges))
    return bracket.narrowed(first, last)


def _fraction(value: object, name: str) -> Fraction:
    number = exact_number(value, name)
    if not number.is_Rational:
        raise InputError(f"{name} must be a number or a fraction; got {value}.")
    return Fraction(number.p, number.q)


def _simplest(one: Fraction, other: Fraction) -> Fraction:
    found = simplest_between(*(fmpq(end.numerator, end.denominator) for end in sorted((one, other))))
    return Fraction(int(found.p), int(found.q))


def _middle(one: Fraction, other: Fraction) -> Fraction:
    """Return the simplest fraction in the middle half, on a logarithmic scale where both have one sign."""
    if one * other > 0 and not 1 / 4 < one / other < 4:
        return _simplest(*(one * Fraction(math.pow(other / one, share)) for share in (0.25, 0.75)))
    return _simplest((3 * one + other) / 4, (one + 3 * other) / 4)


@dataclass(frozen=True)
class _Trial:
    """The search at one value of the constant."""

    claim: Claim
    search: WitnessSearch
    share: float
    holds: bool
    reason: str
    ratio: float | None


class _Bracket:
    def __init__(
        self, claim_with: Callable[[Fraction], Claim], instances: int, seed: int, ranges: SearchRanges
    ) -> None:
        self._claim_with, self._instances, self._seed, self._ranges = claim_with, instances, seed, ranges
        self._trials: dict[Fraction, _Trial] = {}
        self._proofs: dict[Fraction, Proof | None] = {}
        self._floor = Fraction(0)

    def _holds(self, value: Fraction, share: float) -> bool:
        known = self._trials.get(value)
        if known is None or (known.holds and known.share < share):
            claim = self._claim_with(value)
            if not isinstance(claim, Claim):
                raise ClaimError(f"The function must return a verify.Claim; got {claim!r}.")
            with mistakes_located(claim):
                search = WitnessSearch(claim, traced_or_branching(claim), self._ranges, self._seed, shrinks=False)
                search.glance(budget := max(1, round(share * self._instances)))
                # A witness for a nearby value is often one for this value too.
                search.try_instances([one.search.suspect for one in self._trials.values() if one.search.suspect])
                search.open(budget)
                search.widen(budget)
                verdict = concluded(claim, search, None)
            known = self._trials[value] = _Trial(claim, search, share, verdict.holds, verdict.reason, verdict.ratio)
        return known.holds

    def _proof(self, value: Fraction, quick: bool = True) -> Proof | None:
        if value not in self._proofs or not (quick or self._proofs[value]):
            traced = traced_or_branching(claim := self._claim_with(value))
            self._proofs[value] = prove(claim, traced, quick=quick).proof if isinstance(traced, TracedClaim) else None
        return self._proofs[value]

    def _is_narrow(self, one: Fraction, other: Fraction) -> bool:
        return abs(one - other) <= max(TOLERANCE * min(abs(one), abs(other)), self._floor)

    def _bisected(self, good: Fraction, bad: Fraction, share: float) -> tuple[Fraction, Fraction]:
        while not self._is_narrow(good, bad):
            value = _middle(good, bad)
            good, bad = (value, bad) if self._holds(value, share) else (good, value)
        # The best constant is often the simplest fraction in the bracket.
        inside = _simplest(good, bad)
        if inside.denominator < min(good.denominator, bad.denominator):
            good, bad = (inside, bad) if self._holds(inside, share) else (good, inside)
        return good, bad

    def narrowed(self, low: Fraction, high: Fraction) -> BestConstant:
        self._floor = _NEAR_ZERO * (high - low) if low <= 0 <= high else Fraction(0)
        for share in (_SHARES[0], 1):
            holding = [end for end in (low, high) if self._holds(end, share)]
            if len(holding) < 2:
                break
        if len(holding) != 1:
            return self._without_bracket(low, high, both_hold=bool(holding))
        [safe] = holding
        good, bad, overturned = safe, low + high - safe, 0
        while True:
            good, bad = self._bisected(good, bad, _SHARES[min(overturned, len(_SHARES) - 1)])
            if self._proof(good) or self._holds(good, 1):
                return self._result(safe, good, bad)
            if good == safe:
                return self._without_bracket(low + high - safe, safe, both_hold=False)
            bad, overturned = good, overturned + 1
            good = min(
                (value for value, trial in self._trials.items() if trial.holds), key=lambda value: abs(value - bad)
            )

    def _witness(self, value: Fraction) -> Witness | None:
        search = self._trials[value].search
        return search.witness and (examine(search.subject, search.witness.values).witness or search.witness)

    def _without_bracket(self, low: Fraction, high: Fraction, both_hold: bool) -> BestConstant:
        if both_hold:
            safe, best = sorted((low, high), key=lambda end: self._trials[end].ratio or 0)
            proved = next((end for end in (best, safe) if self._proof(end)), None)
            remark = "It holds at both ends, so the best constant lies outside them."
            return BestConstant(proved, best, proof=None if proved is None else self._proofs[proved], remark=remark)
        for end in (high, low):
            if self._trials[end].search.witness is None:
                return BestConstant(
                    remark=f"It holds at neither end, and is undecided at {end}: {self._trials[end].reason}"
                )
        return BestConstant(refuted=high, witness=self._witness(high), remark="It is refuted at both ends.")

    def _result(self, safe: Fraction, good: Fraction, bad: Fraction) -> BestConstant:
        failing = [value for value, trial in self._trials.items() if trial.search.witness]
        refuted = min(failing, key=lambda value: abs(value - good), default=None)
        remark = "" if refuted == bad else f"It is undecided at {bad}: {self._trials[bad].reason}"
        proved = self._last_proved(safe, good)
        witness, proof = (
            None if refuted is None else self._witness(refuted),
            None if proved is None else self._proofs[proved],
        )
        return BestConstant(proved, good, refuted, witness, proof, remark)

    def _last_proved(self, safe: Fraction, good: Fraction) -> Fraction | None:
        if self._proof(good):
            return good
        if not self._proof(safe):
            return good if self._proof(good, quick=False) else None
        for _ in range(_PROOFS):
            if self._is_narrow(safe, good):
                break
            value = _middle(safe, good)
            safe, good = (value, good) if self._proof(value) else (safe, value)
        return safe

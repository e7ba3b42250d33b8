"""From a candidate that breaks a claim to one that is as simple as greedy changes make it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Literal

from symbolic.intervals.work import WorkBudget
from verify.checker.evaluation.floats import assess_instances
from verify.checker.evaluation.outcome import Evaluation, certify
from verify.checker.language.claim import Claim
from verify.checker.language.tracing import TracedClaim

from .candidates import Candidate, arrays_of, as_floats, as_instance, complexity, identity_of
from .equations import EquationSolver, equations_among, interpolated
from .moves import Move, Moves

Guess = Literal["breaks", "holds", "unmet", "unknown"]

_FLOAT_TRIALS = 8000
"""How many small and cheap candidates floats may judge. Larger ones count as several."""
_EXACT_TRIALS = 5_000_000
"""In operations."""
_BATCH = 100
_SECOND_CHANCES = 10
"""How many candidates of one move are repaired, or certified because floats see nothing of them."""
_SMALL_INSTANCE = 400
"""In entries."""
_CHEAP_CERTIFICATE = 200_000
"""In operations."""


class Shrinker:
    """Judges and simplifies the candidates of one claim, within a budget."""

    def __init__(self, claim: Claim | TracedClaim, traced: TracedClaim, budget: WorkBudget) -> None:
        self.claim, self.traced, self.budget, self.moves = claim, traced, budget, Moves(traced.variables)
        self.solver = EquationSolver(equations_among(traced.hypotheses), traced.variables, budget)
        self.accepts_ties, self._allowance = False, budget.limit / 4
        self._trials, self._certificate = float(_FLOAT_TRIALS), 0.0

    def certified(self, candidate: Candidate) -> Evaluation:
        """Return what is certain about a candidate."""
        before = self.budget.spent
        found = certify(self.claim, as_instance(candidate), self.budget)
        self._certificate = self.budget.spent - before
        return found

    def breaks(self, candidate: Candidate) -> bool:
        """Return whether a candidate certainly breaks the claim. A clear violation is never traded for a tie."""
        found = self.certified(candidate)
        return found.broken is not None and (self.accepts_ties or not found.is_tie)

    def guesses(self, candidates: Sequence[Candidate]) -> list[Guess]:
        """Return what floats see of each candidate. They follow only a claim that does not branch."""
        if not isinstance(self.claim, TracedClaim) or not candidates:
            return ["unknown"] * len(candidates)
        entries = sum(array.codes.size for one in candidates for array in arrays_of(one).values())
        self._trials -= len(candidates) * (1 + self._certificate / _CHEAP_CERTIFICATE) + entries / _SMALL_INSTANCE
        seen = assess_instances(self.claim, list(map(as_floats, candidates)))
        breaks = seen.violated | (seen.tied & self.accepts_ties)
        return [
            "breaks" if fails else "unmet" if unmet else "holds" if holds else "unknown"
            for fails, unmet, holds in zip(breaks, seen.unmet, seen.holds | seen.tied, strict=True)
        ]

    def seems_to_break(self, candidate: Candidate) -> bool:
        """Return whether floats see a candidate break the claim."""
        return self.guesses([candidate]) == ["breaks"]

    def simplest(self, start: Candidate) -> Candidate:
        """Return the simplest candidate that is found to break the claim, as `start` does."""
        self.allow(_EXACT_TRIALS)
        if self.seems_to_break(start) and not self.accepts_ties:
            history = self.descent(start, exactly=False)
            if len(history) == 1 or self.breaks(history[-1]):
                return history[-1]
            # Floats went astray somewhere on the way.
            good, bad = 0, len(history) - 1
            while bad - good > 1:
                middle = (good + bad) // 2
                good, bad = (middle, bad) if self.breaks(history[middle]) else (good, middle)
            start = history[good]
        return self.descent(start, exactly=True)[-1]

    def descent(self, start: Candidate, exactly: bool) -> list[Candidate]:
        """Return ever simpler candidates from `start` on, which break the claim exactly, or else in floats."""
        history, seen = [start], set[Hashable]()
        # Floats can pass over what does not break the claim only if they see that this does.
        screens = self.seems_to_break(start)
        if not (screens or exactly):
            return history

        def follow(move: Move) -> bool:
            length = len(history)
            while self.has_work_left() and (
                found := self._first(history[-1], move(history[-1]), seen, screens, exactly)
            ):
                history.append(found)
                if move == self.moves.fresh:
                    break
            return len(history) > length

        draws = 2 if screens else 0
        while True:
            if not any([follow(move) for move in self.moves.in_order(history[-1])]):  # noqa: C419
                draws -= 1
                if draws < 0 or not follow(self.moves.fresh):
                    return history

    def has_work_left(self) -> bool:
        """Return whether the budget allows more trials."""
        return self._trials > 0 and self.budget.spent + self._certificate < self._allowance

    def allow(self, operations: float) -> None:
        """Let the exact trials from here on do so much work, or two certificates, as far as the budget goes."""
        # What is left must pay for certifying the simplest candidate.
        wanted = self.budget.spent + max(operations, 2.5 * self._certificate)
        self._allowance = min(wanted, self.budget.limit - 2 * self._certificate)

    def _first(
        self, current: Candidate, proposals: Iterable[Candidate], seen: set[Hashable], screens: bool, exactly: bool
    ) -> Candidate | None:
        """Return the simplest of the proposals that is simpler than the current one and breaks the claim."""
        bar = complexity(current)
        simpler = (one for one in map(interpolated, proposals) if complexity(one) < bar)
        new = {key: one for one in simpler if (key := identity_of(one)) not in seen and self.moves.is_valid(one)}
        ordered = sorted(new.items(), key=lambda pair: complexity(pair[1]))
        length = max(4, int(_BATCH / (1 + bar[0] / _SMALL_INSTANCE + self._certificate / _CHEAP_CERTIFICATE)))
        # Floats pass over what is too costly for them, which a small candidate never is.
        chances = {"unmet": _SECOND_CHANCES, "unknown": _SECOND_CHANCES * (self._certificate > _CHEAP_CERTIFICATE)}
        for at in range(0, len(ordered), length):
            batch = [candidate for _, candidate in ordered[at : at + length]]
            guesses: list[Guess] = self.guesses(batch) if screens and self.has_work_left() else ["unknown"] * len(batch)
            for (key, candidate), guess in zip(ordered[at:], guesses, strict=False):
                if not self.has_work_left():
                    return None
                seen.add(key)
                touches = any(candidate.get(name) is not current.get(name) for name in self.solver.names)
                if screens and guess != "breaks":
                    kind = "unmet" if touches and (guess == "unmet" or self.accepts_ties) else guess
                    if chances.get(kind, 0) <= 0 or (kind == "unmet" and not touches):
                        continue
                    chances[kind] -= 1
                if touches:
                    candidate = self.solver.solved(candidate, quickly=True)
                    if complexity(candidate) >= bar or (screens and not self.seems_to_break(candidate)):
                        continue
                if self.breaks(candidate) if exactly or (guess == "unknown" and not touches) else True:
                    return candidate
        return None

"""From a candidate that breaks a claim to one that is as simple as greedy changes make it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Literal

from symbolic.intervals.work import MAX_WORK, WorkBudget
from verify.checker.evaluation.floats import assess_instances
from verify.checker.evaluation.outcome import Evaluation, certify
from verify.checker.language.claim import Claim
from verify.checker.language.tracing import TracedClaim

from .candidates import Candidate, as_floats, as_instance, complexity, identity_of
from .equations import EquationSolver, equations_among, interpolated
from .moves import Move, Moves

Guess = Literal["breaks", "holds", "unmet", "unknown"]

SHRINKING_WORK = 7_000_000
"""What exact and float trials may cost together, in the operations of a `WorkBudget`: about a second."""
_PROPOSAL, _ENTRY_OF_A_PROPOSAL, _FLOAT_CALL, _FLOAT_TRIAL, _UNIT_OF_FLOAT_WORK = 400, 0.3, 6000, 400, 8
_LEAST_GAIN = 0.4
"""In bits: dropping a minus sign gains just more."""
_MOST_REPEATS = 12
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
        self.solver = EquationSolver(equations_among(traced.hypotheses), traced, budget)
        self.accepts_ties, self._allowance = False, budget.limit / 4
        self._in_floats = self._certificate = 0.0

    def certified(self, candidate: Candidate) -> Evaluation:
        """Return what is certain about a candidate."""
        own = WorkBudget(min(MAX_WORK, self.budget.limit - self.budget.spent))
        found = certify(self.claim, as_instance(candidate), own)
        self._certificate = own.spent
        self.budget.spent += own.spent
        return found

    def breaks(self, candidate: Candidate) -> bool:
        """Return whether a candidate certainly breaks the claim. A clear violation is never traded for a tie."""
        found = self.certified(candidate)
        return found.broken is not None and (self.accepts_ties or not found.is_tie)

    def guesses(self, candidates: Sequence[Candidate]) -> list[Guess]:
        """Return what floats see of each candidate. They follow only a claim that does not branch."""
        if not isinstance(self.claim, TracedClaim) or not candidates:
            return ["unknown"] * len(candidates)
        self._count(_FLOAT_CALL + _FLOAT_TRIAL * len(candidates))
        floats = list(map(as_floats, candidates))
        seen = assess_instances(self.claim, floats, spent=lambda work: self._count(_UNIT_OF_FLOAT_WORK * work))
        breaks = seen.violated | (seen.tied & self.accepts_ties)
        return [
            "breaks" if fails else "unmet" if unmet else "holds" if holds else "unknown"
            for fails, unmet, holds in zip(breaks, seen.unmet, seen.holds | seen.tied, strict=True)
        ]

    def _count(self, operations: float) -> None:
        self._in_floats += operations

    def seems_to_break(self, candidate: Candidate) -> bool:
        """Return whether floats see a candidate break the claim."""
        return self.guesses([candidate]) == ["breaks"]

    def reduced(self, candidate: Candidate) -> Candidate:
        """Return a large candidate at the least sizes at which floats see it break the claim."""
        if complexity(candidate)[0] <= _SMALL_INSTANCE:
            return candidate
        self.allow(SHRINKING_WORK / 2)
        seen: set[Hashable] = set()
        while smaller := self._first(candidate, self.moves.smaller(candidate), seen, screens=True, exactly=False):
            candidate = smaller
        self.allow(SHRINKING_WORK)
        return candidate

    def simplest(self, start: Candidate) -> list[Candidate]:
        """Return candidates from the simplest back to `start`. All but perhaps the first break the claim."""
        found = self._shrunk(start)
        return [self.moves.arranged(found), found, start]

    def _shrunk(self, start: Candidate) -> Candidate:
        self.allow(SHRINKING_WORK)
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
            self.allow(SHRINKING_WORK / 2)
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
                # A move that is slow to finish leaves some work for the others.
                if move == self.moves.fresh or len(history) - length >= _MOST_REPEATS:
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
        return self.budget.spent + self._in_floats < self._allowance and self.budget.allows(3 * self._certificate)

    def allow(self, operations: float) -> None:
        """Let the trials from here on do so much work."""
        self._allowance = self.budget.spent + self._in_floats + operations

    def _solver_for(self, candidate: Candidate) -> EquationSolver:
        if self.solver.fits(candidate) or (traced := self.certified(candidate).traced) is None:
            return self.solver
        return EquationSolver(equations_among(traced.hypotheses), traced, self.budget)

    def _first(
        self, current: Candidate, proposals: Iterable[Candidate], seen: set[Hashable], screens: bool, exactly: bool
    ) -> Candidate | None:
        """Return the simplest of the proposals that is simpler than the current one and breaks the claim."""
        entries, new = complexity(current)[0], {}
        for proposal in map(interpolated, proposals):
            self._count(_PROPOSAL + _ENTRY_OF_A_PROPOSAL * entries)
            if _is_simpler(proposal, current) and self.moves.is_valid(proposal):
                new[identity_of(proposal)] = proposal
        ordered = sorted((pair for pair in new.items() if pair[0] not in seen), key=lambda pair: complexity(pair[1]))
        length = max(4, int(_BATCH / (1 + entries / _SMALL_INSTANCE + self._certificate / _CHEAP_CERTIFICATE)))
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
                    candidate = self._solver_for(candidate).solved(candidate, quickly=True)
                    if not _is_simpler(candidate, current) or (screens and not self.seems_to_break(candidate)):
                        continue
                if self.breaks(candidate) if exactly or (guess == "unknown" and not touches) else True:
                    return candidate
        return None


def _is_simpler(candidate: Candidate, current: Candidate) -> bool:
    entries, digits = complexity(current)
    # Without a least gain a long fraction could creep down for ever, as an integer cannot.
    is_lower = any(isinstance(value, int) and value != current[name] for name, value in candidate.items())
    return complexity(candidate) < (entries, digits - (0 if is_lower else _LEAST_GAIN))

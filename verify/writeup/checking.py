"""One claim with its correction and variations, checked and kept as plain data that can pass between processes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from reports import ProofLine, Text, prose
from verify.checker.evaluation.outcome import traced_if_possible
from verify.checker.language.claim import Claim
from verify.checker.language.presentation import Notation, present
from verify.checker.language.printing import Shown, TermPrinter
from verify.checker.language.terms import subterms
from verify.checker.language.tracing import TracedClaim
from verify.checker.proving.proof import Proof
from verify.checker.verdicts import DEFAULT_INSTANCES, Verdict, check

from .calculation import Calculation, calculation
from .stepwise import SimulationBudget, Stepwise, stepwise


@dataclass(frozen=True)
class Budget:
    """How much work goes into each statement of a report."""

    instances: int
    """For the search, in the units of `check`."""
    runs: int
    """For each simulation that follows a statement step by step."""


@dataclass(frozen=True)
class CheckedStatement:
    """One statement with its verdict, and all that a report shows of it."""

    title: str
    wording: Sequence[str]
    """Its formulas as the source prints them."""
    assuming: Text
    note: Text
    verdict: Verdict
    """Without its proof, which stands below as it is printed."""
    proof: Sequence[ProofLine]
    lemmas: Mapping[str, Sequence[ProofLine]]
    """The proofs of the claims that this proof cites, by their titles."""
    definitions: Sequence[tuple[str, Shown]]
    """Each name that it introduces, with its formula."""
    calculation: Calculation | None
    curves: Stepwise | None
    results: Mapping[str, object]


@dataclass(frozen=True)
class CheckedClaim:
    """A claim as printed, corrected and varied, each with its verdict."""

    id: str
    source: str
    derivation: str
    printed: CheckedStatement
    corrected: CheckedStatement | None
    variations: Sequence[CheckedStatement]

    @property
    def title(self) -> str:
        return self.printed.title

    @property
    def statements(self) -> list[CheckedStatement]:
        return [self.printed, *([self.corrected] if self.corrected else []), *self.variations]

    @property
    def results(self) -> dict[str, object]:
        """Its entry in results.json."""
        return {
            "id": self.id,
            "title": self.title,
            "source": self.source,
            "as_printed": self.printed.results,
            "corrected": self.corrected and self.corrected.results,
            "related": [{"title": other.title, **other.results} for other in self.variations],
            "step_by_step": [one.curves.results for one in self.statements if one.curves],
        }

    @property
    def failures(self) -> list[str]:
        """One line for each thing that makes the command exit with 1."""
        failures = [failure for one in self.statements if one.curves for failure in one.curves.failures]
        if self.corrected and (witness := self.corrected.verdict.witness):
            failures.append(f"The correction of {self.id} is refuted. {witness}")
        return failures


def check_claim(claim: Claim, budget: Budget, seed: int, false_alarm: float, always_plot: bool = False) -> CheckedClaim:
    """Check the claim, its correction and its variations.

    Each that has an example is also followed step by step. With `always_plot`, the witness or the tightest instance
    serves as one for the claim and its correction.
    """
    sampling = SimulationBudget(budget.runs, seed, false_alarm / (1 + bool(claim.correction) + len(claim.related)))

    def checked(part: Claim, must_plot: bool) -> CheckedStatement:
        # A statement that comes with a correction is not called supported on less than the default search.
        verdict = check(part, max(budget.instances, DEFAULT_INSTANCES if part.correction else 0), seed)
        found_instance = verdict.witness.values if verdict.witness else verdict.tightest
        example = part.example or (found_instance if must_plot else None)
        return CheckedStatement(
            part.title,
            [part.latex] if isinstance(part.latex, str) else part.latex,
            part.assuming,
            part.note,
            replace(verdict, proof=None),
            _proof_lines(verdict.proof) if verdict.proof else (),
            dict(_lemma_lines(verdict.proof)) if verdict.proof else {},
            _definitions(part),
            calculation(part, verdict.witness) if verdict.witness else None,
            stepwise(part, example, sampling) if example else None,
            verdict.as_json(),
        )

    return CheckedClaim(
        claim.id,
        claim.source,
        claim.derivation,
        checked(claim, always_plot),
        checked(claim.correction, always_plot) if claim.correction else None,
        [checked(other, False) for other in claim.related],
    )


def _proof_lines(proof: Proof) -> list[ProofLine]:
    return [
        ProofLine(
            step.depth,
            prose(step.words.latex),
            step.formula.latex if step.formula else "",
            [(term.latex, prose(reason.latex)) for term, reason in step.summands],
        )
        for step in proof.steps
    ]


def _lemma_lines(proof: Proof) -> Iterator[tuple[str, list[ProofLine]]]:
    for title, parts in proof.lemmas.items():
        yield from (lemma for part in parts for lemma in _lemma_lines(part))
        lines = []
        for part in parts:
            lines += [ProofLine(0, "We show", goal.latex) for goal in present(part.claim).statements]
            lines += [replace(line, depth=line.depth + 1) for line in _proof_lines(part)]
        yield title, lines


def _definitions(claim: Claim) -> list[tuple[str, Shown]]:
    if not isinstance(traced := traced_if_possible(claim), TracedClaim):
        return []
    show, used = Notation(traced), subterms([*traced.statements, *traced.hypotheses])
    named = [term for term in reversed(used) if term in traced.names]
    return [(traced.names[term][0], show.spelt(partial(TermPrinter.definition, term=term))) for term in named]

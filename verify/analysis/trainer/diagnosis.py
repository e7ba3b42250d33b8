"""Rank a trainer's results among simulated runs of the scheme and of its mistakes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from symbolic.model import Floats
from verify.agreement.verdicts import Agreement
from verify.analysis.design import kernel_of

from .mistakes import Mistake, mistakes, other_starts, scaled
from .ranks import OVERFLOWED, ReferenceRuns, capped
from .training import Training

HARMLESS = 0.025
"""A mistake that shifts the ranks by less than this, or about 0.09 standard deviations, need not be ruled out."""
_REFERENCE_RUNS = 10_000
_SCREENING_RUNS = 400
_COSTLY_RUN = 10_000
# In units of chi-square: the lead that makes one fit clearly better, and what fitting a parameter may gain.
_CLEAR_LEAD, _FITTED_HANDICAP = 12, 6


def reference_runs(runs: int) -> int:
    """Return how many runs are simulated to judge this many of the trainer."""
    return max(_REFERENCE_RUNS, 3 * runs)


class TrainerFinding(NamedTuple):
    """A verdict on a trainer with its reason, as `TrainerCheck` describes them."""

    verdict: Agreement
    reason: str
    explanation: str | None = None
    not_ruled_out: Sequence[str] = ()


@dataclass
class TrainerDiagnosis:
    """The comparison of a trainer's results, by run and recorded step, with the training that was meant."""

    meant: Training
    returned: Floats
    rate: float
    rng: np.random.Generator

    @cached_property
    def gap(self) -> float:
        return self._reference.gap(self._results)

    @cached_property
    def tolerance(self) -> float:
        return self._reference.tolerance(len(self._results), self.rate)

    def finding(self) -> TrainerFinding:
        return self._explained() if self.gap > self.tolerance else self._confirmed()

    def _confirmed(self) -> TrainerFinding:
        """Judge runs that fit the scheme: they agree only if they do not fit a common mistake as well."""
        if self._reference.misfit(self._results) > self._reference.most_misfit:
            reason = "The trainer's runs pass each test, but taken together they look unlike the scheme's. "
            return TrainerFinding("inconclusive", f"{reason}About {4 * len(self._results):,} runs would tell.")
        sharper = ""
        if self.meant.starts_at_random and self.meant.steps[0]:
            sharper = f" A random start hides much: return it too, with steps={[0, *self.meant.steps]} and no beta0."
        harmless, doubts = [], []
        for mistake in mistakes(self.meant):
            if mistake.common and not self._is_far(mistake):
                runs = self._simulated(mistake.training)
                if self._passes(self._ranked(runs)):
                    effect = self._reference.gap(runs)
                    if effect < HARMLESS and not mistake.is_scale:
                        harmless.append(mistake.words)
                    else:
                        doubts.append((effect, mistake.words))
        if doubts:
            effect, words = min(doubts)
            needed = len(self._results) * (2 * self.tolerance / max(effect, HARMLESS)) ** 2
            way_out = (
                f"About {needed:,.0f} runs would tell, and so may other `steps`."
                if effect >= HARMLESS
                else "Check after fewer steps, before the runs have settled."
            )
            reason = f"The trainer's runs fit the scheme, but would also fit if {words}. {way_out}{sharper}"
            return TrainerFinding("inconclusive", reason, None, [words for _, words in doubts] + harmless)
        reason = "The trainer's runs fit the scheme, and no common mistake that matters here."
        if harmless:
            reason += f" It would make too little difference to be seen if {'; or if '.join(harmless)}.{sharper}"
        return TrainerFinding("agrees", reason, None, harmless)

    def _explained(self) -> TrainerFinding:
        """Judge runs that do not fit the scheme, and name the mistake that they fit best, if they fit any."""
        reason = "The trainer's runs are not those of the scheme. "
        if (diverged := np.mean(self._results[:, -1, 0] == OVERFLOWED)) > 0.5:
            words = f"{diverged:.0%} of them diverge or end in NaN. Check the step's scale, or check after fewer steps."
            return TrainerFinding("disagrees", reason + words, "diverges", [])
        if causes := self._causes():
            best, *others = causes
            reason += f"They fit if {best.words}." + "".join(f" They also fit if {each.words}." for each in others)
            return TrainerFinding("disagrees", reason, best.name, [each.words for each in others])
        if (self._results == self._results[0]).all() and self._varies():
            words = "It gives the same result for every seed: it ignores the seed, reuses one mask, or draws none."
            return TrainerFinding("disagrees", reason + words, "no randomness", [])
        reason += "No known mistake fits them. Check the start (beta0), the data and the number of steps."
        return TrainerFinding("disagrees", reason, None, [])

    def _causes(self) -> list[Mistake]:
        """Return the mistake that fits best, and those of other kinds that fit about as well."""
        starts = list(other_starts(self.meant)) if self.meant.steps[0] else []
        fits = self._fits_with_any_scale(self.meant, [*mistakes(self.meant), *starts])
        if not self.meant.starts_at_random and not fits:
            # Few who write a faulty loop in PyTorch think of stating its start.
            start = starts[0]
            pairs = self._fits_with_any_scale(start.training, mistakes(start.training))
            fits = [(misfit, replace(each, words=f"{each.words}, and {start.words}")) for misfit, each in pairs]
        fits.sort(key=lambda fit: fit[0])
        best: dict[str, Mistake] = {}
        for misfit, mistake in fits:
            if misfit < fits[0][0] + _CLEAR_LEAD:
                best.setdefault(mistake.name, mistake)
        return list(best.values())

    def _fits_with_any_scale(self, base: Training, candidates: Iterable[Mistake]) -> list[tuple[float, Mistake]]:
        """Return the mistakes that fit. A step of a fitted size mimics many, so it counts only if it fits best."""
        fits = self._fits(candidates)
        least = min((misfit for misfit, _ in fits), default=np.inf)
        return fits + [fit for fit in self._fits([self._best_scale(base)]) if fit[0] + _FITTED_HANDICAP < least]

    def _fits(self, candidates: Iterable[Mistake]) -> list[tuple[float, Mistake]]:
        """Return the mistakes that pass both rank tests and fit clearly better than the scheme, with their misfits."""
        fits, most = [], min(self._reference.most_misfit, self._reference.misfit(self._results) - _CLEAR_LEAD)
        for mistake in candidates:
            if not self._is_far(mistake):
                reference = self._ranked(self._simulated(mistake.training))
                if self._passes(reference) and (misfit := reference.misfit(self._results)) <= most:
                    fits.append((misfit, mistake))
        return fits

    def _passes(self, reference: ReferenceRuns) -> bool:
        return reference.gap(self._results) <= reference.tolerance(len(self._results), self.rate)

    def _is_far(self, mistake: Mistake) -> bool:
        """Whether a few runs already rule the mistake out, which saves simulating it in full."""
        is_costly = len(self.meant.X) * self.meant.steps[-1] > _COSTLY_RUN
        stages = (_SCREENING_RUNS // 8, _SCREENING_RUNS) if is_costly else (_SCREENING_RUNS,)
        return not all(self._passes(self._ranked(self._simulated(mistake.training, runs))) for runs in stages)

    def _best_scale(self, base: Training) -> Mistake:
        trainer = self._ranked(np.resize(self._results, (max(10, len(self._results)), *self._results.shape[1:])))
        # One seed for all, so that the distance is a smooth function of the step size.
        seed = int(self.rng.integers(2**63))

        def distance(power: float) -> float:
            return trainer.distance(self._simulated(base.with_steps_times(2.0**power), 1000, seed))

        coarse = min(range(-16, 17), key=distance)
        best = minimize_scalar(distance, bounds=(coarse - 1, coarse + 1), method="bounded", options={"xatol": 1e-7})
        return scaled(base, 2.0**best.x, "on the whole: a schedule or clipping may have that effect too")

    def _varies(self) -> bool:
        runs = self._simulated(self.meant, _SCREENING_RUNS)
        return not np.allclose(runs, runs[0], rtol=1e-9, atol=0)

    @cached_property
    def _reference(self) -> ReferenceRuns:
        return self._ranked(self._simulated(self.meant))

    @cached_property
    def _results(self) -> Floats:
        return self._comparable(self.returned)

    @cached_property
    def _unseen(self) -> Floats:
        # A simulation does not return the part of a random start that the data leave open, so neither side keeps it.
        return kernel_of(self.meant.X) if self.meant.starts_at_random else np.empty((self.meant.X.shape[1], 0))

    def _comparable(self, runs: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return capped(runs - runs @ self._unseen @ self._unseen.T)

    def _ranked(self, runs: Floats) -> ReferenceRuns:
        return ReferenceRuns(runs, np.linalg.norm(self.meant.X, axis=0), np.array(self.meant.steps))

    def _simulated(self, training: Training, runs: int | None = None, seed: int | None = None) -> Floats:
        seed = int(self.rng.integers(2**63)) if seed is None else seed
        return self._comparable(training.simulated(runs or reference_runs(len(self.returned)), seed))

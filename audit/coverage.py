"""Measure how often 95% intervals cover the exact moments, and how often a correct simulation is said to disagree.

Run it with `python -m audit.coverage [--seeds N]`. It exits with 1 if false alarms are more frequent than stated.
"""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

import numeric
from reports import number, percent
from reports.terminal import text_table
from symbolic import model
from verify.agreement import FALSE_ALARM
from verify.agreement.judging import Tolerances

RUNS = 10**4
LOOSE_RATE = 0.2
"""False alarms at the default rate are too rare to count in a thousand seeds, so they are counted at this one too."""
_Z = stats.norm.ppf(0.975)


@dataclass(frozen=True)
class Case:
    title: str
    X: Any
    y: Any
    scheme: model.Scheme
    share: float
    """The step size as a part of the threshold."""
    steps: tuple[int, ...]

    def arguments(self) -> tuple[Any, ...]:
        alpha = float(f"{self.share * numeric.max_step(self.X, self.scheme):.4g}")
        return self.X, self.y, self.scheme, alpha, np.resize([1, -1], np.shape(self.X)[1])


def cases() -> list[Case]:
    X, y, third = [[1, 2], [2, -1], [1, 1]], [1, 3, -1], model.Minibatch("1/3")
    table = np.random.default_rng(0).standard_normal((200, 13))
    spiked = table * np.where(np.arange(200) == 0, 30, 1)[:, None]
    return [
        Case("Minibatches", X, y, third, 0.2, (2, 40)),
        Case("Over the noise", X, model.LinearModel([1, 2]), model.Minibatch("2/3"), 0.2, (2, 40)),
        Case("Dropout", X, y, model.Dropout("2/3"), 0.2, (2, 40)),
        Case("Momentum, shuffled", X, y, model.Momentum(model.ShuffledEpochs(2), 0.5), 0.2, (3, 40)),
        Case("No variance", X, y, model.GradientDescent(), 0.5, (2, 400)),
        Case("One entry without variance", [[1, 0], [0, 1], [0, 2]], y, model.Minibatch([1, 0.5, 0.5]), 0.3, (2, 40)),
        Case("p = 0.01", X, y, model.Minibatch(0.01), 0.2, (2, 40)),
        Case("p = 0.00001", X, y, model.Minibatch(0.00001), 0.2, (2, 40)),
        Case("70% of the threshold", X, y, third, 0.7, (40,)),
        Case("99% of the threshold", X, y, third, 0.99, (200,)),
        Case("106% of the threshold", X, y, third, 1.06, (200,)),
        Case("200 × 12", table[:, 1:], table[:, 0], model.FixedBatch(8), 0.2, (2, 20)),
        Case("200 × 12, one long row", spiked[:, 1:], spiked[:, 0], model.FixedBatch(1), 0.9, (2, 5)),
    ]


@dataclass(frozen=True)
class Rates:
    """What became of a case over many seeds."""

    verdicts: Counter[str]
    loose_alarms: int
    covered: dict[bool, tuple[int, int]]
    """The intervals that covered their exact value, and all of them, by whether their check agreed."""

    def cells(self) -> list[str]:
        coverage = [
            percent(hits / count) if count else "–" for hits, count in (self.covered[True], self.covered[False])
        ]
        counts = [*(self.verdicts[name] for name in ("agrees", "inconclusive", "disagrees")), self.loose_alarms]
        return [*coverage, *map(number, counts)]

    def too_many_alarms(self) -> bool:
        seeds, seen = self.verdicts.total(), {FALSE_ALARM: self.verdicts["disagrees"], LOOSE_RATE: self.loose_alarms}
        return any(stats.binom.sf(alarms - 1, seeds, rate) < 1e-4 for rate, alarms in seen.items())


def measure(case: Case, seeds: int) -> Rates:
    """Simulate the case with each seed, and judge it."""
    arguments = case.arguments()
    tolerances = Tolerances.of(model.Problem.read(*arguments), numeric.moments(*arguments), case.steps)
    budget: dict[str, Any] = {"beta0": arguments[4], "steps": case.steps[-1], "at": case.steps, "runs": RUNS}
    verdicts, loose_alarms, tallies = Counter[str](), 0, {True: np.zeros(2, int), False: np.zeros(2, int)}
    for seed in range(seeds):
        run = numeric.simulate(*arguments[:4], seed=seed, workers=1, **budget)
        judgement = tolerances.judge(run, FALSE_ALARM)
        verdicts[judgement.verdict] += 1
        loose_alarms += tolerances.judge(run, LOOSE_RATE).verdict == "disagrees"
        for check in judgement.checks:
            name, row = check.quantity.replace(" ", "_"), case.steps.index(check.k or 0)
            width = _Z * getattr(run, f"{name}_se")[row] + tolerances.facts(row)[name]["rounding"]
            inside = np.abs(check.estimate - check.exact) <= width
            tallies[check.verdict == "agrees"] += inside.sum(), inside.size
    return Rates(verdicts, loose_alarms, {agreed: (int(hits), int(count)) for agreed, (hits, count) in tallies.items()})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000)
    seeds = parser.parse_args().seeds
    found = {case.title: measure(case, seeds) for case in cases()}
    header = ["", "cover, agreeing", "cover, others", "agrees", "inconclusive", "disagrees", f"at {LOOSE_RATE}"]
    budget = f"{number(seeds)} seeds of {number(RUNS)} runs each, judged at a false-alarm rate of {FALSE_ALARM}."
    print(text_table([header, *([title, *rates.cells()] for title, rates in found.items())], [budget]))
    return int(any(rates.too_many_alarms() for rates in found.values()))


if __name__ == "__main__":
    sys.exit(main())

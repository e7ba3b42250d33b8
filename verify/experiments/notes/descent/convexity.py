"""The lecture notes' definition of convexity, checked as a claim."""

from __future__ import annotations

from dataclasses import replace

from verify.claims.notes.convexity import claim
from verify.experiments.findings import Finding, Part
from verify.experiments.simulated import FALSE_ALARM
from verify.writeup.claim_section import Budget, write_up

_INSTANCES = 400


def checked(runs: int, seed: int) -> Part:
    written = write_up(claim, Budget(_INSTANCES, runs), seed, FALSE_ALARM / 2)
    printed, corrected = written.printed, written.corrected
    finding = Finding(
        "A convex function, such as the mean squared error, has t f(a) + (1 − t) f(b) ≤ f(ta + (1 − t)b).",
        f"As printed, the inequality is {printed.verdict}."
        + ("" if corrected is None else f" Reversed, it is {corrected.verdict}."),
        None if printed.verdict == "undecided" else printed.holds,
    )
    section = replace(written.chapter.section, title="Convexity", anchor="")
    return Part([section], {"convexity": written.chapter.results}, [finding], written.chapter.failures)

"""The lecture notes' definition of convexity, checked as a claim."""

from __future__ import annotations

from dataclasses import replace

from verify.claims.notes.convexity import claim
from verify.experiments.findings import ChapterPart, Finding
from verify.experiments.simulated import FALSE_ALARM
from verify.writeup.checking import Budget, check_claim
from verify.writeup.claim_section import full_section

_INSTANCES = 400


def checked(runs: int, seed: int) -> ChapterPart:
    found = check_claim(claim, Budget(_INSTANCES, runs), seed, FALSE_ALARM / 2)
    printed, corrected = found.printed.verdict, found.corrected and found.corrected.verdict
    finding = Finding(
        "A convex function, such as the mean squared error, has t f(a) + (1 − t) f(b) ≤ f(ta + (1 − t)b).",
        f"As printed, the inequality is {printed.verdict}."
        + ("" if corrected is None else f" Reversed, it is {corrected.verdict}."),
        None if printed.verdict == "undecided" else printed.holds,
    )
    section = replace(full_section(found), title="Convexity", anchor="")
    return ChapterPart([section], {"convexity": found.results}, [finding], found.failures)

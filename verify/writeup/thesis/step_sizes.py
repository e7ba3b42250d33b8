"""Each condition on the step size beside the exact threshold, on a few designs."""

from __future__ import annotations

import numpy as np

import numeric
from reports import Math, Paragraph, Section, Table, number, prose
from reports.chapter import Chapter
from symbolic import Minibatch
from symbolic.model import Floats
from verify.claims.conditions import CONDITIONS, allowed_steps


def _designs(seed: int) -> list[tuple[str, Floats, float]]:
    normal = np.random.default_rng(seed).standard_normal((100, 5))
    line = np.array([[1.0, 0], [1, 1], [1, 2]])
    return [
        ("A line through 3 points", line, 0.5),
        ("The same", line, 0.1),
        ("The same, times 10", 10 * line, 0.5),
        ("Normal entries, 100 × 5", normal, 0.5),
        ("One row of it times 30", normal * np.where(np.arange(100) == 0, 30, 1)[:, None], 0.1),
        ("One column of it over 30", normal / np.where(np.arange(5) == 0, 30, 1), 0.5),
    ]


def chapter(seed: int) -> Chapter:
    rows, results = [], []
    for name, X, p in _designs(seed):
        threshold, allowed = numeric.max_step(X, Minibatch(p)), allowed_steps(X, p)
        rows.append([name, number(p), number(threshold), *(number(step / threshold) for step in allowed.values())])
        results.append({"design": name, "p": p, "threshold": threshold, "allowed": allowed})
    caption = prose(
        r"The largest step that each condition allows, as a multiple of $\alpha^*$, for minibatches. "
        "Above 1, the condition admits steps at which the second moment diverges."
    )
    table = Table(
        ["Design", Math("p"), Math(r"\alpha^*"), *CONDITIONS], rows, caption, align="l" + "r" * (2 + len(CONDITIONS))
    )
    unsafe = [name for name in CONDITIONS if any(row["allowed"][name] > row["threshold"] for row in results)]
    summary = f"On the designs below, the conditions that admit a diverging step are: {'; '.join(unsafe) or 'none'}."
    section = Section("The conditions on the step size, against the threshold", [Paragraph(summary), table])
    return Chapter(section, {"step_sizes": results})

"""What each part of a report hands in, and how a report reaches the disk."""

from __future__ import annotations

import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from .document import Document, Section
from .tasks import TaskRunner, in_order
from .writing import write

RESULTS_FORMAT = 1


@dataclass(frozen=True)
class Chapter:
    """A section of a report, with the results behind it and the checks that failed on the way."""

    section: Section
    results: Mapping[str, object]
    """Its entries in results.json, as plain data."""
    failures: Sequence[str] = field(default_factory=tuple)
    """One line for each thing that makes the command exit with 1."""


def stamped(results: Mapping[str, object], seed: int) -> dict[str, object]:
    """Return `results` with what is needed to repeat them: the format, the versions and the seed."""
    names = ("sgd-verify", "sympy", "python-flint", "mpmath", "numpy", "scipy", "numba")
    installed = {name: found.version for name in names for found in metadata.distributions(name=name)}
    versions = {"python": platform.python_version(), **installed}
    return {"format": RESULTS_FORMAT, "versions": versions, "seed": seed, **results}


def publish(
    document: Document, results: Mapping[str, object], seed: int, out: Path, run: TaskRunner = in_order
) -> dict[str, object]:
    """Write report.pdf, report.md, figures/ and results.json into `out`, and return what results.json holds."""
    stored = stamped(results, seed)
    write(document, stored, out, run)
    return stored

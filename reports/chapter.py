"""What each part of a report hands in, and how a report reaches the disk."""

from __future__ import annotations

import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

from .document import Document, Section
from .writing import write

RESULTS_FORMAT = 1


@dataclass(frozen=True)
class Chapter:
    section: Section
    results: Mapping[str, Any]
    """Its entries in results.json, as plain data."""
    failures: Sequence[str] = field(default_factory=tuple)
    """One line for each thing that makes the command exit with 1."""


def stamped(results: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """Return `results` with what is needed to repeat them: the format, the versions and the seed."""
    names = ("sgd-verify", "sympy", "python-flint", "mpmath", "numpy", "scipy", "numba")
    installed = {name: found.version for name in names for found in metadata.distributions(name=name)}
    versions = {"python": platform.python_version(), **installed}
    return {"format": RESULTS_FORMAT, "versions": versions, "seed": seed, **results}


def publish(document: Document, results: Mapping[str, Any], seed: int, out: Path) -> dict[str, Any]:
    """Write report.pdf, report.md, figures/ and results.json into `out`, and return what results.json holds."""
    stored = stamped(results, seed)
    write(document, stored, out)
    return stored

"""How the commands that check something end."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path


def finish(stored: Mapping[str, object], summary: str, failures: Sequence[str], out: Path, as_json: bool) -> int:
    """Print the results or their summary, then the checks that failed, and return the exit code."""
    from reports import to_json

    print(
        to_json(stored) if as_json else f"{summary}\n\nWrote report.pdf, report.md, figures/ and results.json in {out}."
    )
    for failure in failures:
        print("failed:", failure, file=sys.stderr)
    return int(bool(failures))

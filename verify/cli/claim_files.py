"""Claims from a user's own Python file."""

from __future__ import annotations

import runpy
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from symbolic.intervals.work import MAX_WORK, WorkBudget
from symbolic.model import InputError
from verify.checker.evaluation.outcome import certify
from verify.checker.language.claim import Claim
from verify.checker.language.errors import ClaimError, located


def load_claims(path: Path) -> list[Claim]:
    """Run the file and return its top-level claims, except those that are a part of another."""
    if not path.is_file():
        raise ClaimError(f"There is no file {path}.")
    # Last, so that the file finds its neighbours but they cannot hide this project's packages.
    sys.path.append(str(path.resolve().parent))
    try:
        with redirect_stdout(sys.stderr):
            names = runpy.run_path(str(path), run_name="claim_file")
    except SyntaxError as error:
        raise ClaimError(f"{error.filename or path}, line {error.lineno}: {error.msg}.") from error
    except (Exception, SystemExit) as error:
        raise ClaimError(located(error, {str(path)})) from error
    found = {
        id(claim): replace(claim, id=name) if claim.id == Claim.id else claim
        for name, claim in _named(names)
        if isinstance(claim, Claim)
    }
    claims = _outermost(list(found.values()))
    if not claims:
        raise ClaimError(f"{path} defines no claim. Assign one at its top level: claim = verify.Claim(...).")
    with redirect_stdout(sys.stderr):
        for claim in claims:
            _check_example(claim, path)
    return claims


def _named(names: dict[str, object]) -> Iterator[tuple[str, object]]:
    """Yield each top-level value, and each member of a list or dictionary, under a name of its own."""
    for name, value in names.items():
        if isinstance(value, list | tuple | dict):
            members = value.values() if isinstance(value, dict) else value
            yield from ((f"{name}-{place}", member) for place, member in enumerate(members, 1))
        else:
            yield name, value


def _check_example(claim: Claim, path: Path) -> None:
    if claim.example is None:
        return
    try:
        # The values are checked before anything is calculated, so little work is needed.
        cause = certify(claim, claim.example, WorkBudget(MAX_WORK / 30)).invalid
    except ClaimError:
        raise
    except InputError as error:
        cause = str(error)
    if cause:
        raise ClaimError(f"{path.name}: the example of {claim.id} cannot be used. {cause}")


def _outermost(claims: list[Claim]) -> list[Claim]:
    def core(claim: Claim) -> Claim:
        return replace(claim, id=Claim.id, correction=None, related=())

    wholes = [claim for claim in claims if claim.correction or claim.related]
    parts = [core(part) for whole in wholes for part in (whole, *whole.related, whole.correction or whole)]
    return [claim for claim in claims if claim in wholes or core(claim) not in parts]

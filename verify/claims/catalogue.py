"""The list of built-in claims. It reads their files without running them, so that `list` starts at once."""

from __future__ import annotations

import ast
import difflib
import importlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verify.checker.language.claim import Claim

GROUPS = ("thesis", "remarks", "sharper", "published", "notes")


@dataclass(frozen=True)
class CatalogueEntry:
    """A built-in claim by its id and title, which are read without running its file."""

    id: str
    title: str
    group: str
    module: str

    def load(self) -> Claim:
        claim: Claim = importlib.import_module(self.module).claim
        return claim


def entries() -> list[CatalogueEntry]:
    """Return every claim: group by group, in the group's ORDER if it has one, and then by file name."""
    found = []
    for group in GROUPS:
        paths = sorted((Path(__file__).parent / group).glob("[!_]*.py"))
        order = getattr(importlib.import_module(f"{__package__}.{group}"), "ORDER", ()) if paths else ()
        found += sorted((_entry(path) for path in paths), key=lambda entry: (*order, entry.id).index(entry.id))
    return found


def find(claim_id: str) -> CatalogueEntry:
    """Return the claim with this id."""
    known = {entry.id: entry for entry in entries()}
    if claim_id.lower() not in known:
        hint = "".join(f" Did you mean {close}?" for close in difflib.get_close_matches(claim_id.lower(), known, 1))
        raise ValueError(f"There is no claim {claim_id!r}.{hint} 'list' shows the ids; a file's name ends in .py.")
    return known[claim_id.lower()]


def _entry(path: Path) -> CatalogueEntry:
    calls = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call))
    title, claim_id = next((call.args[0], word.value) for call in calls for word in call.keywords if word.arg == "id")
    group = path.parent.name
    return CatalogueEntry(
        ast.literal_eval(claim_id), ast.literal_eval(title), group, f"{__package__}.{group}.{path.stem}"
    )

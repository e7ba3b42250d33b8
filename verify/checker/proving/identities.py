"""Proofs of claims that are identities."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import sympy as sp

import symbolic
from verify.checker.evaluation.outcome import relations
from verify.checker.language.claim import Claim
from verify.checker.language.context import Context

from .formulas import FormulaArithmetic, NoFormulaError

SMALL_SIZES = ((2, 1), (3, 1), (2, 2), (3, 2))
MAX_NODES = 4000
"""Larger formulas in the entries take SymPy minutes, and are left to the search."""
# The search reports a claim's real mistakes. Here any of these only means that the claim needs concrete values.
_NO_PROOF = (NoFormulaError, ArithmeticError, LookupError, TypeError, ValueError, AttributeError, NotImplementedError)


@dataclass(frozen=True)
class Proof:
    scope: str
    is_generic: bool
    """Whether it takes the target to be unique, and so leaves singular designs to the search."""


def prove(claim: Claim) -> Proof | None:
    """Return a proof for every size, if the sides of each equation have one normal form. It needs no hypothesis."""
    arithmetic = _reduced(claim, None)
    if arithmetic is None:
        return None
    provisos = ["the target is unique"] * arithmetic.uses_moments + ["its inverses exist"] * arithmetic.inverts
    return Proof("for every size" + f", where {' and '.join(provisos)}" * bool(provisos), arithmetic.uses_moments)


def prove_small(claim: Claim) -> Proof | None:
    """Return a proof for a few small sizes, with every entry a symbol."""
    if all(_reduced(claim, {"n": n, "d": d}) for n, d in SMALL_SIZES):
        sizes = ", ".join(f"{n}×{d}" for n, d in SMALL_SIZES)
        return Proof(f"for designs of size {sizes} only, with every entry a symbol; other sizes were searched", True)
    return None


def _reduced(claim: Claim, sizes: Mapping[str, int] | None) -> FormulaArithmetic | None:
    arithmetic = FormulaArithmetic(sizes)
    try:
        found = relations(claim.statement, Context(claim, arithmetic), arithmetic)
        if not found or any(relation.operator != "==" for relation in found):
            return None
        sides = [(relation.left.raw.expression, relation.right.raw.expression) for relation in found]
        if sizes and any(itertools.islice(enumerate(sp.preorder_traversal(sp.Tuple(*sides))), MAX_NODES, None)):
            return None
        return arithmetic if all(symbolic.same(left, right) for left, right in sides) else None
    except _NO_PROOF:
        return None

"""An instance on which a statement fails, in a form that anyone can replay."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq

from verify.checker.evaluation import balls
from verify.checker.evaluation.outcome import PRECISIONS, certify
from verify.checker.language.claim import Claim
from verify.checker.evaluation.instance import SOLUTION, START_FACTOR, Instance
from verify.checker.language.values import Relation, Truth

LONGEST_FRACTION = 24
"""A side with more characters than this is shown as a decimal."""
_FIRST = ("X", "y", "beta_star", "beta0", "alpha", "p", "k")


@dataclass(frozen=True)
class Witness:
    """The statement asserts `lhs relation rhs` on `values`, and that is false. Fractions are strings."""

    values: dict[str, Any]
    lhs: Any
    relation: str
    rhs: Any
    between: str | None = None
    """A fraction that lies strictly between sides that are shown rounded, with "≈"."""

    def as_json(self) -> dict[str, Any]:
        return {
            **self.values,
            "violation": {"lhs": self.lhs, "relation": self.relation, "rhs": self.rhs, "between": self.between},
        }

    def __str__(self) -> str:
        return f"At {listed(self.values)} it asserts {self.lhs} {self.relation} {self.rhs}.".replace("'", "")


def listed(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items()).replace("'", "")


def written(instance: Instance) -> dict[str, Any]:
    """Return the variables that the claim used as plain data, which `Instance.of` reads back."""
    values = instance.used()
    if SOLUTION in values:
        values["y"] = values["X"] @ values.pop(SOLUTION)
    if START_FACTOR in values and "X" in values and not values[START_FACTOR].any():
        del values[START_FACTOR]
    names = sorted(values, key=lambda name: (*_FIRST, name).index(name))
    is_integer = {name for name, domain in instance.domains.items() if domain.kind == "integer"}
    plain = {name: int(values[name]) if name in is_integer else _as_text(values[name]) for name in names}
    shown_by_design = {"n", "d"} if "X" in values else set()
    return {name: instance.sizes[name] for name in sorted(instance.asked_sizes - shown_by_design)} | plain


def _as_text(value: Any) -> Any:
    return np.asarray(np.frompyfunc(lambda entry: str(Fraction(entry)), 1, 1)(value)).tolist()


def replayed(claim: Claim, instance: Instance) -> Witness | None:
    """Write the instance out, read it back, and return it as a witness if it still breaks the claim exactly."""
    # Variables that only a larger instance needed are left out.
    fresh = replace(instance.changed(), domains={}, asked_sizes=set())
    certify(claim, fresh)
    values = written(fresh)
    broken = certify(claim, values).broken
    if broken is None:
        return None
    if isinstance(broken, Truth):
        return Witness(values, "False", "==", "True")
    with ctx.workprec(PRECISIONS[-1]):
        between = _between(broken)
        digits = 6 if between is None else _digits_to_separate(broken.left.raw, broken.right.raw)
        lhs, rhs = (_shown(side.raw, digits) for side in (broken.left, broken.right))
    is_rounded = "≈" in f"{lhs}{rhs}"
    return Witness(
        values, lhs, broken.operator, rhs, between if is_rounded and len(between or "") <= LONGEST_FRACTION else None
    )


def _between(broken: Relation) -> str | None:
    if broken.left.shape or not balls.sign(broken.left.raw - broken.right.raw):
        return None
    low, high = sorted((broken.left.raw, broken.right.raw))
    above = low if isinstance(low, fmpq) else balls.midpoint(low.upper())
    below = high if isinstance(high, fmpq) else balls.midpoint(high.lower())
    return str(balls.simplest_between(above, below))


def _digits_to_separate(one: balls.Real, other: balls.Real) -> int:
    closeness = arb((abs(one) + abs(other)) / abs(one - other))
    return max(6, 3 + int(float(closeness.log_base(10).mid())))


def _shown(raw: Any, digits: int) -> Any:
    def show(entry: balls.Real) -> str:
        if isinstance(entry, fmpq) and entry.height_bits() < 200 and len(str(entry)) <= LONGEST_FRACTION:
            return str(entry)
        return "≈" + str(arb(entry).mid().str(digits, radius=False))

    return np.asarray(np.frompyfunc(show, 1, 1)(raw)).tolist()

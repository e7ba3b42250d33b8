"""Which attributes a rule's step reads. Another rule that agrees in these takes the same step, and needs no tracing."""

from __future__ import annotations

from collections.abc import Iterable
from inspect import ismethod
from operator import attrgetter
from types import MethodType
from typing import Any

import sympy as sp

from symbolic.model import Scheme, TracedStep

Reads = dict[str, object]
"""Values by dotted path, such as "scheme.p"."""

_IMMUTABLE = (int, float, str, sp.Basic)
_MISSING = object()


def attributes_read(rule: Scheme, mask_names: Iterable[str], step: TracedStep) -> Reads | None:
    """Return all that `initial` and `update` read of a rule to make its traced `step`, or None if that is unclear."""
    reads: Reads = {}
    watched, masks = _watched(rule, "", reads), dict(zip(mask_names, step.masks, strict=True))
    try:
        again = watched.initial(step.beta0), watched.update(step.state, step.X, step.y, step.alpha, masks)
    except Exception:  # The rule itself has run, so it does something that its stand-in cannot.
        return None
    return reads if again == (step.initial, step.updated) else None


def agrees(rule: Scheme, reads: Reads) -> bool:
    """Return whether a rule certainly has these values."""
    try:
        return all(_same(attrgetter(path)(rule), value) for path, value in reads.items())
    except AttributeError:
        return False


def _same(first: object, second: object) -> bool:
    return first is second or (type(first) is type(second) and isinstance(first, _IMMUTABLE) and first == second)


def _watched(rule: Scheme, prefix: str, reads: Reads) -> Any:
    """Return a stand-in for a rule, which notes what is read of it, also by its methods and of the rules inside it."""
    reads[f"{prefix}__class__"] = type(rule)

    def read(stand_in: object, name: str) -> object:
        path = prefix + name
        if (value := getattr(rule, name, _MISSING)) is _MISSING:
            # An AttributeError could be taken for an answer, which need not hold for the next rule.
            raise LookupError(path)
        if isinstance(value, Scheme):
            return _watched(value, f"{path}.", reads)
        if ismethod(value) and value.__self__ is rule:
            reads[f"{path}.__func__"] = value.__func__
            return MethodType(value.__func__, stand_in)
        reads[path] = value
        return value

    # These would bypass `read` and give an answer all the same.
    refused = dict.fromkeys(["__eq__", "__hash__", "__bool__", "__repr__", "__setattr__"])
    return type("Watched", (), {"__getattribute__": read, **refused})()

"""Which attributes a rule's step reads. Another rule that agrees in these takes the same step, and needs no tracing."""

from __future__ import annotations

from collections.abc import Iterable
from inspect import ismethod
from operator import attrgetter
from types import FunctionType, MethodType
from typing import cast

import sympy as sp

from .fields import settings_key
from .scheme import Scheme
from .tracing import TracedStep, with_exact_settings, with_fractions

_MISSING = object()
_UNCHANGING = (int, float, str, type, FunctionType, sp.Basic)


class AttributesRead:
    """The values that a rule has at some dotted paths, such as "scheme.p"."""

    def __init__(self, rule: Scheme, paths: Iterable[str]) -> None:
        values = [(getter, getter(rule)) for getter in map(attrgetter, paths)]
        self._known = [
            (getter, value if isinstance(value, _UNCHANGING) else _MISSING, settings_key(value))
            for getter, value in values
        ]

    def hold_for(self, rule: Scheme) -> bool:
        """Return whether another rule certainly has these values."""
        try:
            for getter, unchanging, key in self._known:
                if (value := getter(rule)) is not unchanging and settings_key(value) != key:
                    return False
        except AttributeError:
            return False
        return True


def attributes_read(rule: Scheme, mask_names: Iterable[str], step: TracedStep) -> AttributesRead | None:
    """Return all that `initial` and `update` read of a rule to make its traced `step`, or None if that is unclear."""
    paths: set[str] = set()
    watched, masks = _watched(with_exact_settings(rule), "", paths), dict(zip(mask_names, step.masks, strict=True))
    try:
        again = watched.initial(step.beta0), watched.update(step.state, step.X, step.y, step.alpha, masks)
        return (
            AttributesRead(rule, sorted(paths))
            if tuple(map(with_fractions, again)) == (step.initial, step.updated)
            else None
        )
    except Exception:  # The rule itself has run, so it does something that its stand-in cannot.
        return None


def _watched(rule: Scheme, prefix: str, paths: set[str]) -> Scheme:
    """Return a stand-in for a rule, which notes what is read of it, also by its methods and of the rules inside it."""
    paths.add(f"{prefix}__class__")

    def read(stand_in: object, name: str) -> object:
        path = prefix + name
        if (value := getattr(rule, name, _MISSING)) is _MISSING:
            # An AttributeError could be taken for an answer, which need not hold for the next rule.
            raise LookupError(path)
        if isinstance(value, Scheme):
            return _watched(value, f"{path}.", paths)
        if ismethod(value) and value.__self__ is rule:
            paths.add(f"{path}.__func__")
            return MethodType(value.__func__, stand_in)
        paths.add(path)
        return value

    # These would bypass `read` and give an answer all the same.
    refused = dict.fromkeys(["__eq__", "__hash__", "__bool__", "__repr__", "__setattr__"])
    return cast(Scheme, type("Watched", (), {"__getattribute__": read, **refused})())

"""The one walk over a scheme's settings: to list them, to copy them with changes, and to compare them."""

from __future__ import annotations

import copy
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, is_dataclass
from decimal import Decimal
from fractions import Fraction
from types import MethodType, SimpleNamespace
from typing import TypeVar, cast

import numpy as np
import sympy as sp

from .laws import Law
from .numbers import Numbers, Quantity
from .scheme import Scheme

Holder = TypeVar("Holder")
_IMMUTABLE = (float, int, str, type(None), sp.Basic, Decimal, Fraction)


def settings(holder: object) -> list[object]:
    """Return all that a scheme or a law holds, also in the schemes, lists and plain objects inside it.

    >>> from symbolic import FixedBatch, Momentum
    >>> settings(Momentum(FixedBatch(2), 0.9))
    [2, False, 9/10, False]
    """
    return list(_leaves(holder, set()))


def with_settings(holder: Holder, change: Callable[[object], object] = lambda setting: setting) -> Holder:
    """Return a copy with `change(setting)` for each of the `settings`. Later changes to the original do not reach it.

    No constructor runs, so the new settings are not checked.
    """
    return cast(Holder, _copied(holder, change, {}))


def flat_copy(holder: Holder) -> Holder | None:
    """Return a copy of an object that holds only numbers and text, several times faster than `with_settings` does."""
    state = object.__getstate__(holder)
    if type(state) is not dict:
        return None
    for value in state.values():
        if not isinstance(value, _IMMUTABLE):
            return None
    twin = object.__new__(type(holder))
    twin.__dict__.update(state)
    return twin


def with_fields(holder: Holder, **fields: object) -> Holder:
    """Return a shallow copy with these attributes replaced. Unlike `dataclasses.replace` it keeps a subclass's own."""
    twin = object.__new__(type(holder))
    for name, value in (_attributes(holder) | fields).items():
        object.__setattr__(twin, name, value)
    return twin


def settings_key(holder: object, _around: tuple[int, ...] = ()) -> Hashable:
    """Return a key that two objects share only if they have the same types and settings, whatever their `==` says."""
    if id(holder) in _around:
        return _around.index(id(holder))
    if (parts := _parts(holder)) is None:
        return _leaf_key(holder)
    around = (*_around, id(holder))
    return _kind(holder), tuple((_leaf_key(name), settings_key(part, around)) for name, part in parts.items())


def _parts(value: object) -> dict[Hashable, object] | None:
    """Return what a container holds, by name or place, or None if the value is a single setting."""
    if isinstance(value, (*_IMMUTABLE, Numbers, Quantity)):
        return None
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    if isinstance(value, dict):
        return dict(value)
    if isinstance(value, Scheme | Law | SimpleNamespace) or _is_plain(type(value)):
        return cast(dict[Hashable, object], _attributes(value))
    return None


def _is_plain(kind: type) -> bool:
    """Return whether the attributes of a class's instances are all there is to them."""
    hooks = ("__new__", "__reduce__") if is_dataclass(kind) else ("__new__", "__reduce__", "__getstate__")
    inherited = all(getattr(kind, name) is getattr(object, name) for name in hooks)
    return inherited and (kind.__dictoffset__ != 0 or hasattr(kind, "__slots__"))


def _attributes(holder: object) -> dict[str, object]:
    state = vars(holder) if isinstance(holder, SimpleNamespace) else object.__getstate__(holder)
    in_dict, in_slots = state if isinstance(state, tuple) else (state, None)
    return {**cast(dict[str, object], in_dict or {}), **(in_slots or {})}


def _leaves(value: object, seen: set[int]) -> Iterator[object]:
    if (parts := _parts(value)) is None:
        yield value
    elif id(value) not in seen:
        seen.add(id(value))
        for part in parts.values():
            yield from _leaves(part, seen)


def _copied(value: object, change: Callable[[object], object], copies: dict[int, object]) -> object:
    if isinstance(value, _IMMUTABLE):
        return change(value)
    if id(value) in copies:
        return copies[id(value)]
    if isinstance(value, MethodType) and id(value.__self__) in copies:
        return MethodType(value.__func__, copies[id(value.__self__)])
    if (parts := _parts(value)) is None:
        return change(copy.deepcopy(value) if _is_mutable_array(value) else value)
    if isinstance(value, tuple):
        return tuple.__new__(type(value), [_copied(part, change, copies) for part in value])
    if isinstance(value, list | dict):
        container = copies[id(value)] = copy.copy(value)
        for place, part in parts.items():
            container[cast(int, place)] = _copied(part, change, copies)
        return container
    twin = copies[id(value)] = SimpleNamespace() if isinstance(value, SimpleNamespace) else object.__new__(type(value))
    for name, part in parts.items():
        object.__setattr__(twin, str(name), _copied(part, change, copies))
    return twin


def _is_mutable_array(value: object) -> bool:
    is_fixed = isinstance(value, (*_IMMUTABLE, Numbers, Quantity))
    return not is_fixed and (isinstance(value, set | deque) or hasattr(type(value), "shape"))


@dataclass(frozen=True, eq=False)
class _Itself:
    """Equal only for the very same object, which it keeps alive so that its id is not used again."""

    value: object

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Itself) and other.value is self.value

    def __hash__(self) -> int:
        return id(self.value)


def _leaf_key(value: object) -> Hashable:
    if isinstance(value, _IMMUTABLE):
        return _kind(value), value
    if isinstance(value, Quantity):
        return _leaf_key(value.as_sympy())
    if isinstance(value, Numbers):
        return Numbers, value.shape, tuple(value.exact.flat)
    if isinstance(value, np.ndarray | np.generic | sp.MatrixBase):
        return _kind(value), value.shape, settings_key(value.tolist())
    # An array of another kind may have changed since it was last seen.
    return _Itself(object() if _is_mutable_array(value) else value)


def _kind(value: object) -> Hashable:
    return cast(Hashable, type(value))

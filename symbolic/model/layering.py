"""A scheme as wrappers around a way of sampling, and what follows from these layers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, replace

import sympy as sp

from . import schemes, wrappers
from .fields import flat_copy, with_settings
from .laws import Bernoulli, Multinomial, OneOf, Shuffle, Subset
from .numbers import Numbers
from .scheme import Scheme
from .wrappers import Averaged, Wrapper

_BUILT_IN_MODULES = (schemes.__name__, wrappers.__name__)


def layers(scheme: Scheme) -> list[Scheme]:
    """Return the scheme and each scheme that it goes around, from the outside in.

    >>> from symbolic import Minibatch, Momentum
    >>> [type(layer).__name__ for layer in layers(Momentum(Minibatch(0.5), 0.9))]
    ['Momentum', 'Minibatch']
    """
    return [scheme, *layers(scheme.scheme)] if isinstance(scheme, Wrapper) else [scheme]


def innermost(scheme: Scheme) -> Scheme:
    """Return the scheme without its wrappers."""
    return layers(scheme)[-1]


def with_innermost(scheme: Scheme, inner: Scheme) -> Scheme:
    """Return the same wrappers around another scheme."""
    return replace(scheme, scheme=with_innermost(scheme.scheme, inner)) if isinstance(scheme, Wrapper) else inner


def unaveraged(scheme: Scheme) -> Scheme:
    """Return the scheme of the iterates, if `scheme` averages them, or else `scheme`."""
    return scheme.scheme if type(scheme) is Averaged else scheme


def is_built_in(scheme: Scheme) -> bool:
    """Return whether no layer is a user's class. Such a scheme is immutable, and its settings determine its step."""
    return type(scheme).__module__ in _BUILT_IN_MODULES and (
        not isinstance(scheme, Wrapper) or is_built_in(scheme.scheme)
    )


def snapshot(scheme: Scheme) -> Scheme:
    """Return the scheme as it is now, out of reach of later changes to its fields."""
    if is_built_in(scheme):
        return scheme
    twin = flat_copy(scheme)
    return with_settings(scheme) if twin is None else twin


def substituted(scheme: Scheme, values: Mapping[sp.Basic, sp.Basic]) -> Scheme:
    """Return a snapshot with values for the symbols in its settings. The built-in layers check their ranges again.

    >>> from symbolic import FixedBatch
    >>> b = sp.Symbol("b")
    >>> substituted(FixedBatch(b), {b: sp.Integer(2)})
    FixedBatch(size=2, replace=False)
    """

    def filled_in(setting: object) -> object:
        if isinstance(setting, sp.Basic | sp.MatrixBase):
            return setting.xreplace(values)
        return setting.substituted(values) if isinstance(setting, Numbers) else setting

    twin = with_settings(scheme, filled_in)
    for layer in reversed(layers(twin)):
        _check_again(layer)
    return twin


def _check_again(layer: Scheme) -> None:
    built_in = next((kind for kind in type(layer).__mro__ if kind.__module__ in _BUILT_IN_MODULES), None)
    if built_in is None or (check := getattr(built_in, "__post_init__", None)) is None:
        return
    for field in fields(built_in):
        # Numbers pass for checked, and probabilities have been divided by their sum.
        if isinstance(value := getattr(layer, field.name), Numbers):
            is_listed = field.name == "probabilities" and value.source.shape == value.shape
            object.__setattr__(layer, field.name, (value.source if is_listed else value).exact)
    check(layer)


def changes_with_k(scheme: object) -> bool:
    """Return whether a scheme, or a schedule of schemes, may take different steps at different k."""
    if isinstance(scheme, Wrapper) and type(scheme).at is Wrapper.at:
        return changes_with_k(scheme.scheme)
    return not isinstance(scheme, Scheme) or type(scheme).at is not Scheme.at


def period(scheme: Scheme, n: int, d: int) -> int:
    """Return the steps after which the masks no longer depend on earlier ones: those of a shuffled epoch, or else 1."""
    return max((len(law.batches) for law in scheme.masks(n, d).values() if isinstance(law, Shuffle)), default=1)


def rows_per_step(scheme: Scheme, n: int, d: int) -> float:
    """Return how many rows a step uses on average, going by its row mask W: all n if it has none."""
    sampling = innermost(scheme)
    if isinstance(sampling, schemes.OnePass):
        return sampling.size
    match sampling.masks(n, d).get("W"):
        case Subset() | Multinomial() | Shuffle() as batch:
            return batch.count
        case Bernoulli() as kept:
            return float(kept.probabilities.sum())
        case OneOf():
            return 1
    return n

"""What a checker must know of a scheme before it relies on results: when two are the same, and what was rounded."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress

import numpy as np
import sympy as sp

from .errors import InputError
from .fields import settings, settings_key
from .laws import Law
from .layering import changes_with_k, is_built_in, layers, snapshot, unaveraged
from .matrices import subexpressions
from .numbers import WRITTEN_DIGITS, Numbers, exact_number, was_rounded
from .scheme import Scheme
from .trace_cache import trace_step
from .tracing import TracedStep
from .wrappers import Averaged, Wrapper


def scheme_key(scheme: Scheme, n: int, d: int) -> Hashable:
    """Return a key that two schemes share only if they take the same steps under the same laws, whatever `==` says.

    >>> from symbolic import Minibatch
    >>> scheme_key(Minibatch(0.5), 3, 2) == scheme_key(Minibatch("1/2"), 3, 2)
    True
    """
    if is_built_in(scheme):
        return settings_key(scheme)
    if type(scheme) is Averaged:
        return Averaged, scheme.start, scheme_key(scheme.scheme, n, d)
    if _reads_design(scheme):
        return settings_key(scheme), (first := _first_step(scheme, n, d)) and first.key
    step, steady = trace_step(snapshot(scheme).at(0), n, d).key, scheme.steady
    if changes_with_k(scheme):
        return settings_key(scheme), step
    return step if steady is scheme else (step, trace_step(steady, n, d).key)


def rounded_floats(scheme: Scheme, n: int, d: int) -> list[float]:
    """Return the floats in a scheme's settings, laws and update that Python has evidently rounded.

    The routes take each for its long decimal, so an exact result is about a slightly different scheme.

    >>> from symbolic import Minibatch, Momentum
    >>> rounded_floats(Momentum(Minibatch(1 / 3), 0.9), 3, 2)
    [0.3333333333333333]
    """
    found = settings(scheme)
    if not is_built_in(scheme) and (step := _first_step(unaveraged(scheme), n, d)):
        found += [*step.initial, *step.updated, *settings(list(step.masks.values()))]
        found += [moment for law in step.masks.values() for moment in _float_moments(law)]
    return list(dict.fromkeys(_rounded(found)))


def _reads_design(scheme: Scheme) -> bool:
    return any(type(layer).for_design not in (Scheme.for_design, Wrapper.for_design) for layer in layers(scheme))


def _first_step(scheme: Scheme, n: int, d: int) -> TracedStep | None:
    """Return None for a rule that has no step before `for_design`, which can show as any error of its own."""
    with suppress(Exception if _reads_design(scheme) else InputError):
        return trace_step(snapshot(scheme).at(0), n, d)
    return None


def _float_moments(law: Law) -> list[object]:
    """Return the first two moments of each entry under a user's law, which may calculate them in floats."""
    if type(law).__module__ == Law.__module__:
        return []
    rows, columns = (int(size) if sp.sympify(size).is_Integer else 1 for size in law.shape)
    entries = [(i, j) for i in range(rows) for j in range(columns) if i == j or not law.diagonal]
    return [law.moment({entry: power}) for entry in entries for power in (1, 2)]


def _rounded(values: Iterable[object]) -> Iterator[float]:
    for value in values:
        if isinstance(value, Numbers):
            # Probabilities are divided by their sum, which makes thirds of [1/3, 1/3, 1/3] again.
            if any(not entry.is_Rational or _is_long(entry) for entry in value.exact.flat):
                yield from _rounded(value.source.exact.flat)
        elif isinstance(value, np.ndarray):
            yield from _rounded(value.ravel().tolist())
        elif isinstance(value, sp.Rational):
            if _is_long(value) and was_rounded(number := float(value)) and exact_number(number, "A number") == value:
                yield number
        elif isinstance(value, float | sp.Float):
            yield from _rounded([exact_number(float(value), "A number")] if was_rounded(float(value)) else [])
        elif isinstance(value, sp.Basic | sp.MatrixBase):
            yield from _rounded(sorted(part for part in subexpressions([sp.sympify(value)]) if part.is_Number))


def _is_long(fraction: sp.Rational) -> bool:
    """Return False for a fraction such as 1/2**20, whose decimal is long but no rounding."""
    return bool(max(abs(fraction.p), fraction.q) >= 10 ** (WRITTEN_DIGITS - 2))

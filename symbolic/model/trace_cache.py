"""The cache of traces. Tracing costs milliseconds, so steps that must have the same formula share it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from .fields import settings_key
from .laws import Law
from .layering import is_built_in, layers
from .scheme import Scheme
from .tracing import TracedStep, laws_of, trace_update, with_exact_settings
from .watching import AttributesRead, attributes_read


def trace_step(scheme: Scheme, n: int, d: int) -> TracedStep:
    """Return one step of `scheme` on a design with n rows and d columns, with fractions in place of its floats.

    A user's rule may read anything, so it is traced afresh. Within one problem, a `StepTracer` shares its traces too.
    """
    if not is_built_in(scheme):
        exact = with_exact_settings(scheme)
        return trace_update(exact, laws_of(exact, n, d), n, d)
    laws, (*wrappers, sampling) = scheme.masks(n, d), layers(scheme)
    # The numbers of the innermost scheme are in its laws alone.
    own = [{name: value for name, value in vars(layer).items() if name != "scheme"} for layer in wrappers]
    key = type(sampling), tuple(map(type, wrappers)), settings_key(own), _outline(laws), n, d
    return _trace_built_in(_BuiltInStep(key, scheme, laws), n, d).under(laws.values())


@dataclass(frozen=True)
class _BuiltInStep:
    key: Hashable
    scheme: Scheme = field(compare=False)
    laws: dict[str, Law] = field(compare=False)


@lru_cache(maxsize=1024)
def _trace_built_in(step: _BuiltInStep, n: int, d: int) -> TracedStep:
    return trace_update(step.scheme, step.laws, n, d)


class StepTracer:
    """The traced steps of one problem. Rules that agree in all that their `update` reads share one formula."""

    def __init__(self, n: int, d: int) -> None:
        self._n, self._d = n, d
        self._kept: list[tuple[Scheme, TracedStep]] = []
        self._watched: list[tuple[Hashable, AttributesRead, TracedStep]] = []
        self._traces = 0

    def keep(self, scheme: Scheme) -> TracedStep:
        """Trace a snapshot now and for good, so that later changes to the globals that it reads have no effect."""
        step = self(scheme)
        if not any(known is scheme for known, _ in self._kept):
            self._kept.append((scheme, step))
        return step

    def __call__(self, scheme: Scheme) -> TracedStep:
        for known, step in self._kept:
            if known is scheme:
                return step
        if is_built_in(scheme):
            return trace_step(scheme, self._n, self._d)
        laws = laws_of(with_exact_settings(scheme), self._n, self._d)
        return self.formula(scheme, laws).under(laws.values())

    def formula(self, scheme: Scheme, laws: dict[str, Law]) -> TracedStep:
        """Return the step of a scheme with these masks, quickly, but perhaps with the laws of an earlier step."""
        outline = _outline(laws)
        for masks, reads, step in self._watched:
            if masks == outline and reads.hold_for(scheme):
                return step
        for known, step in self._kept:
            if known is scheme:
                return step
        if is_built_in(scheme):
            step = trace_step(scheme, self._n, self._d)
        else:
            step = trace_update(with_exact_settings(scheme), laws, self._n, self._d)
        # Watching costs a second trace. Doing it ever more rarely spares a rule whose formula always changes.
        if self._traces.bit_count() == 1 and (read := attributes_read(scheme, laws, step)):
            self._watched.append((outline, read, step))
        self._traces += 1
        return step

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_watched": []}


def _outline(laws: Mapping[str, Law]) -> Hashable:
    return tuple((name, law.shape, law.diagonal) for name, law in laws.items())

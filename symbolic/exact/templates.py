"""Traced steps with placeholders for the wrappers' numbers, so that one trace serves all their values."""

from __future__ import annotations

from functools import lru_cache

import sympy as sp

from symbolic.model import Scheme, StepTracer, TracedStep, Wrapper, is_built_in, with_fields


def template(scheme: Scheme, trace: StepTracer) -> tuple[TracedStep, dict[sp.Dummy, sp.Expr]]:
    """Return one step of `scheme`, and the value of each placeholder in it."""
    if not (isinstance(scheme, Wrapper) and is_built_in(scheme)):
        return trace(scheme), {}
    numbers = {}

    def general(layer: Scheme, depth: int) -> Scheme:
        if not isinstance(layer, Wrapper):
            return layer
        own = {name: _placeholder(depth, name) for name, value in vars(layer).items() if isinstance(value, sp.Expr)}
        numbers.update({placeholder: getattr(layer, name) for name, placeholder in own.items()})
        return with_fields(layer, scheme=general(layer.scheme, depth + 1), **own)

    step = trace(general(scheme, 0))
    return step.under(scheme.masks(*map(int, step.X.shape)).values()), numbers


@lru_cache
def _placeholder(depth: int, name: str) -> sp.Dummy:
    return sp.Dummy(f"{name}_{depth}")

"""The built-in schemes of a simulation's steps, taken apart into their sampling and the numbers of their wrappers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import sympy as sp

from symbolic import model
from symbolic.model import Floats, Numbers, Scheme, as_float, layers

_WRAPPERS = frozenset({model.WeightDecay, model.Momentum, model.InputDropout})


class UnwrappedSteps(NamedTuple):
    """The rule of each step, split into the innermost scheme and the numbers of the wrappers around it."""

    samplings: Sequence[Scheme]
    wrappers: Floats
    """As in `SchemeArrays`."""
    input_chances: Sequence[sp.Expr | Numbers]
    """The p of InputDropout at each step. Empty if no step has one."""


class _UnwrappedStep(NamedTuple):
    sampling: Scheme
    has_velocity: bool
    wrappers: tuple[float, float, float, float]
    input_chance: sp.Expr | Numbers | None


def unwrap(rules: Sequence[Scheme]) -> UnwrappedSteps | None:
    """Return the parts of these rules, or None if only some of them have a velocity."""
    if _WRAPPERS.isdisjoint(map(type, rules)):
        return UnwrappedSteps(rules, np.empty((0, 4)), ())
    samplings, velocities, coefficients, chances = zip(*map(_unwrap_step, rules), strict=True)
    if len(set(velocities)) > 1:
        return None
    wrappers, drops_inputs = np.array(coefficients, dtype=np.float64), any(p is not None for p in chances)
    return UnwrappedSteps(
        samplings,
        wrappers if wrappers.any() else wrappers[:0],
        [sp.S.One if p is None else p for p in chances] if drops_inputs else (),
    )


def _unwrap_step(rule: Scheme) -> _UnwrappedStep:
    decays, momentum, chance = [0.0], None, None
    for layer in layers(rule):
        if type(layer) is model.Momentum:
            decays, momentum = [0.0, *decays], layer
        elif type(layer) is model.WeightDecay:
            decays[0] += as_float(layer.decay, "decay")
        elif type(layer) is model.InputDropout:
            chance = layer.p
        else:
            break
    if momentum is None:
        return _UnwrappedStep(layer, False, (decays[0], 0, 0, 0), chance)
    coefficients = decays[0], as_float(momentum.momentum, "momentum"), momentum.nesterov, decays[1]
    return _UnwrappedStep(layer, True, coefficients, chance)

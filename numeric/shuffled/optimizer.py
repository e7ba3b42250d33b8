"""A built-in scheme's wrappers, as numbers."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from symbolic import model as m
from symbolic.model import Floats

_KNOWN = (m.Momentum, m.WeightDecay, m.InputDropout)


@dataclass(frozen=True)
class Optimizer:
    """What a scheme does with a batch besides taking its gradient: dropout, weight decay and momentum, by column."""

    keep: Floats
    """The probability that dropout keeps an input."""
    decay: Floats
    """The weight decay that is added to the gradient, and so enters the velocity."""
    decoupled_decay: Floats
    momentum: float = 0
    nesterov: bool = False

    @classmethod
    def of(cls, scheme: m.Scheme, d: int) -> Optimizer | None:
        """Return the wrappers of a scheme for d columns, or None if one of them is a user's own.

        >>> Optimizer.of(m.Momentum(m.WeightDecay(m.FixedBatch(2), 3), 0.5), 1)
        Optimizer(keep=array([1.]), decay=array([3.]), decoupled_decay=array([0.]), momentum=0.5, nesterov=False)
        """
        found = cls(np.ones(d), np.zeros(d), np.zeros(d))
        for layer in m.layers(m.unaveraged(scheme))[:-1]:
            if type(layer) not in _KNOWN:
                return None
            if isinstance(layer, m.InputDropout):
                keep = layer.p.floats if isinstance(layer.p, m.Numbers) else float(layer.p)
                found = replace(found, keep=found.keep * keep)
            elif isinstance(layer, m.WeightDecay):
                found = replace(found, decay=found.decay + float(layer.decay))
            elif isinstance(layer, m.Momentum):
                found = cls(found.keep, np.zeros(d), found.decay, float(layer.momentum), layer.nesterov)
        return found

    def penalty(self, squares: Floats, share: float) -> Floats:
        """Return what dropout and decay add to diag(XᵀX) = `squares`, for steps that use this share of the rows."""
        return (1 / self.keep - 1) * squares + (self.decay + (1 - self.momentum) * self.decoupled_decay) / share

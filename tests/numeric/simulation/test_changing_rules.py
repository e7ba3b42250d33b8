"""Rules and laws that change from step to step. Steps share a formula only if it is certain to be the same."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pytest

from numeric import simulate
from symbolic import model
from tests.enumeration import DropConnect


@dataclass(frozen=True)
class Scaled(model.GradientDescent):
    scale: object = 1

    def update(self, state, X, y, alpha, masks):
        return super().update(state, X, y, alpha * self.factor(), masks)

    def factor(self):
        return self.scale


class ByProperty(Scaled):
    @cached_property
    def hidden(self):
        return self.scale

    def factor(self):
        return self.hidden


class ByDictionary(Scaled):
    def factor(self):
        return vars(self)["scale"]


class ByEquality(Scaled):
    def factor(self):
        return 2 if self == ByEquality(2) else 1


class ByPresence(Scaled):
    def __init__(self, scale):
        if scale == 2:
            self.extra = 2

    def factor(self):
        return getattr(self, "extra", 1)


@pytest.mark.parametrize("kind", [Scaled, ByProperty, ByDictionary, ByEquality, ByPresence])
@pytest.mark.parametrize("around", [lambda rule: rule, lambda rule: model.WeightDecay(rule, 0)])
def test_a_late_change_in_what_the_update_reads_is_followed(kind, around):
    scales = [1, 1, 1, 2, 1, 2]
    run = simulate([[1]], [1], lambda k: around(kind(scales[k])), 0.25, steps=len(scales), runs=1)
    np.testing.assert_allclose(run.mean[1:, 0], -np.cumprod(1 - np.array(scales) / 4))


def test_a_probability_that_only_the_masks_read_is_traced_a_few_times(monkeypatch):
    calls, update = [], DropConnect.update
    monkeypatch.setattr(DropConnect, "update", lambda *arguments: calls.append(1) or update(*arguments))
    simulate([[1]], [1], lambda k: model.Momentum(DropConnect(1 / (k + 2)), 0.5), 0.25, steps=100, runs=1)
    assert len(calls) == 3


class Gain(model.Minibatch):
    """It inherits an __eq__ that sees p alone."""

    def __init__(self, p, gain):
        super().__init__(p)
        self.gain = gain

    def update(self, state, X, y, alpha, masks):
        return super().update(state, X, y, alpha * self.gain, masks)


def test_one_rule_that_a_schedule_changes_counts_as_it_was_at_each_step():
    gains, rule = [1, 1, 1, 2, 0.5, 2], Gain(1, 0)

    def schedule(k):
        rule.gain = gains[k]
        return rule

    for scheme in (schedule, lambda k: Gain(1, gains[k]), lambda k: model.WeightDecay(schedule(k), 0)):
        run = simulate([[1]], [1], scheme, 0.25, steps=len(gains), runs=1)
        np.testing.assert_allclose(run.mean[1:, 0], -np.cumprod(1 - np.array(gains) / 4))


class InTurn(model.Subset):
    def draws(self, rng, runs):
        for row in itertools.cycle(np.eye(self.size)):
            yield np.tile(row, (runs, 1))


class Cyclic(model.FixedBatch):
    def masks(self, n, d):
        return {"W": InTurn(n, self.size)}


def test_a_law_with_memory_keeps_it_under_a_schedule():
    for scheme in (Cyclic(1), lambda k: Cyclic(1)):
        run = simulate(np.eye(3), np.ones(3), scheme, 0.5, steps=4, runs=70)
        np.testing.assert_allclose(run.mean[-1], [-0.25, -0.5, -0.5])
    with pytest.raises(model.InputError, match="settings the same"):
        simulate(np.eye(3), np.ones(3), lambda k: Cyclic(1 + k % 2), 0.5, steps=4)

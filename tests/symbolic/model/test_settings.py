"""Snapshots of users' rules, the keys that tell them apart, and the floats that Python has rounded in them."""

import threading
from collections import namedtuple
from dataclasses import dataclass
from types import SimpleNamespace

import flint
import mpmath
import numpy as np
import pytest
import sympy as sp

import numeric
import symbolic
from symbolic import model as m

X, Y = [[1, 0], [1, 1], [1, 2]], [1, 2, 2]
Pair = namedtuple("Pair", "first second")


class Scaled(m.Minibatch):
    """It inherits an __eq__ that sees p alone."""

    def __init__(self, p, gain):
        super().__init__(p)
        self.gain = gain

    def update(self, state, X, y, alpha, masks):
        return super().update(state, X, y, alpha * self.factor(), masks)

    def factor(self):
        return self.gain


class Reading(Scaled):
    def __init__(self, holder, read):
        super().__init__("1/2", holder)
        self.read = read

    def factor(self):
        return self.read(self.gain)


class Plain:
    def __init__(self, value):
        self.value = value


@dataclass(slots=True)
class Slotted:
    value: object


def by_attribute(kind):
    return lambda: kind(value=1), lambda holder: holder.value, lambda holder: setattr(holder, "value", 2)


def by_index(make):
    return make, lambda holder: holder[0], lambda holder: holder.__setitem__(0, 2)


HOLDERS = {
    "list": by_index(lambda: [1]),
    "dict": by_index(lambda: {0: 1}),
    "array": by_index(lambda: np.array([1])),
    "matrix": by_index(lambda: sp.Matrix([1])),
    "object": by_attribute(Plain),
    "slots": by_attribute(Slotted),
    "namespace": by_attribute(SimpleNamespace),
    "nested": (lambda: Pair(0, [1]), lambda pair: pair.second[0], lambda pair: pair.second.insert(0, 2)),
}


@pytest.mark.parametrize(("make", "read", "change"), HOLDERS.values(), ids=HOLDERS)
def test_a_change_after_the_call_reaches_neither_results_nor_keys(make, read, change):
    rule = m.Averaged(Reading(holder := make(), read))
    exact, floats = symbolic.moments(X, Y, rule, 0.1), numeric.moments(X, Y, rule, 0.1)
    keys = m.scheme_key(rule, 3, 2), m.settings_key(rule)
    assert m.settings_key(m.snapshot(rule)) == keys[1]
    change(holder)
    expected = symbolic.moments(X, Y, m.Averaged(m.Minibatch(0.5)), 0.1).second_moment(2)
    assert exact.second_moment(2) == expected
    np.testing.assert_allclose(floats.second_moment(2), np.array(expected, dtype=float))
    assert m.scheme_key(rule, 3, 2) != keys[0]
    assert m.settings_key(rule) != keys[1]


@pytest.mark.parametrize("route", [symbolic, numeric])
def test_a_rule_keeps_the_outer_variable_that_it_read_at_the_call(route):
    results = [route.moments(X, Y, Reading(None, lambda _: gain), 0.1) for gain in (1, 2)]  # noqa: B023
    for result, alpha in zip(results, (0.1, 0.2), strict=True):
        expected = numeric.moments(X, Y, m.Minibatch(0.5), alpha).limit()
        np.testing.assert_allclose(np.array(result.limit(), dtype=float), expected)


def test_a_schedule_may_hand_out_one_rule_with_changed_fields():
    rule, gains = Scaled(1, 1), [1, 2, 3, 1]

    def schedule(k):
        rule.gain = gains[k]
        return rule

    class Stepping(Scaled):
        def at(self, k):
            self.gain = gains[k]
            return self

    expected = -np.prod(1 - np.array(gains) / 4)
    for scheme in (schedule, Stepping(1, 1)):
        problem = [[1]], [1], scheme, 0.25
        assert symbolic.moments(*problem).mean(4)[0] == sp.Rational(expected)
        assert numeric.moments(*problem).mean(4)[0] == pytest.approx(expected)
        assert numeric.simulate(*problem, steps=4, runs=1).mean[-1, 0] == pytest.approx(expected)


def test_a_rule_that_refers_to_itself_is_copied_whole():
    rule = Scaled(1, 1)
    rule.me, rule.method, rule.lock = rule, rule.factor, threading.Lock()
    twin = m.with_settings(rule, lambda setting: 5 if type(setting) is int else setting)
    assert (twin.me is twin, twin.method(), twin.lock is rule.lock, rule.gain) == (True, 5, True, 1)
    assert m.settings_key(rule) == m.settings_key(rule)


class Tilted(m.Bernoulli):
    """It inherits an __eq__ that does not see its tilt."""

    def __init__(self, size, tilt):
        super().__init__(size, 1)
        self.tilt = tilt

    def moment(self, powers):
        return self.tilt ** len(powers)


class WithLaw(m.GradientDescent):
    def __init__(self, law):
        self.law = law

    def masks(self, n, d):
        return {"W": self.law(n)}

    update = m.Minibatch.update


def test_keys_go_by_steps_and_laws_and_not_by_equality():
    def key(scheme):
        return m.scheme_key(scheme, 3, 2)

    assert Scaled(0.5, 1) == Scaled(0.5, 2)
    assert key(Scaled(0.5, 1)) != key(Scaled(0.5, 2))
    assert key(Scaled(0.5, 2)) == key(Scaled("1/2", 2.0)) == key(Reading([2], lambda holder: holder[0]))
    assert key(WithLaw(lambda n: Tilted(n, 0.5))) != key(WithLaw(lambda n: Tilted(n, 0.25)))
    assert key(m.Averaged(Scaled(0.5, 1), 1)) != key(m.Averaged(Scaled(0.5, 1), 2))
    assert key(m.SingleRow("norm")) == key(m.SingleRow("norm")) != key(m.SingleColumn("norm"))


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [
        (m.Minibatch([0.5, 1 / 3, 1]), [1 / 3]),
        (m.WeightDecay(m.Minibatch("1/3"), 0.1 + 0.2), [0.1 + 0.2]),
        (WithLaw(lambda n: m.Bernoulli(n, 1 / 3)), [1 / 3]),
        (WithLaw(lambda n: Tilted(n, 2 / 3)), [2 / 3]),
        (Reading([1 / 3], lambda holder: 1 / holder[0]), [1 / 3]),
        (m.Averaged(Reading(None, lambda _: 2**0.5)), [2**0.5]),
        (m.SingleRow([0.1, 0.3, 1 - 0.1 - 0.3]), [1 - 0.1 - 0.3]),
        (m.SingleRow([1 / 3] * 3), []),
        (Reading(None, lambda _: 1 / 3), []),
        (m.Momentum(Scaled(0.123456, "1/3"), 0.5**20), []),
    ],
)
def test_floats_that_python_rounded_are_named_unless_the_trace_finds_their_fraction(scheme, expected):
    assert m.rounded_floats(scheme, 3, 2) == expected


def test_the_working_precision_is_one_thread_at_a_time_and_is_restored():
    before, seen = (flint.ctx.prec, mpmath.mp.prec), []

    def other():
        with m.working_precision(20):
            seen.append(flint.ctx.prec)

    with m.working_precision(300):
        (thread := threading.Thread(target=other)).start()
        thread.join(0.05)
        with m.working_precision():
            seen.append(mpmath.mp.prec)
    thread.join()
    assert (seen, (flint.ctx.prec, mpmath.mp.prec)) == ([300, 20], before)


def test_symbols_are_filled_in_everywhere_and_ranges_are_checked_again():
    p, P = sp.Symbol("p"), sp.MatrixSymbol("P", 1, 1)
    values = {p: sp.Rational(1, 4), P: sp.ImmutableMatrix([3])}
    assert m.substituted(m.Momentum(m.Dropout([p, 1]), p), values) == m.Momentum(m.Dropout([0.25, 1]), 0.25)
    assert m.substituted(m.SingleRow([p, 1 - p]), values) == m.SingleRow([0.25, 0.75])
    assert m.settings(m.substituted(Scaled(p, [P]), values)) == [values[p], values[P]]
    out_of_range = (
        m.Dropout([5 * p]),
        m.SingleRow([p, p]),
        m.FixedBatch(p),
        Scaled(-p, 1),
        m.Momentum(Scaled(p, 1), 4 * p),
    )
    for scheme in out_of_range:
        with pytest.raises(m.InputError):
            m.substituted(scheme, values)

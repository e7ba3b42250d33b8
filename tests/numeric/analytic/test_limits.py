"""Limits, thresholds and rates."""

from fractions import Fraction as F

import numpy as np
import pytest

import numeric
from symbolic import model
from tests.cases import ALPHA, STEADY, VARYING
from tests.enumeration import random_instance
from tests.numeric.analytic.compare import X, Y, assert_close, assert_digits

REPEATING = STEADY | {name: scheme for name, (scheme, _) in VARYING.items() if name.startswith("shuffled")}


@pytest.mark.parametrize(
    ("scheme", "threshold", "limit"),
    [
        (model.GradientDescent(), 0.27924077994, (0, 0, 0)),
        (model.Minibatch("1/2"), 0.36007184495, (F(1, 756), F(1, 2268), F(1, 756))),
        (model.Dropout("1/2"), 0.34275636174, (F(471607, 15094181), F(211627, 30188362), F(2160701, 45282543))),
        (model.SimplifiedDropout("1/2"), 0.35472143309, (0, 0, 0)),
        (model.DropoutMinibatch("1/2", "1/3"), 0.46109193680, None),
    ],
)
def test_reference_values(scheme, threshold, limit):
    assert numeric.max_step(X, scheme) == pytest.approx(threshold, abs=1e-11)
    if limit:
        a, b, c = limit
        assert_close(numeric.moments(X, Y, scheme, 0.1).limit(), [[a, b], [b, c]])
        assert_digits(numeric.moments(X, Y, scheme, 0.1, digits=100).limit(), [[a, b], [b, c]], 100)


@pytest.mark.parametrize("name", REPEATING)
def test_the_limit_is_where_the_steps_lead(name):
    X, y, beta0 = random_instance(seed=5)
    result = numeric.moments(X, y, REPEATING[name], ALPHA, beta0)
    np.testing.assert_allclose(result.limit(), result.second_moment(6 * 10**5), rtol=1e-8, atol=1e-200)


@pytest.mark.parametrize("name", REPEATING)
def test_the_threshold_parts_convergence_from_divergence(name):
    X, y, beta0 = random_instance(seed=6)
    threshold = numeric.max_step(X, REPEATING[name])
    below, above = (numeric.moments(X, y, REPEATING[name], threshold * (1 + e), beta0) for e in (-1e-6, 1e-6))
    assert below.rate() < 1 < above.rate()
    np.testing.assert_allclose(below.second_moment(6 * 10**9), below.limit(), rtol=1e-7, atol=1e-200)
    assert np.isposinf(above.second_moment(6 * 10**9).diagonal()).all()
    with pytest.raises(model.UnstableStepError, match=f"{threshold:.6g}"[:6]):
        above.limit()

import numpy as np
import pytest

from verify.experiments import double_descent, implicit_regularisation
from verify.experiments.notes.double_descent import features, splines


def test_all_fits_are_those_of_the_pseudoinverse():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((3, 4, 9)), rng.standard_normal((3, 4))
    fits = features.all_fits(X, y)
    for m in range(1, 10):
        assert np.allclose(fits[:, m, :m], (np.linalg.pinv(X[:, :, :m]) @ y[:, :, None])[:, :, 0])
        assert not fits[:, m, m:].any()


def test_simulated_bias_and_variance_meet_the_formula():
    chapter = double_descent(n=12, features=30, decay=1, trials=1500)
    results = chapter.results["double-descent"]
    exact, simulated, far = results["features"]["exact"], results["features"]["simulated"], [0, 1, 4, 22, 30]
    assert simulated.variance[far] == pytest.approx(exact.variance[far], rel=0.12, abs=1e-9)
    assert simulated.bias_squared[far] == pytest.approx(exact.bias_squared[far], rel=0.08)
    assert np.flatnonzero(np.isinf(exact.risk)).tolist() == [11, 12, 13]
    assert results["splines"]["simulated"] == pytest.approx(results["splines"]["risk"], rel=0.15)
    assert [finding["outcome"] for finding in results["findings"]] == ["can arise", "reproduced", "can arise"]
    assert not chapter.failures


def test_equal_coefficients_have_no_first_descent():
    results = double_descent(n=6, features=20, decay=0, trials=20).results["double-descent"]
    assert results["findings"][0]["outcome"] == "not reproduced"


def test_a_spline_interpolates_from_as_many_degrees_as_points():
    x = np.arange(8) + np.random.default_rng(0).uniform(size=8) / 2
    assert [np.allclose(splines.smoother(x, x, freedom), np.eye(8)) for freedom in (7, 8, 15)] == [False, True, True]


def test_implicit_regularisation():
    chapter = implicit_regularisation(n=2, d=5, steps=400, runs=200)
    results = chapter.results["implicit-regularisation"]
    distances = [end["distance"] for end in results["minimum_norm"]["ends"]]
    assert max(distances[:4]) < 1e-6 < 0.01 < min(distances[4:])
    assert results["modified_loss"]["weight"] == "1/4"
    assert results["modified_loss"]["order"] == pytest.approx({"plain": 1, "modified": 2}, abs=0.05)
    assert not chapter.failures

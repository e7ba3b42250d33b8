import numpy as np
import pytest
import sympy as sp

from symbolic.model import InputError, LimitError
from verify.experiments import descent
from verify.experiments.notes.descent.reading import read_formula


def test_the_examples_of_the_notes():
    chapter = descent(steps=200, runs=400)
    results = chapter.results["descent"]
    assert results["quartic"]["ends"] == pytest.approx([2.39275, 5.32635], abs=1e-5)
    assert results["quartic"]["starts_as_predicted"] == 200
    assert results["saddle"]["eigenvalues"] == pytest.approx([8 - 73**0.5, 8 + 73**0.5])
    assert results["saddle"]["end"] == pytest.approx(results["saddle"]["exact_end"])
    failed = [finding["reported"] for finding in results["findings"] if finding["outcome"] != "reproduced"]
    assert [text.split()[0] for text in failed] == ["Gradient", "SciPy's", "A"]
    assert results["convexity"]["as_printed"]["verdict"] == "refuted"
    assert results["convexity"]["corrected"]["verdict"] in ("proved", "supported")
    stochastic = results["stochastic"]
    assert stochastic["decaying"].exact[-1] < stochastic["constant"].exact[-1] / 2
    assert not chapter.failures


@pytest.mark.parametrize(
    ("function", "options", "ending"),
    [
        ("(x - 2)^2 + cosh(y) + z^2", {}, "local minimum"),
        ("x^2 - y^2", {"start": [1, 0]}, "saddle"),
        ("cos(x)", {"start": 0}, "local maximum"),
        ("(x*y - 1)^2", {"start": [2, 1]}, "stationary point"),
        ("x^3", {"start": 1e-8}, "stationary point"),
        ("exp(-x^2)", {"start": 6}, "still moving"),
        ("x", {}, "still moving"),
        ("abs(x)", {"alpha": 0.3}, "still moving"),
        ("x^2", {"alpha": 2}, "diverged"),
        ("sqrt(x)", {"alpha": 1}, "undefined"),
    ],
)
def test_how_a_path_ends(function, options, ending):
    assert descent(function, **options).results["descent"]["ending"] == ending


def test_a_sympy_function_has_its_variables_in_natural_order():
    first, second = sp.symbols("x2 x10")
    results = descent(second**2 + first**2 / 2, start=[8, 4], alpha="1/4", steps=2).results["descent"]
    assert results["variables"] == ["x2", "x10"]
    assert np.array_equal(results["end"], [4.5, 1])


@pytest.mark.parametrize("text", ["open('ran', 'w')", "x.real", "[x]", "lambda: x", "2x", "sin", "'x'", "1/0*x", "3"])
def test_text_is_never_run(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError):
        descent(text)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("text", ["9^9^9^9", "((9^99)^99)^99", "exp(exp(exp(99)))", "x+" * 2000 + "x"])
def test_huge_formulas_are_refused(text):
    with pytest.raises(LimitError):
        read_formula(text)
